/* Devices, and access between them. Part of davit.h. */
#ifndef DAVIT_DEVICE_H
#define DAVIT_DEVICE_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Devices are numbered from 0, after the vendor's visible-device variables have applied.
 * A number out of range is DAVIT_ERROR_DEVICE in every call. Davit uses at most 64 devices. On the
 * hip back end, HIP_VISIBLE_DEVICES takes the place of CUDA_VISIBLE_DEVICES where both are set.
 *
 * Starting the library, davit_device_query() and davit_peer_query() create no context, but
 * davit_device_query_memory() does. Contexts are the vendor's primary ones, and stay after
 * davit_finalize(). Only selecting a device changes the vendor's current device. */

/* What a device is. A figure that the back end does not know is 0. */
typedef struct davit_device_info {
    size_t size;
    char name[256];
    char architecture[64];     /* such as "sm_90", "gfx90a" or "x86_64" */
    int64_t memory_bytes;      /* the total */
    int64_t clock_hz;          /* peak, of the processors */
    int64_t memory_clock_hz;   /* peak */
    int64_t peak_bandwidth;    /* of device memory, in bytes a second */
    int64_t cache_bytes;       /* the last level */
    int64_t shared_bytes;      /* the most shared memory of one block */
    int64_t processors;        /* multiprocessors, compute units or CPU cores */
    int64_t warp_size;         /* threads that run in step */
    int64_t max_block_threads; /* in all, over a block's three axes */
    int64_t max_block[3];
    int64_t max_grid[3];
    char bus_id[32]; /* the PCI address, such as "0000:19:00.0"; empty for the CPU */
} davit_device_info;

/* Access by kernels on one device to the memory of another. A device always reaches itself. */
typedef struct davit_peer_info {
    size_t size;
    bool possible; /* the hardware has such a path */
    bool enabled;  /* kernels have the access now */
    char reserved[6];
} davit_peer_info;

/* The number of devices, at least 1. */
davit_status davit_device_count(int *count);

/* Makes `device` the calling thread's current device, for Davit and for the vendor's runtime.
 * The process's first choice also becomes its default, which is 0 until then. */
davit_status davit_device_set(int device);

/* The calling thread's current device: the one it set, or else the process's default. The
 * thread that started Davit keeps the device that it has worked on, whatever other threads set. */
davit_status davit_device_get(int *device);

/* Waits for all work on every stream of the current device. */
davit_status davit_device_sync(void);

/* Describes a device. Set `info->size` first. */
davit_status davit_device_query(davit_device_info *info, int device);

/* Free and total bytes of a device, as its driver counts them: what Davit's pools keep for reuse
 * is not free. Either output may be NULL. */
davit_status davit_device_query_memory(size_t *free_bytes, size_t *total_bytes, int device);

/* Describes the access of `device` to the memory of `peer`. Set `info->size` first. */
davit_status davit_peer_query(davit_peer_info *info, int device, int peer);

/* Gives kernels on `device` access to the memory of `peer`, one way. Harmless to repeat.
 * Errors: DAVIT_ERROR_UNSUPPORTED where the hardware has no such path. */
davit_status davit_peer_enable(int device, int peer);

/* Waits for `device`, and takes that access away. Harmless to repeat. */
davit_status davit_peer_disable(int device, int peer);

#ifdef __cplusplus
}
#endif

#endif
