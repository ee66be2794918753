/* Allocation, pools, and what a pointer is. Part of davit.h. */
#ifndef DAVIT_MEMORY_H
#define DAVIT_MEMORY_H

#include "stream.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum davit_memory {
    DAVIT_MEMORY_DEVICE = 0,        /* on the current device; the host must not touch it */
    DAVIT_MEMORY_PINNED = 1,        /* on the host; every device reaches it at the same address */
    DAVIT_MEMORY_HOST = 2,          /* ordinary pageable memory, which kernels cannot reach */
    DAVIT_MEMORY_MANAGED = 3,       /* migrates to whoever touches it */
    DAVIT_MEMORY_WRITE_COMBINED = 4 /* pinned, for uploads: the host reads it very slowly */
} davit_memory;

typedef struct davit_alloc_options {
    size_t size;
    const char *label; /* names the allocation in errors and leak reports; 47 bytes are kept */
    bool zero;         /* clear the memory */
    char reserved[7];
} davit_alloc_options;

typedef struct davit_pointer_info {
    size_t size;
    davit_memory memory;
    int device;   /* that holds it, or -1 for memory on the host */
    bool owned;   /* it came from davit_alloc() */
    void *base;   /* of the allocation, or NULL where that is unknown */
    size_t bytes; /* of the allocation, or 0 where that is unknown */
} davit_pointer_info;

typedef struct davit_pool_info {
    size_t size;
    size_t used_bytes; /* in live allocations */
    size_t peak_used_bytes;
    size_t reserved_bytes; /* taken from the vendor or the system */
    size_t peak_reserved_bytes;
    size_t allocations; /* that are live */
    size_t slabs;
} davit_pool_info;

/* Names a place in device memory to other processes of the node. Send it as plain bytes. */
typedef struct davit_ipc_handle {
    uint64_t words[16];
} davit_ipc_handle;

/* Allocates from the pool of that kind of memory, aligned to 256 bytes and not cleared. Zero
 * bytes give a pointer of its own too. With a stream, the memory is ready for that stream's
 * later work and for calls without a stream; other streams and the host must first wait for it.
 * Before a pool grows much beyond its peak, or when memory is short, the call waits for frees that
 * are queued on streams.
 * Release it with davit_free().
 * Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_alloc(void **pointer, size_t bytes, davit_memory memory, davit_stream stream);

/* davit_alloc() of `count` elements, with options. Release it with davit_free().
 * Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_alloc_array(void **pointer, size_t count, size_t element_size,
                               davit_memory memory, const davit_alloc_options *options,
                               davit_stream stream);

/* The typed form: `double *u; DAVIT_ALLOC(&u, n, DAVIT_MEMORY_DEVICE, NULL);` */
#define DAVIT_ALLOC(pointer, count, memory, stream) \
    davit_alloc_array((void **)(pointer), count, sizeof **(pointer), memory, NULL, stream)

/* davit_alloc_array() of `rows` rows that each start on a multiple of 256 bytes. `*pitch` is the
 * distance between them in bytes. Release it with davit_free(). Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_alloc_pitched(void **pointer, size_t *pitch, size_t row_bytes, size_t rows,
                                 davit_memory memory, const davit_alloc_options *options,
                                 davit_stream stream);

/* Makes a new allocation with the size, kind, device, label and contents of another. Release it
 * with davit_free().
 * Errors: DAVIT_ERROR_POINTER for a pointer that is freed, interior or not from davit_alloc(). */
davit_status davit_clone(void **copy, const void *pointer, davit_stream stream);

/* Moves an allocation to a new one of `bytes`, with as much of its contents as fits, and frees
 * it as davit_free() does. Zero bytes leave an allocation that must still be freed. `*pointer`
 * must not be NULL. After a failure the old one is as it was.
 * Errors: as davit_free(); DAVIT_ERROR_OVERFLOW. */
davit_status davit_resize(void **pointer, size_t bytes, davit_stream stream);

/* Gives an allocation back to its pool; NULL is ignored. With a stream, it is reused only after
 * that stream's earlier work, and no other stream may still need it. With no stream, the call
 * first waits for all work on every device, unless the memory is DAVIT_MEMORY_HOST. It never
 * waits for another rank.
 * Errors: DAVIT_ERROR_POINTER for a pointer that is freed, interior, either half of a mirror or
 * not from davit_alloc(); DAVIT_ERROR_STATE while an open exchange or request uses the
 * allocation. */
davit_status davit_free(void *pointer, davit_stream stream);

