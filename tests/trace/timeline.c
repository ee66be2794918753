/* Ranges and the timeline's file. json.sh gives such a file to a real parser. */
#include "files.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define TIMELINE "out.7.json"

/* One array, with one event a line. */
static const char *whole_timeline(const char *path)
{
    const char *text = contents(path);

    assert_true(strlen(text) > 6);
    assert_memory_equal(text, "[\n{", 3);
    assert_string_equal(text + strlen(text) - 4, "}\n]\n");
    assert_occurs(text, "},\n{", occurrences(text, "\n") - 3);
    return text;
}

/* The number after `key`, in the event that holds `words`. */
static double field(const char *text, const char *words, const char *key)
{
    const char *at = strstr(text, words);

    assert_non_null(at);
    while (*at != '\n')
        at--;
    at = strstr(at, key);
    assert_non_null(at);
    return strtod(at + strlen(key), NULL);
}

static void ranges_nest_and_must_match(void **state)
{
    (void)state;
    assert_error(davit_trace_end(), DAVIT_ERROR_STATE, "no open range");
    assert_error(davit_trace_begin(NULL), DAVIT_ERROR_ARGUMENT, "name is NULL");
    assert_ok(davit_trace_begin("outer"));
    assert_ok(davit_trace_begin(""));
    assert_ok(davit_trace_end());
    assert_ok(davit_trace_end());
    assert_error(davit_trace_end(), DAVIT_ERROR_STATE, "no open range");
    assert_ok(davit_trace_begin("left open"));
    assert_ok(davit_finalize());
    assert_error(davit_trace_end(), DAVIT_ERROR_STATE, "no open range");
}

static void calls_lie_within_their_range(void **state)
{
    int number = 0;

    (void)state;
    assert_ok(davit_setting_set("TIMELINE", "out"));
    assert_ok(davit_setting_set("LOG", "sync"));
    assert_ok(davit_setting_set("LOG_FILE", "out"));
    assert_ok(davit_trace_begin("step"));
    assert_ok(davit_stream_call(NULL, slowly_append_1, &number));
    assert_error(davit_device_set(-1), DAVIT_ERROR_DEVICE, "no device");
    assert_ok(davit_finalize());
    const char *text = whole_timeline(TIMELINE);
    const double start = field(text, "davit_stream_call", "\"ts\":");
    const double duration = field(text, "davit_stream_call", "\"dur\":");

    assert_true(field(text, "\"name\":\"step\"", "\"ts\":") <= start);
    assert_true(duration >= 1e6 * PAUSE_SECONDS);
    assert_true(field(text, "\"ph\":\"E\"", "\"ts\":") >= start + duration);
    assert_occurs(text, "\"ph\":\"X\",\"pid\":7,", 2);
    assert_occurs(text, "{\"arguments\":\"device=-1\",\"result\":\"DAVIT_ERROR_DEVICE: there", 1);
    assert_true(field(text, "the host waits for stream", "\"ts\":") >= start);
}

static void a_second_run_continues_the_file(void **state)
{
    FILE *old = fopen(TIMELINE, "w");

    (void)state;
    assert_non_null(old);
    assert_true(fprintf(old, "%10000s", "of an earlier job") > 0 && fclose(old) == 0);
    assert_ok(davit_setting_set("TIMELINE", "out"));
    for (int run = 0; run < 2; run++) {
        for (int call = 0; call < 1000; call++)
            assert_ok(davit_counter_reset());
        whole_timeline(TIMELINE);
        assert_ok(davit_finalize());
    }
    const char *text = whole_timeline(TIMELINE);

    assert_occurs(text, "davit_counter_reset", 2000);
    assert_occurs(text, "process_name", 1);
}

static void the_path_is_only_a_path(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("TIMELINE", "a b%s%n$(x);'\""));
    assert_ok(davit_init());
    whole_timeline("a b%s%n$(x);'\".7.json");
    assert_ok(davit_finalize());

    /* A rank that is no number is no rank. */
    assert_ok(davit_setting_set("TIMELINE", "out"));
    assert_false(setenv("OMPI_COMM_WORLD_RANK", "1/../2", 1) || setenv("PMIX_RANK", "12", 1));
    assert_ok(davit_init());
    assert_int_equal(unsetenv("PMIX_RANK"), 0);
    whole_timeline("out.12.json");
}

static void a_file_that_cannot_be_made_stops_the_start(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("LOG_FILE", "out"));
    assert_ok(davit_setting_set("TIMELINE", "missing/out"));
    assert_error(davit_init(), DAVIT_ERROR_SYSTEM, "DAVIT_TIMELINE: cannot write 'missing/out.7");
    assert_ok(davit_setting_set("TIMELINE", NULL));
    assert_ok(davit_setting_set("LOG_FILE", "missing/out"));
    assert_error(davit_device_sync(), DAVIT_ERROR_SYSTEM, "DAVIT_LOG_FILE: cannot write");
    assert_ok(davit_setting_set("LOG_FILE", NULL));
    assert_ok(davit_device_sync());
}

/* Runs `work` in a child that has a timeline, and gives the way it ended. */
static int in_child(int (*work)(void))
{
    int status = -1;

    assert_ok(davit_setting_set("TIMELINE", "out"));
    assert_int_equal(fflush(NULL), 0);
    const pid_t child = fork();

    if (child == 0)
        exit(davit_setting_set("BACKEND", "host") || work());
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static int call_often(void)
{
    int failed = 0;

    for (int call = 0; call < 1000; call++)
        failed |= davit_counter_reset() != DAVIT_SUCCESS;
    return failed;
}

static int die_after_calls(void)
{
    return call_often() || raise(SIGKILL);
}

static int fill_the_disk(void)
{
    const struct rlimit limit = {100000, 100000};

    return signal(SIGXFSZ, SIG_IGN) == SIG_ERR || setrlimit(RLIMIT_FSIZE, &limit) || call_often() ||
           davit_finalize() != DAVIT_ERROR_SYSTEM || !strstr(davit_last_error(), TIMELINE);
}

static void an_exit_without_finalize_loses_nothing(void **state)
{
    (void)state;
    assert_int_equal(in_child(call_often), 0);
    assert_occurs(whole_timeline(TIMELINE), "davit_counter_reset", 1000);
}

static void a_killed_process_leaves_a_whole_file(void **state)
{
    (void)state;
    assert_int_equal(WTERMSIG(in_child(die_after_calls)), SIGKILL);
    assert_in_range(occurrences(whole_timeline(TIMELINE), "davit_counter_reset"), 500, 1000);
}

static void finalize_reports_a_lost_write(void **state)
{
    (void)state;
    assert_int_equal(in_child(fill_the_disk), 0);
}

int main(void)
{
    /* Those that fork come before a vendor's runtime has started threads. */
    const struct CMUnitTest tests[] = {
        TRACED(an_exit_without_finalize_loses_nothing),
        TRACED(a_killed_process_leaves_a_whole_file),
        TRACED(finalize_reports_a_lost_write),
        TRACED(ranges_nest_and_must_match),
        TRACED(calls_lie_within_their_range),
        TRACED(a_second_run_continues_the_file),
        TRACED(the_path_is_only_a_path),
        TRACED(a_file_that_cannot_be_made_stops_the_start),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
