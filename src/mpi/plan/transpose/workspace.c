/* The workspace of transposes in place: the plan's own, or the caller's. */
#include "core/copy/private.h"
#include "core/interop.h"
#include "mpi/plan/transpose/transpose.h"
#include <inttypes.h>

static davit_status read_line(davit_view *line, const davit_view *workspace)
{
    int64_t bytes = (int64_t)workspace->element_size;
    int64_t count = 0;
    dvt_place place;

    DVT_TRY(davit__views_translate(&workspace, 1, "workspace"));
    DVT_TRY(davit__view_locate(&count, &place, workspace, true, "workspace"));
    for (int k = 0; k < workspace->rank && count > 0; bytes *= workspace->extent[k++])
        if (workspace->extent[k] > 1 && workspace->stride[k] != bytes)
            return davit__fail(DAVIT_ERROR_SHAPE, "workspace is not contiguous");
    return davit_view_init(line, workspace->data, DAVIT_TYPE_UINT8, 1,
                           &(int64_t){count > 0 ? bytes : 0});
}

static davit_status free_own(dvt_transpose *plan)
{
    if (plan->own.data)
        DVT_TRY(dvt_engine_drain(plan->front.engine));
    dvt_buffer_free(&plan->own);
    return DAVIT_SUCCESS;
}

davit_status dvt_workspace_lend(dvt_transpose *plan, const davit_view *workspace)
{
    davit_view line = {0};

    if (!plan)
        return DAVIT_ERROR_HANDLE;
    if (dvt_engine_is_open(plan->front.engine))
        return davit__fail(DAVIT_ERROR_STATE, "the plan's last exchange has not been finished");
    if (workspace) {
        DVT_TRY(read_line(&line, workspace));
        DVT_TRY(free_own(plan));
    }
    plan->is_lent = workspace != NULL;
    plan->lent = line;
    return DAVIT_SUCCESS;
}

static davit_status take_lent(dvt_transpose *plan, int64_t bytes, const davit_view *dst,
                              const davit_view *src)
{
    if (plan->lent.extent[0] < bytes)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "the workspace has %" PRId64 " bytes, and this transpose in place needs "
                           "%" PRId64,
                           plan->lent.extent[0], bytes);
    plan->parked.data = plan->lent.data;
    if (davit__views_may_overlap(&plan->parked, dst) ||
        davit__views_may_overlap(&plan->parked, src))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "the workspace overlaps dst or src: lend another array");
    return DAVIT_SUCCESS;
}

/* The graph keeps what a recorded call frees. */
static davit_status take_own(dvt_transpose *plan, size_t bytes)
{
    const dvt_engine *engine = plan->front.engine;
    const int device = dvt_engine_device(engine);
    int64_t count = 0;
    dvt_place place;

    if (davit__call_is_recorded()) {
        DVT_TRY(davit__buffer_alloc(&plan->parked.data, bytes, DAVIT_MEMORY_DEVICE, device,
                                    "MPI buffer", dvt_engine_stream(engine)));
        davit__buffer_free(plan->parked.data, dvt_engine_stream(engine));
        return DAVIT_SUCCESS;
    }
    DVT_TRY(davit__view_locate(&count, &place, &plan->target, true, "dst"));

    const davit_memory memory =
        place.memory == DAVIT_MEMORY_HOST ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE;
    if (plan->own.bytes < bytes || plan->own.memory != memory) {
        DVT_TRY(free_own(plan));
        DVT_TRY(dvt_buffer_alloc(&plan->own, bytes, memory, device));
    }
    plan->parked.data = plan->own.data;
    return DAVIT_SUCCESS;
}

davit_status dvt_workspace_provide(dvt_transpose *plan, const davit_view *dst,
                                   const davit_view *src)
{
    davit_view *parked = &plan->parked;
    int64_t bytes = (int64_t)plan->target.element_size;

    *parked = plan->target;
    for (int k = 0; k < parked->rank; bytes *= parked->extent[k++])
        parked->stride[k] = bytes;
    DVT_TRY(plan->is_lent ? take_lent(plan, bytes, dst, src) : take_own(plan, (size_t)bytes));
    return dvt_key_add_view(plan->front.engine, parked, "the workspace");
}
