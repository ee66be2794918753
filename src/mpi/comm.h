/* Communicators, and what every part of the MPI layer needs around MPI's own calls. */
#ifndef DVT_MPI_COMM_H
#define DVT_MPI_COMM_H

#include "core/private.h"
#include "davit_mpi.h"
#include "mpi/wait.h"
#include <pthread.h>
#include <stdatomic.h>

/* State that another part of the layer keeps with a communicator. */
typedef struct dvt_attachment {
    void *state; /* NULL until there is some */
    /* Called last, and once. With `together`, every rank is in davit_comm_destroy() and may be
     * waited for. Without, this is davit_finalize(), perhaps after MPI_Finalize. */
    davit_status (*release)(void *state, bool together);
    /* These come before, while MPI runs, and may be NULL. The first lets the other ranks know that
     * this one has ended. The second is polled until they need nothing of it any more: it gives a
     * rank that still does, or MPI_PROC_NULL. Neither waits for another rank to end. */
    void (*leave)(void *state);
    int (*linger)(void *state);
} dvt_attachment;

/* In the order of their release. */
enum {
    DVT_ATTACH_COLLECTIVES,
    DVT_ATTACH_MESSAGES,
    DVT_ATTACH_ENGINES,
    DVT_ATTACH_TRANSPORT,
    DVT_ATTACHMENTS
};

enum { DVT_SEND, DVT_RECEIVE, DVT_WAYS };

typedef struct dvt_comm {
    MPI_Comm mpi; /* a duplicate, for MPI's collectives and the plans' tags; it returns errors */
    int rank;
    int size;
    int world_rank;
    int node_rank;
    int node_size;
    int *node_members;     /* their ranks in `mpi`, ascending */
    struct dvt_node *node; /* transport/node.h */
    int most_tag;
    davit_transport forced; /* DAVIT_TRANSPORT_NONE for auto */
    bool queued;            /* calls with a stream are */
    bool looped;            /* a rank reaches itself as it would a neighbour */
    bool denies_sharing;    /* of a GPU */
    bool threaded;          /* every rank's MPI may be called from a thread of Davit's */
    bool has_device;        /* some rank's back end is not the host's */
    bool ipc;               /* every rank has the same back end, and it has IPC */
    bool ccl;               /* every rank has the same back end, and a library for ccl suits it */
    bool aware;             /* every rank's MPI takes device pointers */
    atomic_int users;       /* the user's plans and requests that are alive */
    dvt_attachment attached[DVT_ATTACHMENTS];
    struct dvt_detector *detector; /* detector.h; NULL in one that is borrowed, or half made */
    struct dvt_comm *next;         /* of the process */
    bool left;
} dvt_comm;

/* comm.c */

/* Also checks that MPI is running. */
davit_status dvt_comm_find(dvt_comm **comm, davit_comm handle);
bool dvt_mpi_running(void);

/* Enough of a communicator to agree on, over the user's own. */
davit_status dvt_comm_borrow(dvt_comm *comm, MPI_Comm mpi_comm);

/* Starts Davit on every rank or on none, so that a bad setting on one leaves no other hanging. */
davit_status dvt_start_together(MPI_Comm mpi_comm);

/* Collective. Finds this rank's place among the ranks of its node, real or imitated. The caller
 * frees `node` if it has been set. */
davit_status dvt_comm_split_by_node(MPI_Comm *node, dvt_comm *comm);

/* Turns the result of an MPI call into a status. */
davit_status dvt_mpi_status(int code, const char *call);
#define DVT_MPI(function, ...) dvt_mpi_status(function(__VA_ARGS__), #function)

/* The message layer's collective set-up, which davit_comm_create() runs on every rank and agrees
 * on afterwards. It attaches its state even when it fails half way. */
davit_status dvt_messages_open(dvt_comm *comm);

/* What still answers messages on a communicator that this rank has left. The first moves all on.
 * The second waits until no rank needs one of them, or with NULL any. */
typedef struct dvt_ending dvt_ending;
void dvt_endings_advance(void);
void dvt_endings_await(const dvt_comm *comm, const dvt_ending *awaited);

/* The set-up of the collectives and of the search for deadlocks. It ends in an agreement. */
davit_status dvt_collectives_open(dvt_comm *comm);

/* The same for the engines, which is not collective. */
davit_status dvt_engines_open(dvt_comm *comm);

/* Moves on the links of plans that were destroyed, without waiting. */
void dvt_engines_advance(const dvt_comm *comm);

/* leave.c */

/* From here on, the end of Davit or of MPI makes the communicator leave. */
davit_status dvt_comm_enlist(dvt_comm *comm);

/* Has MPI_Finalize end the communicators. A repeat does nothing. */
davit_status dvt_hook_mpi_finalize(void);

/* Whether that has been done, and MPI_Finalize has not begun. It spares a call two of MPI's. */
bool dvt_mpi_awaits_finalize(void);

/* The first of the process's, for a thread that is alone. */
const dvt_comm *dvt_comms(void);

/* dvt_engines_advance() for every communicator. */
void dvt_comms_advance(void);

/* Leaves, and waits until no rank needs this one. A rank that is not `together` with the others
 * first leaves all its communicators, since they may be waiting for it on any, unless it has
 * left this one before. */
