/* Gathers, scatters and reductions: contention, special values and misuse. */
#include "tests/copy/views.h"
#include <math.h>

enum { MANY = 1 << 21 };

static double reduced(davit_view src, davit_op op)
{
    double total = -1;

    assert_ok(davit_reduce(AT(VIEW(&total, DOUBLE, 1)), &src, op, NULL));
    return total;
}

/* A view of `count` elements that are all the one at `data`. */
static davit_view repeated(davit_view one, int64_t count)
{
    one.extent[0] = count;
    one.stride[0] = 0;
    return one;
}

TEST(every_value_of_a_repeated_index_is_added)
{
    const int32_t second[] = {2};
    const double one[] = {1};
    const davit_view index = repeated(VIEW(ON_DEVICE(second), INT32, 1), 5000);
    const davit_view ones = repeated(VIEW(ON_DEVICE(one), DOUBLE, 1), 5000);
    void *device = allocated(64, DAVIT_MEMORY_DEVICE, NULL);

    for (davit_type type = DAVIT_TYPE_INT8; type <= DAVIT_TYPE_COMPLEX_DOUBLE; type++) {
        const davit_view dst = dense_view(device, type, 1, (int64_t[]){3});
        double got[3] = {-1, -1, -1};

        assert_ok(davit_fill_bytes(&dst, 0, NULL));
        assert_ok(davit_scatter(&dst, &ones, &index, 1, DAVIT_OP_SUM, NULL));
        assert_ok(davit_copy(AT(VIEW(got, DOUBLE, 3)), &dst, NULL));
        assert_true(got[0] == 0 && got[2] == 0);
        assert_int_equal((int64_t)got[1], type == DAVIT_TYPE_INT8    ? -120
                                          : type == DAVIT_TYPE_UINT8 ? 136
                                                                     : 5000);
    }
}

TEST(a_scatter_adds_subnormal_floats)
{
    const float tiny[] = {0x1p-149F};
    float *dst = ON_DEVICE(tiny);

    assert_ok(davit_scatter(AT(VIEW(dst, FLOAT, 1)), AT(VIEW(tiny, FLOAT, 1)),
                            AT(VIEW(&(int8_t){0}, INT8, 1)), 0, DAVIT_OP_SUM, NULL));
    assert_holds(dst, &(float){0x1p-148F}, sizeof *dst);
}

TEST(an_array_can_be_permuted_in_place)
{
    const int32_t order[] = {3, 2, 0, 1};
    const davit_view u = VIEW(ON_DEVICE(order), INT32, 4);

    assert_ok(davit_gather(&u, &u, &u, 0, DAVIT_OP_REPLACE, NULL));
    assert_holds(u.data, (int32_t[]){1, 0, 3, 2}, sizeof order);
}

TEST(an_index_out_of_range_is_skipped_and_named)
{
    const double zeros[] = {0, 0, 0};
    const davit_view dst = VIEW(ON_DEVICE(zeros), DOUBLE, 3);
    const davit_view src = VIEW(((double[]){5, 6}), DOUBLE, 2);

    assert_error(
        davit_scatter(&dst, &src, AT(VIEW(((int32_t[]){4, 3}), INT32, 2)), 1, DAVIT_OP_SUM, NULL),
        DAVIT_ERROR_BOUNDS, "index 4 is outside the 3 elements from 1");
    assert_error(davit_scatter(&dst, &src, AT(VIEW(((int64_t[]){INT64_MIN, INT64_MAX}), INT64, 2)),
                               INT64_MAX, DAVIT_OP_SUM, NULL),
                 DAVIT_ERROR_BOUNDS, "index -9");
    assert_holds(dst.data, (double[]){6, 0, 6}, sizeof zeros);
}

TEST(a_sum_has_the_same_bits_every_time_and_is_accurate)
{
    double *terms = allocated(MANY * sizeof *terms, DAVIT_MEMORY_HOST, NULL);
    long double exact = 0;

    for (int k = 0; k < MANY; k++)
        exact += terms[k] = 1.0 / (1 + k % 9973);

    const davit_view u =
        VIEW(allocated(MANY * sizeof *terms, DAVIT_MEMORY_DEVICE, terms), DOUBLE, MANY);
    const double first = reduced(u, DAVIT_OP_SUM);

    assert_true(fabsl(first - exact) < 1e-13 * exact);
    for (int run = 0; run < 5; run++)
        assert_true(reduced(u, DAVIT_OP_SUM) == first);
}

TEST(extremes_keep_nans_zeros_and_range)
{
    const double reals[] = {0.0, -0.0, -7, NAN, 3e300, -4e300};
    const int8_t lowest[] = {5, -128};
    double *device = ON_DEVICE(reals);

    assert_true(signbit(reduced(VIEW(device, DOUBLE, 2), DAVIT_OP_MIN)));
    assert_false(signbit(reduced(VIEW(device, DOUBLE, 2), DAVIT_OP_MAX)));
    assert_true(reduced(VIEW(device, DOUBLE, 3), DAVIT_OP_MAX_ABS) == 7);
    for (davit_op op = DAVIT_OP_SUM; op <= DAVIT_OP_MAX_ABS; op++)
        assert_true(isnan(reduced(VIEW(device, DOUBLE, 6), op)));
    assert_true(fabs(reduced(VIEW(device + 4, COMPLEX_DOUBLE, 1), DAVIT_OP_MAX_ABS) / 5e300 - 1) <
                1e-15);
    assert_true(fabs(reduced(VIEW(((float[]){1, 1}), COMPLEX_FLOAT, 1), DAVIT_OP_MAX_ABS) -
                     M_SQRT2) < 3e-16);
    assert_true(reduced(VIEW(ON_DEVICE(lowest), INT8, 2), DAVIT_OP_MAX_ABS) == 128);
    assert_true(reduced(VIEW(device, DOUBLE, 0), DAVIT_OP_MIN) == INFINITY);
}

