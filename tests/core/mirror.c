/* Mirrors: the table, the elements that have a twin, and pairs that come and go together. */
#include "tests/support.h"

static uint64_t seed = 15;

static int64_t below(int64_t limit)
{
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(seed >> 33) % limit;
}

static davit_view line_of(void *data, int64_t count)
{
    davit_view line;

    assert_ok(davit_view_init(&line, data, DAVIT_TYPE_INT32, 1, &count));
    return line;
}

static size_t live(davit_memory memory)
{
    davit_pool_info pool = {.size = sizeof pool};

    assert_ok(davit_pool_query(&pool, memory));
    return pool.allocations;
}

static void mirrors_come_and_go_in_any_order(void **state)
{
    enum { ARRAYS = 200 };
    static int32_t cells[ARRAYS][2];
    void *twins[ARRAYS] = {0};
    davit_view twin;

    (void)state;
    for (int step = 0; step < 5 * ARRAYS; step++) {
        const int64_t k = below(ARRAYS);
        const davit_view array = line_of(cells[k], 2), last = line_of(&cells[k][1], 1);

        if (twins[k]) {
            assert_ok(davit_mirror_find(&twin, &last));
            assert_ptr_equal(twin.data, (int32_t *)twins[k] + 1);
            assert_ok(davit_mirror_destroy(&last, NULL));
            twins[k] = NULL;
        } else {
            assert_error(davit_mirror_find(&twin, &last), DAVIT_ERROR_NOT_FOUND, "no twin");
            assert_ok(davit_mirror_create(&array, NULL, NULL));
            assert_ok(davit_mirror_find(&twin, &array));
            twins[k] = twin.data;
        }
    }
    assert_ok(davit_finalize()); /* which ends those that are left */
}

enum { CELLS = 5 * 4 * 3 };

/* A section of the cells as a block or, now and then, as a line. */
static davit_view any_section(int32_t *cells, bool large)
{
    davit_view view = line_of(cells, CELLS);

    if (large || below(4))
        assert_ok(davit_view_init(&view, cells, DAVIT_TYPE_INT32, 3, (int64_t[]){5, 4, 3}));
    for (int k = 0; k < view.rank; k++) {
        const int64_t step = below(4) ? 1 : 2 + below(3), first = below(large ? 2 : view.extent[k]);
        const int64_t most = (view.extent[k] - 1 - first) / step + 1;
        const int64_t count = large ? most : 1 + below(most < 4 ? most : 4);

        assert_ok(davit_view_slice(&view, &view, k, first, count, step));
        if (below(4) == 0)
            assert_ok(davit_view_slice(&view, &view, k, count - 1, count, -1));
    }
    return view;
}

/* A bit for each cell of a view. */
static uint64_t cells_of(const davit_view *view, int rank, const char *at, const int32_t *cells)
{
    uint64_t bits = rank ? 0 : UINT64_C(1) << (at - (const char *)cells) / 4;

    for (int64_t k = 0; rank && k < view->extent[rank - 1]; k++)
        bits |= cells_of(view, rank - 1, at + k * view->stride[rank - 1], cells);
    return bits;
}

static void only_elements_with_a_twin_are_downloaded(void **state)
{
    const davit_alloc_options zeros = {.size = sizeof zeros, .zero = true};
    int32_t cells[CELLS];
    int taken = 0, in_gaps = 0;

    (void)state;
    for (int trial = 0; trial < 100; trial++) {
        const davit_view whole = any_section(cells, true);
        const uint64_t twinned = cells_of(&whole, whole.rank, whole.data, cells);

        assert_ok(davit_mirror_create(&whole, &zeros, NULL));
        for (int k = 0; k < 100; k++) {
            const davit_view part = any_section(cells, false);
            const uint64_t asked = cells_of(&part, part.rank, part.data, cells);
            const bool fine = !(asked & ~twinned);

            memset(cells, 0xff, sizeof cells);
            assert_int_equal(davit_mirror_download(&part, NULL) == DAVIT_SUCCESS, fine);
            for (int cell = 0; cell < CELLS; cell++)
                assert_int_equal(cells[cell], fine && asked >> cell & 1 ? 0 : -1);
            taken += fine;
            in_gaps += !fine && strstr(davit_last_error(), "mirror the whole array");
        }
        assert_ok(davit_mirror_destroy(&whole, NULL));
    }
    assert_true(taken > 500 && in_gaps > 500);
}

