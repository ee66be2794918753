/* Short ways to make views and memory in the tests of copies. */
#ifndef DVT_TESTS_COPY_VIEWS_H
#define DVT_TESTS_COPY_VIEWS_H

#include "tests/support.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A contiguous view: VIEW(u, DOUBLE, 4, 5). */
#define VIEW(data, type, ...)                                                               \
    dense_view(data, DAVIT_TYPE_##type, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), \
               (int64_t[]){__VA_ARGS__})

/* The address of a view that a function returns, for use within one block. */
#define AT(view) (&((struct { davit_view only[1]; }){{view}}).only[0])

static inline davit_view dense_view(const void *data, davit_type type, int rank,
                                    const int64_t *extent)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, rank, extent));
    return view;
}

static inline davit_view sliced(davit_view view, int axis, int64_t first, int64_t count,
                                int64_t step)
{
    assert_ok(davit_view_slice(&view, &view, axis, first, count, step));
    return view;
}

/* Memory that holds the bytes at `initial`, unless that is NULL. */
static inline void *allocated(size_t bytes, davit_memory memory, const void *initial)
{
    void *made = NULL;

    assert_ok(davit_alloc(&made, bytes, memory, NULL));
    if (initial)
        assert_ok(davit_memcpy(made, initial, bytes, NULL));
    return made;
}

#define ON_DEVICE(array) allocated(sizeof(array), DAVIT_MEMORY_DEVICE, array)

static inline void assert_holds(const void *anywhere, const void *expected, size_t bytes)
{
    void *got = malloc(bytes);

    assert_non_null(got);
    assert_ok(davit_memcpy(got, anywhere, bytes, NULL));

    const bool same = memcmp(got, expected, bytes) == 0;

    if (!same && bytes <= 256)
        assert_memory_equal(got, expected, bytes);
    free(got);
    assert_true(same);
}

#endif