/* Pins the caller's own pageable memory in place, so that it counts as DAVIT_MEMORY_PINNED:
 * queued copies then touch it after they return. Call davit_unpin() before the memory goes. If
 * it is unmapped instead, Davit unpins it at the next use of its address; to notice that, it locks
 * pages as mlock() does. Zero bytes pin nothing.
 *
 * That costs a system call in each call that is given the array. Once half of `ulimit -l` is
 * used, only the last page is locked. If the array goes without davit_unpin():
 * - Where its memory stays mapped, as on the stack or within the heap, copies are right, but a
 *   new array there counts as pinned.
 * - The lock keeps an allocator from discarding the pages with madvise(). If only the last page
 *   is locked, a GPU goes on using the old pages: raise `ulimit -l`.
 * - Queued work on a GPU uses the old pages. The check back end stops it if they were unmapped.
 *
 * A copy of an array that is only partly pinned first waits for the devices. Where kernels reach
 * pinned memory at another address than the host does, it still counts as pageable. Other code
 * that registers memory with the vendor must register whole arrays: a registered part counts as
 * an allocation of that size, so a copy of the whole is DAVIT_ERROR_BOUNDS.
 * Errors: DAVIT_ERROR_POINTER if any of it is pinned already or is from davit_alloc();
 * DAVIT_ERROR_SYSTEM if no page can be locked, or after mlockall(MCL_FUTURE); DAVIT_ERROR_OVERFLOW.
 */
davit_status davit_pin(void *pointer, size_t bytes);

/* Waits for the devices, and unpins the range that starts here. Errors: DAVIT_ERROR_POINTER. */
davit_status davit_unpin(void *pointer);

/* Moves managed memory ahead of its use: `to` is DAVIT_MEMORY_DEVICE, for the stream's device, or
 * DAVIT_MEMORY_HOST. Errors: DAVIT_ERROR_POINTER for other memory, DAVIT_ERROR_BOUNDS. */
davit_status davit_prefetch(const void *pointer, size_t bytes, davit_memory to,
                            davit_stream stream);

/* Writes a line for each label and kind of memory that has live allocations, with their number and
 * bytes, into `text`, which holds `size` bytes. Errors: DAVIT_ERROR_TRUNCATED. */
davit_status davit_memory_report(char *text, size_t size);

/* Says what any pointer is, whoever made it. Set `info->size` first.
 * Errors: DAVIT_ERROR_POINTER for memory that was given back to a pool. */
davit_status davit_pointer_query(davit_pointer_info *info, const void *pointer);

/* Statistics of the pool for that kind of memory: the current device's for device and managed
 * memory, and else the process's. Set `info->size` first.
 *
 * A pool that holds a sixteenth more than its peak use may wait for queued frees before it grows.
 * The vendor may wait for the device when a pool takes or returns a slab. Meanwhile the pool
 * serves other threads from what it has. */
davit_status davit_pool_query(davit_pool_info *info, davit_memory memory);

/* Waits for the queued frees of the pool that davit_pool_query() describes, then returns its
 * unused slabs to the vendor until at most `keep_bytes` are reserved or none is unused. A slab
 * that another process maps stays. */
davit_status davit_pool_trim(davit_memory memory, size_t keep_bytes);

/* Names `pointer`, which lies in device memory from davit_alloc(). The memory under it stays with
 * the pool, even after davit_free(), until davit_ipc_release() is called once for each export.
 *
 * An export maps the whole slab. It does not keep the allocation, whose bytes the pool may hand
 * out again after davit_free().
 * Errors: DAVIT_ERROR_POINTER; DAVIT_ERROR_UNSUPPORTED on the host back end. */
davit_status davit_ipc_export(davit_ipc_handle *handle, const void *pointer);

/* Ends one export. Every importer must have closed it. Errors: DAVIT_ERROR_HANDLE. */
davit_status davit_ipc_release(const davit_ipc_handle *handle);

/* Maps exported memory for the current device; the exporter itself gets its own pointer. Mappings
 * are shared and counted. Release it with davit_ipc_close().
 * Errors: DAVIT_ERROR_HANDLE, DAVIT_ERROR_UNSUPPORTED. */
davit_status davit_ipc_import(void **pointer, const davit_ipc_handle *handle);

/* Waits for the devices, and ends one import. Errors: DAVIT_ERROR_POINTER. */
davit_status davit_ipc_close(void *pointer);

#ifdef __cplusplus
}
#endif

#endif
