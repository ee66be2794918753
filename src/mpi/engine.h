/* The exchange engine, as its front ends see it.
 *
 * A front end names its neighbours once, and for each exchange lists the pieces that leave and
 * arrive. The engine packs all that leaves in one kernel, sends one message a neighbour over that
 * neighbour's transport, and unpacks in one kernel. Between two ranks, the nth piece that one
 * sends is the nth that the other receives. No piece may overlap one that is received.
 *
 * An exchange is: dvt_key_clear(), dvt_key_add() and dvt_key_add_view() for all that shapes the
 * pieces, then dvt_engine_prepare(), then dvt_engine_run() or start and finish. The pieces are
 * listed only for a key that is new, so a warm exchange plans and allocates nothing. A front end
 * that fails on the way must still call run or start, with its status, to tell the neighbours.
 */
#ifndef DVT_MPI_ENGINE_H
#define DVT_MPI_ENGINE_H

#include "mpi/comm.h"

typedef struct dvt_engine dvt_engine;

typedef struct dvt_piece {
    int rank; /* a neighbour, or this rank */
    davit_view view;
    davit_type wire; /* the type in which it travels: view.type, or another to convert to */
    bool flat;       /* the two ends need only agree on the count, and not on the shape */
} dvt_piece;

/* Collective: ends in dvt_agree(), so it fails everywhere if `status` is a failure anywhere.
 * `ranks` may repeat and may hold this rank or MPI_PROC_NULL; the relation must be symmetric.
 * `what` is static text such as "a halo exchange". The engine belongs to the current device. */
davit_status dvt_engine_create(dvt_engine **engine, dvt_comm *comm, davit_status status,
                               const int *ranks, size_t count, const char *what);

/* With `together` it is collective over neighbours; without, it is for davit_finalize(). The engine
 * is gone whatever the status. Takes NULL. */
davit_status dvt_engine_destroy(dvt_engine *engine, bool together);

int dvt_engine_device(const dvt_engine *engine);

/* The stream for a user's handle, which must be on the engine's device. */
davit_status dvt_engine_stream(dvt_stream **stream, const dvt_engine *engine, davit_stream handle);

/* The transport to a rank now, after any fallback. `info` is the user's. */
davit_status dvt_engine_query(davit_transport_info *info, const dvt_engine *engine, int rank);

/* A front end's own part in its exchanges. Any member may be zero. */
typedef struct dvt_stages {
    /* These queue work that writes the pieces before they leave, and that reads them once they have
     * all arrived. It shares the engine's waits, which are dear where ranks share a device. */
    davit_status (*before)(void *context, dvt_stream *stream);
    davit_status (*after)(void *context, dvt_stream *stream);
    void *context;
    uint64_t mark; /* what else neighbours must agree on; it must also be in the key */
} dvt_stages;

/* Holds from the next dvt_engine_prepare() on, or from the one whose `list` calls it. Hooks must
 * not change while an exchange is open. */
void dvt_engine_stages(dvt_engine *engine, const dvt_stages *stages);

void dvt_key_clear(dvt_engine *engine);
davit_status dvt_key_add(dvt_engine *engine, const void *data, size_t bytes);

/* Names an array that the exchange reads or writes. It checks that the view is sound, in bounds and
 * not on another device, and keeps the array from being freed until the finish. */
davit_status dvt_engine_use(dvt_place *place, dvt_engine *engine, const davit_view *view,
                            const char *what);

/* Does that, and adds the view to the key. Every piece must lie in a view that was added. */
davit_status dvt_key_add_view(dvt_engine *engine, const davit_view *view, const char *what);

/* Makes the key's pieces the ones of the next exchange. For a new key it calls `list`, which calls
 * dvt_engine_send() and dvt_engine_receive(). DAVIT_ERROR_STATE while an exchange is unfinished. */
davit_status dvt_engine_prepare(dvt_engine *engine,
                                davit_status (*list)(dvt_engine *engine, const void *context),
                                const void *context);
davit_status dvt_engine_send(dvt_engine *engine, const dvt_piece *piece);
davit_status dvt_engine_receive(dvt_engine *engine, const dvt_piece *piece);

/* These run after the stream's earlier work and leave it idle. `stream` is ignored with a failed
 * `status`, which they return. Only run may write straight into a neighbour's memory. Start waits
 * for no rank, and finish only for the neighbours' start. */
davit_status dvt_engine_run(dvt_engine *engine, davit_status status, dvt_stream *stream);
davit_status dvt_engine_start(dvt_engine *engine, davit_status status, dvt_stream *stream);
davit_status dvt_engine_finish(dvt_engine *engine, davit_stream handle);

#endif
