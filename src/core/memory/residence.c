/* Where existing memory lives: pinning it in place, and moving managed memory ahead of its use. */
#include "core/graph/record.h"
#include "core/memory/pool.h"

static davit_status list_range(dvt_slab *range)
{
    const dvt_slab *other = dvt_slab_overlapping(range->base, range->bytes);

    if (!other)
        return dvt_slab_add(range);
    return davit__fail(DAVIT_ERROR_POINTER, "the %zu bytes at %p overlap %s", range->bytes,
                       (void *)range->base,
                       other->pool ? "memory from davit_alloc, which can be allocated as pinned"
                                   : "a range that is pinned already");
}

static void drop_range(dvt_slab *range)
{
    dvt_sentinel_clear(range);
    dvt_memory_lock();
    dvt_slab_remove(range);
    dvt_memory_unlock();
    davit__heap_free(range);
}

/* The range is listed as pageable for as long as the vendor has it pinned, and longer. */
static davit_status begin(dvt_slab **range, void *base, size_t bytes, int device, bool lasting)
{
    dvt_slab *made = davit__heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *made = (dvt_slab){.base = base, .bytes = bytes, .memory = DAVIT_MEMORY_HOST, .device = device};
    dvt_memory_lock();
    davit_status status = list_range(made);
    dvt_memory_unlock();
    if (status != DAVIT_SUCCESS)
        davit__heap_free(made);
    else if ((lasting && (status = dvt_sentinel_set(made)) != DAVIT_SUCCESS) ||
             (status = dvt_table->memory->pin(base, bytes, device)) != DAVIT_SUCCESS)
        drop_range(made);
    else
        *range = made;
    return status;
}

davit_status dvt_pin_begin(dvt_slab **range, void *base, size_t bytes, int device)
{
    return begin(range, base, bytes, device, false);
}

void dvt_pin_end(dvt_slab *range)
{
    dvt_table->memory->unpin(range->base, range->device);
    drop_range(range);
}

/* Some devices reach registered memory only at another address than the host does. It then goes on
 * counting as pageable, which no kernel is given. */
static davit_status keep_range(dvt_slab *range)
{
    dvt_place place = {.memory = DAVIT_MEMORY_PINNED};

    if (!dvt_table->synchronous)
        DVT_TRY(dvt_table->memory->locate(&place, range->base));
    dvt_device_use(range->device);
    dvt_memory_lock();
    range->memory = place.memory;
    range->kept = true;
    dvt_memory_unlock();
    return DAVIT_SUCCESS;
}

static davit_status pin(void *pointer, size_t bytes)
{
    dvt_place place;
    dvt_slab *range = NULL;

    if (bytes == 0)
        return DAVIT_SUCCESS;
    DVT_NEED(pointer);
    if (bytes > INT64_MAX || (uintptr_t)pointer + bytes < bytes)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%zu bytes at %p do not fit in the address space",
                           bytes, pointer);
    DVT_TRY(dvt_pins_review(dvt_range_of(pointer, bytes)));
    DVT_TRY(davit__locate(&place, pointer, 1));
    if (place.memory != DAVIT_MEMORY_HOST)
        return davit__fail(
            DAVIT_ERROR_POINTER, "%p is %s memory already%s", pointer,
            dvt_memory_name(place.memory),
            place.memory == DAVIT_MEMORY_PINNED && !place.base
                ? "; if an earlier array there was deallocated, it needed davit_unpin first"
                : "");
    DVT_TRY(begin(&range, pointer, bytes, davit__device_current(), true));
    const davit_status status = keep_range(range);
    if (status != DAVIT_SUCCESS)
        dvt_pin_end(range);
    return status;
}

davit_status davit_pin(void *pointer, size_t bytes)
{
    return DVT_CALL(pin(pointer, bytes), "pointer=%p, bytes=%zu", pointer, bytes);
}

static davit_status unpin(void *pointer)
{
    DVT_TRY(dvt_device_may_wait(-1));

    const davit_status status = dvt_device_sync(-1);

    dvt_memory_lock();
    dvt_slab *range = dvt_slab_find(pointer);
    const bool found = range && range->kept && range->base == pointer;
    if (found) {
        range->memory = DAVIT_MEMORY_HOST;
        range->kept = false;
    }
    dvt_memory_unlock();
    if (!found)
        return davit__fail(DAVIT_ERROR_POINTER, "%p is not the start of a range from davit_pin",
                           pointer);
    dvt_pin_end(range);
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
    if (!handle)
        DVT_TRY(dvt_range_await(dvt_range_of(pointer, bytes), stream));

    davit_status status = dvt_submit_prefetch(pointer, bytes, to == DAVIT_MEMORY_HOST, stream);

    if (handle && status == DAVIT_SUCCESS)
        status = dvt_range_use(dvt_range_of(pointer, bytes), stream);
    return dvt_stream_finish(status, stream, handle);
}

davit_status davit_prefetch(const void *pointer, size_t bytes, davit_memory to, davit_stream stream)
{
    return DVT_CALL(prefetch(pointer, bytes, to, davit__stream_given(stream)),
                    "pointer=%p, bytes=%zu, to=%d, stream=%p", pointer, bytes, (int)to,
                    (void *)stream);
}
