/* The tests of queued.c in which a rank or a message is late, on the progress thread. */
#ifndef DVT_TESTS_MPI_QUEUED_LATE_H
#define DVT_TESTS_MPI_QUEUED_LATE_H

#include "tests/mpi/queued_steps.h"

static const double WAY_OUT = 20; /* seconds */

static atomic_int receives;

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    receives++;
    return PMPI_Irecv(buffer, count, type, source, tag, comm, request);
}

static bool has_one_threaded_link(const rig *r)
{
    return queues(r) && world_size() == 2 && strcmp(r->setup.transport, "staged") == 0;
}

#define NO_THREADED_LINK "it needs two ranks, and a progress thread"

static void await_second_receive(void *came)
{
    for (int k = 0; k < WAY_OUT * 1000 && receives < 2; k++)
        usleep(1000);
    *(bool *)came = receives == 2;
}

static void late_stream(const rig *r)
{
    bool came = world_rank() == 0;

    warm_up(r);
    receives = 0;
    queue_step(r, 2, false);
    if (world_rank() == 1)
        assert_ok(davit_stream_call(r->stream, await_second_receive, &came));
    queue_step(r, 3, false);
    field_check(&r->field, &r->ring, 3, r->stream);
    assert_true(came);
    assert_int_equal(receives, 2);
}

static void a_late_stream_has_its_message_asked_for(void **unused)
{
    (void)unused;
    on_setups(late_stream, has_one_threaded_link, NO_THREADED_LINK);
}

static atomic_bool look_fails;

/* The library looks at an early receive in this way. */
int MPI_Request_get_status(MPI_Request request, int *done, MPI_Status *status)
{
    return atomic_exchange(&look_fails, false) ? MPI_ERR_OTHER
                                               : PMPI_Request_get_status(request, done, status);
}

static atomic_bool stream_may_go;

static void hold_stream(void *unused)
{
    (void)unused;
    for (int k = 0; k < WAY_OUT * 1000 && !stream_may_go; k++)
        usleep(1000);
}

/* Rank 1's message comes after the failure, and before rank 0's stream looks at it. */
static void failed_look(const rig *shared)
{
    rig own = *shared;
    const rig *r = &own;

    assert_ok(ring_plan(&own.ring));
    warm_up(r);
    stream_may_go = false;
    queue_step(r, 2, false);
    if (world_rank() == 0) {
        assert_ok(davit_stream_call(r->stream, hold_stream, NULL));
        queue_step(r, 3, false);
        look_fails = true; /* only now, or that call could have the error */
        for (int k = 0; k < WAY_OUT * 1000 && look_fails; k++)
            usleep(1000);
        usleep(50000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 1) {
        queue_step(r, 3, false);
        usleep(200000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    stream_may_go = true;
    if (world_rank() == 0)
        assert_error(davit_stream_sync(r->stream), DAVIT_ERROR_MPI, "MPI_Request_get_status");
    davit_halo_destroy(own.ring.halo); /* rank 1 learns here that rank 0 has given up */
}

static void a_failure_beside_an_early_receive_reaches_the_wait(void **unused)
{
    (void)unused;
    on_setups(failed_look, has_one_threaded_link, NO_THREADED_LINK);
}

/* The send that the watch keeps ends only a while after the next has begun. */
int MPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    static double release;

    if (!kept.buffer || *request != kept.request)
        return PMPI_Test(request, done, status);
    if (sends < 2 || release == 0)
        release = MPI_Wtime() + 0.1;
    *done = false;
    if (MPI_Wtime() < release && MPI_Wtime() < kept.since + WAY_OUT)
        return MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);

    const int code = PMPI_Test(request, done, status);
    if (*done) {
        kept.sends = sends;
        kept.intact = memcmp(kept.buffer, kept.copy, kept.bytes) == 0;
        kept.buffer = NULL;
    }
    return code;
}

static void slow_send(const rig *r)
{
    warm_up(r);
    sends = 0;
    keep_next_send = world_rank() == 0;
    for (int step = 2; step < 6; step++)
        queue_step(r, step, false);
    field_check(&r->field, &r->ring, 5, r->stream);
    if (world_rank() == 0) {
        assert_int_equal(kept.sends, 2);
        assert_true(kept.intact);
    }
}

static void a_stream_goes_one_exchange_past_a_slow_send(void **unused)
{
    (void)unused;
    on_setups(slow_send, has_one_threaded_link, NO_THREADED_LINK);
}

#endif
