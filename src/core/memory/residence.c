/* Where existing memory lives: pinning it in place, and moving managed memory ahead of its use. */
#include "core/memory/pool.h"

/* Some devices reach registered memory only at another address than the host does. It then goes on
 * counting as pageable, which no kernel is given. */
static davit_status register_range(dvt_slab *range)
{
    dvt_place place = {.memory = DAVIT_MEMORY_PINNED};

    DVT_TRY(dvt_table->memory->pin(range->base, range->bytes, range->device));
    const davit_status status =
        dvt_table->synchronous ? DAVIT_SUCCESS : dvt_table->memory->locate(&place, range->base);
    if (status != DAVIT_SUCCESS) {
        dvt_table->memory->unpin(range->base, range->device);
        return status;
    }
    range->memory = place.memory;
    dvt_device_use(range->device);
    return DAVIT_SUCCESS;
}

static davit_status add_range(void *pointer, size_t bytes)
{
    const dvt_slab *other = dvt_slab_overlapping(pointer, bytes);

    if (other)
        return davit__fail(DAVIT_ERROR_POINTER, "the %zu bytes at %p overlap %s", bytes, pointer,
                           other->pool ? "memory from davit_alloc, which can be allocated as pinned"
                                       : "a range that is pinned already");
    dvt_slab *range = davit__heap_alloc(1, sizeof *range);
    if (!range)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *range = (dvt_slab){.base = pointer, .bytes = bytes, .device = davit__device_current()};
    davit_status status = dvt_slab_add(range);
    if (status == DAVIT_SUCCESS) {
        status = register_range(range);
        if (status == DAVIT_SUCCESS)
            return status;
        dvt_slab_remove(range);
    }
    davit__heap_free(range);
    return status;
}

static davit_status pin(void *pointer, size_t bytes)
{
    dvt_place place;

    if (bytes == 0)
        return DAVIT_SUCCESS;
    DVT_NEED(pointer);
    if (bytes > INT64_MAX || (uintptr_t)pointer + bytes < bytes)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%zu bytes at %p do not fit in the address space",
                           bytes, pointer);
    DVT_TRY(davit__locate(&place, pointer, 1));
    if (place.memory != DAVIT_MEMORY_HOST)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is %s memory already", pointer,
                           dvt_memory_name(place.memory));
    dvt_memory_lock();
    const davit_status status = add_range(pointer, bytes);
    dvt_memory_unlock();
    return status;
}

davit_status davit_pin(void *pointer, size_t bytes)
{
    return DVT_CALL(pin(pointer, bytes), "pointer=%p, bytes=%zu", pointer, bytes);
}

static davit_status unpin(void *pointer)
{
    const davit_status status = dvt_device_sync(-1);

    dvt_memory_lock();
    dvt_slab *range = dvt_slab_find(pointer);
    const bool found = range && !range->pool && !range->process && range->base == pointer;
    if (found)
        dvt_slab_destroy(range);
    dvt_memory_unlock();
    if (!found)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is not the start of a range from davit_pin",
                           pointer);
    return status;
}

davit_status davit_unpin(void *pointer)
{
    return DVT_CALL(unpin(pointer), "pointer=%p", pointer);
}

static davit_status prefetch(const void *pointer, size_t bytes, davit_memory to,
                             davit_stream handle)
{
    dvt_stream *stream = NULL;
    dvt_place place;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    if (to != DAVIT_MEMORY_DEVICE && to != DAVIT_MEMORY_HOST)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "memory moves to DAVIT_MEMORY_DEVICE or DAVIT_MEMORY_HOST, not to %d",
                           (int)to);
    if (bytes == 0)
        return DAVIT_SUCCESS;
    DVT_NEED(pointer);
    DVT_TRY(davit__locate(&place, pointer, bytes));
    if (place.memory != DAVIT_MEMORY_MANAGED)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is %s memory, and only managed memory moves",
                           pointer, dvt_memory_name(place.memory));
    return dvt_stream_finish(
        dvt_table->memory->prefetch(pointer, bytes, to == DAVIT_MEMORY_HOST, stream->queue), stream,
        handle);
}

davit_status davit_prefetch(const void *pointer, size_t bytes, davit_memory to, davit_stream stream)
{
    return DVT_CALL(prefetch(pointer, bytes, to, stream), "pointer=%p, bytes=%zu, to=%d, stream=%p",
                    pointer, bytes, (int)to, (void *)stream);
}
