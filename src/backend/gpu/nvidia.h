/* What NVIDIA's platform does in its own way, under either name map; amd.h is its counterpart.
 * HIP's wrappers do not serve here: they create a context on every device that they select, do
 * not know managed memory, and compile to PTX only. */
#ifndef DVT_GPU_NVIDIA_H
#define DVT_GPU_NVIDIA_H

#include "backend/backend.h"
#include <cuda.h>
#include <dlfcn.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define GPU_MAX_AXIS_THREADS UINT64_MAX
#define GPU_SEES_PEERS true
#define GPU_LOCATE_HEADER "backend/gpu/locate_nvidia.h"
#define GPU_TEXTURE_HEADER "backend/gpu/texture_nvidia.h"
#define GPU_ARCH_OPTION "--with-cuda-arch"
#define GPU_RANGE_HEADER "backend/gpu/range_nvtx.h"

/* A device's primary context, which the program's runtime shares. A thread that has made no call
 * yet has none, and counts as being on device 0. */
typedef CUcontext gpu_context;
#define GPU_NO_CONTEXT NULL
#define GPU_CONTEXT_CALL "cuDevicePrimaryCtxRetain"

/* If a directive is the first to use a device, GCC's runtime makes a context of its own. Its loops
 * fail once the thread has another one, so Davit joins it there. */
static inline bool gpu_context_of_directives(gpu_context *context, int device)
{
    void *plugin = dlopen("libgomp-plugin-nvptx.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CUdevice current = -1;

    if (!plugin)
        return false;
    dlclose(plugin);
    return cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device &&
           cuCtxGetCurrent(context) == CUDA_SUCCESS;
}

/* It is never released, as in the runtime: threads may still have it as their current one. */
static inline gpu_error gpu_context_create(gpu_context *context, int device)
{
    if (gpu_context_of_directives(context, device))
        return GPU_SUCCESS;
    return GPU_FROM_DRIVER(cuDevicePrimaryCtxRetain(context, device));
}

static inline gpu_error gpu_context_get(gpu_context *context)
{
    return GPU_FROM_DRIVER(cuCtxGetCurrent(context));
}

static inline gpu_error gpu_context_set(gpu_context context)
{
    return GPU_FROM_DRIVER(cuCtxSetCurrent(context));
}

#if CUDA_VERSION >= 12000
#define GPU_LAUNCHES_EARLY

/* Older code has no wait for earlier kernels, and older drivers cannot capture such a launch. */
static inline gpu_error gpu_may_launch_early(bool *may, void *kernel)
{
    int driver = 0;
    int code = 0;
    CUresult error = cuDriverGetVersion(&driver);

    if (error == CUDA_SUCCESS)
        error = cuFuncGetAttribute(&code, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel);
    *may = driver >= 12030 && code >= 90;
    return GPU_FROM_DRIVER(error);
}

/* The kernel may start while the one before it ends: programmatic dependent launch. */
static inline gpu_error gpu_launch_early(void *kernel, const unsigned *grid, const unsigned *block,
                                         unsigned shared_bytes, void *stream, void **packed)
{
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig shape = {grid[0],  grid[1],      grid[2], block[0], block[1],
                                  block[2], shared_bytes, stream,  &early,   1};
    /* HIP's markers around the parameters are not CUDA's. */
    void *own[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed[1], CU_LAUNCH_PARAM_BUFFER_SIZE,
                   packed[3], CU_LAUNCH_PARAM_END};

    return GPU_FROM_DRIVER(cuLaunchKernelEx(&shape, kernel, NULL, own));
}
#endif

static inline gpu_error gpu_kernel_fits(bool *fits, void *kernel, int registers, int device)
{
    int threads = 0;
    int used = 0;
    int spilled = 0;
    CUresult error =
        cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device);

    if (error == CUDA_SUCCESS)
        error = cuFuncGetAttribute(&used, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel);
    if (error == CUDA_SUCCESS)
        error = cuFuncGetAttribute(&spilled, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);
    *fits = threads >= 2048 && used <= registers && spilled == 0;
    return GPU_FROM_DRIVER(error);
}

/* A driver runs code from the toolkits of its own major version and of older ones. */
static inline bool gpu_driver_suffices(int *found, int *needed)
{
    int version = 0;

    *needed = CUDA_VERSION / 1000;
    if (cuDriverGetVersion(&version) != CUDA_SUCCESS)
        return true;
    *found = version / 1000;
    return *found >= *needed;
}

