/* Devices and peers. */
#include "work.h"

#include <limits.h>
#include <pthread.h>

static int current_device(void)
{
    int device = -1;

    assert_ok(davit_device_get(&device));
    return device;
}

static void selects_each_device(void **state)
{
    (void)state;
    assert_int_equal(current_device(), 0);
    for (int device = device_count() - 1; device >= 0; device--) {
        assert_ok(davit_device_set(device));
        assert_int_equal(current_device(), device);
        assert_ok(davit_device_sync());
    }
}

static void refuses_numbers_out_of_range(void **state)
{
    const int bad[] = {-1, device_count(), INT_MAX, INT_MIN};
    davit_device_info info = {.size = sizeof info};
    davit_peer_info access = {.size = sizeof access};
    size_t bytes = 7;

    (void)state;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        assert_error(davit_device_set(bad[i]), DAVIT_ERROR_DEVICE, "no device");
        assert_error(davit_device_query(&info, bad[i]), DAVIT_ERROR_DEVICE, "no device");
        assert_error(davit_device_query_memory(&bytes, NULL, bad[i]), DAVIT_ERROR_DEVICE,
                     "no device");
        assert_error(davit_peer_query(&access, bad[i], 0), DAVIT_ERROR_DEVICE, "no device");
        assert_error(davit_peer_query(&access, 0, bad[i]), DAVIT_ERROR_DEVICE, "no device");
        assert_error(davit_peer_enable(0, bad[i]), DAVIT_ERROR_DEVICE, "no device");
        assert_error(davit_peer_disable(bad[i], 0), DAVIT_ERROR_DEVICE, "no device");
    }
    assert_int_equal(bytes, 7);
    assert_int_equal(current_device(), 0);
}

