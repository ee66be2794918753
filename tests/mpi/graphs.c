/* Communication in graphs. */
#include "tests/mpi/queued.h"

#include "backend/check/check.h"
#include <stdio.h>

enum { LAUNCHES = 9, NODES = 2 };

static davit_view cell_of(const davit_view *field)
{
    davit_view cell;

    assert_ok(davit_view_init(&cell, (double *)field->data + ROWS, DAVIT_TYPE_DOUBLE, 0, NULL));
    return cell;
}

static double value_in(const davit_view *view, int64_t index, davit_stream stream)
{
    double value = 0;

    assert_ok(davit_memcpy(&value, (double *)view->data + index, sizeof value, stream));
    return value;
}

static double sum_of_step(int step)
{
    return world_size() * (1000.0 * step + 0.5 * (world_size() + 1));
}

/* Each rank splits other exchanges, and between the launches come calls that are not recorded: one
 * that changes the parity, and one that needs larger inboxes. */
static void halo_and_sums(const rig *r)
{
    const davit_view sums = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 4);
    const davit_view sum = part_of(&sums, 0, 1, 1);
    const davit_view odd = part_of(&sums, 1, 2, 2);
    const davit_view cell = cell_of(&r->field);
    davit_view wide = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 3000);
    davit_graph graph = NULL;

    assert_ok(davit_view_init(&wide, wide.data, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){1000, 3}));
    assert_ok(davit_fill(&sums, &(int){-1}, DAVIT_TYPE_INT32, NULL));
    assert_ok(davit_graph_begin(r->stream));
    assert_ok(ring_exchange(&r->ring, &r->field, world_rank() % 2, r->stream));
    assert_ok(davit_allreduce(&sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream));
    assert_ok(davit_broadcast(&odd, world_size() - 1, r->ring.comm, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    assert_true(value_in(&sums, 0, NULL) == -1);

    for (int step = 0; step < 2 * LAUNCHES; step++) {
        assert_ok(field_stamp(&r->field, step, r->stream));
        assert_ok(davit_fill(&odd, &(int){step + world_rank()}, DAVIT_TYPE_INT32, r->stream));
        assert_ok(davit_graph_launch(graph, step % 5 == 4 ? NULL : r->stream));
        field_check(&r->field, &r->ring, step, NULL);
        assert_true(value_in(&sums, 0, NULL) == sum_of_step(step));
        assert_true(value_in(&sums, 3, NULL) == step + world_size() - 1);
        if (step == 6 || step == LAUNCHES)
            assert_ok(ring_exchange(&r->ring, step == 6 ? &r->field : &wide, false, r->stream));
    }
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_free(sums.data, NULL));
    assert_ok(davit_free(wide.data, NULL));
}

static void launches_give_the_values_of_their_calls(void **unused)
{
    (void)unused;
    on_setups(halo_and_sums, NULL, "");
}

