/* The names of the HIP plugin, for HIP 5.2 and later on either of its platforms. */
#ifndef DVT_GPU_MAP_HIP_H
#define DVT_GPU_MAP_HIP_H

#include <hip/hip_runtime_api.h>

#define GPU_BACKEND "hip"

typedef hipError_t gpu_error;
typedef hipEvent_t gpu_event;
typedef hipFunction_t gpu_function;
typedef hipIpcMemHandle_t gpu_ipc_handle;
typedef hipModule_t gpu_module;
typedef hipStream_t gpu_stream;
typedef hipDeviceAttribute_t gpu_attribute;

#define GPU_SUCCESS hipSuccess
#define GPU_ERROR_NOT_FOUND hipErrorNotFound
#define GPU_ERROR_NOT_READY hipErrorNotReady
#define GPU_ERROR_NOT_SUPPORTED hipErrorNotSupported
#define GPU_ERROR_OUT_OF_MEMORY hipErrorOutOfMemory
#define GPU_ERROR_PEER_ENABLED hipErrorPeerAccessAlreadyEnabled
#define GPU_ERROR_PEER_NOT_ENABLED hipErrorPeerAccessNotEnabled
#define GPU_ERROR_PEER_UNSUPPORTED hipErrorPeerAccessUnsupported

#define GPU_ATTRIBUTE(cuda, hip) hipDeviceAttribute##hip
#define GPU_SCHEDULES                                                     \
    hipDeviceScheduleAuto, hipDeviceScheduleSpin, hipDeviceScheduleYield, \
        hipDeviceScheduleBlockingSync
#define GPU_EVENT_SLEEP hipEventBlockingSync
#define GPU_EVENT_UNTIMED hipEventDisableTiming
/* Coherent, since kernels wait on flags in it. */
#define GPU_HOST_SHARED (hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent)
#define GPU_HOST_WRITE_COMBINED hipHostMallocWriteCombined
#define GPU_LAUNCH_BUFFER HIP_LAUNCH_PARAM_BUFFER_POINTER
#define GPU_LAUNCH_SIZE HIP_LAUNCH_PARAM_BUFFER_SIZE
#define GPU_LAUNCH_END HIP_LAUNCH_PARAM_END
#define GPU_STREAM_NON_BLOCKING hipStreamNonBlocking

#define gpuInit hipInit
#define gpuDeviceCount hipGetDeviceCount
#define gpuDeviceAttribute hipDeviceGetAttribute
#define gpuDeviceBusId hipDeviceGetPCIBusId
#define gpuDeviceName hipDeviceGetName
#define gpuDeviceTotalMem hipDeviceTotalMem
#define gpuDeviceSchedule(device, flags) hipSetDeviceFlags(flags)
#define gpuDeviceSynchronize hipDeviceSynchronize
#define gpuPeerPossible hipDeviceCanAccessPeer
#define gpuPeerEnable(peer, context) hipDeviceEnablePeerAccess(peer, 0)
#define gpuPeerDisable(peer, context) hipDeviceDisablePeerAccess(peer)

#define gpuMemGetInfo hipMemGetInfo
#define gpuMalloc hipMalloc
#define gpuMallocManaged(out, bytes) hipMallocManaged(out, bytes, hipMemAttachGlobal)
#define gpuFree hipFree
#define gpuHostAlloc hipHostMalloc
#define gpuHostFree hipHostFree
#define gpuHostRegister(base, bytes) \
    hipHostRegister(base, bytes, hipHostRegisterPortable | hipHostRegisterMapped)
#define gpuHostUnregister hipHostUnregister
#define gpuHostDevicePointer(out, host) hipHostGetDevicePointer(out, host, 0)
#define gpuMemcpyAsync(dst, src, bytes, stream) \
    hipMemcpyAsync(dst, src, bytes, hipMemcpyDefault, stream)
#define GPU_UPLOADS_AT_ONCE 0
#define gpuUploadAtOnce(dst, src, bytes, stream) \
    ((void)(dst), (void)(src), (void)(bytes), hipErrorNotSupported)
#define gpuIpcExport hipIpcGetMemHandle
#define gpuIpcOpen(out, handle) hipIpcOpenMemHandle(out, handle, hipIpcMemLazyEnablePeerAccess)
#define gpuIpcClose hipIpcCloseMemHandle
#define gpuPrefetch(address, bytes, to_host, device, stream) \
    hipMemPrefetchAsync(address, bytes, (to_host) ? hipCpuDeviceId : (device), stream)

#define gpuStreamPriorityRange hipDeviceGetStreamPriorityRange
#define gpuStreamCreate hipStreamCreateWithPriority
#define gpuStreamDestroy hipStreamDestroy
#define gpuStreamSynchronize hipStreamSynchronize
#define gpuStreamQuery hipStreamQuery
#define GPU_STREAMS_WRITE_WORDS 0 /* HIP calls that a beta */
#define gpuStreamWriteWord(stream, word, value) hipErrorNotSupported
#ifdef __HIP_PLATFORM_NVIDIA__
#define gpuStreamAwaitFlag(stream, flag, value) \
    GPU_FROM_DRIVER(cuStreamWaitValue64(stream, (uintptr_t)(flag), value, CU_STREAM_WAIT_VALUE_GEQ))
#else
#define gpuStreamAwaitFlag(stream, flag, value)       \
    hipErrorNotSupported /* AMD's needs signal memory \
                          */
#endif
#define gpuStreamWaitEvent hipStreamWaitEvent
#define gpuStreamAddCallback hipStreamAddCallback
#define gpuEventCreate hipEventCreateWithFlags
#define gpuEventDestroy hipEventDestroy
#define gpuEventRecord hipEventRecord
#define gpuEventSynchronize hipEventSynchronize
#define gpuEventQuery hipEventQuery
#define gpuEventElapsedTime hipEventElapsedTime

#define gpuModuleLoadData hipModuleLoadData
#define gpuModuleUnload hipModuleUnload
#define gpuModuleGetFunction hipModuleGetFunction
#define gpuModuleGetGlobal(out, bytes, module, name) \
    hipModuleGetGlobal((hipDeviceptr_t *)(out), bytes, module, name)
#define gpuModuleLaunchKernel hipModuleLaunchKernel

#define gpu_error_name hipGetErrorName
#define gpu_error_text hipGetErrorString

/* Takes back what one of our calls left as the thread's last error. Any other is the program's. */
static inline void gpu_error_forget(gpu_error error)
{
    if (hipPeekAtLastError() == error)
        (void)hipGetLastError();
}

#if defined(__HIP_PLATFORM_NVIDIA__)
#define GPU_FROM_DRIVER hipCUResultTohipError
#include "backend/gpu/nvidia.h"
#else
#if HIP_VERSION_MAJOR >= 6
#define GPU_MEMORY_TYPE(attributes) ((attributes).type)
#else
#define GPU_MEMORY_TYPE(attributes) ((attributes).memoryType)
#endif
#include "backend/gpu/amd.h"
#endif

#endif
