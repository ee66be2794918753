/* One exchange, from the call to the unpack. link.h explains the protocol.
 *
 * A rank that fails goes through every step all the same, without data, so that its neighbours hear
 * of it and the next exchange is in step. Only a breakage returns early, and closes the links. */
#include "core/copy/private.h"
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <sched.h>
#include <stdio.h>

/* A look at the stream costs as much as many at a flag, and is needed only to learn of a fault. */
enum { POLLS_A_QUERY = 128 };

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
    for (size_t k = 0; k < engine->array_count; k++)
        DVT_TRY(davit__view_use(&engine->arrays[k].view, engine->stream));
    return engine->mode == DVT_STREAM_WAITS
               ? davit__stream_watch(engine->stream, dvt_fault_ask, engine->head)
               : DAVIT_SUCCESS;
}

/* Waiting on the host. */

/* Each link is `ready` once the peer's message of its number has come, if not before. */
static davit_status await(dvt_engine *engine,
                          davit_status (*ready)(bool *holds, dvt_engine *, dvt_link *))
{
    dvt_waiter waiter = {.comm = engine->comm, .what = engine->what};

    for (bool all = false, report = false; !all; report = !all && dvt_waiter_turn(&waiter)) {
        all = true;
        EACH_LINK (link, engine) {
            bool holds = false;
            DVT_TRY(ready(&holds, engine, link));
            if (!holds && report)
                DVT_TRY(dvt_waiter_need_link(&waiter, link->rank, engine->tag, link->number));
            all = all && holds;
        }
    }
    return DAVIT_SUCCESS;
}

static bool has_left(const dvt_link *link)
{
    return dvt_flag_get(link->channel->out->flag) >= link->number;
}

/* After a failure, the host sends what the stream has not. */
static davit_status take_over(dvt_engine *engine, davit_status status)
{
    dvt_engine_note(engine, status);
    engine->pending = true;
    dvt_engine_note(engine, dvt_engine_drain(engine));
    engine->mode = DVT_HOST_SENDS;
    engine->hopeful = false;
    EACH_LINK (link, engine) {
        const uint64_t raised = dvt_flag_get(link->channel->out->flag);
        bool busy = false;

        if (raised < link->queued && link->queued < link->number)
            return davit__fail(engine->failure, "%s", engine->cause); /* it has lost its place */
        DVT_TRY(raised < link->number ? dvt_link_post(engine, link, true)
                                      : dvt_channel_progress(&busy, link->channel));
    }
    return dvt_engine_carry(engine, DVT_CARRY_FROM_HOST);
}

static uint64_t outcome(const dvt_engine *engine)
{
    return dvt_flag_get(&engine->head->fault->outcome);
}

/* Waits for the kernel that sends, and passes each message to its transport. */
static davit_status await_pack(dvt_engine *engine)
{
    dvt_waiter waiter = {.what = engine->what};
    const dvt_host_wait wait = {.stream = engine->stream, .time = UINT64_MAX};
    bool idle = false;
    bool searching = true;

    for (unsigned polls = 1;; polls++) {
        bool all = !engine->hopeful || outcome(engine) / 2 == engine->number;

        EACH_LINK (link, engine) {
            bool busy = false;
            all = all && has_left(link);
            DVT_TRY(dvt_channel_progress(&busy, link->channel));
        }
        engine->pending = !all;
        if (all)
            return DAVIT_SUCCESS;

        const davit_status status =
            polls % POLLS_A_QUERY == 0 ? davit__stream_query(&idle, engine->stream) : DAVIT_SUCCESS;
        if (status != DAVIT_SUCCESS)
            return take_over(engine, status);
        if (polls % (8 * POLLS_A_QUERY) != 0)
            continue;
        searching = searching && dvt_stall_turn(&waiter, &wait);
        sched_yield();
    }
}

/* Sending. */

static dvt_mode choose_mode(const dvt_engine *engine)
{
    const bool queued = dvt_engine_may_queue(engine);
    dvt_mode mode = queued ? DVT_STREAM_WAITS : DVT_HOST_WAITS;

    if (davit__backend()->synchronous || !(queued || engine->on_device))
        return DVT_HOST_SENDS;
    EACH_LINK (link, engine) {
        const dvt_driver driver = link->channel->transport->driver;

        if (!link->channel->reachable)
            return DVT_HOST_SENDS;
        if (driver == DVT_DRIVER_CALLER || (driver == DVT_DRIVER_THREAD && !engine->comm->threaded))
            mode = DVT_HOST_WAITS;
    }
    return mode;
}

/* It spares a blocking exchange the second launch. The kernel gives up soon, since unlike the host
 * it would hold up the process's other calls of the vendor's. */
