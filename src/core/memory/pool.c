/* The pools' policy: when to reuse, wait, grow and shrink. */
#include "core/memory/pool.h"
#include <string.h>

/* No machine has this much, and sums of such sizes cannot overflow. */
#define ABSURD_BYTES ((size_t)1 << 60)

static dvt_pool *pools[DVT_MAX_DEVICES][DVT_MEMORY_KINDS];
static uint64_t last_serial;

static bool is_on_device(davit_memory memory)
{
    return memory == DAVIT_MEMORY_DEVICE || memory == DAVIT_MEMORY_MANAGED;
}

static dvt_pool **home_of(davit_memory memory, int device)
{
    return &pools[is_on_device(memory) ? device : 0][memory];
}

dvt_pool *dvt_pool_find(davit_memory memory, int device)
{
    return *home_of(memory, device);
}

static const dvt_watch_ops *watcher_of(const dvt_pool *pool)
{
    return pool->memory == DAVIT_MEMORY_HOST ? NULL : dvt_table->watch;
}

static dvt_pool *open_pool(davit_memory memory, int device)
{
    dvt_pool **home = home_of(memory, device);

    if (!*home && (*home = davit__heap_alloc(1, sizeof **home))) {
        dvt_pool *pool = *home;
        pool->memory = memory;
        pool->device = is_on_device(memory) ? device : -1;
        pool->guard = watcher_of(pool) ? watcher_of(pool)->guard_bytes : 0;
        pool->idle.pool = pool;
    }
    return *home;
}

/* Lanes. */

static dvt_lane *find_lane(const dvt_pool *pool, const dvt_stream *stream)
{
    dvt_lane *lane = stream->lanes;

    while (lane && lane->pool != pool)
        lane = lane->next_of_stream;
    return lane;
}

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

static void end_quarantine(dvt_pool *pool, size_t keep)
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
        davit__heap_free(lane);
    }
    dvt_memory_unlock();
}

static bool is_pending(const dvt_lane *lane)
{
    return lane->blocks > 0 && lane->stream->frees_done < lane->stream->frees_queued;
}

/* Makes the blocks whose frees are known to be complete everybody's. */
static void collect(dvt_pool *pool)
{
    for (dvt_lane *lane = pool->lanes; lane; lane = lane->next_of_pool) {
        const uint64_t done = lane->stream->frees_done;
        if (lane->blocks > 0 && done > lane->collected)
            dvt_lane_drain(lane, done);
        lane->collected = done;
    }
}

