/* Streams. */
#include "core/graph/record.h"
#include "core/runtime.h"
#include "core/trace.h"

static dvt_stream defaults[DVT_MAX_DEVICES];
static unsigned run; /* of the library */

static void release(void *object)
{
    dvt_stream *stream = object;

    dvt_order_close(stream);
    dvt_strays_return(stream->strays);
    dvt_pools_forget(stream);
    if (!stream->adopted)
        dvt_table->stream->destroy(stream->queue);
    davit__heap_free(stream);
}

static const dvt_class stream_class = {"stream", release};

void dvt_streams_reset(void)
{
    run++;
    for (int device = 0; device < dvt_device_count; device++) {
        defaults[device] = (dvt_stream){
            .queue = {NULL, device}, .handle = DAVIT_STREAM_DEFAULT, .has_foreign_work = true};
        dvt_order_open(&defaults[device]);
    }
}

void dvt_streams_close(void)
{
    for (int device = 0; device < dvt_device_count; device++)
        dvt_order_close(&defaults[device]);
}

dvt_stream *dvt_stream_default(int device)
{
    dvt_device_use(device);
    return &defaults[device];
}

davit_status davit__stream_find(dvt_stream **stream, davit_stream handle, int device)
{
    *stream = !handle || handle == DAVIT_STREAM_DEFAULT ? dvt_stream_default(device)
                                                        : davit__handle_get(&stream_class, handle);
    if (dvt_is_watched() && *stream)
        dvt_profile_begin(*stream, false);
    return *stream ? DAVIT_SUCCESS : DAVIT_ERROR_HANDLE;
}

/* For calls on the stream itself, where NULL is a mistake and not "no stream". */
static dvt_stream *named(davit_stream handle)
{
    return handle == DAVIT_STREAM_DEFAULT ? dvt_stream_default(davit__device_current())
                                          : davit__handle_get(&stream_class, handle);
}

/* Whichever thread destroys a stream, that ends its being current. */
static davit_stream current(const dvt_thread *self)
{
    davit_stream handle = self->current;

    if (handle == DAVIT_STREAM_DEFAULT)
        return self->current_run == run ? handle : NULL;
    return handle && dvt_handle_peek(&stream_class, handle) ? handle : NULL;
}

bool davit__stream_would_record(davit_stream handle)
{
    if (!handle)
        handle = current(&dvt_this_thread);

    const dvt_stream *stream =
        handle && handle != DAVIT_STREAM_DEFAULT ? dvt_handle_peek(&stream_class, handle) : NULL;

    return stream && stream->graph;
}

/* Gives the stream too, if that took a look-up which has found it. */
static inline dvt_stream *given(davit_stream *handle)
{
    const dvt_thread *self = &dvt_this_thread;

    if (self->depth > 1 || (!*handle && !(*handle = current(self))))
        return NULL;

    dvt_stream *stream = *handle == DAVIT_STREAM_DEFAULT ? &defaults[davit__device_current()]
                                                         : dvt_handle_peek(&stream_class, *handle);

    if (stream && (stream->graph || stream->exposed))
        dvt_record_enter(stream);
    return *handle == DAVIT_STREAM_DEFAULT ? NULL : stream;
}

davit_stream davit__stream_given(davit_stream handle)
{
    given(&handle);
    return handle;
}

davit_status dvt_stream_given_if_any(dvt_stream **stream, davit_stream handle)
{
    *stream = given(&handle);
    if (!handle || (*stream && !dvt_is_watched()))
        return DAVIT_SUCCESS;
    return davit__stream_find(stream, handle, davit__device_current());
}

davit_status davit__stream_given_now(davit_stream *handle)
{
    *handle = davit__stream_given(*handle);
    return dvt_record_forbid("this call", NULL);
}

davit_stream davit__stream_handle(const dvt_stream *stream)
{
    return stream->handle;
}

void *davit__stream_native(const dvt_stream *stream)
{
    return stream->queue.native;
}

int davit__stream_device(const dvt_stream *stream)
{
    return stream->queue.device;
}

void dvt_stream_reached(dvt_stream *stream, uint64_t frees)
{
    dvt_raise(&stream->frees_done, frees);
}

