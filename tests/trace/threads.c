/* Threads that trace, log and count at once lose nothing, and have ranges of their own. */
#include "files.h"

#include <pthread.h>

enum { THREADS = 8, ROUNDS = 100 };

static void *work(void *failed)
{
    char bytes[2][8] = {{0}};

    *(bool *)failed = davit_trace_end() != DAVIT_ERROR_STATE;
    for (int round = 0; round < ROUNDS; round++)
        if (davit_trace_begin("round") || davit_memcpy(bytes[0], bytes[1], 8, NULL) ||
            davit_trace_end())
            *(bool *)failed = true;
    return NULL;
}

static void threads_share_the_files(void **state)
{
    davit_counter_info counted = {.size = sizeof counted};
    pthread_t threads[THREADS];
    bool failed[THREADS];

    (void)state;
    assert_ok(davit_setting_set("TIMELINE", "out"));
    assert_ok(davit_setting_set("LOG_FILE", "out"));
    assert_ok(davit_setting_set("TRACE", "on"));
    assert_ok(davit_trace_begin("main"));
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, work, &failed[k]), 0);
    for (int k = 0; k < THREADS; k++)
        assert_int_equal(pthread_join(threads[k], NULL), 0);
    assert_null(memchr(failed, true, sizeof failed));
    assert_ok(davit_counter_query(&counted, DAVIT_DIRECTION_HOST_TO_HOST));
    assert_int_equal(counted.bytes, 8 * THREADS * ROUNDS);
    assert_ok(davit_finalize());
    assert_occurs(contents("out.7.log"), " call: davit_memcpy(", THREADS * ROUNDS);
    const char *text = contents("out.7.json");

    assert_occurs(text, "\"name\":\"davit_memcpy host to host\"", THREADS * ROUNDS);
    assert_occurs(text, "},\n{\"ph\":\"B\"", THREADS * ROUNDS + 1);
    assert_occurs(text, "},\n{\"ph\":\"E\"", THREADS * ROUNDS + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {TRACED(threads_share_the_files)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
