/* The pools, and the life of a block in them. */
#include "core/memory/pool.h"
#include <string.h>

static dvt_pool *pools[DVT_MAX_DEVICES][DVT_MEMORY_KINDS];

static dvt_pool **home_of(davit_memory memory, int device)
{
    return &pools[dvt_is_on_device(memory) ? device : 0][memory];
}

dvt_pool *dvt_pool_at(int device, int memory)
{
    return pools[device][memory];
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
        pool->device = dvt_is_on_device(memory) ? device : -1;
        pool->guard = watcher_of(pool) ? watcher_of(pool)->guard_bytes : 0;
        pool->idle.pool = pool;
        pool->turn = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    }
    return *home;
}

static void keep_label(dvt_block *block, const char *label)
{
    size_t length = strnlen(label, DVT_LABEL_BYTES - 1);

    /* Cut between UTF-8 characters, and keep reports to a line each. */
    while (length > 0 && ((unsigned char)label[length] & 0xC0) == 0x80)
        length--;
    for (size_t k = 0; k < length; k++)
        block->label[k] = (char)((unsigned char)label[k] < ' ' ? ' ' : label[k]);
    block->label[length] = '\0';
    block->annotated = true;
}

static void forget_notes(dvt_block *block)
{
    davit__heap_free(block->bounds);
    block->bounds = NULL;
    block->label[0] = '\0';
    block->row_bytes = 0;
    dvt_claims_forget(block);
    block->annotated = false;
}

static davit_status show_watcher(const dvt_request *want, dvt_lane *home)
{
    dvt_block *block = want->block;
    const davit_status status = watcher_of(want->pool)
                                    ->born(block->address, block->bytes, block->label,
                                           want->stream ? &want->stream->queue : NULL);

    if (status != DAVIT_SUCCESS) {
        forget_notes(block);
        dvt_lane_put(home ? home : &want->pool->idle, block);
    }
    return status;
}

/* A staging chunk comes this way: it is taken with no stream, and freed on one. */
static dvt_block *take_from_any_shelf(dvt_lane **home, const dvt_pool *pool, dvt_bin at)
{
    for (*home = pool->lanes; *home; *home = (*home)->next_of_pool) {
        const dvt_block *top = (*home)->shelves[at.row][at.column];

        if (top && top->ticket <= (*home)->stream->frees_done)
            return dvt_shelf_take(*home, at);
    }
    return NULL;
}

davit_status dvt_pool_alloc(void **address, size_t bytes, davit_memory memory, int device,
                            const char *label, dvt_stream *stream)
{
    dvt_pool *pool = open_pool(memory, device);

    if (!pool)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (bytes > DVT_ABSURD_BYTES)
        return dvt_pool_lack(bytes, pool);

    /* Pageable memory is for the host, which touches it at once. */
    const size_t needed = bytes + !bytes + 2 * pool->guard;
    dvt_request want = {pool, dvt_span_for(needed), device,
                        memory == DAVIT_MEMORY_HOST ? NULL : stream, NULL};
    dvt_lane *home = want.stream ? dvt_lane_find(pool, want.stream) : NULL;
    if (home && dvt_tier_of(needed) == 0)
        want.block = dvt_shelf_take(home, dvt_bin_of(want.span));
    else if (!want.stream && dvt_tier_of(needed) == 0)
        want.block = take_from_any_shelf(&home, pool, dvt_bin_of(want.span));
    if (!want.block) {
        DVT_TRY(dvt_pool_carve(&want, bytes));
        home = want.block->lane;
    }

    dvt_block *block = want.block;
    block->bytes = bytes;
    if (label)
        keep_label(block, label);
    if (watcher_of(pool))
        DVT_TRY(show_watcher(&want, home));
    block->live = true;
    block->birth = (dvt_point){want.stream, dvt_order_now()};
    block->holds = 0;
    pool->counts.allocations++;
    pool->counts.used_bytes += bytes;
    if (pool->counts.used_bytes > pool->counts.peak_used_bytes)
        pool->counts.peak_used_bytes = pool->counts.used_bytes;
    *address = block->address;
    return DAVIT_SUCCESS;
}

void dvt_pool_detach(dvt_block *block)
{
    davit_pool_info *counts = &block->pool->counts;

    block->live = false;
    if (block->annotated)
        forget_notes(block);
    counts->allocations--;
    counts->used_bytes -= block->bytes;
}

void dvt_pool_return(dvt_block *block, dvt_stream *stream)
{
    dvt_pool *pool = block->pool;
    const dvt_watch_ops *watcher = watcher_of(pool);
    dvt_lane *lane = dvt_lane_for(pool, stream);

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
        dvt_quarantine_end(pool, watcher->quarantine());
    } else {
        dvt_lane_put(lane, block);
    }
    if (!lane->stream)
        dvt_pool_obey_threshold(pool);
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
