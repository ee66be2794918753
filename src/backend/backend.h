/* The table between the core and a back end.
 *
 * The core has validated every argument, so a back end only translates. An entry that fails
 * reports through `fail` and writes no output. Entries are called from any thread, name their
 * device, and leave the vendor's current device and last error as they found them. Entries that
 * release something cannot fail, and are called only once no queued work needs the object,
 * unless their comment says otherwise.
 */
#ifndef DVT_BACKEND_H
#define DVT_BACKEND_H

#include "base/settings.h"

/* Of the threads that Davit starts, by which the MPI layer tells them from the user's. */
#define DVT_THREAD_NAME "davit-helper"
#include "davit.h"

/* A plugin must come from the same version of Davit as the core, and have the same table. */
#define DVT_BACKEND_ABI 1
#define DVT_PLUGIN_SYMBOL "davit_plugin_v1"

#define DVT_MAX_DEVICES 64
#define DVT_IPC_BYTES 64

/* Where work is queued. A NULL `native` is the device's default stream, which orders against
 * blocking streams only. */
typedef struct dvt_queue {
    void *native;
    int device;
} dvt_queue;

/* What the core lends to a back end, since a plugin links none of the core's symbols. */
typedef struct dvt_services {
    /* Sets the thread's error line, and returns `status`. */
    davit_status (*fail)(davit_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* Zeroed host memory. NULL comes with the error line set for DAVIT_ERROR_OUT_OF_MEMORY. */
    void *(*heap_alloc)(size_t count, size_t size);
    void (*heap_free)(void *memory);
    int64_t (*setting)(dvt_setting id);
} dvt_services;

/* What an address is. */
typedef struct dvt_place {
    davit_memory memory;
    int device;   /* -1 for memory on the host */
    char *base;   /* of the allocation; NULL where unknown */
    size_t bytes; /* of the allocation */
} dvt_place;

typedef struct dvt_device_ops {
    davit_status (*query)(davit_device_info *info, int device); /* `info` arrives zeroed */
    davit_status (*query_memory)(size_t *free_bytes, size_t *total_bytes, int device);
    /* The one entry that does change the vendor's current device. */
    davit_status (*select)(int device);
    davit_status (*sync)(int device);
    davit_status (*peer_possible)(bool *possible, int device, int peer);
    /* Succeeds if the access is already as asked. */
    davit_status (*peer_set)(int device, int peer, bool enabled);
} dvt_device_ops;

typedef struct dvt_memory_ops {
    /* A slab of any kind but DAVIT_MEMORY_HOST, aligned to 256 bytes at least. A lack of memory is
     * DAVIT_ERROR_OUT_OF_MEMORY. */
    davit_status (*alloc)(void **slab, size_t bytes, davit_memory memory, int device);
    void (*free)(void *slab, davit_memory memory, int device);
    /* Classifies an address outside the pools. What the vendor does not know is pageable, and so is
     * pinned memory that kernels reach at another address. */
    davit_status (*locate)(dvt_place *place, const void *address);
    /* Pins pageable memory for every device. The core keeps the ranges apart. */
    davit_status (*pin)(void *base, size_t bytes, int device);
    void (*unpin)(void *base, int device);
    /* Moves managed memory to the queue's device, or to the host. */
    davit_status (*prefetch)(const void *address, size_t bytes, bool to_host, dvt_queue queue);
    /* Queues the vendor's copy between any two kinds of memory or devices; the sides do not
     * overlap. Pageable memory may be touched at any time until the queue has been waited for. */
    davit_status (*copy)(void *dst, const void *src, size_t bytes, dvt_queue queue);
    /* NULL, or it may queue a short upload to device memory, and then has read the pageable source
     * when it returns. False means that nothing was done, and sets no error. */
    bool (*try_upload)(void *dst, const void *src, size_t bytes, dvt_queue queue);
    /* These three are NULL without IPC. Only the base of a device slab is exported, only another
     * process opens it, and it does so once for a device. */
    davit_status (*ipc_export)(unsigned char handle[DVT_IPC_BYTES], void *slab, int device);
    davit_status (*ipc_open)(void **slab, const unsigned char handle[DVT_IPC_BYTES], int device);
    void (*ipc_close)(void *slab, int device);
} dvt_memory_ops;

typedef struct dvt_stream_ops {
    davit_status (*create)(void **native, int priority, bool blocking, int device);
    void (*destroy)(dvt_queue queue);
    /* After a wait, failed or not, none of the work that it waited for runs any more. */
    davit_status (*sync)(dvt_queue queue);
    /* NULL, or a wait that is quicker after a short copy, and slower on an idle queue. The vendor
     * may not learn of it, and so neither hands managed memory back nor prints what kernels wrote.
     */
    davit_status (*sync_brief)(dvt_queue queue);
    davit_status (*query)(bool *done, dvt_queue queue);
    davit_status (*wait)(dvt_queue queue, void *event);
    davit_status (*call)(dvt_queue queue, davit_callback callback, void *data);
} dvt_stream_ops;

typedef struct dvt_event_ops {
    davit_status (*create)(void **event, bool timing, int device);
    /* Records and waits may still be queued, and hold. */
    void (*destroy)(void *event, int device);
    davit_status (*record)(void *event, dvt_queue queue);
    davit_status (*sync)(void *event, int device);
    davit_status (*query)(bool *done, void *event, int device);
    davit_status (*elapsed)(double *seconds, void *start, void *stop, int device);
} dvt_event_ops;

/* For a back end that looks for mistakes: the pools tell it of each allocation within a slab.
 * A NULL queue means at once. Both are called under the pools' lock. */
typedef struct dvt_watch_ops {
    size_t guard_bytes; /* kept free on each side of an allocation; a multiple of 256 */
    /* How many freed allocations a pool holds back from reuse. */
    size_t (*quarantine)(void);
    /* `label` may be empty. Not called for DAVIT_MEMORY_HOST. */
    davit_status (*born)(void *address, size_t bytes, const char *label, const dvt_queue *queue);
    void (*died)(void *address, const dvt_queue *queue);
} dvt_watch_ops;

typedef struct dvt_backend {
    int abi;             /* DVT_BACKEND_ABI */
    const char *version; /* DAVIT_VERSION_STRING */
    const char *name;
    /* Device memory is ordinary memory, and work is complete when its entry returns. */
    bool synchronous;
    /* Finds at least one device or fails with DAVIT_ERROR_BACKEND. May follow `close`. */
    davit_status (*open)(int *device_count, const dvt_services *services);
    void (*close)(void);
    /* NULL, or a number that splits the ranks of one machine into imitated nodes. */
    int (*node)(int world_rank);
    /* NULL, or the address at which an MPI that only imitates a GPU-aware one reaches a buffer. */
    void *(*expose)(const void *address, size_t bytes);
    /* Both NULL, or they open and close a named range of the thread in the vendor's profiler. */
    void (*range_begin)(const char *name);
    void (*range_end)(void);
    const dvt_device_ops *device;
    const dvt_memory_ops *memory;
    const dvt_stream_ops *stream;
    const dvt_event_ops *event;
    const struct dvt_move_ops *move;         /* move.h */
    const struct dvt_module_ops *module;     /* module.h */
    const struct dvt_texture_ops *texture;   /* texture.h; may be NULL */
    const struct dvt_exchange_ops *exchange; /* exchange.h; NULL if synchronous */
    const struct dvt_graph_ops *graph;       /* graph.h; may be NULL */
    const dvt_watch_ops *watch;              /* may be NULL */
} dvt_backend;

/* A plugin exports its table as DVT_PLUGIN_SYMBOL. These two are built in. */
extern const dvt_backend dvt_host_backend;
extern const dvt_backend dvt_check_backend;

#endif
