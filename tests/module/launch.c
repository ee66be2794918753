/* Launches that succeed. */
#include "tests/module/harness.h"

#include <math.h>

enum { NX = 131, NY = 37, NZ = 9 };
typedef double field[NZ + 2][NY + 2][NX + 2];

/* Through memory, so that the compiler fuses no product here either. */
static double product(double a, double b)
{
    volatile double rounded = a * b;

    return rounded;
}

static void stencil_has_the_same_bits_however_the_range_is_cut(void **state)
{
    static field u, expected, got;
    const int64_t lower[3] = {-1, 4, 0}, cuts[] = {0, 1, 4, 11, 70, NX};
    const double r = 0.1;

    for (size_t n = 0; n < sizeof u / sizeof(double); n++)
        ((double *)u)[n] = (double)(n * 7919 % 1009) / 997;
    for (int k = 1; k <= NZ; k++)
        for (int j = 1; j <= NY; j++)
            for (int i = 1; i <= NX; i++)
                expected[k][j][i] =
                    product(1 - product(6, r), u[k][j][i]) +
                    product(r, u[k][j][i - 1] + u[k][j][i + 1] + u[k][j - 1][i] + u[k][j + 1][i] +
                                   u[k - 1][j][i] + u[k + 1][j][i]);
    const davit_view old = upload(ARRAY(u, DOUBLE, NX + 2, NY + 2, NZ + 2));

    for (size_t step = 1; step <= 5; step += 4) {
        memset(got, 0, sizeof got);
        const davit_view next = upload(ARRAY(got, DOUBLE, NX + 2, NY + 2, NZ + 2));
        const davit_arg args[] = {{&next, lower}, {&old, lower}, {SCALAR(&r, DOUBLE), NULL}};

        for (size_t k = 0; k < 5; k += step) {
            const davit_range part = {3, {cuts[k], 5, 1}, {cuts[k + step] - 1, NY + 4, NZ}};

            assert_ok(davit_launch(kernel_of(*state, "diffuse"), &part, args, 3, NULL));
        }
        download(got, &next);
        assert_memory_equal(got, expected, sizeof got);
    }
    download(u, &old);
}

static void sections_keep_their_strides_and_bounds(void **state)
{
    int host[5][8] = {{0}}, expected[5][8] = {{0}};
    const davit_view whole = upload(ARRAY(host, INT32, 8, 5));
    davit_view part;

    assert_ok(davit_view_slice(&part, &whole, 0, 7, 3, -3));
    assert_ok(davit_view_slice(&part, &part, 1, 1, 2, 2));
    assert_ok(davit_launch(kernel_of(*state, "label"), &(davit_range){2, {1, 2}, {3, 3}},
                           &(davit_arg){&part, (int64_t[]){1, 2}}, 1, NULL));
    for (int j = 2; j <= 3; j++)
        for (int i = 1; i <= 3; i++)
            expected[2 * j - 3][10 - 3 * i] = i == j ? 0 : 1000 * j + i;
    download(host, &whole);
    assert_memory_equal(host, expected, sizeof host);
}

static void far_bounds_and_an_axis_of_one_element(void **state)
{
    const int64_t far = INT64_C(1) << 60;
    int host[3][8] = {{0}};
    const davit_view whole = upload(ARRAY(host, INT32, 8, 3));
    davit_view column;

    assert_ok(davit_view_slice(&column, &whole, 0, 5, 1, 2));
    assert_ok(davit_launch(kernel_of(*state, "label"), &(davit_range){2, {far, 2}, {far, 3}},
                           &(davit_arg){&column, (int64_t[]){far, 1}}, 1, NULL));
    download(host, &whole);
    for (int n = 0; n < 24; n++)
        assert_int_equal(host[n / 8][n % 8], n == 13 ? 2000 : n == 21 ? 3000 : 0);
}

static void one_array_may_be_passed_twice(void **state)
{
    int host[100];

    for (int i = 0; i < 100; i++)
        host[i] = i;
    const davit_view y = upload(ARRAY(host, INT32, 100));

    assert_ok(davit_launch_count(kernel_of(*state, "twice"), 100, ARGS(&y, &y), NULL));
    download(host, &y);
    for (int i = 0; i < 100; i++)
        assert_int_equal(host[i], 4 * i);
}

