/* One exchange, from start to finish. link.h explains the protocol.
 *
 * A rank that fails goes through every step all the same, without data, so that its neighbours hear
 * of it and the next exchange is in step. Only a failure of MPI itself returns early. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <stdio.h>

static bool is_well(const dvt_engine *engine)
{
    return engine->failure == DAVIT_SUCCESS;
}

static dvt_part *part_of(const dvt_engine *engine, const dvt_link *link)
{
    return &engine->current->parts[link - engine->links];
}

static dvt_spot *spot_of(const dvt_engine *engine, const dvt_link *link)
{
    return &engine->spots[link - engine->links];
}

void dvt_engine_note_failure(dvt_engine *engine, davit_status status)
{
    if (status != DAVIT_SUCCESS && is_well(engine)) {
        engine->failure = status;
        snprintf(engine->cause, sizeof engine->cause, "%s", davit__cause());
    }
}

static davit_status own_verdict(const dvt_engine *engine)
{
    return is_well(engine) ? DAVIT_SUCCESS : davit__fail(engine->failure, "%s", engine->cause);
}

/* Passes on the outcome of steps that call MPI. */
static davit_status wired(dvt_engine *engine, davit_status status)
{
    if (status != DAVIT_SUCCESS)
        engine->broken = true;
    return status;
}

davit_status dvt_engine_await(dvt_engine *engine,
                              davit_status (*ready)(bool *holds, dvt_engine *, dvt_link *))
{
    dvt_waiter waiter = {.comm = engine->comm, .what = engine->what};

    for (bool all = false, report = false; !all; report = !all && dvt_waiter_turn(&waiter)) {
        all = true;
        EACH_LINK (link, engine) {
            bool holds = false;
            DVT_TRY(ready(&holds, engine, link));
            if (!holds && report)
                dvt_waiter_report(&waiter, link->rank);
            all = all && holds;
        }
    }
    return DAVIT_SUCCESS;
}

/* Starting. */

static bool says_ready(const dvt_link *link)
{
    return link->transport == DAVIT_TRANSPORT_IPC && !link->closed;
}

/* A peer that sends no READY sends SENT without waiting, so this wait always ends. */
static davit_status has_spoken(bool *holds, dvt_engine *engine, dvt_link *link)
{
    if (says_ready(link) && !link->got_ready && !link->got_sent)
        DVT_TRY(dvt_link_hear(engine, link));
    *holds = !says_ready(link) || link->got_ready || link->got_sent;
    return DAVIT_SUCCESS;
}

static davit_status trade_ready(dvt_engine *engine, dvt_stream *stream)
{
    bool any = false;

    EACH_LINK (link, engine) {
        any = any || says_ready(link);
    }
    if (!any)
        return DAVIT_SUCCESS;

    /* Earlier kernels may still use what the neighbours are about to write. */
    dvt_engine_note_failure(engine, davit__stream_sync(stream));
    if (!is_well(engine))
        return DAVIT_SUCCESS;
    EACH_LINK (link, engine) {
        if (says_ready(link))
            DVT_TRY(dvt_link_say_ready(engine, link, part_of(engine, link)));
    }
    return dvt_engine_await(engine, has_spoken);
}

static davit_status pack(dvt_engine *engine, dvt_stream *stream)
{
    EACH_LINK (link, engine) {
        link->on_device = link->on_device || engine->current->on_device;
        DVT_TRY(
            dvt_route_choose(spot_of(engine, link), engine, link, &part_of(engine, link)->sends));
        if (link->got_ready && dvt_ready_hands_over(link->in, link->ready))
            spot_of(engine, link)->taken = link->in->targets;
    }
    return dvt_engine_pack(engine, stream);
}

static void note_need(dvt_link *link, const dvt_part *part)
{
    if (part->receives.total.bytes > link->need)
        link->need = part->receives.total.bytes;
}

static davit_status send(dvt_engine *engine, dvt_link *link)
{
    static const char *const routes[] = {
        "not sent", "by its kernel",   "into its own memory", "into its inbox by IPC",
        "by MPI",   "by MPI in chunks"};
    const dvt_part *part = is_well(engine) ? part_of(engine, link) : NULL;

    if (!part)
        *spot_of(engine, link) = (dvt_spot){0};
    else if (!engine->blocking || !says_ready(link) || !part->target_serial)
        note_need(link, part);
    DVT_LOG(MPI, "%s: %zu bytes to rank %d, %s", engine->what, part ? part->sends.total.bytes : 0,
            link->rank, routes[spot_of(engine, link)->route]);
    return dvt_link_say_sent(engine, link, part, spot_of(engine, link),
                             dvt_inbox_offer(engine, link));
}

