/* What the collectives share.
 *
 * A call reads its arguments into two payloads, src and dst, and then the ranks agree (mpi/agree.h)
 * on its terms and on what each of them needs. Nothing is written before that, and every choice
 * after it follows from the result alone, so all ranks take the same one of four routes:
 *
 *   small   the data has travelled in the agreement itself.
 *   tree    reductions on the devices (tree.h). A queued call takes it with no agreement.
 *   engine  other large data of which some is on a device, and what MPI's counts cannot hold.
 *   host    MPI's own collective, after a second agreement if anyone had to stage. It may block:
 *           the first has shown that every rank is in the call.
 */
#ifndef DVT_MPI_COLLECTIVE_H
#define DVT_MPI_COLLECTIVE_H

#include "backend/move_number.h"
#include "mpi/agree.h"
#include "mpi/engine/engine.h"

enum {
    /* From here on, the engine's launches cost less than a trip through the host. */
    DVT_ENGINE_BYTES = 32 << 10,
    /* The most that one of MPI's broadcasts or reductions gets, which bounds its temporaries. */
    DVT_PORTION_BYTES = 64 << 20,
    DVT_REDUCTIONS = DAVIT_OP_EXACT_SUM + 1,
    /* MPI's operation for non-blocking reductions takes the place of the op that is none. */
    DVT_OP_COPIES = DAVIT_OP_REPLACE
};

typedef enum dvt_kind {
    DVT_BROADCAST,
    DVT_REDUCE,
    DVT_ALLREDUCE,
    DVT_GATHER,
    DVT_SCATTER,
    DVT_ALLGATHER,
    DVT_ALLTOALL,
    DVT_SCAN,
    DVT_EXSCAN
} dvt_kind;