static bool may_hope(const dvt_engine *engine)
{
    if (engine->mode != DVT_HOST_WAITS || !engine->whole || engine->shares_device ||
        engine->managed || engine->pageable || engine->chained || engine->stages.after ||
        engine->current->combines)
        return false;
    EACH_LINK (link, engine) {
        if (link->channel->transport->driver != DVT_DRIVER_STREAM || dvt_link_is_carried(link))
            return false;
    }
    return true;
}

static bool is_warm(const dvt_engine *engine)
{
    EACH_LINK (link, engine) {
        if (!dvt_link_is_bound(engine, link))
            return false;
    }
    return true;
}

bool dvt_engine_would_queue(const dvt_engine *engine)
{
    if (engine->link_count == 0)
        return dvt_engine_may_queue(engine);
    return is_warm(engine) && choose_mode(engine) == DVT_STREAM_WAITS;
}

static davit_status run_before(const dvt_engine *engine)
{
    const dvt_stages *stages = &engine->stages;

    return stages->before ? stages->before(stages->context, engine->stream) : DAVIT_SUCCESS;
}

static davit_status run_after(const dvt_engine *engine, const uint32_t *skip)
{
    const dvt_stages *stages = &engine->stages;

    return stages->after ? stages->after(stages->context, skip, engine->stream) : DAVIT_SUCCESS;
}

/* Queues the halves of a warm exchange. */
static davit_status enqueue(dvt_engine *engine, bool sends, bool receives)
{
    dvt_binding *binding = NULL;
    dvt_exchange exchange = {.sends = sends,
                             .receives = receives,
                             .unattended = engine->mode == DVT_STREAM_WAITS,
                             .shares_device = engine->shares_device};

    DVT_TRY(dvt_binding_find(&binding, engine));
    DVT_TRY(dvt_binding_upload(binding, engine));
    DVT_TRY(dvt_signals_make(&exchange.signals, engine));
    exchange.signals.ports = binding->uploaded;
    exchange.ports = binding->ports;
    exchange.fold = binding->delivery.fold;
    if (sends && engine->mode == DVT_STREAM_WAITS)
        DVT_TRY(dvt_progress_serve(engine));
    if (sends)
        DVT_TRY(run_before(engine));
    DVT_TRY(
        davit__exchange_queue(&exchange, binding->pack, binding->delivery.batch, engine->stream));
    dvt_backlog_note(engine, sends, receives);
    engine->hopeful = exchange.signals.hopeful;
    if (sends)
        engine->tallied = engine->number;
    return receives ? run_after(engine, exchange.signals.failed) : DAVIT_SUCCESS;
}

static davit_status send_by_stream(dvt_engine *engine)
{
    const bool receives = engine->whole && engine->mode == DVT_STREAM_WAITS;
    const bool carried = dvt_engine_is_carried(engine);
    davit_status status = enqueue(engine, true, (receives && !carried) || engine->hopeful);

    if (status == DAVIT_SUCCESS && carried) {
        DVT_TRY(dvt_engine_carry(engine, receives ? DVT_CARRY_IN_LINE : DVT_CARRY_ASIDE));
        status = receives ? enqueue(engine, false, true) : DAVIT_SUCCESS;
    }
    if (status != DAVIT_SUCCESS)
        return take_over(engine, status);
    EACH_LINK (link, engine) {
        link->queued = link->number;
        DVT_LOG(MPI, "%s: %zu bytes to rank %d, %s", engine->what,
                dvt_part_of(engine, link)->sends.bytes, link->rank,
                davit_transport_name(link->channel->transport->kind));
    }
    engine->started = !receives;
    return engine->mode == DVT_STREAM_WAITS ? DAVIT_SUCCESS : await_pack(engine);
}

/* All of a warm exchange's messages, or else only this rank's own copies. */
static davit_status pack_by_host(dvt_engine *engine)
{
    dvt_binding *binding = NULL;

    DVT_TRY(run_before(engine));
    if (!engine->warm)
        return dvt_link_pack(engine, NULL, NULL);
    DVT_TRY(dvt_binding_find(&binding, engine));
    return binding->pack ? davit__batch_run(binding->pack, engine->stream) : DAVIT_SUCCESS;
}

static davit_status has_answer(bool *holds, dvt_engine *engine, dvt_link *link)
{
    DVT_TRY(dvt_link_poll(holds, engine, link));
    *holds = *holds || link->sent;
    return DAVIT_SUCCESS;
}

/* Messages that are carried on a stream wait for each other, so all links take each round together.
 */
static davit_status bind_in_step(dvt_engine *engine)
{
    for (int round = 1; round < DVT_ROUNDS; round++) {
        DVT_TRY(dvt_engine_collect(engine, NULL));
        DVT_TRY(await(engine, has_answer));
        EACH_LINK (link, engine) {
            bool sent = false;
            DVT_TRY(dvt_link_advance(&sent, engine, link));
        }
        DVT_TRY(dvt_engine_carry(engine, DVT_CARRY_FROM_HOST));
    }
    return DAVIT_SUCCESS;
}

