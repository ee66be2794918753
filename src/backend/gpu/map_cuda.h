/* The names of the CUDA plugin. It uses the driver API, which has no "last error": the errors of
 * the program's own runtime calls are neither seen nor changed, whichever runtime it links. */
#ifndef DVT_GPU_MAP_CUDA_H
#define DVT_GPU_MAP_CUDA_H

#include <cuda.h>
#include <stdint.h>

#define GPU_BACKEND "cuda"

typedef CUresult gpu_error;
typedef CUevent gpu_event;
typedef CUfunction gpu_function;
typedef CUipcMemHandle gpu_ipc_handle;
typedef CUmodule gpu_module;
typedef CUstream gpu_stream;
typedef CUdevice_attribute gpu_attribute;

#define GPU_SUCCESS CUDA_SUCCESS
#define GPU_ERROR_NOT_FOUND CUDA_ERROR_NOT_FOUND
#define GPU_ERROR_NOT_READY CUDA_ERROR_NOT_READY
#define GPU_ERROR_NOT_SUPPORTED CUDA_ERROR_NOT_SUPPORTED
#define GPU_ERROR_OUT_OF_MEMORY CUDA_ERROR_OUT_OF_MEMORY
#define GPU_ERROR_PEER_ENABLED CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
#define GPU_ERROR_PEER_NOT_ENABLED CUDA_ERROR_PEER_ACCESS_NOT_ENABLED
#define GPU_ERROR_PEER_UNSUPPORTED CUDA_ERROR_PEER_ACCESS_UNSUPPORTED
#define GPU_FROM_DRIVER(error) (error)

#define GPU_ATTRIBUTE(cuda, hip) CU_DEVICE_ATTRIBUTE_##cuda
#define GPU_SCHEDULES \
    CU_CTX_SCHED_AUTO, CU_CTX_SCHED_SPIN, CU_CTX_SCHED_YIELD, CU_CTX_SCHED_BLOCKING_SYNC
#define GPU_EVENT_SLEEP CU_EVENT_BLOCKING_SYNC
#define GPU_EVENT_UNTIMED CU_EVENT_DISABLE_TIMING
#define GPU_HOST_SHARED (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
#define GPU_HOST_WRITE_COMBINED CU_MEMHOSTALLOC_WRITECOMBINED
#define GPU_LAUNCH_BUFFER CU_LAUNCH_PARAM_BUFFER_POINTER
#define GPU_LAUNCH_SIZE CU_LAUNCH_PARAM_BUFFER_SIZE
#define GPU_LAUNCH_END CU_LAUNCH_PARAM_END
#define GPU_STREAM_NON_BLOCKING CU_STREAM_NON_BLOCKING

#define gpuInit cuInit
#define gpuDeviceCount cuDeviceGetCount
#define gpuDeviceAttribute cuDeviceGetAttribute
#define gpuDeviceBusId cuDeviceGetPCIBusId
#define gpuDeviceName cuDeviceGetName
#define gpuDeviceTotalMem cuDeviceTotalMem
#define gpuDeviceSchedule cuDevicePrimaryCtxSetFlags
#define gpuDeviceSynchronize cuCtxSynchronize
#define gpuPeerPossible cuDeviceCanAccessPeer
#define gpuPeerEnable(peer, context) cuCtxEnablePeerAccess(context, 0)
#define gpuPeerDisable(peer, context) cuCtxDisablePeerAccess(context)

#define gpuMemGetInfo cuMemGetInfo
#define gpuMalloc(out, bytes) cuMemAlloc((CUdeviceptr *)(out), bytes)
#define gpuMallocManaged(out, bytes) \
    cuMemAllocManaged((CUdeviceptr *)(out), bytes, CU_MEM_ATTACH_GLOBAL)
#define gpuFree(base) cuMemFree((uintptr_t)(base))
#define gpuHostAlloc cuMemHostAlloc
#define gpuHostFree cuMemFreeHost
#define gpuHostRegister(base, bytes) \
    cuMemHostRegister(base, bytes, CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP)
