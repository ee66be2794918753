/* The tests of queued.c in which queued work fails. */
#ifndef DVT_TESTS_MPI_QUEUED_ERRORS_H
#define DVT_TESTS_MPI_QUEUED_ERRORS_H

#include "tests/mpi/queued_steps.h"

#include "tests/mpi/ccl_imitation.h"

static bool has_neighbours(const rig *r)
{
    (void)r;
    return world_size() > 1;
}

static bool meets_rank_0(const rig *r)
{
    return world_rank() == 0 || r->ring.left == 0 || r->ring.right == 0;
}

/* The call's error, or else the next wait's. There is only one. */
static davit_status outcome(davit_status status, const rig *r)
{
    if (status != DAVIT_SUCCESS)
        return status;
    return davit_stream_sync(r->stream);
}

static void check_ghosts_are_own(const rig *r, int step)
{
    double cells[CELLS];

    assert_ok(davit_memcpy(cells, r->field.data, sizeof cells, r->stream));
    for (int k = 0; k < CELLS; k++)
        assert_true(cells[k] == step_value(world_rank(), step));
}

/* Rank 0's other type has the same length, and its bad view none. */
static void spoilt_exchanges(const rig *r)
{
    davit_view other = r->field;

    warm_up(r);
    other.type = DAVIT_TYPE_INT64;
    for (int round = 0; round < 4; round++) {
        const davit_view *odd = round / 2 ? NULL : &other;
        const davit_status own = odd ? DAVIT_ERROR_MISMATCH : DAVIT_ERROR_ARGUMENT;
        const davit_status theirs = odd ? DAVIT_ERROR_MISMATCH : DAVIT_ERROR_REMOTE;

        assert_ok(field_stamp(&r->field, round, r->stream));

        const davit_status status = outcome(
            ring_exchange(&r->ring, world_rank() ? &r->field : odd, round % 2, r->stream), r);
        assert_error(status,
                     world_rank() == 0 ? own
                     : meets_rank_0(r) ? theirs
                                       : DAVIT_SUCCESS,
                     world_rank() > 0 && meets_rank_0(r) ? "rank 0" : NULL);
        if (meets_rank_0(r))
            check_ghosts_are_own(r, round);
        queue_step(r, 9, false);
        field_check(&r->field, &r->ring, 9, r->stream);
    }
}

static void a_bad_exchange_unpacks_nothing_and_is_reported_once(void **unused)
{
    (void)unused;
    on_setups(spoilt_exchanges, has_neighbours, "it needs two ranks");
}

static void kept_for_the_plan(const rig *r)
{
    davit_view other = r->field;
    davit_status status = DAVIT_SUCCESS;
    dvt_stream *stream = NULL;

    warm_up(r);
    other.type = world_rank() ? other.type : DAVIT_TYPE_INT64;
    status = ring_exchange(&r->ring, &other, false, r->stream);
    assert_ok(davit__stream_find(&stream, r->stream, 0));
    assert_ok(davit__stream_sync(stream)); /* as the program's own call of the vendor would */

    const davit_status next = ring_exchange(&r->ring, &r->field, false, r->stream);
    assert_int_equal(status + next, meets_rank_0(r) ? DAVIT_ERROR_MISMATCH : DAVIT_SUCCESS);
    assert_ok(davit_stream_sync(r->stream));
}

static void an_error_is_kept_for_the_plans_next_call(void **unused)
{
    (void)unused;
    on_setups(kept_for_the_plan, queues, NOTHING_QUEUES);
}

/* All have a column too many, and rank 0 lacks a row. */
static void corrected_block(const rig *r)
{
    davit_view wrong = field_alloc(2 * sizeof(double) * CELLS);
    ring other = r->ring;

    assert_ok(davit_view_init(&wrong, wrong.data, DAVIT_TYPE_DOUBLE, 2,
                              (int64_t[]){ROWS - (world_rank() == 0), COLUMNS + 3}));
    assert_ok(ring_plan(&other));

    const davit_view narrow = field_at(wrong.data);
    davit_view warming;
    assert_ok(davit_view_slice(&warming, &narrow, 1, 0, 4, 1));
    assert_ok(ring_exchange(&other, &warming, false, r->stream));
    assert_int_equal(outcome(ring_exchange(&other, &wrong, false, r->stream), r),
                     DAVIT_ERROR_MISMATCH);
    ring_step(&other, &r->field, 1, false);
    assert_ok(davit_halo_destroy(other.halo));
    assert_ok(davit_free(wrong.data, NULL));
}

