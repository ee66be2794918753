/* When queued work runs on check, and in which order. Callbacks write their letters to a log. */
#include "tests/check/harness.h"

static char ran[64];

static void append(void *letter)
{
    strncat(ran, letter, 1);
}

static void queue(davit_stream stream, const char *letters)
{
    for (; *letters; letters++)
        assert_ok(davit_stream_call(stream, append, (void *)letters));
}

static davit_stream stream_on(int device, bool blocking)
{
    const davit_stream_options options = {.size = sizeof options, .blocking = blocking};
    davit_stream stream;

    ran[0] = '\0';
    assert_ok(davit_device_set(device));
    assert_ok(davit_stream_create(&stream, &options));
    return stream;
}

static davit_event record(davit_stream stream)
{
    davit_event event;

    assert_ok(davit_event_create(&event, NULL));
    assert_ok(davit_event_record(event, stream));
    return event;
}

static void a_wait_runs_only_what_it_needs(void **state)
{
    (void)state;
    davit_stream a = stream_on(0, false), b = stream_on(0, false);

    queue(a, "12");
    davit_event event = record(a);
    queue(a, "3");
    queue(b, "x");
    assert_string_equal(ran, "");
    assert_ok(davit_event_sync(event));
    assert_string_equal(ran, "12");
    assert_ok(davit_stream_sync(b));
    assert_string_equal(ran, "12x");
    assert_ok(davit_device_sync());
    assert_string_equal(ran, "12x3");
}

static void a_stream_waits_for_the_record_of_that_moment_on_any_device(void **state)
{
    (void)state;
    davit_stream b = stream_on(1, false), a = stream_on(0, false);

    queue(a, "1");
    davit_event event = record(a);
    assert_ok(davit_stream_wait(b, event));
    queue(a, "2");
    assert_ok(davit_event_record(event, a));
    assert_ok(davit_event_destroy(event));
    queue(b, "x");
    assert_ok(davit_stream_sync(b));
    assert_string_equal(ran, "1x");
}

static void a_device_wait_leaves_other_devices_alone(void **state)
{
    (void)state;
    davit_stream b = stream_on(1, false), a = stream_on(0, false);

    queue(b, "x");
    queue(a, "1");
    assert_ok(davit_device_sync());
    assert_string_equal(ran, "1");
}

static void the_default_stream_orders_against_blocking_streams_only(void **state)
{
    (void)state;
    davit_stream far = stream_on(1, true), loose = stream_on(0, false), tied = stream_on(0, true);

    queue(far, "f");
    queue(loose, "l");
    queue(tied, "1");
    queue(DAVIT_STREAM_DEFAULT, "2");
    queue(tied, "3");
    queue(DAVIT_STREAM_DEFAULT, "4");
    assert_ok(davit_stream_sync(tied));
    assert_string_equal(ran, "123");
    queue(tied, "5");
    assert_ok(davit_stream_sync(DAVIT_STREAM_DEFAULT));
    assert_string_equal(ran, "12345");
}

static void queries_say_no_at_first_and_yes_in_the_end(void **state)
{
    (void)state;
    davit_stream stream = stream_on(0, false);

    for (int round = 0; round < 40; round++) {
        bool done = false;
        int queries = 0;

        ran[0] = '\0';
        set_number("CHECK_SEED", round / 2);
        queue(stream, "1");
        davit_event event = record(stream);
        for (; !done && queries < 10; queries++) {
            assert_string_equal(ran, "");
            assert_ok(round % 2 ? davit_event_query(&done, event)
                                : davit_stream_query(&done, stream));
        }
        assert_in_range(queries, 2, 4);
        assert_string_equal(ran, "1");
    }
}

static void interleave(char order[sizeof ran], int seed)
{
    assert_ok(davit_finalize());
    set_number("CHECK_SEED", seed);
    davit_stream a = stream_on(0, false), b = stream_on(0, false);
    queue(a, "1234");
    queue(b, "wxyz");
    assert_ok(davit_device_sync());
    memcpy(order, ran, sizeof ran);
}

