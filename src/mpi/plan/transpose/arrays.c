/* The parts of the two arrays that a transpose sends and receives. */
#include "core/copy/private.h"
#include "mpi/plan/transpose/transpose.h"
#include <inttypes.h>

typedef struct job {
    const dvt_transpose *plan;
    const davit_view *arrays[DVT_SIDES];
    int source; /* the side that src holds */
    bool parks; /* the cells that stay go through the workspace */
} job;

static const char *name_of(const job *j, int side)
{
    return side == j->source ? "src" : "dst";
}

static bool has_cells(const job *j, int side)
{
    return dvt_box_cells(&j->plan->boxes[side]) > 0;
}

static davit_status check_array(const job *j, int side)
{
    const davit_view *array = j->arrays[side];
    dvt_place place;
    int64_t count = 0;

    DVT_TRY(davit__view_locate(&count, &place, array, side != j->source, name_of(j, side)));
    for (int k = 0; k < 3 && (count > 0 || has_cells(j, side)); k++) {
        const int axis = j->plan->axes[side][k];
        const int64_t cells = j->plan->boxes[side].extent[k];
        if (axis >= array->rank)
            return davit__fail(DAVIT_ERROR_SHAPE, "%s has %d axes, and so no axis %d",
                               name_of(j, side), array->rank, axis + 1);
        if (array->extent[axis] != cells)
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "%s has extent %" PRId64
                               " on axis %d of %d, but its box has %" PRId64 " cells along %c",
                               name_of(j, side), array->extent[axis], axis + 1, array->rank, cells,
                               "xyz"[k]);
    }
    return DAVIT_SUCCESS;
}

/* Which of x, y and z an axis is, or -1. */
static int which(const int *axes, int axis)
{
    return axes[0] == axis ? 0 : axes[1] == axis ? 1 : axes[2] == axis ? 2 : -1;
}

/* Pieces travel in the order of src's axes. This is one side's array in that order. */
static davit_status arrange(davit_view *view, const job *j, int side)
{
    const int *own = j->plan->axes[side];
    const int *sent = j->plan->axes[j->source];
    const davit_view *array = j->arrays[side];
    int order[DAVIT_MAX_RANK];
    int further = 0;

    for (int k = 0; k < 3; k++)
        if (sent[k] >= array->rank)
            return davit__fail(DAVIT_ERROR_SHAPE, "dst has %d axes, but src needs an axis %d",
                               array->rank, sent[k] + 1);
    for (int axis = 0; axis < array->rank; axis++) {
        const int k = which(sent, axis);
        while (k < 0 && which(own, further) >= 0)
            further++;
        order[axis] = k < 0 ? further++ : own[k];
    }
    return davit_view_permute(view, array, order);
}

static davit_status check_pair(const job *j, const davit_view *arranged)
{
    const davit_view *src = &arranged[j->source];
    const davit_view *dst = &arranged[!j->source];

    if (dst->type != src->type || dst->element_size != src->element_size)
        return davit__fail(DAVIT_ERROR_TYPE, "dst holds %s of %zu bytes, but src %s of %zu",
                           davit__type_name(dst->type), dst->element_size,
                           davit__type_name(src->type), src->element_size);
    if (dst->rank != src->rank)
        return davit__fail(DAVIT_ERROR_SHAPE, "dst has %d axes, but src has %d", dst->rank,
                           src->rank);
    for (int axis = 0; axis < src->rank; axis++)
        if (which(j->plan->axes[j->source], axis) < 0 && dst->extent[axis] != src->extent[axis])
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "axis %d of src has extent %" PRId64
                               ", but that of dst has %" PRId64,
                               axis + 1, src->extent[axis], dst->extent[axis]);
    return DAVIT_SUCCESS;
}

