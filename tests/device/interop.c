/* Davit beside a program's own calls of the CUDA runtime. It also runs on HIP's NVIDIA platform. */
#include "work.h"

#include <cuda_runtime_api.h>
#include <pthread.h>

#define BYTES ((size_t)1 << 20)

#define assert_cuda(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

static void need_nvidia(void)
{
    davit_device_info info = {.size = sizeof info};

    assert_ok(davit_device_query(&info, 0));
    if (strncmp(info.architecture, "sm_", 3) != 0)
        skip_because("the device is not NVIDIA's");
}

static int leave_clean(void **state)
{
    finalize_and_balance(state);
    const cudaError_t error = cudaGetLastError();

    /* Beside another vendor's device, the runtime has only its lack of a driver to report. */
    if (error != cudaErrorInsufficientDriver && error != cudaErrorNoDevice)
        assert_cuda(error);
    return 0;
}

static davit_pointer_info check_kind(const void *address, davit_memory memory)
{
    const bool on_host = memory == DAVIT_MEMORY_PINNED || memory == DAVIT_MEMORY_HOST;
    davit_pointer_info info = {.size = sizeof info};

    assert_ok(davit_pointer_query(&info, address));
    assert_int_equal(info.memory, memory);
    assert_int_equal(info.device, on_host ? -1 : 0);
    assert_false(info.owned);
    return info;
}

/* Writes through a kernel of Davit's, and reads through the runtime. */
static void check_usable(void *memory)
{
    const int32_t value = 7;
    const int64_t count = 4;
    int32_t found[4] = {0};
    davit_view view;

    assert_ok(davit_memcpy(memory, found, sizeof found, NULL));
    assert_ok(davit_view_init(&view, memory, DAVIT_TYPE_INT32, 1, &count));
    assert_ok(davit_view_slice(&view, &view, 0, 1, 2, 2));
    assert_ok(davit_fill(&view, &value, DAVIT_TYPE_INT32, NULL));
    assert_cuda(cudaMemcpy(found, memory, sizeof found, cudaMemcpyDefault));
    assert_memory_equal(found, ((const int32_t[]){0, 7, 0, 7}), sizeof found);
    assert_error(davit_free(memory, NULL), DAVIT_ERROR_POINTER, "davit_free");
}

static void check_allocation(char *base, davit_memory memory)
{
    const davit_pointer_info info = check_kind(base + 1000, memory);

    assert_ptr_equal(info.base, base);
    assert_int_equal(info.bytes, BYTES);
    check_usable(base + 256);
    assert_error(davit_memset(base + 1, 0, BYTES, NULL), DAVIT_ERROR_BOUNDS, "davit_memset");
}

static void takes_foreign_device_memory(void **state)
{
    void *memory;

    (void)state;
    need_nvidia();
    assert_cuda(cudaMalloc(&memory, BYTES));
    check_allocation(memory, DAVIT_MEMORY_DEVICE);
    assert_cuda(cudaFree(memory));
}

static void takes_foreign_pinned_memory(void **state)
{
    void *memory;

    (void)state;
    need_nvidia();
    assert_cuda(cudaMallocHost(&memory, BYTES));
    check_allocation(memory, DAVIT_MEMORY_PINNED);
    assert_cuda(cudaFreeHost(memory));
}

static void takes_foreign_managed_memory(void **state)
{
    void *memory;

    (void)state;
    need_nvidia();
    assert_cuda(cudaMallocManaged(&memory, BYTES, cudaMemAttachGlobal));
    check_allocation(memory, DAVIT_MEMORY_MANAGED);
    assert_cuda(cudaFree(memory));
}

static void takes_memory_of_the_vendors_pool(void **state)
{
    void *memory;

    (void)state;
    need_nvidia();
    assert_cuda(cudaMallocAsync(&memory, BYTES, NULL));
    check_kind((char *)memory + 1000, DAVIT_MEMORY_DEVICE);
    check_usable(memory);
    assert_ok(davit_memset(memory, 0, BYTES, NULL));
    assert_cuda(cudaFreeAsync(memory, NULL));
}

