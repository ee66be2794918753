/* Scalars in device and pinned memory. The check back end runs no work before it must, so a scalar
 * that is read too early or too late gives another number there. */
#include "tests/module/harness.h"

enum { N = 20000 };

static const char source[] = DIALECT
    "DAVIT_KERNEL(add, over(i), inout(double, 1, y, lbounds(first)), value(double, a),\n"
    "             value(int, first)) { DAVIT_AT(y, first + i) += a; }\n"
    "DAVIT_KERNEL(count, over(i), value(double, a), sum(double, all)) { DAVIT_SUM(all, a); }\n";

static davit_kernel add, count;
static davit_stream stream;
static davit_view y;
static double host[N];

static int begin(void **state)
{
    davit_module module;

    (void)state;
    assert_ok(davit_module_create(&module, source, NULL));
    add = kernel_of(module, "add");
    count = kernel_of(module, "count");
    return 0;
}

static int open_case(void **state)
{
    (void)state;
    memset(host, 0, sizeof host);
    y = upload(ARRAY(host, DOUBLE, N));
    assert_ok(davit_stream_create(&stream, NULL));
    return 0;
}

static void assert_all_are(double expected)
{
    assert_ok(davit_stream_destroy(stream));
    download(host, &y);
    for (int i = 0; i < N; i++)
        if (host[i] != expected)
            fail_msg("element %d is %g, and not %g", i, host[i], expected);
}

static void queue_add(const davit_view *a, davit_stream on)
{
    assert_ok(davit_launch_count(add, N, ARGS(&y, a, VALUE(int, INT32, 0)), on));
}

static double *pinned(double value)
{
    double *made;

    assert_ok(DAVIT_ALLOC(&made, 1, DAVIT_MEMORY_PINNED, NULL));
    *made = value;
    return made;
}

/* On the check back end, the stream's work has not run if the host has not waited for it. */
static void assert_no_wait(const double *witness, double before)
{
    if (on_backend("check"))
        assert_true(*witness == before);
}

static void a_sum_reaches_the_next_kernel_without_the_host(void **state)
{
    const davit_view device = upload(ARRAY(&(double){0}, DOUBLE, 1));
    double *a = pinned(-1);

    (void)state;
    assert_ok(davit_launch_count(count, 3, ARGS(VALUE(int, INT32, 2), SCALAR(a, DOUBLE)), stream));
    assert_ok(davit_launch_count(count, N, ARGS(SCALAR(a, DOUBLE), &device), stream));
    assert_ok(davit_launch_count(count, N, ARGS(&device, &device), stream));
    queue_add(&device, stream);
    assert_no_wait(a, -1);
    assert_all_are(6.0 * N * N);
    assert_ok(davit_free(device.data, NULL));
    assert_ok(davit_free(a, NULL));
}

static void bounds_may_come_from_the_device(void **state)
{
    const davit_view first = upload(ARRAY(&(int){0}, INT32, 1));
    davit_view backwards;

    (void)state;
    assert_ok(davit_view_slice(&backwards, &y, 0, N - 1, N, -1));
    assert_ok(davit_fill(&first, &(int){-77777}, DAVIT_TYPE_INT32, stream));
    assert_ok(davit_launch_count(add, N, ARGS(&y, VALUE(int, INT32, 1), &first), stream));
    assert_ok(davit_launch_count(add, N, ARGS(&backwards, VALUE(int, INT32, 2), &first), stream));
    assert_all_are(3);
    assert_ok(davit_free(first.data, NULL));
}

static void a_kernel_that_writes_its_scalar_reads_the_old_one(void **state)
{
    (void)state;
    queue_add(VALUE(int, INT32, 5), stream);
    queue_add(SCALAR((double *)y.data + 3, DOUBLE), stream);
    assert_all_are(10);
}

static void a_pinned_scalar_that_no_work_uses_may_change_at_once(void **state)
{
    double *a = pinned(0), *witness = pinned(-1);

    (void)state;
    assert_ok(
        davit_launch_count(count, 1, ARGS(SCALAR(a, DOUBLE), SCALAR(witness, DOUBLE)), stream));
    for (int k = 1; k <= 4; k++) {
        *a = k;
        queue_add(SCALAR(a, DOUBLE), stream);
    }
    *a = 100;
    assert_no_wait(witness, -1);
    assert_all_are(10);
    assert_ok(davit_free(a, NULL));
    assert_ok(davit_free(witness, NULL));
}

static void set_to_seven(void *a)
{
    *(double *)a = 7;
}

