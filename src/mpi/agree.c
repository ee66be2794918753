/* Coming to one verdict on every rank. */
#include "mpi/comm.h"
#include <inttypes.h>
#include <stdio.h>

typedef struct verdict {
    davit_status status;
    char cause[508];
} verdict;

static davit_status least_of(const dvt_comm *comm, int64_t *values, int count)
{
    MPI_Request request = MPI_REQUEST_NULL;

    DVT_TRY(DVT_MPI(MPI_Iallreduce, MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MIN, comm->mpi,
                    &request));
    return dvt_wait_all(comm, &request, 1, "a collective call", MPI_ANY_SOURCE);
}

static davit_status share_failure(const dvt_comm *comm, davit_status own, int culprit)
{
    verdict told = {own, ""};

    snprintf(told.cause, sizeof told.cause, "%s", davit__cause());
    DVT_TRY(DVT_MPI(MPI_Bcast, &told, sizeof told, MPI_BYTE, culprit, comm->mpi));
    if (own != DAVIT_SUCCESS)
        return davit__fail(own, "on rank %d: %s", comm->rank, davit__cause());
    return davit__fail(told.status, "on rank %d: %s", culprit, told.cause);
}

static davit_status share_mismatch(const dvt_comm *comm, const dvt_term *term, int64_t least,
                                   int64_t most)
{
    int64_t holders[] = {term->value == least ? comm->rank : comm->size,
                         term->value == most ? comm->rank : comm->size};

    DVT_TRY(least_of(comm, holders, 2));
    return davit__fail(DAVIT_ERROR_MISMATCH,
                       "the ranks disagree about %s: rank %" PRId64 " has %" PRId64
                       ", and rank %" PRId64 " has %" PRId64,
                       term->name, holders[0], least, holders[1], most);
}

davit_status dvt_agree(const dvt_comm *comm, davit_status status, const dvt_term *terms, int count)
{
    /* The least of a complement is the complement of the greatest. */
    int64_t least[1 + 2 * DVT_MOST_TERMS] = {status == DAVIT_SUCCESS ? comm->size : comm->rank};

    for (int k = 0; k < count; k++) {
        least[1 + 2 * k] = terms[k].value;
        least[2 + 2 * k] = ~terms[k].value;
    }
    DVT_TRY(least_of(comm, least, 1 + 2 * count));
    if (least[0] < comm->size)
        return share_failure(comm, status, (int)least[0]);
    for (int k = 0; k < count; k++)
        if (least[1 + 2 * k] != ~least[2 + 2 * k])
            return share_mismatch(comm, &terms[k], least[1 + 2 * k], ~least[2 + 2 * k]);
    return status;
}
