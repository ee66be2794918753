/* What the collectives share.
 *
 * A call reads its arguments into two cargoes, src and dst, and then the ranks vote: one reduction
 * of ballots, which carries the first failure, the terms that must agree, and what each rank needs.
 * Nothing is written before the vote, and every choice after it follows from the result alone, so
 * all ranks take the same one of three routes:
 *
 *   ballot  small data has travelled in the vote itself.
 *   engine  large data of which some is on a device, and what MPI's counts cannot hold.
 *   MPI     MPI's own collective on host memory, after a second vote if anyone had to stage.
 *           It may block: the vote has shown that every rank is in the call.
 */
#ifndef DVT_MPI_COLLECTIVE_H
#define DVT_MPI_COLLECTIVE_H

#include "mpi/engine/engine.h"

enum {
    DVT_BALLOT_ROOM = 1024,
    /* From here on, the engine's launches cost less than a trip through the host. */
    DVT_ENGINE_BYTES = 32 << 10,
    /* The most that one of MPI's broadcasts or reductions gets, which bounds its temporaries. */
    DVT_PORTION_BYTES = 64 << 20,
    DVT_REDUCTIONS = DAVIT_OP_MAX_ABS + 1
};

typedef enum dvt_kind {
    DVT_BROADCAST,
    DVT_REDUCE,
    DVT_ALLREDUCE,
    DVT_GATHER,
    DVT_SCATTER,
    DVT_ALLGATHER,
    DVT_ALLTOALL
} dvt_kind;