static void a_callback_may_write_a_pinned_scalar(void **state)
{
    double *a = pinned(1);

    (void)state;
    assert_ok(davit_stream_call(stream, set_to_seven, a));
    queue_add(SCALAR(a, DOUBLE), stream);
    assert_no_wait(a, 1);
    assert_all_are(7);
    assert_ok(davit_free(a, NULL));
}

static void foreign_work_may_write_a_pinned_scalar(void **state)
{
    double *a = pinned(1);
    dvt_queue queue = {NULL, 0};

    (void)state;
    assert_ok(davit_stream_native(&queue.native, stream));
    assert_ok(davit__backend()->stream->call(queue, set_to_seven, a));
    queue_add(SCALAR(a, DOUBLE), stream);
    *a = 100;
    assert_all_are(7);
    assert_ok(davit_free(a, NULL));
}

static void a_pinned_scalar_of_another_type_is_converted(void **state)
{
    int64_t *a = (int64_t *)pinned(0);

    (void)state;
    assert_ok(davit_fill(ARRAY(a, INT64, 1), &(int64_t){9}, DAVIT_TYPE_INT64, stream));
    queue_add(SCALAR(a, INT64), stream);
    assert_all_are(9);
    assert_ok(davit_free(a, NULL));
}

static void calls_without_a_stream_follow_the_scalar(void **state)
{
    const davit_view a = upload(ARRAY(&(double){0}, DOUBLE, 1));

    (void)state;
    assert_ok(davit_fill(&a, &(double){2}, DAVIT_TYPE_DOUBLE, stream));
    queue_add(&a, NULL);
    queue_add(&a, stream);
    assert_ok(davit_fill(&a, &(double){100}, DAVIT_TYPE_DOUBLE, NULL));
    assert_all_are(4);
    assert_ok(davit_free(a.data, NULL));
}

static void the_vendors_own_memory_is_a_scalar_too(void **state)
{
    const dvt_memory_ops *vendor = davit__backend()->memory;
    double *a;

    (void)state;
    assert_ok(vendor->alloc((void **)&a, 4096, DAVIT_MEMORY_DEVICE, 0));
    assert_ok(davit_memcpy(a, &(double){8}, sizeof *a, NULL));
    queue_add(SCALAR(a, DOUBLE), stream);
    assert_all_are(8);
    vendor->free(a, DAVIT_MEMORY_DEVICE, 0);
}

static void a_graph_reads_its_scalars_at_each_launch(void **state)
{
    const davit_view device = upload(ARRAY(&(double){0}, DOUBLE, 1));
    double *a = pinned(-1);
    davit_graph graph;

    (void)state;
    assert_ok(davit_graph_begin(stream));
    assert_ok(davit_launch_count(count, N, ARGS(SCALAR(a, DOUBLE), &device), stream));
    queue_add(&device, stream);
    queue_add(SCALAR((double *)y.data, DOUBLE), stream);
    assert_error(davit_launch_count(count, N, ARGS(SCALAR((float *)a, FLOAT), &device), stream),
                 DAVIT_ERROR_STATE, "read only once");
    assert_ok(davit_graph_end(&graph, stream));
    for (int k = 1; k <= 2; k++) {
        *a = k;
        assert_ok(davit_graph_launch(graph, NULL));
    }
    assert_ok(davit_free(a, NULL));
    assert_error(davit_graph_launch(graph, NULL), DAVIT_ERROR_POINTER, NULL);
    assert_ok(davit_graph_destroy(graph));
    assert_all_are(2 * (2 * N + 2 * N));
    assert_ok(davit_free(device.data, NULL));
}

#define value_test(name) cmocka_unit_test_setup(name, open_case)

int main(void)
{
    const struct CMUnitTest tests[] = {
        value_test(a_sum_reaches_the_next_kernel_without_the_host),
        value_test(bounds_may_come_from_the_device),
        value_test(a_kernel_that_writes_its_scalar_reads_the_old_one),
        value_test(a_pinned_scalar_that_no_work_uses_may_change_at_once),
        value_test(a_callback_may_write_a_pinned_scalar),
        value_test(foreign_work_may_write_a_pinned_scalar),
        value_test(a_pinned_scalar_of_another_type_is_converted),
        value_test(calls_without_a_stream_follow_the_scalar),
        value_test(a_graph_reads_its_scalars_at_each_launch),
        value_test(the_vendors_own_memory_is_a_scalar_too),
    };

    return cmocka_run_group_tests(tests, begin, finalize_and_balance);
}
