/* The board: host memory that the ranks of a node share, where they settle without MPI which slabs
 * are mapped and who has a message that was offered. Each rank also has a tray there, for data.
 * Callers hold the messenger's lock. */
#ifndef DVT_MESSAGE_BOARD_H
#define DVT_MESSAGE_BOARD_H

#include "mpi/comm.h"

typedef struct dvt_board dvt_board;

/* An address in a sender's device memory, as its receiver can find it. */
typedef struct dvt_spot {
    int64_t offset;
    int loan; /* of the slab; DVT_NO_LOAN within one process, where `offset` is the address */
} dvt_spot;

enum { DVT_NO_LOAN = -1 };

/* Only the two ends of OPEN and MOVED compete, by compare-and-swap. */
enum {
    DVT_OFFER_FREE,
    DVT_OFFER_OPEN,      /* the data is where the header says */
    DVT_OFFER_MOVED,     /* the sender has packed it at `moved` */
    DVT_OFFER_RETRACTED, /* the sender posts it as chunks */
    DVT_OFFER_CLAIMED,   /* the receiver copies it, and ends that within its present call */
    DVT_OFFER_DONE       /* the receiver looks at neither the data nor the offer again */
};

typedef struct dvt_offer {
    atomic_int state;
    dvt_spot moved;
    atomic_size_t filled; /* of a message on a tray, which is only ever OPEN and DONE */
} dvt_offer;

/* NULL for a lack of memory. A new board serves only messages to oneself. */
dvt_board *dvt_board_create(const dvt_comm *comm);

/* Collective. Shares the board unless DAVIT_TRANSPORT forbids it or MPI has no shared memory. */
davit_status dvt_board_share(dvt_board *board);

/* Lets go of the others' slabs for good, and asks for its own back. */
void dvt_board_leave(dvt_board *board);

/* With `together` it is collective. Takes NULL. */
void dvt_board_destroy(dvt_board *board, bool together);

/* Whether device memory can be offered to a rank. */
bool dvt_board_reaches(const dvt_board *board, int rank);

enum { DVT_TRAY_BYTES = 256 << 10 };

/* NULL unless this rank shares the board with that one. */
char *dvt_board_tray(const dvt_board *board, int rank);

/* Maps and unmaps what other ranks have asked for. */
void dvt_board_serve(dvt_board *board);

/* Takes back the slabs that the pool wants. True if none is lent any more. */
bool dvt_board_tidy(dvt_board *board);

/* A free offer of this rank's, or -1. It is taken by giving it another state. */
int dvt_offer_find(dvt_board *board);
dvt_offer *dvt_offer_at(const dvt_board *board, int sender, int index);

typedef enum dvt_answer {
    DVT_ANSWER_NONE, /* the receiver has not looked yet */
    DVT_ANSWER_SOON,
    DVT_ANSWER_YES,
    DVT_ANSWER_NO
} dvt_answer;

/* Asks `rank` to map the slab under `address`, and keeps it lent until dvt_spot_release(). False if
 * it cannot be lent. A yes holds until then, so a receiver never needs its sender's help. */
bool dvt_spot_lend(dvt_spot *spot, dvt_board *board, const void *address, int rank);
dvt_answer dvt_spot_answer(const dvt_spot *spot, const dvt_board *board, int rank);
void dvt_spot_release(dvt_spot *spot, dvt_board *board);

/* The receiver's address of a spot for which it has said yes. */
void *dvt_spot_address(const dvt_spot *spot, const dvt_board *board, int sender);

#endif
