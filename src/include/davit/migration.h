/* Migration: particles move to the ranks that they name. Part of davit_mpi.h. */
#ifndef DAVIT_MIGRATION_H
#define DAVIT_MIGRATION_H

#include "comm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_migration_handle *davit_migration;

/* Ranks must agree on these. */
typedef struct davit_migration_options {
    size_t size;
    /* With 0, messages are as long as they need to be, and so the host takes part in each exchange.
     * Else each has room for this many particles, and exchanges can be queued and recorded. */
    int64_t room;
    bool components_first; /* particles lie along a field's last axis, and not its first */
    char reserved[7];
} davit_migration_options;

/* Collective. Plans, on the current device, the migration of particles to the `neighbour_count`
 * ranks in `ranks`. They may repeat, and may hold this rank or MPI_PROC_NULL. Two ranks are
 * neighbours if either names the other. Release the plan with davit_migration_destroy().
 *
 * Without a room, an exchange sends each neighbour three messages, and keeps a copy of the
 * leavers and of the arrivals on the device. With one, it sends two, and keeps `room` particles
 * for each neighbour in both directions, and 8 bytes for each place of the arrays. Sorting takes
 * up to 17 MB more, the transport has buffers of its own, and each recorded exchange has its own
 * copy of the plan's.
 * Errors: DAVIT_ERROR_MISMATCH if ranks disagree about options. */
davit_status davit_migration_create(davit_migration *migration, davit_comm comm,
                                    int neighbour_count, const int *ranks,
                                    const davit_migration_options *options);

/* Collective over neighbours. Sends each of the first `count` particles of the fields to the rank
 * that `destinations` gives: this one, a neighbour, or MPI_PROC_NULL to drop it. `count` is a view
 * of one integer anywhere, and gets the new count. Both hold integers of 32 or 64 bits.
 *
 * Every field has the length of `destinations`, which may be one of them, along its particles'
 * axis. None is in pageable memory, unless the back end is the host's. Arrivals take the leavers'
 * places from the lowest up, in the order of their senders' ranks and of their places there, and
 * then go to the end. Places that are left go to the last particles, the very last first.
 *
 * After any of these errors, each particle is still on exactly one rank, and `count` is true:
 * DAVIT_ERROR_TRUNCATED if the arrays or the plan's room are too small, as davit_migration_needed()
 * tells; a plan without a room then holds the arrivals until davit_migration_collect().
 * DAVIT_ERROR_ARGUMENT for a destination that is no neighbour; DAVIT_ERROR_BOUNDS for a bad count;
 * DAVIT_ERROR_SHAPE; DAVIT_ERROR_TYPE; DAVIT_ERROR_POINTER; DAVIT_ERROR_DEVICE;
 * DAVIT_ERROR_MISMATCH if a neighbour's fields differ; DAVIT_ERROR_REMOTE; DAVIT_ERROR_STATE while
 * arrivals are held, or if a plan without a room is recorded.
 *
 * A particle whose destination is no neighbour stays, the others move, and the neighbours
 * succeed. A rank with a bad array or count, or too little memory, keeps its particles, and its
 * neighbours keep those for it and get DAVIT_ERROR_REMOTE. A rank that hears of a failure may
 * refuse its other neighbours' particles too, which then get the same. */
davit_status davit_migration_exchange(davit_migration migration, const davit_view *count,
                                      const davit_view *destinations, const davit_view *fields,
                                      int field_count, davit_stream stream);

/* What the plan's last DAVIT_ERROR_TRUNCATED has asked for: the length of the arrays, and the room.
 * Each is 0 if there was enough of it. `room` may be NULL. Not collective. */
davit_status davit_migration_needed(int64_t *length, int64_t *room, davit_migration migration);

/* Completes an exchange whose arrivals are held, as if they had fitted. The fields are that
 * exchange's, made longer with their particles kept. Not collective, and never queued.
 * Errors: DAVIT_ERROR_STATE if nothing is held. The arrivals stay held after DAVIT_ERROR_TRUNCATED
 * or a bad argument. Any further error of the exchange is given here, once it is complete. */
davit_status davit_migration_collect(davit_migration migration, const davit_view *count,
                                     const davit_view *fields, int field_count,
                                     davit_stream stream);

/* The transport to a rank, as davit_gs_query() gives it. Not collective. */
davit_status davit_migration_query(davit_transport_info *info, davit_migration migration, int rank);

/* Collective over neighbours. Waits for the queued exchanges, and releases the plan even if it
 * fails. Errors: those of queued exchanges that nobody has had; DAVIT_ERROR_STATE if arrivals were
 * held. */
davit_status davit_migration_destroy(davit_migration migration);

#ifdef __cplusplus
}
#endif

#endif
