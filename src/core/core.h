/* What the files of the core share among themselves. */
#ifndef DVT_CORE_H
#define DVT_CORE_H

#include "core/private.h"
#include <stdatomic.h>

/* Both are fixed while the library runs. */
extern const dvt_backend *dvt_table;
extern int dvt_device_count;

davit_status dvt_device_check(int device);

/* Notes that a device may have work of this process. */
void dvt_device_use(int device);

/* Waits for all work on one device, or on every device that this process has used if -1. */
davit_status dvt_device_sync(int device);

/* Whether kernels on `device` reach the memory of `peer` now. */
bool dvt_peer_enabled(int device, int peer);

struct dvt_stream {
    dvt_queue queue;
    bool adopted;
    /* Frees are numbered as they are queued, so that the pools learn from any wait. */
    atomic_uint_fast64_t frees_queued;
    atomic_uint_fast64_t frees_done;
    struct dvt_lane *lanes; /* the memory that was freed on it, under the pools' lock */
};

dvt_stream *dvt_stream_default(int device);

/* Notes that the first `frees` of the stream are complete. */
void dvt_stream_reached(dvt_stream *stream, uint64_t frees);

/* Takes back what was freed on a stream that is idle and about to go. */
void dvt_pools_forget(dvt_stream *stream);

/* After a wait: lets the pools release what lies above DAVIT_POOL_THRESHOLD. */
void dvt_pools_settle(void);

/* Pins pageable memory for a while, in which it goes on counting as pageable for everybody. */
struct dvt_slab;
davit_status dvt_pin_begin(struct dvt_slab **range, void *base, size_t bytes, int device);
void dvt_pin_end(struct dvt_slab *range);

/* The kind of memory that Davit has allocated, mapped or pinned there, and else pageable. It does
 * not ask the vendor. */
davit_memory dvt_memory_known(const void *address);

/* Ends a call that queued its work on `stream` with `status`: with no handle, or under
 * DAVIT_BLOCKING, it waits. */
davit_status dvt_stream_finish(davit_status status, dvt_stream *stream, davit_stream handle);

/* Makes the later work of `stream` wait for the work that `other` has queued so far. */
davit_status dvt_stream_follow(dvt_stream *stream, dvt_stream *other);

/* The back end's events, from a pool. One may go back while a record of it is still queued. */
davit_status dvt_event_acquire(void **event, bool timing, int device);
void dvt_event_release(void *event, bool timing, int device);

static inline size_t dvt_round_up(size_t bytes, size_t grain)
{
    return (bytes + grain - 1) / grain * grain;
}

#endif