static davit_status poll_lanes(dvt_pool *pool)
{
    bool done = false;

    for (const dvt_lane *lane = pool->lanes; lane; lane = lane->next_of_pool)
        if (is_pending(lane))
            DVT_TRY(davit__stream_query(&done, lane->stream));
    collect(pool);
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
static davit_status await_lane(const dvt_lane *lane)
{
    const dvt_pool *pool = lane->pool;
    const dvt_queue queue = lane->stream->queue;
    const uint64_t frees = lane->stream->frees_queued;
    const uint64_t serial = lane->serial;
    void *event = NULL;

    DVT_TRY(dvt_event_acquire(&event, false, queue.device));
    davit_status status = dvt_table->event->record(event, queue);
    if (status == DAVIT_SUCCESS) {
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

static davit_status await_lanes(dvt_pool *pool)
{
    end_quarantine(pool, 0);
    for (const dvt_lane *lane = pool->lanes; lane;) {
        const uint64_t serial = lane->serial;
        if (is_pending(lane))
            DVT_TRY(await_lane(lane));
        lane = lane_from(pool, serial - 1);
    }
    collect(pool);
    return DAVIT_SUCCESS;
}

/* Shrinking. */

static void shrink(dvt_pool *pool, size_t keep_bytes)
{
    for (size_t k = dvt_slab_count(); k-- > 0 && pool->counts.reserved_bytes > keep_bytes;)
        if (dvt_slab_at(k)->pool == pool)
            dvt_slab_retire(dvt_slab_at(k));
}

davit_status dvt_pool_trim(dvt_pool *pool, size_t keep_bytes)
{
    DVT_TRY(await_lanes(pool));
    shrink(pool, keep_bytes);
    return DAVIT_SUCCESS;
}

static void obey_threshold(dvt_pool *pool)
{
    const size_t threshold = (size_t)davit__setting(DVT_SETTING_POOL_THRESHOLD);

    if (pool && pool->counts.reserved_bytes > threshold) {
        end_quarantine(pool, 0);
        collect(pool);
        shrink(pool, threshold);
    }
}

void dvt_pools_settle(void)
{
    if (davit__setting(DVT_SETTING_POOL_THRESHOLD) == INT64_MAX)
        return;
    davit__quiet_begin();
    dvt_memory_lock();
    for (int device = 0; device < dvt_device_count; device++) {
        for (int memory = 0; memory < DVT_MEMORY_KINDS; memory++) {
            if (pools[device][memory])
                poll_lanes(pools[device][memory]); /* a failed stream fails its own calls */
            obey_threshold(pools[device][memory]);
        }
    }
    dvt_memory_unlock();
    davit__quiet_end();
}

/* Growing. */

typedef struct request {
    dvt_pool *pool;
    size_t span;
    int device;
    const dvt_stream *stream;
    dvt_block *block; /* the answer */
} request;

/* Sets `block` if the pool has one. */
static davit_status reuse(request *want)
{
    /* Every attempt reserves anew, because the lock may have been released since the last. */
    DVT_TRY(dvt_blocks_reserve());
    DVT_TRY(dvt_live_reserve());
    dvt_lane *lane = want->stream ? find_lane(want->pool, want->stream) : NULL;
    want->block = dvt_lanes_take(lane, &want->pool->idle, want->span);
    return DAVIT_SUCCESS;
}

static size_t smallest_slab(const request *want)
{
    return dvt_round_up(want->span, DVT_SLAB_GRAIN);
}

/* Slabs double with the pool up to their tier's size, so that a small program holds little. */
static size_t usual_slab(const request *want)
{
    static const size_t full[DVT_TIERS + 1] = {DVT_SLAB_GRAIN, DVT_SLAB_BYTES / 8, DVT_SLAB_BYTES};
    const size_t reserved = want->pool->counts.reserved_bytes;
    const size_t most =
        want->pool->memory == DAVIT_MEMORY_MANAGED ? 0 : full[dvt_tier_of(want->span)];
    const size_t doubled = reserved < most ? reserved : most;

    return doubled > smallest_slab(want) ? doubled : smallest_slab(want);
}

static size_t next_peak(const request *want)
{
    const davit_pool_info *counts = &want->pool->counts;
    const size_t next = counts->used_bytes + want->span;

    return next > counts->peak_used_bytes ? next : counts->peak_used_bytes;
}

/* A pool stays within 1.25 times its peak plus one slab. What lies in other streams' lanes cannot
 * be merged or matched to requests, so well before that bound it is waited for. */
static bool is_getting_loose(const request *want)
{
    const size_t peak = next_peak(want);

    return want->pool->counts.reserved_bytes + smallest_slab(want) >
           peak + peak / 16 + DVT_SLAB_BYTES / 4;
}

/* Makes room within the bound for a new slab, and gives its size. */
static size_t make_way(const request *want)
{
    const size_t peak = next_peak(want);
    const size_t bound = peak + peak / 4 + DVT_SLAB_BYTES;

    shrink(want->pool, bound - usual_slab(want));
    const bool roomy =
        want->pool->counts.reserved_bytes + usual_slab(want) + DVT_SLAB_BYTES / 2 <= bound;
    return roomy ? usual_slab(want) : smallest_slab(want);
}

static davit_status grow(request *want, size_t bytes)
{
    dvt_block *block = NULL;

    DVT_TRY(dvt_slab_create(&block, want->pool, bytes, dvt_tier_of(want->span), want->device));
    want->block = dvt_lane_cut(&want->pool->idle, block, want->span);
    return DAVIT_SUCCESS;
}

/* The kinds of memory compete for the same device or the same host. */
static davit_status trim_all(void)
{
    for (int device = 0; device < dvt_device_count; device++)
        for (int memory = 0; memory < DVT_MEMORY_KINDS; memory++)
            if (pools[device][memory])
                DVT_TRY(dvt_pool_trim(pools[device][memory], 0));
    return DAVIT_SUCCESS;
}

/* The steps of a miss, cheapest first. */
static davit_status find_room(request *want)
{
    DVT_TRY(poll_lanes(want->pool));
    DVT_TRY(reuse(want));
    if (!want->block && is_getting_loose(want)) {
        DVT_TRY(await_lanes(want->pool));
        DVT_TRY(reuse(want));
    }
    if (want->block)
        return DAVIT_SUCCESS;

    const davit_status status = grow(want, make_way(want));
    if (status != DAVIT_ERROR_OUT_OF_MEMORY)
        return status;
    DVT_TRY(trim_all());
    DVT_TRY(reuse(want));
    return want->block ? DAVIT_SUCCESS : grow(want, smallest_slab(want));
}

static davit_status lack(size_t bytes, const dvt_pool *pool)
{
    return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                       "no room for %zu bytes of %s memory, with %zu in use: %s", bytes,
                       dvt_memory_name(pool->memory), pool->counts.used_bytes,
                       bytes > ABSURD_BYTES ? "no machine has that much" : davit__cause());
}

static void keep_label(dvt_block *block, const char *label)
{
    size_t length = label ? strnlen(label, DVT_LABEL_BYTES - 1) : 0;

    /* Cut between UTF-8 characters, and keep reports to a line each. */
    while (length > 0 && ((unsigned char)label[length] & 0xC0) == 0x80)
        length--;
    for (size_t k = 0; k < length; k++)
        block->label[k] = (char)((unsigned char)label[k] < ' ' ? ' ' : label[k]);
    block->label[length] = '\0';
}

static davit_status bring_to_life(dvt_block *block, size_t bytes, const char *label,
                                  const dvt_stream *stream)
{
    dvt_pool *pool = block->slab->pool;
    const dvt_watch_ops *watcher = watcher_of(pool);

    block->address = block->start + pool->guard;
    block->bytes = bytes;
    block->bounds = NULL;
    block->mirrored = false;
    keep_label(block, label);
    if (watcher) {
        const davit_status status =
            watcher->born(block->address, bytes, block->label, stream ? &stream->queue : NULL);
        if (status != DAVIT_SUCCESS) {
            dvt_lane_put(block->lane ? block->lane : &pool->idle, block);
            return status;
        }
    }
    block->live = true;
    block->slab->unwanted = false;
    dvt_live_add(block);
    pool->counts.allocations++;
    pool->counts.used_bytes += bytes;
    if (pool->counts.used_bytes > pool->counts.peak_used_bytes)
        pool->counts.peak_used_bytes = pool->counts.used_bytes;
    return DAVIT_SUCCESS;
}

davit_status dvt_pool_alloc(void **address, size_t bytes, davit_memory memory, int device,
                            const char *label, dvt_stream *stream)
{
    dvt_pool *pool = open_pool(memory, device);

    if (!pool)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (bytes > ABSURD_BYTES)
        return lack(bytes, pool);

    /* Pageable memory is for the host, which touches it at once. */
    request want = {pool, dvt_round_up(bytes ? bytes : 1, DVT_GRAIN) + 2 * pool->guard, device,
                    memory == DAVIT_MEMORY_HOST ? NULL : stream, NULL};
    /* Among several streams, a block that is large enough to matter is worth a look at all of them.
     */
    if (pool->lanes && pool->lanes->next_of_pool && dvt_tier_of(want.span) > 0)
        DVT_TRY(poll_lanes(pool));
    DVT_TRY(reuse(&want));
    if (!want.block) {
        const davit_status status = find_room(&want);
        if (status != DAVIT_SUCCESS)
            return status == DAVIT_ERROR_OUT_OF_MEMORY ? lack(bytes, pool) : status;
    }
    DVT_TRY(bring_to_life(want.block, bytes, label, want.stream));
    *address = want.block->address;
    return DAVIT_SUCCESS;
}

/* Freeing. */

void dvt_pool_detach(dvt_block *block)
{
    davit_pool_info *counts = &block->slab->pool->counts;

    dvt_live_remove(block);
    block->live = false;
    if (block->bounds)
        davit__heap_free(block->bounds);
    counts->allocations--;
    counts->used_bytes -= block->bytes;
}

/* The lane for a free on `stream`. Without memory for one, the free waits and needs none. */
static dvt_lane *lane_for(dvt_pool *pool, dvt_stream *stream)
{
    if (!stream || dvt_table->synchronous)
        return &pool->idle;
    dvt_lane *lane = find_lane(pool, stream);
    if (lane)
        return lane;
    davit__quiet_begin();
    lane = add_lane(pool, stream);
    if (!lane)
        davit__stream_sync(stream);
    davit__quiet_end();
    return lane ? lane : &pool->idle;
}

void dvt_pool_return(dvt_block *block, dvt_stream *stream)
{
    dvt_pool *pool = block->slab->pool;
    const dvt_watch_ops *watcher = watcher_of(pool);
    dvt_lane *lane = lane_for(pool, stream);

    if (watcher)
        watcher->died(block->address, lane->stream ? &stream->queue : NULL);
    if (lane->stream) {
        /* Only the lock's holder writes the counter, so it needs no atomic addition. */
        block->ticket = atomic_load_explicit(&stream->frees_queued, memory_order_relaxed) + 1;
        atomic_store_explicit(&stream->frees_queued, block->ticket, memory_order_release);
    }
    if (watcher) {
        block->lane = lane;
        block->next = NULL;
        *(pool->held++ ? &pool->held_last->next : &pool->held_first) = block;
        pool->held_last = block;
        end_quarantine(pool, watcher->quarantine());
    } else {
        dvt_lane_put(lane, block);
    }
    if (!lane->stream)
        obey_threshold(pool);
}

void dvt_pools_close(void)
{
    for (int device = 0; device < DVT_MAX_DEVICES; device++) {
        for (int memory = 0; memory < DVT_MEMORY_KINDS; memory++) {
            davit__heap_free(pools[device][memory]);
            pools[device][memory] = NULL;
        }
    }
}
