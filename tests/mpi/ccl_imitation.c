/* Stands in for NCCL on the check back end, on MPI_COMM_WORLD. It is as strict as NCCL may be: a
 * group ends only when its peers have taken part, there are no tags, and the two lengths must be
 * equal. */
#include "core/private.h"
#include <mpi.h>
#include <stdlib.h>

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

static MPI_Request requests[MOST_CALLS];
static int lengths[MOST_CALLS]; /* of the receives */
static int calls;

int ncclGetUniqueId(unique_id *id)
{
    *id = (unique_id){"imitated"};
    return 0;
}

int ncclCommInitRank(void **comm, int size, unique_id id, int rank)
{
    (void)rank;
    *comm = size == 1 ? (void *)requests : (void *)lengths;
    return id.bytes[0] != 'i';
}

int ncclCommAbort(void *comm)
{
    return !comm;
}

int ncclGroupStart(void)
{
    calls = 0;
    return 0;
}

int ncclGroupEnd(void)
{
    MPI_Status envelopes[MOST_CALLS];
    int wrong = MPI_Waitall(calls, requests, envelopes);

    for (int k = 0; k < calls; k++) {
        int bytes = -1;

        if (lengths[k] >= 0)
            MPI_Get_count(&envelopes[k], MPI_BYTE, &bytes);
        wrong |= bytes != lengths[k];
    }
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

    lengths[calls] = -1;
    return type ||
           MPI_Issend(from, (int)count, MPI_BYTE, peer, 0, mpi_of(comm), &requests[calls++]);
}

int ncclRecv(void *data, size_t count, int type, int peer, void *comm, void *stream)
{
    void *to = reach(data, count, stream);

    lengths[calls] = (int)count;
    return type || MPI_Irecv(to, (int)count, MPI_BYTE, peer, 0, mpi_of(comm), &requests[calls++]);
}

const char *ncclGetErrorString(int error)
{
    return error ? "the imitation has met a misuse" : "no error";
}
