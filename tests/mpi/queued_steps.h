/* The step that queued.c's tests repeat, and their watch on MPI's sends. */
#ifndef DVT_TESTS_MPI_QUEUED_STEPS_H
#define DVT_TESTS_MPI_QUEUED_STEPS_H

#include "tests/mpi/queued.h"

#include "backend/check/check.h"
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

#ifndef WITH_THREADS
#define WITH_THREADS true
#endif

static atomic_int sends;
static atomic_bool sends_fail, keep_next_send;

/* One send of bytes, and how things stood when it ended. */
static struct {
    const void *_Atomic buffer;
    size_t bytes;
    char copy[1024];
    MPI_Request request;
    double since;
    int sends;
    bool intact;
} kept;

/* MPI's profiling interface puts this in the place of the library's sends too. Nothing is buffered.
 */
int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    sends++;
    if (atomic_exchange(&sends_fail, false))
        return MPI_ERR_OTHER;

    const int code = PMPI_Issend(buffer, count, type, dest, tag, comm, request);
    if (atomic_exchange(&keep_next_send, false)) {
        kept.bytes = (size_t)count < sizeof kept.copy ? (size_t)count : sizeof kept.copy;
        memcpy(kept.copy, buffer, kept.bytes);
        kept.request = *request;
        kept.since = MPI_Wtime();
        kept.buffer = buffer;
    }
    return code;
}

static void queue_step(const rig *r, int step, bool split)
{
    assert_ok(field_stamp(&r->field, step, r->stream));
    assert_ok(ring_exchange(&r->ring, &r->field, split, r->stream));
}

static void warm_up(const rig *r)
{
    for (int step = 0; step < 2; step++)
        queue_step(r, step, false);
    assert_ok(davit_stream_sync(r->stream));
}

static double rank_sum(void)
{
    return 0.5 * world_size() * (world_size() + 1);
}

static bool queues(const rig *r)
{
    return r->queued && world_size() > 1 && !(is_ccl(&r->setup) && !on_gpu());
}

#define NOTHING_QUEUES "no transport here queues between two ranks"

#endif
