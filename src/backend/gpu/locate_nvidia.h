/* What an address is, on NVIDIA's platform. It serves memory.c alone. */
#ifndef DVT_GPU_LOCATE_NVIDIA_H
#define DVT_GPU_LOCATE_NVIDIA_H

/* Describes an address as the vendor does, without creating a context. For pinned memory, `device`
 * is the one that pinned it, and `*mapped` is its address in kernels, or NULL where unknown. */
#define GPU_LOCATE_CALL "cuPointerGetAttributes"
static inline gpu_error gpu_locate(dvt_place *place, void **mapped, const void *address)
{
    unsigned type = 0;
    unsigned managed = 0;
    CUpointer_attribute asked[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    void *answers[] = {&type,         &managed,      &place->device, (void *)&place->base,
                       &place->bytes, (void *)mapped};
    CUcontext current = NULL;
    CUresult error = cuCtxGetCurrent(&current);

    /* The last answer depends on the current context. */
    if (error == CUDA_SUCCESS)
        error = cuPointerGetAttributes(current ? 6 : 5, asked, answers, (uintptr_t)address);
    if (managed)
        place->memory = DAVIT_MEMORY_MANAGED;
    else if (type == CU_MEMORYTYPE_DEVICE)
        place->memory = DAVIT_MEMORY_DEVICE;
    else
        place->memory = type == CU_MEMORYTYPE_HOST ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST;
    if (error == CUDA_ERROR_INVALID_VALUE || error == CUDA_ERROR_INVALID_CONTEXT)
        return GPU_SUCCESS; /* an address that the driver does not know */
    return GPU_FROM_DRIVER(error);
}

/* The device that owns memory just opened through IPC, if the caller must enable peer access to
 * it, or else -1. CUDA enables it by itself. */
static inline int gpu_ipc_peer(const void *opened)
{
    (void)opened;
    return -1;
}

#endif