/* A front end's stages launch twice, and a shared GPU changes process for each launch. So of two
 * ranks that share one, the higher lets the lower go first, and then packs and unpacks in one turn,
 * before its SENT sets the other off. It has no other neighbour, whom that could hold up. */
static bool takes_one_turn(const dvt_engine *engine)
{
    const dvt_link *link = engine->links;

    return is_well(engine) && engine->stages.before && engine->link_count == 1 && link->same_gpu &&
           link->rank < engine->comm->rank && link->got_ready && !link->got_sent && !link->closed;
}

static davit_status inspect(dvt_engine *engine, dvt_link *link);

/* What is amiss is left for the end, so that the neighbour is told the same as ever. */
static davit_status unpack_early(dvt_engine *engine, dvt_link *link, dvt_stream *stream)
{
    const dvt_spot sent = *spot_of(engine, link);

    DVT_TRY(dvt_link_expect_all(engine, link));
    DVT_TRY(dvt_engine_await(engine, dvt_link_arrived));
    engine->unpacked = is_well(engine) && inspect(engine, link) == DAVIT_SUCCESS;
    if (engine->unpacked)
        dvt_engine_note_failure(engine, dvt_engine_unpack(engine, stream));
    *spot_of(engine, link) = sent;
    return DAVIT_SUCCESS;
}

static davit_status begin(dvt_engine *engine, dvt_stream *stream)
{
    EACH_LINK (link, engine) {
        dvt_exports_sweep(engine, link);
        DVT_TRY(dvt_link_listen(engine, link));
    }
    if (engine->blocking && is_well(engine))
        DVT_TRY(trade_ready(engine, stream));
    const bool one_turn = takes_one_turn(engine);
    if (one_turn)
        DVT_TRY(dvt_engine_await(engine, dvt_link_note_waits));
    if (is_well(engine))
        dvt_engine_note_failure(engine, pack(engine, stream));
    if (one_turn && is_well(engine))
        DVT_TRY(unpack_early(engine, engine->links, stream));
    EACH_LINK (link, engine) {
        DVT_TRY(send(engine, link));
    }
    EACH_LINK (link, engine) {
        DVT_TRY(dvt_link_expect_all(engine, link));
    }
    return DAVIT_SUCCESS;
}

static davit_status check_usable(const dvt_engine *engine)
{
    if (engine->broken)
        return davit__fail(DAVIT_ERROR_STATE, "MPI failed in an earlier exchange of this plan");
    if (!dvt_mpi_running())
        return davit__fail(DAVIT_ERROR_MPI, "MPI has been finalized");
    return DAVIT_SUCCESS;
}

static davit_status start(dvt_engine *engine, davit_status status, dvt_stream *stream,
                          bool blocking)
{
    DVT_TRY(check_usable(engine));
    if (engine->started && is_well(engine))
        return davit__fail(DAVIT_ERROR_STATE, "the plan's last exchange has not been finished");
    if (engine->started) {
        davit__quiet_begin(); /* the error line may belong to `status` */
        const davit_status discarded = dvt_engine_discard(engine);
        davit__quiet_end();
        if (discarded != DAVIT_SUCCESS)
            return check_usable(engine);
    }
    engine->exchange++;
    engine->started = true;
    engine->blocking = blocking;
    engine->unpacked = false;
    engine->failure = DAVIT_SUCCESS;
    dvt_engine_note_failure(engine, status);
    return wired(engine, begin(engine, stream));
}

/* Finishing. */

static davit_status mismatch(int sender, dvt_total sent, int receiver, dvt_total expected)
{
    if (sent.bytes == expected.bytes)
        return davit__fail(DAVIT_ERROR_MISMATCH,
                           "rank %d sends other shapes or types than rank %d expects, or differs "
                           "in the operation",
                           sender, receiver);
    return davit__fail(DAVIT_ERROR_MISMATCH, "rank %d sends %zu bytes, but rank %d expects %zu",
                       sender, sent.bytes, receiver, expected.bytes);
}