static bool is_a_pair(const rig *r)
{
    (void)r;
    return world_size() == 2;
}

static void a_block_that_was_refused_does_not_count_against_the_next(void **unused)
{
    (void)unused;
    on_setups(corrected_block, is_a_pair, "it runs on two ranks");
}

/* Rank 1's message has come by the time that rank 0's thread fails, and may not have come whole. */
static void broken_mpi(const rig *r)
{
    ring other = r->ring;

    assert_ok(ring_plan(&other));
    ring_step(&other, &r->field, 0, false);
    assert_ok(field_stamp(&r->field, 1, NULL));
    sends = 0;
    if (world_rank() == 1)
        assert_ok(ring_exchange(&other, &r->field, false, r->stream));
    while (world_rank() == 1 && sends == 0)
        usleep(100);
    MPI_Barrier(MPI_COMM_WORLD);
    sends_fail = world_rank() == 0;
    if (world_rank() == 0) {
        assert_int_equal(outcome(ring_exchange(&other, &r->field, false, r->stream), r),
                         DAVIT_ERROR_MPI);
        assert_error(ring_exchange(&other, &r->field, false, r->stream), DAVIT_ERROR_STATE,
                     "MPI_Isend");
    } else {
        assert_error(davit_stream_sync(r->stream), DAVIT_ERROR_MISMATCH, "given it up");
    }
    davit_halo_destroy(other.halo); /* it may give the error that the call has had */
    check_ghosts_are_own(r, 1);
}

static bool is_threaded_pair(const rig *r)
{
    return world_size() == 2 && r->queued && strcmp(r->setup.transport, "staged") == 0;
}

static void a_failure_of_mpi_in_the_thread_reaches_the_wait(void **unused)
{
    (void)unused;
    on_setups(broken_mpi, is_threaded_pair, "it runs on two ranks with a progress thread");
}

/* Each call of the back end that a finish on another stream makes fails in turn. */
static void finish_elsewhere(const rig *r)
{
    davit_stream other = NULL;
    char text[16];

    warm_up(r);
    assert_ok(davit_stream_create(&other, NULL));
    for (int nth = 1; nth <= 4; nth++) {
        assert_ok(field_stamp(&r->field, nth, r->stream));
        assert_ok(davit_halo_start(r->ring.halo, &r->field, 1, NULL, r->stream));
        snprintf(text, sizeof text, "%d", nth);
        assert_ok(davit_setting_set("CHECK_FAIL_CALL", text));

        const davit_status status = davit_halo_finish(r->ring.halo, other);
        assert_ok(davit_setting_set("CHECK_FAIL_CALL", NULL));
        assert_ok(davit_device_sync());
        if (status == DAVIT_SUCCESS)
            field_check(&r->field, &r->ring, nth, NULL);
    }
    assert_ok(davit_stream_destroy(other));
}

static bool injects_beside_a_thread(const rig *r)
{
    return on_backend("check") && is_threaded_pair(r);
}

static void a_finish_that_cannot_follow_its_start_still_ends(void **unused)
{
    (void)unused;
    on_setups(finish_elsewhere, injects_beside_a_thread,
              "it runs on two ranks of check with a progress thread");
}

static bool can_be_left(const rig *r)
{
    return world_size() > 1 && (!is_ccl(&r->setup) || (on_gpu() && WITH_THREADS));
}

/* The others have queued three exchanges more than rank 0 makes. */
static void left_alone(const rig *r)
{
    ring other = r->ring;
    davit_status status = DAVIT_SUCCESS;

    assert_ok(ring_plan(&other));
    for (int step = 0; step < (world_rank() ? 5 : 2); step++) {
        const davit_status queued = ring_exchange(&other, &r->field, false, r->stream);
        status = status ? status : queued;
    }

    const davit_status destroyed = davit_halo_destroy(other.halo);
    const davit_status waited = davit_stream_sync(r->stream);
    if (world_rank() == 0)
        assert_int_equal(status + destroyed + waited, DAVIT_SUCCESS);
    else if (meets_rank_0(r))
        assert_true(status != DAVIT_SUCCESS || destroyed != DAVIT_SUCCESS);
}

