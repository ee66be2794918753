/* Runs a test's body on a communicator for each transport and each imitated layout of nodes. */
#ifndef DVT_TESTS_COLLECTIVE_SETUPS_H
#define DVT_TESTS_COLLECTIVE_SETUPS_H

#include "tests/mpi/support.h"

typedef struct setup {
    const char *transport;
    const char *aware;
    int node_ranks; /* 0 for the real nodes */
} setup;

/* The one that is running. */
static setup current_setup;

static inline void run_setup(setup chosen, void (*body)(davit_comm comm))
{
    const char ranks[] = {(char)('0' + chosen.node_ranks), '\0'};
    davit_comm comm = NULL;

    current_setup = chosen;
    assert_ok(davit_setting_set("TRANSPORT", chosen.transport));
    assert_ok(davit_setting_set("MPI_AWARE", chosen.aware));
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", ranks));
    assert_ok(davit_comm_create(&comm, MPI_COMM_WORLD));
    body(comm);
    assert_ok(davit_comm_destroy(comm));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    assert_ok(davit_setting_set("MPI_AWARE", NULL));
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", NULL));
}

static inline void on_each_setup(void (*body)(davit_comm comm))
{
    static const setup imitated[] = {
        {"auto", "off", 1}, {"auto", "off", 2}, {"auto", "on", 2}, {"auto", "on", 3}};

    run_setup((setup){NULL, NULL, 0}, body);
    if (world_size() == 1 || on_backend("host"))
        return;
    for (const char *const *transport = usable_transports(); *transport; transport++)
        if (strcmp(*transport, "ipc") != 0) /* which auto has taken */
            run_setup((setup){*transport, NULL, 0}, body);
    for (size_t k = 0; k < sizeof imitated / sizeof *imitated && on_backend("check"); k++)
        if (imitated[k].node_ranks < world_size())
            run_setup(imitated[k], body);
}

/* Defines the cmocka case `name`, whose body follows and gets `comm`. */
#define COLLECTIVE_TEST(name, runner)       \
    static void name##_on(davit_comm comm); \
    static void name(void **state)          \
    {                                       \
        (void)state;                        \
        runner(name##_on);                  \
    }                                       \
    static void name##_on(davit_comm comm)

static inline void on_default_setup(void (*body)(davit_comm comm))
{
    run_setup((setup){NULL, NULL, 0}, body);
}

#define ON_EACH_SETUP(name) COLLECTIVE_TEST(name, on_each_setup)
#define ON_ONE_SETUP(name) COLLECTIVE_TEST(name, on_default_setup)

static inline davit_view line_of(const void *data, davit_type type, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, 1, &count));
    return view;
}

static inline davit_view scalar_of(const void *data, davit_type type)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, 0, NULL));
    return view;
}

/* `count` doubles that all hold `value`. */
static inline davit_view doubles_in(davit_memory memory, int64_t count, double value)
{
    double *data = NULL;

    assert_ok(DAVIT_ALLOC(&data, (size_t)count, memory, NULL));
    const davit_view view = line_of(data, DAVIT_TYPE_DOUBLE, count);
    assert_ok(davit_fill(&view, &value, DAVIT_TYPE_DOUBLE, NULL));
    return view;
}

/* A copy on the host of a contiguous line, to be freed. */
static inline void *fetch(const davit_view *line)
{
    const size_t bytes = (size_t)line->extent[0] * line->element_size;
    void *copy = malloc(bytes + 1);

    assert_non_null(copy);
    assert_ok(davit_memcpy(copy, line->data, bytes, NULL));
    return copy;
}

static inline void assert_all_equal(const davit_view *doubles, double value)
{
    double *got = fetch(doubles);

    for (int64_t k = 0; k < doubles->extent[0]; k++)
        if (got[k] != value)
            fail_msg("on rank %d, element %ld of %ld is %g instead of %g", world_rank(), (long)k,
                     (long)doubles->extent[0], got[k], value);
    free(got);
}

/* Counts of doubles that travel in the agreement, by MPI on the host, and by the engine. */
enum { FEW = 3, SOME = 700, MANY = 5000 };

#endif
