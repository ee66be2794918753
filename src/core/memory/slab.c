/* Slabs: memory from the back end, and back to it. */
#include "core/memory/pool.h"
#include "core/trace.h"

static uint64_t last_id; /* outlives davit_finalize, since other processes remember ids */

static const dvt_memory_ops *source_of(const dvt_slab *slab)
{
    return slab->memory == DAVIT_MEMORY_HOST ? dvt_host_backend.memory : dvt_table->memory;
}

static davit_status acquire(dvt_slab *slab)
{
    void *base = NULL;

    DVT_TRY(dvt_pins_review(DVT_ALL_ADDRESSES)); /* it may get the address of any */
    DVT_TRY(source_of(slab)->alloc(&base, slab->bytes, slab->memory, slab->device));
    slab->base = base;
    DVT_LOG(MEMORY, "reserved the slab %p: %zu bytes of %s memory, on device %d", base, slab->bytes,
            dvt_memory_name(slab->memory), slab->device);
    return DAVIT_SUCCESS;
}

static void surrender(const dvt_slab *slab)
{
    DVT_LOG(MEMORY, "released the slab %p", (void *)slab->base);
    source_of(slab)->free(slab->base, slab->memory, slab->device);
}

static void add_retired(dvt_slab *slab)
{
    slab->next_retired = slab->pool->retired;
    slab->pool->retired = slab;
}

/* Only in a turn, so that whoever has the next one finds the memory free. */
static void surrender_retired(dvt_pool *pool)
{
    while (pool->retired) {
        dvt_slab *slab = pool->retired;

        pool->retired = slab->next_retired;
        dvt_memory_unlock();
        surrender(slab);
        davit__heap_free(slab);
        dvt_memory_lock();
    }
}

void dvt_turn_begin(dvt_pool *pool)
{
    dvt_memory_unlock();
    pthread_mutex_lock(&pool->turn);
    dvt_memory_lock();
}

void dvt_turn_end(dvt_pool *pool)
{
    surrender_retired(pool);
    pthread_mutex_unlock(&pool->turn);
}

void dvt_slabs_release(dvt_pool *pool)
{
    if (pool->retired) {
        dvt_turn_begin(pool);
        dvt_turn_end(pool);
    }
}

static davit_status enter(dvt_slab *slab, int tier)
{
    dvt_pool *pool = slab->pool;

    DVT_TRY(dvt_blocks_reserve());
    DVT_TRY(dvt_slab_add(slab));
    if (pool->memory != DAVIT_MEMORY_HOST)
        dvt_device_use(slab->device);
    pool->counts.slabs++;
    pool->small_bytes += tier == 0 ? slab->bytes : 0;
    pool->counts.reserved_bytes += slab->bytes;
    if (pool->counts.reserved_bytes > pool->counts.peak_reserved_bytes)
        pool->counts.peak_reserved_bytes = pool->counts.reserved_bytes;
    slab->id = ++last_id;
    slab->first = dvt_block_new();
    *slab->first = (dvt_block){.start = slab->base,
                               .span = slab->bytes,
                               .tier = (uint8_t)tier,
                               .slab = slab,
                               .pool = pool};
    return DAVIT_SUCCESS;
}

davit_status dvt_slab_create(dvt_block **block, dvt_pool *pool, size_t bytes, int tier, int device)
{
    const size_t words = tier == 0 ? bytes / DVT_GRAIN / 64 : 0;
    dvt_slab *slab = davit__heap_alloc(1, sizeof *slab + words * sizeof(uint64_t));

    if (!slab)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *slab = (dvt_slab){.bytes = bytes, .memory = pool->memory, .device = device, .pool = pool};
    surrender_retired(pool);
    dvt_memory_unlock();
    davit_status status = acquire(slab);
    dvt_memory_lock();
    if (status != DAVIT_SUCCESS)
        davit__heap_free(slab);
    else if ((status = enter(slab, tier)) != DAVIT_SUCCESS)
        add_retired(slab);
    else
        *block = slab->first;
    return status;
}

static void strike_off(const dvt_slab *slab)
{
    dvt_slab_remove(slab);
    if (!slab->pool)
        return;
    slab->pool->small_bytes -= slab->first->tier == 0 ? slab->bytes : 0;
    for (dvt_block *block = slab->first, *after; block; block = after) {
        after = block->after;
        davit__heap_free(block->bounds);
        dvt_block_drop(block);
    }
    slab->pool->counts.slabs--;
    slab->pool->counts.reserved_bytes -= slab->bytes;
}

void dvt_slab_retire(dvt_slab *slab)
{
    dvt_block *only = slab->first;

    if (only->after || only->free_in != &slab->pool->idle)
        return;
    slab->unwanted = true;
    if (slab->exports == 0 && slab->imports == 0) {
        dvt_lane_remove(only);
        strike_off(slab);
        add_retired(slab);
    }
}

static bool is_in_use(const dvt_slab *slab)
{
    const dvt_block *block = slab->first;

    while (block && !block->live)
        block = block->after;
    return block || slab->process;
}

void dvt_slabs_close(void)
{
    while (dvt_slab_count() > 0) {
        dvt_slab *slab = dvt_slab_at(dvt_slab_count() - 1);
        const bool in_use = is_in_use(slab);

        strike_off(slab);
        if (slab->process)
            dvt_table->memory->ipc_close(slab->base, slab->device);
        else if (!slab->pool)
            dvt_table->memory->unpin(slab->base, slab->device);
        else if (slab->exports == 0) /* freeing under an importer is undefined */
            surrender(slab);
        dvt_sentinel_clear(slab);
        if (in_use)
            dvt_tombstone_add(slab->base, slab->bytes);
        davit__heap_free(slab);
    }
}
