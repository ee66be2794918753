/* What is kept of a communicator in order to answer the other ranks' questions, and the search that
 * asks them. It outlives a communicator that was not destroyed together, and davit_finalize(). */
#ifndef DVT_MPI_DETECTOR_H
#define DVT_MPI_DETECTOR_H

#include "mpi/agree.h"

enum { DVT_TAG_CLASSES = 8, DVT_TREE_NEIGHBOURS = 3, DVT_WHAT_BYTES = 64, DVT_VERDICT_BYTES = 320 };

typedef struct dvt_peer {
    _Atomic uint32_t messages[DVT_WAYS][DVT_TAG_CLASSES];
    uint8_t questions; /* that it has not answered */
    bool involved;     /* it has asked, or been asked */
} dvt_peer;

/* A wait that holds up another. */
typedef struct dvt_obstacle {
    dvt_label label;
    int rank;
    char what[DVT_WHAT_BYTES];
} dvt_obstacle;

typedef struct dvt_detector {
    struct dvt_detector *next; /* of the process */
    dvt_comm *comm;            /* NULL once that has gone */
    MPI_Comm mpi;
    int rank, size;
    atomic_bool ended;
    atomic_bool revoked;
    char verdict[DVT_VERDICT_BYTES];

    _Atomic uint64_t agreements; /* that this rank has begun */
    /* For the blocking one: MPI may still write to that of a wait that has failed. */
    dvt_agreeing agreeing;
    int slot; /* of the boards, for the next */

    /* The search's lock guards the rest. */
    struct dvt_outgoing *outgoing;
    int questions, notices; /* that have not been answered, or received */
    uint64_t holds_up;      /* the last wait here that another rank was found to need */
    dvt_obstacle obstacle;  /* holds up all agreements from `obstructed` on */
    uint64_t obstructed;
    dvt_obstacle witness; /* the last that a receive from any rank has found waiting for it */
    double relayed[DVT_TREE_NEIGHBOURS];
    bool told; /* the notices have had their time */
    bool closing;
    int steps;      /* of the last barrier, that this rank has sent */
    uint32_t heard; /* and has received, a bit each */
    dvt_peer peers[];
} dvt_detector;

/* deadlock.c */

/* Collective: ends in dvt_agree(). */
davit_status dvt_detector_open(dvt_comm *comm, davit_status status);

/* With `together` it is collective, and leaves no message under way. Without, the detector stays.
 */
void dvt_detector_close(dvt_comm *comm, bool together);

/* In MPI_Finalize: answers questions until all ranks of the remaining detectors have come as far.
 */
void dvt_detectors_close(void);

/* Whether a wait has lasted long enough for the search. It calls no MPI. */
bool dvt_search_is_due(dvt_waiter *waiter);

/* The search's part of dvt_waiter_turn() from then on, which moves nothing else on. */
bool dvt_search_turn(dvt_waiter *waiter);

/* threads.c */

/* Whether no other thread can call the MPI layer while this one waits. */
bool dvt_thread_is_alone(void);

/* engine/stall.c, for a thread that is alone. A stream that has stopped at a receive is a wait of
 * its own, beside the host's. */

/* The wait that must end before this rank sends a link's message, or NULL if there is none. */
dvt_waiter *dvt_stall_before(dvt_waiter *host, const dvt_comm *comm, int rank, int tag,
                             uint64_t number);

/* That of a plan's stream, or NULL. */
dvt_waiter *dvt_stall_find(const dvt_comm *comm, int tag);

/* Names the needs of all those. */
void dvt_stalls_name_needs(void);

/* Gives up the plans of a revoked communicator, and lets the neighbours' streams go on. */
void dvt_stalls_release(const dvt_comm *comm);

#endif
