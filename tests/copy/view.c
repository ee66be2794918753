/* Making, slicing and permuting views. */
#include "tests/copy/views.h"

static double data[4 * 5 * 6];

TEST(axis_0_varies_fastest)
{
    const davit_view view = VIEW(data, DOUBLE, 4, 5, 6);

    assert_int_equal(view.element_size, 8);
    assert_memory_equal(view.stride, ((int64_t[]){8, 32, 160}), 3 * sizeof(int64_t));
}

TEST(sizes_have_64_bits)
{
    const davit_view view = VIEW(data, DOUBLE, 1024, 9600, 120);
    int64_t count;
    int64_t low;
    int64_t high;

    assert_ok(davit__view_check(&count, &low, &high, &view, "view"));
    assert_int_equal(high - low, 9437184000);
}

TEST(a_slice_may_run_backwards)
{
    const davit_view part = sliced(VIEW(data, DOUBLE, 4, 5, 6), 1, 4, 3, -2);

    assert_ptr_equal(part.data, &data[16]);
    assert_int_equal(part.extent[1], 3);
    assert_int_equal(part.stride[1], -64);
    assert_int_equal(sliced(part, 0, 99, 0, 1).extent[0], 0);
}

TEST(a_bad_slice_changes_nothing)
{
    const davit_view whole = VIEW(data, DOUBLE, 4, 5);
    davit_view part = whole;

    assert_error(davit_view_slice(&part, &whole, 0, 2, 3, 1), DAVIT_ERROR_BOUNDS, "extent of 4");
    assert_error(davit_view_slice(&part, &whole, 0, 1, 3, -1), DAVIT_ERROR_BOUNDS, "steps of -1");
    assert_error(davit_view_slice(&part, &whole, 0, -1, 1, 1), DAVIT_ERROR_BOUNDS, "from -1");
    assert_error(davit_view_slice(&part, &whole, 0, 0, 5, INT64_C(1) << 62), DAVIT_ERROR_BOUNDS,
                 "leave");
    assert_error(davit_view_slice(&part, &whole, 0, 0, 2, 0), DAVIT_ERROR_ARGUMENT, "step");
    assert_error(davit_view_slice(&part, &whole, 0, 0, -1, 1), DAVIT_ERROR_ARGUMENT, "count");
    assert_error(davit_view_slice(&part, &whole, 2, 0, 1, 1), DAVIT_ERROR_ARGUMENT, "no axis 2");
    assert_memory_equal(&part, &whole, sizeof whole);
}

TEST(a_permutation_names_each_axis_once)
{
    davit_view view = VIEW(data, DOUBLE, 4, 5, 6);

    assert_error(davit_view_permute(&view, &view, (int[]){0, 2, 2}), DAVIT_ERROR_ARGUMENT, "twice");
    assert_error(davit_view_permute(&view, &view, (int[]){0, 1, 3}), DAVIT_ERROR_ARGUMENT,
                 "axis 3");
    assert_error(davit_view_permute(&view, &view, NULL), DAVIT_ERROR_ARGUMENT, "order");
    assert_ok(davit_view_permute(&view, &view, (int[]){2, 0, 1}));
    assert_memory_equal(view.extent, ((int64_t[]){6, 4, 5}), 3 * sizeof(int64_t));
    assert_memory_equal(view.stride, ((int64_t[]){160, 8, 32}), 3 * sizeof(int64_t));
}

TEST(bad_descriptions_are_refused)
{
    const int64_t huge[] = {INT64_C(1) << 32, INT64_C(1) << 32, 0};
    davit_view view;

    assert_error(davit_view_init(&view, data, DAVIT_TYPE_INT8, 2, huge), DAVIT_ERROR_OVERFLOW,
                 "extents");
    assert_ok(davit_view_init(&view, data, DAVIT_TYPE_INT8, 3, huge));
    assert_error(davit_view_init_opaque(&view, data, SIZE_MAX, 0, NULL), DAVIT_ERROR_OVERFLOW,
                 "size");
    assert_error(davit_view_init(&view, data, DAVIT_TYPE_INT8, 16, huge), DAVIT_ERROR_ARGUMENT,
                 "rank 16");
    assert_error(davit_view_init(&view, data, DAVIT_TYPE_INT8, 1, (int64_t[]){-1}),
                 DAVIT_ERROR_ARGUMENT, "extent -1");
    assert_error(davit_view_init(&view, data, DAVIT_TYPE_INT8, 1, NULL), DAVIT_ERROR_ARGUMENT,
                 "extent");
    assert_error(davit_view_init(&view, data, (davit_type)13, 0, NULL), DAVIT_ERROR_TYPE,
                 "type 13");
    assert_error(davit_view_init(&view, data, DAVIT_TYPE_OPAQUE, 0, NULL), DAVIT_ERROR_TYPE,
                 "opaque");
    assert_error(davit_view_init(NULL, data, DAVIT_TYPE_INT8, 0, NULL), DAVIT_ERROR_ARGUMENT,
                 "view");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(axis_0_varies_fastest),
        cmocka_unit_test(sizes_have_64_bits),
        cmocka_unit_test(a_slice_may_run_backwards),
        cmocka_unit_test(a_bad_slice_changes_nothing),
        cmocka_unit_test(a_permutation_names_each_axis_once),
        cmocka_unit_test(bad_descriptions_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
