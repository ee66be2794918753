/* Streams and host callbacks. */
#include "work.h"

#include <limits.h>
#include <semaphore.h>

static void runs_work_in_order(void **state)
{
    davit_stream stream = new_stream();
    int number = 0;
    bool done = false;

    (void)state;
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_stream_call(stream, append_2, &number));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(number, 121);
    assert_ok(davit_stream_query(&done, stream));
    assert_true(done);
}

static void polling_ends_with_the_work_done(void **state)
{
    davit_stream stream = new_stream();
    int number = 0;

    (void)state;
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    for (bool done = false; !done;)
        assert_ok(davit_stream_query(&done, stream));
    assert_int_equal(number, 1);
}

static void pass_gate(void *gate)
{
    while (sem_wait(gate) != 0)
        continue;
}

static void queries_do_not_wait(void **state)
{
    bool stream_done = true;
    bool event_done = true;
    sem_t gate;

    (void)state;
    if (!on_gpu())
        skip_because("callbacks run on the caller's thread here");
    davit_stream stream = new_stream();
    davit_event event = new_event(false);

    assert_int_equal(sem_init(&gate, 0, 0), 0);
    assert_ok(davit_stream_call(stream, pass_gate, &gate));
    const bool asked = !davit_event_record(event, stream) &&
                       !davit_stream_query(&stream_done, stream) &&
                       !davit_event_query(&event_done, event);

    sem_post(&gate);
    assert_ok(davit_stream_sync(stream));
    sem_destroy(&gate);
    assert_true(asked);
    assert_false(stream_done);
    assert_false(event_done);
}

static void destroying_waits(void **state)
{
    davit_stream stream = new_stream();
    int number = 0;

    (void)state;
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_stream_destroy(stream));
    assert_int_equal(number, 1);
}

static void finalizing_waits(void **state)
{
    int number = 0;

    (void)state;
    assert_ok(davit_stream_call(new_stream(), slowly_append_1, &number));
    assert_ok(davit_finalize());
    assert_int_equal(number, 1);
}

static void no_stream_follows_the_default_one_and_waits(void **state)
{
    int number = 0;

    (void)state;
    assert_ok(davit_stream_call(DAVIT_STREAM_DEFAULT, slowly_append_1, &number));
    assert_ok(davit_stream_call(NULL, append_2, &number));
    assert_int_equal(number, 12);
}

static void a_blocking_stream_orders_against_the_default(void **state)
{
    const davit_stream_options options = {.size = sizeof options, .blocking = true};
    davit_stream stream;
    int number = 0;

    (void)state;
    assert_ok(davit_stream_create(&stream, &options));
    assert_ok(davit_stream_call(DAVIT_STREAM_DEFAULT, slowly_append_1, &number));
    assert_ok(davit_stream_call(stream, append_2, &number));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_ok(davit_stream_call(NULL, append_2, &number));
    assert_int_equal(number, 1212);
}

static void takes_any_priority(void **state)
{
    static const int priorities[] = {INT_MIN, -1, 0, 1, 3, INT_MAX};

    (void)state;
    for (size_t i = 0; i < sizeof priorities / sizeof *priorities; i++) {
        const davit_stream_options options = {.size = sizeof options, .priority = priorities[i]};
        davit_stream stream;
        int number = 0;

        assert_ok(davit_stream_create(&stream, &options));
        assert_ok(davit_stream_call(stream, append_2, &number));
        assert_ok(davit_stream_destroy(stream));
        assert_int_equal(number, 2);
    }
}

static void an_adopted_stream_is_the_same_queue(void **state)
{
    davit_stream owner = new_stream();
    davit_stream wrapper;
    void *native;
    void *again;
    int number = 0;

    (void)state;
    assert_ok(davit_stream_native(&native, owner));
    assert_ok(davit_stream_adopt(&wrapper, native));
    assert_ok(davit_stream_native(&again, wrapper));
    assert_ptr_equal(again, native);
    assert_ok(davit_stream_call(owner, slowly_append_1, &number));
    assert_ok(davit_stream_call(wrapper, append_2, &number));
    assert_ok(davit_stream_destroy(wrapper));
    assert_ok(davit_stream_call(owner, append_2, &number));
    assert_ok(davit_stream_destroy(owner));
    assert_int_equal(number, 122);
}

static void refuses_a_stream_that_differs_by_thread(void **state)
{
    davit_stream stream = NULL;

    (void)state;
    assert_error(davit_stream_adopt(&stream, (void *)2), DAVIT_ERROR_UNSUPPORTED, "each thread");
    assert_null(stream);
}

static void refuses_stale_handles(void **state)
{
    davit_stream stale = new_stream();
    davit_event event = new_event(false);
    void *native;
    bool done;

    (void)state;
    assert_ok(davit_stream_destroy(stale));
    davit_stream successor = new_stream();

    assert_error(davit_stream_sync(stale), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_query(&done, stale), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_native(&native, stale), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_wait(stale, event), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_call(stale, append_2, NULL), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_event_record(event, stale), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_destroy(stale), DAVIT_ERROR_HANDLE, "stream");
    assert_error(davit_stream_sync((davit_stream)event), DAVIT_ERROR_HANDLE, "stream");
    assert_ok(davit_stream_sync(successor));
    assert_ok(davit_finalize());
    assert_error(davit_stream_sync(successor), DAVIT_ERROR_HANDLE, "stream");
}

static void refuses_bad_arguments(void **state)
{
    const davit_stream_options unsized = {0};
    davit_stream stream = new_stream();

    (void)state;
    assert_error(davit_stream_create(NULL, NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_stream_create(&stream, &unsized), DAVIT_ERROR_ARGUMENT, "size");
    assert_error(davit_stream_adopt(NULL, NULL), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_stream_query(NULL, stream), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_stream_native(NULL, stream), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_stream_call(stream, NULL, NULL), DAVIT_ERROR_ARGUMENT, "callback");
    assert_error(davit_stream_destroy(DAVIT_STREAM_DEFAULT), DAVIT_ERROR_HANDLE, "stream");
    assert_ok(davit_stream_destroy(stream));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(runs_work_in_order),
        FRESH(polling_ends_with_the_work_done),
        FRESH(queries_do_not_wait),
        FRESH(destroying_waits),
        FRESH(finalizing_waits),
        FRESH(no_stream_follows_the_default_one_and_waits),
        FRESH(a_blocking_stream_orders_against_the_default),
        FRESH(takes_any_priority),
        FRESH(an_adopted_stream_is_the_same_queue),
        FRESH(refuses_a_stream_that_differs_by_thread),
        FRESH(refuses_stale_handles),
        FRESH(refuses_bad_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
