/* Waiting for other ranks, and saying so when it takes long. */
#include "mpi/detector.h"
#include <sched.h>
#include <stdio.h>
#include <time.h>

/* A neighbour that is on time answers within these polls. */
enum { EAGER_TURNS = 256, TURNS_A_YIELD = 16 };

double dvt_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void dvt_mpi_progress(const dvt_comm *comm)
{
    int found = 0;

    MPI_Iprobe(MPI_ANY_SOURCE, DVT_TAG_NEVER_SENT, comm->mpi, &found, MPI_STATUS_IGNORE);
}

bool dvt_waiter_turn(dvt_waiter *waiter)
{
    if (++waiter->turns < EAGER_TURNS || waiter->turns % TURNS_A_YIELD != 0)
        return false;
    dvt_comms_advance();
    if (waiter->comm)
        dvt_mpi_progress(waiter->comm);
    sched_yield(); /* the rank that is waited for may need this core */
    waiter->asking = false;
    dvt_waiter_is_due(waiter);
    return (dvt_search_is_due(waiter) && dvt_search_turn(waiter)) || waiter->reporting;
}

bool dvt_waiter_is_due(dvt_waiter *waiter)
{
    const int64_t period = davit__setting(DVT_SETTING_WAIT_REPORT);

    waiter->reporting = false;
    if (period == 0)
        return false;

    const double now = dvt_seconds();
    if (waiter->since == 0)
        waiter->since = waiter->reported = now;
    if (now - waiter->reported < (double)period)
        return false;
    waiter->reported = now;
    return waiter->reporting = true;
}

void dvt_waiter_report(const dvt_waiter *waiter, int rank)
{
    char whom[32] = "other ranks";

    if (!waiter->reporting)
        return;
    if (rank != MPI_ANY_SOURCE)
        snprintf(whom, sizeof whom, "rank %d", rank);
    fprintf(stderr, "davit: %srank %d (%d in MPI_COMM_WORLD) has waited %.0f s for %s in %s\n",
            waiter->queued ? "a stream of " : "", waiter->comm->rank, waiter->comm->world_rank,
            waiter->reported - waiter->since, whom, waiter->what);
}

davit_status dvt_test_all(bool *done, MPI_Request *requests, int count)
{
    int complete = 1;

    for (int k = 0; k < count && complete; k++)
        if (requests[k] != MPI_REQUEST_NULL)
            DVT_TRY(DVT_MPI(MPI_Test, &requests[k], &complete, MPI_STATUS_IGNORE));
    *done = complete;
    return DAVIT_SUCCESS;
}

davit_status dvt_wait_all(const dvt_comm *comm, MPI_Request *requests, int count, const char *what,
                          int rank)
{
    dvt_waiter waiter = {.comm = comm, .what = what};

    for (;;) {
        bool done = false;
        DVT_TRY(dvt_test_all(&done, requests, count));
        if (done)
            return DAVIT_SUCCESS;
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, rank);
    }
}