static davit_status sync_by(dvt_stream *stream, davit_status (*sync)(dvt_queue queue))
{
    DVT_TRY(dvt_records(stream) ? dvt_record_forbid("a call that waits for the stream", NULL)
                                : dvt_stream_may_wait(stream));
    DVT_LOG(SYNC, "the host waits for stream %p of device %d", stream->queue.native,
            stream->queue.device);
    const uint64_t frees = stream->frees_queued;
    const uint64_t time = dvt_order_tick();
    const davit_status attended = dvt_stream_attend(stream);
    const davit_status status = sync(stream->queue);

    dvt_raise(&stream->order.done, time);
    dvt_stream_reached(stream, frees);
    return status ? status : attended;
}

davit_status davit__stream_sync(dvt_stream *stream)
{
    return sync_by(stream, dvt_table->stream->sync);
}

davit_status davit__stream_sync_brief(dvt_stream *stream)
{
    const dvt_stream_ops *ops = dvt_table->stream;

    return sync_by(stream, ops->sync_brief ? ops->sync_brief : ops->sync);
}

davit_status davit__stream_query(bool *done, dvt_stream *stream)
{
    DVT_TRY(dvt_stream_may_wait(stream));

    const uint64_t frees = stream->frees_queued;
    const uint64_t time = dvt_order_tick();

    DVT_TRY(dvt_table->stream->query(done, stream->queue));
    if (*done) {
        dvt_raise(&stream->order.done, time);
        dvt_stream_reached(stream, frees);
    }
    return DAVIT_SUCCESS;
}

void davit__stream_drain(dvt_stream *stream)
{
    davit__quiet_begin();
    davit__stream_sync(stream);
    davit__quiet_end();
}

davit_status dvt_stream_await(davit_status status, dvt_stream *stream)
{
    if (status == DAVIT_SUCCESS)
        return davit__stream_sync(stream);
    davit__stream_drain(stream);
    return status;
}

static davit_status sync_and_report(dvt_stream *stream)
{
    DVT_TRY(davit__stream_sync(stream));
    return davit__stream_report(stream);
}

davit_status dvt_stream_finish(davit_status status, dvt_stream *stream, davit_stream handle)
{
    if (dvt_is_watched())
        dvt_profile_queued();
    if (handle && (!davit__setting(DVT_SETTING_BLOCKING) || dvt_records(stream)))
        return status;
    DVT_TRY(dvt_stream_await(status, stream));
    return davit__stream_report(stream);
}

davit_status davit__stream_follow(dvt_stream *stream, dvt_stream *other)
{
    void *event = NULL;

    if (stream == other)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_stream_may_wait(other));
    DVT_LOG(SYNC, "stream %p waits for stream %p", stream->queue.native, other->queue.native);
    DVT_TRY(dvt_event_acquire(&event, false, other->queue.device));
    davit_status status = dvt_table->event->record(event, other->queue);
    if (status == DAVIT_SUCCESS)
        status = dvt_table->stream->wait(stream->queue, event);
    dvt_event_release(event, false, other->queue.device);
    return status;
}

/* Takes the queue over, also when it fails. */
static davit_status wrap(davit_stream *handle, dvt_queue queue, bool adopted, bool blocking)
{
    dvt_stream *stream = davit__heap_alloc(1, sizeof *stream);
    void *made = NULL;

    if (!stream) {
        if (!adopted)
            dvt_table->stream->destroy(queue);
        return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    stream->queue = queue;
    stream->adopted = adopted;
    stream->has_foreign_work = adopted || blocking;
    if (adopted)
        dvt_stream_expose(stream);
    dvt_order_open(stream);
    DVT_TRY(davit__handle_finish(&made, &stream_class, stream, DAVIT_SUCCESS));
    dvt_device_use(queue.device);
    *handle = stream->handle = made;
    return DAVIT_SUCCESS;
}

static davit_status create(davit_stream *stream, const davit_stream_options *given)
{
    davit_stream_options options;
    dvt_queue queue = {NULL, davit__device_current()};

    DVT_NEED(stream);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    DVT_TRY(
        dvt_table->stream->create(&queue.native, options.priority, options.blocking, queue.device));
    return wrap(stream, queue, false, options.blocking);
}

davit_status davit_stream_create(davit_stream *stream, const davit_stream_options *options)
{
    return DVT_CALL(create(stream, options), "options=%p", (const void *)options);
}

static davit_status adopt(davit_stream *stream, void *native)
{
    enum { PER_THREAD = 2 }; /* cudaStreamPerThread and hipStreamPerThread */

    DVT_NEED(stream);
    /* Any thread may ask whether a stream's frees are complete, and would ask its own. */
    if ((uintptr_t)native == PER_THREAD)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                           "the per-thread default stream is another one in each thread");
    return wrap(stream, (dvt_queue){native, davit__device_current()}, true, false);
}

