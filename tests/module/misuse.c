/* Launches that are refused, each with its status and its reason. */
#include "tests/module/harness.h"

static int numbers[8];

static void refuse(davit_module module, const davit_view *x, davit_status status, const char *words)
{
    const davit_view y = upload(ARRAY(numbers, INT32, 8));

    assert_error(davit_launch_count(kernel_of(module, "twice"), 4, ARGS(&y, x), NULL), status,
                 words);
    assert_non_null(strstr(davit_last_error(), "kernel \"twice\": argument 2 (x): "));
    download(numbers, &y);
}

static void bad_arrays(void **state)
{
    const davit_view x = upload(ARRAY(numbers, INT32, 8));
    davit_view odd = x;

    refuse(*state, NULL, DAVIT_ERROR_ARGUMENT, "NULL");
    refuse(*state, ARRAY(x.data, FLOAT, 8), DAVIT_ERROR_TYPE, "float");
    refuse(*state, ARRAY(x.data, INT64, 4), DAVIT_ERROR_TYPE, "8 bytes");
    refuse(*state, ARRAY(x.data, INT32, 4, 2), DAVIT_ERROR_SHAPE, "rank 2");
    refuse(*state, VALUE(int, INT32, 1), DAVIT_ERROR_SHAPE, "rank 0");
    refuse(*state, ARRAY(x.data, INT32, 9), DAVIT_ERROR_BOUNDS, "past the end");
    refuse(*state, ARRAY((char *)x.data + 2, INT32, 4), DAVIT_ERROR_POINTER, "aligned to 4");
    odd.extent[0] = 4;
    odd.stride[0] = 6;
    refuse(*state, &odd, DAVIT_ERROR_POINTER, "aligned to 4");
    if (!on_backend("host"))
        refuse(*state, ARRAY(numbers, INT32, 8), DAVIT_ERROR_POINTER, "pageable");

    davit_kernel twice = kernel_of(*state, "twice");

    odd.stride[0] = 0;
    assert_error(davit_launch_count(twice, 4, ARGS(&odd, &x), NULL), DAVIT_ERROR_ARGUMENT,
                 "stride of 0");
    assert_error(davit_launch_count(
                     twice, 4, (davit_arg[]){{&x, (int64_t[]){INT64_MAX}}, {&x, NULL}}, 2, NULL),
                 DAVIT_ERROR_OVERFLOW, "lower bound");
    assert_error(davit_launch_count(twice, 4, ARGS(&x), NULL), DAVIT_ERROR_ARGUMENT,
                 "takes 2 arguments, but is given 1");
    assert_error(davit_launch_count(twice, 4, NULL, 2, NULL), DAVIT_ERROR_ARGUMENT, "args is NULL");
    download(numbers, &x);
    assert_error(davit_launch_count(twice, 4, ARGS(&x, &x), NULL), DAVIT_ERROR_POINTER, "freed");
}

static void refuse_scalar(davit_module module, int k, const davit_view *bad, davit_status status,
                          const char *words)
{
    const davit_view *zero = VALUE(int, INT32, 0), *all = ARRAY(NULL, DOUBLE, 0);
    const davit_view *pair = VALUE(int64_t, OPAQUE, 0);
    davit_arg args[11];

    args_of(args, VIEWS(zero, zero, zero, zero, zero, all, zero, zero, zero, pair, zero), 11);
    assert_ok(davit_launch_count(kernel_of(module, "scalars"), 0, args, 11, NULL));
    args[k].view = bad;
    assert_error(davit_launch_count(kernel_of(module, "scalars"), 0, args, 11, NULL), status,
                 words);
}

static void bad_declared_bounds(void **state)
{
    static const char *const cases[][2] = {
        {"lbounds(0)", "one bound for each dimension"},
        {"lbounds(0, x)", "must be a signed integer"},
        {"lbounds(0, 1 - w)", "must be a signed integer"},
        {"lbounds(0, i)", "error"},
    };
    davit_module module;
    char source[256];

    (void)state;
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        snprintf(source, sizeof source,
                 DIALECT "DAVIT_KERNEL(k, over(i), in(int, 2, a, %s), value(double, x),\n"
                         "             value(unsigned, w)) {}\n",
                 cases[k][0]);
        assert_int_equal(davit_module_create(&module, source, NULL), DAVIT_ERROR_COMPILE);
        assert_non_null(strstr(davit_module_log(), cases[k][1]));
    }
}

static void scalars_out_of_range(void **state)
{
    const davit_view z = view_of((double[]){1, 1e39}, DAVIT_TYPE_COMPLEX_DOUBLE, 0, NULL);
    const davit_view x = upload(ARRAY(numbers, INT32, 8));
    const struct {
        int k;
        const davit_view *view;
        const char *words;
    } cases[] = {
        {0, VALUE(int, INT32, 128), "(a): the int32 value 128 does not fit in int8"},
        {0, VALUE(int, INT32, -129), "-129"},
        {1, VALUE(uint64_t, UINT64, UINT64_C(1) << 63), "9223372036854775808"},
        {1, VALUE(double, DOUBLE, 2), "(b): it is double"},
        {1, VALUE(int64_t, OPAQUE, 1), "(b): it is opaque"},
        {2, VALUE(int, INT32, 2), "does not fit in bool"},
        {3, VALUE(int16_t, INT16, -1), "-1"},
        {4, &z, "does not fit in complex"},
        {6, VALUE(double, DOUBLE, -0x1.ffffffp127), "does not fit in float"},
        {6, VALUE(double, DOUBLE, 1e300), "does not fit in float"},
        {7, &z, "(g): it is complex"},
        {9, VALUE(int, OPAQUE, 0), "(p): it is opaque of 4 bytes"},
    };

    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        refuse_scalar(*state, cases[k].k, cases[k].view, DAVIT_ERROR_TYPE, cases[k].words);
    refuse_scalar(*state, 1, &x, DAVIT_ERROR_SHAPE, "rank 1");
    refuse_scalar(*state, 1, SCALAR((int *)x.data, INT32), DAVIT_ERROR_TYPE,
                  "int64 of 8. A scalar in device memory is not converted");
    download(numbers, &x);
}

