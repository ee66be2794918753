/* Events, and the timer that is a pair of them. */
#include "core/graph/record.h"
#include "core/trace.h"
#include <pthread.h>

typedef struct dvt_event {
    void *native;
    int device;
    bool timing;
    atomic_bool recorded;   /* a pooled event may still carry its last user's record */
    atomic_bool shared;     /* its native handle is out, so others may record it too */
    pthread_mutex_t lock;   /* until one of those two is set, `native` may be replaced under it */
    dvt_point point;        /* of Davit's latest record, under the lock */
    const dvt_class *class; /* of its own handle, or its timer's */
    const void *handle;
    /* Of graphs, under the lock. An event that only orders a graph's own streams is hidden in it,
     * which saves each launch a cut and a record. */
    dvt_cue cue;        /* its latest record, if that went into a recording */
    bool cue_hidden;    /* that record has been hidden */
    uint64_t public_in; /* a recording in which it must not be */
    bool hidden;        /* its latest record is in a launch that hides it */
    bool captured;      /* its latest record is in a capture of the vendor's */
} dvt_event;

typedef struct dvt_timer {
    dvt_event start;
    dvt_event stop;
} dvt_timer;

static davit_status open_event(dvt_event *event, bool timing)
{
    event->device = davit__device_current();
    event->timing = timing;
    event->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return dvt_event_acquire(&event->native, timing, event->device);
}

static void close_event(const dvt_event *event)
{
    if (event->native)
        dvt_event_release(event->native, event->timing, event->device);
}

static void release_event(void *event)
{
    close_event(event);
    davit__heap_free(event);
}

static void release_timer(void *object)
{
    dvt_timer *timer = object;

    close_event(&timer->start);
    close_event(&timer->stop);
    davit__heap_free(timer);
}

static const dvt_class event_class = {"event", release_event};
static const dvt_class timer_class = {"timer", release_timer};

static dvt_event *event_of(davit_event handle)
{
    return davit__handle_get(&event_class, handle);
}

static bool is_marked(const dvt_event *event)
{
    return event->recorded || event->shared;
}

static davit_status create_event(davit_event *event, const davit_event_options *given)
{
    davit_event_options options;

    DVT_NEED(event);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    dvt_event *made = davit__heap_alloc(1, sizeof *made);
    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    void *handle = NULL;
    DVT_TRY(davit__handle_finish(&handle, &event_class, made, open_event(made, options.timing)));
    made->class = &event_class;
    made->handle = *event = handle;
    return DAVIT_SUCCESS;
}

davit_status davit_event_create(davit_event *event, const davit_event_options *options)
{
    return DVT_CALL(create_event(event, options), "options=%p", (const void *)options);
}

static davit_status destroy(const dvt_class *class, const void *handle)
{
    void *object = davit__handle_take(class, handle);

    if (!object)
        return DAVIT_ERROR_HANDLE;
    class->abandon(object);
    return DAVIT_SUCCESS;
}

davit_status davit_event_destroy(davit_event event)
{
    return DVT_CALL(destroy(&event_class, event), "event=%p", (void *)event);
}

static davit_status share(dvt_event *event)
{
    if (!is_marked(event)) {
        /* The vendor's calls would see the last user's record. */
        void *fresh = NULL;
        DVT_TRY(dvt_table->event->create(&fresh, event->timing, event->device));
        close_event(event);
        event->native = fresh;
    }
    event->shared = true;
    return DAVIT_SUCCESS;
}

static davit_status get_native(void **native, dvt_event *event)
{
    if (!event)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(native);
    pthread_mutex_lock(&event->lock);
    const davit_status status = share(event);
    pthread_mutex_unlock(&event->lock);
    DVT_TRY(status);
    *native = event->native;
    return DAVIT_SUCCESS;
}

davit_status davit_event_native(void **native, davit_event event)
{
    return DVT_CALL(get_native(native, event_of(event)), "event=%p", (void *)event);
}

