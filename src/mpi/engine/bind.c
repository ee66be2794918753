/* The headers that a host writes and reads, and the binding of a link that they carry. link.h
 * explains the protocol. */
#include "core/trace.h"
#include "mpi/engine/link.h"
#include <stdio.h>
#include <string.h>

/* Room that travels with every message must not be far too much. */
static bool suits(size_t room, size_t bytes, const dvt_transport *transport)
{
    enum { SPARE_BYTES = 64 << 10, SPARE_FACTOR = 8 };

    return bytes <= room && (!transport->carry || room / SPARE_FACTOR <= bytes + SPARE_BYTES);
}

bool dvt_link_is_bound(const dvt_engine *engine, const dvt_link *link)
{
    const dvt_channel *channel = link->channel;
    const dvt_part *part = dvt_part_of(engine, link);

    return !link->confirming && !link->gone &&
           suits(channel->room[DVT_SEND], part->sends.bytes, channel->transport) &&
           suits(channel->room[DVT_RECEIVE], part->receives.bytes, channel->transport) &&
           channel->on_device == link->on_device &&
           channel->transport == dvt_transport_of(engine->comm, link->transport, link->on_device);
}

/* Sending. */

static bool may_wait(const dvt_engine *engine)
{
    return engine->whole || engine->comm->queued;
}

/* Fills in and sends a message whose flags and binding are set. */
static davit_status say(dvt_control *control, dvt_engine *engine, dvt_link *link, bool has_data)
{
    const dvt_mailbox out = link->channel->out[link->number % 2];
    const uint32_t flags = control->header.flags;
    bool busy = false;

    if (dvt_engine_is_well(engine)) {
        const dvt_port port = dvt_link_port(engine, link);

        control->header = dvt_port_header(&port, link->number, false);
    } else {
        control->header = (dvt_envelope){.number = link->number};
        control->status = engine->failure;
        memcpy(control->cause, engine->cause, sizeof control->cause);
    }
    control->header.flags = flags;
    if (!has_data || !dvt_engine_is_well(engine)) {
        control->header.kind = DVT_HEADER_CONTROL;
        control->header.flags |=
            (may_wait(engine) ? DVT_WAITS : 0) | (engine->whole ? DVT_WHOLE : 0);
    }
    link->said = control->header;
    link->posted = link->number;
    memcpy(out.header, control,
           link->said.kind == DVT_HEADER_CONTROL ? sizeof *control : sizeof link->said);
    dvt_flag_set(out.flag, link->number);
    return dvt_channel_progress(&busy, link->channel);
}

/* Some to spare, so that data that grows slowly is not bound every time. */
static size_t room_for(size_t bytes, const dvt_channel *channel, int way)
{
    const size_t room = channel->room[way];

    if (bytes <= room)
        return suits(room, bytes, channel->transport) ? room : bytes;
    return bytes > room + room / 4 ? bytes : room + room / 4;
}

static void refuse_if(davit_status status, dvt_link *link)
{
    link->willing = status == DAVIT_SUCCESS;
    if (!link->willing)
        snprintf(link->refusal, sizeof link->refusal, "%s", davit__cause());
}

static void offer(dvt_control *control, const dvt_engine *engine, dvt_link *link)
{
    const dvt_part *part = dvt_part_of(engine, link);
    const bool on_device = control->header.flags & DVT_ON_DEVICE;
    const dvt_channel wanted = {
        .transport = dvt_transport_of(engine->comm, link->transport, on_device),
        .comm = engine->comm,
        .rank = link->rank,
        .tag = engine->tag,
        .device = engine->device,
        .on_device = on_device,
        .room = {room_for(part->sends.bytes, link->channel, DVT_SEND),
                 room_for(part->receives.bytes, link->channel, DVT_RECEIVE)}};

    link->refusal[0] = '\0';
    refuse_if(dvt_channel_open(&link->draft, &control->endpoint, &wanted, engine->stream), link);
    control->header.flags |= DVT_OFFER | (link->willing ? DVT_WILLING : 0);
    control->transport = link->transport;
}

static void confirm(dvt_control *control, const dvt_link *link)
{
    control->header.flags |= DVT_CONFIRM | (link->willing ? DVT_WILLING : 0);
    memcpy(control->refusal, link->refusal, sizeof control->refusal);
}

/* Sends the data on the channel if it fits there, and else in chunks. */
static davit_status send_data(dvt_control *control, dvt_engine *engine, dvt_link *link, bool packed)
{
    const bool fits = dvt_engine_is_well(engine) && dvt_link_is_bound(engine, link);

    if (fits && !packed)
        dvt_engine_note(engine, dvt_link_pack(engine, link, link->channel->send[link->number % 2]));
    else if (!fits && dvt_engine_is_well(engine))
        DVT_TRY(dvt_chunks_post(engine, link, false));
    if (dvt_engine_is_well(engine)) {
        DVT_LOG(MPI, "%s: %zu bytes to rank %d, %s", engine->what,
                dvt_part_of(engine, link)->sends.bytes, link->rank,
                fits ? davit_transport_name(link->channel->transport->kind) : "by MPI in chunks");
        control->header.flags |= fits ? 0 : DVT_CHUNKED;
    }
    link->sent = true;
    return say(control, engine, link, fits);
}

davit_status dvt_link_post(dvt_engine *engine, dvt_link *link, bool packed)
{
    dvt_control control = {0};

    link->sent = link->gone;
    if (link->gone)
        return DAVIT_SUCCESS;
    if (link->on_device || engine->on_device)
        control.header.flags = DVT_ON_DEVICE;
    if (link->confirming) {
        confirm(&control, link);
    } else if (dvt_engine_is_well(engine) && !dvt_link_is_bound(engine, link)) {
        offer(&control, engine, link);
        if (may_wait(engine))
            return say(&control, engine, link, false);
    }
    return send_data(&control, engine, link, packed);
}

