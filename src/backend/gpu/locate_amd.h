/* What an address is, on AMD's platform. It serves memory.c alone.
 *
 * HIP answers for memory that it did not allocate with one stand-in allocation, its "arena": device
 * memory of device 0, with a size of SIZE_MAX. That is what it says of an OpenMP runtime's memory
 * on any GPU, and up to ROCm 5.6, with HSA_XNACK=1, of every pointer from malloc. Asking also makes
 * the arena, which some releases hang on at exit. So HSA, which lies under both runtimes, is asked
 * first, and HIP only about the rest: HSA cannot tell managed memory from pageable. */
#ifndef DVT_GPU_LOCATE_AMD_H
#define DVT_GPU_LOCATE_AMD_H

#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <strings.h>

static pthread_once_t bus_ids_once = PTHREAD_ONCE_INIT;
static char bus_ids[DVT_MAX_DEVICES][32];

static void read_bus_ids(void)
{
    for (int device = 0; device < dvt_gpu_device_count; device++) {
        GPU_CALL(asked, GPU_NO_DEVICE,
                 gpuDeviceBusId(bus_ids[device], (int)sizeof *bus_ids - 1, device));
    }
}

/* HIP_VISIBLE_DEVICES renumbers HIP's devices and not HSA's agents, so they are matched by their
 * place on the bus. It is -1 unless exactly one device is there. */
static int device_of(hsa_agent_t agent)
{
    uint32_t domain = 0;
    uint32_t slot = 0;
    char bus_id[sizeof *bus_ids];
    int found = -1;
    int matches = 0;

    if (hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_DOMAIN, &domain) ||
        hsa_agent_get_info(agent, (hsa_agent_info_t)HSA_AMD_AGENT_INFO_BDFID, &slot))
        return -1;
    (void)snprintf(bus_id, sizeof bus_id, "%04x:%02x:%02x.%x", domain, slot >> 8 & 0xff,
                   slot >> 3 & 0x1f, slot & 7);
    pthread_once(&bus_ids_once, read_bus_ids);
    for (int device = 0; device < dvt_gpu_device_count; device++) {
        if (strcasecmp(bus_ids[device], bus_id) == 0) {
            found = device;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

/* Finds device memory or pageable memory. `*imported` is for what another process or API owns. */
static gpu_error ask_hsa(dvt_place *place, bool *imported, const void *address)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    hsa_device_type_t owner = HSA_DEVICE_TYPE_GPU; /* one that is hidden has no agent */

    *place = (dvt_place){DAVIT_MEMORY_HOST, -1, NULL, 0};
    if (!address)
        return hipSuccess;
    if (hsa_amd_pointer_info(address, &info, NULL, NULL, NULL))
        return hipErrorUnknown;
    *imported = info.type != HSA_EXT_POINTER_TYPE_HSA;
    if (info.type == HSA_EXT_POINTER_TYPE_UNKNOWN || info.type == HSA_EXT_POINTER_TYPE_LOCKED)
        return hipSuccess;
    if (info.agentOwner.handle &&
        hsa_agent_get_info(info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner))
        return hipErrorUnknown;
    if (owner == HSA_DEVICE_TYPE_GPU)
        *place = (dvt_place){DAVIT_MEMORY_DEVICE,
                             info.agentOwner.handle ? device_of(info.agentOwner) : -1,
                             info.agentBaseAddress, info.sizeInBytes};
    return hipSuccess;
}

/* Leaves `place` alone unless the memory is HIP's own. */
static gpu_error ask_hip(dvt_place *place, void **mapped, const void *address)
{
    hipPointerAttribute_t found = {0};
    hipDeviceptr_t base = NULL;
    size_t bytes = 0;
    davit_memory memory;
    gpu_error error = hipPointerGetAttributes(&found, address);

    if (error == hipErrorInvalidValue) { /* how HIP 5 describes pageable memory */
        gpu_error_forget(error);
        return hipSuccess;
    }
    if (error != hipSuccess)
        return error;
    if (found.isManaged)
        memory = DAVIT_MEMORY_MANAGED;
    else if (GPU_MEMORY_TYPE(found) == hipMemoryTypeDevice)
        memory = DAVIT_MEMORY_DEVICE;
    else if (GPU_MEMORY_TYPE(found) == hipMemoryTypeHost)
        memory = DAVIT_MEMORY_PINNED;
    else
        return hipSuccess;
    error = hipMemGetAddressRange(&base, &bytes, (void *)address);
    if (error != hipSuccess) {
        gpu_error_forget(error);
        base = NULL;
    } else if (bytes == SIZE_MAX) {
        return hipSuccess;
    }
    *place = (dvt_place){memory, found.device, base, bytes};
    *mapped = found.devicePointer;
    return hipSuccess;
}

#define GPU_LOCATE_CALL "asking HSA and HIP about a pointer"
static gpu_error gpu_locate(dvt_place *place, void **mapped, const void *address)
{
    bool imported = false;
    const gpu_error error = ask_hsa(place, &imported, address);

    /* What HIP has imported belongs to the device that opened it, which only HIP knows. */
    if (error != hipSuccess || (place->device >= 0 && !imported))
        return error;
    return ask_hip(place, mapped, address);
}

/* HIP ignored hipIpcMemLazyEnablePeerAccess until late in 2025, so Davit enables the access. */
static int gpu_ipc_peer(const void *opened)
{
    dvt_place place;
    bool imported = false;

    return ask_hsa(&place, &imported, opened) == hipSuccess ? place.device : -1;
}

#endif
