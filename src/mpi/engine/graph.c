/* Exchanges as steps of a graph.
 *
 * A step keeps its own schedule. At first, and wherever the host has a part, a launch makes the
 * ordinary call with it. Once that has been all the stream's work, the step's kernels are captured.
 * They take the exchange's number from the tally, and the graph has a variant for each parity.
 * A plan's own work around an exchange is recorded like any other. */
#include "core/copy/private.h"
#include "mpi/engine/link.h"

typedef struct dvt_recorded {
    dvt_engine *engine; /* NULL once that is destroyed */
    struct dvt_recorded *next;
    dvt_schedule *schedule; /* a finish shares its start's */
    bool sends, receives, finished;
    bool on_device, managed;
    bool guards; /* later work reads whether it has failed */
    int64_t *count;
    uint64_t number; /* in the launch that is being probed */
} recorded;

static void restore(const recorded *step)
{
    dvt_engine *engine = step->engine;

    engine->current = step->schedule;
    engine->on_device = step->on_device;
    engine->managed = step->managed;
    engine->pageable = false;
    engine->stages = (dvt_stages){.count = step->count};
}

/* The ordinary call. */

static davit_status send(const recorded *step, davit_stream handle, davit_status status)
{
    dvt_engine *engine = step->engine;

    if (dvt_engine_is_spoilt(engine))
        return dvt_chain_failure(engine);

    const davit_status begun = dvt_engine_begin(engine, handle);
    if (!dvt_engine_is_open(engine))
        restore(step);
    return (step->receives ? dvt_engine_run : dvt_engine_start)(engine, status ? status : begun);
}

static davit_status call(const recorded *step, const dvt_stream *stream, davit_status status)
{
    davit_stream handle = davit__stream_handle(stream);

    step->engine->replaying = true;
    status = step->sends ? send(step, handle, status) : dvt_engine_finish(step->engine, handle);
    step->engine->replaying = false;
    return status;
}

/* No neighbour may go on waiting for the chain's later steps. Those that are queued end first. */
static void abort_chain(dvt_engine *head)
{
    dvt_engine_close(head);
    for (dvt_engine *engine = head->follower; engine; engine = engine->follower)
        dvt_engine_close(engine);
    head->aborted = true;
}

static davit_status run(void *data, dvt_stream *stream)
{
    static const uint32_t well = 0;
    const recorded *step = data;
    dvt_engine *engine = step->engine;

    if (!engine)
        return davit__fail(DAVIT_ERROR_HANDLE,
                           "the graph uses a communicator that has been destroyed");
    if (!step->finished)
        return davit__fail(DAVIT_ERROR_STATE,
                           "the graph starts %s and does not finish it: record both in one graph",
                           engine->what);

    const davit_status status = call(step, stream, DAVIT_SUCCESS);
    if (status != DAVIT_SUCCESS && engine->chained)
        abort_chain(engine->head);
    if (status != DAVIT_SUCCESS || !step->guards || engine->tallied == engine->number)
        return status;
    return davit__upload(&engine->head->tally->failed, &well, sizeof well, stream);
}

/* The neighbours take this step, so it must fail for them too. Else they would wait, and then take
 * the next launch's data for this one's. */
static void omit(void *data, dvt_stream *stream, davit_status status, bool captured)
{
    const recorded *step = data;
    dvt_engine *engine = step->engine;

    if (!engine || !step->finished)
        return;
    if (engine->chained) {
        if (engine->comm->size > 1 || engine->link_count > 0)
            abort_chain(engine->head);
    } else if (captured && engine->link_count > 0) {
        dvt_engine_give_up(engine, status);
    } else if (step->sends || (engine->started && engine->current == step->schedule)) {
        call(step, stream, status);
    }
}

/* The captured one. */

static const dvt_binding *binding_of(const recorded *step)
{
    return &step->schedule->bindings[step->engine->link_count ? step->number % 2 : 0];
}

static bool is_ready(dvt_engine *engine)
{
    const dvt_fault *fault = engine->head->fault;

    if (engine->started || engine->begun || engine->closing || engine->breakage != DAVIT_SUCCESS ||
        dvt_comm_is_revoked(engine->comm))
        return false;
    /* A stream's own wait for a flag would keep its number in the graph. */
    return engine->link_count == 0 ||
           (fault && !dvt_flag_get(&fault->raised) && engine->tallied == engine->number &&
            !engine->shares_device && !dvt_engine_is_carried(engine));
}

static bool probe(void *data, dvt_stream *stream, uint64_t *variant)
{
    static atomic_uint_fast64_t rounds;
    static _Thread_local uint64_t round;
    recorded *step = data;
    dvt_engine *engine = step->engine;

    if (*variant == 0)
        round = ++rounds;
    *variant |= 1;
    if (!engine || !step->finished || !is_ready(engine))
        return false;
    if (engine->probe != round) {
        if (dvt_engine_change_stream(engine, davit__stream_handle(stream)) != DAVIT_SUCCESS)
            return false;
        engine->probe = round;
        engine->probed = engine->number;
    }
    engine->probed += step->sends ? DVT_ROUNDS : 0;
    step->number = engine->probed;
    restore(step);

    const dvt_binding *binding = binding_of(step);
    *variant = dvt_mix(dvt_mix(*variant, engine->epoch), (uintptr_t)binding) | 1;
    return binding->epoch == engine->epoch && (binding->uploaded || engine->link_count == 0) &&
           dvt_engine_would_queue(engine);
}

