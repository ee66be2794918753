/* The vendor's captures and graphs. */
#include "backend/graph.h"
#include "backend/gpu/vendor.h"

/* For the calls that the name maps spell in their own way. */
#define TRY_AS(name, on, work)                                           \
    do {                                                                 \
        GPU_CALL(tried, on, work);                                       \
        tried.text = name;                                               \
        if (tried.error != GPU_SUCCESS)                                  \
            return dvt_gpu_call_fail(&tried, DAVIT_ERROR_RUNTIME, NULL); \
    } while (0)

/* The capture is relaxed, so that it forbids the program's other threads nothing. Davit's own
 * kernels are loaded before it. */
static davit_status begin(dvt_queue queue)
{
    void *kernel;
    const davit_status status = dvt_gpu_kernel(&kernel, "dvt_fold", queue.device);

    if (status != DAVIT_SUCCESS)
        return status;
    TRY_AS(GPU_API "StreamBeginCapture", queue.device, gpu_capture_begin(queue.native));
    return DAVIT_SUCCESS;
}

static davit_status instantiate(void **graph, gpu_graph captured, int device)
{
    gpu_executable made = NULL;

    TRY_AS(GPU_API "GraphInstantiate", device, gpu_graph_instantiate(&made, captured));
    *graph = made;
    return DAVIT_SUCCESS;
}

static davit_status end(void **graph, dvt_queue queue)
{
    gpu_graph captured = NULL;

    TRY_AS(GPU_API "StreamEndCapture", queue.device, gpu_capture_end(queue.native, &captured));

    const davit_status status = instantiate(graph, captured, queue.device);

    GPU_RELEASE(queue.device, gpu_graph_destroy(captured));
    return status;
}

static void abandon(dvt_queue queue)
{
    gpu_graph captured = NULL;

    GPU_CALL(ended, queue.device, gpu_capture_end(queue.native, &captured));
    if (ended.error == GPU_SUCCESS && captured)
        GPU_RELEASE(queue.device, gpu_graph_destroy(captured));
}

static davit_status launch(void *graph, dvt_queue queue)
{
    TRY_AS(GPU_API "GraphLaunch", queue.device, gpu_graph_launch(graph, queue.native));
    return DAVIT_SUCCESS;
}

static void destroy(void *graph, int device)
{
    GPU_RELEASE(device, gpu_executable_destroy(graph));
}

static bool is_captured(dvt_queue queue)
{
    bool captured = false;

    GPU_CALL(asked, queue.device, gpu_capture_query(&captured, queue.native));
    if (asked.error != GPU_SUCCESS || !captured)
        return false;
    dvt_gpu_relax();
    return true;
}

static davit_status attach(void (*release)(void *data), void *data, dvt_queue queue)
{
    bool taken = false;

    GPU_CALL(tied, queue.device, gpu_capture_attach(&taken, release, data, queue.native));
    if (!taken)
        release(data);
    tied.text = GPU_API "GraphRetainUserObject";
    return tied.error == GPU_SUCCESS ? DAVIT_SUCCESS
                                     : dvt_gpu_call_fail(&tied, DAVIT_ERROR_RUNTIME, NULL);
}

const dvt_graph_ops dvt_gpu_graph_ops = {
    .trusted = GPU_CAPTURES,
    .begin = begin,
    .end = end,
    .abandon = abandon,
    .launch = launch,
    .destroy = destroy,
    .is_captured = is_captured,
    .attach = GPU_ATTACHES ? attach : NULL,
};
