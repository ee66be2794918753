/* Ballots, and the vote that merges them. */
#include "mpi/collective/collective.h"
#include "mpi/collective/combine.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define HEAD_BYTES offsetof(dvt_ballot, data)

enum { TERM_TEXT = 32 };

/* Makes the ballot a failure, for a cause that is not yet in the error line. */
__attribute__((format(printf, 3, 4))) static void spoil(dvt_ballot *ballot, davit_status status,
                                                        const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(ballot->data, sizeof ballot->data, format, arguments);
    va_end(arguments);
    ballot->status = (int32_t)status;
    ballot->bytes = (uint32_t)strlen(ballot->data) + 1;
}

void dvt_ballot_begin(dvt_ballot *ballot, const dvt_comm *comm, davit_status status)
{
    memset(ballot, 0, HEAD_BYTES);
    ballot->rank = comm->rank;
    if (status != DAVIT_SUCCESS)
        spoil(ballot, status, "on rank %d: %s", comm->rank, davit__cause());
}

davit_status dvt_ballot_verdict(const dvt_ballot *ballot)
{
    if (ballot->status == DAVIT_SUCCESS)
        return DAVIT_SUCCESS;
    return davit__fail((davit_status)ballot->status, "%s", ballot->data);
}

static size_t used_bytes(const dvt_ballot *ballot)
{
    return HEAD_BYTES + ballot->bytes;
}

static void take_over(dvt_ballot *ballot, const dvt_ballot *other)
{
    memcpy(ballot, other, used_bytes(other));
}

/* Writes the first term in which `own` differs from `other`, and gives its name. */
static const char *spell_difference(char text[TERM_TEXT], const dvt_terms *own,
                                    const dvt_terms *other)
{
    static const char *const kinds[] = {"broadcast", "reduce",    "allreduce", "gather",
                                        "scatter",   "allgather", "alltoall"};
    static const char *const ops[] = {"SUM", "PRODUCT", "MIN", "MAX", "MAX_ABS"};

    if (own->kind != other->kind || own->varied != other->varied) {
        snprintf(text, TERM_TEXT, "%s%s", kinds[own->kind], own->varied ? "v" : "");
        return "call";
    }
    if (own->root != other->root) {
        snprintf(text, TERM_TEXT, "%" PRId32, own->root);
        return "root";
    }
    if (own->op != other->op) {
        snprintf(text, TERM_TEXT, "DAVIT_OP_%s", ops[own->op]);
        return "operation";
    }
    if (own->type != other->type) {
        snprintf(text, TERM_TEXT, "%s", davit__type_name((davit_type)own->type));
        return "type";
    }
    const bool same_size = own->element_size == other->element_size;
    snprintf(text, TERM_TEXT, "%" PRId64, same_size ? own->count : own->element_size);
    return same_size ? "count" : "element size";
}

static void fail_for_terms(dvt_ballot *ballot, const dvt_ballot *earlier)
{
    char first[TERM_TEXT];
    char second[TERM_TEXT];

    spell_difference(first, &earlier->terms, &ballot->terms);
    const char *name = spell_difference(second, &ballot->terms, &earlier->terms);
    spoil(ballot, DAVIT_ERROR_MISMATCH,
          "the ranks disagree about the %s: rank %" PRId32 " has %s, and rank %" PRId32 " has %s",
          name, earlier->rank, first, ballot->rank, second);
}

void dvt_ballot_merge(dvt_ballot *ballot, const dvt_ballot *earlier)
{
    if (earlier->status != DAVIT_SUCCESS)
        take_over(ballot, earlier);
    else if (ballot->status == DAVIT_SUCCESS &&
             memcmp(&ballot->terms, &earlier->terms, sizeof ballot->terms) != 0)
        fail_for_terms(ballot, earlier);
    if (ballot->status != DAVIT_SUCCESS)
        return;

    ballot->rank = earlier->rank;
    ballot->balance += earlier->balance;
    ballot->needs |= earlier->needs;
    if (earlier->largest > ballot->largest)
        ballot->largest = earlier->largest;
    if (earlier->bytes == 0)
        return;
    if (dvt_kind_reduces(ballot->terms.kind)) {
        dvt_combine_into(ballot->data, earlier->data, ballot->terms.count, (int)ballot->terms.type,
                         ballot->terms.op);
        return;
    }
    /* The terms agree, so all that the ranks send fits. */
    memmove(ballot->data + earlier->bytes, ballot->data, ballot->bytes);
    memcpy(ballot->data, earlier->data, earlier->bytes);
    ballot->bytes += earlier->bytes;
}

davit_status dvt_trade(void *in, size_t room, int source, const void *out, size_t bytes, int dest,
                       const dvt_comm *comm)
{
    MPI_Comm mpi = dvt_collectives_of(comm)->mpi;
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};

    DVT_TRY(DVT_MPI(MPI_Irecv, in, (int)room, MPI_BYTE, source, 0, mpi, &requests[1]));
    DVT_TRY(DVT_MPI(MPI_Isend, out, (int)bytes, MPI_BYTE, dest, 0, mpi, &requests[0]));
    return dvt_wait_all(comm, requests, 2, "a collective call",
                        source == MPI_PROC_NULL ? dest : source);
}

static davit_status trade_ballots(dvt_ballot *theirs, int source, const dvt_ballot *own, int dest,
                                  const dvt_comm *comm)
{
    return dvt_trade(theirs, sizeof *theirs, source, own, used_bytes(own), dest, comm);
}

/* Recursive doubling, with the ranks beyond a power of two paired off at the front. Unlike MPI's
 * reductions, it takes ballots of different lengths, and knows whom it waits for. */
static davit_status merge_all(dvt_ballot *ballot, const dvt_comm *comm)
{
    const int rank = comm->rank;
    const int seats = 1 << (31 - __builtin_clz((unsigned)comm->size));
    const int pairs = comm->size - seats;
    const bool paired = rank / 2 < pairs;
    const int seat = paired ? rank / 2 : rank - pairs;
    dvt_ballot theirs;

    if (paired && rank % 2 == 0) {
        DVT_TRY(trade_ballots(&theirs, rank + 1, ballot, rank + 1, comm));
        take_over(ballot, &theirs);
        return DAVIT_SUCCESS;
    }
    if (paired) {
        DVT_TRY(trade_ballots(&theirs, rank - 1, ballot, MPI_PROC_NULL, comm));
        dvt_ballot_merge(ballot, &theirs);
    }
    for (int step = 1; step < seats; step *= 2) {
        const int other = seat ^ step;
        const int peer = other < pairs ? 2 * other + 1 : other + pairs;

        DVT_TRY(trade_ballots(&theirs, peer, ballot, peer, comm));
        if (peer < rank) {
            dvt_ballot_merge(ballot, &theirs);
        } else {
            dvt_ballot_merge(&theirs, ballot);
            take_over(ballot, &theirs);
        }
    }
    return paired ? trade_ballots(&theirs, MPI_PROC_NULL, ballot, rank - 1, comm) : DAVIT_SUCCESS;
}

davit_status dvt_vote(dvt_ballot *ballot, const dvt_comm *comm)
{
    const davit_status own = dvt_ballot_verdict(ballot);

    DVT_TRY(merge_all(ballot, comm));
    return own != DAVIT_SUCCESS ? own : dvt_ballot_verdict(ballot);
}

davit_status dvt_vote_on(const dvt_comm *comm, davit_status status)
{
    dvt_ballot ballot;

    dvt_ballot_begin(&ballot, comm, status);
    return dvt_vote(&ballot, comm);
}
