/* How large a pool is: when it looks for room, waits, grows and shrinks. */
#include "core/memory/pool.h"

/* Shrinking. */

/* The slabs go back to the vendor in the next turn. */
static void shrink(dvt_pool *pool, size_t keep_bytes)
{
    for (size_t k = dvt_slab_count(); k-- > 0 && pool->counts.reserved_bytes > keep_bytes;)
        if (dvt_slab_at(k)->pool == pool)
            dvt_slab_retire(dvt_slab_at(k));
}

davit_status dvt_pool_trim(dvt_pool *pool, size_t keep_bytes)
{
    DVT_TRY(dvt_lanes_await(pool));
    dvt_turn_begin(pool); /* so that what others are giving back is free on return too */
    shrink(pool, keep_bytes);
    dvt_turn_end(pool);
    return DAVIT_SUCCESS;
}

void dvt_pool_obey_threshold(dvt_pool *pool)
{
    const size_t threshold = (size_t)davit__setting(DVT_SETTING_POOL_THRESHOLD);

    if (pool->counts.reserved_bytes > threshold) {
        dvt_quarantine_end(pool, 0);
        dvt_lanes_collect(pool);
        shrink(pool, threshold);
        dvt_slabs_release(pool);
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
            dvt_pool *pool = dvt_pool_at(device, memory);
            if (!pool)
                continue;
            dvt_lanes_poll(pool); /* a failed stream fails its own calls */
            dvt_pool_obey_threshold(pool);
        }
    }
    dvt_memory_unlock();
    davit__quiet_end();
}

/* Growing. */

/* Sets `block` if the pool has one. */
static davit_status reuse(dvt_request *want)
{
    /* Every attempt reserves anew, because the lock may have been released since the last. */
    DVT_TRY(dvt_blocks_reserve());
    DVT_TRY(dvt_live_reserve());
    dvt_lane *lane = want->stream ? dvt_lane_find(want->pool, want->stream) : NULL;
    want->block = dvt_lanes_take(lane, &want->pool->idle, want->span);
    return DAVIT_SUCCESS;
}

static size_t smallest_slab(const dvt_request *want)
{
    return dvt_round_up(want->span, DVT_SLAB_GRAIN);
}

/* Slabs double with the pool up to their tier's size, so that a small program holds little. */
static size_t usual_slab(const dvt_request *want)
{
    static const size_t full[DVT_TIERS + 1] = {DVT_SLAB_GRAIN, DVT_SLAB_BYTES / 8, DVT_SLAB_BYTES};
    const size_t reserved = want->pool->counts.reserved_bytes;
    const size_t most =
        want->pool->memory == DAVIT_MEMORY_MANAGED ? 0 : full[dvt_tier_of(want->span)];
    const size_t doubled = reserved < most ? reserved : most;

    return doubled > smallest_slab(want) ? doubled : smallest_slab(want);
}

static size_t next_peak(const dvt_request *want)
{
    const davit_pool_info *counts = &want->pool->counts;
    const size_t next = counts->used_bytes + want->span;

    return next > counts->peak_used_bytes ? next : counts->peak_used_bytes;
}

/* A pool stays within 1.25 times its peak plus one slab. What lies in other streams' lanes cannot
 * be merged or matched to requests, so well before that bound it is waited for. */
static bool is_getting_loose(const dvt_request *want)
{
    const size_t peak = next_peak(want);

    return want->pool->counts.reserved_bytes + smallest_slab(want) >
           peak + peak / 16 + DVT_SLAB_BYTES / 4;
}

/* One more slab for the smallest blocks is nothing to a large pool, whereas looking for room
 * empties the shelves. */
static bool is_cheap_to_grow(const dvt_request *want)
{
    const davit_pool_info *counts = &want->pool->counts;

    return dvt_tier_of(want->span) == 0 &&
           want->pool->small_bytes + DVT_SLAB_GRAIN <= counts->peak_used_bytes / 8 &&
           counts->reserved_bytes <= counts->peak_used_bytes / 4 * 5;
}

