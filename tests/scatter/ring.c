/* What happens around a gather-scatter: bits, overlap, bad input, faults and memory. The mesh is a
 * ring of elements with two nodes each, and a rank has two elements. */
#include "tests/scatter/plans.h"

enum { NODES = 4, STEPS = 4 };

static davit_view line_of(void *data, davit_type type, int64_t count)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, 1, &count));
    return view;
}

static davit_view doubles(int64_t count)
{
    double *data = NULL;

    assert_ok(DAVIT_ALLOC(&data, count, DAVIT_MEMORY_DEVICE, NULL));
    return line_of(data, DAVIT_TYPE_DOUBLE, count);
}

static int beside(int step)
{
    return (world_rank() + step + world_size()) % world_size();
}

static davit_status ring_plan(davit_gs *gs, davit_comm comm, const davit_gs_options *options)
{
    int64_t ids[NODES] = {2L * beside(0), 2L * beside(0) + 1, 2L * beside(0) + 1, 2L * beside(1)};
    const davit_view view = line_of(ids, DAVIT_TYPE_INT64, NODES);

    return davit_gs_create(gs, comm, &view, options);
}

static void stamp(const davit_view *field, int step)
{
    assert_ok(davit_fill(field, &(int){step + world_rank()}, DAVIT_TYPE_INT32, NULL));
}

static void check_sums(const davit_view *field, int step)
{
    double got[NODES];

    assert_ok(davit_memcpy(got, field->data, sizeof got, NULL));
    for (int k = 0; k < NODES; k++)
        assert_int_equal((int)got[k], 2 * step + world_rank() + beside((k == 3) - (k == 0)));
}

static davit_status sum(davit_gs gs, const davit_view *field, bool split)
{
    if (!split)
        return davit_gs_exchange(gs, field, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL);
    DVT_TRY(davit_gs_start(gs, field, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL));
    return davit_gs_finish(gs, NULL);
}

typedef struct ring {
    davit_comm comm;
    davit_gs gs;
    davit_view fields[2];
} ring;

static ring ring_open(const char *transport)
{
    ring r = {comm_over(transport), NULL, {doubles(NODES), doubles(NODES)}};

    assert_ok(ring_plan(&r.gs, r.comm, NULL));
    return r;
}

static void ring_step(void *context, int step)
{
    const ring *r = context;

    stamp(&r->fields[step % 2], step);
    assert_ok(sum(r->gs, &r->fields[step % 2], step % 8 > 3));
    check_sums(&r->fields[step % 2], step);
}

static void ring_close(const ring *r)
{
    assert_ok(davit_gs_destroy(r->gs));
    assert_ok(davit_comm_destroy(r->comm));
    assert_ok(davit_free(r->fields[0].data, NULL));
    assert_ok(davit_free(r->fields[1].data, NULL));
}

/* Magnitudes far apart, so that any other order of a sum gives other bits. */
static double rough(int rank, int64_t node)
{
    const uint64_t bits = hashed((uint64_t)node * 64 + (uint64_t)rank);

    return ((double)bits - 8e12) / 3 / (double)(UINT64_C(1) << bits % 30);
}