TEST(the_padding_of_a_pitched_array_is_not_reduced)
{
    void *rows = NULL;
    size_t pitch = 0;
    double total = 0;
    const davit_view result = VIEW(&total, DOUBLE, 1);

    assert_ok(
        davit_alloc_pitched(&rows, &pitch, 5 * sizeof total, 3, DAVIT_MEMORY_DEVICE, NULL, NULL));
    const davit_view u = VIEW(rows, DOUBLE, 32, 3), reversed = sliced(u, 0, 31, 32, -1);
    const davit_view plain = VIEW(allocated(3 * pitch, DAVIT_MEMORY_DEVICE, NULL), DOUBLE, 32, 3);

    assert_ok(davit_fill(&u, &(double){100}, DAVIT_TYPE_DOUBLE, NULL));
    assert_ok(davit_fill(AT(sliced(u, 0, 0, 5, 1)), &(double){2}, DAVIT_TYPE_DOUBLE, NULL));
    assert_ok(davit_copy(&plain, &u, NULL));
    assert_true(reduced(u, DAVIT_OP_SUM) == 30);
    assert_true(reduced(reversed, DAVIT_OP_SUM) == 30);
    assert_true(reduced(sliced(u, 0, 1, 16, 2), DAVIT_OP_SUM) == 12);
    assert_true(reduced(sliced(u, 0, 0, 6, 1), DAVIT_OP_SUM) == 330); /* it says where it ends */
    assert_true(reduced(plain, DAVIT_OP_MAX) == 100);
    for (int k = 0; k < 3; k++) {
        assert_ok(davit_dot(&result, k == 1 ? &plain : &u, k == 2 ? &plain : &u, NULL));
        assert_true(total == 60);
    }
    assert_ok(davit_dot(&result, &reversed, AT(sliced(plain, 0, 31, 32, -1)), NULL));
    assert_true(total == 60);
    assert_ok(davit_free(rows, NULL));
    assert_ok(davit_free(plain.data, NULL));
}

TEST(misuse_is_refused)
{
    double data[4] = {0};
    const davit_view one = VIEW(data, DOUBLE, 1);
    const davit_view two = VIEW(data, DOUBLE, 2);
    const davit_view pairs = VIEW(data, COMPLEX_DOUBLE, 2);
    const davit_view index = VIEW(data, INT32, 2);
    davit_view opaque;

    assert_ok(davit_view_init_opaque(&opaque, data, 8, 1, (int64_t[]){2}));
    assert_error(davit_gather(&two, &two, &two, 0, DAVIT_OP_SUM, NULL), DAVIT_ERROR_TYPE,
                 "integers");
    assert_error(davit_gather(&one, &two, &index, 0, DAVIT_OP_SUM, NULL), DAVIT_ERROR_SHAPE,
                 "index has 2");
    assert_error(davit_gather(&two, &two, NULL, 0, DAVIT_OP_SUM, NULL), DAVIT_ERROR_ARGUMENT,
                 "index");
    assert_error(davit_scatter(&two, &two, &index, 0, DAVIT_OP_PRODUCT, NULL), DAVIT_ERROR_ARGUMENT,
                 "op");
    assert_error(davit_scatter(&pairs, &two, &index, 0, DAVIT_OP_MIN, NULL), DAVIT_ERROR_TYPE,
                 "complex");
    assert_error(davit_scatter(&opaque, &opaque, &index, 0, DAVIT_OP_SUM, NULL), DAVIT_ERROR_TYPE,
                 "opaque");
    assert_error(davit_scatter(AT(repeated(one, 2)), &two, &index, 0, DAVIT_OP_SUM, NULL),
                 DAVIT_ERROR_ARGUMENT, "twice");
    assert_error(davit_reduce(&two, &two, DAVIT_OP_SUM, NULL), DAVIT_ERROR_SHAPE, "result");
    assert_error(davit_reduce(&one, &two, DAVIT_OP_REPLACE, NULL), DAVIT_ERROR_ARGUMENT, "op");
    assert_error(davit_reduce(&one, &pairs, DAVIT_OP_MAX, NULL), DAVIT_ERROR_TYPE, "complex");
    assert_error(davit_reduce(&one, &opaque, DAVIT_OP_SUM, NULL), DAVIT_ERROR_TYPE, "opaque");
    assert_error(davit_dot(&one, &two, &index, NULL), DAVIT_ERROR_TYPE, "int32");
    assert_error(davit_dot(&one, &two, &one, NULL), DAVIT_ERROR_SHAPE, "(2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_of_a_repeated_index_is_added),
        cmocka_unit_test(a_scatter_adds_subnormal_floats),
        cmocka_unit_test(an_array_can_be_permuted_in_place),
        cmocka_unit_test(an_index_out_of_range_is_skipped_and_named),
        cmocka_unit_test(a_sum_has_the_same_bits_every_time_and_is_accurate),
        cmocka_unit_test(extremes_keep_nans_zeros_and_range),
        cmocka_unit_test(the_padding_of_a_pitched_array_is_not_reduced),
        cmocka_unit_test(misuse_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