static void the_seed_decides_how_streams_interleave(void **state)
{
    (void)state;
    char order[21][sizeof ran], again[sizeof ran];
    int distinct = 0;

    for (int seed = 0; seed <= 20; seed++) {
        int same = 0;

        interleave(order[seed], seed);
        interleave(again, seed);
        assert_string_equal(again, order[seed]);
        assert_int_equal(strlen(again), 8);
        for (int k = 0; k < 3; k++) {
            assert_true(strchr(again, '1' + k) < strchr(again, '2' + k));
            assert_true(strchr(again, 'w' + k) < strchr(again, 'x' + k));
        }
        while (strcmp(order[same], again) != 0)
            same++;
        distinct += same == seed;
    }
    assert_string_equal(order[0], "wxyz1234");
    assert_in_range(distinct, 8, 21);
}

static void overtaking_runs_newer_work_that_no_wait_needs(void **state)
{
    (void)state;
    set_number("CHECK_SEED", 0);
    set_number("CHECK_OVERTAKE", 1);
    davit_stream a = stream_on(0, false), b = stream_on(0, false), c = stream_on(0, false);

    queue(a, "1");
    assert_ok(davit_stream_wait(c, record(a)));
    queue(c, "!");
    queue(b, "x");
    assert_ok(davit_stream_sync(a));
    assert_string_equal(ran, "x1");
}

static void a_failed_wait_still_runs_the_work(void **state)
{
    (void)state;
    davit_stream stream = stream_on(0, false);

    assert_ok(davit_setting_set("CHECK_FAIL_ENTRIES", "stream_sync,event_sync,device_sync"));
    set_number("CHECK_FAIL_LASTING", 1);
    set_number("CHECK_FAIL_CALL", 1);
    queue(stream, "1");
    assert_error(davit_stream_sync(stream), DAVIT_ERROR_RUNTIME, "(stream_sync) failed");
    assert_string_equal(ran, "1");
    queue(stream, "2");
    assert_error(davit_event_sync(record(stream)), DAVIT_ERROR_RUNTIME, "(event_sync) failed");
    assert_string_equal(ran, "12");
    queue(stream, "3");
    assert_error(davit_device_sync(), DAVIT_ERROR_RUNTIME, "(device_sync) failed");
    assert_string_equal(ran, "123");
    assert_int_equal(davit__check_faults(), 3);
    set_number("CHECK_FAIL_CALL", 0);
}

static void the_nth_call_fails_once_and_can_be_rearmed(void **state)
{
    (void)state;
    davit_stream stream = stream_on(0, false);

    set_number("CHECK_FAIL_CALL", 3);
    for (int round = 0; round < 2; round++) {
        queue(stream, "12");
        assert_error(davit_stream_call(stream, append, "!"), DAVIT_ERROR_RUNTIME,
                     "call 3 (stream_call) failed");
        queue(stream, "3");
        assert_int_equal(davit__check_faults(), 1);
    }
    set_number("CHECK_FAIL_CALL", 0);
    assert_ok(davit_stream_sync(stream));
    assert_string_equal(ran, "123123");
    assert_int_equal(davit__check_faults(), 0);
}

static void a_vendor_copy_touches_pageable_memory_late(void **state)
{
    (void)state;
    const dvt_queue on_default = {NULL, 0};
    int in = 1, out = 0;
    void *device = allocate(sizeof in, DAVIT_MEMORY_DEVICE, NULL, NULL);

    assert_ok(table()->memory->copy(device, &in, sizeof in, on_default));
    assert_ok(table()->memory->copy(&out, device, sizeof in, on_default));
    in = 2;
    assert_int_equal(out, 0);
    assert_ok(table()->stream->sync(on_default));
    assert_int_equal(out, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(a_wait_runs_only_what_it_needs),
        check_test(a_stream_waits_for_the_record_of_that_moment_on_any_device),
        check_test(a_device_wait_leaves_other_devices_alone),
        check_test(the_default_stream_orders_against_blocking_streams_only),
        check_test(queries_say_no_at_first_and_yes_in_the_end),
        check_test(the_seed_decides_how_streams_interleave),
        check_test(overtaking_runs_newer_work_that_no_wait_needs),
        check_test(a_failed_wait_still_runs_the_work),
        check_test(the_nth_call_fails_once_and_can_be_rearmed),
        check_test(a_vendor_copy_touches_pageable_memory_late),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
