/* The table of the CUDA and HIP plugins. */
#include "backend/exchange.h"
#include "backend/gpu/vendor.h"
#include "backend/graph.h"
#include "backend/move.h"
#include "backend/texture.h"

const dvt_services *dvt_gpu_core;

static davit_status count_devices(int *count)
{
    static const char none[] = "the " GPU_BACKEND " back end finds no device";
    int found = 0;
    int needed = 0;

    GPU_CALL(started, GPU_NO_DEVICE, gpuInit(0));
    if (started.error != GPU_SUCCESS)
        return dvt_gpu_call_fail(&started, DAVIT_ERROR_BACKEND, none);
    if (!gpu_driver_suffices(&found, &needed))
        return dvt_gpu_core->fail(
            DAVIT_ERROR_BACKEND,
            "the driver serves toolkits up to version %d, but the " GPU_BACKEND
            " back end was built with version %d",
            found, needed);
    GPU_CALL(counted, GPU_NO_DEVICE, gpuDeviceCount(count));
    if (counted.error != GPU_SUCCESS)
        return dvt_gpu_call_fail(&counted, DAVIT_ERROR_BACKEND, none);
    return *count > 0 ? DAVIT_SUCCESS : dvt_gpu_core->fail(DAVIT_ERROR_BACKEND, "%s", none);
}

/* Creates no context: ranks choose their devices later. */
static davit_status open_plugin(int *device_count, const dvt_services *services)
{
    int count = 0;
    davit_status status;

    dvt_gpu_core = services;
    status = count_devices(&count);
    if (status != DAVIT_SUCCESS)
        return status;
    dvt_gpu_device_count = count < DVT_MAX_DEVICES ? count : DVT_MAX_DEVICES;
    dvt_gpu_contexts_open();
    if (dvt_gpu_devices_open() != DAVIT_SUCCESS)
        return DAVIT_ERROR_BACKEND;
    *device_count = dvt_gpu_device_count;
    return DAVIT_SUCCESS;
}

static void close_plugin(void)
{
    dvt_gpu_completions_close();
    dvt_gpu_library_close();
}

__attribute__((visibility("default"))) const dvt_backend davit_plugin_v1 = {
    .abi = DVT_BACKEND_ABI,
    .version = DAVIT_VERSION_STRING,
    .name = GPU_BACKEND,
    .open = open_plugin,
    .close = close_plugin,
    .range_begin = dvt_gpu_range_begin,
    .range_end = dvt_gpu_range_end,
    .device = &dvt_gpu_device_ops,
    .memory = &dvt_gpu_memory_ops,
    .stream = &dvt_gpu_stream_ops,
    .event = &dvt_gpu_event_ops,
    .move = &dvt_gpu_move_ops,
    .exchange = &dvt_gpu_exchange_ops,
    .graph = &dvt_gpu_graph_ops,
    .module = &dvt_gpu_module_ops,
    .texture = &dvt_gpu_texture_ops,
};
