/* The calls of a migration plan. */
#include "mpi/plan/migration/migration.h"
#include <inttypes.h>

#define MOST_ROOM (INT64_C(1) << 31)

static davit_status empty(void *object)
{
    dvt_migration *plan = object;
    dvt_first_failure first = {0};

    if (plan->holding)
        dvt_failure_note(&first,
                         davit__fail(DAVIT_ERROR_STATE, "the plan held particles that did not fit, "
                                                        "and they are now lost"));
    /* The engines end any wait for a neighbour, so they come before the stream. */
    dvt_failure_note(&first, dvt_plan_close(&plan->front));
    dvt_failure_note(&first, dvt_engine_destroy(plan->words));
    dvt_failure_note(&first, dvt_migration_follow(plan, NULL));
    davit__unwatch(plan);
    if (plan->pinned)
        dvt_failure_note(&first, dvt_migration_ask(plan));
    dvt_buffer_free(&plan->ranks);
    dvt_buffer_free(&plan->ledger);
    dvt_buffer_free(&plan->sums);
    dvt_buffer_free(&plan->boxes);
    davit__buffer_free(plan->pinned, NULL);
    dvt_records_free(&plan->fields);
    return dvt_failure_tell(&first);
}

static void abandon(void *plan)
{
    dvt_plan_destroy(plan, empty);
}

static const dvt_class migration_class = {"migration plan", abandon};

static void *find(davit_migration migration)
{
    return davit__handle_get(&migration_class, migration);
}

static davit_status read_plan(dvt_migration *plan, const davit_migration *migration,
                              int neighbour_count, const int *ranks,
                              const davit_migration_options *given)
{
    const dvt_comm *comm = plan->front.comm;
    davit_migration_options options;

    DVT_NEED(migration);
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    if (options.room < 0 || options.room > MOST_ROOM)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "room is %" PRId64 ", and not from 0 to %" PRId64,
                           options.room, MOST_ROOM);
    plan->job.room = options.room;
    plan->components_first = options.components_first;
    if (neighbour_count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "neighbour_count is %d, which is negative",
                           neighbour_count);
    if (neighbour_count > 0)
        DVT_NEED(ranks);
    for (int k = 0; k < neighbour_count; k++) {
        if (ranks[k] == MPI_PROC_NULL || ranks[k] == comm->rank)
            continue;
        if (ranks[k] < 0 || ranks[k] >= comm->size)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no rank %d among %d", ranks[k],
                               comm->size);
        DVT_TRY(dvt_plan_add(&plan->front, ranks[k]));
    }
    return DAVIT_SUCCESS;
}

static davit_status agree_on(const dvt_migration *plan, davit_status status)
{
    const dvt_term terms[] = {{"room", plan->job.room},
                              {"components_first", plan->components_first}};

    return dvt_agree(plan->front.comm, status, terms, sizeof terms / sizeof *terms);
}

/* Collective. Adds the ranks that have named this one. */
static davit_status make_mutual(dvt_plan_base *front)
{
    dvt_records named = DVT_RECORDS(int64_t);
    dvt_records heard = DVT_RECORDS(int64_t);

    for (size_t k = 0; k < front->count; k++)
        DVT_RECORDS_ADD(&named, int64_t, front->ranks[k]);

    davit_status status = dvt_records_post(&heard, front->comm, DAVIT_SUCCESS, &named);
    for (size_t k = 0; k < heard.count && status == DAVIT_SUCCESS; k++)
        status = dvt_plan_add(front, (int)((const int64_t *)heard.at)[k]);
    dvt_records_free(&heard);
    return status;
}

/* The ledger has two more rows, for dvt_receipts_refuse(). */
static davit_status provide(dvt_migration *plan)
{
    dvt_migrating *job = &plan->job;

    job->neighbours = (int32_t)plan->front.count;
    job->own_rank = plan->front.comm->rank;
    job->no_rank = MPI_PROC_NULL;

    const size_t words = (size_t)dvt_row_at(job, DVT_LEDGER_ROWS + 2);
    const size_t pinned = 8 * (DVT_MIGRATION_FAULTS + words + DVT_WAYS * plan->front.count);
    DVT_TRY(davit__buffer_alloc((void **)&plan->pinned, pinned, DAVIT_MEMORY_PINNED, plan->device,
                                "MPI buffer", NULL));
    job->faults = memset(plan->pinned, 0, pinned);
    plan->mirror = plan->pinned + DVT_MIGRATION_FAULTS;
    plan->slots[DVT_SEND] = plan->mirror + words;
    plan->slots[DVT_RECEIVE] = plan->slots[DVT_SEND] + plan->front.count;

    DVT_TRY(dvt_buffer_alloc(&plan->ledger, 8 * words, DAVIT_MEMORY_DEVICE, plan->device));
    job->ledger = (int64_t *)plan->ledger.data;
    DVT_TRY(davit__upload_aside(job->ledger, plan->mirror, 8 * words, plan->device));
    if (job->neighbours == 0)
        return DAVIT_SUCCESS;

    const size_t bytes = plan->front.count * sizeof *job->ranks;
    DVT_TRY(dvt_buffer_alloc(&plan->ranks, bytes, DAVIT_MEMORY_DEVICE, plan->device));
    job->ranks = (const int32_t *)plan->ranks.data;
    return davit__upload_aside(plan->ranks.data, plan->front.ranks, bytes, plan->device);
}

