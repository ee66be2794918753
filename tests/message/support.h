/* What the message tests share: arrays whose every byte is known, and a communicator for each
 * transport. Include it first. */
#ifndef DVT_TESTS_MESSAGE_SUPPORT_H
#define DVT_TESTS_MESSAGE_SUPPORT_H

#include "tests/mpi/support.h"

#include "backend/check/check.h"
#include <stdio.h>

#define COUNT_OF(list) (sizeof(list) / sizeof *(list))

/* Counts of int32 that are eager, in one chunk, in two, and in more segments than a ring has. */
enum { SHORT = 100, MEDIUM = 5000, CHUNKS = 270000, SEGMENTS = 1400000, MIB = 1 << 20 };

/* What a buffer holds wherever no message has been. */
enum { BLANK = -1 };

typedef enum layout { DENSE, SPACED, REVERSED, PADDED, TRANSPOSED, LAYOUTS } layout;

/* An allocation of int32 with a view of some of it. */
typedef struct array {
    davit_view view;
    int32_t *base;
    int64_t words;
    int64_t count;
} array;

static inline int32_t value_of(int32_t seed, int64_t index)
{
    return (int32_t)(((uint32_t)seed * 2654435761U + (uint32_t)index * 7U) >> 1);
}

static inline int64_t factor_of(int64_t count)
{
    int64_t factor = 37;

    while (count % factor != 0)
        factor--;
    return factor;
}

static inline array array_make(int64_t count, davit_memory memory, layout shape)
{
    const int64_t rows = factor_of(count);
    const int64_t columns = count / rows;
    const struct {
        int64_t words, first;
        int rank;
        int64_t extent[2], step[2];
    } shapes[LAYOUTS] = {
        [DENSE] = {count, 0, 1, {count}, {1}},
        [SPACED] = {2 * count, 0, 1, {count}, {2}},
        [REVERSED] = {count, count ? count - 1 : 0, 1, {count}, {-1}},
        [PADDED] = {(rows + 1) * columns, 0, 2, {rows, columns}, {1, rows + 1}},
        [TRANSPOSED] = {count, 0, 2, {rows, columns}, {columns, 1}},
    };
    array made = {.words = shapes[shape].words + 2, .count = count};

    assert_ok(DAVIT_ALLOC(&made.base, (size_t)made.words, memory, NULL));
    assert_ok(davit_view_init(&made.view, made.base + 1 + shapes[shape].first, DAVIT_TYPE_INT32,
                              shapes[shape].rank, shapes[shape].extent));
    for (int k = 0; k < made.view.rank; k++)
        made.view.stride[k] = shapes[shape].step[k] * 4;
    return made;
}

/* The whole allocation when its first `count` elements hold a message. The caller frees it. */
static inline int32_t *array_image(const array *load, int32_t seed, int64_t count)
{
    const davit_view *view = &load->view;
    int32_t *image = malloc((size_t)load->words * 4);
    int32_t *column = image + ((int32_t *)view->data - load->base);

    assert_non_null(image);
    memset(image, BLANK, (size_t)load->words * 4);
    for (int64_t k = 0; k < count; column += view->stride[1] / 4)
        for (int64_t row = 0; row < view->extent[0] && k < count; row++)
            column[row * (view->stride[0] / 4)] = value_of(seed, k++);
    return image;
}

static inline void array_set(const array *load, int32_t seed, int64_t count)
{
    int32_t *image = array_image(load, seed, count);

    assert_ok(davit_memcpy(load->base, image, (size_t)load->words * 4, NULL));
    free(image);
}

static inline array array_full(int64_t count, davit_memory memory, layout shape, int32_t seed)
{
    const array made = array_make(count, memory, shape);

    array_set(&made, seed, count);
    return made;
}

static inline array array_blank(int64_t count, davit_memory memory, layout shape)
{
    const array made = array_make(count, memory, shape);

    array_set(&made, 0, 0);
    return made;
}

