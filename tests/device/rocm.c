/* The HIP plugin's pointers and IPC, over an imitation of ROCm that answers as its sources do.
 * HSA has six GPUs. HIP sees five in another order, and prints one bus id for two of them. */
#include "tests/support.h"

#include "backend/gpu/vendor.h"
#include <hsa/hsa_ext_amd.h>

enum { DEVICES = 5, BYTES = 64, NO_AGENT = 0, CPU = 1, GPU = 2, HIDDEN = GPU + DEVICES };
enum { NOT_HIPS = -1, MANAGED = -2 };

static const struct {
    uint32_t domain, slot;
    const char *bus_id;
} gpus[] = {{0, 0xc100, "0000:c1:00.0"}, {1, 0xc100, "0001:c1:00.0"}, {0, 0xc101, "0000:c1:00.1"},
            {0, 0x0a08, "0000:0a:01.0"}, {0, 0x0a09, "0000:0a:01.0"}, {0, 0xd100, NULL}};
static const int gpu_of[DEVICES] = {2, 0, 1, 3, 4};

/* There is one allocation, which each test describes. */
static char memory[BYTES];
static struct rocm {
    hsa_amd_pointer_type_t type;
    uint64_t owner;
    int hip_type, hip_device;
    bool xnack_in_5_6, hsa_fails, no_path;
    int current, arenas, closed;
    bool access[DEVICES][DEVICES];
} rocm;