void dvt_comm_leave(dvt_comm *comm, bool together);

/* transport/choose.c */

/* Collective. Sets up the transport that DAVIT_TRANSPORT names. */
davit_status dvt_transport_attach(dvt_comm *comm);

/* Orders ranks, or what begins with one, for qsort() and bsearch(). */
int dvt_by_rank(const void *left, const void *right);

/* The position of a rank on this node, or -1. */
int dvt_comm_node_rank(const dvt_comm *comm, int rank);

/* The same on both ends. `reason` may be NULL. */
davit_transport dvt_comm_transport(const dvt_comm *comm, int rank, const char **reason);

/* The same for a plan's link, which in a looped communicator may lead to this rank. */
davit_transport dvt_comm_link_transport(const dvt_comm *comm, int rank, const char **reason);

/* Fills in whether calls are queued over the info's transport. */
void dvt_comm_query_queuing(davit_transport_info *info, const dvt_comm *comm);

/* The same for a user, whose struct and rank it checks. */
davit_status dvt_comm_query(davit_transport_info *info, const dvt_comm *comm, int rank);

/* Whether this process's MPI takes device pointers, as far as it or the user says. */
bool dvt_mpi_is_aware(void);

/* The address to give to MPI for a buffer of any kind. */
void *dvt_mpi_address(const void *buffer, size_t bytes);

/* staging.c */

/* A buffer of the library's own. A zeroed one is empty. */
typedef struct dvt_buffer {
    char *data;
    size_t bytes;
    davit_memory memory;
} dvt_buffer;

/* Usable at once. Pinned memory turns into pageable memory near DAVIT_STAGING_LIMIT, or when
 * there is none left. */
davit_status dvt_buffer_alloc(dvt_buffer *buffer, size_t bytes, davit_memory memory, int device);

/* Whether that much more leaves most of DAVIT_STAGING_LIMIT to the buffers that are needed. */
bool dvt_pinned_is_spare(size_t bytes);

/* Empties a buffer that no work touches any more. */
void dvt_buffer_free(dvt_buffer *buffer);

/* The most that one MPI message carries when its receiver has promised no room. */
#define DVT_CHUNK_BYTES ((size_t)1 << 20)

/* The length of the chunk that starts at `offset` in a message of `bytes`. */
static inline size_t dvt_chunk_at(size_t offset, size_t bytes)
{
    return bytes - offset < DVT_CHUNK_BYTES ? bytes - offset : DVT_CHUNK_BYTES;
}

/* Starts the sends of a buffer's chunks with MPI_Isend or MPI_Issend. Each takes the request at
 * `*count`, and raises that. */
typedef int dvt_mpi_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
davit_status dvt_chunks_send(MPI_Request *requests, int *count, dvt_mpi_send *send,
                             const char *data, size_t bytes, int rank, int tag, MPI_Comm mpi);

/* DVT_CHUNK_BYTES that any thread may receive into and none reads: dropping a message must work
 * without memory, and MPI libraries mishandle truncation. */
void *dvt_sink(void);

/* agree.c */

typedef struct dvt_term {
    const char *name;
    int64_t value;
} dvt_term;

enum { DVT_MOST_TERMS = 16 };

/* Collective. If any rank passes a failure, all return the status and the cause of the lowest such
 * rank, with its number; that rank's own come first. Else, a term that differs between ranks, or a
 * rank that is in another call, is DAVIT_ERROR_MISMATCH everywhere.
 * A collective call must begin with it: only then may it use MPI's own. */
davit_status dvt_agree(const dvt_comm *comm, davit_status status, const dvt_term *terms, int count);

/* The same for a call that makes no plan. `call` is static text of up to 31 characters. */
davit_status dvt_agree_in(const dvt_comm *comm, const char *call, davit_status status,
                          const dvt_term *terms, int count);

/* Collective. Leaves the least of all ranks' in each of up to DVT_MOST_TERMS values. */
davit_status dvt_agree_on_least(const dvt_comm *comm, int64_t *values, int count);

/* post.c */

typedef struct dvt_letter {
    int rank;
    size_t bytes;
    const void *data;
} dvt_letter;

/* Collective. Delivers letters of any length to ranks that do not know who writes to them, at a
 * cost that grows with the letters and not with the job. `take` gets each, in no set order; its
 * data is aligned, and holds for the call. It ends in dvt_agree() on `status` and on every `take`;
 * a rank that passes a failure sends and takes nothing. */
davit_status dvt_post(const dvt_comm *comm, davit_status status, const dvt_letter *letters,
                      size_t count, davit_status (*take)(void *context, const dvt_letter *letter),
                      void *context);

/* The tags of `mpi`. Plans take theirs from the last on. */
enum {
    DVT_TAG_NEVER_SENT,
    DVT_TAG_POST_LENGTH,
    DVT_TAG_POST_CHUNK,
    DVT_TAG_SEARCH,
    DVT_FIRST_PLAN_TAG
};

/* profile.c. The first is collective, for a new communicator. The second is for MPI_Finalize. */
void dvt_profile_join(const dvt_comm *comm);
void dvt_profile_gather(void);

#endif
