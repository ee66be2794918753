/* Streams and events. */
#include "backend/gpu/vendor.h"

static davit_status create_stream(void **native, int priority, bool blocking, int device)
{
    gpu_stream stream = NULL;
    int last = 0;
    int first = 0;

    /* The vendors count the other way: the lowest number runs first. */
    GPU_TRY(device, gpuStreamPriorityRange(&last, &first));
    if (priority > -first)
        priority = -first;
    if (priority < -last)
        priority = -last;
    GPU_TRY(device, gpuStreamCreate(&stream, blocking ? 0 : GPU_STREAM_NON_BLOCKING, -priority));
    *native = stream;
    return DAVIT_SUCCESS;
}

static void destroy_stream(dvt_queue queue)
{
    GPU_RELEASE(queue.device, gpuStreamDestroy(queue.native));
}

static davit_status sync_stream(dvt_queue queue)
{
    GPU_TRY(queue.device, gpuStreamSynchronize(queue.native));
    return DAVIT_SUCCESS;
}

static davit_status sync_brief(dvt_queue queue)
{
    const dvt_completion flag = dvt_gpu_completion_take(queue.device);

    if (!flag.word)
        return sync_stream(queue);
    GPU_CALL(asked, queue.device, gpuStreamWriteWord(queue.native, flag.word, 1));
    if (asked.error == GPU_SUCCESS)
        return dvt_gpu_completion_await(DAVIT_SUCCESS, flag, queue);
    dvt_gpu_completion_return(flag, queue.device); /* some drivers write no words */
    return sync_stream(queue);
}

static davit_status answer_query(bool *done, const dvt_gpu_call *call)
{
    if (call->error != GPU_SUCCESS && call->error != GPU_ERROR_NOT_READY)
        return dvt_gpu_call_fail(call, DAVIT_ERROR_RUNTIME, NULL);
    *done = call->error == GPU_SUCCESS;
    return DAVIT_SUCCESS;
}

static davit_status query_stream(bool *done, dvt_queue queue)
{
    GPU_CALL(asked, queue.device, gpuStreamQuery(queue.native));
    return answer_query(done, &asked);
}

static davit_status wait_for_event(dvt_queue queue, void *event)
{
    GPU_TRY(queue.device, gpuStreamWaitEvent(queue.native, event, 0));
    return DAVIT_SUCCESS;
}

typedef struct host_call {
    davit_callback callback;
    void *data;
} host_call;

/* This kind of callback exists in HIP 5.2, and comes after a failure too, so nothing leaks. */
static void run_host_call(gpu_stream stream, gpu_error error, void *queued)
{
    const host_call call = *(const host_call *)queued;

    (void)stream;
    dvt_gpu_core->heap_free(queued);
    if (error == GPU_SUCCESS)
        call.callback(call.data);
}

static davit_status call_host(dvt_queue queue, davit_callback callback, void *data)
{
    host_call *call = dvt_gpu_core->heap_alloc(1, sizeof *call);

    if (!call)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *call = (host_call){callback, data};
    GPU_CALL(queued, queue.device, gpuStreamAddCallback(queue.native, run_host_call, call, 0));
    if (queued.error == GPU_SUCCESS)
        return DAVIT_SUCCESS;
    dvt_gpu_core->heap_free(call);
    return dvt_gpu_call_fail(&queued, DAVIT_ERROR_RUNTIME, NULL);
}

const dvt_stream_ops dvt_gpu_stream_ops = {
    .create = create_stream,
    .destroy = destroy_stream,
    .sync = sync_stream,
    .sync_brief = GPU_STREAMS_WRITE_WORDS ? sync_brief : NULL,
    .query = query_stream,
    .wait = wait_for_event,
    .call = call_host,
};

static davit_status create_event(void **event, bool timing, int device)
{
    /* A wait for an event goes by the event's flags, not by the device's. */
    const unsigned flags =
        (timing ? 0U : GPU_EVENT_UNTIMED) | (dvt_gpu_sleeps() ? GPU_EVENT_SLEEP : 0U);
    gpu_event made = NULL;

    GPU_TRY(device, gpuEventCreate(&made, flags));
    *event = made;
    return DAVIT_SUCCESS;
}

static void destroy_event(void *event, int device)
{
    GPU_RELEASE(device, gpuEventDestroy(event));
}

static davit_status record_event(void *event, dvt_queue queue)
{
    GPU_TRY(queue.device, gpuEventRecord(event, queue.native));
    return DAVIT_SUCCESS;
}

static davit_status sync_event(void *event, int device)
{
    GPU_TRY(device, gpuEventSynchronize(event));
    return DAVIT_SUCCESS;
}

static davit_status query_event(bool *done, void *event, int device)
{
    GPU_CALL(asked, device, gpuEventQuery(event));
    return answer_query(done, &asked);
}

static davit_status elapsed(double *seconds, void *start, void *stop, int device)
{
    float milliseconds = 0;

    GPU_TRY(device, gpuEventElapsedTime(&milliseconds, start, stop));
    *seconds = 1e-3 * milliseconds;
    return DAVIT_SUCCESS;
}

const dvt_event_ops dvt_gpu_event_ops = {
    .create = create_event,
    .destroy = destroy_event,
    .record = record_event,
    .sync = sync_event,
    .query = query_event,
    .elapsed = elapsed,
};