static davit_status send_by_host(dvt_engine *engine)
{
    if (!dvt_engine_is_well(engine))
        return take_over(engine, DAVIT_SUCCESS);

    davit_status status = pack_by_host(engine);
    if (status == DAVIT_SUCCESS)
        status = dvt_engine_drain(engine);
    if (status == DAVIT_SUCCESS && dvt_engine_is_spoilt(engine))
        status = dvt_chain_failure(engine);
    if (status != DAVIT_SUCCESS)
        return take_over(engine, status);
    EACH_LINK (link, engine) {
        DVT_TRY(dvt_link_post(engine, link, engine->warm));
    }
    DVT_TRY(dvt_engine_carry(engine, DVT_CARRY_FROM_HOST));
    if (engine->warm)
        return DAVIT_SUCCESS;
    return engine->comm->forced == DAVIT_TRANSPORT_CCL ? bind_in_step(engine)
                                                       : await(engine, dvt_link_advance);
}

/* With no neighbour, there is only the pack. */
static davit_status send_to_self(dvt_engine *engine)
{
    dvt_binding *binding = NULL;

    DVT_TRY(dvt_binding_find(&binding, engine));
    if (binding->pack && !engine->stages.before && !dvt_engine_may_queue(engine)) {
        engine->pending = false;
        return davit__batch_complete(binding->pack, engine->stream);
    }
    DVT_TRY(pack_by_host(engine));
    return engine->whole || dvt_engine_may_queue(engine) ? DAVIT_SUCCESS : dvt_engine_drain(engine);
}

void dvt_engine_count(dvt_engine *engine)
{
    engine->number += DVT_ROUNDS;
    engine->failure = DAVIT_SUCCESS;
    if (engine->stages.count)
        ++*engine->stages.count;
    EACH_LINK (link, engine) {
        link->number = engine->number;
        link->said = (dvt_envelope){0};
    }
}

static davit_status send(dvt_engine *engine, davit_status status, bool whole)
{
    dvt_engine_count(engine);
    engine->started = true;
    engine->whole = whole;
    dvt_engine_note(engine, status);
    engine->warm = dvt_engine_is_well(engine) && is_warm(engine);
    engine->mode = engine->warm && engine->link_count > 0 ? choose_mode(engine) : DVT_HOST_SENDS;
    if (engine->mode != DVT_STREAM_WAITS && engine->awaited) {
        dvt_engine_note(engine, dvt_engine_drain(engine));
        if (!dvt_engine_is_well(engine))
            engine->mode = DVT_HOST_SENDS;
    }
    engine->pending = true;
    engine->hopeful = may_hope(engine);
    if (engine->link_count == 0 && dvt_engine_is_well(engine)) {
        dvt_engine_note(engine, send_to_self(engine));
        return DAVIT_SUCCESS;
    }
    return engine->mode == DVT_HOST_SENDS ? send_by_host(engine) : send_by_stream(engine);
}

/* Receiving. */

static davit_status deliver(const dvt_delivery *delivery, dvt_engine *engine)
{
    const bool queued = dvt_engine_may_queue(engine);
    const bool plain = delivery->fold.count == 0 && !engine->stages.after;

    if (plain && !queued && delivery->batch)
        return davit__batch_complete(delivery->batch, engine->stream);
    /* The pack has told the host of its end, or has been waited for. */
    if (plain && !queued && engine->whole && (engine->link_count > 0 || !engine->pending))
        return DAVIT_SUCCESS;
    engine->pending = true;
    DVT_TRY(dvt_delivery_run(delivery, engine->stream));
    DVT_TRY(run_after(engine, NULL));
    return queued ? DAVIT_SUCCESS : dvt_engine_drain(engine);
}

static davit_status unpack(dvt_engine *engine)
{
    dvt_binding *binding = NULL;
    dvt_delivery once = {0};

    if (dvt_engine_is_spoilt(engine))
        return dvt_chain_failure(engine);
    if (engine->hopeful && outcome(engine) % 2)
        return DAVIT_SUCCESS;
    if (engine->warm) {
        DVT_TRY(dvt_binding_find(&binding, engine));
        return deliver(&binding->delivery, engine);
    }

    davit_status status = dvt_delivery_make(&once, engine);
    if (status == DAVIT_SUCCESS)
        status = deliver(&once, engine);
    dvt_delivery_clear(&once, engine->stream);
    return status;
}

/* Many MPI libraries move data only while its sender is in a call. */
static davit_status has_taken_chunks(bool *holds, dvt_engine *engine, dvt_link *link)
{
    (void)engine;
    DVT_TRY(dvt_chunks_reap(holds, link));
    *holds = *holds || !link->peer_takes_chunks;
    return DAVIT_SUCCESS;
}

