/* One migration, from the caller's arrays to the new count. migration.h explains the protocol. */
#include "core/interop.h"
#include "mpi/plan/migration/migration.h"
#include <inttypes.h>

enum {
    LEAST_TILE = 32,      /* particles */
    MOST_TILES = 1 << 16, /* threads enough for any GPU */
    MOST_SUMS = 1 << 21,  /* so that many neighbours take no more memory than this */
    SPARE_SLOTS = 16,
    BOX_ALIGNMENT = 256
};

typedef struct call {
    dvt_migration *plan;
    dvt_particles given;
    davit_stream handle;
    dvt_stream *stream;
    bool queued; /* or recorded */
} call;

static davit_status run_pass(const call *c, dvt_migration_pass pass)
{
    dvt_migrating *job = &c->plan->job;
    const dvt_records *fields = &c->plan->fields;

    job->pass = (int32_t)pass;
    job->field_count = 0;
    if (dvt_pass_most_items(job) == 0)
        return DAVIT_SUCCESS;
    if (pass != DVT_PASS_PACK && pass != DVT_PASS_FILL)
        return davit__migrate(job, c->stream);
    for (size_t first = 0; first < fields->count; first += DVT_PASS_FIELDS) {
        const size_t rest = fields->count - first;

        job->field_count = rest < DVT_PASS_FIELDS ? (int32_t)rest : DVT_PASS_FIELDS;
        memcpy(job->fields, (const dvt_particle_field *)fields->at + first,
               (size_t)job->field_count * sizeof *job->fields);
        DVT_TRY(davit__migrate(job, c->stream));
    }
    return DAVIT_SUCCESS;
}

/* The graph keeps what a recorded call frees. */
static davit_status provide(void *pointer, dvt_buffer *buffer, int64_t bytes, const call *c)
{
    const int device = c->plan->device;
    void *data = NULL;

    if (davit__call_is_recorded()) {
        DVT_TRY(davit__buffer_alloc(&data, (size_t)bytes, DAVIT_MEMORY_DEVICE, device, "MPI buffer",
                                    c->stream));
        davit__buffer_free(data, c->stream);
    } else {
        if (buffer->bytes < (size_t)bytes) {
            DVT_TRY(davit__stream_sync(c->stream));
            dvt_buffer_free(buffer);
            DVT_TRY(dvt_buffer_alloc(buffer, (size_t)(bytes + (c->plan->job.room ? 0 : bytes / 4)),
                                     DAVIT_MEMORY_DEVICE, device));
        }
        data = buffer->data;
    }
    memcpy(pointer, (const void *)&data, sizeof data);
    return DAVIT_SUCCESS;
}

static int64_t choose_tiles(const dvt_migrating *job)
{
    const int64_t affordable = MOST_SUMS / dvt_buckets(job) + 1;
    const int64_t most = affordable < MOST_TILES ? affordable : MOST_TILES;
    const int64_t wanted = job->length / LEAST_TILE + 1;

    if (davit__backend()->synchronous)
        return 1;
    return wanted < most ? wanted : most;
}

static davit_status count_leavers(const call *c)
{
    dvt_migration *plan = c->plan;
    dvt_migrating *job = &plan->job;

    job->tiles = choose_tiles(job);
    DVT_TRY(provide((void *)&job->ledger, &plan->ledger, 8 * dvt_row_at(job, DVT_LEDGER_ROWS), c));
    DVT_TRY(provide((void *)&job->sums, &plan->sums, 8 * dvt_sum_words(job), c));

    const davit_view old = dvt_words_view(job->ledger + DVT_OLD_COUNT, 1);
    DVT_TRY(davit__copy_queue(&old, c->given.count, c->stream));
    DVT_TRY(run_pass(c, DVT_PASS_COUNT));
    DVT_TRY(run_pass(c, DVT_PASS_SUM_TILES));
    return run_pass(c, DVT_PASS_SUM_GROUPS);
}

/* Brings the ledger's first words to the host. */
static davit_status look(const call *c, int64_t words)
{
    DVT_TRY(
        davit__memcpy_queue(c->plan->mirror, c->plan->job.ledger, 8 * (size_t)words, c->stream));
    return davit__stream_sync(c->stream);
}

