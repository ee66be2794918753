/* Reductions, which also show that a range is covered exactly once. */
#include "tests/module/harness.h"

#include <math.h>

enum { NX = 301, NY = 127 };

typedef struct summary {
    double total, most, both[2];
    float least;
    int16_t row;
} summary;

static summary summarise(davit_module module, const davit_view *u, int64_t last_row)
{
    summary s = {7, 7, {7, 7}, 7, 7};
    const davit_view both = view_of(s.both, DAVIT_TYPE_COMPLEX_DOUBLE, 0, NULL);
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_launch(kernel_of(module, "summary"),
                           &(davit_range){2, {0, 2}, {NX - 1, last_row}},
                           ARGS(u, SCALAR(&s.total, DOUBLE), SCALAR(&s.least, FLOAT),
                                SCALAR(&s.most, DOUBLE), &both, SCALAR(&s.row, INT16)),
                           stream));
    const summary on_return = s;

    assert_ok(davit_stream_destroy(stream));
    return on_return;
}

static double host[NY][NX];

static davit_view field(void)
{
    for (int n = 0; n < NX * NY; n++)
        host[n / NX][n % NX] = 1.0 / (n + 1);
    host[60][17] = -3;
    host[NY - 1][NX - 1] = 9;
    return upload(ARRAY(host, DOUBLE, NX, NY));
}

static void results_are_there_on_return_and_repeat(void **state)
{
    const davit_view u = field();
    const summary s = summarise(*state, &u, NY - 1);
    double total = 0;

    for (int n = 2 * NX; n < NX * NY; n++)
        total += host[n / NX][n % NX];
    assert_true(fabs(s.total - total) < 1e-11);
    assert_true(s.least == -3 && s.most == 9 && s.row == 2);
    assert_true(s.both[0] == NX * (NY - 2) && s.both[1] == NX * (NY * (NY - 1) / 2.0 - 1));
    for (int again = 0; again < 5; again++)
        assert_true(summarise(*state, &u, NY - 1).total == s.total);
    download(host, &u);
}

/* On a GPU, a stream's large launches go forwards and backwards in turn. */
static void a_large_sum_has_the_same_bits_in_each_launch(void **state)
{
    enum { WIDE = 1031, HIGH = 523 };
    static double numbers[HIGH][WIDE];
    long double exact = 0;
    summary s[3];

    for (int n = 0; n < WIDE * HIGH; n++)
        exact += numbers[n / WIDE][n % WIDE] = (n % 3 - 1) * 1e6 / (n % 9973 + 1);

    const davit_view u = upload(ARRAY(numbers, DOUBLE, WIDE, HIGH));

    for (summary *one = s; one < s + 3; one++) {
        const davit_view both = view_of(one->both, DAVIT_TYPE_COMPLEX_DOUBLE, 0, NULL);

        assert_ok(davit_launch(kernel_of(*state, "summary"),
                               &(davit_range){2, {0, 0}, {WIDE - 1, HIGH - 1}},
                               ARGS(&u, SCALAR(&one->total, DOUBLE), SCALAR(&one->least, FLOAT),
                                    SCALAR(&one->most, DOUBLE), &both, SCALAR(&one->row, INT16)),
                               NULL));
        assert_true(one->total == s->total && fabsl(one->total - exact) < 1e-5);
        assert_true(one->both[0] == WIDE * HIGH &&
                    one->both[1] == WIDE * (HIGH * (HIGH - 1) / 2.0));
    }
    download(numbers, &u);
}

/* A GPU compiles it again with fewer registers, which must still serve the largest block. */
static void a_sum_that_fills_the_device_takes_any_block(void **state)
{
    enum { EDGE = 104, POINTS = EDGE * EDGE * EDGE };
    static const char source[] = DIALECT
        "#define AT(a) DAVIT_AT(a, i, j, k)\n"
        "DAVIT_KERNEL(step, over(i, j, k), inout(double, 3, u), inout(double, 3, r),\n"
        "             in(double, 3, p), value(double, a), value(double, b), sum(double, s))\n"
        "{ AT(u) += a / b * AT(p); AT(r) -= a / b * AT(p); DAVIT_SUM(s, AT(u) * AT(r)); }\n";
    const davit_grid widest = {.size = sizeof widest, .threads = {64, 16}};
    const davit_range cube = {3, {0, 0, 0}, {EDGE - 1, EDGE - 1, EDGE - 1}};
    const davit_view on_device = upload(ARRAY(&(double){4}, DOUBLE, 1));
    static double ones[POINTS];
    davit_view arrays[3];
    davit_module module;
    double total = 0;

    (void)state;
    if (on_backend("check"))
        skip_because("check takes seconds to watch so many points");
    for (int n = 0; n < POINTS; n++)
        ones[n] = 1;
    for (int k = 0; k < 3; k++)
        arrays[k] = upload(ARRAY(ones, DOUBLE, EDGE, EDGE, EDGE));
    assert_ok(davit_module_create(&module, source, NULL));
    for (int n = 1; n <= 4; n++) {
        assert_ok(davit_launch_grid(kernel_of(module, "step"), n % 2 ? &widest : NULL, &cube,
                                    ARGS(&arrays[0], &arrays[1], &arrays[2],
                                         n > 2 ? &on_device : VALUE(double, DOUBLE, 4),
                                         VALUE(double, DOUBLE, 2), SCALAR(&total, DOUBLE)),
                                    NULL));
        assert_true(total == (1.0 + 2 * n) * (1 - 2 * n) * POINTS);
    }
    assert_ok(davit_module_destroy(module));
    for (int k = 0; k < 3; k++)
        assert_ok(davit_free(arrays[k].data, NULL));
    assert_ok(davit_free(on_device.data, NULL));
}

