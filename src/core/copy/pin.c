/* Pin-in-place: a large contiguous copy pins the caller's memory, and unpins it before it returns.
 */
#include "core/copy/copying.h"
#include <pthread.h>

/* Held while memory is pinned. A copy that found it so would go on using it after it is unpinned.
 */
static pthread_mutex_t pinning = PTHREAD_MUTEX_INITIALIZER;

davit_status dvt_pin_locate(dvt_place *place, const void *address, size_t bytes)
{
    if (!davit__setting(DVT_SETTING_COPY_PIN))
        return davit__locate(place, address, bytes);
    pthread_mutex_lock(&pinning);

    const davit_status status = davit__locate(place, address, bytes);

    pthread_mutex_unlock(&pinning);
    return status;
}

davit_status dvt_pin_copy(bool *done, const dvt_plan *plan, dvt_stream *stream)
{
    const dvt_move *move = &plan->move;
    const int64_t bytes = move->axis[0].extent * move->dst_size;
    void *base = plan->src.memory == DAVIT_MEMORY_HOST ? (void *)move->src : move->dst;
    davit_status status = DAVIT_SUCCESS;

    *done = false;
    if (!davit__setting(DVT_SETTING_COPY_PIN) || !dvt_move_is_contiguous(move) ||
        bytes < davit__setting(DVT_SETTING_COPY_CHUNK))
        return DAVIT_SUCCESS;
    DVT_TRY(davit__stream_sync(stream)); /* not while others wait for the lock */
    pthread_mutex_lock(&pinning);
    davit__quiet_begin(); /* memory that cannot be pinned is staged */
    *done = dvt_table->memory->pin(base, (size_t)bytes, plan->device) == DAVIT_SUCCESS;
    davit__quiet_end();
    if (*done) {
        status = dvt_stream_finish(dvt_move_queue(move, stream), stream, NULL);
        dvt_table->memory->unpin(base, plan->device);
    }
    pthread_mutex_unlock(&pinning);
    return status;
}
