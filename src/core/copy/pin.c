/* Pin-in-place: a large contiguous copy pins the caller's memory, and unpins it before it returns.
 */
#include "core/copy/copying.h"

davit_status dvt_pin_copy(bool *done, const dvt_plan *plan, dvt_stream *stream)
{
    const dvt_move *move = &plan->move;
    const int64_t bytes = move->axis[0].extent * move->dst_size;
    void *base = plan->src.memory == DAVIT_MEMORY_HOST ? (void *)move->src : move->dst;
    struct dvt_slab *range = NULL;

    *done = false;
    if (!davit__setting(DVT_SETTING_COPY_PIN) || !dvt_move_is_contiguous(move) ||
        bytes < davit__setting(DVT_SETTING_COPY_CHUNK))
        return DAVIT_SUCCESS;
    DVT_TRY(davit__stream_sync(stream));
    davit__quiet_begin(); /* memory that cannot be pinned is staged */
    *done = dvt_pin_begin(&range, base, (size_t)bytes, plan->device) == DAVIT_SUCCESS;
    davit__quiet_end();
    if (!*done)
        return DAVIT_SUCCESS;

    const davit_status status = dvt_stream_await(dvt_move_queue(move, stream), stream);

    dvt_pin_end(range);
    return status;
}
