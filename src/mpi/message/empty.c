/* Empty messages, which tell of a failure. Their requests are kept until they are complete, since
 * MPICH 4.0 loses a message to oneself whose request is freed. */
#include "mpi/message/messenger.h"

enum { FIRST_ROOM = 256 };

static bool grow(dvt_empties *empties)
{
    const size_t room = empties->room ? 2 * empties->room : FIRST_ROOM;
    MPI_Request *requests = davit__heap_resize(empties->requests, room, sizeof(MPI_Request));

    if (requests)
        *empties = (dvt_empties){requests, empties->count, room};
    return requests != NULL;
}

davit_status dvt_empties_open(dvt_empties *empties)
{
    return grow(empties) ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
}

bool dvt_empties_test(dvt_empties *empties)
{
    size_t kept = 0;

    for (size_t k = 0; k < empties->count; k++) {
        int done = 0;

        if (MPI_Test(&empties->requests[k], &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
            empties->requests[kept++] = empties->requests[k];
    }
    empties->count = kept;
    return kept == 0;
}

bool dvt_empties_send(dvt_empties *empties, int dest, int tag, MPI_Comm mpi)
{
    MPI_Request request = MPI_REQUEST_NULL;

    if (MPI_Isend(NULL, 0, MPI_BYTE, dest, tag, mpi, &request) != MPI_SUCCESS)
        return false;
    if (empties->count == empties->room)
        dvt_empties_test(empties);
    davit__quiet_begin();
    if (empties->count < empties->room || grow(empties))
        empties->requests[empties->count++] = request;
    else
        MPI_Request_free(&request);
    davit__quiet_end();
    return true;
}
