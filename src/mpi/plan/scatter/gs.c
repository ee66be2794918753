/* The calls of a gather-scatter plan. */
#include "mpi/plan/scatter/gs.h"
#include "core/interop.h"
#include "mpi/private.h"
#include <inttypes.h>

static davit_status empty(void *object)
{
    dvt_gs *gs = object;
    const davit_status status = dvt_plan_close(&gs->front);

    for (int flow = 0; flow < DVT_FLOWS; flow++)
        dvt_pattern_free(&gs->patterns[flow]);
    for (int k = 0; k < gs->room; k++) {
        dvt_buffer_free(&gs->fields[k].buffers[0]);
        dvt_buffer_free(&gs->fields[k].buffers[1]);
    }
    davit__heap_free(gs->fields);
    return status;
}

static void abandon(void *gs)
{
    dvt_plan_destroy(gs, empty);
}

static const dvt_class gs_class = {"gather-scatter plan", abandon};

static davit_status read_options(davit_gs_options *options, dvt_gs *draft, const davit_gs *gs,
                                 const davit_gs_options *given)
{
    DVT_NEED(gs);
    DVT_TRY(davit__options_read(options, sizeof *options, given));
    draft->components_first = options->components_first;
    return DAVIT_SUCCESS;
}

/* Makes a plan from the listing, or from the ids if there is none. */
static davit_status create(davit_gs *gs, davit_comm comm, const davit_view *ids, int64_t entries,
                           dvt_gs_listing *listing, const davit_gs_options *given)
{
    const dvt_term term = {"whether the plan is made from lists", listing != NULL};
    davit_gs_options options = {0};
    dvt_gs draft = {.entries = entries};
    void *handle = NULL;

    DVT_TRY(dvt_comm_find(&draft.front.comm, comm));
    DVT_TRY(dvt_agree(draft.front.comm, read_options(&options, &draft, gs, given), &term, 1));
    if (listing)
        listing->base = options.base;

    davit_status status =
        listing ? dvt_gs_from_lists(&draft, listing) : dvt_gs_from_ids(&draft, ids, options.owned);
    if (status == DAVIT_SUCCESS)
        status = dvt_plan_open(&handle, &gs_class, &draft.front, sizeof draft, "a gather-scatter");
    if (handle && gs)
        *gs = handle;
    else
        empty(&draft);
    return status;
}

davit_status davit_gs_create(davit_gs *gs, davit_comm comm, const davit_view *ids,
                             const davit_gs_options *options)
{
    return DVT_CALL(create(gs, comm, ids, 0, NULL, options), "comm=%p", (void *)comm);
}

davit_status davit_gs_create_lists(davit_gs *gs, davit_comm comm, int64_t entries,
                                   int neighbour_count, const int *ranks,
                                   const davit_gs_lists *send, const davit_gs_lists *recv,
                                   const davit_gs_options *options)
{
    dvt_gs_listing listing = {neighbour_count, ranks, {send, recv}, 0};

    return DVT_CALL(create(gs, comm, NULL, entries, &listing, options),
                    "comm=%p, entries=%" PRId64 ", neighbour_count=%d", (void *)comm, entries,
                    neighbour_count);
}

void davit__gs_assume_base(davit_gs handle)
{
    dvt_gs *gs = davit__handle_get(&gs_class, handle);

    if (gs)
        gs->base_assumed = true;
}

bool davit__gs_base_assumed(davit_gs handle)
{
    const dvt_gs *gs = davit__handle_get(&gs_class, handle);

    return gs && gs->base_assumed;
}

bool davit__gs_entry_axes(int *first, int *end, davit_gs handle, const davit_view *field)
{
    const dvt_gs *gs = davit__handle_get(&gs_class, handle);
    const int cut = gs ? dvt_gs_cut(gs, field) : -1;

    if (cut < 0)
        return false;
    *first = gs->components_first ? cut : 0;
    *end = gs->components_first ? field->rank : cut;
    return true;
}

static davit_status check_call(const dvt_gs *gs, const davit_view *fields, int count,
                               davit_flow flow, davit_op op)
{
    if (count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there cannot be %d fields", count);
    if (count > 0)
        DVT_NEED(fields);
    if ((unsigned)flow >= DVT_FLOWS)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "flow is %d, and must be DAVIT_FLOW_FORWARD, _REVERSE or _BOTH",
                           (int)flow);
    if (gs->flows > 1 && (int)flow >= gs->flows)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "DAVIT_FLOW_BOTH needs a plan from ids or from mutual lists");
    if (op != DAVIT_OP_REPLACE && op != DAVIT_OP_SUM && op != DAVIT_OP_PRODUCT &&
        op != DAVIT_OP_MIN && op != DAVIT_OP_MAX)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "the op %d is none of DAVIT_OP_REPLACE, _SUM, _PRODUCT, _MIN and _MAX",
                           (int)op);
    return DAVIT_SUCCESS;
}

static davit_status exchange(dvt_gs *gs, const davit_view *fields, int count, davit_flow flow,
                             davit_op op, davit_stream on, bool whole)
{
    if (!gs)
        return DAVIT_ERROR_HANDLE;

    davit_status status = dvt_plan_begin(&gs->front, on);
    if (status == DAVIT_SUCCESS)
        status = check_call(gs, fields, count, flow, op);
    if (status == DAVIT_SUCCESS)
        status = davit__views_translate(&fields, count, "a field");
    if (status == DAVIT_SUCCESS)
        status = dvt_gs_prepare(gs, fields, count, flow, op);
    return (whole ? dvt_engine_run : dvt_engine_start)(gs->front.engine, status);
}

#define EXCHANGE_CALL(whole)                                                                      \
    DVT_CALL(exchange(davit__handle_get(&gs_class, gs), fields, count, flow, op, stream, whole),  \
             "gs=%p, count=%d, flow=%d, op=%d, stream=%p", (void *)gs, count, (int)flow, (int)op, \
             (void *)stream)

davit_status davit_gs_exchange(davit_gs gs, const davit_view *fields, int count, davit_flow flow,
                               davit_op op, davit_stream stream)
{
    return EXCHANGE_CALL(true);
}

davit_status davit_gs_start(davit_gs gs, const davit_view *fields, int count, davit_flow flow,
                            davit_op op, davit_stream stream)
{
    return EXCHANGE_CALL(false);
}

davit_status davit_gs_finish(davit_gs gs, davit_stream stream)
{
    return DVT_CALL(dvt_plan_finish(davit__handle_get(&gs_class, gs), stream), "gs=%p, stream=%p",
                    (void *)gs, (void *)stream);
}

davit_status davit_gs_query(davit_transport_info *info, davit_gs gs, int rank)
{
    return DVT_CALL(dvt_plan_query(info, davit__handle_get(&gs_class, gs), rank), "gs=%p, rank=%d",
                    (void *)gs, rank);
}

davit_status davit_gs_destroy(davit_gs gs)
{
    return DVT_CALL(dvt_plan_destroy(davit__handle_take(&gs_class, gs), empty), "gs=%p",
                    (void *)gs);
}