static void follows_a_foreign_registration(void **state)
{
    _Alignas(4096) static char memory[BYTES];
    void *mapped;

    (void)state;
    need_nvidia();
    check_kind(memory, DAVIT_MEMORY_HOST);
    assert_cuda(cudaHostRegister(memory, BYTES, cudaHostRegisterDefault));
    assert_cuda(cudaHostGetDevicePointer(&mapped, memory, 0));
    check_kind(memory + 1000, mapped == memory ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST);
    check_usable(memory);
    assert_cuda(cudaHostUnregister(memory));
    check_kind(memory, DAVIT_MEMORY_HOST);
}

static void *classify(void *address)
{
    static davit_pointer_info info = {.size = sizeof info};

    return davit_pointer_query(&info, address) == DAVIT_SUCCESS ? &info : NULL;
}

static void a_thread_without_a_context_classifies(void **state)
{
    void *memory[2];

    (void)state;
    need_nvidia();
    assert_cuda(cudaMalloc(&memory[DAVIT_MEMORY_DEVICE], BYTES));
    assert_cuda(cudaMallocHost(&memory[DAVIT_MEMORY_PINNED], BYTES));
    for (int kind = 0; kind < 2; kind++) {
        pthread_t thread;
        void *info;

        assert_int_equal(pthread_create(&thread, NULL, classify, memory[kind]), 0);
        assert_int_equal(pthread_join(thread, &info), 0);
        assert_non_null(info);
        assert_int_equal(((const davit_pointer_info *)info)->memory, kind);
        assert_ptr_equal(((const davit_pointer_info *)info)->base, memory[kind]);
    }
    assert_cuda(cudaFree(memory[DAVIT_MEMORY_DEVICE]));
    assert_cuda(cudaFreeHost(memory[DAVIT_MEMORY_PINNED]));
}

static void the_runtime_knows_davits_memory(void **state)
{
    static const enum cudaMemoryType types[] = {[DAVIT_MEMORY_DEVICE] = cudaMemoryTypeDevice,
                                                [DAVIT_MEMORY_PINNED] = cudaMemoryTypeHost,
                                                [DAVIT_MEMORY_HOST] = cudaMemoryTypeUnregistered,
                                                [DAVIT_MEMORY_MANAGED] = cudaMemoryTypeManaged,
                                                [DAVIT_MEMORY_WRITE_COMBINED] = cudaMemoryTypeHost};

    (void)state;
    need_nvidia();
    assert_cuda(cudaSetDevice(0));
    for (size_t kind = 0; kind < sizeof types / sizeof *types; kind++) {
        struct cudaPointerAttributes found;
        void *memory;

        assert_ok(davit_alloc(&memory, 1000, (davit_memory)kind, NULL));
        assert_cuda(cudaPointerGetAttributes(&found, memory));
        assert_int_equal(found.type, types[kind]);
        if (kind != DAVIT_MEMORY_HOST)
            assert_ptr_equal(found.devicePointer, memory);
    }
}

