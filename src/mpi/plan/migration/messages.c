/* The three exchanges of a migration, as the engines see them. */
#include "mpi/plan/migration/migration.h"

/* A word goes to each neighbour, and one comes from each. The leavers' slots may follow. */
typedef struct traffic {
    const dvt_migration *plan;
    int64_t *words[DVT_WAYS];
    bool has_slots;
} traffic;

static davit_view slots_view(const dvt_migrating *job, int way, int64_t first, int64_t count)
{
    return dvt_words_view((way == DVT_SEND ? job->outbox : job->inbox) + first * job->slot_bytes,
                          count * job->slot_bytes / (int64_t)sizeof(int64_t));
}

static davit_status list_way(dvt_engine *engine, const traffic *t, int way)
{
    const dvt_migrating *job = &t->plan->job;
    davit_status (*add)(dvt_engine *, const dvt_piece *) =
        way == DVT_SEND ? dvt_engine_send : dvt_engine_receive;
    int64_t first = 0;

    for (int k = 0; k < job->neighbours; k++) {
        dvt_piece piece = {.rank = t->plan->front.ranks[k],
                           .view = dvt_words_view(t->words[way] + k, 1),
                           .wire = DAVIT_TYPE_INT64};

        DVT_TRY(add(engine, &piece));
        if (!t->has_slots)
            continue;

        const int64_t slots = job->room ? job->room : t->plan->slots[way][k];
        piece.view = slots_view(job, way, first, slots);
        DVT_TRY(add(engine, &piece));
        first += slots;
    }
    return DAVIT_SUCCESS;
}

static davit_status list(dvt_engine *engine, const void *context)
{
    DVT_TRY(list_way(engine, context, DVT_SEND));
    return list_way(engine, context, DVT_RECEIVE);
}

static davit_status prepare(dvt_engine *engine, const traffic *t, uint64_t mark)
{
    const dvt_migrating *job = &t->plan->job;

    dvt_engine_stages(engine, &(dvt_stages){.mark = mark});
    DVT_TRY(dvt_key_add(engine, &mark, sizeof mark));
    for (int way = 0; way < DVT_WAYS; way++) {
        const davit_view words = dvt_words_view(t->words[way], job->neighbours);

        DVT_TRY(dvt_key_add_view(engine, &words, "a buffer"));
        if (!t->has_slots)
            continue;

        const davit_view box =
            slots_view(job, way, 0, way == DVT_SEND ? job->out_slots : job->in_slots);
        DVT_TRY(dvt_key_add_view(engine, &box, "a buffer"));
        if (!job->room)
            DVT_TRY(dvt_key_add(engine, t->plan->slots[way],
                                (size_t)job->neighbours * sizeof(int64_t)));
    }
    return dvt_engine_prepare(engine, list, t);
}

static davit_status run(dvt_engine *engine, bool fails, const traffic *t, uint64_t mark,
                        davit_stream handle)
{
    const davit_status begun = dvt_engine_begin(engine, handle);

    if (fails)
        return dvt_engine_run(engine, dvt_failure_tell(&t->plan->failure));
    return dvt_engine_run(engine, begun ? begun : prepare(engine, t, mark));
}

static int64_t *row(const dvt_migration *plan, int which)
{
    return plan->job.ledger + dvt_row_at(&plan->job, which);
}

enum { SIZES = 1, RECEIPTS };

davit_status dvt_sizes_exchange(dvt_migration *plan, davit_stream handle)
{
    const traffic t = {plan, {plan->slots[DVT_SEND], plan->slots[DVT_RECEIVE]}, false};

    return run(plan->words, plan->failure.status != DAVIT_SUCCESS, &t, SIZES, handle);
}

/* An offer that arrives is its own receipt, and the engine unpacks all messages or none. */
davit_status dvt_leavers_exchange(dvt_migration *plan, davit_stream handle)
{
    const traffic t = {plan, {row(plan, DVT_ROW_OFFERS), row(plan, DVT_ROW_RECEIPTS_OUT)}, true};

    return run(plan->front.engine, plan->failure.status != DAVIT_SUCCESS, &t, plan->signature,
               handle);
}

davit_status dvt_receipts_exchange(dvt_migration *plan, davit_stream handle)
{
    const traffic t = {
        plan, {row(plan, DVT_ROW_RECEIPTS_OUT), row(plan, DVT_ROW_RECEIPTS_IN)}, false};

    return run(plan->words, false, &t, RECEIPTS, handle);
}

/* The last two rows of the plan's own ledger buffer are zeros, and a sink. */
davit_status dvt_receipts_refuse(dvt_migration *plan, davit_stream handle)
{
    int64_t *zeros = (int64_t *)plan->ledger.data + dvt_row_at(&plan->job, DVT_LEDGER_ROWS);
    const traffic t = {plan, {zeros, zeros + dvt_buckets(&plan->job)}, false};

    return run(plan->words, false, &t, RECEIPTS, handle);
}