static void a_neighbour_that_ends_leaves_no_kernel_waiting(void **unused)
{
    (void)unused;
    on_setups(left_alone, can_be_left, "it needs two ranks");
}

static void set_next_fate(ccl_fate fate)
{
    void *library = dlopen(CCL_IMITATION, RTLD_NOW);

    assert_non_null(library);
    *(ccl_fate *)dlsym(library, "ccl_next_fate") = fate;
    dlclose(library);
}

/* Rank 1 aborts NCCL to be rid of an exchange that rank 0 never makes, while another plan's
 * messages are on their way. Only a thread can tell rank 0's stream that the rest of its own will
 * not come. */
static void abort_beside_an_exchange(const rig *r, davit_stream finisher, bool by_thread)
{
    enum { FACE = 1000 };
    davit_view wide = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 3 * FACE);
    ring other = r->ring;
    davit_halo late = NULL;
    double cells[3 * FACE];

    assert_ok(davit_view_init(&wide, wide.data, DAVIT_TYPE_DOUBLE, 2, (int64_t[]){FACE, 3}));
    assert_ok(ring_plan(&other));
    ring_step(&other, &r->field, 0, false);
    assert_ok(field_stamp(&wide, 0, NULL));
    assert_ok(ring_exchange(&r->ring, &wide, false, NULL));
    assert_ok(field_stamp(&wide, 1, NULL));
    if (world_rank() == 1) {
        set_next_fate(CCL_STAYS_OUT);
        assert_ok(davit_halo_start(other.halo, &r->field, 1, NULL, r->stream));
        set_next_fate(by_thread ? CCL_STALLS : CCL_ARRIVES);
    } else if (WITH_THREADS || !finisher) {
        set_next_fate(CCL_BREAKS_OFF);
    }
    assert_ok(davit_halo_start(r->ring.halo, &wide, 1, NULL, r->stream));
    if (by_thread && world_rank() == 0)
        usleep(20000); /* so that rank 1's host is waiting when its thread aborts */
    if (!by_thread || world_rank() == 0)
        assert_ok(davit_halo_destroy(other.halo));
    else
        late = other.halo;

    const davit_status status = outcome(davit_halo_finish(r->ring.halo, finisher), r);
    if (late)
        assert_ok(davit_halo_destroy(late));
    assert_ok(davit_memcpy(cells, wide.data, sizeof cells, r->stream));
    for (int k = 0; k < 3 * FACE; k++) {
        const bool filled = status == DAVIT_SUCCESS && k / FACE != 1;

        assert_true(cells[k] == step_value(filled ? 1 - world_rank() : world_rank(), 1));
    }
    assert_ok(davit_free(wide.data, NULL));
    usleep(world_rank() * 20000); /* so that rank 0 finishes before it hears of the abort */
}

static void an_abort_of_ccl_unpacks_no_part_of_a_message(void **unused)
{
    static const setup ccl = {"ccl", "0"};

    (void)unused;
    if (!on_backend("check") || world_size() != 2 || !can_run(&ccl))
        skip_because("it runs on two ranks with the imitation of NCCL");
    for (int round = 0; round < (WITH_THREADS ? 3 : 2); round++) {
        const rig r = rig_open(&ccl);

        abort_beside_an_exchange(&r, round == 1 ? r.stream : NULL, round == 2);
        rig_close(&r);
    }
}

static bool can_lose_step(const rig *r)
{
    return world_size() > 1 && !is_ccl(&r->setup) && !on_backend("host");
}

