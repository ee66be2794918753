/* What happens around a transpose: pencils, bad input, faults and memory. */
#include "tests/transpose/block.h"

enum { STEPS = 4 };

/* Slabs that are whole along x, or along y. Every rank meets every other. */
static block slab(int axis)
{
    const int64_t global[] = {2L * world_size() + 1, 2L * world_size(), 3};
    block b = {.axes = {0, 1, 2}};

    assert_ok(davit_box_init_pencil(&b.box, global, axis, (int[]){world_size(), 1}, world_rank()));
    assert_ok(davit_alloc(&b.memory,
                          (size_t)(b.box.extent[0] * b.box.extent[1]) * 3 * sizeof(double),
                          DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_view_init(&b.view, b.memory, DAVIT_TYPE_DOUBLE, 3, b.box.extent));
    return b;
}

typedef struct pair {
    davit_comm comm;
    davit_transpose plan;
    block blocks[2];
} pair;

static pair pair_open(const char *transport)
{
    pair p = {comm_over(transport), NULL, {slab(0), slab(1)}};

    assert_ok(davit_transpose_create(&p.plan, p.comm, &p.blocks[0].box, &p.blocks[1].box, NULL));
    return p;
}

static void pair_step(void *context, int step)
{
    const pair *p = context;
    const int back = step % 2;

    block_visit(&p->blocks[back], step, false, NULL);
    assert_ok(turn(p->plan, &p->blocks[!back].view, &p->blocks[back].view, (davit_flow)back,
                   step % 8 > 3, NULL));
    block_visit(&p->blocks[!back], step, true, NULL);
}

static void pair_close(const pair *p)
{
    assert_ok(davit_transpose_destroy(p->plan));
    assert_ok(davit_comm_destroy(p->comm));
    for (int k = 0; k < 2; k++)
        assert_ok(davit_free(p->blocks[k].memory, NULL));
}

static void pencils_have_the_usual_boxes(void **unused)
{
    static const davit_box wanted[] = {
        {{0, 4, 2}, {9, 3, 2}}, {{5, 0, 2}, {4, 7, 2}}, {{5, 3, 0}, {4, 2, 5}}};
    const int64_t global[] = {9, 7, 5};
    const int grid[] = {2, 3};
    davit_box box;

    (void)unused;
    for (int axis = 0; axis < 3; axis++) {
        assert_ok(davit_box_init_pencil(&box, global, axis, grid, 4));
        assert_memory_equal(&box, &wanted[axis], sizeof box);
    }
    assert_error(davit_box_init_pencil(&box, global, 3, grid, 0), DAVIT_ERROR_ARGUMENT, "no axis");
    assert_error(davit_box_init_pencil(&box, global, 0, grid, 6), DAVIT_ERROR_ARGUMENT,
                 "no rank 6");
    assert_error(davit_box_init_pencil(&box, global, 0, (int[]){1, 0}, 0), DAVIT_ERROR_ARGUMENT,
                 "1 x 0");
    assert_error(davit_box_init_pencil(&box, (int64_t[]){1L << 32, 1L << 32, 1}, 0, grid, 0),
                 DAVIT_ERROR_OVERFLOW, "too large");
}

/* x to y pencils stay within a column of the grid. */
static void neighbours_are_those_whose_boxes_meet(void **unused)
{
    const int grid[] = {world_size() % 2 ? world_size() : world_size() / 2, 2 - world_size() % 2};
    davit_comm comm = comm_over("staged");
    davit_transpose plan = NULL;
    davit_box boxes[2];

    (void)unused;
    for (int axis = 0; axis < 2; axis++)
        assert_ok(davit_box_init_pencil(&boxes[axis], (int64_t[]){512, 512, 512}, axis, grid,
                                        world_rank()));
    assert_ok(davit_transpose_create(&plan, comm, &boxes[0], &boxes[1], NULL));
    for (int rank = 0; rank < world_size(); rank++) {
        davit_transport_info way = {.size = sizeof way};
        assert_ok(davit_transpose_query(&way, plan, rank));
        assert_int_equal(way.transport != DAVIT_TRANSPORT_NONE,
                         (rank - world_rank()) % grid[1] == 0);
    }
    assert_error(davit_comm_destroy(comm), DAVIT_ERROR_STATE, "still alive");
    assert_error(davit_transpose_finish(plan, NULL), DAVIT_ERROR_STATE, "started");
    assert_ok(davit_transpose_destroy(plan));
    assert_error(davit_transpose_finish(plan, NULL), DAVIT_ERROR_HANDLE, "stale");
    assert_ok(davit_comm_destroy(comm));
}

/* The last rank moves the lower and the upper y of its first box, and gives `axes`. */
static davit_status plan_changed(const pair *p, int lower, int upper, const int *axes)
{
    const davit_transpose_options options = {sizeof options, NULL, last() ? axes : NULL};
    davit_box from = p->blocks[0].box;
    davit_transpose plan = NULL;

    from.first[1] += last() ? lower : 0;
    from.extent[1] += last() ? upper - lower : 0;
    return davit_transpose_create(&plan, p->comm, &from, &p->blocks[1].box, &options);
}

static void bad_boxes_fail_everywhere(void **unused)
{
    const pair p = pair_open("auto");

    (void)unused;
    assert_error(plan_changed(&p, 0, -3, NULL), DAVIT_ERROR_ARGUMENT, the_last());
    assert_error(plan_changed(&p, 0, 1, NULL), DAVIT_ERROR_MISMATCH, the_last());
    assert_error(plan_changed(&p, 1, 0, NULL), DAVIT_ERROR_MISMATCH, "in no rank's `from` box");
    assert_error(plan_changed(&p, 0, 0, (int[]){0, 1, 1}), DAVIT_ERROR_ARGUMENT, "twice");
    assert_error(plan_changed(&p, 0, 0, (int[]){0, 1, -1}), DAVIT_ERROR_ARGUMENT, the_last());
    assert_error(davit_transpose_create(NULL, p.comm, NULL, NULL, NULL), DAVIT_ERROR_ARGUMENT,
                 "NULL");
    if (world_size() > 1) {
        assert_error(plan_changed(&p, -1, 0, NULL), DAVIT_ERROR_MISMATCH, "overlap");
        assert_error(plan_changed(&p, 0, 0, (int[]){1, 0, 2}), DAVIT_ERROR_MISMATCH, the_last());
    }
    pair_close(&p);
}

/* The last rank passes these arrays; afterwards the plan works. */
static void fail_with(pair *p, const davit_view *dst, const davit_view *src, davit_status own)
{
    const davit_status status =
        turn(p->plan, last() ? dst : &p->blocks[1].view, last() ? src : &p->blocks[0].view,
             DAVIT_FLOW_FORWARD, roll(2), NULL);

    assert_error(status, last() || own == DAVIT_ERROR_MISMATCH ? own : DAVIT_ERROR_REMOTE,
                 last() ? NULL : the_last());
    pair_step(p, roll(8));
}

/* 2DECOMP&FFT cuts 17 cells into 3, 3, 3, 4 and 4, and 2 into 0, 1 and 1. */
static void the_last_parts_may_be_the_long_ones(void **unused)
{
    static const int64_t global[] = {17, 2, 9};
    static const int64_t x_edges[] = {0, 3, 6, 9, 13, 17};
    static const int64_t y_edges[] = {0, 0, 1, 2};
    static const int grid[] = {5, 3};
    davit_box box;

    (void)unused;
    for (int rank = 0; rank < 15; rank++) {
        const int64_t *x = &x_edges[rank / 3];
        const int64_t *y = &y_edges[rank % 3];
        const davit_box wanted = {{*x, *y, 0}, {x[1] - *x, y[1] - *y, 9}};

        assert_ok(davit_box_init_pencil_split(&box, global, 2, grid, rank, DAVIT_SPLIT_LONG_LAST));
        assert_memory_equal(&box, &wanted, sizeof box);
    }
    assert_error(davit_box_init_pencil_split(&box, global, 2, grid, 0, (davit_split)2),
                 DAVIT_ERROR_ARGUMENT, "split is 2");
}

static void bad_array_fails_its_neighbours(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        pair p = pair_open(*transport);
        davit_view src = p.blocks[0].view;
        davit_view dst = p.blocks[1].view;
        fail_with(&p, NULL, &src, DAVIT_ERROR_ARGUMENT);
        dst.extent[2]--;
        fail_with(&p, &dst, &src, DAVIT_ERROR_SHAPE);
        dst.extent[2] += 2;
        fail_with(&p, &dst, &src, DAVIT_ERROR_BOUNDS);
        dst = p.blocks[1].view;
        dst.data = src.data;
        assert_ok(davit_transpose_workspace_set(p.plan, &src));
        fail_with(&p, &dst, &src, DAVIT_ERROR_ARGUMENT);
        assert_ok(davit_transpose_workspace_set(
            p.plan, &(davit_view){src.data, DAVIT_TYPE_UINT8, .element_size = 1}));
        fail_with(&p, &dst, &src, DAVIT_ERROR_BOUNDS);
        assert_ok(davit_transpose_workspace_set(p.plan, NULL));
        dst = p.blocks[1].view;
        dst.type = DAVIT_TYPE_INT64;
        fail_with(&p, &dst, &src, DAVIT_ERROR_TYPE);
        src.type = DAVIT_TYPE_INT64;
        if (world_size() > 1)
            fail_with(&p, &dst, &src, DAVIT_ERROR_MISMATCH);
        assert_error(turn(p.plan, &dst, &src, DAVIT_FLOW_BOTH, false, NULL), DAVIT_ERROR_ARGUMENT,
                     "flow is 2");
        pair_close(&p);
    }
}

