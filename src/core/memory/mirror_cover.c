/* Whether every element of a section is one of a mirror's, which may be a section itself. */
#include "core/memory/mirror.h"
#include <string.h>

void dvt_cover_init(dvt_cover *cover, const davit_view *view)
{
    int merged = 0;

    cover->width = (int64_t)view->element_size;
    cover->rank = 0;
    for (int k = 0; k < view->rank; k++) {
        if (view->extent[k] == 1)
            continue;
        const int64_t stride = view->stride[k] < 0 ? -view->stride[k] : view->stride[k];
        int at = cover->rank++;

        for (; at > 0 && cover->axis[at - 1].stride > stride; at--)
            cover->axis[at] = cover->axis[at - 1];
        cover->axis[at] = (struct dvt_cover_axis){stride, view->extent[k]};
    }
    for (; merged < cover->rank && cover->axis[merged].stride <= cover->width; merged++)
        cover->width += cover->axis[merged].stride * (cover->axis[merged].extent - 1);
    cover->rank -= merged;
    memmove(cover->axis, cover->axis + merged, (size_t)cover->rank * sizeof *cover->axis);
}

/* Adds `times` steps of `bytes` to an index for each axis of `whole`, and a last one for a run. */
static void advance(int64_t *indices, const dvt_cover *whole, int64_t bytes, int64_t times)
{
    for (int k = whole->rank - 1; k >= 0; k--) {
        indices[k] += bytes / whole->axis[k].stride * times;
        bytes %= whole->axis[k].stride;
    }
    indices[whole->rank] += bytes * times;
}

/* True if the first `rank` axes of `part` never carry from one axis of `whole` into the next. That
 * settles an ordinary section at once. */
static bool fits(const dvt_cover *whole, const dvt_cover *part, int rank, int64_t offset)
{
    int64_t last[DAVIT_MAX_RANK + 1] = {0};

    advance(last, whole, offset, 1);
    for (int k = 0; k < rank; k++)
        advance(last, whole, part->axis[k].stride, part->axis[k].extent - 1);
    for (int k = 0; k < whole->rank; k++)
        if (last[k] >= whole->axis[k].extent)
            return false;
    return last[whole->rank] + part->width <= whole->width;
}

/* One run may cross several of `whole`, where the end of a column touches the start of the next. */
static bool holds_run(const dvt_cover *whole, int64_t offset, int64_t width)
{
    const dvt_cover byte = {.width = 1};

    for (const int64_t end = offset + width; offset < end;) {
        int64_t at[DAVIT_MAX_RANK + 1] = {0};

        if (!fits(whole, &byte, 0, offset))
            return false;
        advance(at, whole, offset, 1);
        offset += whole->width - at[whole->rank];
    }
    return true;
}

static bool holds(const dvt_cover *whole, const dvt_cover *part, int rank, int64_t offset)
{
    if (fits(whole, part, rank, offset))
        return true;
    if (rank == 0)
        return holds_run(whole, offset, part->width);
    for (int64_t k = 0; k < part->axis[rank - 1].extent; k++)
        if (!holds(whole, part, rank - 1, offset + k * part->axis[rank - 1].stride))
            return false;
    return true;
}

bool dvt_cover_holds(const dvt_cover *whole, const dvt_cover *part, int64_t offset)
{
    return holds(whole, part, part->rank, offset);
}