static void kernels_of_many_arrays_visit_each_point_once(void **state)
{
    enum { CELLS = 301 * 7 * 5 };
    static const int64_t extents[3][3] = {{CELLS}, {301, 35}, {301, 7, 5}};
    static int cells[CELLS];

    for (int rank = 1; rank <= 3; rank++) {
        const int64_t *n = extents[rank - 1];
        const davit_view whole = view_of(cells, DAVIT_TYPE_INT32, rank, n);
        const char name[] = {'h', 'e', 'a', 'v', 'y', (char)('0' + rank), 0};

        for (int k = 0; k < CELLS; k++)
            cells[k] = k + 1;
        const davit_view y = upload(&whole), a = upload(&whole);

        assert_ok(davit_launch(kernel_of(*state, name),
                               &(davit_range){rank, {1, 1, 1}, {n[0] - 2, n[1] - 2, n[2] - 2}},
                               ARGS(&y, &a, &a, &a), NULL));
        download(cells, &y);
        assert_ok(davit_free(a.data, NULL));
        for (int k = 0; k < CELLS; k++) {
            bool inside = true;

            for (int64_t axis = 0, rest = k; axis < rank; rest /= n[axis++])
                inside &= rest % n[axis] >= 1 && rest % n[axis] <= n[axis] - 2;
            assert_int_equal(cells[k], (k + 1) * (1 + inside));
        }
    }
}

static void rank_seven_knows_its_bounds(void **state)
{
    const int64_t lower[7] = {-5, 2, 3, 4, 5, 6, 7}, extent[7] = {3, 2, 1, 2, 1, 2, 2};
    int16_t host[48];
    int64_t got[7][4] = {{0}};

    for (int16_t n = 0; n < 48; n++)
        host[n] = n;
    const davit_view a = upload((davit_view[]){view_of(host, DAVIT_TYPE_INT16, 7, extent)});
    const davit_view found = upload(ARRAY(got, INT64, 4, 7));

    assert_ok(davit_launch(kernel_of(*state, "bounds"), &(davit_range){1, {1}, {7}},
                           (davit_arg[]){{&found, NULL}, {&a, lower}}, 2, NULL));
    download(got, &found);
    download(host, &a);
    for (int d = 0; d < 7; d++)
        assert_memory_equal(
            got[d], ((int64_t[]){lower[d], lower[d] + extent[d] - 1, extent[d], 2 + 12 + 24}),
            sizeof got[d]);
}

typedef struct pair {
    float x;
    int16_t tag;
} pair;

static void scalars_are_converted_and_read_at_once(void **state)
{
    double got[13] = {0};
    const double expected[13] = {-128, -7, 1, 65535, 0.5, -2, 3, 0.25, 1.5, 0, 8, -9, 255};
    const davit_view all = upload(ARRAY(got, DOUBLE, 13));
    int64_t a = -128;
    davit_view e = *ARRAY(((double[]){0.5, -2}), COMPLEX_DOUBLE, 1);
    davit_stream stream;

    e.rank = 0;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_launch_count(
        kernel_of(*state, "scalars"), 13,
        ARGS(SCALAR(&a, INT64), VALUE(int, INT32, -7), VALUE(int64_t, OPAQUE, INT64_C(1) << 40),
             VALUE(int, INT32, 65535), &e, &all, VALUE(int, INT32, 3), VALUE(float, FLOAT, 0.25F),
             VALUE(double, DOUBLE, 1.5), VALUE(pair, OPAQUE, 8, -9), VALUE(uint64_t, UINT64, 255)),
        stream));
    a = 0;
    assert_ok(davit_stream_destroy(stream));
    download(got, &all);
    assert_memory_equal(got, expected, sizeof got);
}

static davit_view upload_opaque(const void *data, size_t size, int64_t count)
{
    davit_view host;

    assert_ok(davit_view_init_opaque(&host, data, size, 1, &count));
    return upload(&host);
}

