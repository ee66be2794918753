/* Slabs, pointers, the vendor's copy and IPC. */
#include "backend/gpu/vendor.h"
#include <string.h>

#include GPU_LOCATE_HEADER

_Static_assert(sizeof(gpu_ipc_handle) == DVT_IPC_BYTES, "an IPC handle fills its bytes");

static bool mapped_in_place(const void *host, int device)
{
    void *mapped = NULL;

    GPU_CALL(asked, device, gpuHostDevicePointer(&mapped, (void *)host));
    return asked.error == GPU_SUCCESS && mapped == host;
}

/* Write-combined memory may be mapped at another address. Plain pinned memory then stands in. */
static davit_status alloc_pinned(void **slab, size_t bytes, bool write_combined, int device)
{
    if (write_combined) {
        GPU_TRY(device, gpuHostAlloc(slab, bytes, GPU_HOST_SHARED | GPU_HOST_WRITE_COMBINED));
        if (mapped_in_place(*slab, device))
            return DAVIT_SUCCESS;
        GPU_RELEASE(device, gpuHostFree(*slab));
    }
    GPU_TRY(device, gpuHostAlloc(slab, bytes, GPU_HOST_SHARED));
    return DAVIT_SUCCESS;
}

/* Device slabs are plain allocations: those of the vendor's pools cannot be exported. */
static davit_status alloc_slab(void **slab, size_t bytes, davit_memory memory, int device)
{
    void *made = NULL;
    davit_status status = DAVIT_SUCCESS;

    if (memory == DAVIT_MEMORY_DEVICE)
        GPU_TRY(device, gpuMalloc(&made, bytes));
    else if (memory == DAVIT_MEMORY_MANAGED)
        GPU_TRY(device, gpuMallocManaged(&made, bytes));
    else
        status = alloc_pinned(&made, bytes, memory == DAVIT_MEMORY_WRITE_COMBINED, device);
    if (status == DAVIT_SUCCESS)
        *slab = made;
    return status;
}

static void free_slab(void *slab, davit_memory memory, int device)
{
    if (memory == DAVIT_MEMORY_DEVICE || memory == DAVIT_MEMORY_MANAGED)
        GPU_RELEASE(device, gpuFree(slab));
    else
        GPU_RELEASE(device, gpuHostFree(slab));
}

static davit_status locate(dvt_place *place, const void *address)
{
    dvt_place found = {.device = -1};
    void *mapped = NULL;

    GPU_CALL(asked, GPU_NO_DEVICE, gpu_locate(&found, &mapped, address));
    if (asked.error != GPU_SUCCESS) {
        asked.text = GPU_LOCATE_CALL;
        return dvt_gpu_call_fail(&asked, DAVIT_ERROR_RUNTIME, NULL);
    }
    const bool has_device = found.device >= 0 && found.device < dvt_gpu_device_count;

    if (found.memory == DAVIT_MEMORY_PINNED && mapped != address &&
        (mapped || !has_device || !mapped_in_place(address, found.device)))
        found.memory = DAVIT_MEMORY_HOST;
    if (found.memory == DAVIT_MEMORY_DEVICE && found.device < 0)
        return dvt_gpu_core->fail(DAVIT_ERROR_DEVICE,
                                  "%p is on a GPU that the " GPU_BACKEND " back end cannot find; "
                                  "let it see the same GPUs as the runtime that allocated this",
                                  address);
    if (found.memory == DAVIT_MEMORY_DEVICE && !has_device)
        return dvt_gpu_core->fail(DAVIT_ERROR_DEVICE, "%p is on device %d, and Davit uses %d",
                                  address, found.device, dvt_gpu_device_count);
    if (found.memory == DAVIT_MEMORY_HOST || found.memory == DAVIT_MEMORY_PINNED)
        found.device = -1;
    else if (!has_device)
        found.device = 0; /* managed memory that is on no device yet */
    if (found.memory == DAVIT_MEMORY_HOST || !found.base ||
        (uintptr_t)address - (uintptr_t)found.base >= found.bytes) {
        found.base = NULL;
        found.bytes = 0;
    }
    *place = found;
    return DAVIT_SUCCESS;
}