static void bad_results(void **state)
{
    davit_kernel census = kernel_of(*state, "census");
    int64_t last = 0;

    assert_error(
        davit_launch_count(census, 1, ARGS(VALUE(float, FLOAT, 0), SCALAR(&last, INT64)), NULL),
        DAVIT_ERROR_TYPE, "(points)");
    assert_error(
        davit_launch_count(census, 1, ARGS(ARRAY(numbers, INT32, 2), SCALAR(&last, INT64)), NULL),
        DAVIT_ERROR_SHAPE, "a result has one");
}

static void bad_ranges_and_grids(void **state)
{
    const int64_t vast = INT64_C(1) << 40;
    const davit_range line = {1, {0}, {9}};
    const struct {
        const char *kernel;
        const davit_range *range;
        davit_grid grid;
        davit_status status;
        const char *words;
    } cases[] = {
        {"empty", &(davit_range){.rank = 4}, {0}, DAVIT_ERROR_ARGUMENT, "rank 4"},
        {"empty", &(davit_range){.rank = 2}, {0}, DAVIT_ERROR_SHAPE, "over() has rank 1"},
        {"empty", &(davit_range){1, {INT64_MIN}, {INT64_MAX}}, {0}, DAVIT_ERROR_OVERFLOW, "2^61"},
        {"label", &(davit_range){2, {0}, {vast, vast}}, {0}, DAVIT_ERROR_OVERFLOW, "2^61"},
        {"plain", &(davit_range){1, {0}, {vast}}, {0}, DAVIT_ERROR_OVERFLOW, "one grid"},
        {"empty", NULL, {.blocks = {1}}, DAVIT_ERROR_ARGUMENT, "threads"},
        {"empty", &line, {.blocks = {1}}, DAVIT_ERROR_ARGUMENT, "not both"},
        {"empty", &line, {.threads = {1025}}, DAVIT_ERROR_ARGUMENT, "1025"},
        {"empty", &line, {.threads = {-1}}, DAVIT_ERROR_ARGUMENT, "-1"},
        {"empty", &line, {.threads = {4, 4}}, DAVIT_ERROR_SHAPE, "more axes"},
        {"empty", NULL, {.blocks = {vast}, .threads = {1}}, DAVIT_ERROR_ARGUMENT, "blocks"},
    };

    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        davit_grid grid = cases[k].grid;

        grid.size = sizeof grid;
        assert_error(davit_launch_grid(kernel_of(*state, cases[k].kernel), &grid, cases[k].range,
                                       NULL, 0, NULL),
                     cases[k].status, cases[k].words);
    }
    assert_error(davit_launch(kernel_of(*state, "empty"), NULL, NULL, 0, NULL),
                 DAVIT_ERROR_ARGUMENT, "range is NULL");
    assert_error(davit_launch_count(kernel_of(*state, "empty"), -1, NULL, 0, NULL),
                 DAVIT_ERROR_ARGUMENT, "-1");
    assert_error(davit_launch_count(NULL, 1, NULL, 0, NULL), DAVIT_ERROR_HANDLE, "kernel");
}

static void a_plain_kernel_refuses_strides(void **state)
{
    const davit_view x = upload(ARRAY(numbers, INT32, 8));
    davit_view part;

    assert_ok(davit_view_slice(&part, &x, 0, 0, 4, 2));
    assert_error(davit_launch_count(kernel_of(*state, "plain"), 1, ARGS(&part), NULL),
                 DAVIT_ERROR_SHAPE, "contiguous");
    download(numbers, &x);
}

static void another_device_needs_peer_access(void **state)
{
    int count, got[2] = {1, 2};
    davit_stream there;

    assert_ok(davit_device_count(&count));
    if (count == 1 || !peer_info(1, 0).possible)
        skip_because("there is no pair of peers");
    const davit_view y = upload(ARRAY(got, INT32, 2));

    assert_ok(davit_device_set(1));
    assert_ok(davit_stream_create(&there, NULL));
    assert_ok(davit_device_set(0));
    assert_error(davit_launch_count(kernel_of(*state, "twice"), 2, ARGS(&y, &y), there),
                 DAVIT_ERROR_POINTER, "peer access");
    assert_ok(davit_peer_enable(1, 0));
    assert_ok(davit_launch_count(kernel_of(*state, "twice"), 2, ARGS(&y, &y), there));
    assert_ok(davit_stream_destroy(there));
    download(got, &y);
    assert_true(got[0] == 4 && got[1] == 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arrays),
        cmocka_unit_test(bad_declared_bounds),
        cmocka_unit_test(scalars_out_of_range),
        cmocka_unit_test(bad_results),
        cmocka_unit_test(bad_ranges_and_grids),
        cmocka_unit_test(a_plain_kernel_refuses_strides),
        cmocka_unit_test(another_device_needs_peer_access),
    };

    return cmocka_run_group_tests(tests, load_dialect, finalize_and_balance);
}