/* Makes room within the bound for a new slab, and gives its size. */
static size_t make_way(const dvt_request *want)
{
    const size_t peak = next_peak(want);
    const size_t bound = peak + peak / 4 + DVT_SLAB_BYTES;

    shrink(want->pool, bound - usual_slab(want));
    const bool roomy =
        want->pool->counts.reserved_bytes + usual_slab(want) + DVT_SLAB_BYTES / 2 <= bound;
    return roomy ? usual_slab(want) : smallest_slab(want);
}

static davit_status add_slab(dvt_request *want, size_t bytes)
{
    dvt_block *block = NULL;

    DVT_TRY(dvt_slab_create(&block, want->pool, bytes, dvt_tier_of(want->span), want->device));
    want->block = dvt_lane_cut(&want->pool->idle, block, want->span);
    return DAVIT_SUCCESS;
}

static davit_status grow(dvt_request *want, bool sparingly)
{
    dvt_turn_begin(want->pool);
    davit_status status = reuse(want); /* the previous turn may have made room */
    if (status == DAVIT_SUCCESS && !want->block)
        status = add_slab(want, sparingly ? smallest_slab(want) : make_way(want));
    dvt_turn_end(want->pool);
    return status;
}

/* The kinds of memory compete for the same device or the same host. */
static davit_status trim_all(void)
{
    for (int device = 0; device < dvt_device_count; device++)
        for (int memory = 0; memory < DVT_MEMORY_KINDS; memory++)
            if (dvt_pool_at(device, memory))
                DVT_TRY(dvt_pool_trim(dvt_pool_at(device, memory), 0));
    return DAVIT_SUCCESS;
}

/* The steps of a miss, cheapest first. */
static davit_status find_room(dvt_request *want)
{
    const bool grows_at_once = is_cheap_to_grow(want);

    if (!grows_at_once) {
        DVT_TRY(dvt_lanes_poll(want->pool));
        DVT_TRY(reuse(want));
    }
    if (!want->block && !grows_at_once && is_getting_loose(want)) {
        DVT_TRY(dvt_lanes_await(want->pool));
        DVT_TRY(reuse(want));
    }
    if (want->block)
        return DAVIT_SUCCESS;

    const davit_status status = grow(want, false);
    if (status != DAVIT_ERROR_OUT_OF_MEMORY)
        return status;
    DVT_TRY(trim_all());
    return grow(want, true);
}

davit_status dvt_pool_lack(size_t bytes, const dvt_pool *pool)
{
    return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                       "no room for %zu bytes of %s memory, with %zu in use: %s", bytes,
                       dvt_memory_name(pool->memory), pool->counts.used_bytes,
                       bytes > DVT_ABSURD_BYTES ? "no machine has that much" : davit__cause());
}

/* Finds a block that no shelf had, and enters it in the index. */
davit_status dvt_pool_carve(dvt_request *want, size_t bytes)
{
    const dvt_lane *lanes = want->pool->lanes;

    /* Among several streams, a block that is large enough to matter is worth a look at them all. */
    if (lanes && lanes->next_of_pool && dvt_tier_of(want->span) > 0)
        DVT_TRY(dvt_lanes_poll(want->pool));
    else if (!want->stream) /* or what it frees on a stream would pile up on the shelves */
        dvt_lanes_collect(want->pool);
    DVT_TRY(reuse(want));
    if (!want->block) {
        const davit_status status = find_room(want);
        if (status != DAVIT_SUCCESS)
            return status == DAVIT_ERROR_OUT_OF_MEMORY ? dvt_pool_lack(bytes, want->pool) : status;
    }
    want->block->address = want->block->start + want->pool->guard;
    want->block->slab->unwanted = false;
    dvt_live_add(want->block);
    return DAVIT_SUCCESS;
}