static davit_status capture(void *data, dvt_stream *stream)
{
    const recorded *step = data;
    dvt_engine *engine = step->engine;
    const dvt_binding *binding = binding_of(step);
    dvt_exchange exchange = {.ports = binding->ports,
                             .fold = binding->delivery.fold,
                             .own = binding->own,
                             .sends = step->sends,
                             .receives = step->receives,
                             .unattended = true};

    if (engine->link_count == 0) {
        if (step->sends)
            DVT_TRY(dvt_binding_pack(binding, engine, stream));
        return step->receives ? dvt_delivery_run(&binding->delivery, stream) : DAVIT_SUCCESS;
    }
    DVT_TRY(dvt_signals_make(&exchange.signals, engine));
    exchange.signals.ports = binding->uploaded;
    exchange.signals.number = DVT_ROUNDS;
    exchange.signals.relative = true;
    exchange.signals.hopeful = false;
    return davit__exchange_queue(&exchange, binding->pack, binding->delivery.batch, stream);
}

static davit_status launched(void *data, dvt_stream *stream)
{
    const recorded *step = data;
    dvt_engine *engine = step->engine;

    restore(step);
    engine->pending = true;
    if (step->sends)
        dvt_engine_count(engine);
    if (engine->link_count == 0)
        return DAVIT_SUCCESS;
    engine->mode = DVT_STREAM_WAITS;
    engine->tallied = engine->number;
    EACH_LINK (link, engine) {
        link->queued = link->number;
    }
    dvt_backlog_note(engine, step->sends, step->receives);

    /* The neighbours cannot be told of an exchange that is counted and then not launched. */
    davit_status status = step->sends ? dvt_progress_serve(engine) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS)
        status = davit__stream_watch(stream, dvt_fault_ask, engine->head);
    return dvt_engine_break(engine, status);
}

static void release(void *data)
{
    recorded *step = data;
    dvt_engine *engine = step->engine;

    if (engine) {
        recorded **place = &engine->recorded;

        while (*place != step)
            place = &(*place)->next;
        *place = step->next;
        if (engine->marked == step)
            engine->cue = (dvt_cue){0};
        if (engine->begun == step)
            engine->begun = NULL;
    }
    /* A start that has failed is wound up by the plan's next call, with its schedule. */
    if (engine && step->sends && engine->started && engine->current == step->schedule) {
        dvt_schedule_destroy(engine->fresh, NULL);
        engine->fresh = step->schedule;
    } else if (step->sends) {
        dvt_schedule_destroy(step->schedule, NULL);
    }
    davit__heap_free(step);
}

void dvt_steps_disown(dvt_engine *engine)
{
    for (recorded *step = engine->recorded; step; step = step->next)
        step->engine = NULL;
}

/* Recording. */

static davit_status add_step(recorded **added, dvt_engine *engine, bool sends, bool receives)
{
    static const dvt_step_class class = {run, probe, capture, launched, omit, release};
    recorded *step = *added = davit__heap_alloc(1, sizeof *step);

    if (!step)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *step = (recorded){.engine = engine,
                       .next = engine->recorded,
                       .schedule = sends ? engine->fresh : engine->begun->schedule,
                       .sends = sends,
                       .receives = receives,
                       .finished = receives,
                       .on_device = engine->on_device,
                       .managed = engine->managed,
                       .count = engine->stages.count};
    engine->recorded = step;
    if (sends)
        engine->fresh = NULL;
    return davit__graph_add(engine->stream, &class, step);
}

/* The word is made outside the recording, and is ready for any stream. */
static davit_status add_after(recorded *step, dvt_engine *engine)
{
    uint32_t *failed = NULL;
    dvt_stream *aside = NULL;

    if (!davit__backend()->synchronous && engine->link_count > 0) {
        const bool made = engine->head->tally;

        DVT_TRY(davit__stream_find(&aside, DAVIT_STREAM_DEFAULT, engine->device));
        DVT_TRY(dvt_failed_find(&failed, engine, aside));
        if (!made)
            DVT_TRY(davit__stream_sync(aside));
    }
    step->guards = failed != NULL;
    return engine->stages.after(engine->stages.context, failed, engine->stream);
}

davit_status dvt_engine_record(dvt_engine *engine, bool sends, bool receives)
{
    const dvt_stages *stages = &engine->stages;
    recorded *step = NULL;

    if (!sends && !(engine->begun && davit__graph_holds(engine->cue)))
        return davit__fail(DAVIT_ERROR_STATE,
                           "the start and the finish of %s must be recorded in the same graph, or "
                           "both in none",
                           engine->what);
    DVT_TRY(davit__graph_follow(engine->stream, engine->cue));
    if (sends && stages->before)
        DVT_TRY(stages->before(stages->context, engine->stream));
    DVT_TRY(add_step(&step, engine, sends, receives));
    if (receives && stages->after)
        DVT_TRY(add_after(step, engine));
    DVT_TRY(davit__graph_mark(&engine->cue, engine->stream));
    engine->marked = step;
    if (!sends)
        engine->begun->finished = true;
    engine->begun = receives ? NULL : step;
    return DAVIT_SUCCESS;
}
