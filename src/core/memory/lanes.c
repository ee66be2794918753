/* Lanes: what was freed on each stream, and learning when it is everybody's. */
#include "core/graph/record.h"
#include "core/memory/pool.h"

static uint64_t last_serial;

static dvt_lane *add_lane(dvt_pool *pool, dvt_stream *stream)
{
    dvt_lane *lane = davit__heap_alloc(1, sizeof *lane);

    if (!lane)
        return NULL;
    lane->pool = pool;
    lane->stream = stream;
    lane->serial = ++last_serial;
    lane->next_of_stream = stream->lanes;
    lane->next_of_pool = pool->lanes;
    stream->lanes = pool->lanes = lane;
    return lane;
}

void dvt_quarantine_end(dvt_pool *pool, size_t keep)
{
    for (; pool->held > keep; pool->held--) {
        dvt_block *block = pool->held_first;
        pool->held_first = block->next;
        block->lane->collected = 0; /* its ticket is older than the lane's last collection */
        dvt_lane_put(block->lane, block);
    }
}

void dvt_pools_forget(dvt_stream *stream)
{
    bool awaited = false;

    dvt_memory_lock();
    while (stream->lanes) {
        dvt_lane *lane = stream->lanes;
        dvt_lane **link = &lane->pool->lanes;
        stream->lanes = lane->next_of_stream;
        while (*link != lane)
            link = &(*link)->next_of_pool;
        *link = lane->next_of_pool;
        for (dvt_block *held = lane->pool->held_first; held; held = held->next)
            if (held->lane == lane)
                held->lane = &lane->pool->idle;
        dvt_lane_drain(lane, UINT64_MAX);
        awaited |= lane->awaited;
        davit__heap_free(lane);
    }
    dvt_memory_unlock();
    if (awaited) /* the record may have come after the caller's wait */
        davit__stream_drain(stream);
}

/* A stream that the program captures can be neither asked nor waited for. */
static bool is_pending(const dvt_lane *lane)
{
    return lane->blocks > 0 && lane->stream->frees_done < lane->stream->frees_queued &&
           !dvt_stream_is_captured(lane->stream);
}

/* Makes the blocks whose frees are known to be complete everybody's. */
void dvt_lanes_collect(dvt_pool *pool)
{
    for (dvt_lane *lane = pool->lanes; lane; lane = lane->next_of_pool) {
        const uint64_t done = lane->stream->frees_done;
        if (lane->blocks > 0 && done > lane->collected)
            dvt_lane_drain(lane, done);
        lane->collected = done;
    }
}

davit_status dvt_lanes_poll(dvt_pool *pool)
{
    bool done = false;

    for (const dvt_lane *lane = pool->lanes; lane; lane = lane->next_of_pool)
        if (is_pending(lane))
            DVT_TRY(davit__stream_query(&done, lane->stream));
    dvt_lanes_collect(pool);
    return DAVIT_SUCCESS;
}

/* The newest lane whose serial is at most `serial`. */
static dvt_lane *lane_from(const dvt_pool *pool, uint64_t serial)
{
    dvt_lane *lane = pool->lanes;

    while (lane && lane->serial > serial)
        lane = lane->next_of_pool;
    return lane;
}

/* Waits through an event and without the lock, since the stream may be destroyed meanwhile. */
static davit_status await_lane(dvt_lane *lane)
{
    const dvt_pool *pool = lane->pool;
    const dvt_queue queue = lane->stream->queue;
    const uint64_t frees = lane->stream->frees_queued;
    const uint64_t serial = lane->serial;
    void *event = NULL;

    DVT_TRY(dvt_event_acquire(&event, false, queue.device));
    davit_status status = dvt_table->event->record(event, queue);
    if (status == DAVIT_SUCCESS) {
        lane->awaited = true;
        dvt_memory_unlock();
        status = dvt_table->event->sync(event, queue.device);
        dvt_memory_lock();
    }
    dvt_event_release(event, false, queue.device);
    lane = lane_from(pool, serial);
    if (status == DAVIT_SUCCESS && lane && lane->serial == serial)
        dvt_stream_reached(lane->stream, frees);
    return status;
}

davit_status dvt_lanes_await(dvt_pool *pool)
{
    dvt_quarantine_end(pool, 0);
    for (dvt_lane *lane = pool->lanes; lane;) {
        const uint64_t serial = lane->serial;
        if (is_pending(lane))
            DVT_TRY(await_lane(lane));
        lane = lane_from(pool, serial - 1);
    }
    dvt_lanes_collect(pool);
    return DAVIT_SUCCESS;
}

/* The lane for a free on `stream`. Without memory for one, the free waits and needs none. */
dvt_lane *dvt_lane_for(dvt_pool *pool, dvt_stream *stream)
{
    if (!stream || dvt_table->synchronous)
        return &pool->idle;
    dvt_lane *lane = dvt_lane_find(pool, stream);
    if (lane)
        return lane;
    davit__quiet_begin();
    lane = add_lane(pool, stream);
    if (!lane)
        davit__stream_sync(stream);
    davit__quiet_end();
    return lane ? lane : &pool->idle;
}
