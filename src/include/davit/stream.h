/* Streams, events and timers. Part of davit.h.
 *
 * An error that queued work finds, such as an index out of range, is kept. The next call here that
 * waits for that work, or finds it complete, returns the error, once.
 *
 * These calls cover that work:
 * - A stream's sync, query and destroy: its work, and what it has waited for through events.
 * - An event's sync, query and elapsed, and a timer's toc: the same up to the record. They may
 *   also report later work that has already failed.
 * - davit_device_sync() and davit_finalize(): all work on the device, or on every device.
 * - A call without a stream: the streams that it waits for.
 * - A queued call whose result goes to pageable memory: its stream.
 *
 * davit_free() and davit_unpin() wait too, but leave the error. Of several bad indices between
 * two waits, one is named.
 *
 * For a call without a stream, an allocation on a stream counts as work on that array. A
 * symbol's reads and writes follow the queued kernels of its module, and the reverse. */
#ifndef DAVIT_STREAM_H
#define DAVIT_STREAM_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A queue of work on one device. */
typedef struct davit_stream_handle *davit_stream;

/* A point in a stream that the host or another stream can wait for. */
typedef struct davit_event_handle *davit_event;

/* A stopwatch that runs on the device. */
typedef struct davit_timer_handle *davit_timer;

/* Queues on the vendor's default stream of the current device. NULL, by contrast, is the thread's
 * current stream, and without one it also waits.
 * Every call takes both, except that davit_stream_sync(), _query() and _native() refuse NULL, and
 * davit_stream_destroy() refuses both: DAVIT_ERROR_HANDLE. */
#define DAVIT_STREAM_DEFAULT ((davit_stream)1)

typedef struct davit_stream_options {
    size_t size;
    int priority;  /* higher runs sooner; clamped to what the device offers; 0 is normal */
    bool blocking; /* also order against the vendor's default stream */
    char reserved[3];
} davit_stream_options;

typedef struct davit_event_options {
    size_t size;
    bool timing; /* keep the time, for davit_event_elapsed(); recording then costs more */
    char reserved[7];
} davit_event_options;

typedef void (*davit_callback)(void *data);

/* Makes a stream on the current device. Release it with davit_stream_destroy(). */
davit_status davit_stream_create(davit_stream *stream, const davit_stream_options *options);

/* Wraps a cudaStream_t or hipStream_t of the current device. It stays the caller's, and must
 * outlive the wrapper, which davit_stream_destroy() releases.
 * Errors: DAVIT_ERROR_UNSUPPORTED for the per-thread default stream. */
davit_status davit_stream_adopt(davit_stream *stream, void *native);

/* Waits for the stream's work, and releases the stream even if that work failed. */
davit_status davit_stream_destroy(davit_stream stream);

/* Makes `stream` the calling thread's current stream: from now on, its calls with a NULL stream are
 * queued there. Only allocations of memory that the host reaches stay complete on return. NULL ends
 * that, as does the stream's destruction on any thread. A new thread has no current stream.
 *
 * davit_device_set() does not change the current stream. */
davit_status davit_stream_set(davit_stream stream);

/* The calling thread's current stream, or NULL. */
davit_status davit_stream_get(davit_stream *stream);

/* The stream's cudaStream_t or hipStream_t, for the vendor's calls. It stays Davit's. */
davit_status davit_stream_native(void **native, davit_stream stream);

/* Waits for the work queued so far. */
davit_status davit_stream_sync(davit_stream stream);

/* Whether the work queued so far is complete. Does not wait. */
davit_status davit_stream_query(bool *done, davit_stream stream);

/* Makes the stream's later work wait for the event's latest record, which may be on another
 * device. The host waits only if there is no stream. */
davit_status davit_stream_wait(davit_stream stream, davit_event event);

/* Queues a call of `callback(data)` on the host; later work waits for it. It may run on any
 * thread, must call neither Davit nor the vendor's runtime, and is skipped if the device fails.
 * `data` stays the caller's, and must last until then. */
davit_status davit_stream_call(davit_stream stream, davit_callback callback, void *data);

/* Makes an event on the current device. It counts as complete until it is first recorded. Events
 * are pooled, so making one for each use is cheap. Release it with davit_event_destroy(). */
davit_status davit_event_create(davit_event *event, const davit_event_options *options);

/* Releases an event. Waits that are already queued still hold. */
davit_status davit_event_destroy(davit_event event);

/* The event's cudaEvent_t or hipEvent_t, for the vendor's calls. It stays Davit's. */
davit_status davit_event_native(void **native, davit_event event);

/* Marks the work queued so far on the stream.
 * Errors: DAVIT_ERROR_DEVICE if the two belong to different devices. */
davit_status davit_event_record(davit_event event, davit_stream stream);

/* Waits for the event's latest record. */
davit_status davit_event_sync(davit_event event);

/* Whether the event's latest record is complete. Does not wait. */
davit_status davit_event_query(bool *done, davit_event event);

/* Waits for two timing events of one device, and gives the time from `start` to `stop`.
 * Errors: DAVIT_ERROR_STATE if one has no timing or was never recorded; DAVIT_ERROR_DEVICE. */
davit_status davit_event_elapsed(double *seconds, davit_event start, davit_event stop);

/* Makes a timer on the current device. Release it with davit_timer_destroy(). */
davit_status davit_timer_create(davit_timer *timer);

/* Releases a timer. Does not wait. */
davit_status davit_timer_destroy(davit_timer timer);

/* Starts the timer when the stream reaches this point. Errors: DAVIT_ERROR_DEVICE. */
davit_status davit_timer_tic(davit_timer timer, davit_stream stream);

/* Waits for the stream, and gives the time since the latest tic.
 * Errors: DAVIT_ERROR_STATE before the first tic; DAVIT_ERROR_DEVICE. */
davit_status davit_timer_toc(double *seconds, davit_timer timer, davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif
