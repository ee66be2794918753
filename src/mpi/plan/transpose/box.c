/* Boxes, and those of pencils. */
#include "mpi/plan/transpose/transpose.h"
#include <inttypes.h>

#define FARTHEST (INT64_MAX / 8)

davit_status dvt_box_check(const davit_box *box, const char *what)
{
    int64_t cells = 1;

    if (!box)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s is NULL", what);
    for (int k = 0; k < 3; k++) {
        if (box->extent[k] < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s cannot have %" PRId64 " cells along %c",
                               what, box->extent[k], "xyz"[k]);
        if (box->first[k] < -FARTHEST || box->first[k] > FARTHEST || box->extent[k] > FARTHEST ||
            __builtin_mul_overflow(cells, box->extent[k], &cells))
            return davit__fail(DAVIT_ERROR_OVERFLOW, "%s is too large or too far out along %c",
                               what, "xyz"[k]);
    }
    return DAVIT_SUCCESS;
}

int64_t dvt_box_cells(const davit_box *box)
{
    return box->extent[0] * box->extent[1] * box->extent[2];
}

bool dvt_box_meet(davit_box *both, const davit_box *a, const davit_box *b)
{
    for (int k = 0; k < 3; k++) {
        const int64_t ends[] = {a->first[k] + a->extent[k], b->first[k] + b->extent[k]};
        both->first[k] = a->first[k] > b->first[k] ? a->first[k] : b->first[k];
        both->extent[k] = (ends[0] < ends[1] ? ends[0] : ends[1]) - both->first[k];
        if (both->extent[k] <= 0)
            return false;
    }
    return true;
}

bool dvt_transpose_stays(davit_box *both, const dvt_transpose *plan)
{
    return dvt_box_meet(both, &plan->boxes[DVT_FROM], &plan->boxes[DVT_TO]);
}

static void cut(davit_box *box, int axis, int64_t parts, int64_t part, davit_split split)
{
    const int64_t each = box->extent[axis] / parts;
    const int64_t longer = box->extent[axis] % parts;
    const int64_t since = split == DAVIT_SPLIT_LONG_LAST ? part - (parts - longer) : part;

    box->first[axis] = part * each + (since < 0 ? 0 : since < longer ? since : longer);
    box->extent[axis] = each + (since >= 0 && since < longer);
}

static davit_status pencil(davit_box *box, const int64_t *global, int axis, const int *grid,
                           int rank, davit_split split)
{
    DVT_NEED(box);
    DVT_NEED(global);
    DVT_NEED(grid);

    davit_box made = {.extent = {global[0], global[1], global[2]}};
    DVT_TRY(dvt_box_check(&made, "the global array"));
    if (axis < 0 || axis > 2)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no axis %lld of 3", axis + 1LL);
    if (grid[0] < 1 || grid[1] < 1 || rank < 0 || rank / grid[1] >= grid[0])
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a grid of %d x %d has no rank %d", grid[0],
                           grid[1], rank);
    if (split != DAVIT_SPLIT_LONG_FIRST && split != DAVIT_SPLIT_LONG_LAST)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "split is %d, and must be DAVIT_SPLIT_LONG_FIRST or _LONG_LAST",
                           (int)split);
    cut(&made, axis == 0 ? 1 : 0, grid[0], rank / grid[1], split);
    cut(&made, axis == 2 ? 1 : 2, grid[1], rank % grid[1], split);
    *box = made;
    return DAVIT_SUCCESS;
}

davit_status davit_box_init_pencil(davit_box *box, const int64_t *global, int axis, const int *grid,
                                   int rank)
{
    return DVT_CALL_LIGHT(pencil(box, global, axis, grid, rank, DAVIT_SPLIT_LONG_FIRST));
}

davit_status davit_box_init_pencil_split(davit_box *box, const int64_t *global, int axis,
                                         const int *grid, int rank, davit_split split)
{
    return DVT_CALL_LIGHT(pencil(box, global, axis, grid, rank, split));
}