static davit_status mark(dvt_event *event, const dvt_stream *stream)
{
    pthread_mutex_lock(&event->lock);
    const dvt_point point = {stream, dvt_order_tick()};
    const davit_status status = dvt_table->event->record(event->native, stream->queue);
    if (status == DAVIT_SUCCESS) {
        event->captured = dvt_records(stream);
        event->point = event->captured ? (dvt_point){NULL, 0} : point;
        event->recorded = true;
        event->cue = (dvt_cue){0, 0};
        event->hidden = false;
    }
    pthread_mutex_unlock(&event->lock);
    return status;
}

static dvt_point point_of(dvt_event *event)
{
    pthread_mutex_lock(&event->lock);
    const dvt_point point = event->point;
    pthread_mutex_unlock(&event->lock);
    return point;
}

/* Refuses a wait for a record that is in a graph, and in no stream. */
static davit_status check_real(dvt_event *event)
{
    pthread_mutex_lock(&event->lock);
    const uint64_t recording = event->cue.recording;
    const bool hidden = event->hidden;
    const bool captured = event->captured;
    pthread_mutex_unlock(&event->lock);
    if (dvt_recording_is_open(recording))
        return davit__fail(DAVIT_ERROR_STATE, "the event's latest record is in a graph that is "
                                              "being recorded: wait after davit_graph_launch");
    if (hidden || captured)
        return davit__fail(DAVIT_ERROR_STATE,
                           "the event's latest record is inside a %s: record an event after the "
                           "launch, and wait for that",
                           hidden ? "graph, whose own streams wait for it"
                                  : "capture of the vendor's");
    return DAVIT_SUCCESS;
}

static davit_status follow(dvt_event *event, dvt_stream *stream)
{
    DVT_TRY(check_real(event));
    DVT_LOG(SYNC, "stream %p waits for event %p", stream->queue.native, event->native);
    if (!is_marked(event))
        return DAVIT_SUCCESS;

    const dvt_point point = point_of(event);

    DVT_TRY(dvt_table->stream->wait(stream->queue, event->native));
    return dvt_stream_note_wait(stream, point, !event->shared);
}

/* An event's steps in a graph, which may outlive it. */

typedef struct event_step {
    const dvt_class *class;
    const void *handle;
    dvt_event *event;
} event_step;

static event_step *step_for(dvt_event *event)
{
    event_step *step = davit__heap_alloc(1, sizeof *step);

    if (step)
        *step = (event_step){event->class, event->handle, event};
    return step;
}

static davit_status run_record(void *data, dvt_stream *stream)
{
    const event_step *step = data;

    return dvt_handle_peek(step->class, step->handle) ? mark(step->event, stream) : DAVIT_SUCCESS;
}

static davit_status run_hide(void *data, dvt_stream *stream)
{
    const event_step *step = data;

    (void)stream;
    if (dvt_handle_peek(step->class, step->handle)) {
        pthread_mutex_lock(&step->event->lock);
        step->event->hidden = true;
        pthread_mutex_unlock(&step->event->lock);
    }
    return DAVIT_SUCCESS;
}

static davit_status run_wait(void *data, dvt_stream *stream)
{
    return follow(((const event_step *)data)->event, stream);
}

static const dvt_step_class record_class = {.run = run_record, .release = davit__heap_free};
static const dvt_step_class hide_class = {.run = run_hide, .release = davit__heap_free};
static const dvt_step_class wait_class = {.run = run_wait, .release = davit__heap_free};

static davit_status list_record(dvt_event *event, dvt_stream *stream)
{
    event_step *step = step_for(event);
    dvt_cue cue;

    if (!step)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(dvt_record_mark(&cue, stream, &record_class, step));
    pthread_mutex_lock(&event->lock);
    if (event->cue.recording == cue.recording && !event->cue_hidden)
        event->public_in = cue.recording; /* else that record would pass for the latest */
    event->cue = cue;
    event->cue_hidden = false;
    pthread_mutex_unlock(&event->lock);
    return DAVIT_SUCCESS;
}

