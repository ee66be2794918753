/* The call trace, the log, blocking calls and the printed settings. */
#include "files.h"

#include "core/trace.h"

#define LOG "out.7.log"

static void log_with(const char *name, const char *value)
{
    assert_ok(davit_setting_set("LOG_FILE", "out"));
    assert_ok(davit_setting_set(name, value));
}

static void work_a_little(void)
{
    const davit_alloc_options options = {.size = sizeof options, .label = "u\nv", .zero = true};
    char host[1000];
    void *device;

    assert_ok(davit_alloc_array(&device, 125, 8, DAVIT_MEMORY_DEVICE, &options, NULL));
    assert_ok(davit_memcpy(host, device, sizeof host, NULL));
    assert_ok(davit_device_sync());
    assert_ok(davit_free(device, NULL));
}

static void prints_nothing_unless_asked(void **state)
{
    (void)state;
    log_with("TRACE", "off");
    work_a_little();
    assert_error(davit_device_set(-1), DAVIT_ERROR_DEVICE, "no device");
    assert_ok(davit_finalize());
    assert_string_equal(contents(LOG), "");
}

static void traces_outermost_calls_with_arguments_and_results(void **state)
{
    (void)state;
    log_with("TRACE", "on");
    work_a_little();
    assert_error(davit_device_set(-3), DAVIT_ERROR_DEVICE, "davit_device_set: there is no device");
    const char *text = contents(LOG);

    assert_occurs(text, "\n", 5); /* the clearing of the memory is a call within a call */
    assert_occurs(text, "davit[7] ", 5);
    assert_occurs(text, " call: davit_alloc_array(count=125, element_size=8, ", 1);
    assert_occurs(text, " call: davit_device_sync() = DAVIT_SUCCESS [", 1);
    assert_occurs(text, "davit_device_set(device=-3) = DAVIT_ERROR_DEVICE: there is no device -3",
                  1);
}

static void the_trace_can_cover_a_part_of_a_run(void **state)
{
    (void)state;
    log_with("TRACE", "off");
    work_a_little();
    assert_ok(davit_setting_set("TRACE", "on"));
    assert_ok(davit_device_sync());
    assert_ok(davit_setting_set("TRACE", "off"));
    work_a_little();
    assert_occurs(contents(LOG), "\n", 1);
}

static void without_a_file_lines_go_to_standard_error(void **state)
{
    const int saved = dup(STDERR_FILENO);
    const int file = creat("stderr", 0600);

    (void)state;
    assert_ok(davit_setting_set("TRACE", "on"));
    assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
    const davit_status status = davit_device_sync();

    assert_int_equal(dup2(saved, STDERR_FILENO), STDERR_FILENO);
    assert_false(close(saved) || close(file));
    assert_ok(status);
    assert_occurs(contents("stderr"), "call: davit_device_sync() = DAVIT_SUCCESS", 1);
}

static void logs_each_topic_alone(void **state)
{
    static const char *const topics[][2] = {{"memory", " memory: allocated "},
                                            {"copy", " copy: "},
                                            {"sync", " sync: the host waits for device 0"},
                                            {"mpi", " mpi: rank 3"}};

    (void)state;
    for (size_t k = 0; k < sizeof topics / sizeof *topics; k++) {
        char label[32];

        log_with("LOG", topics[k][0]);
        work_a_little();
        DVT_LOG(MPI, "rank %d", 3);
        assert_ok(davit_finalize());
        const char *text = contents(LOG);

        (void)snprintf(label, sizeof label, " %s: ", topics[k][0]);
        if (!strstr(text, topics[k][1]))
            fail_msg("'%s' is not in:\n%s", topics[k][1], text);
        assert_occurs(text, label, occurrences(text, "\n"));
        assert_int_equal(remove(LOG), 0);
    }
}

