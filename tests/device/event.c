/* Events and timers. */
#include "work.h"

static void is_complete_until_recorded(void **state)
{
    davit_stream stream = new_stream();
    davit_event event = new_event(false);
    int number = 0;
    bool done = false;

    (void)state;
    /* The second event may be the first again, from the pool, with a record still queued. */
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_event_record(event, stream));
    assert_ok(davit_event_destroy(event));
    event = new_event(false);
    assert_ok(davit_event_query(&done, event));
    assert_ok(davit_event_sync(event));
    assert_ok(davit_stream_wait(stream, event));
    assert_ok(davit_stream_sync(stream));
    assert_true(done);
}

static void the_host_waits_for_the_latest_record(void **state)
{
    davit_stream stream = new_stream();
    davit_event event = new_event(false);
    int number = 0;

    (void)state;
    assert_ok(davit_event_record(event, stream));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_event_record(event, stream));
    assert_ok(davit_event_sync(event));
    assert_int_equal(number, 1);

    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_event_record(event, stream));
    for (bool done = false; !done;)
        assert_ok(davit_event_query(&done, event));
    assert_int_equal(number, 11);
}

/* A queued wait outlives its event, and the event's next use. */
static void check_order(int consumer_device)
{
    davit_stream producer = new_stream();
    davit_event event = new_event(false);
    int number = 0;

    assert_ok(davit_device_set(consumer_device));
    davit_stream consumer = new_stream();

    assert_ok(davit_device_set(0));
    assert_ok(davit_stream_call(producer, slowly_append_1, &number));
    assert_ok(davit_event_record(event, producer));
    assert_ok(davit_stream_wait(consumer, event));
    assert_ok(davit_event_destroy(event));
    assert_ok(davit_event_record(new_event(false), new_stream()));
    assert_ok(davit_stream_call(consumer, append_2, &number));
    assert_ok(davit_stream_sync(consumer));
    assert_int_equal(number, 12);
}

static void orders_two_streams(void **state)
{
    (void)state;
    check_order(0);
}

static void orders_two_devices(void **state)
{
    (void)state;
    need_two_devices();
    check_order(1);
}

static void measures_the_time_between_records(void **state)
{
    davit_stream stream = new_stream();
    davit_event start = new_event(true);
    davit_event stop = new_event(true);
    double seconds = -1;
    int number = 0;

    (void)state;
    assert_ok(davit_event_record(start, stream));
    assert_ok(davit_event_sync(start));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_event_record(stop, stream));
    assert_ok(davit_event_elapsed(&seconds, start, stop));
    assert_int_equal(number, 1);
    assert_true(seconds > 0.9 * PAUSE_SECONDS);
    assert_true(seconds < 900 * PAUSE_SECONDS); /* seconds, and not milliseconds */
}

static void refuses_to_time_what_has_no_time(void **state)
{
    davit_event recorded = new_event(true);
    davit_event untimed = new_event(false);
    davit_event fresh = new_event(true);
    double seconds = -1;

    (void)state;
    assert_ok(davit_event_record(recorded, NULL));
    assert_ok(davit_event_record(untimed, NULL));
    assert_ok(davit_event_record(fresh, NULL));
    assert_ok(davit_event_destroy(fresh));
    fresh = new_event(true);
    assert_error(davit_event_elapsed(&seconds, recorded, untimed), DAVIT_ERROR_STATE, "timing");
    assert_error(davit_event_elapsed(&seconds, fresh, recorded), DAVIT_ERROR_STATE, "record");
    assert_error(davit_event_elapsed(NULL, recorded, recorded), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_true(seconds == -1);
}

static void a_timer_runs_from_its_latest_tic(void **state)
{
    davit_stream stream = new_stream();
    davit_timer timer;
    double first = -1;
    double second = -1;
    int number = 0;

    (void)state;
    assert_ok(davit_timer_create(&timer));
    assert_error(davit_timer_toc(&first, timer, stream), DAVIT_ERROR_STATE, "tic");
    assert_ok(davit_timer_tic(timer, stream));
    assert_ok(davit_stream_sync(stream));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_timer_toc(&first, timer, stream));
    assert_int_equal(number, 1);
    pause_a_while();
    assert_ok(davit_timer_toc(&second, timer, NULL));
    assert_true(first > 0.9 * PAUSE_SECONDS);
    assert_true(second > first + 0.9 * PAUSE_SECONDS);
    assert_ok(davit_timer_destroy(timer));
}

static void refuses_another_devices_stream(void **state)
{
    davit_timer timer;
    double seconds;

    (void)state;
    need_two_devices();
    davit_event here = new_event(true);

    assert_ok(davit_timer_create(&timer));
    assert_ok(davit_timer_tic(timer, NULL));
    assert_ok(davit_event_record(here, NULL));
    assert_ok(davit_device_set(1));
    davit_stream stream = new_stream();
    davit_event there = new_event(true);

    assert_ok(davit_event_record(there, stream));
    assert_error(davit_event_record(here, stream), DAVIT_ERROR_DEVICE, "device");
    assert_error(davit_event_elapsed(&seconds, here, there), DAVIT_ERROR_DEVICE, "device");
    assert_error(davit_timer_tic(timer, stream), DAVIT_ERROR_DEVICE, "device");
    assert_error(davit_timer_toc(&seconds, timer, stream), DAVIT_ERROR_DEVICE, "device");
}

static void refuses_stale_handles(void **state)
{
    davit_event event = new_event(true);
    davit_timer timer;
    double seconds;
    void *native;
    bool done;

    (void)state;
    assert_ok(davit_timer_create(&timer));
    assert_error(davit_event_sync((davit_event)timer), DAVIT_ERROR_HANDLE, "event");
    assert_ok(davit_event_destroy(event));
    assert_ok(davit_timer_destroy(timer));
    assert_error(davit_event_record(event, NULL), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_sync(event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_query(&done, event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_native(&native, event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_elapsed(&seconds, event, event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_stream_wait(new_stream(), event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_destroy(event), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_event_sync(NULL), DAVIT_ERROR_HANDLE, "event");
    assert_error(davit_timer_tic(timer, NULL), DAVIT_ERROR_HANDLE, "timer");
    assert_error(davit_timer_toc(&seconds, timer, NULL), DAVIT_ERROR_HANDLE, "timer");
    assert_error(davit_timer_destroy(timer), DAVIT_ERROR_HANDLE, "timer");
    assert_error(davit_event_create(NULL, NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_timer_create(NULL), DAVIT_ERROR_ARGUMENT, "NULL");
}

static void events_come_from_a_pool(void **state)
{
    void *first;
    void *second;
    davit_event event = new_event(false);

    (void)state;
    assert_ok(davit_event_record(event, NULL));
    assert_ok(davit_event_native(&first, event));
    assert_ok(davit_event_destroy(event));
    const int64_t live = davit__heap_live();

    for (int i = 0; i < 1000; i++)
        assert_ok(davit_event_destroy(new_event(false)));
    assert_int_equal(davit__heap_live(), live);
    event = new_event(false);
    assert_ok(davit_event_record(event, NULL));
    assert_ok(davit_event_native(&second, event));
    assert_ptr_equal(second, first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(is_complete_until_recorded),
        FRESH(the_host_waits_for_the_latest_record),
        FRESH(orders_two_streams),
        FRESH(orders_two_devices),
        FRESH(measures_the_time_between_records),
        FRESH(refuses_to_time_what_has_no_time),
        FRESH(a_timer_runs_from_its_latest_tic),
        FRESH(refuses_another_devices_stream),
        FRESH(refuses_stale_handles),
        FRESH(events_come_from_a_pool),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