/* The first `count` elements hold the message, and all else is blank. */
static inline void array_expect(const array *load, int32_t seed, int64_t count)
{
    const size_t bytes = (size_t)load->words * 4;
    int32_t *image = array_image(load, seed, count);
    int32_t *held = malloc(bytes);

    assert_ok(davit_memcpy(held, load->base, bytes, NULL));
    const bool same = memcmp(held, image, bytes) == 0;
    for (int64_t k = 0; !same && k < load->words; k++)
        if (held[k] != image[k])
            fail_msg("rank %d, message %d of %lld elements: word %lld of %lld is %d, not %d",
                     world_rank(), seed, (long long)count, (long long)k, (long long)load->words,
                     held[k], image[k]);
    free(held);
    free(image);
}

static inline void array_free(const array *load)
{
    assert_ok(davit_free(load->base, NULL));
}

/* These move a message with tag 0 out of, and into, device memory of its own. */

static inline void send_new(int64_t count, int32_t seed, int dest, davit_comm comm)
{
    const array load = array_full(count, DAVIT_MEMORY_DEVICE, DENSE, seed);

    assert_ok(davit_send(&load.view, dest, 0, comm, NULL));
    array_free(&load);
}

static inline void receive_new(int64_t count, int32_t seed, int source, davit_comm comm)
{
    const array load = array_blank(count, DAVIT_MEMORY_DEVICE, DENSE);

    assert_ok(davit_recv(&load.view, source, 0, comm, NULL, NULL));
    array_expect(&load, seed, count);
    array_free(&load);
}

static inline void set(const char *name, const char *value)
{
    assert_ok(davit_setting_set(name, value));
}

static inline void set_number(const char *name, int64_t value)
{
    char text[32];

    snprintf(text, sizeof text, "%lld", (long long)value);
    set(name, text);
}

static inline void fail_calls(const char *entries, int64_t nth, bool lasting)
{
    set("CHECK_FAIL_ENTRIES", entries);
    set("CHECK_FAIL_LASTING", lasting ? "on" : NULL);
    set_number("CHECK_FAIL_CALL", nth);
}

static inline bool on_any_rank(bool fact)
{
    int any = fact;

    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return any;
}

static inline int next_rank(void)
{
    return (world_rank() + 1) % world_size();
}

static inline int previous_rank(void)
{
    return (world_rank() + world_size() - 1) % world_size();
}

static inline davit_transport transport_to(davit_comm comm, int rank)
{
    davit_transport_info way = {.size = sizeof way};

    assert_ok(davit_comm_query(&way, comm, rank));
    return way.transport;
}

static inline davit_comm comm_with(const char *transport)
{
    davit_comm comm = NULL;

    set("TRANSPORT", transport);
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    set("TRANSPORT", NULL);
    return comm;
}

static inline void run_with(const char *transport, void (*body)(davit_comm comm))
{
    davit_comm comm = comm_with(transport);

    if (world_rank() == 0)
        print_message("transport %s\n", transport);
    body(comm);
    assert_ok(davit_comm_destroy(comm));
}

/* Runs `body` on each transport that this back end and this MPI have, and on imitated nodes. */
static inline void on_each_transport(void (*body)(davit_comm comm))
{
    if (world_size() == 1 || on_backend("host")) {
        run_with("staged", body);
        return;
    }
    for (const char *const *transport = usable_transports(); *transport; transport++)
        run_with(*transport, body);
    if (on_backend("check") && world_size() > 2) {
        set("CHECK_NODE_RANKS", "2");
        set("MPI_AWARE", world_size() % 2 ? "off" : "on");
        run_with("auto", body);
        set("MPI_AWARE", NULL);
        set("CHECK_NODE_RANKS", NULL);
    }
}

/* Defines the cmocka case `name`, whose body follows and gets `comm` for each transport. */
#define ON_EACH_TRANSPORT(name)             \
    static void name##_on(davit_comm comm); \
    static void name(void **state)          \
    {                                       \
        (void)state;                        \
        on_each_transport(name##_on);       \
    }                                       \
    static void name##_on(davit_comm comm)

#endif