static inline gpu_error gpu_architecture(char *text, size_t size, int device)
{
    int major = 0;
    int minor = 0;
    CUresult error =
        cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);

    if (error == CUDA_SUCCESS)
        error = cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    (void)snprintf(text, size, "sm_%d%d", major, minor);
    return GPU_FROM_DRIVER(error);
}

/* Captures and graphs. */
typedef CUgraph gpu_graph;
typedef CUgraphExec gpu_executable;
typedef CUstreamCaptureMode gpu_capture_mode;
#define GPU_API "cu"
#define GPU_CAPTURES true
#define GPU_ATTACHES true
#define GPU_CAPTURE_RELAXED CU_STREAM_CAPTURE_MODE_RELAXED
#define gpu_capture_mode_swap(mode) GPU_FROM_DRIVER(cuThreadExchangeStreamCaptureMode(mode))
#define gpu_capture_begin(stream) GPU_FROM_DRIVER(cuStreamBeginCapture(stream, GPU_CAPTURE_RELAXED))
#define gpu_capture_end(stream, graph) GPU_FROM_DRIVER(cuStreamEndCapture(stream, graph))
#define gpu_graph_instantiate(out, graph) \
    GPU_FROM_DRIVER(cuGraphInstantiateWithFlags(out, graph, 0))
#define gpu_graph_launch(executable, stream) GPU_FROM_DRIVER(cuGraphLaunch(executable, stream))
#define gpu_graph_destroy(graph) GPU_FROM_DRIVER(cuGraphDestroy(graph))
#define gpu_executable_destroy(executable) GPU_FROM_DRIVER(cuGraphExecDestroy(executable))

/* A capture that has been ruined counts too, until it is ended. */
static inline gpu_error gpu_capture_query(bool *captured, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult error = cuStreamIsCapturing(stream, &status);

    *captured = status != CU_STREAM_CAPTURE_STATUS_NONE;
    return GPU_FROM_DRIVER(error);
}

#if CUDA_VERSION >= 13000
#pragma weak \
    cuStreamGetCaptureInfo_v3 /* so that an older driver still gets to say that it is one */
#define GPU_CAPTURE_INFO_REST NULL, NULL, NULL
#else
#define GPU_CAPTURE_INFO_REST NULL, NULL
#endif

/* `*taken` says that the vendor will call `release`, which it may after a failure too. */
static inline gpu_error gpu_capture_attach(bool *taken, CUhostFn release, void *data,
                                           CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    CUgraph graph = NULL;
    CUuserObject object = NULL;
    CUresult error = cuStreamGetCaptureInfo(stream, &status, &id, &graph, GPU_CAPTURE_INFO_REST);

    if (error == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        error = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (error == CUDA_SUCCESS)
        error = cuUserObjectCreate(&object, data, release, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    *taken = error == CUDA_SUCCESS;
    if (*taken && (error = cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE)))
        (void)cuUserObjectRelease(object, 1);
    return GPU_FROM_DRIVER(error);
}

#define RTC_NAME "NVRTC"
#define RTC_UNFUSED "--fmad=false"
#define RTC_DIALECT "-default-device" /* a function needs no DAVIT_FUNCTION */
#define RTC_SUCCESS NVRTC_SUCCESS
#define RTC_ERROR_OUT_OF_MEMORY NVRTC_ERROR_OUT_OF_MEMORY
#define RTC(name) nvrtc##name
#define rtcGetCodeSize(program, bytes, native) \
    ((native) ? nvrtcGetCUBINSize(program, bytes) : nvrtcGetPTXSize(program, bytes))
#define rtcGetCode(program, code, native) \
    ((native) ? nvrtcGetCUBIN(program, code) : nvrtcGetPTX(program, code))

static inline int rtc_version(void)
{
    int major = 0;
    int minor = 0;

    (void)nvrtcVersion(&major, &minor);
    return major * 1000 + minor * 10;
}

/* Turns a device's architecture into the compiler's target; false if it has none. Machine code
 * (`*native`) is preferred, since a driver refuses the PTX of a newer toolkit. */
static inline bool rtc_target(char *text, size_t size, bool *native)
{
    const long wanted = strtol(text + sizeof "sm_" - 1, NULL, 10);
    int known[256];
    int count = 0;
    int best = 0;

    if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > 256 ||
        nvrtcGetSupportedArchs(known) != NVRTC_SUCCESS)
        return false;
    for (int i = 0; i < count; i++)
        if (known[i] <= wanted && known[i] > best)
            best = known[i];
    *native = best == wanted;
    if (best && !*native)
        (void)snprintf(text, size, "compute_%d", best);
    return best != 0;
}

#endif
