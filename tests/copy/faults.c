/* Every route, with each call of the back end and each host allocation failing in turn. The check
 * back end stops the program if work is left running on a buffer that has been given back. */
#include "tests/copy/views.h"

#include "backend/check/check.h"
#include <stdio.h>

enum { COUNT = 120, PAIRS = 12, STEPS = 10 };

static struct {
    double given[COUNT], got[COUNT], total;
    int32_t order[COUNT];
    davit_view host, reversed, near, far, back, index;
    davit_view dst[PAIRS], src[PAIRS];
    davit_stream stream;
} w;

static void set_up(bool queued)
{
    double *near = allocated(sizeof w.given, DAVIT_MEMORY_DEVICE, NULL);

    for (int k = 0; k < COUNT; k++) {
        w.given[k] = k;
        w.order[k] = COUNT - 1 - k;
    }
    w.host = VIEW(w.given, DOUBLE, COUNT);
    w.index = VIEW(w.order, INT32, COUNT);
    w.near = VIEW(near, DOUBLE, COUNT);
    w.reversed = sliced(w.near, 0, COUNT - 1, COUNT, -1);
    w.back = VIEW(allocated(sizeof w.given, DAVIT_MEMORY_DEVICE, NULL), DOUBLE, COUNT);
    assert_ok(davit_device_set(1));
    w.far = VIEW(allocated(sizeof w.given, DAVIT_MEMORY_DEVICE, NULL), FLOAT, COUNT);
    assert_ok(davit_device_set(0));
    for (int k = 0; k < PAIRS; k++) {
        w.dst[k] = sliced(w.back, 0, k, COUNT / PAIRS, PAIRS);
        w.src[k] = sliced(w.near, 0, k, COUNT / PAIRS, PAIRS);
    }
    w.stream = NULL;
    if (queued)
        assert_ok(davit_stream_create(&w.stream, NULL));
}

static davit_status work(void)
{
    const davit_view total = {&w.total, DAVIT_TYPE_DOUBLE, 0, sizeof w.total, {0}, {0}};
    const davit_view triples = {w.back.data, DAVIT_TYPE_OPAQUE, 1, 3, {COUNT}, {3}};
    dvt_stream *stream;
    dvt_batch *batch;

    DVT_TRY(davit__stream_find(&stream, w.stream, 0));
    DVT_TRY(davit__batch_create(&batch, w.dst, w.src, PAIRS, stream));
    davit__batch_destroy(batch, stream);
    DVT_TRY(davit_fill(&triples, "abc", DAVIT_TYPE_OPAQUE, w.stream));
    DVT_TRY(davit_copy(&w.near, &w.host, w.stream));
    DVT_TRY(davit_copy(&w.near, &w.reversed, w.stream));
    DVT_TRY(davit_copy(&w.far, &w.near, w.stream));
    DVT_TRY(davit_gather(&w.near, &w.far, &w.index, 0, DAVIT_OP_REPLACE, w.stream));
    DVT_TRY(davit_copy_batch(w.dst, w.src, PAIRS, w.stream));
    DVT_TRY(davit_dot(&total, &w.back, &w.host, w.stream));
    return davit_memcpy(w.got, w.back.data, sizeof w.got, w.stream);
}

static void assert_right(void)
{
    assert_memory_equal(w.got, w.given, sizeof w.got);
    assert_true(w.total == (COUNT - 1) * COUNT * (2 * COUNT - 1) / 6.0);
    memset(w.got, 0, sizeof w.got);
    w.total = 0;
}

static size_t allocations(davit_memory memory, int device)
{
    davit_pool_info pool = {.size = sizeof pool};

    assert_ok(davit_device_set(device));
    assert_ok(davit_pool_query(&pool, memory));
    assert_ok(davit_device_set(0));
    return pool.allocations;
}

/* Returns whether the work came as far as that fault. */
static bool survives(int nth, bool of_heap, bool lasting, bool queued)
{
    char text[16];

    set_up(queued);
    snprintf(text, sizeof text, "%d", nth);
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", lasting ? "on" : "off"));
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", of_heap ? "0" : text));
    davit__check_faults();
    davit__heap_fail(of_heap ? nth : 0, lasting);

    const davit_status status = work();
    const bool fired = (davit__heap_fail(0, false) >= nth && of_heap) || davit__check_faults() > 0;

    assert_ok(davit_setting_set("CHECK_FAIL_CALL", "0"));
    if (status == DAVIT_SUCCESS)
        assert_right();
    else
        assert_true(fired);
    assert_ok(work());
    assert_right();
    assert_int_equal(allocations(DAVIT_MEMORY_DEVICE, 0), 2);
    assert_int_equal(allocations(DAVIT_MEMORY_DEVICE, 1), 1);
    assert_int_equal(allocations(DAVIT_MEMORY_PINNED, 0), 0);
    finalize_and_balance(NULL);
    assert_int_equal(davit__check_objects(), 0);
    return fired;
}

static void sweep(bool of_heap)
{
    assert_ok(davit_setting_set("COPY_CHUNK", "256"));
    assert_ok(davit_setting_set("COPY_CHUNKS", "2"));
    for (int way = 0; way < 4; way++) {
        int nth = 1;

        while (survives(nth, of_heap, way & 1, way & 2))
            nth++;
        assert_true(nth > STEPS);
    }
}

TEST(any_call_of_the_back_end_may_fail)
{
    sweep(false);
}

TEST(any_host_allocation_may_fail)
{
    sweep(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_of_the_back_end_may_fail),
        cmocka_unit_test(any_host_allocation_may_fail),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
