/* A migration's errors, and its work that is still queued. */
#include "mpi/plan/migration/migration.h"
#include <inttypes.h>
#include <stdio.h>

bool dvt_failure_note(dvt_first_failure *first, davit_status status)
{
    if (status != DAVIT_SUCCESS && first->status == DAVIT_SUCCESS) {
        first->status = status;
        (void)snprintf(first->cause, sizeof first->cause, "%s", davit__cause());
    }
    return status == DAVIT_SUCCESS;
}

davit_status dvt_failure_tell(const dvt_first_failure *first)
{
    return first->status ? davit__fail(first->status, "%s", first->cause) : DAVIT_SUCCESS;
}

static davit_status too_small(dvt_migration *plan, int64_t length, int64_t room)
{
    plan->needed_length = length;
    plan->needed_room = room;
    if (length > 0)
        return davit__fail(DAVIT_ERROR_TRUNCATED,
                           "the arrays need a length of %" PRId64
                           " to take the particles that arrive, which stay with their senders",
                           length);
    return davit__fail(DAVIT_ERROR_TRUNCATED,
                       "the plan needs a room of %" PRId64 " particles, and has %" PRId64
                       ": the rest stay on this rank",
                       room, plan->job.room);
}

davit_status dvt_migration_ask(void *migration)
{
    dvt_migration *plan = migration;
    bool found[DVT_MIGRATION_FAULTS];
    int64_t value[DVT_MIGRATION_FAULTS];

    for (int k = 0; k < DVT_MIGRATION_FAULTS; k++) {
        const int64_t word = __atomic_exchange_n(&plan->pinned[k], 0, __ATOMIC_ACQ_REL);

        found[k] = word != 0;
        value[k] = found[k] ? (word - 1) / 2 : 0;
    }
    if (found[DVT_FAULT_COUNT])
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "the count of a migration is %" PRId64
                           ", and not from 0 to the length of its arrays",
                           value[DVT_FAULT_COUNT]);
    if (found[DVT_FAULT_LENGTH] || found[DVT_FAULT_ROOM])
        return too_small(plan, value[DVT_FAULT_LENGTH], value[DVT_FAULT_ROOM]);
    if (found[DVT_FAULT_STRAY])
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "a particle's destination is %" PRId64
                           ", which is no neighbour in the plan: it stays on this rank",
                           value[DVT_FAULT_STRAY]);
    if (found[DVT_FAULT_REFUSED])
        return davit__fail(DAVIT_ERROR_REMOTE,
                           "rank %" PRId64 " has met an error or is full: the particles for it "
                           "stay on this rank",
                           value[DVT_FAULT_REFUSED]);
    return DAVIT_SUCCESS;
}

static davit_status watch(void *migration, dvt_stream *stream)
{
    dvt_migration *plan = migration;

    /* One stream stands for all of the plan's work. */
    const davit_status status = dvt_migration_follow(plan, stream);

    plan->pending = true;
    plan->last = davit__stream_handle(stream);
    return status ? status : davit__stream_watch(stream, dvt_migration_ask, plan);
}

static bool probe(void *migration, dvt_stream *stream,
                  uint64_t *variant) /* NOLINT(readability-non-const-parameter) */
{
    (void)migration;
    (void)stream;
    (void)variant;
    return true;
}

static davit_status capture(void *migration, dvt_stream *stream)
{
    (void)migration;
    (void)stream;
    return DAVIT_SUCCESS;
}

davit_status dvt_migration_watch(dvt_migration *plan, dvt_stream *stream)
{
    static const dvt_step_class class = {
        .run = watch, .probe = probe, .capture = capture, .launched = watch};

    return davit__call_is_recorded() ? davit__graph_add(stream, &class, plan) : watch(plan, stream);
}

davit_status dvt_migration_follow(dvt_migration *plan, dvt_stream *stream)
{
    dvt_stream *last = NULL; /* and so it stays if that has been destroyed, which waits for it */

    if (!plan->pending)
        return DAVIT_SUCCESS;
    davit__quiet_begin();
    davit__stream_find(&last, plan->last, plan->device);
    davit__quiet_end();
    if (!last || last == stream)
        return DAVIT_SUCCESS;
    return stream ? davit__stream_follow(stream, last) : davit__stream_sync(last);
}
