/* Allocating, freeing and trimming: the calls. */
#include "backend/move_number.h"
#include "core/call.h"
#include "core/graph/record.h"
#include "core/memory/pool.h"
#include "core/runtime.h"
#include "core/trace.h"

static inline davit_status take(void **buffer, size_t bytes, davit_memory memory, int device,
                                const char *label, dvt_stream *stream)
{
    if (dvt_records(stream))
        return dvt_keeper_alloc(buffer, bytes, memory, device, label);
    dvt_memory_lock();
    const davit_status status = dvt_pool_alloc(buffer, bytes, memory, device, label, stream);
    dvt_memory_unlock();
    if (status == DAVIT_SUCCESS)
        DVT_LOG(MEMORY, "allocated %p: %zu bytes of %s memory%s%.47s", *buffer, bytes,
                dvt_memory_name(memory), label && *label ? " for " : "", label ? label : "");
    return status;
}

davit_status davit__buffer_alloc(void **buffer, size_t bytes, davit_memory memory, int device,
                                 const char *label, dvt_stream *stream)
{
    return take(buffer, bytes, memory, device, label, stream);
}

void davit__buffer_free(void *buffer, dvt_stream *stream)
{
    if (!buffer)
        return;
    dvt_memory_lock();
    dvt_block *block = dvt_live_find(buffer);
    if (block && !(dvt_records(stream) && dvt_keeper_take(block))) {
        DVT_LOG(MEMORY, "freed %p", buffer);
        dvt_pool_detach(block);
        dvt_pool_return(block, stream);
    }
    dvt_memory_unlock();
}

static davit_status check_kind(davit_memory memory)
{
    if ((unsigned)memory >= DVT_MEMORY_KINDS)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is no kind of memory", (int)memory);
    return DAVIT_SUCCESS;
}

davit_status dvt_size_check(size_t bytes)
{
    if (bytes > INT64_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%zu bytes do not fit in 63 bits", bytes);
    return DAVIT_SUCCESS;
}

DVT_INLINE davit_status allocate(void **pointer, size_t bytes, davit_memory memory,
                                 const char *label, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_NEED(pointer);
    DVT_TRY(check_kind(memory));
    DVT_TRY(dvt_size_check(bytes));
    if (dvt_alloc_is_queued(handle, memory))
        DVT_TRY(dvt_stream_given_if_any(&stream, handle));
    return take(pointer, bytes, memory, davit__device_current(), label, stream);
}

davit_status davit_alloc(void **pointer, size_t bytes, davit_memory memory, davit_stream stream)
{
    return DVT_CALL_INLINE(allocate(pointer, bytes, memory, NULL, stream),
                           "bytes=%zu, memory=%d, stream=%p", bytes, (int)memory, (void *)stream);
}

DVT_INLINE davit_status release(void *pointer, dvt_stream *stream)
{
    davit_status status = DAVIT_SUCCESS;

    if (!pointer)
        return DAVIT_SUCCESS;
    if (!stream)
        DVT_TRY(dvt_device_may_wait(-1));
    dvt_memory_lock();
    dvt_block *block = dvt_allocation_own(pointer);
    if (block && block->holds > 0) {
        status = dvt_hold_check(block);
    } else if (block && dvt_records(stream)) {
        if (!dvt_keeper_take(block))
            status = dvt_record_forbid("the free of an array that it has not allocated", NULL);
    } else if (block) {
        DVT_LOG(MEMORY, "freed %p", pointer);
        dvt_pool_detach(block);
        if (!stream && block->slab->memory != DAVIT_MEMORY_HOST) {
            dvt_memory_unlock();
            status = dvt_device_sync(-1);
            dvt_memory_lock();
        }
        dvt_pool_return(block, stream);
    }
    dvt_memory_unlock();
    return block ? status : DAVIT_ERROR_POINTER;
}

static davit_status release_on(void *pointer, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(dvt_stream_given_if_any(&stream, handle));
    return release(pointer, stream);
}

davit_status davit_free(void *pointer, davit_stream stream)
{
    return DVT_CALL_INLINE(release_on(pointer, stream), "pointer=%p, stream=%p", pointer,
                           (void *)stream);
}

davit_status dvt_alloc_undo(davit_status status, void *pointer, davit_stream handle)
{
    dvt_stream *stream = NULL;

    davit__quiet_begin();
    if (!handle || davit__stream_find(&stream, handle, davit__device_current()) == DAVIT_SUCCESS)
        release(pointer, stream);
    davit__quiet_end();
    return status;
}

static davit_status allocate_array(void **pointer, size_t count, size_t element_size,
                                   davit_memory memory, const davit_alloc_options *given,
                                   davit_stream stream)
{
    davit_alloc_options options;
    size_t bytes = 0;
    void *made = NULL;

    DVT_NEED(pointer);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    if (__builtin_mul_overflow(count, element_size, &bytes))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%zu elements of %zu bytes do not fit in 63 bits",
                           count, element_size);
    DVT_TRY(allocate(&made, bytes, memory, options.label, stream));
    const davit_status status = options.zero ? davit_memset(made, 0, bytes, stream) : DAVIT_SUCCESS;
    if (status != DAVIT_SUCCESS)
        return dvt_alloc_undo(status, made, stream);
    *pointer = made;
    return DAVIT_SUCCESS;
}

davit_status davit_alloc_array(void **pointer, size_t count, size_t element_size,
                               davit_memory memory, const davit_alloc_options *options,
                               davit_stream stream)
{
    return DVT_CALL(allocate_array(pointer, count, element_size, memory, options,
                                   dvt_alloc_stream(stream, memory)),
                    "count=%zu, element_size=%zu, memory=%d, stream=%p", count, element_size,
                    (int)memory, (void *)stream);
}

static davit_status query_pool(davit_pool_info *info, davit_memory memory)
{
    DVT_TRY(davit__result_check(info));
    DVT_TRY(check_kind(memory));
    dvt_memory_lock();
    const dvt_pool *pool = dvt_pool_find(memory, davit__device_current());
    const davit_pool_info counts = pool ? pool->counts : (davit_pool_info){0};
    dvt_memory_unlock();
    davit__result_write(info, &counts, sizeof counts);
    return DAVIT_SUCCESS;
}

davit_status davit_pool_query(davit_pool_info *info, davit_memory memory)
{
    return DVT_CALL(query_pool(info, memory), "memory=%d", (int)memory);
}

static davit_status trim_pool(davit_memory memory, size_t keep_bytes)
{
    DVT_TRY(check_kind(memory));
    dvt_memory_lock();
    dvt_pool *pool = dvt_pool_find(memory, davit__device_current());
    const davit_status status = pool ? dvt_pool_trim(pool, keep_bytes) : DAVIT_SUCCESS;
    dvt_memory_unlock();
    return status;
}

davit_status davit_pool_trim(davit_memory memory, size_t keep_bytes)
{
    return DVT_CALL(trim_pool(memory, keep_bytes), "memory=%d, keep_bytes=%zu", (int)memory,
                    keep_bytes);
}

void dvt_memory_close(void)
{
    dvt_leaks_report();
    dvt_device_sync(-1); /* the clean-ups before this one may have queued work */
    for (int device = 0; device < dvt_device_count; device++)
        dvt_pools_forget(dvt_stream_default(device));
    dvt_slabs_close();
    dvt_pools_close();
    dvt_index_close();
    dvt_blocks_close();
}