/* Each launch waits for what is then the event's latest record. */
static davit_status list_wait(dvt_event *event, dvt_stream *stream)
{
    DVT_TRY(davit__graph_need(event->class, event->handle));

    event_step *step = step_for(event);

    if (!step)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(davit__graph_add(stream, &wait_class, step));
    pthread_mutex_lock(&event->lock);
    event->public_in = dvt_record_number();
    pthread_mutex_unlock(&event->lock);
    return DAVIT_SUCCESS;
}

/* Sets `*listed` if the event's latest record is in a recording that is open. */
static davit_status wait_within(bool *listed, dvt_event *event, dvt_stream *stream)
{
    pthread_mutex_lock(&event->lock);
    const dvt_cue cue = event->cue;
    const bool hides = !event->timing && !event->shared && event->public_in != cue.recording;
    pthread_mutex_unlock(&event->lock);
    DVT_TRY(dvt_record_wait(listed, stream, cue, hides ? &hide_class : NULL));
    if (*listed) {
        pthread_mutex_lock(&event->lock);
        event->cue_hidden = hides;
        pthread_mutex_unlock(&event->lock);
    }
    return DAVIT_SUCCESS;
}

static bool is_captured(dvt_event *event)
{
    pthread_mutex_lock(&event->lock);
    const bool captured = event->captured;
    pthread_mutex_unlock(&event->lock);
    return captured;
}

static davit_status record(dvt_event *event, davit_stream handle)
{
    dvt_stream *stream = NULL;

    if (!event)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    if (stream->queue.device != event->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the stream is on device %d, but the event was made on device %d",
                           stream->queue.device, event->device);
    DVT_TRY(dvt_lists(stream) ? list_record(event, stream) : mark(event, stream));
    return dvt_stream_finish(DAVIT_SUCCESS, stream, handle);
}

davit_status davit_event_record(davit_event event, davit_stream stream)
{
    return DVT_CALL(record(event_of(event), davit__stream_given(stream)), "event=%p, stream=%p",
                    (void *)event, (void *)stream);
}

static davit_status query_native(bool *done, void *object)
{
    const dvt_event *event = object;

    return dvt_table->event->query(done, event->native, event->device);
}

static davit_status wait_on_host(dvt_event *event)
{
    if (!event)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(check_real(event));
    DVT_LOG(SYNC, "the host waits for event %p of device %d", event->native, event->device);
    if (!is_marked(event))
        return DAVIT_SUCCESS;

    const dvt_point point = point_of(event);

    if (!event->shared)
        DVT_TRY(dvt_point_attend(point, query_native, event));
    DVT_TRY(dvt_table->event->sync(event->native, event->device));
    return dvt_point_report(point, !event->shared);
}

davit_status davit_event_sync(davit_event event)
{
    return DVT_CALL(wait_on_host(event_of(event)), "event=%p", (void *)event);
}

static davit_status wait_on_stream(davit_stream handle, dvt_event *event)
{
    dvt_stream *stream = NULL;
    bool listed = false;

    if (!event)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    stream->has_foreign_work = true;
    if (handle)
        DVT_TRY(wait_within(&listed, event, stream));
    if (listed)
        return DAVIT_SUCCESS;
    if (dvt_lists(stream))
        return list_wait(event, stream);
    if (event->shared) /* the wait may take the stream into the program's capture */
        dvt_stream_expose(stream);
    if (stream->queue.native && (is_captured(event) || (event->shared && dvt_records(stream)))) {
        dvt_stream_expose(stream);
        return dvt_table->stream->wait(stream->queue, event->native);
    }
    if (is_marked(event))
        DVT_TRY(dvt_record_forbid("a wait for an event from outside it", NULL));
    DVT_TRY(follow(event, stream));
    return dvt_stream_finish(DAVIT_SUCCESS, stream, handle);
}

davit_status davit_stream_wait(davit_stream stream, davit_event event)
{
    return DVT_CALL(wait_on_stream(davit__stream_given(stream), event_of(event)),
                    "stream=%p, event=%p", (void *)stream, (void *)event);
}