static void a_pair_is_made_and_freed_together(void **state)
{
    const davit_alloc_options zeros = {.size = sizeof zeros, .zero = true};
    davit_stream stream;
    davit_view twin;
    void *host = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_mirror_alloc(&host, 4, sizeof(int32_t), DAVIT_MEMORY_HOST, &zeros, stream));
    int32_t *cells = host;
    const davit_view array = line_of(cells, 4), half = line_of(cells, 2);

    assert_memory_equal(cells, ((int32_t[4]){0}), 4 * sizeof *cells);
    cells[1] = cells[3] = 9;
    assert_ok(davit_mirror_upload(&half, stream));
    assert_ok(davit_mirror_download(&array, stream));
    assert_memory_equal(cells, ((int32_t[]){0, 9, 0, 0}), 4 * sizeof *cells);
    assert_error(davit_free(host, NULL), DAVIT_ERROR_POINTER, "davit_mirror_free");
    assert_error(davit_resize(&host, 64, NULL), DAVIT_ERROR_POINTER, "davit_mirror_free");
    assert_error(davit_mirror_free(cells + 1, NULL), DAVIT_ERROR_POINTER, "interior");
    assert_ok(davit_mirror_free(host, stream));
    assert_error(davit_mirror_find(&twin, &array), DAVIT_ERROR_NOT_FOUND, "no twin");
    assert_error(davit_mirror_free(host, NULL), DAVIT_ERROR_POINTER, "freed");
    assert_ok(davit_mirror_free(NULL, NULL));
    assert_ok(davit_stream_destroy(stream));
    assert_int_equal(live(DAVIT_MEMORY_HOST) + live(DAVIT_MEMORY_DEVICE), 0);
}

static void an_allocation_is_held_until_its_last_twin_goes(void **state)
{
    void *host = NULL;

    (void)state;
    for (int together = 0; together < 2; together++) {
        assert_ok(davit_alloc(&host, 32, DAVIT_MEMORY_PINNED, NULL));
        const davit_view parts[] = {line_of(host, 4), line_of((int32_t *)host + 4, 4)};

        for (int k = 0; k < 2; k++)
            assert_ok(davit_mirror_create(&parts[k], NULL, NULL));
        for (int k = 0; k < 2 && !together; k++) {
            assert_error(davit_free(host, NULL), DAVIT_ERROR_POINTER, "has a twin");
            assert_ok(davit_mirror_destroy(&parts[k], NULL));
        }
        assert_ok(together ? davit_mirror_free(host, NULL) : davit_free(host, NULL));
        assert_int_equal(live(DAVIT_MEMORY_PINNED) + live(DAVIT_MEMORY_DEVICE), 0);
    }
}

static void a_failed_pair_leaves_neither_half(void **state)
{
    davit_status status = DAVIT_ERROR_OUT_OF_MEMORY;
    void *host = NULL;

    (void)state;
    assert_error(davit_mirror_alloc(&host, 1, 1, DAVIT_MEMORY_DEVICE, NULL, NULL),
                 DAVIT_ERROR_ARGUMENT, "host array");
    assert_error(davit_mirror_alloc(&host, SIZE_MAX, 2, DAVIT_MEMORY_HOST, NULL, NULL),
                 DAVIT_ERROR_OVERFLOW, "63 bits");
    for (int nth = 1; status != DAVIT_SUCCESS; nth++) {
        assert_int_equal(status, DAVIT_ERROR_OUT_OF_MEMORY);
        assert_null(host);
        assert_int_equal(live(DAVIT_MEMORY_HOST) + live(DAVIT_MEMORY_DEVICE), 0);
        davit__heap_fail(nth, false);
        status = davit_mirror_alloc(&host, 8, 8, DAVIT_MEMORY_HOST, NULL, NULL);
        davit__heap_fail(0, false);
    }
    assert_ok(davit_mirror_free(host, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_elements_with_a_twin_are_downloaded),
        cmocka_unit_test(a_pair_is_made_and_freed_together),
        cmocka_unit_test(an_allocation_is_held_until_its_last_twin_goes),
        cmocka_unit_test(a_failed_pair_leaves_neither_half),
        cmocka_unit_test(mirrors_come_and_go_in_any_order),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
