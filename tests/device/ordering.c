/* Faults of ordering and of pointers that other libraries have shipped. */
#include "work.h"

/* x approaches 2, which a compiler cannot know without running the loop. */
static const char slow_source[] =
    "#include <davit_kernel.h>\n"
    "DAVIT_KERNEL(slow, over(i), out(int32_t, 1, a), value(int32_t, steps))\n"
    "{\n"
    "    double x = 0;\n"
    "    for (int k = 0; k < steps; k++)\n"
    "        x = 0.5 * x + 1;\n"
    "    DAVIT_AT(a, i) = 5 + (int32_t)(x + 0.5);\n"
    "}\n";

static void launch_slow(int32_t *cell, davit_stream stream)
{
    const davit_range range = {.rank = 1};
    const int32_t steps = 3000000;
    const int64_t one = 1;
    davit_view views[2];
    const davit_arg args[] = {{.view = &views[0]}, {.view = &views[1]}};
    davit_module module;
    davit_kernel kernel;

    assert_ok(davit_module_create(&module, slow_source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, "slow"));
    assert_ok(davit_view_init(&views[0], cell, DAVIT_TYPE_INT32, 1, &one));
    assert_ok(davit_view_init(&views[1], &steps, DAVIT_TYPE_INT32, 0, NULL));
    assert_ok(davit_launch(kernel, &range, args, 2, stream));
}

static void a_copy_follows_a_slow_kernel(void **state)
{
    davit_stream stream = new_stream();
    int32_t *cell;
    int32_t *pinned;
    int32_t pageable = 0;

    (void)state;
    assert_ok(DAVIT_ALLOC(&cell, 1, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&pinned, 1, DAVIT_MEMORY_PINNED, NULL));
    assert_ok(davit_memset(cell, 0, sizeof *cell, NULL));
    launch_slow(cell, stream);
    assert_ok(davit_memcpy(pinned, cell, sizeof *cell, stream));
    assert_ok(davit_stream_sync(stream));
    assert_int_equal(*pinned, 7);

    assert_ok(davit_memset(cell, 0, sizeof *cell, NULL));
    launch_slow(cell, stream);
    assert_ok(davit_memcpy(&pageable, cell, sizeof *cell, stream));
    assert_int_equal(pageable, 7);
}

/* The vendor's own blocking copy returns while such an upload is still under way. */
static void a_blocking_upload_is_complete_for_every_stream(void **state)
{
    enum { BYTES = 1146880 };
    static unsigned char pageable[BYTES];
    davit_stream stream = new_stream();
    unsigned char *device;
    unsigned char *pinned;

    (void)state;
    assert_ok(DAVIT_ALLOC(&device, BYTES, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(DAVIT_ALLOC(&pinned, BYTES, DAVIT_MEMORY_PINNED, NULL));
    for (int round = 1; round <= 20; round++) {
        memset(pageable, round, BYTES);
        assert_ok(davit_memcpy(device, pageable, BYTES, NULL));
        assert_ok(davit_memcpy(pinned + BYTES - 1, device + BYTES - 1, 1, stream));
        assert_ok(davit_memcpy(pinned, device, BYTES - 1, stream));
        assert_ok(davit_stream_sync(stream));
        assert_true(memcmp(pinned, pageable, BYTES) == 0);
    }
}

static void ordinary_memory_is_pageable(void **state)
{
    static const char constant = 1;
    char on_stack = 0;
    char *on_heap = test_malloc(100);
    const void *const addresses[] = {&constant, &on_stack, on_heap};

    (void)state;
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++) {
        davit_pointer_info info = {.size = sizeof info};

        assert_ok(davit_pointer_query(&info, addresses[i]));
        assert_int_equal(info.memory, DAVIT_MEMORY_HOST);
        assert_int_equal(info.device, -1);
        assert_false(info.owned);
        assert_null(info.base);
    }
    test_free(on_heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(a_copy_follows_a_slow_kernel),
        FRESH(a_blocking_upload_is_complete_for_every_stream),
        FRESH(ordinary_memory_is_pageable),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