/* Where kernels reach the pinned range at another address, `locate` goes on calling it pageable. */
static davit_status pin(void *base, size_t bytes, int device)
{
    GPU_TRY(device, gpuHostRegister(base, bytes));
    return DAVIT_SUCCESS;
}

static void unpin(void *base, int device)
{
    GPU_RELEASE(device, gpuHostUnregister(base));
}

static davit_status prefetch(const void *address, size_t bytes, bool to_host, dvt_queue queue)
{
    const gpu_attribute paging = GPU_ATTRIBUTE(CONCURRENT_MANAGED_ACCESS, ConcurrentManagedAccess);
    int pages_on_demand = 0;

    /* Other devices move all managed memory at each launch, and refuse the hint. */
    GPU_TRY(GPU_NO_DEVICE, gpuDeviceAttribute(&pages_on_demand, paging, queue.device));
    if (pages_on_demand && bytes)
        GPU_TRY(queue.device, gpuPrefetch(address, bytes, to_host, queue.device, queue.native));
    return DAVIT_SUCCESS;
}

static davit_status copy(void *dst, const void *src, size_t bytes, dvt_queue queue)
{
    GPU_TRY(queue.device, gpuMemcpyAsync(dst, src, bytes, queue.native));
    return DAVIT_SUCCESS;
}

static bool try_upload(void *dst, const void *src, size_t bytes, dvt_queue queue)
{
    GPU_CALL(tried, queue.device, gpuUploadAtOnce(dst, src, bytes, queue.native));
    return tried.error == GPU_SUCCESS;
}

static davit_status ipc_export(unsigned char handle[DVT_IPC_BYTES], void *slab, int device)
{
    gpu_ipc_handle made = {0};

    GPU_TRY(device, gpuIpcExport(&made, slab));
    memcpy(handle, &made, sizeof made);
    return DAVIT_SUCCESS;
}

static void ipc_close(void *slab, int device)
{
    GPU_RELEASE(device, gpuIpcClose(slab));
}

static davit_status give_access(int device, int peer)
{
    bool possible = false;
    const davit_status status = dvt_gpu_device_ops.peer_possible(&possible, device, peer);

    if (status != DAVIT_SUCCESS)
        return status;
    if (!possible)
        return dvt_gpu_core->fail(DAVIT_ERROR_UNSUPPORTED,
                                  "device %d has no direct path to device %d", device, peer);
    return dvt_gpu_device_ops.peer_set(device, peer, true);
}

/* In both directions, since the vendor may give a copy to either device's engine. */
static davit_status join_owner(const void *opened, int device)
{
    const int owner = gpu_ipc_peer(opened);

    if (owner < 0 || owner == device)
        return DAVIT_SUCCESS;
    const davit_status status = give_access(device, owner);
    return status == DAVIT_SUCCESS ? give_access(owner, device) : status;
}

static davit_status ipc_open(void **slab, const unsigned char handle[DVT_IPC_BYTES], int device)
{
    gpu_ipc_handle given;
    void *mapped = NULL;

    memcpy(&given, handle, sizeof given);
    GPU_TRY(device, gpuIpcOpen(&mapped, given));
    const davit_status status = join_owner(mapped, device);
    if (status == DAVIT_SUCCESS)
        *slab = mapped;
    else
        ipc_close(mapped, device);
    return status;
}

const dvt_memory_ops dvt_gpu_memory_ops = {
    .alloc = alloc_slab,
    .free = free_slab,
    .locate = locate,
    .pin = pin,
    .unpin = unpin,
    .prefetch = prefetch,
    .copy = copy,
    .try_upload = GPU_UPLOADS_AT_ONCE ? try_upload : NULL,
    .ipc_export = ipc_export,
    .ipc_open = ipc_open,
    .ipc_close = ipc_close,
};
