/* The node segment: host memory that the ranks of a communicator share within a node. */
#ifndef DVT_MPI_NODE_H
#define DVT_MPI_NODE_H

#include "backend/mailbox.h"
#include "mpi/agree.h"

/* Collective over `ranks`, which holds the node's. It also tries IPC between each pair of them.
 * Where there is too little shared memory, they do without: that is no error. */
davit_status dvt_node_open(dvt_comm *comm, MPI_Comm ranks);
void dvt_node_close(dvt_comm *comm);

/* Why IPC does not reach a rank of this node, or NULL if it does, as far as either end knows. The
 * text lasts as long as the communicator. */
const char *dvt_node_refusal(const dvt_comm *comm, int rank);

/* Makes it known that IPC with a rank has failed, for the cause in the error line. */
void dvt_node_refuse(const dvt_comm *comm, int rank);

/* Does so for a failed `status`, and passes that on. A lack of memory may pass, and is left out. */
davit_status dvt_node_make_known(davit_status status, const dvt_comm *comm, int rank);

/* Whether another rank of the communicator was on this device when the communicator was made. */
bool dvt_node_shares_device(const dvt_comm *comm, int device);

/* A rank's zeroed page for the message layer, or NULL if the two share no segment. */
enum { DVT_NODE_PAGE_BYTES = 64 << 10 };
void *dvt_node_page(const dvt_comm *comm, int rank);

/* Where a rank posts its agreements for the others to read; agree.c has the protocol. */
typedef struct dvt_node_slot {
    _Alignas(128) char head[sizeof(dvt_agreement) - DVT_SMALL_BYTES];
    _Atomic uint64_t number; /* shares a cache line with the first data */
    char data[DVT_SMALL_BYTES];
} dvt_node_slot;

typedef struct dvt_node_board {
    _Atomic uint64_t by_mpi; /* the number of the last that it did not post */
    dvt_node_slot slots[2];
} dvt_node_board;

/* A rank's by its place on the node, zeroed at first. NULL on all ranks of the node, or on none. */
dvt_node_board *dvt_node_board_of(const dvt_comm *comm, int place);

typedef struct dvt_node_mailbox {
    uint64_t flag;
    _Alignas(128) uint64_t slots[2][DVT_SLOT_BYTES / sizeof(uint64_t)];
} dvt_node_mailbox;

/* Takes one of this rank's mailboxes, and gives it back. */
davit_status dvt_node_take(int *index, const dvt_comm *comm);
void dvt_node_give_back(const dvt_comm *comm, int index);

/* Finds a mailbox that a rank has taken, and pins it. */
davit_status dvt_node_reach(dvt_node_mailbox **mailbox, const dvt_comm *comm, int rank, int index);

#endif