static void refuses_missing_outputs(void **state)
{
    davit_device_info unsized = {0};

    (void)state;
    assert_error(davit_device_count(NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_device_get(NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_device_query(NULL, 0), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_device_query(&unsized, 0), DAVIT_ERROR_ARGUMENT, "size");
}

static void check_gpu_figures(const davit_device_info *info)
{
    print_message("%s, %s: %lld Hz, memory at %lld Hz and %lld B/s\n", info->name,
                  info->architecture, (long long)info->clock_hz, (long long)info->memory_clock_hz,
                  (long long)info->peak_bandwidth);
    assert_true(!strncmp(info->architecture, "sm_", 3) || !strncmp(info->architecture, "gfx", 3));
    assert_null(strchr(info->architecture, ':'));
    assert_in_range(info->clock_hz, 100000000, 10000000000);
    assert_in_range(info->peak_bandwidth, 1000000000, 100000000000000);
    assert_in_range(info->shared_bytes, 1 << 14, 1 << 20);
    assert_in_range(info->warp_size, 32, 64);
    assert_true(info->cache_bytes > 0);
    for (int axis = 0; axis < 3; axis++) {
        assert_in_range(info->max_block[axis], 64, info->max_block_threads);
        assert_true(info->max_grid[axis] >= 65535);
    }
}

static void describes_a_device(void **state)
{
    davit_device_info info = {.size = sizeof info};
    size_t unused = 0;
    size_t total = 0;

    (void)state;
    assert_ok(davit_device_query(&info, 0));
    assert_int_equal(info.size, sizeof info);
    assert_in_range(strnlen(info.name, sizeof info.name), 1, sizeof info.name - 1);
    assert_true(info.architecture[0] && info.processors > 0);
    assert_ok(davit_device_query_memory(&unused, &total, 0));
    assert_in_range(unused, 1, total);
    assert_in_range(total, info.memory_bytes / 10 * 9, info.memory_bytes);
    assert_ok(davit_device_query_memory(NULL, NULL, 0));
    if (on_gpu())
        check_gpu_figures(&info);
}

static void fills_only_an_older_callers_part(void **state)
{
    davit_device_info info = {.size = offsetof(davit_device_info, processors), .processors = -5};

    (void)state;
    assert_ok(davit_device_query(&info, 0));
    assert_true(info.memory_bytes > 0);
    assert_int_equal(info.processors, -5);
}

/* The thread has made no call before, and leaves the device that it found in `*device`. */
static void *use_default_device(void *device)
{
    davit_stream stream;
    size_t total;

    if (davit_stream_create(&stream, NULL) || davit_stream_destroy(stream) ||
        davit_device_query_memory(NULL, &total, 0) || davit_device_get(device))
        print_error("%s\n", davit_last_error());
    return NULL;
}

static void a_new_thread_has_the_first_choice(void **state)
{
    const int last = device_count() - 1;
    int found = -1;
    pthread_t thread;

    (void)state;
    assert_ok(davit_device_set(last));
    assert_ok(davit_device_set(0));
    assert_int_equal(pthread_create(&thread, NULL, use_default_device, &found), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(found, last);
    assert_int_equal(current_device(), 0);
}

static void work_elsewhere_keeps_the_device(void **state)
{
    size_t total;

    (void)state;
    need_two_devices();
    davit_stream stream = new_stream();

    assert_ok(davit_device_set(1));
    assert_ok(davit_device_query_memory(NULL, &total, 0));
    assert_ok(davit_stream_sync(stream));
    assert_ok(davit_stream_destroy(stream));
    assert_int_equal(current_device(), 1);
}

static void sync_waits_for_every_stream(void **state)
{
    int first = 0;
    int second = 0;

    (void)state;
    assert_ok(davit_stream_call(new_stream(), slowly_append_1, &first));
    assert_ok(davit_stream_call(new_stream(), slowly_append_1, &second));
    assert_ok(davit_device_sync());
    assert_int_equal(first, 1);
    assert_int_equal(second, 1);
}

static void waits_under_every_schedule(void **state)
{
    static const char *const schedules[] = {"spin", "yield", "sleep", "auto"};

    (void)state;
    for (size_t i = 0; i < sizeof schedules / sizeof *schedules; i++) {
        int number = 0;

        assert_ok(davit_setting_set("SCHEDULE", schedules[i]));
        davit_stream stream = new_stream();
        davit_event event = new_event(false);

        assert_ok(davit_stream_call(stream, slowly_append_1, &number));
        assert_ok(davit_event_record(event, stream));
        assert_ok(davit_event_sync(event));
        assert_int_equal(number, 1);
        assert_ok(davit_finalize());
    }
    assert_ok(davit_setting_set("SCHEDULE", NULL));
}

static bool has_access(int device, int peer)
{
    return peer_info(device, peer).enabled;
}

static void a_device_is_its_own_peer(void **state)
{
    (void)state;
    assert_error(davit_peer_query(NULL, 0, 0), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_true(peer_info(0, 0).possible);
    assert_ok(davit_peer_enable(0, 0));
    assert_true(has_access(0, 0));
}

static void peer_access_is_one_way_and_repeatable(void **state)
{
    (void)state;
    need_two_devices();
    if (!peer_info(0, 1).possible)
        skip_because("device 0 has no path to device 1");
    assert_false(has_access(0, 1));
    assert_ok(davit_peer_disable(0, 1));
    assert_ok(davit_peer_enable(0, 1));
    assert_ok(davit_peer_enable(0, 1));
    assert_true(has_access(0, 1));
    assert_false(has_access(1, 0));
    assert_ok(davit_peer_disable(0, 1));
    assert_ok(davit_peer_disable(0, 1));
    assert_false(has_access(0, 1));
    assert_int_equal(current_device(), 0);
}

static void refuses_a_peer_without_a_path(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("CHECK_PEERS", "none"));
    assert_ok(davit_setting_set("BACKEND", "check"));
    assert_ok(davit_setting_set("CHECK_DEVICES", "2"));
    assert_false(peer_info(0, 1).possible);
    assert_error(davit_peer_enable(0, 1), DAVIT_ERROR_UNSUPPORTED, "no direct path");
    assert_false(has_access(0, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(selects_each_device),
        FRESH(refuses_numbers_out_of_range),
        FRESH(refuses_missing_outputs),
        FRESH(describes_a_device),
        FRESH(fills_only_an_older_callers_part),
        FRESH(a_new_thread_has_the_first_choice),
        FRESH(work_elsewhere_keeps_the_device),
        FRESH(sync_waits_for_every_stream),
        FRESH(waits_under_every_schedule),
        FRESH(a_device_is_its_own_peer),
        FRESH(peer_access_is_one_way_and_repeatable),
        FRESH(refuses_a_peer_without_a_path), /* last: its settings stay */
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
