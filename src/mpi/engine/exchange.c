/* The calls of an exchange: their stream, their two halves (send.c and receive.c), and their
 * verdict. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <stdio.h>

/* The call and its stream. */

static davit_status unfinished(void)
{
    return davit__fail(DAVIT_ERROR_STATE, "the plan's last exchange has not been finished");
}

bool dvt_engine_is_open(const dvt_engine *engine)
{
    return engine->begun || (engine->started && dvt_engine_is_well(engine));
}

/* NULL if that has been destroyed, which waits for it. */
static dvt_stream *last_stream(const dvt_engine *engine)
{
    dvt_stream *stream = NULL;

    davit__quiet_begin();
    davit__stream_find(&stream, engine->handle, engine->device);
    davit__quiet_end();
    return stream;
}

/* The exchanges of an engine share its buffers, so each comes after the last. */
davit_status dvt_engine_change_stream(dvt_engine *engine, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, engine->device));
    if (davit__stream_device(stream) != engine->device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the stream is on device %d, but the plan was made on device %d",
                           davit__stream_device(stream), engine->device);
    if (davit__stream_records(stream)) {
        engine->stream = stream;
        return DAVIT_SUCCESS;
    }

    dvt_stream *last = engine->pending && handle != engine->handle ? last_stream(engine) : NULL;
    if (last && davit__stream_follow(stream, last) != DAVIT_SUCCESS)
        DVT_TRY(dvt_engine_drain(engine));
    engine->handle = handle;
    engine->stream = stream;
    return DAVIT_SUCCESS;
}

/* Names the plan in traces, with the bytes that the schedule sends, unless that is NULL. */
static void describe(const dvt_engine *engine, const dvt_schedule *schedule)
{
    char name[24];
    size_t bytes = 0;

    if (!dvt_is_watched())
        return;
    for (size_t k = 0; schedule && k <= engine->link_count; k++)
        bytes += schedule->parts[k].sends.bytes;
    (void)snprintf(name, sizeof name, "plan %d", engine->plan);
    davit__watch_subject(engine->plan ? name : NULL, (int64_t)bytes);
}

davit_status dvt_engine_begin(dvt_engine *engine, davit_stream handle)
{
    if (dvt_engine_is_open(engine))
        return unfinished();
    engine->key_bytes = 0;
    engine->array_count = 0;
    engine->on_device = engine->managed = engine->pageable = false;
    engine->stream = NULL;
    /* A start that failed needs no finish, so that is made up for here. */
    if (engine->started && !engine->closing) {
        engine->stream = last_stream(engine);
        dvt_engine_finish_by_host(engine);
        engine->stream = NULL;
    }
    return dvt_engine_change_stream(engine, handle);
}

dvt_stream *dvt_engine_stream(const dvt_engine *engine)
{
    return engine->stream;
}

bool dvt_engine_may_queue(const dvt_engine *engine)
{
    return engine->comm->queued && engine->handle && !engine->blocking && !engine->pageable &&
           !davit__backend()->synchronous && !davit__setting(DVT_SETTING_BLOCKING);
}

davit_status dvt_engine_drain(dvt_engine *engine)
{
    dvt_stream *stream = engine->pending ? last_stream(engine) : NULL;
    const davit_status status = stream ? davit__stream_sync(stream) : DAVIT_SUCCESS;

    engine->pending = false;
    dvt_progress_withdraw(engine);
    return status;
}

/* Ends the host's part in a call that has queued work. */
static davit_status leave_queued(dvt_engine *engine)
{
    if (engine->array_count > 0)
        DVT_TRY(davit__ranges_use(engine->spans, engine->array_count, engine->stream));
    return engine->mode == DVT_STREAM_WAITS
               ? davit__stream_watch(engine->stream, dvt_fault_ask, engine->head)
               : DAVIT_SUCCESS;
}

/* The calls. */

static davit_view bytes_of(dvt_range span)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it was a pointer */
    return (davit_view){.data = (void *)span.start, .element_size = span.end - span.start};
}

static davit_status check(dvt_engine *engine)
{
    if (!dvt_mpi_running())
        return davit__fail(DAVIT_ERROR_MPI, "MPI has been finalized");
    if (dvt_engine_break(engine, dvt_comm_check(engine->comm)) != DAVIT_SUCCESS ||
        engine->breakage != DAVIT_SUCCESS) {
        dvt_engine_close(engine);
        return davit__fail(DAVIT_ERROR_STATE, "the plan has been given up after an error: %s",
                           engine->breakage_cause);
    }
    return DAVIT_SUCCESS;
}

/* The call's own failure, or else one that earlier queued work has left. A launch leaves that to
 * the wait, as a captured one does. */
static davit_status verdict(dvt_engine *engine)
{
    DVT_TRY(dvt_engine_breakage(engine));
    if (dvt_engine_is_well(engine) && engine->pending)
        dvt_engine_note(engine, leave_queued(engine));
    if (dvt_engine_is_well(engine) && !engine->replaying)
        dvt_engine_note(engine, dvt_fault_ask(engine->head));
    if (dvt_engine_is_well(engine) && !engine->handle)
        dvt_engine_note(engine, davit__stream_report(engine->stream));
    return dvt_engine_is_well(engine) ? DAVIT_SUCCESS
                                      : davit__fail(engine->failure, "%s", engine->cause);
}

davit_status dvt_engine_start(dvt_engine *engine, davit_status status)
{
    DVT_TRY(check(engine));
    if (dvt_engine_is_open(engine))
        return unfinished();
    if (davit__call_is_recorded())
        return status != DAVIT_SUCCESS ? status : dvt_engine_record(engine, true, false);
    describe(engine, status == DAVIT_SUCCESS ? engine->current : NULL);
    DVT_TRY(dvt_engine_give_up(engine, dvt_exchange_send(engine, status, false)));
    DVT_TRY(verdict(engine));
    for (size_t k = 0; k < engine->array_count; k++) {
        const davit_view array = bytes_of(engine->spans[k]);
        engine->holds[k] = davit__view_hold(&array);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_finish(dvt_engine *engine, davit_stream handle)
{
    DVT_TRY(check(engine));
    if (!engine->started && !engine->begun)
        return davit__fail(DAVIT_ERROR_STATE, "no exchange of the plan has been started");
    DVT_TRY(dvt_engine_change_stream(engine, handle));
    if (engine->begun || davit__call_is_recorded())
        return dvt_engine_record(engine, false, true);
    describe(engine, NULL);
    for (size_t k = 0; k < engine->array_count && !handle && dvt_engine_is_well(engine); k++) {
        const davit_view array = bytes_of(engine->spans[k]);
        dvt_engine_note(engine, davit__view_follow(&array, engine->stream));
    }
    dvt_exchange_receive(engine);

    const davit_status status = verdict(engine);
    dvt_engine_release_arrays(engine);
    return status;
}

davit_status dvt_engine_run(dvt_engine *engine, davit_status status)
{
    DVT_TRY(check(engine));
    if (dvt_engine_is_open(engine))
        return unfinished();
    if (davit__call_is_recorded())
        return status != DAVIT_SUCCESS ? status : dvt_engine_record(engine, true, true);
    describe(engine, status == DAVIT_SUCCESS ? engine->current : NULL);
    DVT_TRY(dvt_engine_give_up(engine, dvt_exchange_send(engine, status, true)));
    if (engine->started)
        dvt_engine_finish_by_host(engine);
    return verdict(engine);
}
