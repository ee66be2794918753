/* DAVIT_PROFILE in one process, and the names of kernels in traces and in a vendor's profiler. */
#include "tests/trace/files.h"

#include "core/trace/parts.h"
#include "tests/trace/table.h"

enum { N = 125000 }; /* a megabyte of doubles */

static const char source[] = "#include <davit_kernel.h>\n"
                             "DAVIT_KERNEL(axpy, over(i), inout(double, 1, y), in(double, 1, x))\n"
                             "{ DAVIT_AT(y, i) += DAVIT_AT(x, i); }\n";

static davit_kernel axpy;
static davit_view x, y;

static void prepare(void)
{
    davit_module module;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&axpy, module, "axpy"));
    assert_ok(davit_view_init(&x, &x, DAVIT_TYPE_DOUBLE, 1, (int64_t[]){N}));
    y = x;
    assert_ok(davit_alloc(&x.data, N * sizeof(double), DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_alloc(&y.data, N * sizeof(double), DAVIT_MEMORY_DEVICE, NULL));
}

static void launch(int64_t points, davit_stream stream)
{
    assert_ok(davit_launch_count(axpy, points, (davit_arg[]){{&y, NULL}, {&x, NULL}}, 2, stream));
}

static void finalize(void)
{
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_ok(davit_finalize());
}

static void the_table_has_the_work_and_the_waits(void **state)
{
    static double host[N];

    (void)state;
    assert_ok(davit_setting_set("PROFILE", "on"));
    prepare();
    davit_stream stream = new_stream();

    assert_ok(davit_memcpy(x.data, host, sizeof host, NULL));
    assert_ok(davit_memset(y.data, 0, sizeof host, stream));
    for (int k = 0; k < 40; k++)
        launch(N / 100, stream);
    assert_ok(davit_stream_sync(stream));
    launch(N, NULL);
    assert_int_equal(davit_launch_count(axpy, 1, NULL, 0, NULL), DAVIT_ERROR_ARGUMENT);

    const char *text = printed_by(finalize);
    const char *waits = strstr(text, "caused by");
    const row kernel = row_of(text, "launch_count axpy");

    assert_occurs(text, "davit[7] profile, the mean of 1 rank\n", 1);
    assert_true(kernel.calls == 41 && kernel.megabytes == 4.2 && kernel.ms > 0);
    assert_true(kernel.least == kernel.ms && kernel.most == kernel.ms);
    assert_float_equal(kernel.rate, 4.2 / kernel.ms, 0.06 + 0.02 * kernel.rate);
    assert_true(row_of(text, "memcpy host to device").megabytes == 1);
    assert_true(row_of(text, "memset").megabytes == 1);
    assert_true(row_of(waits, "launch_count axpy").calls == 1);
    assert_true(row_of(waits, "stream_sync").calls == 1);
    assert_true(row_of(waits, "memset").calls == 0);
}

static void a_graph_counts_when_it_is_launched(void **state)
{
    davit_graph graph;

    (void)state;
    assert_ok(davit_setting_set("PROFILE", "on"));
    prepare();
    davit_stream stream = new_stream();

    assert_ok(davit_graph_begin(stream));
    launch(N / 100, stream);
    assert_ok(davit_graph_end(&graph, stream));
    for (int k = 0; k < 3; k++)
        assert_ok(davit_graph_launch(graph, stream));

    const char *text = printed_by(finalize);

    assert_true(row_of(text, "graph_launch graph 1").calls == 3);
    assert_occurs(text, "axpy", 0);
}

static void nothing_is_printed_unasked(void **state)
{
    (void)state;
    prepare();
    launch(1, NULL);
    assert_string_equal(printed_by(finalize), "");
}

static void rows_beyond_the_limit_share_one(void **state)
{
    char name[16];

    (void)state;
    for (int k = 0; k < 3000; k++) {
        snprintf(name, sizeof name, "row\t%d", k);
        dvt_profile_add(name, k % 2, 0, 1000000);
    }
    const char *text = printed_by(dvt_profile_report);

    assert_true(row_of(text, "row\\u00091021").calls == 1);
    assert_true(row_of(text, "(others)").ms == 989);
    assert_true(row_of(strstr(text, "caused by"), "(others)").ms == 989);
}

static void traces_and_timelines_name_the_kernel(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("TRACE", "on"));
    assert_ok(davit_setting_set("LOG_FILE", "run"));
    assert_ok(davit_setting_set("TIMELINE", "run"));
    prepare();
    launch(3, NULL);
    finalize();
    assert_occurs(contents("run.7.log"), "davit_launch_count(axpy: elements=3,", 1);
    assert_occurs(contents("run.7.json"), "\"name\":\"davit_launch_count axpy\"", 1);
}

static char ranges[256];

static void push(const char *name)
{
    snprintf(ranges + strlen(ranges), sizeof ranges - strlen(ranges), "%s(", name);
}

static void pop(void)
{
    snprintf(ranges + strlen(ranges), sizeof ranges - strlen(ranges), ")");
}

static void calls_nest_in_the_program_s_ranges(void **state)
{
    static dvt_backend posing;

    (void)state;
    prepare();
    posing = *dvt_table;
    posing.range_begin = push;
    posing.range_end = pop;
    dvt_table = &posing;
    assert_int_equal(setenv("NVTX_INJECTION64_PATH", "a profiler", 1), 0);
    dvt_calls_are_ranges = dvt_watch_has_profiler();
    assert_int_equal(unsetenv("NVTX_INJECTION64_PATH"), 0);
    dvt_trace_refresh();
    assert_ok(davit_trace_begin("step"));
    launch(1, NULL);
    assert_ok(davit_trace_end());
    assert_string_equal(ranges, "step(davit_launch_count(axpy()))");
    finalize();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACED(the_table_has_the_work_and_the_waits), TRACED(a_graph_counts_when_it_is_launched),
        TRACED(nothing_is_printed_unasked),           TRACED(rows_beyond_the_limit_share_one),
        TRACED(traces_and_timelines_name_the_kernel), TRACED(calls_nest_in_the_program_s_ranges),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
