/* What the tests of graphs share. */
#ifndef DVT_TESTS_GRAPH_HARNESS_H
#define DVT_TESTS_GRAPH_HARNESS_H

#include "tests/device/work.h"
#include "tests/module/harness.h"

enum { N = 64 };

#define INTS(data, count) ARRAY(data, INT32, count)

static inline int32_t *new_ints(int64_t count, davit_memory memory, int32_t value)
{
    int32_t *made;

    assert_ok(DAVIT_ALLOC(&made, (size_t)count, memory, NULL));
    assert_ok(davit_fill(INTS(made, count), &value, DAVIT_TYPE_INT32, NULL));
    return made;
}

static inline int32_t *new_array(int32_t value)
{
    return new_ints(N, DAVIT_MEMORY_DEVICE, value);
}

/* With no stream, so it follows the launches. */
static inline int32_t value_at(const int32_t *element)
{
    int32_t value = -1;

    assert_ok(davit_memcpy(&value, element, sizeof value, NULL));
    return value;
}

static inline davit_graph ended(davit_stream stream)
{
    davit_graph graph;

    assert_ok(davit_graph_end(&graph, stream));
    return graph;
}

static inline davit_module new_module(void)
{
    davit_module module;

    assert_ok(davit_module_create(
        &module,
        DIALECT "DAVIT_GLOBAL(int, offset);\n"
                "DAVIT_KERNEL(add, over(i), inout(int, 1, y), in(int, 1, x), value(int, a)) {\n"
                "    DAVIT_AT(y, i) += a * DAVIT_AT(x, i) + offset; }\n"
                "DAVIT_KERNEL(total, over(i), in(int, 1, x), sum(int, s)) {\n"
                "    DAVIT_SUM(s, DAVIT_AT(x, i)); }\n"
                "DAVIT_KERNEL(fetch, over(i), out(int, 1, y), texture(int, 2, t)) {\n"
                "    DAVIT_AT(y, i) = davit_sample_2d(t, i + 0.5f, 0.5f); }\n",
        NULL));
    return module;
}

/* y += a * x */
static inline davit_status add(davit_module module, int32_t *y, int32_t a, const int32_t *x,
                               davit_stream stream)
{
    return davit_launch_count(kernel_of(module, "add"), N,
                              ARGS(INTS(y, N), INTS(x, N), SCALAR(&a, INT32)), stream);
}

/* The cases leave their objects to davit_finalize(), which must still balance. */
static inline int start_afresh(void **state)
{
    (void)state;
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_ok(davit_setting_set("GRAPHS", "on"));
    return 0;
}

static inline int start_replaying(void **state)
{
    start_afresh(state);
    assert_ok(davit_setting_set("GRAPHS", "off"));
    return 0;
}

#define CASE(test) cmocka_unit_test_setup_teardown(test, start_afresh, finalize_and_balance)

/* If only the first fails, the fault lies in the capture. */
#define BOTH_WAYS(test)                                                       \
    CASE(test), (struct CMUnitTest)                                           \
    {                                                                         \
#test ", replayed", test, start_replaying, finalize_and_balance, NULL \
    }

#endif
