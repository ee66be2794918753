/* The set-ups on which the tests of queued communication run. */
#ifndef DVT_TESTS_MPI_QUEUED_H
#define DVT_TESTS_MPI_QUEUED_H

#include "tests/mpi/grid.h"

#include "mpi/private.h"
#include <stdlib.h>
#include <unistd.h>

#define CCL_IMITATION "tests/mpi/.libs/libccl_imitation.so"

typedef struct setup {
    const char *transport;
    const char *node_ranks; /* on check; "0" keeps the real node */
} setup;

typedef struct rig {
    setup setup;
    ring ring;
    davit_stream stream;
    davit_view field;
    bool queued; /* towards the right neighbour */
} rig;

static inline bool is_ccl(const setup *s)
{
    return strcmp(s->transport, "ccl") == 0;
}

/* Ranks on one GPU need settings of NCCL's own, so a GPU runs ccl only if DAVIT_TEST_CCL is set,
 * and then nothing else. */
static inline bool can_run(const setup *s)
{
    if (on_gpu() && (is_ccl(s) || getenv("DAVIT_TEST_CCL")))
        return is_ccl(s) && getenv("DAVIT_TEST_CCL");
    if (is_ccl(s))
        return on_backend("check") && access(CCL_IMITATION, R_OK) == 0;
    if (strcmp(s->node_ranks, "0") != 0)
        return on_backend("check") && world_size() > s->node_ranks[0] - '0';
    if (on_backend("host"))
        return strcmp(s->transport, "ipc") == 0;
    return strcmp(s->transport, "aware") != 0 || strcmp(*usable_transports(), "aware") == 0;
}

/* A lone rank is looped back, so that it takes the whole protocol. */
static inline rig rig_open(const setup *s)
{
    const davit_comm_options options = {.size = sizeof options, .queued = true};
    davit_transport_info info = {.size = sizeof info};
    rig r = {.setup = *s, .ring = ring_place(), .field = field_alloc(0)};

    assert_ok(davit_setting_set("TRANSPORT", s->transport));
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", s->node_ranks));
    assert_ok((world_size() == 1 ? davit__comm_create_looped
                                 : davit_comm_create_with)(&r.ring.comm, MPI_COMM_WORLD, &options));
    assert_ok(davit_setting_set("TRANSPORT", NULL));
    if (getenv("DAVIT_TEST_SPIN"))
        davit__comm_deny_sharing(r.ring.comm);
    assert_ok(ring_plan(&r.ring));
    assert_ok(davit_stream_create(&r.stream, NULL));

    int queued = 1;
    for (int side = -1; side <= 1; side += 2) {
        assert_ok(davit_halo_query(&info, r.ring.halo, &side));
        assert_true(info.queued == !*info.obstacle);
        queued = queued && info.queued;
    }
    MPI_Allreduce(MPI_IN_PLACE, &queued, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    r.queued = queued;
    return r;
}

static inline void rig_close(const rig *r)
{
    assert_ok(davit_stream_destroy(r->stream));
    assert_ok(davit_free(r->field.data, NULL));
    ring_close(&r->ring);
    assert_ok(davit_setting_set("CHECK_NODE_RANKS", NULL));
}

/* Runs `test` on each set-up that `wanted` takes, if there is one, and skips if there is none. */
static inline void on_setups(void (*test)(const rig *), bool (*wanted)(const rig *),
                             const char *why)
{
    static const setup all[] = {{"ipc", "0"}, {"staged", "0"}, {"aware", "0"},
                                {"ccl", "0"}, {"auto", "1"},   {"auto", "2"}};
    int runs = 0;

    for (const setup *s = all; s < all + sizeof all / sizeof *all; s++) {
        if (!can_run(s))
            continue;

        const rig r = rig_open(s);
        if (!wanted || wanted(&r)) {
            print_message("%s, %s ranks a node\n", s->transport, s->node_ranks);
            test(&r);
            runs++;
        }
        rig_close(&r);
    }
    if (runs == 0)
        skip_because(why);
}

static inline davit_view line_in(davit_memory memory, davit_type type, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, NULL, type, 1, &(int64_t){0}));
    assert_ok(davit_alloc(&view.data, (size_t)(count + 1) * view.element_size, memory, NULL));
    assert_ok(davit_view_init(&view, view.data, type, 1, &count));
    return view;
}

static inline davit_view part_of(const davit_view *line, int64_t first, int64_t count, int64_t step)
{
    davit_view part;

    assert_ok(davit_view_slice(&part, line, 0, first, count, step));
    return part;
}

static inline void start_mpi(bool threads)
{
    int level = 0;

    if (access(CCL_IMITATION, R_OK) == 0 && !getenv("DAVIT_TEST_CCL"))
        setenv("DAVIT_CCL_LIBRARY", CCL_IMITATION, 1);
    MPI_Init_thread(NULL, NULL, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
}

#endif
