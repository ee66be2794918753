/* The one way in which ranks agree.
 *
 * Each collective call begins by merging a dvt_agreement from every rank. That has the same size in
 * all calls, so ranks that are in different ones still meet, and learn of it. It carries the first
 * failure, the terms that must be equal, and small data. It takes one of MPI's collectives, except
 * in a blocking call of a few ranks on one node, which read each other's in shared memory. */
#ifndef DVT_MPI_AGREE_H
#define DVT_MPI_AGREE_H

#include "mpi/comm.h"

enum {
    DVT_CALL_BYTES = 32,
    DVT_AGREEMENT_WORDS = 24,
    DVT_SMALL_BYTES = 128,
    DVT_FIRST_DATA_WORD = DVT_AGREEMENT_WORDS - DVT_SMALL_BYTES / 8,
    DVT_MOST_GATHERED = 8 /* ranks */
};

/* The other flags are the caller's. */
enum { DVT_NONBLOCKING = 1 };

typedef struct dvt_agreement {
    char call[DVT_CALL_BYTES]; /* padded with zeros */
    uint16_t names;            /* a hash of the terms' names, where the call does not fix them */
    uint8_t term_count;
    uint8_t flags; /* of any rank */
    uint8_t bytes; /* of data: combined if `type` is a number, and else one rank's after another */
    uint8_t type, op; /* of the data */
    bool disputed;    /* no rank has failed, but two differ */
    int32_t status;
    int32_t rank;     /* the one that failed, or the first of those that it speaks for */
    uint64_t balance; /* the sum of all ranks' */
    int64_t largest;  /* of all ranks' */
    /* The terms, and from DVT_FIRST_DATA_WORD on any data; or else what has gone wrong. */
    int64_t words[DVT_AGREEMENT_WORDS];
} dvt_agreement;

_Static_assert(sizeof(dvt_agreement) == 256, "MPI libraries send no more than this at once");

static inline char *dvt_agreement_data(dvt_agreement *agreement)
{
    return (char *)&agreement->words[DVT_FIRST_DATA_WORD];
}

/* What MPI works on while the ranks agree. */
typedef struct dvt_agreeing {
    MPI_Request request;
    int code; /* of MPI's failure */
    uint64_t number;
    dvt_agreement own, all[DVT_MOST_GATHERED];
} dvt_agreeing;

/* How a call's terms read in an error. `spell` may be NULL, and gives NULL for a plain number. */
typedef struct dvt_wording {
    const dvt_term *terms;
    const char *(*spell)(int term, int64_t value);
} dvt_wording;

/* Whether data is combined rank by rank, and not in an order of MPI's choosing. */
static inline bool dvt_agrees_in_rank_order(const dvt_comm *comm)
{
    return comm->node_size == comm->size && comm->size <= DVT_MOST_GATHERED;
}

/* Collective. Leaves the merger of all ranks' in each, and gives the verdict as dvt_agree() does.
 * `what` is for dvt_waiter. */
davit_status dvt_agreement_reach(dvt_agreement *agreement, davit_status status,
                                 const dvt_comm *comm, const char *what,
                                 const dvt_wording *wording);

/* The same in steps, on a communicator that has not been revoked. The verdict is due once the test
 * has held, or the communicator has been revoked. Another rank's cause may be cut short. */
void dvt_agreeing_start(dvt_agreeing *agreeing, const dvt_agreement *own, davit_status status,
                        const dvt_comm *comm);
bool dvt_agreeing_test(dvt_agreeing *agreeing, const dvt_comm *comm);
davit_status dvt_agreeing_verdict(const dvt_agreeing *agreeing, const dvt_comm *comm,
                                  const dvt_wording *wording);

static inline bool dvt_agreeing_has_passed(const dvt_agreeing *agreeing)
{
    return agreeing->code == MPI_SUCCESS && !agreeing->all->status && !agreeing->all->disputed;
}

/* In MPI_Finalize. */
void dvt_agreements_end(void);

/* collective/nonblocking.c */

/* A non-blocking reduction is followed by a second collective of MPI's. This takes part in that for
 * a rank that has no data for it. */
void dvt_reduction_pass(const dvt_comm *comm);

#endif
