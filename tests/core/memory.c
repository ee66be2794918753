/* Kinds of memory, what a pointer is, and allocations that are built on others. */
#include "tests/support.h"

static davit_pointer_info about(const void *pointer)
{
    davit_pointer_info info = {.size = sizeof info};

    assert_ok(davit_pointer_query(&info, pointer));
    return info;
}

static void check_bytes(const void *pointer, size_t count, unsigned char value, davit_stream stream)
{
    unsigned char seen[4096];

    assert_ok(davit_memcpy(seen, pointer, count, stream));
    for (size_t k = 0; k < count; k++)
        assert_int_equal(seen[k], value);
}

static void every_kind_is_known_and_can_be_zeroed(void **state)
{
    const davit_alloc_options options = {.size = sizeof options, .zero = true};

    (void)state;
    for (davit_memory memory = 0; memory <= DAVIT_MEMORY_WRITE_COMBINED; memory++) {
        const bool on_device = memory == DAVIT_MEMORY_DEVICE || memory == DAVIT_MEMORY_MANAGED;
        for (int again = 0; again < 2; again++) {
            void *block = NULL;
            assert_ok(davit_alloc_array(&block, 250, 4, memory, &options, NULL));
            const davit_pointer_info info = about((char *)block + 999);
            assert_true(info.owned && info.memory == memory && info.base == block);
            assert_int_equal(info.device, on_device ? 0 : -1);
            assert_int_equal(info.bytes, 1000);
            check_bytes(block, 1000, 0, NULL);
            assert_ok(davit_memset(block, 9, 1000, NULL));
            assert_ok(davit_free(block, NULL));
        }
    }
}

static void other_memory_is_pageable(void **state)
{
    char *heap = calloc(100, 1);
    const davit_pointer_info infos[] = {about(heap), about((const void *)&heap)};

    (void)state;
    for (int k = 0; k < 2; k++)
        assert_true(infos[k].memory == DAVIT_MEMORY_HOST && infos[k].device == -1 &&
                    !infos[k].owned);
    free(heap);
}

