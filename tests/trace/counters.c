/* Counters of copies by direction. */
#include "files.h"

static void check_count(davit_direction direction, int64_t copies, int64_t bytes)
{
    davit_counter_info info = {.size = sizeof info};

    assert_ok(davit_counter_query(&info, direction));
    if (info.copies != copies || info.bytes != bytes)
        fail_msg("direction %d has %lld copies of %lld bytes, not %lld of %lld", (int)direction,
                 (long long)info.copies, (long long)info.bytes, (long long)copies,
                 (long long)bytes);
}

static char *allocate(davit_memory memory)
{
    char *made;

    assert_ok(DAVIT_ALLOC(&made, 1024, memory, NULL));
    assert_ok(davit_memset(made, 0, 1024, NULL));
    return made;
}

static void counts_each_direction(void **state)
{
    char *device = allocate(DAVIT_MEMORY_DEVICE);
    char *managed = allocate(DAVIT_MEMORY_MANAGED);
    char *pinned = allocate(DAVIT_MEMORY_PINNED);
    char pageable[1024] = {0};

    (void)state;
    assert_ok(davit_memcpy(pinned, pageable, 1, NULL));
    assert_ok(davit_memcpy(device, pageable, 20, NULL));
    assert_ok(davit_memcpy(device, pinned, 300, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_memcpy(pageable, device, 4, NULL));
    assert_ok(davit_memcpy(managed, device, 50, NULL));
    assert_ok(davit_memcpy(device, pinned, 0, NULL));
    assert_error(davit_memcpy(device + 1000, pinned, 100, NULL), DAVIT_ERROR_BOUNDS,
                 "davit_memcpy");
    check_count(DAVIT_DIRECTION_HOST_TO_HOST, 1, 1);
    check_count(DAVIT_DIRECTION_HOST_TO_DEVICE, 2, 320);
    check_count(DAVIT_DIRECTION_DEVICE_TO_HOST, 1, 4);
    check_count(DAVIT_DIRECTION_DEVICE_TO_DEVICE, 1, 50);
    check_count(DAVIT_DIRECTION_PEER, 0, 0);
    assert_ok(davit_counter_reset());
    check_count(DAVIT_DIRECTION_HOST_TO_DEVICE, 0, 0);
}

static void counts_a_staged_copy_once_by_what_it_writes(void **state)
{
    const int64_t count = 100;
    double pageable[100] = {0};
    davit_view dst;
    davit_view src;

    (void)state;
    assert_ok(davit_view_init(&dst, allocate(DAVIT_MEMORY_DEVICE), DAVIT_TYPE_FLOAT, 1, &count));
    assert_ok(davit_view_init(&src, pageable, DAVIT_TYPE_DOUBLE, 1, &count));
    assert_ok(davit_view_slice(&dst, &dst, 0, 99, 100, -1));
    assert_ok(davit_copy(&dst, &src, NULL));
    check_count(DAVIT_DIRECTION_HOST_TO_DEVICE, 1, 400);
    check_count(DAVIT_DIRECTION_HOST_TO_HOST, 0, 0);
    check_count(DAVIT_DIRECTION_DEVICE_TO_DEVICE, 0, 0);
}

static void counts_copies_between_devices(void **state)
{
    (void)state;
    need_two_devices();
    const char *here = allocate(DAVIT_MEMORY_DEVICE);

    assert_ok(davit_device_set(1));
    assert_ok(davit_memcpy(allocate(DAVIT_MEMORY_DEVICE), here, 64, NULL));
    check_count(DAVIT_DIRECTION_PEER, 1, 64);
    check_count(DAVIT_DIRECTION_DEVICE_TO_DEVICE, 0, 0);
}

static void can_be_off_or_printed(void **state)
{
    char bytes[2][8] = {{0}};

    (void)state;
    assert_ok(davit_setting_set("LOG_FILE", "out"));
    assert_ok(davit_setting_set("COUNTERS", "off"));
    assert_ok(davit_memcpy(bytes[0], bytes[1], 5, NULL));
    assert_ok(davit_setting_set("COUNTERS", "print"));
    assert_ok(davit_memcpy(bytes[0], bytes[1], 8, NULL));
    assert_ok(davit_finalize());
    assert_occurs(contents("out.7.log"), " counter: host to host: 1 copies, 8 bytes\n", 1);
    check_count(DAVIT_DIRECTION_HOST_TO_HOST, 0, 0);
}

static void refuses_bad_arguments(void **state)
{
    davit_counter_info info = {.size = sizeof info};

    (void)state;
    assert_error(davit_counter_query(NULL, DAVIT_DIRECTION_PEER), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_counter_query(&info, (davit_direction)5), DAVIT_ERROR_ARGUMENT, "5 is not");
    assert_error(davit_counter_query(&info, (davit_direction)-1), DAVIT_ERROR_ARGUMENT,
                 "-1 is not");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACED(counts_each_direction),         TRACED(counts_a_staged_copy_once_by_what_it_writes),
        TRACED(counts_copies_between_devices), TRACED(can_be_off_or_printed),
        TRACED(refuses_bad_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