#define gpuHostUnregister cuMemHostUnregister
#define gpuHostDevicePointer(out, host) cuMemHostGetDevicePointer((CUdeviceptr *)(out), host, 0)
#define gpuMemcpyAsync(dst, src, bytes, stream) \
    cuMemcpyAsync((uintptr_t)(dst), (uintptr_t)(src), bytes, stream)
#define gpuIpcExport(handle, base) cuIpcGetMemHandle(handle, (uintptr_t)(base))
#define gpuIpcOpen(out, handle) \
    cuIpcOpenMemHandle((CUdeviceptr *)(out), handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
#define gpuIpcClose(base) cuIpcCloseMemHandle((uintptr_t)(base))

#if CUDA_VERSION >= 13000
static inline CUmemLocation gpu_location(int to_host, int device)
{
    return to_host ? (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST}
                   : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}
#define gpuPrefetch(address, bytes, to_host, device, stream) \
    cuMemPrefetchAsync((uintptr_t)(address), bytes, gpu_location(to_host, device), 0, stream)
#else
#define gpuPrefetch(address, bytes, to_host, device, stream) \
    cuMemPrefetchAsync((uintptr_t)(address), bytes, (to_host) ? CU_DEVICE_CPU : (device), stream)
#endif

/* An upload that has read its pageable source on return. The default stream cannot take it. */
#if CUDA_VERSION >= 13000
#pragma weak cuMemcpyBatchAsync_v2 /* so that an older driver still gets to say that it is one */
static inline gpu_error gpuUploadAtOnce(void *dst, const void *src, size_t bytes, gpu_stream stream)
{
    CUmemcpyAttributes order = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL};
    CUdeviceptr to = (uintptr_t)dst;
    CUdeviceptr from = (uintptr_t)src;
    size_t first = 0;

    return stream ? cuMemcpyBatchAsync(&to, &from, &bytes, 1, &order, &first, 1, stream)
                  : GPU_ERROR_NOT_SUPPORTED;
}
#define GPU_UPLOADS_AT_ONCE 1
#else
#define gpuUploadAtOnce(dst, src, bytes, stream) \
    ((void)(dst), (void)(src), (void)(bytes), GPU_ERROR_NOT_SUPPORTED)
#define GPU_UPLOADS_AT_ONCE 0
#endif

#define gpuStreamPriorityRange cuCtxGetStreamPriorityRange
#define gpuStreamCreate cuStreamCreateWithPriority
#define gpuStreamDestroy cuStreamDestroy
#define gpuStreamSynchronize cuStreamSynchronize
#define gpuStreamQuery cuStreamQuery
#define GPU_STREAMS_WRITE_WORDS 1
#define gpuStreamWriteWord(stream, word, value) \
    cuStreamWriteValue32(stream, (uintptr_t)(word), value, 0)
#define gpuStreamAwaitFlag(stream, flag, value) \
    cuStreamWaitValue64(stream, (uintptr_t)(flag), value, CU_STREAM_WAIT_VALUE_GEQ)
#define gpuStreamWaitEvent cuStreamWaitEvent
#define gpuStreamAddCallback cuStreamAddCallback
#define gpuEventCreate cuEventCreate
#define gpuEventDestroy cuEventDestroy
#define gpuEventRecord cuEventRecord
#define gpuEventSynchronize cuEventSynchronize
#define gpuEventQuery cuEventQuery
#define gpuEventElapsedTime cuEventElapsedTime

#define gpuModuleLoadData cuModuleLoadData
#define gpuModuleUnload cuModuleUnload
#define gpuModuleGetFunction cuModuleGetFunction
#define gpuModuleGetGlobal(out, bytes, module, name) \
    cuModuleGetGlobal((CUdeviceptr *)(out), bytes, module, name)
#define gpuModuleLaunchKernel cuLaunchKernel

static inline const char *gpu_error_name(gpu_error error)
{
    const char *name = NULL;

    return cuGetErrorName(error, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

static inline const char *gpu_error_text(gpu_error error)
{
    const char *text = NULL;

    return cuGetErrorString(error, &text) == CUDA_SUCCESS ? text : "the driver has no text for it";
}

static inline void gpu_error_forget(gpu_error error)
{
    (void)error;
}

#include "backend/gpu/nvidia.h"

#endif