static uint64_t agent_of(int device)
{
    return GPU + (uint64_t)gpu_of[device];
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
hsa_status_t hsa_amd_pointer_info(const void *address, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *count, hsa_agent_t **agents)
{
    assert_true(address && info->size == sizeof *info && !alloc && !count && !agents);
    info->type = rocm.type;
    if (rocm.type != HSA_EXT_POINTER_TYPE_UNKNOWN) {
        info->agentBaseAddress = memory;
        info->sizeInBytes = BYTES;
        info->agentOwner.handle = rocm.owner;
    }
    return rocm.hsa_fails ? HSA_STATUS_ERROR : HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t asked, void *value)
{
    if (agent.handle == NO_AGENT)
        return HSA_STATUS_ERROR_INVALID_AGENT;
    if (asked == HSA_AGENT_INFO_DEVICE)
        *(hsa_device_type_t *)value =
            agent.handle == CPU ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU;
    else if ((int)asked == HSA_AMD_AGENT_INFO_DOMAIN)
        *(uint32_t *)value = gpus[agent.handle - GPU].domain;
    else if ((int)asked == HSA_AMD_AGENT_INFO_BDFID)
        *(uint32_t *)value = gpus[agent.handle - GPU].slot;
    else
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    return HSA_STATUS_SUCCESS;
}

hipError_t hipDeviceGetPCIBusId(char *text, int size, int device)
{
    (void)snprintf(text, (size_t)size, "%s", gpus[gpu_of[device]].bus_id);
    return hipSuccess;
}

static bool in_arena(void)
{
    const bool known =
        rocm.type != HSA_EXT_POINTER_TYPE_UNKNOWN && rocm.type != HSA_EXT_POINTER_TYPE_LOCKED;
    const bool inside = rocm.hip_type == NOT_HIPS && (known || rocm.xnack_in_5_6);

    rocm.arenas += inside;
    return inside;
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t *found, const void *address)
{
    *found = (hipPointerAttribute_t){.devicePointer = (void *)address};
    if (in_arena()) {
        GPU_MEMORY_TYPE(*found) = hipMemoryTypeDevice;
        return hipSuccess;
    }
    if (rocm.hip_type == NOT_HIPS)
        return hipErrorInvalidValue;
    found->isManaged = rocm.hip_type == MANAGED;
    found->device = rocm.hip_device;
    GPU_MEMORY_TYPE(*found) = found->isManaged ? hipMemoryTypeHost : (hipMemoryType)rocm.hip_type;
    return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *bytes, hipDeviceptr_t address)
{
    const bool arena = in_arena();

    (void)address;
    *base = arena ? (void *)0x100 : memory;
    *bytes = arena ? SIZE_MAX : BYTES;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    *device = rocm.current;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    rocm.current = device;
    return hipSuccess;
}

hipError_t hipPeekAtLastError(void)
{
    return hipSuccess;
}

/* It ignores the flag that asks for peer access. */
hipError_t hipIpcOpenMemHandle(void **opened, hipIpcMemHandle_t handle, unsigned flags)
{
    (void)handle;
    assert_int_equal(flags, hipIpcMemLazyEnablePeerAccess);
    *opened = memory;
    return hipSuccess;
}

hipError_t hipIpcCloseMemHandle(void *opened)
{
    rocm.closed += opened == memory;
    return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *possible, int device, int peer)
{
    *possible = device != peer && !rocm.no_path;
    return hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags)
{
    const bool before = rocm.access[rocm.current][peer];

    assert_true(flags == 0 && peer != rocm.current);
    rocm.access[rocm.current][peer] = true;
    return before ? hipErrorPeerAccessAlreadyEnabled : hipSuccess;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

const dvt_services *dvt_gpu_core =
    &(const dvt_services){davit__fail, davit__heap_alloc, davit__heap_free, davit__setting};

static void given(hsa_amd_pointer_type_t type, uint64_t owner, int hip_type, int hip_device)
{
    dvt_gpu_device_count = DEVICES;
    rocm =
        (struct rocm){.type = type, .owner = owner, .hip_type = hip_type, .hip_device = hip_device};
}

static davit_status locate(dvt_place *place)
{
    return dvt_gpu_memory_ops.locate(place, memory + 8);
}

static void assert_place(davit_memory kind, int device)
{
    dvt_place place;

    assert_ok(locate(&place));
    assert_int_equal(place.memory, kind);
    assert_int_equal(place.device, device);
    assert_ptr_equal(place.base, kind == DAVIT_MEMORY_HOST ? NULL : memory);
    assert_int_equal(place.bytes, kind == DAVIT_MEMORY_HOST ? 0 : BYTES);
}

static void openmp_memory_is_on_its_own_gpu(void **state)
{
    (void)state;
    for (int device = 0; device < 3; device++) {
        given(HSA_EXT_POINTER_TYPE_HSA, agent_of(device), NOT_HIPS, 0);
        assert_place(DAVIT_MEMORY_DEVICE, device);
        assert_int_equal(rocm.arenas, 0);
    }
    given(HSA_EXT_POINTER_TYPE_IPC, agent_of(2), NOT_HIPS, 0);
    assert_place(DAVIT_MEMORY_DEVICE, 2);
}

static void host_memory_is_never_device_memory(void **state)
{
    (void)state;
    for (int xnack = 0; xnack < 2; xnack++) {
        given(HSA_EXT_POINTER_TYPE_UNKNOWN, NO_AGENT, NOT_HIPS, 0);
        rocm.xnack_in_5_6 = xnack;
        assert_place(DAVIT_MEMORY_HOST, -1);
        rocm.type = HSA_EXT_POINTER_TYPE_LOCKED;
        rocm.owner = agent_of(1); /* as the kernel's driver has it */
        assert_place(DAVIT_MEMORY_HOST, -1);
    }
    given(HSA_EXT_POINTER_TYPE_HSA, CPU, NOT_HIPS, 0);
    assert_place(DAVIT_MEMORY_HOST, -1);
}

static void hips_own_memory_is_as_hip_says(void **state)
{
    (void)state;
    for (int device = 0; device < DEVICES; device++) {
        given(HSA_EXT_POINTER_TYPE_HSA, agent_of(device), hipMemoryTypeDevice, device);
        assert_place(DAVIT_MEMORY_DEVICE, device);
    }
    given(HSA_EXT_POINTER_TYPE_HSA, CPU, hipMemoryTypeHost, 1);
    assert_place(DAVIT_MEMORY_PINNED, -1);
    given(HSA_EXT_POINTER_TYPE_UNKNOWN, NO_AGENT, MANAGED, 1);
    assert_place(DAVIT_MEMORY_MANAGED, 1);
    given(HSA_EXT_POINTER_TYPE_UNKNOWN, NO_AGENT, hipMemoryTypeDevice, 2); /* from a pool */
    assert_place(DAVIT_MEMORY_DEVICE, 2);
    given(HSA_EXT_POINTER_TYPE_IPC, agent_of(1), hipMemoryTypeDevice, 2);
    assert_place(DAVIT_MEMORY_DEVICE, 2);
}

static void a_gpu_is_never_guessed(void **state)
{
    const uint64_t owners[] = {HIDDEN, NO_AGENT, agent_of(3), agent_of(4)};
    dvt_place place;

    (void)state;
    for (size_t k = 0; k < sizeof owners / sizeof *owners; k++) {
        given(HSA_EXT_POINTER_TYPE_HSA, owners[k], NOT_HIPS, 0);
        assert_error(locate(&place), DAVIT_ERROR_DEVICE, "let it see the same GPUs");
    }
    rocm.hsa_fails = true;
    assert_error(locate(&place), DAVIT_ERROR_RUNTIME, "asking HSA");
}

static davit_status open_on(int device)
{
    void *opened = NULL;
    const davit_status status =
        dvt_gpu_memory_ops.ipc_open(&opened, (unsigned char[DVT_IPC_BYTES]){0}, device);

    assert_ptr_equal(opened, status == DAVIT_SUCCESS ? memory : NULL);
    assert_int_equal(rocm.closed, status != DAVIT_SUCCESS);
    assert_int_equal(rocm.current, 0);
    return status;
}

static void ipc_enables_peer_access_both_ways(void **state)
{
    const bool none[DEVICES][DEVICES] = {{false}};
    const bool both[DEVICES][DEVICES] = {[1][2] = true, [2][1] = true};

    (void)state;
    given(HSA_EXT_POINTER_TYPE_IPC, NO_AGENT, hipMemoryTypeDevice, 1);
    assert_ok(open_on(1));
    rocm.owner = agent_of(2);
    assert_ok(open_on(2));
    assert_memory_equal(rocm.access, none, sizeof none);
    assert_ok(open_on(1));
    assert_ok(open_on(1));
    assert_memory_equal(rocm.access, both, sizeof both);
    rocm.no_path = true;
    assert_error(open_on(0), DAVIT_ERROR_UNSUPPORTED, "device 0 has no direct path to device 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(openmp_memory_is_on_its_own_gpu),
        cmocka_unit_test(host_memory_is_never_device_memory),
        cmocka_unit_test(hips_own_memory_is_as_hip_says),
        cmocka_unit_test(a_gpu_is_never_guessed),
        cmocka_unit_test(ipc_enables_peer_access_both_ways),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