static void arrays_of_structs_and_logicals(void **state)
{
    pair pairs[2] = {{1.5F, 3}, {2.5F, 4}};
    int logicals[2] = {0, 1};
    bool bools[2] = {false, true};
    const davit_view p = upload_opaque(pairs, sizeof *pairs, 2);
    const davit_view mask = upload_opaque(logicals, sizeof *logicals, 2);
    const davit_view odd = upload_opaque(bools, sizeof *bools, 2);

    assert_ok(davit_launch_count(kernel_of(*state, "select"), 2, ARGS(&p, &mask, &odd), NULL));
    download(pairs, &p);
    download(logicals, &mask);
    download(bools, &odd);
    assert_true(pairs[0].x == 1.5F && pairs[1].x == 10 && bools[0] && !bools[1]);
}

static void complex_numbers_and_math(void **state)
{
    const double expected[9][2] = {{11, -2}, {-1, 2}, {0.12, -0.16}, {1, 4}, {5, 10},
                                   {0, 1},   {5, 3},  {11, 4},       {3, 4}};
    double got[9][2] = {{0}};
    const davit_view z = upload(ARRAY(got, COMPLEX_DOUBLE, 9));
    const davit_view a = view_of((double[]){3, 4}, DAVIT_TYPE_COMPLEX_DOUBLE, 0, NULL);
    const davit_view b = view_of((float[]){1, -2}, DAVIT_TYPE_COMPLEX_FLOAT, 0, NULL);

    assert_ok(davit_launch_count(kernel_of(*state, "math"), 9,
                                 ARGS(&z, &a, &b, VALUE(double, DOUBLE, 4)), NULL));
    download(got, &z);
    for (int k = 0; k < 9; k++)
        if (!(fabs(got[k][0] - expected[k][0]) + fabs(got[k][1] - expected[k][1]) < 1e-14))
            fail_msg("expression %d is (%.17g, %.17g)", k, got[k][0], got[k][1]);
}

static void forty_one_parameters(void **state)
{
    int numbers[20], got[20] = {0};
    davit_view views[40];
    davit_arg args[41];

    for (int k = 0; k < 20; k++)
        numbers[k] = k + 2;
    const davit_view all = upload(ARRAY(numbers, INT32, 20)), terms = upload(ARRAY(got, INT32, 20));

    for (int k = 0; k < 20; k++) {
        views[k] = *ARRAY((int *)all.data + k, INT32, 1, 1, 1);
        views[20 + k] = *SCALAR(&numbers[19 - k], INT32);
    }
    for (int k = 0; k < 41; k++)
        args[k] = (davit_arg){k < 40 ? &views[k] : &terms, NULL};
    assert_ok(davit_launch_count(kernel_of(*state, "many"), 20, args, 41, NULL));
    download(got, &terms);
    download(numbers, &all);
    for (int k = 0; k < 20; k++)
        assert_int_equal(got[k], (k + 2) * (21 - k));
}

static void empty_work_succeeds(void **state)
{
    const davit_view *none = ARRAY(NULL, INT32, 4, 0);

    assert_ok(davit_launch_count(kernel_of(*state, "empty"), 0, NULL, 0, NULL));
    assert_ok(davit_launch(kernel_of(*state, "label"), &(davit_range){2, {0, 0}, {3, -1}},
                           ARGS(none), NULL));
    assert_ok(davit_launch(kernel_of(*state, "label"),
                           &(davit_range){2, {0, INT64_MAX}, {3, INT64_MIN}}, ARGS(none), NULL));
}

static void a_warm_launch_allocates_nothing(void **state)
{
    davit_kernel empty = kernel_of(*state, "empty");

    assert_ok(davit_launch_count(empty, 1, NULL, 0, NULL));
    if (on_backend("check"))
        skip_because("check keeps its queues on the heap");
    davit__heap_fail(1, true);
    const davit_status status = davit_launch_count(empty, 1, NULL, 0, NULL);

    assert_int_equal(davit__heap_fail(0, false), 0);
    assert_ok(status);
}