static davit_status arrange_both(davit_view *arranged, const job *j)
{
    for (int side = 0; side < DVT_SIDES; side++) {
        DVT_TRY(check_array(j, side));
        if (has_cells(j, side))
            DVT_TRY(arrange(&arranged[side], j, side));
    }
    return has_cells(j, DVT_FROM) && has_cells(j, DVT_TO) ? check_pair(j, arranged) : DAVIT_SUCCESS;
}

/* Cuts an arranged array down to some cells of its box. */
static davit_status narrow(davit_view *array, const job *j, int side, const davit_box *cells)
{
    for (int k = 0; k < 3; k++)
        DVT_TRY(davit_view_slice(array, array, j->plan->axes[j->source][k],
                                 cells->first[k] - j->plan->boxes[side].first[k], cells->extent[k],
                                 1));
    return DAVIT_SUCCESS;
}

static davit_status list_overlap(dvt_engine *engine, const job *j, const dvt_overlap *overlap,
                                 const davit_view *array)
{
    dvt_piece piece = {.rank = overlap->other, .view = *array, .wire = array->type};

    DVT_TRY(narrow(&piece.view, j, overlap->side, &overlap->box));
    if (overlap->side == j->source)
        return dvt_engine_send(engine, &piece);
    if (j->parks && overlap->other == j->plan->front.comm->rank)
        piece.view = j->plan->parked;
    return dvt_engine_receive(engine, &piece);
}

static davit_status list(dvt_engine *engine, const void *context)
{
    const job *j = context;
    const dvt_overlap *overlaps = j->plan->overlaps.at;
    davit_view arranged[DVT_SIDES] = {{0}};

    DVT_TRY(arrange_both(arranged, j));
    for (size_t k = 0; k < j->plan->overlaps.count; k++)
        DVT_TRY(list_overlap(engine, j, &overlaps[k], &arranged[overlaps[k].side]));
    return DAVIT_SUCCESS;
}

/* After an error dst is undefined, so this need not be skipped. */
static davit_status unpark(void *context, const uint32_t *skip, dvt_stream *stream)
{
    const dvt_transpose *plan = context;

    (void)skip;
    return davit__copy_queue(&plan->target, &plan->parked, stream);
}

/* The engine reads all that leaves before it writes what comes from other ranks. Only the cells
 * that stay would be written sooner, so only those need a workspace. */
static davit_status park(dvt_transpose *plan, const job *j, const davit_box *staying)
{
    davit_view arranged[DVT_SIDES] = {{0}};

    DVT_TRY(arrange_both(arranged, j));
    plan->target = arranged[!j->source];
    DVT_TRY(narrow(&plan->target, j, !j->source, staying));
    return dvt_workspace_provide(plan, j->arrays[!j->source], j->arrays[j->source]);
}

davit_status dvt_transpose_prepare(dvt_transpose *plan, const davit_view *dst,
                                   const davit_view *src, davit_flow flow)
{
    dvt_engine *engine = plan->front.engine;
    const bool forward = flow == DAVIT_FLOW_FORWARD;
    job j = {plan, {forward ? src : dst, forward ? dst : src}, forward ? DVT_FROM : DVT_TO, false};
    davit_box staying;

    DVT_NEED(dst);
    DVT_NEED(src);
    if (!forward && flow != DAVIT_FLOW_REVERSE)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "flow is %d, and must be DAVIT_FLOW_FORWARD or _REVERSE", (int)flow);
    DVT_TRY(dvt_key_add(engine, &(int64_t){flow}, sizeof(int64_t)));
    DVT_TRY(dvt_key_add_view(engine, dst, "dst"));
    DVT_TRY(dvt_key_add_view(engine, src, "src"));
    j.parks = dvt_transpose_stays(&staying, plan) && davit__views_may_overlap(dst, src);
    if (j.parks)
        DVT_TRY(park(plan, &j, &staying));
    dvt_engine_stages(
        engine, &(dvt_stages){.after = j.parks ? unpark : NULL, .context = plan, .mark = flow});
    return dvt_engine_prepare(engine, list, &j);
}
