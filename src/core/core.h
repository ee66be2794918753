/* What the files of the core share among themselves. */
#ifndef DVT_CORE_H
#define DVT_CORE_H

#include "core/order.h"
#include "core/private.h"
#include <stdatomic.h>

/* Both are fixed while the library runs. */
extern const dvt_backend *dvt_table;
extern int dvt_device_count;

typedef struct dvt_thread {
    int depth;            /* of public calls */
    davit_status status;  /* of an inline one that is ending */
    davit_stream current; /* from davit_stream_set(); it may be stale */
    unsigned current_run; /* of the library, when that was set */
    /* Of graphs; graph/record.h has the scheme. */
    dvt_stream *recorded;    /* the stream of the running call, if that is being recorded */
    struct dvt_graph *graph; /* which it goes into; NULL for a capture of the vendor's */
    bool began;              /* the thread may have a recording open */
    /* Of mapped variables; interop.h has the scheme. */
    int pauses;
    struct dvt_translation *translations; /* of the running call */
} dvt_thread;

extern _Thread_local dvt_thread dvt_this_thread;

/* As davit__handle_get(), but it sets no error line. */
void *dvt_handle_peek(const dvt_class *class, const void *handle);

davit_status dvt_device_check(int device);

/* Notes that a device may have work of this process. */
void dvt_device_use(int device);

/* Waits for all work on one device, or on every device that this process has used if -1. */
davit_status dvt_device_sync(int device);

/* Whether kernels on `device` reach the memory of `peer` now. */
bool dvt_peer_enabled(int device, int peer);

/* Where indexed copies leave an index that is out of range. Returning NULL does nothing. */
typedef struct dvt_strays dvt_strays;
davit_status dvt_strays_take(dvt_strays **strays, int device);
void dvt_strays_return(dvt_strays *strays);
/* Has the waits for the work just queued report what the words hold. */
davit_status dvt_strays_watch(dvt_strays *strays, dvt_stream *stream);

/* The allocations that recorded calls have made and freed again, which their graph still needs. */
typedef struct dvt_keeper {
    uint64_t number;
    struct dvt_block *blocks;
} dvt_keeper;

struct dvt_stream {
    dvt_queue queue;
    davit_stream handle;
    bool adopted;
    atomic_bool has_foreign_work;      /* it may run, or wait for, work that Davit has not seen */
    atomic_bool exposed;               /* the program may capture it with the vendor's calls */
    _Atomic(struct dvt_graph *) graph; /* that it records */
    /* Frees are numbered as they are queued, so that the pools learn from any wait. */
    atomic_uint_fast64_t frees_queued;
    atomic_uint_fast64_t frees_done;
    struct dvt_lane *lanes; /* the memory that was freed on it, under the pools' lock */
    atomic_uint sweeps;     /* the large launches so far */
    _Atomic(dvt_strays *) strays;
    dvt_order order;
};

dvt_stream *dvt_stream_default(int device);

/* davit__stream_given() and davit__stream_find() with one look-up. No stream gives NULL. */
davit_status dvt_stream_given_if_any(dvt_stream **stream, davit_stream handle);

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

/* Unpins the ranges from davit_pin() that share a page with this one and have been deallocated. */
davit_status dvt_pins_review(dvt_range range);

/* Whether an address is in the part of this thread's stack that is in use. */
bool dvt_is_on_own_stack(uintptr_t address);

/* Where the allocation around an address was queued. The stream is NULL if it was on none. */
dvt_point dvt_allocation_birth(uintptr_t address);

/* Waits, in the middle of a call, for work that was queued with `status`. The errors that the
 * stream has kept stay, since they would cut this call short. */
davit_status dvt_stream_await(davit_status status, dvt_stream *stream);

/* Ends a call that queued its work on `stream` with `status`: with no handle, or under
 * DAVIT_BLOCKING, it waits, and reports the errors that the stream has kept. */
davit_status dvt_stream_finish(davit_status status, dvt_stream *stream, davit_stream handle);

/* The back end's events, from a pool. One may go back while a record of it is still queued. */
davit_status dvt_event_acquire(void **event, bool timing, int device);
void dvt_event_release(void *event, bool timing, int device);

static inline size_t dvt_round_up(size_t bytes, size_t grain)
{
    return (bytes + grain - 1) / grain * grain;
}

#endif