static inline int64_t dvt_fewer(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* state.c */

typedef struct dvt_collectives {
    dvt_comm *comm;
    MPI_Op ops[DVT_REDUCTIONS];
    int op_count;
    MPI_Datatype short_type; /* of a non-blocking reduction's shortest copy */
    /* These are made when first needed. */
    dvt_engine *engine;        /* links all ranks */
    struct dvt_tree *trees[2]; /* for blocking calls, and for queued ones */
    struct dvt_host_copy *_Atomic spare;
} dvt_collectives;

static inline dvt_collectives *dvt_collectives_of(const dvt_comm *comm)
{
    return comm->attached[DVT_ATTACH_COLLECTIVES].state;
}

/* payload.c */

typedef struct dvt_rank_block {
    int64_t first, count; /* in the view's element order */
    int64_t at;           /* where it starts once the blocks are packed */
} dvt_rank_block;

enum { DVT_EVERYONE = -1 };

/* All that a rank sends in a call, or all that it receives. It may be absent. */
typedef struct dvt_payload {
    davit_view view; /* with as few axes as can be, but at least one */
    dvt_place place;
    bool written;
    int64_t total;          /* elements in all blocks */
    int block_count;        /* 0 if the payload is absent */
    dvt_rank_block *blocks; /* one for each peer; NULL if `only` is all */
    dvt_rank_block only;
    int peer;          /* of `only` */
    int *mpi_lists;    /* room for the counts and the displacements of MPI's v forms */
    dvt_buffer buffer; /* the packed blocks, where the view will not do */
} dvt_payload;

/* The stream of a call, which is idle between the steps. */
typedef struct dvt_ordering {
    davit_stream handle;
    dvt_stream *stream;
} dvt_ordering;

/* Checks a view, all of which becomes one block for everyone. */
davit_status dvt_payload_open(dvt_payload *payload, const davit_view *view, bool written,
                              const char *what);
void dvt_payload_close(dvt_payload *payload);

/* Cuts an open payload into blocks of `each` elements, as far as it reaches. */
davit_status dvt_payload_split(dvt_payload *payload, int peers, int64_t each);
/* Cuts it as a v form says. */
davit_status dvt_payload_list(dvt_payload *payload, int peers, const int64_t *counts,
                              const int64_t *offsets, const char *what);

/* NULL if the payload has nothing to do with that peer. */
const dvt_rank_block *dvt_payload_block(const dvt_payload *payload, int peer);

/* The longest run of at most `most` elements from `first` on that is one view; gives its count. */
int64_t dvt_payload_box(davit_view *box, const dvt_payload *payload, int64_t first, int64_t most);

/* `count` of the payload's elements, contiguous from `data` on. */
davit_view dvt_payload_line(const dvt_payload *payload, const void *data, int64_t count);

static inline size_t dvt_payload_bytes(const dvt_payload *payload)
{
    return (size_t)payload->total * payload->view.element_size;
}

bool dvt_payload_on_device(const dvt_payload *payload);
bool dvt_payloads_overlap(const dvt_payload *a, const dvt_payload *b);

/* The payload's own memory, if that holds the packed blocks and the host may touch it; else NULL.
 */
char *dvt_payload_packed(const dvt_payload *payload);

/* Copies the blocks from `packed` if the payload is written, and else to it. Both wait. The second
 * takes host memory only. */
davit_status dvt_payload_copy(const dvt_payload *payload, void *packed, const dvt_ordering *order);
davit_status dvt_payload_copy_host(const dvt_payload *payload, void *packed,
                                   const dvt_ordering *order);

/* Gives the payload a buffer, and packs a payload that is read. */
davit_status dvt_payload_stage(dvt_payload *payload, davit_memory memory, int device,
                               const dvt_ordering *order);
/* Unpacks the buffer, if the payload has one. */
davit_status dvt_payload_deliver(const dvt_payload *payload, const dvt_ordering *order);

/* call.c */

typedef struct dvt_operand_list {
    const davit_view *view;
    const int64_t *counts, *offsets;
} dvt_operand_list;

/* A public call's arguments. Those that it does not have are zero. */
typedef struct dvt_arguments {
    const char *name;
    dvt_kind kind;
    bool varied, nonblocking;
    bool replayed; /* by a graph's launch, whose stream is told of the earlier steps only later */
    davit_request *request;
    dvt_operand_list dst, src;
    davit_op op;
    int root;
    davit_stream stream;
    davit_status refusal; /* of the views, with its error line; the other ranks must hear of it */
} dvt_arguments;

/* What the ranks must agree on, beside the call. */
typedef struct dvt_terms {
    dvt_kind kind;
    bool varied;
    int root;
    davit_op op;
    davit_type type;
    int64_t element_size;
    int64_t count; /* of a block; 0 in a v form */
} dvt_terms;

/* An agreement's flags. */
enum {
    DVT_NEEDS_DEVICE = DVT_NONBLOCKING << 1,  /* some data is on a device */
    DVT_NEEDS_STAGING = DVT_NONBLOCKING << 2, /* MPI cannot take some view as it is */
    DVT_NEEDS_64_BITS = DVT_NONBLOCKING << 3,
    DVT_NEEDS_IN_PLACE = DVT_NONBLOCKING << 4 /* some src is its own part of dst */
};

typedef struct dvt_call {
    dvt_comm *comm;
    dvt_ordering order;
    dvt_payload dst, src;
    dvt_terms terms;
    /* `largest` is a block's bytes. `balance` has the hashes of the counts that a v form sends,
     * less those of the counts that it expects. */
    dvt_agreement agreement;
} dvt_call;

extern const dvt_wording dvt_call_wording;

static inline bool dvt_kind_scans(dvt_kind kind)
{
    return kind == DVT_SCAN || kind == DVT_EXSCAN;
}

static inline bool dvt_kind_reduces(dvt_kind kind)
{
    return kind == DVT_REDUCE || kind == DVT_ALLREDUCE || dvt_kind_scans(kind);
}

/* The type for dvt_combine_bytes(). Where data travels, an opaque one means not to combine it. */
static inline davit_type dvt_combined_type(const dvt_terms *terms)
{
    return dvt_record_size(terms->op) ? DAVIT_TYPE_INT64 : terms->type;
}

/* The first reads the arguments. The second also fills in the agreement's terms, and waits for the
 * stream. Close must follow, whatever they give. */
davit_status dvt_call_read(dvt_call *call, dvt_comm *comm, const dvt_arguments *given);
davit_status dvt_call_open(dvt_call *call, dvt_comm *comm, const dvt_arguments *given);
void dvt_call_close(dvt_call *call);

/* Collective. Names a pair of ranks that upset the balance. */
davit_status dvt_call_explain(const dvt_call *call);

/* host.c */

/* Davit's operations for MPI, so that NaNs, signed zeros and overflows mean what they mean on a
 * device. */
extern MPI_User_function *const dvt_operations[DVT_REDUCTIONS];

/* Finishes the result of a communicator of one rank, or of a scan's first, which nothing was
 * combined with. */
void dvt_combine_alone(void *total, const dvt_call *call);

/* This rank's DVT_NEEDS. */
uint8_t dvt_call_needs(const dvt_call *call);

/* Collective, after the agreement, as is the next. */
davit_status dvt_call_by_mpi(dvt_call *call);

/* exchange.c */

davit_status dvt_call_by_engine(dvt_call *call);

/* The call's stream, or the default one if that is on another device than the engine. */
davit_stream dvt_engine_handle(const dvt_engine *engine, const dvt_ordering *order);

/* nonblocking.c */

davit_status dvt_reduction_start(davit_request *request, dvt_comm *comm,
                                 const dvt_arguments *arguments);
MPI_User_function dvt_combine_copies;
davit_status dvt_copy_type_create(MPI_Datatype *type, int units);

/* Frees what MPI has finished with of the reductions that have failed. */
void dvt_reductions_reap(void);

#endif