/* Sizes change seldom, so that the engine finds its schedule again. */
static davit_status choose_sizes(const call *c)
{
    dvt_migration *plan = c->plan;
    dvt_migrating *job = &plan->job;
    const int64_t *totals = plan->mirror + dvt_row_at(job, DVT_ROW_TOTALS);

    DVT_TRY(look(c, dvt_row_at(job, DVT_ROW_TOTALS + 1)));

    const int64_t count = plan->mirror[DVT_OLD_COUNT];
    if (count < 0 || count > job->length)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "count is %" PRId64 ", but the arrays have a length of %" PRId64, count,
                           job->length);
    job->most_holes = totals[job->neighbours];
    for (int k = 0; k < job->neighbours; k++) {
        int64_t *slots = &plan->slots[DVT_SEND][k];

        if (totals[k] > *slots || totals[k] + SPARE_SLOTS < *slots / 3)
            *slots = totals[k] + totals[k] / 4 + SPARE_SLOTS;
        job->most_holes += totals[k];
    }
    return DAVIT_SUCCESS;
}

static davit_status number_slots(const call *c)
{
    dvt_migration *plan = c->plan;
    dvt_migrating *job = &plan->job;
    const int64_t outbox = dvt_row_at(job, DVT_ROW_OUTBOX);
    const int64_t inbox = dvt_row_at(job, DVT_ROW_INBOX);

    job->out_slots = job->in_slots = job->room * job->neighbours;
    if (job->room > 0) {
        job->most_holes = job->length;
        return DAVIT_SUCCESS;
    }
    for (int k = 0; k < job->neighbours; k++) {
        plan->mirror[outbox + k] = job->out_slots;
        plan->mirror[inbox + k] = job->in_slots;
        job->out_slots += plan->slots[DVT_SEND][k];
        job->in_slots += plan->slots[DVT_RECEIVE][k];
    }
    return davit__memcpy_queue(job->ledger + outbox, plan->mirror + outbox,
                               16 * (size_t)dvt_buckets(job), c->stream);
}

static int64_t aligned(int64_t bytes)
{
    return (bytes / BOX_ALIGNMENT + 1) * BOX_ALIGNMENT;
}

/* The boxes come first, since their addresses are in the engine's key. */
static davit_status pack_leavers(const call *c)
{
    dvt_migrating *job = &c->plan->job;

    DVT_TRY(number_slots(c));
    if (job->out_slots + job->in_slots > INT64_MAX / 8 / (job->slot_bytes + 8) ||
        job->most_holes > INT64_MAX / 64)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "the messages do not fit in 63 bits");

    const int64_t inbox = aligned(job->out_slots * job->slot_bytes);
    const int64_t lists = inbox + aligned(job->in_slots * job->slot_bytes);
    DVT_TRY(provide((void *)&job->outbox, &c->plan->boxes,
                    lists + 8 * (job->out_slots + job->most_holes + 1), c));
    job->inbox = job->outbox + inbox;
    job->leavers = (int64_t *)(job->outbox + lists);
    job->holes = job->leavers + job->out_slots;
    DVT_TRY(run_pass(c, DVT_PASS_LIST));
    return run_pass(c, DVT_PASS_PACK);
}

static davit_status hold(dvt_migration *plan)
{
    plan->holding = true;
    plan->needed_length = plan->mirror[DVT_NEW_COUNT];
    plan->needed_room = 0;
    return davit__fail(DAVIT_ERROR_TRUNCATED,
                       "the arrays need a length of %" PRId64 ", and have %" PRId64
                       ": make them longer, and call davit_migration_collect",
                       plan->mirror[DVT_NEW_COUNT], plan->job.length);
}

static davit_status give_count(const call *c, int64_t *ledger)
{
    const davit_view count = dvt_words_view(ledger + DVT_NEW_COUNT, 1);

    return davit__copy_queue(c->given.count, &count, c->stream);
}

static davit_status take_arrivals(const call *c)
{
    dvt_migration *plan = c->plan;

    DVT_TRY(run_pass(c, DVT_PASS_SETTLE));
    DVT_TRY(run_pass(c, DVT_PASS_FILL));
    if (plan->job.room > 0)
        return give_count(c, plan->job.ledger);
    DVT_TRY(look(c, DVT_LEDGER_HEAD));
    plan->holding = plan->mirror[DVT_NEW_COUNT] > plan->job.length;
    return plan->holding ? DAVIT_SUCCESS : give_count(c, plan->mirror);
}

