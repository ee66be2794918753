/* The second half of an exchange, where the first has not queued it already. */
#include "core/copy/private.h"
#include "mpi/engine/link.h"

davit_status dvt_links_await(dvt_engine *engine,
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
    DVT_TRY(dvt_engine_run_after(engine, NULL));
    return queued ? DAVIT_SUCCESS : dvt_engine_drain(engine);
}

static davit_status unpack(dvt_engine *engine)
{
    dvt_binding *binding = NULL;
    dvt_delivery once = {0};

    if (dvt_engine_is_spoilt(engine))
        return dvt_chain_failure(engine);
    if (engine->hopeful && dvt_engine_outcome(engine) % 2)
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
            DVT_TRY(dvt_engine_take_over(engine, drained));
    }
    DVT_TRY(dvt_engine_collect(engine, NULL));
    DVT_TRY(dvt_links_await(engine, dvt_link_poll));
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
    return dvt_links_await(engine, has_taken_chunks);
}

void dvt_engine_finish_by_host(dvt_engine *engine)
{
    dvt_engine_give_up(engine, receive_by_host(engine));
    engine->started = false;
}

void dvt_exchange_receive(dvt_engine *engine)
{
    if (engine->mode == DVT_STREAM_WAITS && dvt_engine_is_well(engine) &&
        dvt_engine_may_queue(engine)) {
        engine->pending = true;
        dvt_engine_note(engine, dvt_engine_collect(engine, engine->stream));
        if (dvt_engine_is_well(engine))
            dvt_engine_note(engine, dvt_engine_enqueue(engine, false, true));
        engine->started = !dvt_engine_is_well(engine);
    }
    if (engine->started)
        dvt_engine_finish_by_host(engine);
}