static inline int64_t dvt_fewer(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* state.c */

/* Heap memory, which unlike a dvt_buffer can outlive the pools. */
typedef struct dvt_scratch {
    char *data;
    size_t bytes;
} dvt_scratch;

typedef struct dvt_collectives {
    dvt_comm *comm;
    struct dvt_collectives *next; /* of the process */
    /* For votes, and for the data of non-blocking reductions: ranks post that at different times,
     * so it has no place in the order of the communicator's other collectives. */
    MPI_Comm mpi;
    MPI_Datatype ballot_type;
    MPI_Op ballot_op;
    MPI_Op ops[DVT_REDUCTIONS];
    /* These are made when first needed. */
    dvt_engine *engine;          /* links all ranks */
    struct dvt_tree *trees[2];   /* for blocking calls, and for queued ones */
    pthread_mutex_t lock;        /* of the rest, and all that it leads to */
    struct dvt_pending *pending; /* oldest first */
    dvt_scratch spare; /* for the next non-blocking reduction: fresh pages cost more than it does */
} dvt_collectives;

static inline dvt_collectives *dvt_collectives_of(const dvt_comm *comm)
{
    return comm->attached[DVT_ATTACH_COLLECTIVES].state;
}

/* An engine that links all ranks. */
typedef struct dvt_group {
    dvt_engine *engine;
    int size;
    int own; /* this rank */
} dvt_group;

/* Collective. */
davit_status dvt_group_find(dvt_group *group, dvt_comm *comm);

/* ballot.c */

enum {
    DVT_NEEDS_DEVICE = 1,  /* some data is on a device */
    DVT_NEEDS_STAGING = 2, /* MPI cannot take some view as it is */
    DVT_NEEDS_64_BITS = 4,
    DVT_NEEDS_IN_PLACE = 8 /* some src is its own part of dst */
};

typedef struct dvt_terms {
    int32_t kind, varied;
    int32_t root, op;
    int64_t type, element_size;
    int64_t count; /* of a block; 0 in a v form */
} dvt_terms;

typedef struct dvt_ballot {
    int32_t status;
    int32_t rank; /* the first of those that it speaks for */
    dvt_terms terms;
    uint64_t balance; /* hashes of what is sent, less those of what is expected */
    int64_t largest;  /* block, in bytes */
    uint32_t needs;
    uint32_t bytes;             /* in `data` */
    char data[DVT_BALLOT_ROOM]; /* the cause, after a failure */
} dvt_ballot;

/* Begins a ballot with no terms. A failed `status` takes its cause from the error line. */
void dvt_ballot_begin(dvt_ballot *ballot, const dvt_comm *comm, davit_status status);

/* Adds the ballot of the ranks just before. */
void dvt_ballot_merge(dvt_ballot *ballot, const dvt_ballot *earlier);

/* A ballot's status, with its cause in the error line. */
davit_status dvt_ballot_verdict(const dvt_ballot *ballot);

/* Collective. Leaves the merger of all ballots in each, and gives the verdict; a rank that had
 * failed keeps its own. */
davit_status dvt_vote(dvt_ballot *ballot, const dvt_comm *comm);

/* A vote on a status alone. */
davit_status dvt_vote_on(const dvt_comm *comm, davit_status status);

/* Sends to one rank while it receives from another. Either may be MPI_PROC_NULL. */
davit_status dvt_trade(void *in, size_t room, int source, const void *out, size_t bytes, int dest,
                       const dvt_comm *comm);

/* operation.c */

/* Finishes the result of a communicator of one rank, which nothing was combined with. */
void dvt_combine_alone(void *total, const dvt_terms *terms, const dvt_comm *comm);

davit_status dvt_ops_create(MPI_Op ops[DVT_REDUCTIONS]);

int64_t dvt_portions(const dvt_terms *terms);

/* Starts one portion of an allreduce of host memory in place, and gives MPI's code. */
int dvt_portion_start(MPI_Request *request, char *data, int64_t portion, const dvt_terms *terms,
                      const dvt_comm *comm);

/* A whole reduction of host memory, for ranks that have voted. `src` may be MPI_IN_PLACE, and `dst`
 * NULL where the result does not go. */
davit_status dvt_reduce_by_mpi(char *dst, const char *src, const dvt_terms *terms,
                               const dvt_comm *comm);

/* cargo.c */

typedef struct dvt_rank_block {
    int64_t first, count; /* in the view's element order */
    int64_t at;           /* where it starts once the blocks are packed */
} dvt_rank_block;

enum { DVT_EVERYONE = -1, DVT_NOBODY = -2 };

/* All that a rank sends in a call, or all that it receives. A zeroed one is absent. */
typedef struct dvt_cargo {
    davit_view view; /* with as few axes as can be, but at least one */
    dvt_place place;
    bool written;
    int64_t total;          /* elements in all blocks */
    int block_count;        /* 0 if the cargo is absent */
    dvt_rank_block *blocks; /* one for each peer; NULL if `only` is all */
    dvt_rank_block only;
    int peer;          /* of `only` */
    int *mpi_lists;    /* room for the counts and the displacements of MPI's v forms */
    dvt_buffer buffer; /* the packed blocks, where the view will not do */
} dvt_cargo;

/* The stream of a call, which is idle between the steps. */
typedef struct dvt_ordering {
    davit_stream handle;
    dvt_stream *stream;
} dvt_ordering;

/* Checks a view, all of which becomes one block for everyone. */
davit_status dvt_cargo_open(dvt_cargo *cargo, const davit_view *view, bool written,
                            const char *what);
void dvt_cargo_close(dvt_cargo *cargo);

/* Cuts an open cargo into blocks of `each` elements, as far as it reaches. */
davit_status dvt_cargo_split(dvt_cargo *cargo, int peers, int64_t each);
/* Cuts it as a v form says. */
davit_status dvt_cargo_list(dvt_cargo *cargo, int peers, const int64_t *counts,
                            const int64_t *offsets, const char *what);

/* NULL if the cargo has nothing to do with that peer. */
const dvt_rank_block *dvt_cargo_block(const dvt_cargo *cargo, int peer);

/* The longest run of at most `most` elements from `first` on that is one view; gives its count. */
int64_t dvt_cargo_box(davit_view *box, const dvt_cargo *cargo, int64_t first, int64_t most);

/* `count` of the cargo's elements, contiguous from `data` on. */
davit_view dvt_cargo_line(const dvt_cargo *cargo, const void *data, int64_t count);

static inline size_t dvt_cargo_bytes(const dvt_cargo *cargo)
{
    return (size_t)cargo->total * cargo->view.element_size;
}

bool dvt_cargo_on_device(const dvt_cargo *cargo);
bool dvt_cargoes_overlap(const dvt_cargo *a, const dvt_cargo *b);

/* The cargo's own memory, if that holds the packed blocks and the host may touch it; else NULL. */
char *dvt_cargo_packed(const dvt_cargo *cargo);

/* Copies the blocks from `packed` if the cargo is written, and else to it. Both wait. The second
 * takes host memory only. */
davit_status dvt_cargo_copy(const dvt_cargo *cargo, void *packed, const dvt_ordering *order);
davit_status dvt_cargo_copy_host(const dvt_cargo *cargo, void *packed, const dvt_ordering *order);

/* Gives the cargo a buffer, and packs a cargo that is read. */
davit_status dvt_cargo_stage(dvt_cargo *cargo, davit_memory memory, int device,
                             const dvt_ordering *order);
/* Unpacks the buffer, if the cargo has one. */
davit_status dvt_cargo_deliver(const dvt_cargo *cargo, const dvt_ordering *order);

/* call.c */

typedef struct dvt_operand_list {
    const davit_view *view;
    const int64_t *counts, *offsets;
} dvt_operand_list;

/* A public call's arguments. Those that it does not have are zero. */
typedef struct dvt_arguments {
    dvt_kind kind;
    bool varied;
    dvt_operand_list dst, src;
    davit_op op;
    int root;
    davit_stream stream;
} dvt_arguments;

typedef struct dvt_call {
    dvt_comm *comm;
    dvt_ordering order;
    dvt_cargo dst, src;
    dvt_ballot ballot; /* after the vote, the same on every rank */
} dvt_call;

static inline bool dvt_kind_reduces(int kind)
{
    return kind == DVT_REDUCE || kind == DVT_ALLREDUCE;
}

/* Reads the arguments, waits for the stream, and fills in the ballot, which holds any failure.
 * Close must follow. */
void dvt_call_open(dvt_call *call, dvt_comm *comm, const dvt_arguments *arguments);
void dvt_call_close(dvt_call *call);

/* Only reads the arguments, and the ballot's terms. Close must follow. */
davit_status dvt_call_read(dvt_call *call, dvt_comm *comm, const dvt_arguments *arguments);

/* Whether the data travels in the ballot. */
bool dvt_call_is_small(const dvt_call *call);

/* Collective. Names a pair of ranks that upset the balance. */
davit_status dvt_call_explain(const dvt_call *call);

/* stage.c */

/* The DVT_NEEDS of a call whose ballot has its terms. */
uint32_t dvt_call_needs(const dvt_call *call);

/* Collective. Provides host memory with the packed blocks of each cargo, or NULL for an empty one.
 * `src` may become MPI_IN_PLACE. */
davit_status dvt_call_stage(char **dst, char **src, dvt_call *call);

/* exchange.c */

/* Collective. Sends each block of `src` to its peer's `dst`. */
davit_status dvt_group_exchange(const dvt_group *group, dvt_cargo *dst, dvt_cargo *src,
                                const dvt_ordering *order);

/* The call's stream, or the default one if that is on another device than the engine. */
davit_stream dvt_engine_handle(const dvt_engine *engine, const dvt_ordering *order);

/* move.c and reduce.c: the rest of a call that has passed its vote and is not small. */

davit_status dvt_call_move(dvt_call *call);
davit_status dvt_call_reduce(dvt_call *call);

/* pending.c */

/* Between these two, any wait of the process moves the reductions of `state` on. */
void dvt_pending_enlist(dvt_collectives *state);
void dvt_pending_delist(const dvt_collectives *state);

davit_status dvt_pending_start(davit_request *request, dvt_comm *comm,
                               const dvt_arguments *arguments);

#endif