/* Queues, behind a pause, the runtime's write of 1 to a byte that is 0 until then. */
static unsigned char *write_late(cudaStream_t native)
{
    static int pauses;
    unsigned char *byte;

    assert_ok(DAVIT_ALLOC(&byte, 1, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_memset(byte, 0, 1, NULL));
    assert_cuda(cudaLaunchHostFunc(native, slowly_append_1, &pauses));
    assert_cuda(cudaMemsetAsync(byte, 1, 1, native));
    return byte;
}

static int read_byte(const unsigned char *byte, davit_stream stream)
{
    unsigned char found = 9;

    assert_ok(davit_memcpy(&found, byte, 1, stream));
    return found;
}

static void runs_after_the_default_stream(void **state)
{
    (void)state;
    need_nvidia();
    assert_int_equal(read_byte(write_late(NULL), NULL), 1);
    assert_int_equal(read_byte(write_late(NULL), DAVIT_STREAM_DEFAULT), 1);
}

static void adopts_a_stream_and_leaves_it_alive(void **state)
{
    cudaStream_t native;
    davit_stream stream;

    (void)state;
    need_nvidia();
    assert_cuda(cudaStreamCreateWithFlags(&native, cudaStreamNonBlocking));
    assert_ok(davit_stream_adopt(&stream, native));
    assert_int_equal(read_byte(write_late(native), stream), 1);
    assert_ok(davit_finalize());
    assert_cuda(cudaStreamQuery(native));
    assert_cuda(cudaStreamDestroy(native));
}

static void hands_out_native_handles(void **state)
{
    const davit_stream_options urgent = {.size = sizeof urgent, .priority = 1000};
    davit_stream stream;
    void *native;
    void *native_event;
    unsigned flags;
    int priorities[3];

    (void)state;
    need_nvidia();
    assert_ok(davit_stream_create(&stream, &urgent));
    assert_ok(davit_stream_native(&native, stream));
    assert_cuda(cudaStreamGetFlags(native, &flags));
    assert_int_equal(flags, cudaStreamNonBlocking);
    assert_cuda(cudaDeviceGetStreamPriorityRange(&priorities[0], &priorities[1]));
    assert_cuda(cudaStreamGetPriority(native, &priorities[2]));
    assert_int_equal(priorities[2], priorities[1]);

    /* The runtime records Davit's event, and Davit waits for that record. */
    davit_event event = new_event(false);
    davit_stream other = new_stream();
    const unsigned char *byte = write_late(native);

    assert_ok(davit_event_native(&native_event, event));
    assert_cuda(cudaEventRecord(native_event, native));
    assert_ok(davit_stream_wait(other, event));
    assert_int_equal(read_byte(byte, other), 1);
}

static void selects_the_runtimes_device_and_schedule(void **state)
{
    unsigned flags;
    int device = -1;

    (void)state;
    assert_ok(davit_setting_set("SCHEDULE", "sleep"));
    need_nvidia();
    assert_ok(davit_device_set(device_count() - 1));
    assert_cuda(cudaGetDevice(&device));
    assert_cuda(cudaGetDeviceFlags(&flags));
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("SCHEDULE", NULL));
    assert_int_equal(device, device_count() - 1);
    assert_int_equal(flags & cudaDeviceScheduleMask, cudaDeviceScheduleBlockingSync);
    assert_ok(davit_device_set(0));
}

static void leaves_no_error_of_its_own(void **state)
{
    void *memory;

    (void)state;
    need_nvidia();
    assert_error(davit_alloc(&memory, (size_t)1 << 44, DAVIT_MEMORY_DEVICE, NULL),
                 DAVIT_ERROR_OUT_OF_MEMORY, "davit_alloc");
    check_kind(&memory, DAVIT_MEMORY_HOST);
    if (device_count() > 1 && peer_info(0, 1).possible) {
        assert_cuda(cudaDeviceEnablePeerAccess(1, 0));
        assert_ok(davit_peer_enable(0, 1));
    }
    assert_cuda(cudaGetLastError());
}

static void leaves_the_programs_error_alone(void **state)
{
    void *memory;
    bool done;

    (void)state;
    need_nvidia();
    assert_int_equal(cudaSetDevice(1000), cudaErrorInvalidDevice);
    assert_ok(davit_alloc(&memory, BYTES, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_memset(memory, 1, BYTES, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_stream_query(&done, DAVIT_STREAM_DEFAULT));
    assert_int_equal(read_byte(memory, NULL), 1);
    assert_int_equal(cudaGetLastError(), cudaErrorInvalidDevice);
}

static void starts_again_after_a_reset(void **state)
{
    (void)state;
    need_nvidia();
    assert_int_equal(read_byte(write_late(NULL), NULL), 1);
    assert_ok(davit_finalize());
    assert_cuda(cudaDeviceReset());
    assert_int_equal(read_byte(write_late(NULL), NULL), 1);
}

#define CLEAN(test) cmocka_unit_test_teardown(test, leave_clean)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLEAN(takes_foreign_device_memory),
        CLEAN(takes_foreign_pinned_memory),
        CLEAN(takes_foreign_managed_memory),
        CLEAN(takes_memory_of_the_vendors_pool),
        CLEAN(follows_a_foreign_registration),
        CLEAN(a_thread_without_a_context_classifies),
        CLEAN(the_runtime_knows_davits_memory),
        CLEAN(runs_after_the_default_stream),
        CLEAN(adopts_a_stream_and_leaves_it_alive),
        CLEAN(hands_out_native_handles),
        CLEAN(selects_the_runtimes_device_and_schedule),
        CLEAN(leaves_no_error_of_its_own),
        CLEAN(leaves_the_programs_error_alone),
        CLEAN(starts_again_after_a_reset),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
