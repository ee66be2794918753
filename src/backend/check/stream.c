/* The table's streams and events. A wait that is made to fail still does its waiting. */
#include "backend/check/queue.h"

typedef struct host_call {
    davit_callback callback;
    void *data;
} host_call;

_Thread_local bool dvt_check_in_callback;

davit_status dvt_check_enqueue(dvt_queue queue, const char *what,
                               void (*run)(void *payload, int device), const void *payload,
                               size_t bytes)
{
    dvt_work *work = dvt_work_create(what, run, payload, bytes);

    return work ? dvt_work_submit(work, queue, NULL, NULL) : DAVIT_ERROR_OUT_OF_MEMORY;
}

/* A priority promises no order, so it is ignored. */
static davit_status stream_create(void **native, int priority, bool blocking, int device)
{
    (void)priority;
    DVT_CHECK_ENTER("stream_create");
    return dvt_queue_create(native, blocking, device);
}

static davit_status stream_sync(dvt_queue queue)
{
    const davit_status entered = dvt_check_enter("stream_sync");
    const davit_status waited = dvt_queue_wait(NULL, queue);

    return waited ? waited : entered;
}

static davit_status stream_query(bool *done, dvt_queue queue)
{
    DVT_CHECK_ENTER("stream_query");
    return dvt_queue_wait(done, queue);
}

static davit_status stream_wait(dvt_queue queue, void *event)
{
    DVT_CHECK_ENTER("stream_wait");
    dvt_work *work = dvt_work_create("a wait for an event", NULL, NULL, 0);
    return work ? dvt_work_submit(work, queue, event, NULL) : DAVIT_ERROR_OUT_OF_MEMORY;
}

static void run_call(void *payload, int device)
{
    const host_call *call = payload;

    (void)device;
    dvt_check_in_callback = true;
    call->callback(call->data);
    dvt_check_in_callback = false;
}

static davit_status stream_call(dvt_queue queue, davit_callback callback, void *data)
{
    const host_call call = {callback, data};

    DVT_CHECK_ENTER("stream_call");
    dvt_work *work = dvt_work_create("a callback", run_call, &call, sizeof call);
    if (!work)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    work->on_host = true;
    work->order.signals = true;
    return dvt_work_submit(work, queue, NULL, NULL);
}

const dvt_stream_ops dvt_check_stream_ops = {
    .create = stream_create,
    .destroy = dvt_queue_destroy,
    .sync = stream_sync,
    .query = stream_query,
    .wait = stream_wait,
    .call = stream_call,
};

static davit_status event_create(void **made, bool timing, int device)
{
    DVT_CHECK_ENTER("event_create");
    dvt_check_event *event = dvt_check_services->heap_alloc(1, sizeof *event);
    if (!event)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    event->device = device;
    event->timing = timing;
    dvt_check_count_objects(1);
    *made = event;
    return DAVIT_SUCCESS;
}

static void event_destroy(void *event, int device)
{
    (void)device;
    dvt_queue_forget_event(event);
    dvt_check_services->heap_free(event);
    dvt_check_count_objects(-1);
}

static davit_status event_record(void *native, dvt_queue queue)
{
    dvt_check_event *event = native;

    DVT_CHECK_ENTER("event_record");
    if (event->device != queue.device)
        return dvt_check_services->fail(DAVIT_ERROR_RUNTIME,
                                        "an event of device %d is recorded on device %d",
                                        event->device, queue.device);
    dvt_work *work = dvt_work_create("the record of an event", NULL, NULL, 0);
    return work ? dvt_work_submit(work, queue, NULL, event) : DAVIT_ERROR_OUT_OF_MEMORY;
}

static davit_status event_sync(void *event, int device)
{
    const davit_status status = dvt_check_enter("event_sync");

    (void)device;
    dvt_queue_wait_event(NULL, event);
    return status ? status : dvt_capture_check_wait(NULL, event, -1);
}

static davit_status event_query(bool *done, void *event, int device)
{
    (void)device;
    DVT_CHECK_ENTER("event_query");
    dvt_queue_wait_event(done, event);
    return dvt_capture_check_wait(NULL, event, -1);
}

static davit_status event_time(double *seconds, const dvt_check_event *event, int device)
{
    if (event->timing && event->device == device && dvt_queue_event_time(seconds, event))
        return DAVIT_SUCCESS;
    return dvt_check_services->fail(
        DAVIT_ERROR_RUNTIME, "the event is not a complete timing event of device %d", device);
}

static davit_status event_elapsed(double *seconds, void *start, void *stop, int device)
{
    double from = 0, to = 0;

    DVT_CHECK_ENTER("event_elapsed");
    davit_status status = event_time(&from, start, device);
    if (!status)
        status = event_time(&to, stop, device);
    if (!status)
        *seconds = to - from;
    return status;
}

const dvt_event_ops dvt_check_event_ops = {
    .create = event_create,
    .destroy = event_destroy,
    .record = event_record,
    .sync = event_sync,
    .query = event_query,
    .elapsed = event_elapsed,
};