static void plain_kernels_take_addresses_and_bytes(void **state)
{
    const davit_grid grid = {sizeof grid, {3}, {128}, sizeof(double)};
    double got[300] = {0};

    for (int16_t b = -1; b <= 1; b += 2) {
        const davit_view y = upload(ARRAY(got, DOUBLE, 300));
        const davit_arg args[] = {{SCALAR(&b, INT16), NULL},
                                  {&y, NULL},
                                  {VALUE(float, FLOAT, 0.5F), NULL},
                                  {VALUE(int64_t, INT64, 300), NULL}};
        davit_kernel plain = kernel_of(*state, "plain");

        assert_ok(b < 0 ? davit_launch_grid(plain, &grid, NULL, args, 4, NULL)
                        : davit_launch_count(plain, 300, args, 4, NULL));
        download(got, &y);
        for (int i = 0; i < 300; i++)
            assert_true(got[i] == 0.5 * i + b);
    }
}

static void scalars_are_rounded_as_in_an_assignment(void **state)
{
    const double doubles[] = {0.1, -1e-60, 0x1.fffffefffffffp127, -INFINITY};
    const davit_view *zero = VALUE(int, INT32, 0), *blank = VALUE(int64_t, OPAQUE, 0);
    double got[13] = {0};

    for (size_t k = 0; k < sizeof doubles / sizeof *doubles; k++) {
        const davit_view z =
            view_of((double[]){0.3, doubles[k]}, DAVIT_TYPE_COMPLEX_DOUBLE, 0, NULL);
        const davit_view all = upload(ARRAY(got, DOUBLE, 13));

        assert_ok(
            davit_launch_count(kernel_of(*state, "scalars"), 13,
                               ARGS(zero, zero, zero, zero, &z, &all, SCALAR(&doubles[k], DOUBLE),
                                    VALUE(int64_t, INT64, INT64_MAX), zero, blank, zero),
                               NULL));
        download(got, &all);
        assert_true(got[4] == 0.3F && got[5] == (float)doubles[k] && got[6] == (float)doubles[k]);
        assert_true(got[7] == 0x1p63);
    }
}

static void declared_bounds_replace_the_launchs(void **state)
{
    static const int line[] = {1, 2, 4, 8};

    /* A step of 2 takes the kernel's general entry. */
    for (int step = 1; step <= 2; step++) {
        int cells[2][6] = {{0}};
        const davit_view a = upload(ARRAY(cells, INT32, 6, 2)), b = upload(ARRAY(line, INT32, 4));
        davit_view part;

        assert_ok(davit_view_slice(&part, &a, 0, 0, 3, step));
        const davit_arg args[] = {{VALUE(int, INT32, 2), NULL},
                                  {&part, LIST(50, 60)},
                                  {&b, NULL},
                                  {&b, LIST(-1)},
                                  {VALUE(int, INT32, 7), NULL}};

        assert_ok(davit_launch(kernel_of(*state, "declared"), &(davit_range){2, {-1, 8}, {1, 8}},
                               args, 5, NULL));
        download(cells, &a);
        assert_ok(davit_free(b.data, NULL));
        for (int k = 0; k < 6; k++) {
            const int i = k / step;

            assert_int_equal(cells[0][k], 0);
            assert_int_equal(cells[1][k], k % step || i > 2 ? 0 : 8000 + line[i + 1] + line[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(declared_bounds_replace_the_launchs),
        cmocka_unit_test(scalars_are_rounded_as_in_an_assignment),
        cmocka_unit_test(stencil_has_the_same_bits_however_the_range_is_cut),
        cmocka_unit_test(sections_keep_their_strides_and_bounds),
        cmocka_unit_test(far_bounds_and_an_axis_of_one_element),
        cmocka_unit_test(one_array_may_be_passed_twice),
        cmocka_unit_test(kernels_of_many_arrays_visit_each_point_once),
        cmocka_unit_test(rank_seven_knows_its_bounds),
        cmocka_unit_test(scalars_are_converted_and_read_at_once),
        cmocka_unit_test(arrays_of_structs_and_logicals),
        cmocka_unit_test(complex_numbers_and_math),
        cmocka_unit_test(forty_one_parameters),
        cmocka_unit_test(empty_work_succeeds),
        cmocka_unit_test(a_warm_launch_allocates_nothing),
        cmocka_unit_test(plain_kernels_take_addresses_and_bytes),
    };

    return cmocka_run_group_tests(tests, load_dialect, finalize_and_balance);
}