static davit_status receive_by_host(dvt_engine *engine)
{
    if (engine->mode == DVT_STREAM_WAITS) {
        engine->mode = DVT_HOST_WAITS;
        const davit_status drained = dvt_engine_drain(engine);
        if (drained != DAVIT_SUCCESS)
            DVT_TRY(take_over(engine, drained));
    }
    DVT_TRY(dvt_engine_collect(engine, NULL));
    DVT_TRY(await(engine, dvt_link_poll));
    EACH_LINK (link, engine) {
        DVT_TRY(dvt_link_conclude(engine, link));
    }
    if (dvt_engine_is_well(engine))
        dvt_engine_note(engine, unpack(engine));
    if (!dvt_engine_is_well(engine))
        dvt_engine_drain(engine);
    if (!dvt_engine_may_queue(engine))
        engine->pending = false;
    EACH_LINK (link, engine) {
        dvt_buffer_free(&link->landing);
    }
    return await(engine, has_taken_chunks);
}

/* Ends a step that went as `status` says. Only a breakage gets this far. */
static davit_status end_step(dvt_engine *engine, davit_status status)
{
    if (dvt_engine_break(engine, status) != DAVIT_SUCCESS) {
        engine->started = false;
        dvt_engine_close(engine);
    }
    return status;
}

void dvt_engine_finish_by_host(dvt_engine *engine)
{
    end_step(engine, receive_by_host(engine));
    engine->started = false;
}

static void receive(dvt_engine *engine)
{
    if (engine->mode == DVT_STREAM_WAITS && dvt_engine_is_well(engine) &&
        dvt_engine_may_queue(engine)) {
        engine->pending = true;
        dvt_engine_note(engine, dvt_engine_collect(engine, engine->stream));
        if (dvt_engine_is_well(engine))
            dvt_engine_note(engine, enqueue(engine, false, true));
        engine->started = !dvt_engine_is_well(engine);
    }
    if (engine->started)
        dvt_engine_finish_by_host(engine);
}

/* The calls. */

davit_status dvt_engine_check(dvt_engine *engine)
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

/* The call's own failure, or else one that earlier queued work has left. */
static davit_status verdict(dvt_engine *engine)
{
    DVT_TRY(dvt_engine_breakage(engine));
    if (dvt_engine_is_well(engine) && engine->pending)
        dvt_engine_note(engine, leave_queued(engine));
    if (dvt_engine_is_well(engine))
        dvt_engine_note(engine, dvt_fault_ask(engine->head));
    if (dvt_engine_is_well(engine) && !engine->handle)
        dvt_engine_note(engine, davit__stream_report(engine->stream));
    return dvt_engine_is_well(engine) ? DAVIT_SUCCESS
                                      : davit__fail(engine->failure, "%s", engine->cause);
}

davit_status dvt_engine_start(dvt_engine *engine, davit_status status)
{
    DVT_TRY(dvt_engine_check(engine));
    if (dvt_engine_is_open(engine))
        return unfinished();
    if (davit__call_is_recorded())
        return status != DAVIT_SUCCESS ? status : dvt_engine_record(engine, true, false);
    describe(engine, status == DAVIT_SUCCESS ? engine->current : NULL);
    DVT_TRY(end_step(engine, send(engine, status, false)));
    DVT_TRY(verdict(engine));
    for (size_t k = 0; k < engine->array_count; k++)
        engine->arrays[k].hold = davit__view_hold(&engine->arrays[k].view);
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_finish(dvt_engine *engine, davit_stream handle)
{
    DVT_TRY(dvt_engine_check(engine));
    if (!engine->started && !engine->begun)
        return davit__fail(DAVIT_ERROR_STATE, "no exchange of the plan has been started");
    DVT_TRY(dvt_engine_change_stream(engine, handle));
    if (engine->begun || davit__call_is_recorded())
        return dvt_engine_record(engine, false, true);
    describe(engine, NULL);
    for (size_t k = 0; k < engine->array_count && !handle && dvt_engine_is_well(engine); k++)
        dvt_engine_note(engine, davit__view_follow(&engine->arrays[k].view, engine->stream));
    receive(engine);

    const davit_status status = verdict(engine);
    dvt_engine_release_arrays(engine);
    return status;
}

davit_status dvt_engine_run(dvt_engine *engine, davit_status status)
{
    DVT_TRY(dvt_engine_check(engine));
    if (dvt_engine_is_open(engine))
        return unfinished();
    if (davit__call_is_recorded())
        return status != DAVIT_SUCCESS ? status : dvt_engine_record(engine, true, true);
    describe(engine, status == DAVIT_SUCCESS ? engine->current : NULL);
    DVT_TRY(end_step(engine, send(engine, status, true)));
    if (engine->started)
        dvt_engine_finish_by_host(engine);
    return verdict(engine);
}