davit_status davit_stream_adopt(davit_stream *stream, void *native)
{
    return DVT_CALL(adopt(stream, native), "native=%p", native);
}

/* For the program's calls on a stream itself, which would pass its recording by. */
static davit_status check_unrecorded(const dvt_stream *stream, const char *what)
{
    if (!stream)
        return DAVIT_ERROR_HANDLE;
    if (stream->graph && dvt_this_thread.depth == 1)
        return davit__fail(DAVIT_ERROR_STATE,
                           "the stream records a graph, which cannot hold %s: call "
                           "davit_graph_end first",
                           what);
    return DAVIT_SUCCESS;
}

static davit_status destroy(davit_stream handle)
{
    if (handle == DAVIT_STREAM_DEFAULT)
        return davit__fail(DAVIT_ERROR_HANDLE, "the default stream cannot be destroyed");
    dvt_stream *stream = named(handle);
    DVT_TRY(check_unrecorded(stream, "the end of its stream"));
    DVT_TRY(dvt_stream_may_wait(stream));
    if (!davit__handle_take(&stream_class, handle))
        return DAVIT_ERROR_HANDLE;
    const davit_status status = sync_and_report(stream);
    release(stream);
    return status;
}

davit_status davit_stream_destroy(davit_stream stream)
{
    return DVT_CALL(destroy(stream), "stream=%p", (void *)stream);
}

static davit_status set_current(davit_stream handle)
{
    if (handle && !named(handle))
        return DAVIT_ERROR_HANDLE;
    dvt_this_thread.current = handle;
    dvt_this_thread.current_run = run;
    return DAVIT_SUCCESS;
}

davit_status davit_stream_set(davit_stream stream)
{
    return DVT_CALL(set_current(stream), "stream=%p", (void *)stream);
}

static davit_status get_current(davit_stream *stream)
{
    DVT_NEED(stream);
    *stream = current(&dvt_this_thread);
    return DAVIT_SUCCESS;
}

davit_status davit_stream_get(davit_stream *stream)
{
    return DVT_CALL(get_current(stream), "%s", "");
}

static davit_status get_native(void **native, dvt_stream *stream)
{
    DVT_TRY(check_unrecorded(stream, "the vendor's own calls"));
    DVT_NEED(native);
    stream->has_foreign_work = true;
    dvt_stream_expose(stream);
    *native = stream->queue.native;
    return DAVIT_SUCCESS;
}

davit_status davit_stream_native(void **native, davit_stream stream)
{
    return DVT_CALL(get_native(native, named(stream)), "stream=%p", (void *)stream);
}

static davit_status wait_for(dvt_stream *stream)
{
    DVT_TRY(check_unrecorded(stream, "a wait"));
    const davit_status status = sync_and_report(stream);
    dvt_pools_settle();
    return status;
}

davit_status davit_stream_sync(davit_stream stream)
{
    return DVT_CALL(wait_for(named(stream)), "stream=%p", (void *)stream);
}

static davit_status query(bool *done, dvt_stream *stream)
{
    DVT_TRY(check_unrecorded(stream, "a query"));
    DVT_NEED(done);

    bool idle = false;

    DVT_TRY(davit__stream_query(&idle, stream));
    if (idle)
        DVT_TRY(davit__stream_report(stream));
    *done = idle;
    return DAVIT_SUCCESS;
}

davit_status davit_stream_query(bool *done, davit_stream stream)
{
    return DVT_CALL(query(done, named(stream)), "stream=%p", (void *)stream);
}

static davit_status call(davit_stream handle, davit_callback callback, void *data)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    DVT_NEED(callback);
    davit_status status = dvt_submit_call(callback, data, stream);

    if (status == DAVIT_SUCCESS)
        status = dvt_range_use(dvt_callback_token(), stream);
    return dvt_stream_finish(status, stream, handle);
}

davit_status davit_stream_call(davit_stream stream, davit_callback callback, void *data)
{
    return DVT_CALL(call(davit__stream_given(stream), callback, data), "stream=%p, data=%p",
                    (void *)stream, data);
}