/* Every rank holds every node, each in an order of its own. The letters take several chunks. */
static void every_copy_has_the_bits_of_the_sum_in_rank_order(void **unused)
{
    const int64_t count = world_size() > 3 ? 1 << 10 : 1 << 17;
    davit_comm comm = comm_over("auto");
    const davit_view field = doubles(count);
    int64_t *ids = test_malloc((size_t)count * sizeof *ids);
    int64_t *indices = test_malloc((size_t)count * sizeof *ids * (size_t)world_size());
    double *values = test_malloc((size_t)count * sizeof *values);
    int64_t *counts = test_malloc((size_t)world_size() * sizeof *counts);
    int *ranks = test_malloc((size_t)world_size() * sizeof *ranks);
    const davit_view all = line_of(ids, DAVIT_TYPE_INT64, count);
    const davit_gs_lists lists = {counts,
                                  line_of(indices, DAVIT_TYPE_INT64, count * (world_size() - 1))};
    davit_gs plans[2];

    (void)unused;
    for (int64_t k = 0; k < count; k++)
        ids[k] = k * (4001 + 2 * world_rank()) % count;
    for (int other = 0; other < world_size() - 1; other++) {
        ranks[other] = beside(other + 1);
        counts[other] = count;
        for (int64_t k = 0; k < count; k++)
            indices[other * count + ids[k]] = k;
    }
    assert_ok(davit_gs_create(&plans[0], comm, &all, NULL));
    assert_ok(
        davit_gs_create_lists(&plans[1], comm, count, world_size() - 1, ranks, &lists, NULL, NULL));
    for (int round = 0; round < 4; round++) {
        for (int64_t k = 0; k < count; k++)
            values[k] = rough(world_rank(), ids[k]);
        assert_ok(davit_memcpy(field.data, values, (size_t)count * sizeof *values, NULL));
        assert_ok(sum(plans[round % 2], &field, round > 1));
        assert_ok(davit_memcpy(values, field.data, (size_t)count * sizeof *values, NULL));
        for (int64_t k = 0; k < count; k++) {
            double wanted = 0;
            for (int rank = 0; rank < world_size(); rank++)
                wanted += rough(rank, ids[k]);
            if (values[k] != wanted)
                fail_msg("round %d: entry %d is %a, not %a", round, (int)k, values[k], wanted);
        }
    }
    assert_ok(davit_gs_destroy(plans[0]));
    assert_ok(davit_gs_destroy(plans[1]));
    assert_ok(davit_comm_destroy(comm));
    assert_ok(davit_free(field.data, NULL));
    test_free(ids);
    test_free(indices);
    test_free(values);
    test_free(counts);
    test_free(ranks);
}

/* More groups than the CPU takes in one batch, of 1 to 11 copies in a mixed order, all over a field
 * that is longer than one stretch. No other rank holds these ids. */
static void groups_of_every_size_have_the_bits_of_the_sum_in_entry_order(void **unused)
{
    enum { COUNT = 1 << 17, COMPONENTS = 2, SCRAMBLE = 40503 };
    davit_comm comm = comm_over("auto");
    davit_view field = doubles((int64_t)COMPONENTS * COUNT);
    int64_t *ids = test_malloc(COUNT * sizeof *ids);
    double(*values)[COUNT] = test_malloc(COMPONENTS * sizeof *values);
    double(*sums)[COUNT] = test_calloc(COMPONENTS, sizeof *sums);
    const davit_view all = line_of(ids, DAVIT_TYPE_INT64, COUNT);
    const int64_t first = (int64_t)world_rank() * COUNT;
    davit_gs gs = NULL;
    (void)unused;

    for (int64_t k = 0, id = first; k < COUNT; id++)
        for (int copies = 1 + roll(11); copies > 0 && k < COUNT; copies--)
            ids[k++ * SCRAMBLE % COUNT] = id;
    for (int c = 0; c < COMPONENTS; c++)
        for (int k = 0; k < COUNT; k++)
            sums[c][ids[k] - first] += values[c][k] = rough(c, k);
    assert_ok(
        davit_view_init(&field, field.data, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){COUNT, COMPONENTS}));
    assert_ok(davit_memcpy(field.data, values, COMPONENTS * sizeof *values, NULL));
    assert_ok(davit_gs_create(&gs, comm, &all, NULL));
    assert_ok(sum(gs, &field, false));
    assert_ok(davit_memcpy(values, field.data, COMPONENTS * sizeof *values, NULL));
    for (int c = 0; c < COMPONENTS; c++)
        for (int k = 0; k < COUNT; k++)
            assert_memory_equal(&values[c][k], &sums[c][ids[k] - first], sizeof(double));

    assert_ok(davit_gs_destroy(gs));
    assert_ok(davit_comm_destroy(comm));
    assert_ok(davit_free(field.data, NULL));
    test_free(sums);
    test_free(values);
    test_free(ids);
}