static void warm_transposes_leave_memory_flat(void **unused)
{
    (void)unused;
    for (const char *const *transport = usable_transports(); *transport; transport++) {
        pair p = pair_open(*transport);
        assert_flat(pair_step, &p);
        pair_close(&p);
    }
}

static block source, targets[STEPS];
static bool moved[STEPS];

static void sweep_set_up(void)
{
    source = slab(0);
    block_visit(&source, 1, false, NULL);
    for (int step = 0; step < STEPS; step++) {
        targets[step] = slab(1);
        block_visit(&targets[step], 0, false, NULL);
        moved[step] = false;
    }
}

static void sweep_run(davit_comm comm)
{
    davit_transpose plan = NULL;

    if (davit_transpose_create(&plan, comm, &source.box, &targets->box, NULL) != DAVIT_SUCCESS)
        return;
    for (int step = 0; step < STEPS; step++)
        moved[step] = turn(plan, &targets[step].view, &source.view, DAVIT_FLOW_FORWARD, step > 1,
                           NULL) == DAVIT_SUCCESS;
    /* It may wait for the stream, and so meet the failure. It frees the plan all the same. */
    moved[STEPS - 1] &= davit_transpose_destroy(plan) == DAVIT_SUCCESS;
}

static bool sweep_check(void)
{
    int good = 0;

    assert_ok(davit_free(source.memory, NULL));
    for (int step = 0; step < STEPS; step++) {
        if (moved[step])
            block_visit(&targets[step], 1, true, NULL);
        good += moved[step];
        assert_ok(davit_free(targets[step].memory, NULL));
    }
    return good == STEPS;
}

int main(void)
{
    workload work = {sweep_set_up, sweep_run, sweep_check};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pencils_have_the_usual_boxes),
        cmocka_unit_test(neighbours_are_those_whose_boxes_meet),
        cmocka_unit_test(bad_boxes_fail_everywhere),
        cmocka_unit_test(the_last_parts_may_be_the_long_ones),
        cmocka_unit_test(bad_array_fails_its_neighbours),
        cmocka_unit_test(warm_transposes_leave_memory_flat),
        cmocka_unit_test_prestate(every_call_and_allocation_may_fail, &work),
    };

    return RUN_UNDER_MPI(tests);
}