/* Judges what a neighbour sent, and finds where it lies. */
static davit_status inspect(dvt_engine *engine, dvt_link *link)
{
    const dvt_note *note = link->in;
    const dvt_part *part = part_of(engine, link);
    const int own = engine->comm->rank;

    if (link->closed)
        return davit__fail(DAVIT_ERROR_MISMATCH, "rank %d has destroyed the plan", link->rank);
    if (note->status != DAVIT_SUCCESS)
        return davit__fail(DAVIT_ERROR_REMOTE, "rank %d failed with %s: %s", link->rank,
                           davit_status_name(note->status), (const char *)dvt_note_text(note));
    if (!dvt_totals_agree(note->sends, part->receives.total))
        return mismatch(link->rank, note->sends, own, part->receives.total);
    if (!dvt_totals_agree(part->sends.total, note->receives))
        return mismatch(own, part->sends.total, link->rank, note->receives);

    *spot_of(engine, link) = (dvt_spot){0};
    if (note->route >= DVT_ROUTE_MAPPED) {
        const dvt_buffer *holder =
            note->route == DVT_ROUTE_LATE ? &link->landing : &link->inboxes[link->turn];
        *spot_of(engine, link) = (dvt_spot){.address = holder->data, .serial = holder->serial};
        note_need(link, part);
    }
    return DAVIT_SUCCESS;
}

static davit_status unpack(dvt_engine *engine, dvt_stream *stream)
{
    EACH_LINK (link, engine) {
        DVT_TRY(inspect(engine, link));
    }
    return dvt_engine_unpack(engine, stream);
}

static davit_status tidy(dvt_engine *engine)
{
    const uint64_t now = engine->exchange % 2;

    EACH_LINK (link, engine) {
        DVT_TRY(dvt_link_park(engine, link));
    }
    DVT_TRY(dvt_engine_await(engine, dvt_link_settled));
    EACH_LINK (link, engine) {
        /* The peer has started this exchange, so it has taken the data of the last. */
        DVT_TRY(dvt_late_end(engine, link, &link->late[!now], true));
        DVT_TRY(
            dvt_late_end(engine, link, &link->late[now], engine->blocking && link->in->blocking));
        dvt_inbox_turn(link);
    }
    return DAVIT_SUCCESS;
}

/* Unpacks on `stream` unless that is NULL. */
static davit_status end(dvt_engine *engine, dvt_stream *stream)
{
    DVT_TRY(wired(engine, dvt_engine_await(engine, dvt_link_arrived)));
    if (stream && is_well(engine) && !engine->unpacked)
        dvt_engine_note_failure(engine, unpack(engine, stream));
    DVT_TRY(wired(engine, tidy(engine)));
    engine->started = false;
    return DAVIT_SUCCESS;
}

davit_status dvt_engine_discard(dvt_engine *engine)
{
    if (!engine->started)
        return DAVIT_SUCCESS;
    if (is_well(engine))
        engine->failure = DAVIT_ERROR_STATE; /* so that no memory is taken for its data */
    return end(engine, NULL);
}

davit_status dvt_engine_start(dvt_engine *engine, davit_status status, dvt_stream *stream)
{
    DVT_TRY(start(engine, status, stream, false));
    dvt_engine_hold(engine, is_well(engine));
    return own_verdict(engine);
}

davit_status dvt_engine_finish(dvt_engine *engine, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(dvt_engine_stream(&stream, engine, handle));
    DVT_TRY(check_usable(engine));
    if (!engine->started)
        return davit__fail(DAVIT_ERROR_STATE, "no exchange of the plan has been started");
    for (size_t k = 0; !handle && is_well(engine) && k < engine->array_count; k++)
        dvt_engine_note_failure(engine, davit__view_follow(&engine->arrays[k].view, NULL));
    dvt_engine_hold(engine, false);
    DVT_TRY(end(engine, stream));
    return own_verdict(engine);
}

davit_status dvt_engine_run(dvt_engine *engine, davit_status status, dvt_stream *stream)
{
    DVT_TRY(start(engine, status, stream, true));
    DVT_TRY(end(engine, stream));
    return own_verdict(engine);
}