static void finish_reads_the_interior(void **unused)
{
    ring r = ring_open("auto");
    const davit_view inner = line_of((double *)r.fields[0].data + 1, DAVIT_TYPE_DOUBLE, 2);

    (void)unused;
    assert_error(davit_gs_finish(r.gs, NULL), DAVIT_ERROR_STATE, "started");
    stamp(r.fields, 7);
    stamp(&inner, -99);
    assert_ok(davit_gs_start(r.gs, r.fields, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL));
    assert_error(sum(r.gs, &r.fields[1], false), DAVIT_ERROR_STATE, "finished");
    stamp(&inner, 7);
    assert_ok(davit_gs_finish(r.gs, NULL));
    check_sums(r.fields, 7);
    assert_error(davit_comm_destroy(r.comm), DAVIT_ERROR_STATE, "still alive");
    assert_ok(davit_gs_start(r.gs, r.fields, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL));
    ring_close(&r);
    assert_error(davit_gs_destroy(r.gs), DAVIT_ERROR_HANDLE, "stale");
}

static void opaque_elements_are_replaced_whole(void **unused)
{
    const ring r = ring_open("auto");
    char names[NODES][7];
    davit_view view;

    (void)unused;
    for (int k = 0; k < NODES; k++)
        memset(names[k], 'a' + k, sizeof names[k]);
    assert_ok(davit_memcpy(r.fields[0].data, names, sizeof names, NULL));
    assert_ok(davit_view_init_opaque(&view, r.fields[0].data, 7, 1, (int64_t[]){NODES}));
    assert_error(sum(r.gs, &view, false), DAVIT_ERROR_TYPE, "has no sum");
    assert_ok(davit_gs_exchange(r.gs, &view, 1, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, NULL));
    assert_ok(davit_memcpy(names, view.data, sizeof names, NULL));
    assert_memory_equal(names[0], world_rank() == 0 ? "aaaaaaa" : "ddddddd", 7);
    assert_memory_equal(names[2], "bbbbbbb", 7);
    assert_memory_equal(names[3], last() ? "aaaaaaa" : "ddddddd", 7);
    ring_close(&r);
}

static void only_neighbours_have_a_transport(void **unused)
{
    const ring r = ring_open("staged");
    davit_transport_info way = {.size = sizeof way};

    (void)unused;
    for (int rank = 0; rank < world_size(); rank++) {
        const bool near = rank == beside(1) || rank == beside(-1);
        assert_ok(davit_gs_query(&way, r.gs, rank));
        assert_int_equal(way.transport, rank == world_rank() ? DAVIT_TRANSPORT_LOCAL
                                        : near               ? DAVIT_TRANSPORT_STAGED
                                                             : DAVIT_TRANSPORT_NONE);
        assert_true(strlen(way.reason) > 0);
    }
    assert_ok(davit_gs_query(&way, r.gs, MPI_PROC_NULL));
    assert_int_equal(way.transport, DAVIT_TRANSPORT_NONE);
    assert_error(davit_gs_query(NULL, r.gs, beside(1)), DAVIT_ERROR_ARGUMENT, "NULL");
    assert_error(davit_gs_query(&way, r.gs, world_size()), DAVIT_ERROR_ARGUMENT, "no rank");
    ring_close(&r);
}

/* Each rank sends itself entry 0 as entry 1, but for the last, which does as it is told. */
static davit_status plan_listing(davit_gs *gs, davit_comm comm, int rank, int64_t index,
                                 int64_t count, int64_t receives)
{
    const davit_gs_lists send = {
        (int64_t[]){last() ? count : 1},
        line_of((int64_t[]){last() ? index : 0}, DAVIT_TYPE_INT64, 1),
    };
    const davit_gs_lists receive = {
        (int64_t[]){last() ? receives : 1},
        line_of((int[]){1, 1}, DAVIT_TYPE_INT32, last() ? receives : 1),
    };

    return davit_gs_create_lists(gs, comm, NODES, 1, (int[]){last() ? rank : world_rank()}, &send,
                                 &receive, NULL);
}