/* Receipts must get through when memory has run out, so they are bound now, to both inboxes. */
static davit_status bind_receipts(dvt_migration *plan)
{
    dvt_first_failure first = {0};

    for (int k = 0; k < 5; k++)
        dvt_failure_note(&first, (k < 3 ? dvt_receipts_exchange : dvt_receipts_refuse)(plan, NULL));
    return dvt_agree(plan->front.comm, dvt_failure_tell(&first), NULL, 0);
}

static davit_status open_plan(void **handle, dvt_migration *draft)
{
    davit_status status = make_mutual(&draft->front);
    const dvt_engine_options options = {.what = "a migration",
                                        .ranks = draft->front.ranks,
                                        .count = draft->front.count,
                                        .blocking = draft->job.room == 0};

    if (status == DAVIT_SUCCESS)
        status = provide(draft);
    DVT_TRY(dvt_engine_create(&draft->words, draft->front.comm, status, &options));
    DVT_TRY(bind_receipts(draft));
    return dvt_plan_open(handle, &migration_class, &draft->front, sizeof *draft, options.what);
}

static davit_status create(davit_migration *migration, davit_comm comm, int neighbour_count,
                           const int *ranks, const davit_migration_options *options)
{
    dvt_migration draft = {.fields = DVT_RECORDS(dvt_particle_field),
                           .device = davit__device_current()};
    dvt_first_failure first = {0};
    void *handle = NULL;

    DVT_TRY(dvt_comm_find(&draft.front.comm, comm));

    const davit_status read = read_plan(&draft, migration, neighbour_count, ranks, options);
    if (dvt_failure_note(&first, agree_on(&draft, read)))
        dvt_failure_note(&first, open_plan(&handle, &draft));
    if (handle && migration)
        *migration = handle;
    else
        empty(&draft);
    return dvt_failure_tell(&first);
}

davit_status davit_migration_create(davit_migration *migration, davit_comm comm,
                                    int neighbour_count, const int *ranks,
                                    const davit_migration_options *options)
{
    return DVT_CALL(create(migration, comm, neighbour_count, ranks, options),
                    "comm=%p, neighbour_count=%d", (void *)comm, neighbour_count);
}

static davit_status on_particles(__typeof__(dvt_migration_run) *work, dvt_migration *plan,
                                 const dvt_particles *given, davit_stream stream)
{
    return plan ? work(plan, given, stream) : DAVIT_ERROR_HANDLE;
}

davit_status davit_migration_exchange(davit_migration migration, const davit_view *count,
                                      const davit_view *destinations, const davit_view *fields,
                                      int field_count, davit_stream stream)
{
    const dvt_particles given = {count, destinations, fields, field_count};

    return DVT_CALL(on_particles(dvt_migration_run, find(migration), &given, stream),
                    "migration=%p, field_count=%d, stream=%p", (void *)migration, field_count,
                    (void *)stream);
}

davit_status davit_migration_collect(davit_migration migration, const davit_view *count,
                                     const davit_view *fields, int field_count, davit_stream stream)
{
    const dvt_particles given = {count, NULL, fields, field_count};

    return DVT_CALL(on_particles(dvt_migration_collect, find(migration), &given, stream),
                    "migration=%p, field_count=%d, stream=%p", (void *)migration, field_count,
                    (void *)stream);
}

static davit_status needed(int64_t *length, int64_t *room, const dvt_migration *plan)
{
    if (!plan)
        return DAVIT_ERROR_HANDLE;
    DVT_NEED(length);
    *length = plan->needed_length;
    if (room)
        *room = plan->needed_room;
    return DAVIT_SUCCESS;
}

davit_status davit_migration_needed(int64_t *length, int64_t *room, davit_migration migration)
{
    return DVT_CALL(needed(length, room, find(migration)), "migration=%p", (void *)migration);
}

davit_status davit_migration_query(davit_transport_info *info, davit_migration migration, int rank)
{
    return DVT_CALL(dvt_plan_query(info, find(migration), rank), "migration=%p, rank=%d",
                    (void *)migration, rank);
}

davit_status davit_migration_destroy(davit_migration migration)
{
    return DVT_CALL(dvt_plan_destroy(davit__handle_take(&migration_class, migration), empty),
                    "migration=%p", (void *)migration);
}