static void users_text_stays_on_its_line(void **state)
{
    static char long_name[20000];

    (void)state;
    log_with("TRACE", "on");
    assert_ok(davit_setting_set("LOG", "memory"));
    memset(long_name, '\n', sizeof long_name - 1);
    work_a_little();
    assert_ok(davit_trace_begin("%s%n\n\033[2J"));
    assert_ok(davit_trace_begin(long_name));
    const char *text = contents(LOG);

    assert_occurs(text, "1000 bytes of device memory for u\\u000av\n", 1);
    assert_occurs(text, "(name=\"%s%n\\u000a\\u001b[2J\") = DAVIT_SUCCESS", 1);
    assert_occurs(text, "\n", occurrences(text, "davit[7] "));
}

static void blocking_completes_queued_work(void **state)
{
    davit_stream stream = new_stream();
    int number = 0;

    (void)state;
    assert_ok(davit_setting_set("BLOCKING", "on"));
    assert_ok(davit_stream_call(stream, slowly_append_1, &number));
    assert_int_equal(number, 1);
    assert_error(davit_stream_call(stream, NULL, NULL), DAVIT_ERROR_ARGUMENT, "callback is NULL");
}

static void fail_calls(const char *entries)
{
    assert_ok(davit_setting_set("CHECK_FAIL_ENTRIES", entries));
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", entries ? "on" : NULL));
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", entries ? "1" : NULL));
}

static void blocking_blames_a_call_for_its_own_work(void **state)
{
    int number = 0;
    void *original, *copy = NULL;

    (void)state;
    if (!on_backend("check"))
        skip_because("only check fails on demand");
    davit_stream stream = new_stream();

    assert_ok(davit_alloc(&original, 100, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_setting_set("BLOCKING", "on"));
    fail_calls("stream_sync,device_sync");
    assert_error(davit_stream_call(stream, append_2, &number), DAVIT_ERROR_RUNTIME,
                 "davit_stream_call: ");
    assert_error(davit_clone(&copy, original, stream), DAVIT_ERROR_RUNTIME, "davit_clone: ");
    fail_calls(NULL);
    assert_null(copy);
    assert_int_equal(pool_info(DAVIT_MEMORY_DEVICE).allocations, 1);
    assert_ok(davit_free(original, NULL));
}

/* A program drops the outputs of a call that fails, so these would be lost. */
static void blocking_fails_no_call_that_has_done_its_work(void **state)
{
    static char array[4096];
    davit_event event;
    void *block;

    (void)state;
    log_with("BLOCKING", "on");
    if (!on_backend("check"))
        skip_because("only check fails on demand");
    assert_ok(davit_device_set(0));
    fail_calls("device_sync");
    assert_ok(davit_alloc(&block, 100, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_event_create(&event, NULL));
    assert_ok(davit_pin(array, sizeof array));
    fail_calls(NULL);
    assert_ok(davit_unpin(array));
    assert_ok(davit_event_destroy(event));
    assert_ok(davit_free(block, NULL));
    assert_occurs(contents(LOG), " blocking: ", 3);
    assert_occurs(contents(LOG), "the wait after davit_alloc failed: call 1 (device_sync)", 1);
}

static void shows_the_settings_in_force(void **state)
{
    (void)state;
    log_with("SHOW_SETTINGS", " Yes ");
    assert_ok(davit_init());
    const char *text = contents(LOG);

    assert_occurs(text, " setting: DAVIT_", DVT_SETTINGS);
    assert_occurs(text, " setting: DAVIT_SHOW_SETTINGS=on\n", 1);
    assert_occurs(text, " setting: DAVIT_LOG_FILE=out\n", 1);
    assert_occurs(text, " back end, with ", 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACED(prints_nothing_unless_asked),
        TRACED(traces_outermost_calls_with_arguments_and_results),
        TRACED(the_trace_can_cover_a_part_of_a_run),
        TRACED(without_a_file_lines_go_to_standard_error),
        TRACED(logs_each_topic_alone),
        TRACED(users_text_stays_on_its_line),
        TRACED(blocking_completes_queued_work),
        TRACED(blocking_blames_a_call_for_its_own_work),
        TRACED(blocking_fails_no_call_that_has_done_its_work),
        TRACED(shows_the_settings_in_force),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
