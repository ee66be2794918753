/* Stands in for NCCL on the check back end, on MPI_COMM_WORLD. It is as strict as NCCL may be: a
 * group ends only when its peers have taken part, there are no tags, and the two lengths must be
 * equal. What has come reaches its buffer only in the stream's own time, and after an abort only in
 * part. */
#include "tests/mpi/ccl_imitation.h"
#include "core/private.h"
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_CALLS = 64 };

typedef struct unique_id {
    char bytes[128];
} unique_id;

EXPORTED int ncclGetUniqueId(unique_id *id);
EXPORTED int ncclCommInitRank(void **comm, int size, unique_id id, int rank);
EXPORTED int ncclCommAbort(void *comm);
EXPORTED int ncclGroupStart(void);
EXPORTED int ncclGroupEnd(void);
EXPORTED int ncclSend(const void *data, size_t count, int type, int peer, void *comm, void *stream);
EXPORTED int ncclRecv(void *data, size_t count, int type, int peer, void *comm, void *stream);
EXPORTED const char *ncclGetErrorString(int error);

EXPORTED ccl_fate ccl_next_fate;

typedef struct arrival {
    void *stream;
    char *to;
    size_t bytes;
    ccl_fate fate;
    int aborts; /* before it was queued */
    char data[];
} arrival;

static MPI_Request requests[MOST_CALLS];
static arrival *arrivals[MOST_CALLS]; /* NULL for a send */
static int calls;
static atomic_int aborts;

int ncclGetUniqueId(unique_id *id)
{
    *id = (unique_id){"imitated"};
    return 0;
}

int ncclCommInitRank(void **comm, int size, unique_id id, int rank)
{
    (void)rank;
    *comm = size == 1 ? (void *)requests : (void *)arrivals;
    return id.bytes[0] != 'i';
}

int ncclCommAbort(void *comm)
{
    aborts++;
    return !comm;
}

int ncclGroupStart(void)
{
    calls = 0;
    return 0;
}

/* NCCL moves a long message in several parts side by side, so any of it may be missing. */
static void land(void *data)
{
    arrival *message = data;
    const size_t bytes = message->bytes;

    while (message->fate == CCL_STALLS && message->aborts == aborts)
        sched_yield();

    const bool aborted = message->aborts != aborts;
    const size_t front = aborted || message->fate == CCL_BREAKS_OFF ? bytes / 4 : bytes;
    const size_t back = aborted ? bytes / 4 : 0;

    memcpy(message->to, message->data, front);
    memcpy(message->to + bytes - back, message->data + bytes - back, back);
    free(message);
}

int ncclGroupEnd(void)
{
    MPI_Status envelopes[MOST_CALLS];
    int wrong = MPI_Waitall(calls, requests, envelopes);

    for (int k = 0; k < calls; k++) {
        int bytes = -1;

        if (!arrivals[k])
            continue;
        MPI_Get_count(&envelopes[k], MPI_BYTE, &bytes);
        wrong |= (size_t)bytes != arrivals[k]->bytes;
        if (davit__backend()->stream->call(
                (dvt_queue){arrivals[k]->stream, davit__device_current()}, land, arrivals[k]))
            abort();
    }
    ccl_next_fate = CCL_ARRIVES;
    return wrong;
}

static void *reach(const void *data, size_t count, void *stream)
{
    const dvt_backend *backend = davit__backend();

    if (calls == MOST_CALLS || backend->stream->sync((dvt_queue){stream, davit__device_current()}))
        abort();
    return backend->expose(data, count);
}

static MPI_Comm mpi_of(const void *comm)
{
    return comm == requests ? MPI_COMM_SELF : MPI_COMM_WORLD;
}

int ncclSend(const void *data, size_t count, int type, int peer, void *comm, void *stream)
{
    const void *from = reach(data, count, stream);

    if (ccl_next_fate == CCL_STAYS_OUT)
        return 0;
    arrivals[calls] = NULL;
    return type ||
           MPI_Issend(from, (int)count, MPI_BYTE, peer, 0, mpi_of(comm), &requests[calls++]);
}

int ncclRecv(void *data, size_t count, int type, int peer, void *comm, void *stream)
{
    char *to = reach(data, count, stream);

    if (ccl_next_fate == CCL_STAYS_OUT)
        return 0;

    arrival *message = arrivals[calls] = malloc(sizeof *message + count);
    if (!message)
        abort();
    *message = (arrival){stream, to, count, ccl_next_fate, aborts};
    return type || MPI_Irecv(message->data, (int)count, MPI_BYTE, peer, 0, mpi_of(comm),
                             &requests[calls++]);
}

const char *ncclGetErrorString(int error)
{
    return error ? "the imitation has met a misuse" : "no error";
}