/* The counts are on either side of the size from which a reduction takes more steps. */
static void unequal_counts(const rig *r)
{
    const davit_view data = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, 9000);
    const davit_view sevens = line_in(DAVIT_MEMORY_DEVICE, DAVIT_TYPE_DOUBLE, 9000);
    const davit_view some = part_of(&data, 0, world_rank() == 0 ? 9000 : 10, 1);
    const davit_view terms = part_of(&sevens, 0, some.extent[0], 1);
    double *values = data.data;

    memset(values, 0, 9000 * sizeof *values);
    assert_ok(davit_allreduce(&data, NULL, DAVIT_OP_SUM, r->ring.comm, r->stream));
    assert_ok(davit_stream_sync(r->stream));
    assert_ok(davit_fill(&sevens, &(int){7}, DAVIT_TYPE_INT32, NULL));
    values[0] = 1;
    assert_int_not_equal(
        outcome(davit_allreduce(&some, &terms, DAVIT_OP_SUM, r->ring.comm, r->stream), r),
        DAVIT_SUCCESS);
    assert_true(values[0] == 1);
    assert_error(davit_allreduce(&data, NULL, DAVIT_OP_SUM, r->ring.comm, r->stream),
                 DAVIT_ERROR_STATE, "leave out the stream");
    assert_ok(davit_allreduce(&data, NULL, DAVIT_OP_SUM, r->ring.comm, NULL));
    assert_true(values[0] == world_size());
    assert_ok(davit_free(sevens.data, NULL));
    assert_ok(davit_free(data.data, NULL));
}

static void ranks_that_disagree_in_a_reduction_all_fail(void **unused)
{
    (void)unused;
    on_setups(unequal_counts, can_lose_step, "it needs two ranks with a device");
}

static void ranks_must_agree_on_queuing(void **unused)
{
    const davit_comm_options options = {.size = sizeof options, .queued = world_rank() == 0};
    davit_comm comm = NULL;

    (void)unused;
    if (world_size() == 1)
        skip_because("it needs two ranks");
    assert_error(davit_comm_create_with(&comm, MPI_COMM_WORLD, &options), DAVIT_ERROR_MISMATCH,
                 "queued");
}

/* Gives whether all succeeded; what did is right. */
static bool survives(const rig *r, const davit_view *sum)
{
    davit_view cell = *sum;
    int failures = 0;

    cell.data = (double *)r->field.data + ROWS;
    for (int step = 0; step < 3; step++) {
        failures += ring_exchange(&r->ring, &r->field, step == 1, r->stream) != DAVIT_SUCCESS;
        failures += davit_allreduce(sum, &cell, DAVIT_OP_SUM, r->ring.comm, r->stream) != 0;
    }
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", NULL));
    for (int tries = 0; tries < 3; tries++)
        failures += davit_stream_sync(r->stream) != DAVIT_SUCCESS;
    if (failures > 0)
        return false;
    field_check(&r->field, &r->ring, 1, r->stream);
    assert_true(*(double *)sum->data == 1000.0 * world_size() + rank_sum());
    return true;
}

static void each_injected_failure_ends_in_an_error(void **unused)
{
    static const setup setups[] = {{"ipc", "0"}, {"staged", "0"}};

    (void)unused;
    if (!on_backend("check") || world_size() != 2)
        skip_because("it runs once: on two ranks of check");

    const davit_view sum = line_in(DAVIT_MEMORY_PINNED, DAVIT_TYPE_DOUBLE, 1);
    for (int round = 0; round < 4; round++) {
        int fired = 1;

        assert_ok(davit_setting_set("CHECK_FAIL_LASTING", round % 2 ? "on" : "off"));
        for (int nth = 1; fired; nth++) {
            const rig r = rig_open(&setups[round / 2]);
            char text[16];

            assert_ok(field_stamp(&r.field, 1, NULL));
            snprintf(text, sizeof text, "%d", world_rank() * nth);
            davit__check_faults();
            assert_ok(davit_setting_set("CHECK_FAIL_CALL", text));

            const bool whole = survives(&r, &sum);
            fired = davit__check_faults() > 0;
            MPI_Bcast(&fired, 1, MPI_INT, 1, MPI_COMM_WORLD);
            assert_true(whole || fired);
            rig_close(&r);
        }
    }
    assert_ok(davit_setting_set("CHECK_FAIL_LASTING", NULL));
    assert_ok(davit_free(sum.data, NULL));
}

#endif
