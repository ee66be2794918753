/* The exchange engine, as plans and collectives see it.
 *
 * They name their neighbours once, and for each exchange list the pieces that leave and arrive. The
 * engine packs all that leaves in one kernel, sends one message a neighbour over that neighbour's
 * transport, and unpacks in one kernel. Between two ranks, the nth piece that one sends is the nth
 * that the other receives. No piece may overlap one that is received, unless both are added, in
 * different passes. A piece that is sent may overlap those from other ranks, since all that leaves
 * is read before those are written.
 *
 * An exchange is: dvt_engine_begin(), dvt_key_add() and dvt_key_add_view() for all that shapes the
 * pieces, dvt_engine_prepare(), and then dvt_engine_run() or start and finish. The pieces are
 * listed only for a key that is new, so a warm exchange plans and allocates nothing. A caller that
 * fails on the way must still call run or start, with its status, to tell the neighbours. On a
 * stream that records a graph, the same calls add steps to that.
 */
#ifndef DVT_MPI_ENGINE_H
#define DVT_MPI_ENGINE_H

#include "core/copy/private.h"
#include "mpi/comm.h"

typedef struct dvt_engine dvt_engine;

typedef struct dvt_piece {
    int rank; /* a neighbour, or this rank */
    davit_view view;
    davit_type wire; /* the type in which it travels: view.type, or another to convert to */
    bool flat;       /* the two ends need only agree on the count, and not on the shape */
} dvt_piece;

typedef struct dvt_engine_options {
    const char *what; /* static text such as "a halo exchange" */
    int plan;         /* its number in traces, or 0 */
    /* They may repeat, and may hold this rank or MPI_PROC_NULL. The relation must be symmetric. */
    const int *ranks;
    size_t count;
    bool blocking; /* its calls are never queued */
    /* The engines of a chain run in turn, each on what the last has left. So an error in a queued
     * exchange of one spoils all their later ones, for good. `head` is NULL in the first. They
     * are destroyed together, and that one last. */
    bool chained;
    dvt_engine *head;
} dvt_engine_options;

/* Collective: ends in dvt_agree(), so it fails everywhere if `status` is a failure anywhere. The
 * engine belongs to the current device. */
davit_status dvt_engine_create(dvt_engine **engine, dvt_comm *comm, davit_status status,
                               const dvt_engine_options *options);

/* Waits for its queued exchanges, and gives their error if nobody has had it. It need not wait for
 * the neighbours to do the same: the communicator keeps what they may still write to. Takes NULL.
 */
davit_status dvt_engine_destroy(dvt_engine *engine);

int dvt_engine_device(const dvt_engine *engine);

/* The transport to a rank now, after any fallback. `info` is the user's. */
davit_status dvt_engine_query(davit_transport_info *info, const dvt_engine *engine, int rank);

/* Takes the user's stream, which must be on the engine's device, and empties the key.
 * DAVIT_ERROR_STATE while an exchange is unfinished. */
davit_status dvt_engine_begin(dvt_engine *engine, davit_stream handle);

/* The stream of the present call, and whether the call may return before that has got to it. */
dvt_stream *dvt_engine_stream(const dvt_engine *engine);
bool dvt_engine_may_queue(const dvt_engine *engine);

/* Waits for the engine's queued exchanges, so that what they use can go. */
davit_status dvt_engine_drain(dvt_engine *engine);

/* Whether a chain has been spoilt, and the error of one that has. */
bool dvt_engine_is_spoilt(const dvt_engine *engine);
davit_status dvt_chain_failure(const dvt_engine *engine);

/* Closes the links after the queued exchanges, so that no neighbour waits for this rank. */
void dvt_engine_close(dvt_engine *engine);

/* A caller's own part in its exchanges. Any member may be zero. */
typedef struct dvt_stages {
    /* These queue work that writes the pieces before they leave, and that reads them once they have
     * all arrived. The second must change nothing if `skip` points to a word that is not 0 by then.
     */
    davit_status (*before)(void *context, dvt_stream *stream);
    davit_status (*after)(void *context, const uint32_t *skip, dvt_stream *stream);
    void *context;
    int64_t *count; /* goes up with each exchange that is sent, also by a graph */
    uint64_t mark;  /* what else neighbours must agree on; it must also be in the key */
} dvt_stages;

/* Adds a word to a hash. */
static inline uint64_t dvt_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return (hash ^ hash >> 29) + 1;
}

/* Holds from the next dvt_engine_prepare() on, or from the one whose `list` calls it. Hooks must
 * not change while an exchange is open. */
void dvt_engine_stages(dvt_engine *engine, const dvt_stages *stages);

davit_status dvt_key_add(dvt_engine *engine, const void *data, size_t bytes);

/* Names an array that the exchange reads or writes. It checks that the view is sound, in bounds and
 * not on another device, orders the call against other streams, and keeps the array from being
 * freed until the finish. */
davit_status dvt_engine_use(dvt_place *place, dvt_engine *engine, const davit_view *view,
                            const char *what);

/* Does that, and adds the view to the key. Every piece must lie in a view that was added. */
davit_status dvt_key_add_view(dvt_engine *engine, const davit_view *view, const char *what);

/* Makes the key's pieces the ones of the next exchange. For a new key it calls `list`, which calls
 * the five after it. */
davit_status dvt_engine_prepare(dvt_engine *engine,
                                davit_status (*list)(dvt_engine *engine, const void *context),
                                const void *context);
davit_status dvt_engine_send(dvt_engine *engine, const dvt_piece *piece);
davit_status dvt_engine_receive(dvt_engine *engine, const dvt_piece *piece);

/* Receives a piece that changes sign, or is added to what is there. */
davit_status dvt_engine_receive_with(dvt_engine *engine, const dvt_piece *piece,
                                     const dvt_effect *effect);

/* Has the pack set each element of a view to the number or the bytes at `element`. */
davit_status dvt_engine_fill(dvt_engine *engine, const davit_view *view, const void *element);

/* Has the received pieces combined in the order of their ranks. There is at most one from each, and
 * all are one contiguous view that kernels reach, which may also be a piece that is sent. */
void dvt_engine_combine(dvt_engine *engine, davit_op op);

/* These run after the stream's earlier work. They return a failed `status`. Unless they are queued,
 * start waits for its stream, and the others leave their data complete. Start waits for no other
 * rank, and finish only for the neighbours' start; on a queued communicator, a start with more data
 * than ever before waits for the neighbours'. */
davit_status dvt_engine_run(dvt_engine *engine, davit_status status);
davit_status dvt_engine_start(dvt_engine *engine, davit_status status);
davit_status dvt_engine_finish(dvt_engine *engine, davit_stream handle);

/* Whether a mismatch has been reported, by a call or a wait, since this was last asked. */
bool dvt_engine_take_mismatch(dvt_engine *engine);

/* Whether a start has succeeded, and has had no finish. */
bool dvt_engine_is_open(const dvt_engine *engine);

#endif