static void zero_bytes_give_pointers_of_their_own(void **state)
{
    void *a = NULL;
    void *b = NULL;

    (void)state;
    assert_ok(davit_alloc(&a, 0, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_alloc(&b, 0, DAVIT_MEMORY_DEVICE, NULL));
    assert_true(a && b && a != b);
    assert_error(davit_memset(a, 0, 1, NULL), DAVIT_ERROR_BOUNDS, "of 0 bytes");
    assert_ok(davit_free(a, NULL));
    assert_ok(davit_free(b, NULL));
    assert_ok(davit_free(NULL, NULL));
}

static void pitched_rows_are_aligned(void **state)
{
    void *block = NULL;
    size_t pitch = 0;

    (void)state;
    assert_ok(davit_alloc_pitched(&block, &pitch, 260, 3, DAVIT_MEMORY_DEVICE, NULL, NULL));
    assert_int_equal(pitch, 512);
    assert_int_equal(about(block).bytes, 3 * 512);
    assert_ok(davit_free(block, NULL));
    assert_error(davit_alloc_pitched(&block, &pitch, SIZE_MAX, 1, DAVIT_MEMORY_DEVICE, NULL, NULL),
                 DAVIT_ERROR_OVERFLOW, "row");
}

static void resize_and_clone_keep_contents_and_label(void **state)
{
    const davit_alloc_options options = {.size = sizeof options, .label = "pres\nsure"};
    davit_stream streams[] = {NULL, NULL};
    char report[200];

    (void)state;
    assert_ok(davit_stream_create(&streams[1], NULL));
    for (int k = 0; k < 2; k++) {
        void *block = NULL;
        void *copy = NULL;
        assert_ok(davit_alloc_array(&block, 1000, 1, DAVIT_MEMORY_DEVICE, &options, streams[k]));
        assert_ok(davit_memset(block, 5, 1000, streams[1]));
        assert_ok(davit_resize(&block, 3000, streams[k]));
        check_bytes(block, 1000, 5, streams[k]);
        assert_ok(davit_resize(&block, 10, streams[k]));
        assert_ok(davit_clone(&copy, block, streams[k]));
        assert_ok(davit_memset(block, 6, 10, streams[k]));
        check_bytes(copy, 10, 5, streams[k]);

        assert_error(davit_resize(&block, (size_t)1 << 55, streams[k]), DAVIT_ERROR_OUT_OF_MEMORY,
                     "davit_resize");
        check_bytes(block, 10, 6, streams[k]);
        assert_ok(davit_memory_report(report, sizeof report));
        assert_non_null(strstr(report, "pres sure: 20 bytes of device memory in 2 allocations\n"));
        assert_error(davit_memory_report(report, 10), DAVIT_ERROR_TRUNCATED, "needs");
        assert_ok(davit_free(block, streams[k]));
        assert_ok(davit_free(copy, streams[k]));
        assert_error(davit_clone(&copy, block, streams[k]), DAVIT_ERROR_POINTER, "freed");
    }
    assert_ok(davit_stream_destroy(streams[1]));
}

static void own_array_is_pinned_in_place(void **state)
{
    enum { BYTES = 100000 };
    unsigned char *array = calloc(BYTES, 1);
    davit_stream stream = NULL;
    void *device = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_alloc(&device, BYTES, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_pin(array + 100, 50000));
    assert_true(about(array + 100).memory == DAVIT_MEMORY_PINNED && !about(array + 100).owned);
    assert_error(davit_pin(array + 200, 10), DAVIT_ERROR_POINTER, "pinned");
    assert_error(davit_pin(array, 101), DAVIT_ERROR_POINTER, "overlap");
    assert_error(davit_pin(device, 1), DAVIT_ERROR_POINTER, "device memory");
    assert_error(davit_free(array + 100, NULL), DAVIT_ERROR_POINTER, "davit_alloc");

    /* A copy may start in the pinned part and run out of it, or the other way round. */
    assert_ok(davit_memset(device, 3, BYTES, stream));
    assert_ok(davit_memcpy(array + 50000, device, 50000, stream));
    assert_ok(davit_memcpy(array, device, 200, stream));
    assert_ok(davit_memcpy(array + 200, device, 49800, stream));
    const davit_view backwards = {array + 199, DAVIT_TYPE_UINT8, 1, 1, {200}, {-1}};
    assert_ok(davit_fill_bytes(&backwards, 3, stream));
    assert_error(davit_unpin(array + 101), DAVIT_ERROR_POINTER, "start");
    assert_ok(davit_unpin(array + 100));
    for (int k = 0; k < BYTES; k++)
        assert_int_equal(array[k], 3);
    assert_int_equal(about(array + 100).memory, DAVIT_MEMORY_HOST);
    assert_ok(davit_free(device, NULL));
    assert_ok(davit_stream_destroy(stream));
    free(array);
}

static void managed_memory_is_prefetched(void **state)
{
    unsigned char *block = NULL;

    (void)state;
    assert_ok(DAVIT_ALLOC(&block, 4096, DAVIT_MEMORY_MANAGED, NULL));
    memset(block, 4, 4096);
    assert_ok(davit_prefetch(block, 4096, DAVIT_MEMORY_DEVICE, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_memset(block, 8, 1, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_prefetch(block, 4096, DAVIT_MEMORY_HOST, NULL));
    assert_true(block[0] == 8 && block[4095] == 4);
    assert_error(davit_prefetch(block, 4097, DAVIT_MEMORY_HOST, NULL), DAVIT_ERROR_BOUNDS, "4097");
    assert_error(davit_prefetch(block, 1, DAVIT_MEMORY_PINNED, NULL), DAVIT_ERROR_ARGUMENT,
                 "moves");
    assert_error(davit_prefetch((void *)&block, 1, DAVIT_MEMORY_HOST, NULL), DAVIT_ERROR_POINTER,
                 "managed");
    assert_ok(davit_free(block, NULL));
}

static void mirror_is_found_from_any_section(void **state)
{
    int32_t cells[2][3][4]; /* two arrays that touch */
    const int32_t seven = 7;
    davit_view arrays[2];
    davit_view section;
    davit_view twin;

    (void)state;
    for (int k = 0; k < 24; k++)
        cells[k / 12][k / 4 % 3][k % 4] = k;
    for (int k = 1; k >= 0; k--) {
        assert_ok(davit_view_init(&arrays[k], cells[k], DAVIT_TYPE_INT32, 2, (int64_t[]){4, 3}));
        assert_error(davit_mirror_find(&twin, &arrays[k]), DAVIT_ERROR_NOT_FOUND, "no twin");
        assert_ok(davit_mirror_create(&arrays[k], NULL, NULL));
    }
    assert_ok(davit_view_slice(&section, &arrays[1], 0, 3, 2, -2));
    assert_error(davit_mirror_create(&section, NULL, NULL), DAVIT_ERROR_POINTER, "already");
    assert_ok(davit_mirror_find(&twin, &section));
    assert_int_equal(about(twin.data).memory, DAVIT_MEMORY_DEVICE);
    assert_error(davit_free(about(twin.data).base, NULL), DAVIT_ERROR_POINTER, "twin");
    assert_error(davit_mirror_create(&twin, NULL, NULL), DAVIT_ERROR_POINTER, "not on the host");

    assert_ok(davit_fill(&twin, &seven, DAVIT_TYPE_INT32, NULL));
    cells[0][0][0] = cells[0][0][1] = cells[1][0][0] = -1;
    assert_ok(davit_view_slice(&section, &arrays[0], 0, 0, 1, 1));
    assert_ok(davit_mirror_upload(&section, NULL));
    for (int k = 0; k < 2; k++)
        assert_ok(davit_mirror_download(&arrays[k], NULL));
    for (int k = 0; k < 24; k++)
        assert_int_equal(cells[k / 12][k / 4 % 3][k % 4], k == 0 ? -1 : k >= 12 && k % 2 ? 7 : k);

    assert_ok(davit_view_init(&section, cells, DAVIT_TYPE_INT32, 1, (int64_t[]){13}));
    assert_error(davit_mirror_upload(&section, NULL), DAVIT_ERROR_BOUNDS, "beyond");
    for (int k = 0; k < 2; k++)
        assert_ok(davit_mirror_destroy(&arrays[k], NULL));
    assert_error(davit_mirror_destroy(&arrays[0], NULL), DAVIT_ERROR_NOT_FOUND, "no twin");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_is_known_and_can_be_zeroed),
        cmocka_unit_test(other_memory_is_pageable),
        cmocka_unit_test(zero_bytes_give_pointers_of_their_own),
        cmocka_unit_test(pitched_rows_are_aligned),
        cmocka_unit_test(resize_and_clone_keep_contents_and_label),
        cmocka_unit_test(own_array_is_pinned_in_place),
        cmocka_unit_test(managed_memory_is_prefetched),
        cmocka_unit_test(mirror_is_found_from_any_section),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