static davit_status query(bool *done, dvt_event *event)
{
    if (!event)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(done);
    DVT_TRY(check_real(event));

    const dvt_point point = point_of(event);
    bool complete = true;

    if (is_marked(event))
        DVT_TRY(dvt_table->event->query(&complete, event->native, event->device));
    if (complete)
        DVT_TRY(dvt_point_report(point, !event->shared));
    *done = complete;
    return DAVIT_SUCCESS;
}

davit_status davit_event_query(bool *done, davit_event event)
{
    return DVT_CALL(query(done, event_of(event)), "event=%p", (void *)event);
}

static davit_status check_timed(const dvt_event *event, const char *which)
{
    if (!event->timing)
        return davit__fail(DAVIT_ERROR_STATE, "the %s event was made without timing", which);
    if (!is_marked(event))
        return davit__fail(DAVIT_ERROR_STATE, "the %s event was never recorded", which);
    return DAVIT_SUCCESS;
}

static davit_status elapsed(double *seconds, dvt_event *start, dvt_event *stop)
{
    if (!start || !stop)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(seconds);
    DVT_TRY(check_timed(start, "start"));
    DVT_TRY(check_timed(stop, "stop"));
    if (start->device != stop->device)
        return davit__fail(DAVIT_ERROR_DEVICE, "the events belong to devices %d and %d",
                           start->device, stop->device);
    DVT_TRY(wait_on_host(start));
    DVT_TRY(wait_on_host(stop));
    return dvt_table->event->elapsed(seconds, start->native, stop->native, start->device);
}

davit_status davit_event_elapsed(double *seconds, davit_event start, davit_event stop)
{
    return DVT_CALL(elapsed(seconds, event_of(start), event_of(stop)), "start=%p, stop=%p",
                    (void *)start, (void *)stop);
}

static davit_status create_timer(davit_timer *timer)
{
    DVT_NEED(timer);
    dvt_timer *made = davit__heap_alloc(1, sizeof *made);
    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    davit_status status = open_event(&made->start, true);
    if (status == DAVIT_SUCCESS)
        status = open_event(&made->stop, true);
    void *handle = NULL;
    DVT_TRY(davit__handle_finish(&handle, &timer_class, made, status));
    made->start.class = made->stop.class = &timer_class;
    made->start.handle = made->stop.handle = *timer = handle;
    return DAVIT_SUCCESS;
}

davit_status davit_timer_create(davit_timer *timer)
{
    return DVT_CALL(create_timer(timer), "%s", "");
}

davit_status davit_timer_destroy(davit_timer timer)
{
    return DVT_CALL(destroy(&timer_class, timer), "timer=%p", (void *)timer);
}

static davit_status tic(dvt_timer *timer, davit_stream stream)
{
    return timer ? record(&timer->start, stream) : DAVIT_ERROR_HANDLE;
}

davit_status davit_timer_tic(davit_timer timer, davit_stream stream)
{
    return DVT_CALL(tic(davit__handle_get(&timer_class, timer), davit__stream_given(stream)),
                    "timer=%p, stream=%p", (void *)timer, (void *)stream);
}

static davit_status toc(double *seconds, dvt_timer *timer, davit_stream stream)
{
    if (!timer)
        return DAVIT_ERROR_HANDLE;
    DVT_TRY(dvt_record_forbid("a wait for the time", "record two events with timing"));
    if (!timer->start.recorded)
        return davit__fail(DAVIT_ERROR_STATE, "the timer was not started with davit_timer_tic");
    DVT_TRY(record(&timer->stop, stream));
    return elapsed(seconds, &timer->start, &timer->stop);
}

davit_status davit_timer_toc(double *seconds, davit_timer timer, davit_stream stream)
{
    return DVT_CALL(
        toc(seconds, davit__handle_get(&timer_class, timer), davit__stream_given(stream)),
        "timer=%p, stream=%p", (void *)timer, (void *)stream);
}
