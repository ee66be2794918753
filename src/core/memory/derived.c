/* Allocations that are built on plain ones: pitched, cloned and resized. */
#include "core/graph/record.h"
#include "core/memory/pitch.h"
#include "core/memory/pool.h"
#include <string.h>

static davit_status allocate_pitched(void **pointer, size_t *pitch, size_t row_bytes, size_t rows,
                                     davit_memory memory, const davit_alloc_options *options,
                                     davit_stream stream)
{
    DVT_NEED(pitch);
    if (row_bytes > INT64_MAX - DVT_GRAIN)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "a row of %zu bytes does not fit in 63 bits",
                           row_bytes);
    const size_t padded = dvt_round_up(row_bytes, DVT_GRAIN);
    DVT_TRY(davit_alloc_array(pointer, rows, padded, memory, options, stream));
    davit__row_set(*pointer, row_bytes);
    *pitch = padded;
    return DAVIT_SUCCESS;
}

davit_status davit_alloc_pitched(void **pointer, size_t *pitch, size_t row_bytes, size_t rows,
                                 davit_memory memory, const davit_alloc_options *options,
                                 davit_stream stream)
{
    return DVT_CALL(allocate_pitched(pointer, pitch, row_bytes, rows, memory, options,
                                     dvt_alloc_stream(stream, memory)),
                    "row_bytes=%zu, rows=%zu, memory=%d, stream=%p", row_bytes, rows, (int)memory,
                    (void *)stream);
}

/* A new allocation like `pointer`'s, of `*bytes` or else of its size, with as much as fits of it.
 */
static davit_status duplicate(void **copy, const void *pointer, const size_t *bytes,
                              davit_stream handle)
{
    char label[DVT_LABEL_BYTES];
    dvt_place old = {0};
    size_t row_bytes = 0;
    dvt_stream *stream = NULL;

    dvt_memory_lock();
    const dvt_block *block = bytes ? dvt_allocation_own(pointer) : dvt_allocation_find(pointer);
    if (block) {
        old = (dvt_place){block->slab->memory, block->slab->pool->device, NULL, block->bytes};
        row_bytes = block->row_bytes;
        memcpy(label, block->label, sizeof label);
    }
    const davit_status held = block && bytes ? dvt_hold_check(block) : DAVIT_SUCCESS;
    dvt_memory_unlock();
    DVT_TRY(block ? held : DAVIT_ERROR_POINTER);

    const size_t size = bytes ? *bytes : old.bytes;
    const int device = davit__device_current();
    DVT_TRY(dvt_size_check(size));
    if (handle)
        DVT_TRY(davit__stream_find(&stream, handle, device));
    DVT_TRY(davit__buffer_alloc(copy, size, old.memory, old.device < 0 ? device : old.device, label,
                                stream));
    if (row_bytes)
        davit__row_set(*copy, row_bytes);
    const davit_status status =
        davit_memcpy(*copy, pointer, size < old.bytes ? size : old.bytes, handle);
    return status == DAVIT_SUCCESS ? status : dvt_alloc_undo(status, *copy, handle);
}

static davit_status clone_allocation(void **copy, const void *pointer, davit_stream stream)
{
    void *made = NULL;

    DVT_NEED(copy);
    DVT_NEED(pointer);
    DVT_TRY(duplicate(&made, pointer, NULL, stream));
    *copy = made;
    return DAVIT_SUCCESS;
}

davit_status davit_clone(void **copy, const void *pointer, davit_stream stream)
{
    return DVT_CALL(clone_allocation(copy, pointer, davit__stream_given(stream)),
                    "pointer=%p, stream=%p", pointer, (void *)stream);
}

static davit_status resize(void **pointer, size_t bytes, davit_stream handle)
{
    dvt_stream *stream = NULL;
    void *made = NULL;

    DVT_NEED(pointer);
    DVT_NEED(*pointer);
    DVT_TRY(dvt_record_forbid("a resize", NULL));
    if (handle)
        DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    else /* before the copy, so that it has all that the other streams wrote */
        DVT_TRY(dvt_device_sync(-1));
    DVT_TRY(duplicate(&made, *pointer, &bytes, handle));
    davit__buffer_free(*pointer, stream);
    *pointer = made;
    return DAVIT_SUCCESS;
}

davit_status davit_resize(void **pointer, size_t bytes, davit_stream stream)
{
    return DVT_CALL(resize(pointer, bytes, davit__stream_given(stream)), "bytes=%zu, stream=%p",
                    bytes, (void *)stream);
}
