/* The calls of a transpose plan. */
#include "mpi/plan/transpose/transpose.h"
#include "core/interop.h"

static davit_status empty(void *object)
{
    dvt_transpose *plan = object;

    dvt_records_free(&plan->overlaps);

    const davit_status status = dvt_plan_close(&plan->front);
    dvt_buffer_free(&plan->own);
    return status;
}

static void abandon(void *plan)
{
    dvt_plan_destroy(plan, empty);
}

static const dvt_class transpose_class = {"transpose plan", abandon};

static void *find(davit_transpose transpose)
{
    return davit__handle_get(&transpose_class, transpose);
}

static davit_status read_axes(int *axes, const int *given, const char *what)
{
    for (int k = 0; k < 3; k++) {
        axes[k] = given ? given[k] : k;
        if (axes[k] < 0 || axes[k] >= DAVIT_MAX_RANK)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "%s names axis %lld of at most %d", what,
                               axes[k] + 1LL, DAVIT_MAX_RANK);
    }
    if (axes[0] == axes[1] || axes[0] == axes[2] || axes[1] == axes[2])
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s names an axis twice", what);
    return DAVIT_SUCCESS;
}

static davit_status read_plan(dvt_transpose *plan, const davit_transpose *transpose,
                              const davit_box *from, const davit_box *to,
                              const davit_transpose_options *given)
{
    davit_transpose_options options;

    DVT_NEED(transpose);
    DVT_TRY(dvt_box_check(from, "from"));
    DVT_TRY(dvt_box_check(to, "to"));
    plan->boxes[DVT_FROM] = *from;
    plan->boxes[DVT_TO] = *to;
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    DVT_TRY(read_axes(plan->axes[DVT_FROM], options.from_axes, "from_axes"));
    return read_axes(plan->axes[DVT_TO], options.to_axes, "to_axes");
}

static davit_status agree_on(const dvt_transpose *plan, davit_status status)
{
    const int *from = plan->axes[DVT_FROM];
    const int *to = plan->axes[DVT_TO];
    const dvt_term terms[] = {{"x in from_axes", from[0]}, {"y in from_axes", from[1]},
                              {"z in from_axes", from[2]}, {"x in to_axes", to[0]},
                              {"y in to_axes", to[1]},     {"z in to_axes", to[2]}};

    return dvt_agree(plan->front.comm, status, terms, sizeof terms / sizeof *terms);
}

static davit_status create(davit_transpose *transpose, davit_comm comm, const davit_box *from,
                           const davit_box *to, const davit_transpose_options *options)
{
    dvt_transpose draft = {.overlaps = DVT_RECORDS(dvt_overlap)};
    void *handle = NULL;

    DVT_TRY(dvt_comm_find(&draft.front.comm, comm));
    DVT_TRY(agree_on(&draft, read_plan(&draft, transpose, from, to, options)));

    davit_status status = dvt_overlaps_find(&draft);
    if (status == DAVIT_SUCCESS)
        status =
            dvt_plan_open(&handle, &transpose_class, &draft.front, sizeof draft, "a transpose");
    if (handle && transpose)
        *transpose = handle;
    else
        empty(&draft);
    return status;
}

davit_status davit_transpose_create(davit_transpose *transpose, davit_comm comm,
                                    const davit_box *from, const davit_box *to,
                                    const davit_transpose_options *options)
{
    return DVT_CALL(create(transpose, comm, from, to, options), "comm=%p", (void *)comm);
}

static davit_status exchange(dvt_transpose *plan, const davit_view *dst, const davit_view *src,
                             davit_flow flow, davit_stream on, bool whole)
{
    if (!plan)
        return DAVIT_ERROR_HANDLE;
    davit_status status = dvt_plan_begin(&plan->front, on);
    if (status == DAVIT_SUCCESS)
        status = davit__pair_translate(&dst, &src);
    if (status == DAVIT_SUCCESS)
        status = dvt_transpose_prepare(plan, dst, src, flow);
    return (whole ? dvt_engine_run : dvt_engine_start)(plan->front.engine, status);
}

davit_status davit_transpose_exchange(davit_transpose transpose, const davit_view *dst,
                                      const davit_view *src, davit_flow flow, davit_stream stream)
{
    return DVT_CALL(exchange(find(transpose), dst, src, flow, stream, true),
                    "transpose=%p, flow=%d, stream=%p", (void *)transpose, (int)flow,
                    (void *)stream);
}

davit_status davit_transpose_start(davit_transpose transpose, const davit_view *dst,
                                   const davit_view *src, davit_flow flow, davit_stream stream)
{
    return DVT_CALL(exchange(find(transpose), dst, src, flow, stream, false),
                    "transpose=%p, flow=%d, stream=%p", (void *)transpose, (int)flow,
                    (void *)stream);
}

davit_status davit_transpose_finish(davit_transpose transpose, davit_stream stream)
{
    return DVT_CALL(dvt_plan_finish(find(transpose), stream), "transpose=%p, stream=%p",
                    (void *)transpose, (void *)stream);
}

static davit_status count_staying(int64_t *cells, const dvt_transpose *plan)
{
    davit_box both;

    if (!plan)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(cells);
    *cells = dvt_transpose_stays(&both, plan) ? dvt_box_cells(&both) : 0;
    return DAVIT_SUCCESS;
}

davit_status davit_transpose_workspace_query(int64_t *cells, davit_transpose transpose)
{
    return DVT_CALL(count_staying(cells, find(transpose)), "transpose=%p", (void *)transpose);
}

davit_status davit_transpose_workspace_set(davit_transpose transpose, const davit_view *workspace)
{
    return DVT_CALL(dvt_workspace_lend(find(transpose), workspace), "transpose=%p",
                    (void *)transpose);
}

davit_status davit_transpose_query(davit_transport_info *info, davit_transpose transpose, int rank)
{
    return DVT_CALL(dvt_plan_query(info, find(transpose), rank), "transpose=%p, rank=%d",
                    (void *)transpose, rank);
}

davit_status davit_transpose_destroy(davit_transpose transpose)
{
    return DVT_CALL(dvt_plan_destroy(davit__handle_take(&transpose_class, transpose), empty),
                    "transpose=%p", (void *)transpose);
}
