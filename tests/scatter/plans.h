/* What the tests of gather-scatter and of transposes share. Include it first. */
#ifndef DVT_TESTS_PLANS_H
#define DVT_TESTS_PLANS_H

#include "tests/mpi/support.h"

#include "backend/check/check.h"
#include <stdio.h>

static uint64_t dice; /* the same on every rank */

static inline uint64_t hashed(uint64_t x)
{
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 27) * UINT64_C(0xA24BAED4963EE407) + 1;
    return x >> 20;
}

static inline int roll(int sides)
{
    return (int)(hashed(++dice) % (uint64_t)sides);
}

/* A choice on which the ranks need not agree. */
static inline int roll_own(int sides)
{
    return (int)(hashed(++dice ^ (uint64_t)world_rank() << 48) % (uint64_t)sides);
}

static inline bool last(void)
{
    return world_rank() == world_size() - 1;
}

static inline const char *the_last(void)
{
    static char words[24];

    snprintf(words, sizeof words, "rank %d", world_size() - 1);
    return words;
}

static inline davit_comm comm_with(const char *transport, bool queued)
{
    const davit_comm_options options = {.size = sizeof options, .queued = queued};
    davit_comm comm = NULL;

    assert_ok(davit_setting_set("TRANSPORT", transport));
    assert_ok(davit_comm_create_with(&comm, MPI_COMM_WORLD, &options));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    return comm;
}

static inline davit_comm comm_over(const char *transport)
{
    return comm_with(transport, false);
}

/* Mostly on the device. Release it with davit_free(). */
static inline void *alloc_anywhere(size_t bytes)
{
    static const davit_memory others[] = {DAVIT_MEMORY_HOST, DAVIT_MEMORY_PINNED,
                                          DAVIT_MEMORY_MANAGED};
    const int kind = roll_own(9);
    void *data = NULL;

    assert_ok(davit_alloc(&data, bytes + 1, kind < 3 ? others[kind] : DAVIT_MEMORY_DEVICE, NULL));
    return data;
}

typedef void random_case(davit_comm comm, davit_stream stream);

static inline void cases_over(random_case *run, const char *transport, uint64_t first)
{
    const char *seed = getenv("DAVIT_CHECK_SEED");
    /* Ranks that share a GPU take turns on it. */
    const int cases = on_gpu() ? 24 / world_size() + 1 : 60 / world_size() + 5;
    davit_comm comms[] = {comm_with(transport, false), comm_with(transport, true)};
    davit_stream stream = NULL;

    first += 1000 * (seed ? strtoull(seed, NULL, 10) : 0);
    assert_ok(davit_stream_create(&stream, NULL));
    for (int k = 0; k < cases; k++) {
        dice = (first + (uint64_t)k) << 24;
        run(comms[k % 2], roll(3) ? stream : NULL);
    }
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_comm_destroy(comms[0]));
    assert_ok(davit_comm_destroy(comms[1]));
}

/* These two are tests whose state points to a pointer to a random_case. */

static inline void on_each_transport(void **state)
{
    uint64_t first = 0;

    for (const char *const *transport = usable_transports(); *transport; transport++)
        cases_over(*(random_case **)*state, *transport, first += 100);
}

static inline void across_imitated_nodes(void **state)
{
    if (!on_backend("check"))
        skip_because("only the check back end imitates nodes");
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", "2"));
    for (uint64_t aware = 0; aware < 2; aware++) {
        assert_ok(davit_setting_set("MPI_AWARE", aware ? "on" : "off"));
        cases_over(*(random_case **)*state, "auto", 500 + 100 * aware);
    }
    assert_ok(davit_setting_set("MPI_AWARE", NULL));
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", NULL));
}

static inline size_t pool_allocations(void)
{
    size_t live = 0;

    for (int k = 0; k < 3; k++)
        live += pool_info((davit_memory[]){DAVIT_MEMORY_HOST, DAVIT_MEMORY_PINNED,
                                           DAVIT_MEMORY_DEVICE}[k])
                    .allocations;
    return live;
}

/* Makes the last rank's nth heap allocation or back-end call fail; 0 ends it. Says whether the
 * fault that was set before has happened. */
static inline bool set_fault(int64_t nth, bool heap, bool lasting)
{
    static int64_t awaited;
    const int64_t asked = davit__heap_fail(last() && heap ? nth : 0, lasting);
    const bool fired = davit__check_faults() > 0 || (awaited > 0 && asked >= awaited);
    char text[24];

    awaited = last() && heap ? nth : 0;
    snprintf(text, sizeof text, "%d", last() && !heap ? (int)nth : 0);
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", lasting ? "on" : "off"));
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", text));
    return fired;
}

/* A piece of work in three parts, of which the second runs with faults. The third checks whatever
 * was said to have succeeded, and returns whether all of it did. */
typedef struct workload {
    void (*set_up)(void);
    void (*run)(davit_comm comm);
    bool (*check)(void);
} workload;

static inline void sweep_faults(const workload *work, davit_comm comm, bool heap, bool lasting)
{
    int fired = 1;
    int64_t nth = 0;

    while (fired) {
        work->set_up();
        const size_t live = pool_allocations();
        set_fault(++nth, heap, lasting);
        work->run(comm);
        fired = set_fault(0, false, false);
        MPI_Bcast(&fired, 1, MPI_INT, world_size() - 1, MPI_COMM_WORLD);
        assert_int_equal(pool_allocations(), live);
        assert_true(work->check() || fired);
    }
    assert_true(nth > 3);
}

/* A test whose state is a workload. */
static inline void every_call_and_allocation_may_fail(void **state)
{
    if (!on_backend("check") || world_size() > 3)
        skip_because("only check fails on demand, and more than three ranks add no new path");
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        davit_comm comm = comm_over(*transport);
        for (int kind = 0; kind < 4; kind++)
            sweep_faults(*state, comm, kind & 1, kind & 2);
        assert_ok(davit_comm_destroy(comm));
    }
}

/* Once warm, `step` leaves memory flat. On the host back end, whose own work takes no memory, it
 * asks for none at all. */
static inline void assert_flat(void (*step)(void *context, int number), void *context)
{
    const bool cheap = on_backend("host") && world_size() == 2;
    const int steps = cheap ? 100000 : on_gpu() || world_size() > 3 ? 40 : 1000;

    /* The check back end holds freed blocks back, which takes a while to level off. */
    for (int k = 0; k < (on_backend("check") ? 96 : 16); k++)
        step(context, k);
    const size_t pooled = pool_allocations();
    const int64_t heap = davit__heap_live();
    davit__heap_fail(INT64_MAX, false);
    for (int k = 0; k < steps; k++)
        step(context, k);
    const int64_t asked = davit__heap_fail(0, false);
    assert_int_equal(pool_allocations(), pooled);
    assert_int_equal(davit__heap_live(), heap);
    if (on_backend("host"))
        assert_int_equal(asked, 0);
}

#endif