/* A rank's second node is its right neighbour's first, and all ranks trade one cell. */
static void other_plans(const rig *r)
{
    const int64_t ranks = world_size();
    const int64_t ids[NODES] = {world_rank(), r->ring.right};
    const davit_box row = {{world_rank(), 0, 0}, {1, ranks, 1}};
    const davit_box column = {{0, world_rank(), 0}, {ranks, 1, 1}};
    const davit_view nodes = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, NODES);
    davit_view from = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, ranks);
    davit_view to = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, ranks);
    davit_view list;
    davit_gs gs = NULL;
    davit_transpose transpose = NULL;
    davit_graph graph = NULL;

    assert_ok(davit_view_init(&list, (void *)ids, DAVIT_TYPE_INT64, 1, &(int64_t){NODES}));
    assert_ok(davit_view_init(&from, from.data, DAVIT_TYPE_DOUBLE, 3, row.extent));
    assert_ok(davit_view_init(&to, to.data, DAVIT_TYPE_DOUBLE, 3, column.extent));
    assert_ok(davit_gs_create(&gs, r->ring.comm, &list, NULL));
    assert_ok(davit_transpose_create(&transpose, r->ring.comm, &row, &column, NULL));
    assert_ok(davit_graph_begin(r->stream));
    assert_ok(davit_gs_start(gs, &nodes, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, r->stream));
    assert_ok(davit_transpose_exchange(transpose, &to, &from, DAVIT_FLOW_FORWARD, r->stream));

    davit_view back = from; /* and back and forth, in place */
    back.data = to.data;
    assert_ok(davit_transpose_exchange(transpose, &back, &to, DAVIT_FLOW_REVERSE, r->stream));
    assert_ok(davit_transpose_start(transpose, &to, &back, DAVIT_FLOW_FORWARD, r->stream));
    assert_ok(davit_transpose_finish(transpose, r->stream));
    assert_ok(davit_gs_finish(gs, r->stream));
    assert_ok(davit_gs_exchange(gs, &nodes, 1, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    for (int step = 0; step < LAUNCHES; step++) {
        assert_ok(field_stamp(&nodes, step, r->stream));
        assert_ok(field_stamp(&from, step, r->stream));
        assert_ok(davit_graph_launch(graph, r->stream));
        assert_true(value_in(&nodes, 1, r->stream) ==
                    2 * (step_value(world_rank(), step) + step_value(r->ring.right, step)));
        for (int rank = 0; rank < ranks; rank++)
            assert_true(value_in(&to, rank, r->stream) == step_value(rank, step));
    }
    assert_ok(davit_gs_destroy(gs));
    assert_error(davit_graph_launch(graph, r->stream), DAVIT_ERROR_HANDLE, "gather-scatter plan");
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_transpose_destroy(transpose));
    assert_ok(davit_free(nodes.data, NULL));
    assert_ok(davit_free(from.data, NULL));
    assert_ok(davit_free(to.data, NULL));
}

static void gather_scatters_and_transposes_are_recorded(void **unused)
{
    (void)unused;
    on_setups(other_plans, NULL, "");
}

