/* Slabs: memory from the back end, and back to it. */
#include "core/memory/pool.h"
#include "core/trace.h"

static uint64_t last_id; /* outlives davit_finalize, since other processes remember ids */

static davit_status acquire(dvt_slab *slab)
{
    void *base = NULL;

    if (slab->memory == DAVIT_MEMORY_HOST)
        DVT_TRY(dvt_host_backend.memory->alloc(&base, slab->bytes, slab->memory, 0));
    else
        DVT_TRY(dvt_table->memory->alloc(&base, slab->bytes, slab->memory, slab->device));
    slab->base = base;
    DVT_LOG(MEMORY, "reserved the slab %p: %zu bytes of %s memory, on device %d", base, slab->bytes,
            dvt_memory_name(slab->memory), slab->device);
    return DAVIT_SUCCESS;
}

static void surrender(const dvt_slab *slab)
{
    const dvt_backend *owner = slab->memory == DAVIT_MEMORY_HOST ? &dvt_host_backend : dvt_table;

    DVT_LOG(MEMORY, "released the slab %p", (void *)slab->base);
    owner->memory->free(slab->base, slab->memory, slab->device);
}

davit_status dvt_slab_create(dvt_block **block, dvt_pool *pool, size_t bytes, int tier, int device)
{
    const size_t words = tier == 0 ? bytes / DVT_GRAIN / 64 : 0;
    dvt_slab *slab = davit__heap_alloc(1, sizeof *slab + words * sizeof(uint64_t));

    if (!slab)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *slab = (dvt_slab){.bytes = bytes, .memory = pool->memory, .device = device, .pool = pool};
    slab->id = ++last_id;
    davit_status status = acquire(slab);
    if (status != DAVIT_SUCCESS)
        goto free_record;
    status = dvt_slab_add(slab);
    if (status != DAVIT_SUCCESS)
        goto free_memory;

    if (pool->memory != DAVIT_MEMORY_HOST)
        dvt_device_use(device);
    pool->counts.slabs++;
    pool->small_bytes += tier == 0 ? bytes : 0;
    pool->counts.reserved_bytes += bytes;
    if (pool->counts.reserved_bytes > pool->counts.peak_reserved_bytes)
        pool->counts.peak_reserved_bytes = pool->counts.reserved_bytes;
    *block = slab->first = dvt_block_new();
    **block = (dvt_block){
        .start = slab->base, .span = bytes, .tier = (uint8_t)tier, .slab = slab, .pool = pool};
    return DAVIT_SUCCESS;

free_memory:
    surrender(slab);
free_record:
    davit__heap_free(slab);
    return status;
}

static void destroy_pooled(const dvt_slab *slab)
{
    slab->pool->small_bytes -= slab->first->tier == 0 ? slab->bytes : 0;
    for (dvt_block *block = slab->first, *after; block; block = after) {
        after = block->after;
        davit__heap_free(block->bounds);
        dvt_block_drop(block);
    }
    slab->pool->counts.slabs--;
    slab->pool->counts.reserved_bytes -= slab->bytes;

    /* Freeing under an importer is undefined, so such a slab lasts until the process ends. */
    if (slab->exports == 0)
        surrender(slab);
}

void dvt_slab_destroy(dvt_slab *slab)
{
    dvt_slab_remove(slab);
    if (slab->pool)
        destroy_pooled(slab);
    else if (slab->process)
        dvt_table->memory->ipc_close(slab->base, slab->device);
    else
        dvt_table->memory->unpin(slab->base, slab->device);
    davit__heap_free(slab);
}

void dvt_slab_retire(dvt_slab *slab)
{
    dvt_block *only = slab->first;

    if (only->after || only->free_in != &slab->pool->idle)
        return;
    slab->unwanted = true;
    if (slab->exports == 0 && slab->imports == 0) {
        dvt_lane_remove(only);
        dvt_slab_destroy(slab);
    }
}
