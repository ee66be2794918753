/* What AMD's platform does in its own way; nvidia.h is its counterpart, and has the comments. */
#ifndef DVT_GPU_AMD_H
#define DVT_GPU_AMD_H

#include "backend/backend.h"
#include <hip/hiprtc.h>
#include <stdio.h>

/* Ordinary device memory is coarse-grained: it agrees with other devices only between kernels. */
#define GPU_SEES_PEERS false
#define GPU_LOCATE_HEADER "backend/gpu/locate_amd.h"
#define GPU_TEXTURE_HEADER "backend/gpu/texture_amd.h"
#define GPU_ARCH_OPTION "--with-hip-arch"
#define GPU_RANGE_HEADER "backend/gpu/range_roctx.h"

/* A dispatch counts the threads of each axis in 32 bits. */
#define GPU_MAX_AXIS_THREADS UINT32_MAX

/* There are no contexts, and selecting a device costs nothing. */
typedef int gpu_context;
#define GPU_NO_CONTEXT (-1)
#define GPU_CONTEXT_CALL "hipSetDevice"
#define gpu_context_get hipGetDevice
#define gpu_context_set hipSetDevice

static inline gpu_error gpu_context_create(gpu_context *context, int device)
{
    *context = device;
    return hipSuccess;
}

/* The runtime's soname has tied it to the headers' major version already. */
static inline bool gpu_driver_suffices(int *found, int *needed)
{
    *found = *needed = HIP_VERSION_MAJOR;
    return true;
}

/* Lean versions are for NVIDIA's register file. */
static inline gpu_error gpu_kernel_fits(bool *fits, void *kernel, int registers, int device)
{
    (void)kernel;
    (void)registers;
    (void)device;
    *fits = false;
    return hipSuccess;
}

/* With the target's features, as in "gfx90a:sramecc+:xnack-". */
static inline gpu_error gpu_architecture(char *text, size_t size, int device)
{
    hipDeviceProp_t properties;
    const gpu_error error = hipGetDeviceProperties(&properties, device);

    if (error == hipSuccess)
        (void)snprintf(text, size, "%.*s", (int)size - 1, properties.gcnArchName);
    return error;
}

/* HIP 5 calls its graphs a beta, and does not say that it captures a module's launch with packed
 * parameters. Nor has 5.2 a way to tie memory to a graph. */
typedef hipGraph_t gpu_graph;
typedef hipGraphExec_t gpu_executable;
typedef hipStreamCaptureMode gpu_capture_mode;
#define GPU_API "hip"
#define GPU_CAPTURES (HIP_VERSION_MAJOR >= 6)
#define GPU_ATTACHES false
#define GPU_CAPTURE_RELAXED hipStreamCaptureModeRelaxed
#define gpu_capture_mode_swap hipThreadExchangeStreamCaptureMode
#define gpu_capture_begin(stream) hipStreamBeginCapture(stream, GPU_CAPTURE_RELAXED)
#define gpu_capture_end hipStreamEndCapture
#define gpu_capture_attach(taken, release, data, stream) hipErrorNotSupported
#define gpu_graph_instantiate(out, graph) hipGraphInstantiate(out, graph, NULL, NULL, 0)
#define gpu_graph_launch hipGraphLaunch
#define gpu_graph_destroy hipGraphDestroy
#define gpu_executable_destroy hipGraphExecDestroy

static inline gpu_error gpu_capture_query(bool *captured, hipStream_t stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const gpu_error error = hipStreamIsCapturing(stream, &status);

    *captured = status != hipStreamCaptureStatusNone;
    return error;
}

#define RTC_NAME "hipRTC"
#define RTC_UNFUSED "-ffp-contract=off"
#define RTC_DIALECT "-Wno-c++11-narrowing" /* C converts in braces */
#define RTC_SUCCESS HIPRTC_SUCCESS
#define RTC_ERROR_OUT_OF_MEMORY HIPRTC_ERROR_OUT_OF_MEMORY
#define RTC(name) hiprtc##name
#define rtcGetCodeSize(program, bytes, native) ((void)(native), hiprtcGetCodeSize(program, bytes))
#define rtcGetCode(program, code, native) hiprtcGetCode(program, code)

/* hiprtcVersion() gives the same number in every release. */
static inline int rtc_version(void)
{
    int version = 0;

    (void)hipRuntimeGetVersion(&version);
    return version;
}

static inline bool rtc_target(const char *text, size_t size, bool *native)
{
    (void)text;
    (void)size;
    *native = true;
    return true;
}

#endif
