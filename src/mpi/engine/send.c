/* The first half of an exchange: who sends, and how. link.h explains the protocol.
 *
 * A rank that fails goes through every step all the same, without data, so that its neighbours hear
 * of it and the next exchange is in step. Only a breakage returns early. */
#include "core/copy/private.h"
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <sched.h>

/* A look at the stream costs as much as many at a flag. A GPU needs it only to learn of a fault,
 * but check does its work in it. */
enum { POLLS_A_QUERY = 1024, POLLS_A_QUERY_ON_CHECK = 64 };

/* Who sends. */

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

/* By the stream. */

static bool has_left(const dvt_link *link)
{
    return dvt_flag_get(link->channel->out->flag) >= link->number;
}

davit_status dvt_engine_take_over(dvt_engine *engine, davit_status status)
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

/* Waits for the kernel that sends, and passes each message to its transport. */
static davit_status await_pack(dvt_engine *engine)
{
    dvt_waiter waiter = {.what = engine->what};
    const dvt_host_wait wait = {.stream = engine->stream, .time = UINT64_MAX};
    const unsigned period = davit__backend()->watch ? POLLS_A_QUERY_ON_CHECK : POLLS_A_QUERY;
    bool idle = false;
    bool searching = true;

    for (unsigned polls = 1;; polls++) {
        bool all = !engine->hopeful || dvt_engine_outcome(engine) / 2 == engine->number;

        EACH_LINK (link, engine) {
            bool busy = false;
            all = all && has_left(link);
            DVT_TRY(dvt_channel_progress(&busy, link->channel));
        }
        engine->pending = !all;
        if (all)
            return DAVIT_SUCCESS;

        if (polls % period != 0)
            continue;

        const davit_status status = davit__stream_query(&idle, engine->stream);
        if (status != DAVIT_SUCCESS)
            return dvt_engine_take_over(engine, status);
        if (polls % POLLS_A_QUERY != 0)
            continue;
        searching = searching && dvt_stall_turn(&waiter, &wait);
        sched_yield();
    }
}

static davit_status run_before(const dvt_engine *engine)
{
    const dvt_stages *stages = &engine->stages;

    return stages->before ? stages->before(stages->context, engine->stream) : DAVIT_SUCCESS;
}

davit_status dvt_engine_enqueue(dvt_engine *engine, bool sends, bool receives)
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
    exchange.own = binding->own;
    if (engine->mode == DVT_STREAM_WAITS) /* a wait between the halves takes it from the thread */
        DVT_TRY(dvt_progress_serve(engine));
    if (sends)
        DVT_TRY(run_before(engine));
    DVT_TRY(
        davit__exchange_queue(&exchange, binding->pack, binding->delivery.batch, engine->stream));
    dvt_backlog_note(engine, sends, receives);
    engine->hopeful = exchange.signals.hopeful;
    if (sends)
        engine->tallied = engine->number;
    return receives ? dvt_engine_run_after(engine, exchange.signals.failed) : DAVIT_SUCCESS;
}

static davit_status send_by_stream(dvt_engine *engine)
{
    const bool receives = engine->whole && engine->mode == DVT_STREAM_WAITS;
    const bool carried = dvt_engine_is_carried(engine);
    davit_status status =
        dvt_engine_enqueue(engine, true, (receives && !carried) || engine->hopeful);

    if (status == DAVIT_SUCCESS && carried) {
        DVT_TRY(dvt_engine_carry(engine, receives ? DVT_CARRY_IN_LINE : DVT_CARRY_ASIDE));
        status = receives ? dvt_engine_enqueue(engine, false, true) : DAVIT_SUCCESS;
    }
    if (status != DAVIT_SUCCESS)
        return dvt_engine_take_over(engine, status);
    EACH_LINK (link, engine) {
        link->queued = link->number;
        DVT_LOG(MPI, "%s: %zu bytes to rank %d, %s", engine->what,
                dvt_part_of(engine, link)->sends.bytes, link->rank,
                davit_transport_name(link->channel->transport->kind));
    }
    engine->started = !receives;
    return engine->mode == DVT_STREAM_WAITS ? DAVIT_SUCCESS : await_pack(engine);
}

/* By the host. */

/* All of a warm exchange's messages, or else only this rank's own copies. */
static davit_status pack_by_host(dvt_engine *engine)
{
    dvt_binding *binding = NULL;

    DVT_TRY(run_before(engine));
    if (!engine->warm)
        return dvt_link_pack(engine, NULL, NULL);
    DVT_TRY(dvt_binding_find(&binding, engine));
    return dvt_binding_pack(binding, engine, engine->stream);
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
        DVT_TRY(dvt_links_await(engine, has_answer));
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
        return dvt_engine_take_over(engine, DAVIT_SUCCESS);

    davit_status status = pack_by_host(engine);
    if (status == DAVIT_SUCCESS)
        status = dvt_engine_drain(engine);
    if (status == DAVIT_SUCCESS && dvt_engine_is_spoilt(engine))
        status = dvt_chain_failure(engine);
    if (status != DAVIT_SUCCESS)
        return dvt_engine_take_over(engine, status);
    EACH_LINK (link, engine) {
        DVT_TRY(dvt_link_post(engine, link, engine->warm));
    }
    DVT_TRY(dvt_engine_carry(engine, DVT_CARRY_FROM_HOST));
    if (engine->warm)
        return DAVIT_SUCCESS;
    return engine->comm->forced == DAVIT_TRANSPORT_CCL ? bind_in_step(engine)
                                                       : dvt_links_await(engine, dvt_link_advance);
}

/* Either. */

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

davit_status dvt_exchange_send(dvt_engine *engine, davit_status status, bool whole)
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
