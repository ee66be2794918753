/* What the core knows of queued work, without asking the vendor.
 *
 * One clock serves all streams, and ticks when a wait begins or an event is recorded. What is noted
 * of work, once that has been queued, bears the clock's time. So a wait that began at time t covers
 * whatever bears t or less, and the stream is then `done` up to t.
 *
 * A stream notes the address ranges that its work uses (order.c), and whom to ask for that work's
 * errors (deferred.c). Knowing too little costs a wait that was not needed, and never skips one.
 */
#ifndef DVT_ORDER_H
#define DVT_ORDER_H

#include "core/ranges.h"
#include <pthread.h>
#include <stdatomic.h>

/* A stream's part. The lock guards all but the atomics. */
typedef struct dvt_order {
    atomic_uint_fast64_t done;
    dvt_ranges uses;
    uint64_t last_use;
    struct dvt_deferred *deferred;
    atomic_size_t deferred_count;
    size_t deferred_room;
    uint64_t reach; /* of the report that is being made; else 0 */
    int followers;  /* threads that wait for the stream unasked, and so keep it alive */
    dvt_stream *next;
} dvt_order;

/* A place in a stream's work. The stream may be gone, and one at its address is then done up to a
 * later time, so the pointer is only ever compared with those of the list. */
typedef struct dvt_point {
    const dvt_stream *stream;
    uint64_t time;
} dvt_point;

extern atomic_uint_fast64_t dvt_order_clock;
extern pthread_mutex_t dvt_order_lock;
extern dvt_stream *dvt_order_streams;

static inline uint64_t dvt_order_now(void)
{
    return atomic_load(&dvt_order_clock);
}

static inline uint64_t dvt_order_tick(void)
{
    return atomic_fetch_add(&dvt_order_clock, 1);
}

/* Raises a count that several threads may raise, and says whether it rose. */
static inline bool dvt_raise(atomic_uint_fast64_t *count, uint64_t value)
{
    uint_fast64_t known = atomic_load_explicit(count, memory_order_relaxed);

    while (known < value && !atomic_compare_exchange_weak(count, &known, value)) {
    }
    return known < value;
}

/* order.c */

/* A stream is on the list from its making until it is idle and about to go. */
void dvt_order_open(dvt_stream *stream);
void dvt_order_close(dvt_stream *stream);

/* After a wait for the device that began at `time`. */
void dvt_order_device_done(int device, uint64_t time);

/* Notes that work which has been queued uses the range. Without memory for that, it waits. */
davit_status dvt_range_use(dvt_range range, dvt_stream *stream);

/* Makes the stream's later work follow what other streams have queued on the range. */
davit_status dvt_range_follow(dvt_range range, dvt_stream *stream);

/* Waits for the queued work that uses the range, and reports its errors. It leaves out the stream
 * `own`, on which the caller is about to queue and wait, and which may be NULL. */
davit_status dvt_range_await(dvt_range range, const dvt_stream *own);

/* Whether queued work that is not known to be complete uses the range. */
bool dvt_range_is_busy(dvt_range range);

/* Callbacks do not say what they use, so each notes this. */
static inline dvt_range dvt_callback_token(void)
{
    return dvt_range_of(&dvt_order_clock, 1);
}

/* deferred.c. A report gives the first error that the work has kept, and leaves any other for the
 * next. Between davit__quiet_begin() and its end it gives none, since nobody would hear of it. */

/* Notes that the stream's later work has been made to wait for a point. If the wait may be for
 * another point instead, as with an event that others record too, it is not `sure`. */
davit_status dvt_stream_note_wait(dvt_stream *stream, dvt_point point, bool sure);

/* After a wait for a point, or for a device; -1 is all of them. */
davit_status dvt_point_report(dvt_point point, bool sure);
davit_status dvt_device_report(int device);

/* These come before the vendor's wait for a point, a stream or a device, and call the attendant. */
davit_status dvt_point_attend(dvt_point point, davit_status (*query)(bool *done, void *object),
                              void *object);
davit_status dvt_stream_attend(dvt_stream *stream);
davit_status dvt_device_attend(int device);

/* Ends this thread's following of a stream. The caller holds the lock. */
void dvt_order_unfollow(dvt_order *order);

/* Forgets a stream that is about to go. The caller holds the lock. */
void dvt_deferred_close(dvt_stream *stream);

#endif