static davit_graph record_exchange(const rig *r)
{
    davit_graph graph = NULL;

    assert_ok(davit_graph_begin(r->stream));
    assert_ok(ring_exchange(&r->ring, &r->field, false, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    return graph;
}

static bool is_captured(const rig *r)
{
    return r->queued && !is_ccl(&r->setup) && (on_backend("check") || world_size() == 1);
}

/* The counters see a copy when it is queued or captured, and not in a vendor's graph. */
static void captured(const rig *r)
{
    davit_graph graph = record_exchange(r);
    davit_counter_info counts[2] = {{.size = sizeof *counts}, {.size = sizeof *counts}};
    davit_transport_info info = {.size = sizeof info};
    int devices = 0;

    assert_ok(davit_device_count(&devices));
    assert_ok(davit_halo_query(&info, r->ring.halo, &(int){1}));
    for (int round = 0; round < 2; round++) {
        for (int step = 0; step < LAUNCHES; step++) {
            assert_ok(field_stamp(&r->field, step, r->stream));
            assert_ok(davit_graph_launch(graph, r->stream));
        }
        assert_ok(davit_counter_query(&counts[round], DAVIT_DIRECTION_DEVICE_TO_DEVICE));
    }
    field_check(&r->field, &r->ring, LAUNCHES - 1, r->stream);
    if (info.transport == DAVIT_TRANSPORT_IPC && world_size() <= devices) {
        assert_true(counts[0].copies > 0);
        assert_int_equal(counts[1].copies, counts[0].copies);
    }
    assert_ok(davit_graph_destroy(graph));
}

static void a_warm_launch_is_the_vendors_graph(void **unused)
{
    (void)unused;
    on_setups(captured, is_captured, "no exchange is captured here");
}

static bool has_two_ranks(const rig *r)
{
    (void)r;
    return world_size() == 2;
}

static void mismatch(const rig *r)
{
    davit_graph graph = record_exchange(r);
    davit_view other = r->field;

    other.type = DAVIT_TYPE_INT64;
    for (int step = 0; step < LAUNCHES; step++) {
        assert_ok(field_stamp(&r->field, step, r->stream));

        const davit_status status = step == 6 && world_rank() == 0
                                        ? ring_exchange(&r->ring, &other, false, r->stream)
                                        : davit_graph_launch(graph, r->stream);
        assert_int_equal(status ? status : davit_stream_sync(r->stream),
                         step == 6 ? DAVIT_ERROR_MISMATCH : DAVIT_SUCCESS);
        assert_true(value_in(&r->field, 0, r->stream) ==
                    step_value(step == 6 ? world_rank() : r->ring.left, step));
    }
    assert_ok(davit_graph_destroy(graph));
}

static void a_launch_reports_a_neighbour_that_disagrees(void **unused)
{
    (void)unused;
    on_setups(mismatch, has_two_ranks, "it runs on two ranks");
}

/* Rank 0's launch fails at its nth call of the back end. Gives whether it has so many. */
static bool fails_midway(const rig *r, int warm_launches, int nth)
{
    const davit_view second = field_alloc(0);
    const davit_view sum = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 1);
    const davit_view cell = cell_of(&r->field);
    ring other = r->ring;
    davit_graph graph = NULL;
    int fired = 0;
    char text[16];

    snprintf(text, sizeof text, "%d", world_rank() ? 0 : nth);
    assert_ok(ring_plan(&other));
    assert_ok(davit_graph_begin(r->stream));
    assert_ok(davit_halo_start(r->ring.halo, &r->field, 1, NULL, r->stream));
    assert_ok(ring_exchange(&other, &second, false, r->stream));
    assert_ok(davit_halo_finish(r->ring.halo, r->stream));
    assert_ok(davit_allreduce(&sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    for (int step = 0; step < warm_launches + 2; step++) {
        assert_ok(field_stamp(&r->field, step, r->stream));
        assert_ok(field_stamp(&second, step, NULL));
        davit__check_faults();
        assert_ok(davit_setting_set("CHECK_FAIL_CALL", step == warm_launches ? text : NULL));

        int failures = davit_graph_launch(graph, r->stream) != DAVIT_SUCCESS;
        assert_ok(davit_setting_set("CHECK_FAIL_CALL", NULL));
        fired += davit__check_faults() > 0;
        while (davit_stream_sync(r->stream) != DAVIT_SUCCESS)
            failures++;
        MPI_Barrier(MPI_COMM_WORLD); /* so rank 1 has not needed a further call of rank 0's */
        if (failures > 0) {
            assert_true(step >= warm_launches);
            continue;
        }
        field_check(&r->field, &r->ring, step, NULL);
        field_check(&second, &other, step, NULL);
        assert_true(value_in(&sum, 0, NULL) == sum_of_step(step));
    }
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_halo_destroy(other.halo));
    assert_ok(davit_free(second.data, NULL));
    assert_ok(davit_free(sum.data, NULL));
    MPI_Bcast(&fired, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return fired;
}

/* The second launch is replayed, the fourth is captured, and the seventh has been. */
static void a_launch_that_fails_midway_leaves_no_rank_waiting(void **unused)
{
    (void)unused;
    if (!on_backend("check") || world_size() != 2)
        skip_because("it runs once: on two ranks of check");
    for (int round = 0; round < 4; round++) {
        bool fired = true;

        for (int nth = 1; fired; nth += 1 + nth / 4) {
            rig r = rig_open(&(setup){"ipc", "0"});

            if (round == 3) {
                ring_close(&r.ring);
                r.ring = ring_open("ipc");
            }
            fired = fails_midway(&r, (int[]){1, 3, 6, 1}[round], nth);
            assert_true(fired || nth > 1);
            rig_close(&r);
        }
    }
}

/* The error is left for the wait, since a launch that ended at it would put its rank out of step.
 */
static void old_error(const rig *r)
{
    davit_graph graph = record_exchange(r);
    davit_view other = r->field;
    dvt_stream *stream = NULL;

    ring_step(&r->ring, &r->field, 0, false);
    other.type = world_rank() ? other.type : DAVIT_TYPE_INT64;

    const davit_status early = ring_exchange(&r->ring, &other, false, r->stream);
    assert_ok(davit__stream_find(&stream, r->stream, 0));
    assert_ok(davit__stream_sync(stream));
    assert_ok(field_stamp(&r->field, 1, r->stream));
    assert_ok(davit_graph_launch(graph, r->stream));
    assert_int_equal(early + davit_stream_sync(r->stream), DAVIT_ERROR_MISMATCH);
    field_check(&r->field, &r->ring, 1, r->stream);
    assert_ok(davit_graph_destroy(graph));
}

static void an_earlier_error_does_not_end_a_launch(void **unused)
{
    (void)unused;
    on_setups(old_error, has_two_ranks, "it runs on two ranks");
}

static void refusals(const rig *r)
{
    double cells[CELLS];
    const davit_view ordinary = field_at(cells);
    const davit_view doomed = field_alloc(0);
    davit_graph graph = NULL;

    assert_ok(davit_graph_begin(r->stream));
    assert_error(ring_exchange(&r->ring, &ordinary, false, r->stream), DAVIT_ERROR_STATE, "pinned");
    assert_error(davit_allreduce(&ordinary, NULL, DAVIT_OP_SUM, r->ring.comm, r->stream),
                 DAVIT_ERROR_STATE, "pinned");
    assert_error(davit_allgather(&r->field, NULL, r->ring.comm, r->stream), DAVIT_ERROR_STATE,
                 "davit_allgather");
    assert_ok(davit_halo_start(r->ring.halo, &r->field, 1, NULL, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    assert_error(davit_halo_finish(r->ring.halo, r->stream), DAVIT_ERROR_STATE, "the same graph");
    assert_error(davit_graph_launch(graph, r->stream), DAVIT_ERROR_STATE, "does not finish it");
    assert_ok(davit_graph_destroy(graph));

    assert_ok(davit_graph_begin(r->stream));
    assert_ok(ring_exchange(&r->ring, &doomed, false, r->stream));
    assert_ok(davit_graph_end(&graph, r->stream));
    assert_ok(davit_free(doomed.data, NULL));
    assert_error(davit_graph_launch(graph, r->stream), DAVIT_ERROR_POINTER, "freed");
    assert_ok(davit_graph_destroy(graph));
    ring_step(&r->ring, &r->field, 1, false);
}

static void what_cannot_be_recorded_leaves_the_plan_usable(void **unused)
{
    (void)unused;
    on_setups(refusals, NULL, "");
}

/* The launch waits where the calls would. */
/* The host reads pinned operands itself, and must first wait for the graph's earlier steps. */
static void sums_of_pinned_fills(const rig *r)
{
    const davit_view sums = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, 2);
    double *values = sums.data;
    davit_graph graph;

    assert_ok(davit_graph_begin(r->stream));
    for (int k = 0; k < 2; k++) {
        const davit_view one = part_of(&sums, k, 1, 1);

        assert_ok(davit_fill(&one, &(double){7 + k}, DAVIT_TYPE_DOUBLE, r->stream));
        assert_ok(davit_allreduce(&one, NULL, DAVIT_OP_SUM, r->ring.comm, r->stream));
    }
    assert_ok(davit_graph_end(&graph, r->stream));
    for (int launch = 0; launch < 2; launch++) {
        values[0] = values[1] = -1;
        assert_ok(davit_graph_launch(graph, r->stream));
        assert_ok(davit_stream_sync(r->stream));
        assert_true(values[0] == 7 * world_size() && values[1] == 8 * world_size());
    }
    assert_ok(davit_graph_destroy(graph));
    assert_ok(davit_free(values, NULL));
}

static void a_communicator_that_does_not_queue_is_recorded_too(void **unused)
{
    rig r = {.ring = ring_open("auto"), .field = field_alloc(0)};

    (void)unused;
    assert_ok(davit_stream_create(&r.stream, NULL));
    sums_of_pinned_fills(&r);
    halo_and_sums(&r);
    other_plans(&r);
    rig_close(&r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_give_the_values_of_their_calls),
        cmocka_unit_test(gather_scatters_and_transposes_are_recorded),
        cmocka_unit_test(a_warm_launch_is_the_vendors_graph),
        cmocka_unit_test(a_launch_reports_a_neighbour_that_disagrees),
        cmocka_unit_test(a_launch_that_fails_midway_leaves_no_rank_waiting),
        cmocka_unit_test(an_earlier_error_does_not_end_a_launch),
        cmocka_unit_test(what_cannot_be_recorded_leaves_the_plan_usable),
        cmocka_unit_test(a_communicator_that_does_not_queue_is_recorded_too),
    };

    start_mpi(true);
    return RUN_UNDER_MPI(tests);
}
