/* The current stream. */
#include "work.h"

#include <pthread.h>

static davit_stream current(void)
{
    davit_stream stream = DAVIT_STREAM_DEFAULT;

    assert_ok(davit_stream_get(&stream));
    return stream;
}

static void is_set_and_ended(void **state)
{
    davit_stream stream = new_stream();

    (void)state;
    assert_null(current());
    assert_ok(davit_stream_set(stream));
    assert_ptr_equal(current(), stream);
    assert_ok(davit_stream_set(NULL));
    assert_null(current());
    assert_ok(davit_stream_set(stream));
    assert_ok(davit_stream_destroy(stream));
    assert_null(current());

    assert_ok(davit_stream_set(DAVIT_STREAM_DEFAULT));
    assert_error(davit_stream_set(stream), DAVIT_ERROR_HANDLE, "stale");
    assert_error(davit_stream_get(NULL), DAVIT_ERROR_ARGUMENT, "stream is NULL");
    assert_ptr_equal(current(), DAVIT_STREAM_DEFAULT);
    assert_ok(davit_finalize());
    assert_null(current());
}

/* Gives the thread's own current stream. */
static void *destroy_elsewhere(void *stream)
{
    davit_stream own = DAVIT_STREAM_DEFAULT;

    return davit_stream_get(&own) || davit_stream_destroy(stream) ? stream : own;
}

static void belongs_to_a_thread(void **state)
{
    davit_stream stream = new_stream();
    pthread_t thread;
    void *its_own;
    int number = 0;

    (void)state;
    assert_ok(davit_stream_set(stream));
    assert_int_equal(pthread_create(&thread, NULL, destroy_elsewhere, stream), 0);
    assert_int_equal(pthread_join(thread, &its_own), 0);
    assert_null(its_own);
    assert_null(current());
    assert_ok(davit_stream_call(NULL, slowly_append_1, &number));
    assert_int_equal(number, 1);
}

static void takes_calls_without_a_stream(void **state)
{
    davit_stream stream = new_stream();
    int32_t *pinned, *device, ordinary = 0;

    (void)state;
    assert_ok(davit_stream_set(stream));
    assert_ok(DAVIT_ALLOC(&pinned, 2, DAVIT_MEMORY_PINNED, NULL));
    pinned[0] = 4;
    pinned[1] = 0;
    assert_ok(DAVIT_ALLOC(&device, 1, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_stream_call(stream, slowly_append_1, pinned));
    assert_ok(davit_memcpy(device, pinned, sizeof *device, NULL));
    assert_ok(davit_memcpy(pinned + 1, device, sizeof *device, NULL));
    if (on_backend("check")) /* which runs nothing before a wait */
        assert_int_equal(pinned[1], 0);
    assert_ok(davit_memcpy(&ordinary, device, sizeof ordinary, NULL));
    assert_int_equal(ordinary, 41);
    assert_int_equal(pinned[1], 41);
    assert_ok(davit_free(device, NULL));
    assert_ok(davit_free(pinned, NULL));
}

/* On the stream, the new array would be the old one, which the callback is yet to write. */
static void allocates_for_the_host_at_once(void **state)
{
    const davit_alloc_options zeroed = {.size = sizeof zeroed, .zero = true};
    davit_stream stream = new_stream();
    int *old, *fresh;

    (void)state;
    assert_ok(davit_setting_set("CHECK_QUARANTINE", "0"));
    assert_ok(DAVIT_ALLOC(&old, 1, DAVIT_MEMORY_PINNED, NULL));
    *old = 0;
    assert_ok(davit_stream_set(stream));
    assert_ok(davit_stream_call(NULL, slowly_append_1, old));
    assert_ok(davit_free(old, NULL));
    assert_ok(
        davit_alloc_array((void **)&fresh, 1, sizeof *fresh, DAVIT_MEMORY_PINNED, &zeroed, NULL));
    *fresh += 7;
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(*fresh, 7);
    assert_ok(davit_free(fresh, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(is_set_and_ended),
        FRESH(belongs_to_a_thread),
        FRESH(takes_calls_without_a_stream),
        FRESH(allocates_for_the_host_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
