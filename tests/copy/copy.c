/* Copies and fills: fixed values, order on streams, and misuse. */
#include "tests/copy/views.h"
#include <math.h>
#include <time.h>

/* Converts on the device, and compares the bits. */
#define assert_converts(to, expected, from, given)                                         \
    do {                                                                                   \
        const int64_t count = sizeof(given) / sizeof *(given);                             \
        void *src = ON_DEVICE(given);                                                      \
        void *dst = allocated(sizeof(expected), DAVIT_MEMORY_DEVICE, NULL);                \
        assert_ok(davit_copy(AT(VIEW(dst, to, count)), AT(VIEW(src, from, count)), NULL)); \
        assert_holds(dst, expected, sizeof(expected));                                     \
    } while (0)

TEST(reals_truncate_and_saturate)
{
    const double reals[] = {-1.9, 2.9, NAN, 1e300, -INFINITY, 0x1p63};
    const int8_t small[] = {-1, 2, 0, 127, -128, 127};
    const int64_t large[] = {-1, 2, 0, INT64_MAX, INT64_MIN, INT64_MAX};
    const uint64_t positive[] = {0, 2, 0, UINT64_MAX, 0, UINT64_C(1) << 63};

    assert_converts(INT8, small, DOUBLE, reals);
    assert_converts(INT64, large, DOUBLE, reals);
    assert_converts(UINT64, positive, DOUBLE, reals);
}

TEST(integers_wrap_and_round_once)
{
    const int64_t integers[] = {-129, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1};
    const int8_t wrapped[] = {127, 1};
    const float rounded[] = {-129, 0x1.000002p60F};

    assert_converts(INT8, wrapped, INT64, integers);
    assert_converts(FLOAT, rounded, INT64, integers);
}

TEST(nans_keep_sign_and_payload_and_subnormals_survive)
{
    const uint64_t doubles[] = {0xfff0000020000000, 0x7ff0000000000001, 0x36a0000000000000, 0};
    const uint32_t floats[] = {0xffc00001, 0x7fc00000, 1, 0};
    const uint64_t again[] = {0xfff8000020000000, 0x7ff8000000000000, 0x36a0000000000000, 0};

    assert_converts(FLOAT, floats, DOUBLE, doubles);
    assert_converts(DOUBLE, again, FLOAT, floats);
}

TEST(a_reflecting_wall_is_a_reversed_copy_times_minus_1)
{
    const double before[] = {0, 0, 1, 2, 3, 0, 0, 4, 5, 6};
    const double after[] = {-2, -1, 1, 2, 3, -5, -4, 4, 5, 6};
    const davit_view u = VIEW(ON_DEVICE(before), DOUBLE, 5, 2);

    assert_ok(davit_copy_scaled(AT(sliced(u, 0, 0, 2, 1)), AT(sliced(u, 0, 3, 2, -1)), -1, NULL));
    assert_holds(u.data, after, sizeof after);
}

static void write_7_slowly(void *data)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    *(int32_t *)data = 7;
}

TEST(a_copy_follows_slow_work_on_its_stream)
{
    int32_t *pinned = allocated(4, DAVIT_MEMORY_PINNED, &(int32_t){0});
    int32_t *device = allocated(4, DAVIT_MEMORY_DEVICE, pinned);
    int32_t got[2] = {0, 0};
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_stream_call(stream, write_7_slowly, pinned));
    assert_ok(davit_memcpy(device, pinned, 4, stream));
    assert_ok(davit_memcpy(&got[0], pinned, 4, stream));
    assert_ok(davit_memcpy(&got[1], device, 4, stream));
    assert_int_equal(got[0], 7);
    assert_int_equal(got[1], 7);
    assert_ok(davit_stream_destroy(stream));
}

TEST(a_copy_with_no_stream_follows_the_default_stream)
{
    int32_t pageable = 0;
    int32_t *device = allocated(4, DAVIT_MEMORY_DEVICE, NULL);

    assert_ok(davit_stream_call(DAVIT_STREAM_DEFAULT, write_7_slowly, &pageable));
    assert_ok(davit_memcpy(device, &pageable, 4, NULL));
    assert_holds(device, &(int32_t){7}, 4);
}