/* The exchanges are made whatever has failed, and the passes follow what those have really done. */
static void migrate(const call *c)
{
    dvt_migration *plan = c->plan;
    dvt_first_failure *first = &plan->failure;
    const bool bounded = plan->job.room > 0;

    if (!first->status && dvt_failure_note(first, count_leavers(c)) && !bounded)
        dvt_failure_note(first, choose_sizes(c));
    if (!bounded)
        dvt_failure_note(first, dvt_sizes_exchange(plan, c->handle));

    const bool packed = !first->status && dvt_failure_note(first, pack_leavers(c));
    dvt_failure_note(first, dvt_leavers_exchange(plan, c->handle));
    if (first->status && davit__call_is_recorded())
        return;
    if (!packed) {
        dvt_failure_note(first, dvt_receipts_refuse(plan, c->handle));
        return;
    }

    const bool judged = !bounded || dvt_failure_note(first, run_pass(c, DVT_PASS_JUDGE));
    dvt_failure_note(first,
                     (judged ? dvt_receipts_exchange : dvt_receipts_refuse)(plan, c->handle));

    const davit_status status = judged ? take_arrivals(c) : first->status;
    if (status != DAVIT_SUCCESS) {
        dvt_first_failure last = {0};

        dvt_failure_note(&last, status);
        first->status = DAVIT_SUCCESS;
        dvt_failure_note(first,
                         davit__fail(status, "particles may have been lost: %s", last.cause));
    }
}

static davit_status begin(call *c)
{
    dvt_migration *plan = c->plan;

    DVT_TRY(dvt_engine_begin(plan->words, c->handle));
    c->stream = dvt_engine_stream(plan->words);
    if (!davit__call_is_recorded())
        return dvt_migration_follow(plan, c->stream);
    if (plan->job.room == 0)
        return davit__fail(DAVIT_ERROR_STATE,
                           "a graph cannot hold a migration whose messages vary in length: give "
                           "davit_migration_create a room");
    return davit__graph_need(plan->front.class, plan->front.handle);
}

static davit_status translate(dvt_particles *given)
{
    DVT_TRY(davit__views_translate(&given->count, 1, "count"));
    DVT_TRY(davit__views_translate(&given->destinations, 1, "destinations"));
    return davit__views_translate(&given->fields, given->field_count, "a field");
}

static davit_status read_arguments(call *c)
{
    dvt_migration *plan = c->plan;
    const davit_view *destinations = c->given.destinations;

    DVT_TRY(begin(c));
    if (plan->holding)
        return davit__fail(DAVIT_ERROR_STATE, "the plan holds particles that did not fit: call "
                                              "davit_migration_collect first");
    DVT_NEED(destinations);
    DVT_TRY(translate(&c->given));
    DVT_TRY(dvt_particles_read(plan, &plan->signature, &c->given));
    c->queued = davit__call_is_recorded() || dvt_engine_may_queue(plan->words);
    return DAVIT_SUCCESS;
}

static void conclude(const call *c)
{
    dvt_migration *plan = c->plan;
    dvt_first_failure *first = &plan->failure;

    if (c->queued && !first->status) {
        if (!davit__call_is_recorded())
            dvt_failure_note(first, dvt_particles_use(&c->given, c->stream));
        dvt_failure_note(first, dvt_migration_watch(plan, c->stream));
    } else if (c->stream && !davit__call_is_recorded()) {
        plan->pending = false;
        dvt_failure_note(first, davit__stream_sync(c->stream));
        dvt_failure_note(first, davit__stream_report(c->stream));
        dvt_failure_note(first, dvt_migration_ask(plan));
    }
}

davit_status dvt_migration_run(dvt_migration *plan, const dvt_particles *given, davit_stream on)
{
    call c = {.plan = plan, .given = *given, .handle = davit__stream_given(on)};
    const bool held = plan->holding;

    plan->failure.status = DAVIT_SUCCESS;
    if (!dvt_failure_note(&plan->failure, read_arguments(&c)) && davit__call_is_recorded())
        return plan->failure.status;
    if (!c.stream)
        c.handle = NULL; /* the neighbours still have to hear */
    migrate(&c);
    conclude(&c);
    if (held || !plan->holding)
        return dvt_failure_tell(&plan->failure);
    plan->postponed = plan->failure;
    return hold(plan);
}

davit_status dvt_migration_collect(dvt_migration *plan, const dvt_particles *given, davit_stream on)
{
    call c = {.plan = plan, .given = *given, .handle = on};
    uint64_t signature = 0;

    DVT_TRY(davit__stream_given_now(&c.handle));
    if (!plan->holding)
        return davit__fail(DAVIT_ERROR_STATE, "the plan holds no particles");
    DVT_TRY(begin(&c));
    DVT_TRY(translate(&c.given));
    DVT_TRY(dvt_particles_read(plan, &signature, &c.given));
    if (signature != plan->signature)
        return davit__fail(DAVIT_ERROR_TYPE, "the fields differ from those of the exchange in "
                                             "number, type or components");
    if (plan->mirror[DVT_NEW_COUNT] > plan->job.length)
        return hold(plan);
    DVT_TRY(run_pass(&c, DVT_PASS_FILL));
    DVT_TRY(give_count(&c, plan->mirror));
    DVT_TRY(davit__stream_sync(c.stream));
    plan->holding = false;
    return dvt_failure_tell(&plan->postponed);
}
