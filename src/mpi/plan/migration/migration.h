/* The migration plan, as its files share it. backend/move_migrate.h has the work on the device.
 *
 * A migration is up to three exchanges between neighbours:
 *
 *   sizes      the slots that each will send. A plan with a room needs none, and so no host.
 *   particles  copies of the leavers, and how many they are.
 *   receipts   whether those have been taken.
 *
 * The arrays change only after the last, and by what the receipts say. A rank that has failed, or
 * has heard of a failure, still sends receipts that are true. So no error of the first two
 * exchanges loses or doubles a particle, though only neighbours ever talk. */
#ifndef DVT_MPI_MIGRATION_H
#define DVT_MPI_MIGRATION_H

#include "core/copy/private.h"
#include "mpi/plan/plan.h"

enum { DVT_MIGRATION_CAUSE_BYTES = 384 };

/* The first failure of a call that has to go on. */
typedef struct dvt_first_failure {
    davit_status status;
    char cause[DVT_MIGRATION_CAUSE_BYTES];
} dvt_first_failure;

typedef struct dvt_migration {
    dvt_plan_base front; /* its engine carries the particles, and its ranks leave this one out */
    dvt_engine *words;   /* for sizes and receipts, since a channel suits one length of message */
    int device;
    bool components_first;

    dvt_buffer ranks, ledger; /* on the device */
    dvt_buffer sums, boxes;   /* they grow */
    int64_t *pinned;          /* for all that follows */
    int64_t *mirror;          /* of the ledger */
    int64_t *slots[DVT_WAYS]; /* for each neighbour, if there is no room */

    /* The present exchange, or the one whose arrivals are held. */
    dvt_migrating job;
    dvt_records fields; /* of dvt_particle_field */
    uint64_t signature; /* of their types and components */
    dvt_first_failure failure;
    bool holding;
    dvt_first_failure postponed; /* until the arrivals are collected */

    bool pending; /* work may be queued on `last` */
    davit_stream last;
    _Atomic int64_t needed_length, needed_room;
} dvt_migration;

/* What the caller gave. */
typedef struct dvt_particles {
    const davit_view *count;
    const davit_view *destinations; /* NULL when arrivals are collected */
    const davit_view *fields;
    int field_count;
} dvt_particles;

static inline davit_view dvt_words_view(void *data, int64_t count)
{
    return (davit_view){.data = data,
                        .type = DAVIT_TYPE_INT64,
                        .rank = 1,
                        .element_size = sizeof(int64_t),
                        .extent = {count},
                        .stride = {sizeof(int64_t)}};
}

/* arrays.c */

/* Checks the arrays, names them to `words`, which has begun, and describes them in the plan. */
davit_status dvt_particles_read(dvt_migration *plan, uint64_t *signature,
                                const dvt_particles *given);

/* Notes that queued work uses them. */
davit_status dvt_particles_use(const dvt_particles *given, dvt_stream *stream);

/* messages.c. The first two tell the neighbours of the plan's failure instead, if it has one. */

davit_status dvt_sizes_exchange(dvt_migration *plan, davit_stream handle);
davit_status dvt_leavers_exchange(dvt_migration *plan, davit_stream handle);
davit_status dvt_receipts_exchange(dvt_migration *plan, davit_stream handle);

/* Receipts which say that nothing was taken. */
davit_status dvt_receipts_refuse(dvt_migration *plan, davit_stream handle);

/* faults.c */

/* Says whether the status is a success. */
bool dvt_failure_note(dvt_first_failure *first, davit_status status);
davit_status dvt_failure_tell(const dvt_first_failure *first);

/* A dvt_watcher: the gravest fault that the passes have found, once. */
davit_status dvt_migration_ask(void *migration);

/* Has the waits for a stream ask that, also in each launch of a graph that is being recorded. */
davit_status dvt_migration_watch(dvt_migration *plan, dvt_stream *stream);

/* Has a stream follow the plan's queued work, or with NULL waits for that. */
davit_status dvt_migration_follow(dvt_migration *plan, dvt_stream *stream);

/* exchange.c */

davit_status dvt_migration_run(dvt_migration *plan, const dvt_particles *given, davit_stream on);
davit_status dvt_migration_collect(dvt_migration *plan, const dvt_particles *given,
                                   davit_stream on);

#endif
