/* Devices and peers. Describing a device creates no context on it. */
#include "backend/gpu/vendor.h"
#include <string.h>

int dvt_gpu_device_count;
static int processors[DVT_MAX_DEVICES];

davit_status dvt_gpu_devices_open(void)
{
    const gpu_attribute attribute = GPU_ATTRIBUTE(MULTIPROCESSOR_COUNT, MultiprocessorCount);

    for (int device = 0; device < dvt_gpu_device_count; device++)
        GPU_TRY(GPU_NO_DEVICE, gpuDeviceAttribute(&processors[device], attribute, device));
    return DAVIT_SUCCESS;
}

davit_status dvt_gpu_target(char target[GPU_TARGET_BYTES], int device)
{
    GPU_CALL(asked, GPU_NO_DEVICE, gpu_architecture(target, GPU_TARGET_BYTES, device));
    asked.text = "asking for the architecture";
    return asked.error == GPU_SUCCESS ? DAVIT_SUCCESS
                                      : dvt_gpu_call_fail(&asked, DAVIT_ERROR_RUNTIME, NULL);
}

/* 0 where the vendor does not know it. */
static int64_t figure(gpu_attribute attribute, int device)
{
    int value = 0;

    GPU_CALL(asked, GPU_NO_DEVICE, gpuDeviceAttribute(&value, attribute, device));
    return asked.error == GPU_SUCCESS && value > 0 ? value : 0;
}

static void query_figures(davit_device_info *info, int device)
{
#define FIGURE(cuda, hip) figure(GPU_ATTRIBUTE(cuda, hip), device)
    const int64_t bus_bits = FIGURE(GLOBAL_MEMORY_BUS_WIDTH, MemoryBusWidth);

    info->clock_hz = 1000 * FIGURE(CLOCK_RATE, ClockRate);
    info->memory_clock_hz = 1000 * FIGURE(MEMORY_CLOCK_RATE, MemoryClockRate);
    info->peak_bandwidth = 2 * info->memory_clock_hz * bus_bits / 8; /* two transfers a cycle */
    info->cache_bytes = FIGURE(L2_CACHE_SIZE, L2CacheSize);
    info->shared_bytes = FIGURE(MAX_SHARED_MEMORY_PER_BLOCK, MaxSharedMemoryPerBlock);
    info->processors = processors[device];
    info->warp_size = FIGURE(WARP_SIZE, WarpSize);
    info->max_block_threads = FIGURE(MAX_THREADS_PER_BLOCK, MaxThreadsPerBlock);
    info->max_block[0] = FIGURE(MAX_BLOCK_DIM_X, MaxBlockDimX);
    info->max_block[1] = FIGURE(MAX_BLOCK_DIM_Y, MaxBlockDimY);
    info->max_block[2] = FIGURE(MAX_BLOCK_DIM_Z, MaxBlockDimZ);
    info->max_grid[0] = FIGURE(MAX_GRID_DIM_X, MaxGridDimX);
    info->max_grid[1] = FIGURE(MAX_GRID_DIM_Y, MaxGridDimY);
    info->max_grid[2] = FIGURE(MAX_GRID_DIM_Z, MaxGridDimZ);
#undef FIGURE
}

static davit_status query(davit_device_info *info, int device)
{
    char name[sizeof info->name] = "";
    char target[GPU_TARGET_BYTES];
    size_t total = 0;
    const davit_status status = dvt_gpu_target(target, device);

    if (status != DAVIT_SUCCESS)
        return status;
    GPU_TRY(GPU_NO_DEVICE, gpuDeviceName(name, (int)sizeof name - 1, device));
    GPU_TRY(GPU_NO_DEVICE, gpuDeviceTotalMem(&total, device));
    GPU_TRY(GPU_NO_DEVICE, gpuDeviceBusId(info->bus_id, (int)sizeof info->bus_id - 1, device));
    memcpy(info->name, name, sizeof name);
    (void)snprintf(info->architecture, sizeof info->architecture, "%.*s", (int)strcspn(target, ":"),
                   target);
    info->memory_bytes = (int64_t)total;
    query_figures(info, device);
    return DAVIT_SUCCESS;
}

static davit_status query_memory(size_t *free_bytes, size_t *total_bytes, int device)
{
    size_t unused = 0;
    size_t total = 0;

    GPU_TRY(device, gpuMemGetInfo(&unused, &total));
    *free_bytes = unused;
    *total_bytes = total;
    return DAVIT_SUCCESS;
}

static davit_status sync_device(int device)
{
    GPU_TRY(device, gpuDeviceSynchronize());
    return DAVIT_SUCCESS;
}

static davit_status peer_possible(bool *possible, int device, int peer)
{
    int answer = 1;

    if (device != peer)
        GPU_TRY(GPU_NO_DEVICE, gpuPeerPossible(&answer, device, peer));
    *possible = answer != 0;
    return DAVIT_SUCCESS;
}

static davit_status unless_already(const dvt_gpu_call *call, gpu_error already)
{
    return call->error == GPU_SUCCESS || call->error == already
               ? DAVIT_SUCCESS
               : dvt_gpu_call_fail(call, DAVIT_ERROR_RUNTIME, NULL);
}

static davit_status peer_set(int device, int peer, bool enabled)
{
    gpu_context context;
    const davit_status status = dvt_gpu_context(&context, peer);

    if (status != DAVIT_SUCCESS || device == peer)
        return status;
    if (enabled) {
        GPU_CALL(given, device, gpuPeerEnable(peer, context));
        return unless_already(&given, GPU_ERROR_PEER_ENABLED);
    }
    GPU_CALL(taken, device, gpuPeerDisable(peer, context));
    return unless_already(&taken, GPU_ERROR_PEER_NOT_ENABLED);
}

const dvt_device_ops dvt_gpu_device_ops = {
    .query = query,
    .query_memory = query_memory,
    .select = dvt_gpu_select,
    .sync = sync_device,
    .peer_possible = peer_possible,
    .peer_set = peer_set,
};