static void bad_lists_fail_everywhere(void **unused)
{
    davit_comm comm = comm_over("auto");
    const davit_gs_lists twice = {(int64_t[]){1, 1}, line_of((int[]){0, 0}, DAVIT_TYPE_INT32, 2)};
    const int me = world_rank();
    davit_gs gs = NULL;

    (void)unused;
    assert_error(plan_listing(&gs, comm, me, NODES, 1, 1), DAVIT_ERROR_BOUNDS, the_last());
    assert_error(plan_listing(&gs, comm, me, -1, 1, 1), DAVIT_ERROR_BOUNDS, "index -1");
    assert_error(plan_listing(&gs, comm, me, 0, 2, 1), DAVIT_ERROR_SHAPE, the_last());
    assert_error(plan_listing(&gs, comm, me, 0, -1, 1), DAVIT_ERROR_SHAPE, "cannot have -1");
    assert_error(plan_listing(&gs, comm, me, 0, 0, 1), DAVIT_ERROR_SHAPE, "add up to 0");
    assert_error(plan_listing(&gs, comm, 999, 0, 1, 1), DAVIT_ERROR_ARGUMENT, "999");
    assert_error(plan_listing(&gs, comm, me, 0, 1, 2), DAVIT_ERROR_MISMATCH, the_last());
    assert_error(plan_listing(last() ? NULL : &gs, comm, me, 0, 1, 1), DAVIT_ERROR_ARGUMENT,
                 "NULL");
    assert_error(davit_gs_create_lists(&gs, comm, 1, 2, (int[]){me, me}, &twice, NULL, NULL),
                 DAVIT_ERROR_ARGUMENT, "twice");
    if (world_size() > 1) {
        assert_error(plan_listing(&gs, comm, 0, 0, 1, 1), DAVIT_ERROR_MISMATCH, the_last());
        assert_error(last() ? ring_plan(&gs, comm, NULL) : plan_listing(&gs, comm, me, 0, 1, 1),
                     DAVIT_ERROR_MISMATCH, "made from lists");
    }
    assert_null(gs);
    assert_ok(plan_listing(&gs, comm, me, 0, 1, 1));
    assert_error(davit_gs_exchange(gs, NULL, 0, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, NULL),
                 DAVIT_ERROR_ARGUMENT, "mutual");
    assert_ok(davit_gs_destroy(gs));
    assert_ok(davit_comm_destroy(comm));
}

static void bad_ids_fail_everywhere(void **unused)
{
    davit_comm comm = comm_over("auto");
    const davit_view ids = line_of((int[]){0}, last() ? DAVIT_TYPE_FLOAT : DAVIT_TYPE_INT32, 1);
    davit_gs_options options = {.size = sizeof options};
    davit_gs gs = NULL;

    (void)unused;
    assert_error(davit_gs_create(&gs, comm, &ids, NULL), DAVIT_ERROR_TYPE, the_last());
    assert_error(davit_gs_create(&gs, comm, last() ? NULL : &ids, NULL), DAVIT_ERROR_ARGUMENT,
                 the_last());
    options.owned = (bool[]){true, !last(), false, false};
    assert_error(ring_plan(&gs, comm, &options), DAVIT_ERROR_MISMATCH, "no rank owns");
    options.owned = (bool[]){true, true, last(), false};
    assert_error(ring_plan(&gs, comm, &options), DAVIT_ERROR_MISMATCH, "owned twice");
    options.owned = (bool[]){true, true, false, last()};
    assert_error(ring_plan(&gs, comm, &options), DAVIT_ERROR_MISMATCH, the_last());
    assert_null(gs);
    assert_ok(davit_comm_destroy(comm));
}

/* The last rank passes `bad` and `op`; afterwards the plan works. */
static void fail_once(ring *r, const davit_view *bad, davit_op op, davit_status own)
{
    const bool split = roll(2);
    const davit_status status = last() ? davit_gs_exchange(r->gs, bad, 1, DAVIT_FLOW_BOTH, op, NULL)
                                       : sum(r->gs, r->fields, split);

    if (last())
        assert_error(status, own, NULL);
    else if (world_rank() == 0 || world_rank() == world_size() - 2)
        assert_error(status, own == DAVIT_ERROR_MISMATCH ? own : DAVIT_ERROR_REMOTE, the_last());
    else
        assert_ok(status);
    ring_step(r, roll(8));
}