TEST(a_fill_with_no_stream_reads_its_value_after_the_default_stream)
{
    const int32_t sevens[2] = {7, 7};
    int32_t *device = ON_DEVICE(sevens);
    int32_t *value = allocated(sizeof *value, DAVIT_MEMORY_PINNED, NULL);
    int32_t got[2] = {0};
    const davit_view dst = VIEW(got, INT32, 2);

    *value = 1;
    assert_ok(davit_memcpy(value, device, sizeof *value, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_fill(&dst, value, DAVIT_TYPE_INT32, NULL));
    assert_memory_equal(got, sevens, sizeof got);
}

TEST(a_blocking_upload_is_complete_for_every_stream)
{
    static unsigned char given[1146880];
    static unsigned char got[sizeof given];
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    for (size_t k = 0; k < sizeof given; k++)
        given[k] = (unsigned char)(k % 251);
    assert_ok(davit_memcpy(got, ON_DEVICE(given), sizeof got, stream));
    assert_true(memcmp(got, given, sizeof given) == 0);
    assert_ok(davit_stream_destroy(stream));
}

TEST(a_long_memset_keeps_to_its_ragged_ends)
{
    static char expected[(5 << 20) + 64];
    char *device = ON_DEVICE(expected);

    memset(expected + 3, 9, (5 << 20) + 22);
    assert_ok(davit_memset(device + 3, 9, (5 << 20) + 22, NULL));
    assert_holds(device, expected, sizeof expected);
}

TEST(work_of_size_zero_succeeds)
{
    davit_view nothing;

    assert_ok(davit_memcpy(NULL, NULL, 0, NULL));
    assert_ok(davit_memset(NULL, 0, 0, NULL));
    assert_ok(davit_copy_batch(NULL, NULL, 0, NULL));
    assert_ok(davit_copy(AT(VIEW(NULL, INT8, 3, 0)), AT(VIEW(NULL, FLOAT, 0)), NULL));
    assert_ok(davit_view_init_opaque(&nothing, NULL, 0, 1, (int64_t[]){5}));
    assert_ok(davit_copy(&nothing, &nothing, NULL));
    assert_ok(davit_fill(&nothing, "", DAVIT_TYPE_OPAQUE, NULL));
}

TEST(shapes_and_types_must_agree)
{
    double a[6] = {0};
    double b[6] = {0};
    davit_view four;
    davit_view eight;

    assert_error(davit_copy(AT(VIEW(a, DOUBLE, 2, 3)), AT(VIEW(b, DOUBLE, 3, 2)), NULL),
                 DAVIT_ERROR_SHAPE, "(2, 3) and (3, 2)");
    assert_error(davit_copy(AT(VIEW(a, DOUBLE, 2, 3)), AT(VIEW(b, DOUBLE, 5)), NULL),
                 DAVIT_ERROR_SHAPE, "(5)");
    assert_ok(davit_view_init_opaque(&four, a, 4, 0, NULL));
    assert_ok(davit_view_init_opaque(&eight, b, 8, 0, NULL));
    assert_error(davit_copy(&four, &eight, NULL), DAVIT_ERROR_TYPE, "8 bytes");
    assert_error(davit_copy(AT(VIEW(a, DOUBLE, 1)), &eight, NULL), DAVIT_ERROR_TYPE, "opaque");
    assert_error(davit_copy_scaled(&four, &four, 2, NULL), DAVIT_ERROR_TYPE, "opaque");
    assert_error(davit_fill(&eight, a, DAVIT_TYPE_DOUBLE, NULL), DAVIT_ERROR_TYPE, "opaque");
    assert_error(davit_fill(AT(VIEW(a, DOUBLE, 1)), b, (davit_type)-1, NULL), DAVIT_ERROR_TYPE,
                 "unknown");
}

TEST(bad_views_are_refused)
{
    double a[6] = {0};
    const davit_view good = VIEW(a, DOUBLE, 2, 3);
    davit_view bad = good;

    assert_error(davit_copy(NULL, &good, NULL), DAVIT_ERROR_ARGUMENT, "dst");
    assert_error(davit_memcpy(a, NULL, 8, NULL), DAVIT_ERROR_ARGUMENT, "src");
    assert_error(davit_fill(&good, NULL, DAVIT_TYPE_INT8, NULL), DAVIT_ERROR_ARGUMENT, "value");
    assert_error(davit_memcpy(a, a, SIZE_MAX, NULL), DAVIT_ERROR_OVERFLOW, "dst");
    assert_error(davit_copy(&good, &good, (davit_stream)a), DAVIT_ERROR_HANDLE, "stream");
    bad.stride[1] = 0;
    assert_error(davit_copy(&bad, &good, NULL), DAVIT_ERROR_ARGUMENT, "twice");
    bad.stride[1] = 8;
    assert_error(davit_fill_bytes(&bad, 0, NULL), DAVIT_ERROR_ARGUMENT, "twice");
    bad.stride[1] = INT64_MIN;
    assert_error(davit_copy(&good, &bad, NULL), DAVIT_ERROR_OVERFLOW, "src");
    bad.element_size = 4;
    assert_error(davit_copy(&good, &bad, NULL), DAVIT_ERROR_TYPE, "element_size 4");
}

TEST(a_copy_stays_within_a_live_allocation)
{
    double host[9] = {0};
    double *device = allocated(8 * sizeof *device, DAVIT_MEMORY_DEVICE, NULL);
    davit_view backwards = VIEW(device + 2, DOUBLE, 4);

    backwards.stride[0] = -8;
    assert_error(davit_memcpy(device, host, sizeof host, NULL), DAVIT_ERROR_BOUNDS, "dst");
    assert_error(davit_memcpy(host, device + 7, 9, NULL), DAVIT_ERROR_BOUNDS, "src");
    assert_error(davit_fill_bytes(&backwards, 0, NULL), DAVIT_ERROR_BOUNDS, "8 bytes before");
    assert_error(davit_fill(AT(VIEW(host, DOUBLE, 1)), device, DAVIT_TYPE_DOUBLE, NULL),
                 DAVIT_ERROR_POINTER, "value");
    assert_ok(davit_free(device, NULL));
    assert_error(davit_memset(device, 0, 8, NULL), DAVIT_ERROR_POINTER, "dst");
}

TEST(a_batch_with_a_bad_pair_does_nothing)
{
    const int32_t before[] = {1, 2, 3, 4};
    int32_t *device = ON_DEVICE(before);
    const davit_view dst[] = {VIEW(device, INT32, 1), VIEW(device + 1, INT32, 1)};
    const davit_view src[] = {VIEW(device + 2, INT32, 1), VIEW(device + 2, INT32, 2)};

    assert_error(davit_copy_batch(dst, src, 2, NULL), DAVIT_ERROR_SHAPE, "pair 1");
    assert_error(davit_copy_batch(dst, NULL, 2, NULL), DAVIT_ERROR_ARGUMENT, "src");
    assert_error(davit_copy_batch(dst, src, -1, NULL), DAVIT_ERROR_ARGUMENT, "negative");
    assert_holds(device, before, sizeof before);
}

/* Bytes, so that even the count of elements passes 2^32. */
TEST(an_array_may_be_larger_than_4_gib)
{
    const int64_t side = 65600;
    const int64_t count = side * side;
    const int64_t marks[] = {1, INT64_C(1) << 31, INT64_C(1) << 32, count - 2};
    const int8_t values[] = {2, 3, 4, 5};
    int64_t moved[4];
    int8_t got[4];
    int64_t sum;
    size_t room;

    if (on_backend("host") || on_backend("check"))
        skip_because("two arrays of 4 GiB need a GPU");
    assert_ok(davit_device_query_memory(&room, NULL, 0));
    if (room < 3 * (size_t)count)
        skip_because("the GPU has less than 13 GB free");

    const davit_view a =
        VIEW(allocated((size_t)count, DAVIT_MEMORY_DEVICE, NULL), INT8, side, side);
    davit_view b = VIEW(allocated((size_t)count, DAVIT_MEMORY_DEVICE, NULL), INT8, side, side);

    assert_ok(davit_fill_bytes(&a, 1, NULL));
    assert_ok(davit_scatter(&a, AT(VIEW(values, INT8, 4)), AT(VIEW(marks, INT64, 4)), 0,
                            DAVIT_OP_REPLACE, NULL));
    for (int transposed = 0; transposed < 2; transposed++) {
        davit_view target = sliced(b, 0, side - 1, side, -1);

        assert_ok(davit_view_permute(&target, &target, (int[]){transposed, !transposed}));
        assert_ok(davit_fill_bytes(&b, 0, NULL));
        assert_ok(davit_copy(&target, &a, NULL));
        for (int k = 0; k < 4; k++) {
            const int64_t at[2] = {marks[k] % side, marks[k] / side};
            moved[k] = side - 1 - at[transposed] + side * at[!transposed];
        }
        assert_ok(davit_gather(AT(VIEW(got, INT8, 4)), &b, AT(VIEW(moved, INT64, 4)), 0,
                               DAVIT_OP_REPLACE, NULL));
        assert_memory_equal(got, values, sizeof values);
        assert_ok(davit_reduce(AT(VIEW(&sum, INT64, 1)), &b, DAVIT_OP_SUM, NULL));
        assert_int_equal(sum, count + 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_truncate_and_saturate),
        cmocka_unit_test(integers_wrap_and_round_once),
        cmocka_unit_test(nans_keep_sign_and_payload_and_subnormals_survive),
        cmocka_unit_test(a_reflecting_wall_is_a_reversed_copy_times_minus_1),
        cmocka_unit_test(a_copy_follows_slow_work_on_its_stream),
        cmocka_unit_test(a_copy_with_no_stream_follows_the_default_stream),
        cmocka_unit_test(a_fill_with_no_stream_reads_its_value_after_the_default_stream),
        cmocka_unit_test(a_blocking_upload_is_complete_for_every_stream),
        cmocka_unit_test(a_long_memset_keeps_to_its_ragged_ends),
        cmocka_unit_test(work_of_size_zero_succeeds),
        cmocka_unit_test(shapes_and_types_must_agree),
        cmocka_unit_test(bad_views_are_refused),
        cmocka_unit_test(a_copy_stays_within_a_live_allocation),
        cmocka_unit_test(a_batch_with_a_bad_pair_does_nothing),
        cmocka_unit_test(an_array_may_be_larger_than_4_gib),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
