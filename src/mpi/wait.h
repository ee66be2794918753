/* Waiting for other ranks: neither hogging the core, nor in silence, nor for ever. Part of comm.h.
 *
 *     dvt_waiter waiter = {.comm = comm, .what = "a receive"};
 *
 *     while (!poll())
 *         if (dvt_waiter_turn(&waiter))
 *             DVT_TRY(dvt_waiter_need_message(&waiter, source, tag));
 *
 * The needs of long waits are searched for deadlocks, as deadlock.c explains. One that is found
 * revokes the communicator: each of its waits then fails, and so does each later call. */
#ifndef DVT_MPI_WAIT_H
#define DVT_MPI_WAIT_H

#include "core/private.h"
#include "davit_mpi.h"

struct dvt_comm;

/* Names one wait of one process. */
typedef struct dvt_label {
    uint64_t priority, process, serial;
} dvt_label;

/* A loop that polls for other ranks. It may change the first three as it goes; the rest begin as
 * zero. */
typedef struct dvt_waiter {
    const struct dvt_comm *comm;
    const char *what; /* such as "a halo exchange" */
    bool queued;      /* it is a stream that waits */

    unsigned turns;
    double since, reported, asked, renewal;
    bool reporting, asking; /* in this turn */
    bool alone;             /* no other thread can call while it lasts */
    bool needy;             /* it has named a need */
    uint64_t serial;
    dvt_label label; /* of a wait that must end before this one can, or its own */
    struct {
        const struct dvt_comm *comm; /* NULL unless it needs a message from any rank */
        int tag;
        int rank; /* those before it will not send one */
        bool named;
    } any;
} dvt_waiter;

/* wait.c */

/* MPI_Wtime() for any thread. */
double dvt_seconds(void);

/* For a call that meets other ranks in shared memory. They may need a message of this rank's, which
 * many MPI libraries move only while it calls them. */
void dvt_mpi_progress(const struct dvt_comm *comm);

/* Call it after each poll that found nothing, with no lock held. It shares the core, and returns
 * true when the loop should say whom it waits for, by the calls below. */
bool dvt_waiter_turn(dvt_waiter *waiter);

/* Only whether DAVIT_WAIT_REPORT asks for that. It calls no MPI, and neither does the next. */
bool dvt_waiter_is_due(dvt_waiter *waiter);

/* Names a rank for that report alone; MPI_ANY_SOURCE stands for ranks unknown. It is for what the
 * rank gives in any call of MPI, and for what the wait could end without. */
void dvt_waiter_report(const dvt_waiter *waiter, int rank);

/* MPI_Testall, which also releases the requests up to the first that is not complete. */
davit_status dvt_test_all(bool *done, MPI_Request *requests, int count);

/* MPI_Waitall with such a loop, for requests whose other ends have begun. */
davit_status dvt_wait_all(const struct dvt_comm *comm, MPI_Request *requests, int count,
                          const char *what, int rank);

/* deadlock.c. The first three name what the wait cannot end without, and also report. They fail if
 * the communicator has been revoked: the wait must then end with that error. They never wait, and
 * may be called with a lock held. */

/* For a receive that nothing has matched, as far as dvt_count_message() has been told. It takes
 * MPI's wildcards. */
davit_status dvt_waiter_need_message(dvt_waiter *waiter, int source, int tag);

/* For the message of that number on a plan's link. */
davit_status dvt_waiter_need_link(dvt_waiter *waiter, int rank, int tag, uint64_t number);

/* For all ranks to begin the agreement of that number. */
davit_status dvt_waiter_need_agreement(dvt_waiter *waiter, uint64_t number);

/* Counts a user's message: with DVT_SEND before any of it leaves, and with DVT_RECEIVE once a
 * receive has matched it. Only so can a message on its way be told from one that was never sent. */
void dvt_count_message(const struct dvt_comm *comm, int way, int rank, int tag);

/* The second gives DAVIT_ERROR_STATE, and the cause. */
bool dvt_comm_is_revoked(const struct dvt_comm *comm);
davit_status dvt_comm_check(const struct dvt_comm *comm);

#endif