static void bad_field_fails_its_neighbours(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        ring r = ring_open(*transport);
        void *data = r.fields[0].data;
        davit_view bad = line_of(data, DAVIT_TYPE_DOUBLE, NODES - 1);
        fail_once(&r, NULL, DAVIT_OP_SUM, DAVIT_ERROR_ARGUMENT);
        fail_once(&r, r.fields, DAVIT_OP_MAX_ABS, DAVIT_ERROR_ARGUMENT);
        fail_once(&r, &bad, DAVIT_OP_SUM, DAVIT_ERROR_SHAPE);
        bad = line_of((double *)data + 1, DAVIT_TYPE_DOUBLE, NODES);
        fail_once(&r, &bad, DAVIT_OP_SUM, DAVIT_ERROR_BOUNDS);
        bad = line_of(data, DAVIT_TYPE_COMPLEX_FLOAT, NODES);
        fail_once(&r, &bad, DAVIT_OP_MIN, DAVIT_ERROR_TYPE);
        if (world_size() > 1) {
            fail_once(&r, &bad, DAVIT_OP_SUM, DAVIT_ERROR_MISMATCH);
            fail_once(&r, r.fields, DAVIT_OP_MAX, DAVIT_ERROR_MISMATCH);
        }
        ring_close(&r);
    }
}

static void warm_exchanges_leave_memory_flat(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        ring r = ring_open(*transport);
        assert_flat(ring_step, &r);
        ring_close(&r);
    }
}

static davit_view swept[STEPS];
static bool summed[STEPS];
static bool listed;

static void sweep_set_up(void)
{
    for (int step = 0; step < STEPS; step++) {
        swept[step] = doubles(NODES);
        summed[step] = false;
        stamp(&swept[step], step);
    }
}

static void sweep_run(davit_comm comm)
{
    davit_gs gs = NULL;

    listed = plan_listing(&gs, comm, world_rank(), 0, 1, 1) == DAVIT_SUCCESS;
    if (listed)
        assert_ok(davit_gs_destroy(gs));
    if (ring_plan(&gs, comm, NULL) != DAVIT_SUCCESS)
        return;
    for (int step = 0; step < STEPS; step++)
        summed[step] = sum(gs, &swept[step], step > 1) == DAVIT_SUCCESS;
    assert_ok(davit_gs_destroy(gs));
}

static bool sweep_check(void)
{
    bool all = listed;

    for (int step = 0; step < STEPS; step++) {
        if (summed[step])
            check_sums(&swept[step], step);
        all = all && summed[step];
        assert_ok(davit_free(swept[step].data, NULL));
    }
    return all;
}

static void finalize_releases_a_forgotten_plan(void **unused)
{
    ring r = ring_open("auto");

    (void)unused;
    ring_step(&r, 0);
    assert_ok(davit_setting_set("LEAKS", "off"));
    assert_int_equal(finalize_and_balance(NULL), 0);
    assert_error(davit_gs_destroy(r.gs), DAVIT_ERROR_HANDLE, "stale");
}

int main(void)
{
    workload work = {sweep_set_up, sweep_run, sweep_check};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_copy_has_the_bits_of_the_sum_in_rank_order),
        cmocka_unit_test(groups_of_every_size_have_the_bits_of_the_sum_in_entry_order),
        cmocka_unit_test(finish_reads_the_interior),
        cmocka_unit_test(opaque_elements_are_replaced_whole),
        cmocka_unit_test(only_neighbours_have_a_transport),
        cmocka_unit_test(bad_lists_fail_everywhere),
        cmocka_unit_test(bad_ids_fail_everywhere),
        cmocka_unit_test(bad_field_fails_its_neighbours),
        cmocka_unit_test(warm_exchanges_leave_memory_flat),
        cmocka_unit_test_prestate(every_call_and_allocation_may_fail, &work),
        cmocka_unit_test(finalize_releases_a_forgotten_plan),
    };

    return RUN_UNDER_MPI(tests);
}