/* Receiving. */

davit_status dvt_link_poll(bool *arrived, dvt_engine *engine, dvt_link *link)
{
    dvt_channel *channel = link->channel;
    bool busy = false;

    (void)engine;
    DVT_TRY(dvt_channel_progress(&busy, channel));
    *arrived = dvt_flag_get(channel->in->flag) >= link->number;
    return DAVIT_SUCCESS;
}

/* A copy of the message that has arrived, whose channel may go. */
static void hear(dvt_control *heard, dvt_link *link)
{
    const dvt_envelope *header = link->channel->in[link->number % 2].header;

    heard->header = *header;
    heard->status = DAVIT_SUCCESS;
    link->gone = link->gone || header->number != link->number;
    if (link->gone)
        heard->header = (dvt_envelope){0};
    else if (header->kind == DVT_HEADER_CONTROL)
        memcpy(heard, header, sizeof *heard);
    dvt_channel_free(link->retired);
    link->retired = NULL;
}

/* Whether both ends offer channels for the same data. Each comes to the same answer. */
static bool both_offer(const dvt_control *heard, const dvt_engine *engine, const dvt_link *link)
{
    return link->said.flags & heard->header.flags & DVT_OFFER && link->said.signature != 0 &&
           heard->header.signature == dvt_part_of(engine, link)->expected;
}

static void consider(const dvt_control *heard, dvt_link *link)
{
    const uint32_t flags = heard->header.flags;
    dvt_channel *draft = link->draft;

    link->confirming = true;
    if (heard->transport != link->transport)
        refuse_if(davit__fail(DAVIT_ERROR_UNSUPPORTED, "the two ends chose different transports"),
                  link);
    if (!(flags & DVT_WILLING) || (flags ^ link->said.flags) & DVT_ON_DEVICE)
        link->willing = false;
    if (link->willing && draft->transport->connect)
        refuse_if(draft->transport->connect(draft, &heard->endpoint), link);
}

static void fall_back(const dvt_control *heard, const dvt_engine *engine, dvt_link *link)
{
    const bool own = link->refusal[0];

    if (link->transport == DAVIT_TRANSPORT_STAGED || !(own || heard->refusal[0]))
        return;
    snprintf(link->reason, sizeof link->reason, "%s failed on rank %d: %s",
             link->transport == DAVIT_TRANSPORT_IPC ? "IPC" : davit_transport_name(link->transport),
             own ? engine->comm->rank : link->rank, own ? link->refusal : heard->refusal);
    link->transport = DAVIT_TRANSPORT_STAGED;
    DVT_LOG(MPI, "plan to rank %d: staged, because %s", link->rank, link->reason);
}

static void commit(const dvt_control *heard, dvt_engine *engine, dvt_link *link)
{
    link->retired = link->draft;
    if (link->willing && heard->header.flags & DVT_WILLING) {
        link->retired = link->channel;
        link->channel = link->draft;
        engine->epoch++;
    } else if (!link->gone) {
        fall_back(heard, engine, link);
    }
    dvt_channel_disconnect(link->retired);
    link->draft = NULL;
    link->confirming = false;
}

/* Does what the two headers mean for the link. */
static void settle(const dvt_control *heard, dvt_engine *engine, dvt_link *link)
{
    if ((link->said.flags | heard->header.flags) & DVT_ON_DEVICE)
        link->on_device = true;
    if (link->confirming) {
        commit(heard, engine, link);
    } else if (both_offer(heard, engine, link)) {
        consider(heard, link);
    } else {
        dvt_channel_free(link->draft);
        link->draft = NULL;
    }
}

void dvt_link_settle(dvt_engine *engine, dvt_link *link)
{
    dvt_control heard;

    hear(&heard, link);
    settle(&heard, engine, link);
}

davit_status dvt_link_advance(bool *sent, dvt_engine *engine, dvt_link *link)
{
    dvt_control heard;
    dvt_control next = {.header.flags = link->said.flags & DVT_ON_DEVICE};
    bool arrived = false;

    *sent = link->sent;
    DVT_TRY(dvt_link_poll(&arrived, engine, link));
    if (link->sent || !arrived)
        return DAVIT_SUCCESS;
    hear(&heard, link);
    const bool mutual = both_offer(&heard, engine, link);
    if (link->gone || (!link->confirming && !(mutual && heard.header.flags & DVT_WAITS))) {
        link->sent = true; /* the finish takes it from here */
        return mutual ? dvt_chunks_post(engine, link, true) : DAVIT_SUCCESS;
    }
    settle(&heard, engine, link);
    link->number++;
    if (!link->confirming)
        return send_data(&next, engine, link, false);
    confirm(&next, link);
    return say(&next, engine, link, false);
}

davit_status dvt_link_conclude(dvt_engine *engine, dvt_link *link)
{
    dvt_control heard;

    hear(&heard, link);

    const dvt_envelope *header = &heard.header;
    const bool chunked = header->flags & DVT_CHUNKED ||
                         (both_offer(&heard, engine, link) && header->flags & DVT_WAITS);
    if (dvt_engine_is_well(engine)) {
        const dvt_port port = dvt_link_port(engine, link);

        if (!dvt_port_accepts(&port, link->number, header) &&
            !(chunked && header->signature == port.expected))
            dvt_engine_note(engine, dvt_header_blame(&heard, &port, link->number, engine));
    }
    if (chunked)
        DVT_TRY(dvt_chunks_receive(engine, link, header->sends));
    link->peer_takes_chunks = header->flags & DVT_WHOLE;
    settle(&heard, engine, link);
    return DAVIT_SUCCESS;
}