static void an_empty_range_gives_the_identities(void **state)
{
    const davit_view u = field();
    const summary s = summarise(*state, &u, 1);

    assert_true(s.total == 0 && s.both[0] == 0 && s.both[1] == 0);
    assert_true(s.least == INFINITY && s.most == -INFINITY && s.row == INT16_MAX);
    download(host, &u);
}

static void a_nan_stays(void **state)
{
    const davit_view u = field();

    assert_ok(davit_memcpy((double *)u.data + 5000, &(double){NAN}, sizeof(double), NULL));
    const summary s = summarise(*state, &u, NY - 1);

    assert_true(isnan(s.total) && isnan(s.least) && isnan(s.most));
    download(host, &u);
}

static void results_on_the_device_are_queued(void **state)
{
    uint32_t points = 0;
    const davit_view on_device = upload(ARRAY(&points, UINT32, 1));
    int64_t *last;
    davit_stream stream;

    assert_ok(DAVIT_ALLOC(&last, 1, DAVIT_MEMORY_PINNED, NULL));
    *last = 0;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_launch_count(kernel_of(*state, "census"), 100000,
                                 ARGS(&on_device, SCALAR(last, INT64)), stream));
    if (on_backend("check"))
        assert_int_equal(*last, 0);
    assert_ok(davit_stream_destroy(stream));
    download(&points, &on_device);
    assert_int_equal(points, 100000);
    assert_int_equal(*last, 99999);
    assert_ok(davit_free(last, NULL));
}

static void more_than_2_to_the_31_points(void **state)
{
    const int64_t count = (INT64_C(1) << 31) + 12345;
    uint32_t points = 0;
    int64_t last = 0;

    assert_ok(davit_launch_count(kernel_of(*state, "census"), count,
                                 ARGS(SCALAR(&points, UINT32), SCALAR(&last, INT64)), NULL));
    assert_int_equal(points, count);
    assert_int_equal(last, count - 1);
}

static void count_box(davit_module module, const davit_grid *grid, const davit_range *range,
                      const int64_t lower[3], const int64_t count[3])
{
    const int64_t weight[3] = {1, 3, 7}, all = count[0] * count[1] * count[2];
    int64_t points = 0, indices = 0, expected = 0;

    for (int axis = 0; axis < 3; axis++)
        expected += weight[axis] * (all * (2 * lower[axis] + count[axis] - 1) / 2);
    assert_ok(davit_launch_grid(kernel_of(module, "census3"), grid, range,
                                ARGS(SCALAR(&points, INT64), SCALAR(&indices, INT64)), NULL));
    assert_int_equal(points, all);
    assert_int_equal(indices, expected);
}

/* Some need several grids on a GPU, and some make its threads walk. */
static void boxes_of_every_shape(void **state)
{
    const int64_t lower[3] = {-3, 5, 1 << 20};
    const int64_t counts[][3] = {{1, 1, 1},       {67, 5, 3},     {1, 1, 5000000},
                                 {64, 270000, 1}, {3, 100001, 2}, {250, 251, 1001}};
    const davit_grid odd = {sizeof odd, .threads = {7, 3, 5}};

    for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) {
        davit_range range = {.rank = 3};

        for (int axis = 0; axis < 3; axis++) {
            range.lower[axis] = lower[axis];
            range.upper[axis] = lower[axis] + counts[k][axis] - 1;
        }
        count_box(*state, NULL, &range, lower, counts[k]);
        count_box(*state, &odd, &range, lower, counts[k]);
    }
}

static void a_grid_alone_is_its_own_range(void **state)
{
    const davit_grid grid = {sizeof grid, {5, 0, 3}, {32, 8, 4}, 0};

    count_box(*state, &grid, NULL, (int64_t[]){0, 0, 0}, (int64_t[]){160, 8, 12});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_there_on_return_and_repeat),
        cmocka_unit_test(a_large_sum_has_the_same_bits_in_each_launch),
        cmocka_unit_test(a_sum_that_fills_the_device_takes_any_block),
        cmocka_unit_test(an_empty_range_gives_the_identities),
        cmocka_unit_test(a_nan_stays),
        cmocka_unit_test(results_on_the_device_are_queued),
        cmocka_unit_test(more_than_2_to_the_31_points),
        cmocka_unit_test(boxes_of_every_shape),
        cmocka_unit_test(a_grid_alone_is_its_own_range),
    };

    return cmocka_run_group_tests(tests, load_dialect, finalize_and_balance);
}
