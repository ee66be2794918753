/* The CUDA plugin's handling of contexts and errors, over a mock of a driver with three devices. */
#include "tests/support.h"

#include "backend/gpu/vendor.h"

#define DEVICES 3

static struct {
    CUcontext current;
    int retained[DEVICES];
    unsigned flags[DEVICES];
    CUcontext synced;
    CUresult retain_result;
    CUresult sync_result;
    bool access;
    int64_t schedule;
} driver;

static char contexts[DEVICES], own_context; /* the last is on device 1, and is not primary */
static char line[512];

static CUcontext context_of(int device)
{
    return (CUcontext)&contexts[device];
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    driver.retained[device]++;
    *context = context_of(device);
    return driver.retain_result;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
{
    driver.flags[device] = flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = driver.current;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    const char *current = (const char *)driver.current;

    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = current == &own_context ? 1 : (CUdevice)(current - contexts);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    driver.current = context;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode present;
    const CUstreamCaptureMode previous = present;

    present = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    driver.synced = driver.current;
    return driver.sync_result;
}

static CUresult set_access(CUcontext peer, bool access, CUresult already)
{
    const bool before = driver.access;

    assert_ptr_equal(driver.current, context_of(1));
    assert_ptr_equal(peer, context_of(2));
    driver.access = access;
    return before == access ? already : CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    assert_int_equal(flags, 0);
    return set_access(peer, true, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    return set_access(peer, false, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

CUresult cuDeviceCanAccessPeer(int *possible, CUdevice device, CUdevice peer)
{
    *possible = device + peer == 3;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE          ? 2619000
             : attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH  ? 5120
             : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 10
                                                                         : device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    (void)snprintf(pciBusId, (size_t)len, "0000:%02x:00.0", (unsigned)dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    (void)snprintf(name, (size_t)size, "card %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device)
{
    *bytes = (size_t)(80 + device) << 30;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *unused, size_t *total)
{
    *unused = *total = 1;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = "NAME";
    return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = "text";
    return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((format(printf, 2, 3))) static davit_status keep_line(davit_status status,
                                                                    const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return status;
}

static int64_t setting(dvt_setting id)
{
    assert_int_equal(id, DVT_SETTING_SCHEDULE);
    return driver.schedule;
}

const dvt_services *dvt_gpu_core = &(const dvt_services){.fail = keep_line, .setting = setting};
static const dvt_device_ops *const ops = &dvt_gpu_device_ops;

static int open_afresh(void **state)
{
    (void)state;
    memset(&driver, 0, sizeof driver);
    dvt_gpu_device_count = DEVICES;
    dvt_gpu_contexts_open();
    return dvt_gpu_devices_open();
}

static void describing_creates_no_context(void **state)
{
    davit_device_info info = {0};
    bool possible = false;

    (void)state;
    assert_ok(ops->query(&info, 2));
    assert_string_equal(info.name, "card 2");
    assert_string_equal(info.architecture, "sm_102");
    assert_int_equal(info.memory_bytes, INT64_C(82) << 30);
    assert_int_equal(info.peak_bandwidth, INT64_C(3352320000000));
    assert_ok(ops->peer_possible(&possible, 1, 2));
    assert_true(possible);
    assert_memory_equal(driver.retained, ((const int[]){0, 0, 0}), sizeof driver.retained);
}

static void a_thread_without_a_context_gets_none_on_device_0(void **state)
{
    (void)state;
    assert_ok(ops->sync(2));
    assert_ok(ops->sync(2));
    assert_ptr_equal(driver.synced, context_of(2));
    assert_null(driver.current);
    assert_memory_equal(driver.retained, ((const int[]){0, 0, 1}), sizeof driver.retained);
}

static void only_selecting_changes_the_device(void **state)
{
    (void)state;
    assert_ok(ops->select(1));
    assert_ptr_equal(driver.current, context_of(1));
    assert_ok(ops->sync(0));
    assert_ptr_equal(driver.synced, context_of(0));
    assert_ptr_equal(driver.current, context_of(1));
    driver.sync_result = CUDA_ERROR_UNKNOWN;
    assert_int_equal(ops->sync(2), DAVIT_ERROR_RUNTIME);
    assert_ptr_equal(driver.current, context_of(1));
}

static void peer_access_may_be_as_asked_already(void **state)
{
    (void)state;
    for (int step = 0; step < 4; step++) {
        assert_ok(ops->peer_set(1, 2, step < 2));
        assert_int_equal(driver.access, step < 2);
    }
    assert_null(driver.current);
    assert_int_equal(driver.retained[0], 0);
}

static void the_schedule_reaches_used_devices_only(void **state)
{
    (void)state;
    driver.flags[0] = driver.flags[1] = CU_CTX_SCHED_SPIN; /* the program's own choice */
    assert_ok(ops->sync(1));
    assert_int_equal(driver.flags[1], CU_CTX_SCHED_SPIN);
    driver.schedule = 3;
    dvt_gpu_contexts_open();
    assert_ok(ops->sync(1));
    assert_int_equal(driver.flags[1], CU_CTX_SCHED_BLOCKING_SYNC);
    assert_int_equal(driver.flags[0], CU_CTX_SCHED_SPIN);
    driver.schedule = 0;
    dvt_gpu_contexts_open();
    assert_ok(ops->sync(1));
    assert_int_equal(driver.flags[1], CU_CTX_SCHED_AUTO);
}

static void errors_name_the_call_and_say_if_they_last(void **state)
{
    (void)state;
    driver.retain_result = CUDA_ERROR_OUT_OF_MEMORY;
    assert_int_equal(ops->sync(1), DAVIT_ERROR_OUT_OF_MEMORY);
    assert_string_equal(line, "cuDevicePrimaryCtxRetain on device 1 gave NAME (2): text");
    driver.retain_result = CUDA_SUCCESS;
    assert_ok(ops->sync(1));
    driver.sync_result = CUDA_ERROR_INVALID_VALUE;
    assert_int_equal(ops->sync(1), DAVIT_ERROR_RUNTIME);
    assert_string_equal(line, "cuCtxSynchronize on device 1 gave NAME (1): text");
    driver.sync_result = CUDA_ERROR_MISALIGNED_ADDRESS;
    assert_int_equal(ops->sync(1), DAVIT_ERROR_RUNTIME);
    assert_non_null(strstr(line, "(716): text; this error is sticky"));
}

static void only_a_context_of_gcc_directives_is_joined(void **state)
{
    CUcontext own = (CUcontext)&own_context;

    (void)state;
    driver.current = own;
    assert_ok(ops->select(1));
    assert_ptr_equal(driver.current, context_of(1));

    void *plugin = dlopen("libgomp-plugin-nvptx.so.1", RTLD_LAZY);

    if (!plugin)
        skip_because("GCC's offloading is not installed");
    dvt_gpu_contexts_open();
    driver.current = own;
    assert_ok(ops->sync(2));
    assert_ptr_equal(driver.synced, context_of(2));
    assert_ok(ops->select(1));
    assert_ptr_equal(driver.current, own);
    assert_ok(ops->select(0));
    assert_ok(ops->sync(1));
    assert_ptr_equal(driver.synced, own);
    if (plugin) /* the analyser does not know that a failed assertion ends the test */
        dlclose(plugin);
}

#define MOCKED(test) cmocka_unit_test_setup(test, open_afresh)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MOCKED(describing_creates_no_context),
        MOCKED(a_thread_without_a_context_gets_none_on_device_0),
        MOCKED(only_selecting_changes_the_device),
        MOCKED(only_a_context_of_gcc_directives_is_joined),
        MOCKED(peer_access_may_be_as_asked_already),
        MOCKED(the_schedule_reaches_used_devices_only),
        MOCKED(errors_name_the_call_and_say_if_they_last),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
