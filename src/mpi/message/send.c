/* The sender's half of a message. */
#include "core/copy/private.h"
#include "core/trace.h"
#include "mpi/message/message.h"
#include <string.h>

/* More than a call adds, and few enough that a long backlog does not slow every call. */
enum { BUFFERED_A_TURN = 8 };

/* In seconds: how long a receiver that has begun may pause, and what a byte of backlog adds. */
static const double PAUSE = 0.05;
static const double BACKLOG_COST = 1e-9;

/* What is under way, and the memory that it holds. */

static davit_status create(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    dvt_transfer *out = messenger->spare ? messenger->spare : davit__heap_alloc(1, sizeof *out);

    if (!out)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    messenger->spare = NULL;
    memset(out, 0, offsetof(dvt_transfer, header.body));
    out->send = send;
    out->dest = send->dest;
    out->requests[0] = out->requests[1] = MPI_REQUEST_NULL;
    out->offered.export = out->moved.export = DVT_NO_EXPORT;
    STAILQ_INIT(&out->segments);
    TAILQ_INSERT_TAIL(&messenger->outgoing, out, link);
    messenger->outgoing_count++;
    send->transfer = out;
    return DAVIT_SUCCESS;
}

static bool may_hold(const dvt_messenger *messenger, size_t device_bytes)
{
    return messenger->held_device_bytes + device_bytes <=
           (size_t)davit__setting(DVT_SETTING_SEND_DEVICE_LIMIT);
}

static void hold(dvt_messenger *messenger, dvt_transfer *out, const dvt_buffer *buffer)
{
    out->held_bytes += buffer->bytes;
    messenger->held_bytes += buffer->bytes;
    messenger->held_device_bytes += buffer->memory == DAVIT_MEMORY_DEVICE ? buffer->bytes : 0;
}

static void drop(dvt_messenger *messenger, dvt_transfer *out, dvt_buffer *buffer)
{
    out->held_bytes -= buffer->bytes;
    messenger->held_bytes -= buffer->bytes;
    messenger->held_device_bytes -= buffer->memory == DAVIT_MEMORY_DEVICE ? buffer->bytes : 0;
    dvt_buffer_free(buffer);
}

static void end_offer(dvt_messenger *messenger, dvt_transfer *out)
{
    out->offer->state = DVT_OFFER_FREE;
    out->offer = NULL;
    dvt_export_release(&out->offered, messenger->exports);
    dvt_export_release(&out->moved, messenger->exports);
    drop(messenger, out, &out->packed);
}

/* Frees what the receiver is done with, and says whether that is everything. What MPI fails on
 * counts as done; if the send has returned, only the receiver gets that error. */
static bool advance(dvt_messenger *messenger, dvt_transfer *out)
{
    bool sent = true;
    davit_status status = dvt_test_all(&sent, out->requests, 2);

    for (dvt_segment *segment; (segment = STAILQ_FIRST(&out->segments));) {
        const int before = segment->completed;
        const davit_status tested = dvt_segment_test(segment, NULL);

        status = status ? status : tested;
        out->chunks_taken += (uint64_t)(segment->completed - before);
        if (segment->completed < segment->posted)
            break;
        STAILQ_REMOVE_HEAD(&out->segments, link);
        out->segment_count--;
        drop(messenger, out, &segment->buffer);
        davit__heap_free(segment);
    }
    if (out->offer && messenger->partners[out->dest].ended && out->offer->state != DVT_OFFER_DONE) {
        status = davit__fail(DAVIT_ERROR_REMOTE, "rank %d has ended", out->dest);
        out->offer->state = DVT_OFFER_DONE;
    }
    if (out->offer && out->offer->state == DVT_OFFER_DONE)
        end_offer(messenger, out);
    if (out->send)
        dvt_outcome_note(&out->send->outcome, status);
    return sent && out->segment_count == 0 && !out->offer;
}

void dvt_sends_advance(dvt_messenger *messenger)
{
    size_t turns = messenger->outgoing_count;

    for (int waiting = 0; turns > 0 && waiting < BUFFERED_A_TURN; turns--) {
        dvt_transfer *out = TAILQ_FIRST(&messenger->outgoing);

        TAILQ_REMOVE(&messenger->outgoing, out, link);
        if (!out->send && advance(messenger, out)) {
            messenger->outgoing_count--;
            messenger->excused_bytes = 0;
            davit__heap_free(messenger->spare);
            messenger->spare = out;
        } else {
            TAILQ_INSERT_TAIL(&messenger->outgoing, out, link);
            waiting++;
        }
    }
}

/* A backlog makes a sender wait longer, which holds a fast one to its receiver's pace. A backlog
 * that does not move is waited for again only when it has doubled. */
static bool has_timed_out(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    const dvt_transfer *out = send->transfer;
    const size_t backlog = messenger->held_bytes - out->held_bytes;
    const double now = dvt_seconds();

    if (send->dest == messenger->comm->rank)
        return true;
    if (send->deadline == 0 || send->chunks_seen != out->chunks_taken) {
        send->chunks_seen = out->chunks_taken;
        send->deadline = now + (double)davit__setting(DVT_SETTING_SEND_PATIENCE) * 1e-6 +
                         (out->chunks_taken > 0 ? PAUSE : 0) +
                         (backlog > messenger->excused_bytes ? (double)backlog * BACKLOG_COST : 0);
    }
    if (now < send->deadline)
        return false;
    if (messenger->held_bytes > messenger->excused_bytes)
        messenger->excused_bytes = 2 * messenger->held_bytes;
    return true;
}

/* Chunks. */

/* Receives go on meanwhile, and other threads get the lock. */
static void await_slot(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    dvt_waiter waiter = {.comm = messenger->comm, .what = "a send"};

    while (send->transfer->segment_count > DVT_PIPELINE_SLOTS && !has_timed_out(send)) {
        dvt_messenger_progress(messenger);
        dvt_messenger_unlock(messenger);
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, send->dest);
        dvt_messenger_lock(messenger);
        advance(messenger, send->transfer);
    }
}

/* The copy runs while MPI is busy with the segments before. Chunks are synchronous sends, so a
 * complete one proves that the receiver has come. */
static davit_status send_segment(dvt_segment *segment, size_t first, dvt_send *send, bool waits)
{
    dvt_messenger *messenger = send->messenger;
    dvt_contents *payload = &send->payload;
    davit_memory memory =
        dvt_segment_cut(segment, first, payload->bytes, payload, messenger->comm, send->dest);

    if (memory == DAVIT_MEMORY_DEVICE && !may_hold(messenger, segment->bytes))
        memory = DAVIT_MEMORY_PINNED;
    DVT_TRY(dvt_segment_alloc(segment, memory, payload));
    hold(messenger, send->transfer, &segment->buffer);

    const davit_status status =
        dvt_contents_move(payload, DVT_SEND, segment->buffer.data, first, segment->bytes);
    if (status == DAVIT_SUCCESS)
        advance(messenger, send->transfer);
    if (status == DAVIT_SUCCESS && waits)
        await_slot(send);
    DVT_TRY(dvt_contents_drain(status, payload));
    return dvt_chunks_send(segment->requests, &segment->posted, MPI_Issend, segment->buffer.data,
                           segment->bytes, send->dest, send->transfer->header.label.chunk_tag,
                           messenger->mpi);
}

/* A send that does not wait keeps the lock, and lets no receive go on. */
static void send_chunks(dvt_send *send, bool waits)
{
    dvt_transfer *out = send->transfer;
    davit_status status = DAVIT_SUCCESS;

    send->outcome.info.transport =
        dvt_message_transport(send->messenger->comm, send->dest, DVT_MESSAGE_CHUNKS);
    for (size_t first = 0; first < send->payload.bytes && status == DAVIT_SUCCESS;) {
        dvt_segment *segment = davit__heap_alloc(1, sizeof *segment);

        if (!segment) {
            status = DAVIT_ERROR_OUT_OF_MEMORY;
            break;
        }
        out->segment_count++;
        status = send_segment(segment, first, send, waits);
        STAILQ_INSERT_TAIL(&out->segments, segment, link);
        first += segment->bytes;
    }
    if (status == DAVIT_SUCCESS)
        return;
    dvt_outcome_note(&send->outcome, status);
    MPI_Issend(NULL, 0, MPI_BYTE, send->dest, out->header.label.chunk_tag, send->messenger->mpi,
               &out->requests[1]);
}

static bool overlaps_a_receive(const dvt_send *send)
{
    const dvt_receive *lists[] = {TAILQ_FIRST(&send->messenger->posted),
                                  TAILQ_FIRST(&send->messenger->matched)};

    for (int k = 0; k < 2; k++)
        for (const dvt_receive *receive = lists[k]; receive; receive = TAILQ_NEXT(receive, link))
            if (davit__views_may_overlap(&receive->payload.view, &send->payload.view))
                return true;
    return false;
}

/* Offers. Whatever goes wrong with one, chunks remain. */

static void untie(dvt_send *send)
{
    if (send->tied)
        TAILQ_REMOVE(&send->messenger->tied, send, link);
    send->tied = false;
}

/* Packs the data into exported memory, which must be mapped unless the caller is `blocking`. The
 * location may be acquired even if that fails. */
static bool pack(dvt_location *location, dvt_send *send, bool blocking)
{
    dvt_messenger *messenger = send->messenger;
    dvt_contents *payload = &send->payload;
    dvt_buffer *packed = &send->transfer->packed;

    if (!may_hold(messenger, payload->bytes) ||
        dvt_buffer_alloc(packed, payload->bytes, DAVIT_MEMORY_DEVICE, dvt_contents_home(payload)))
        return false;
    hold(messenger, send->transfer, packed);
    if (dvt_export_acquire(location, messenger->exports, packed->data, send->dest) &&
        (blocking || dvt_export_is_mapped(messenger->exports, location, send->dest)) &&
        !dvt_contents_drain(dvt_contents_move(payload, DVT_SEND, packed->data, 0, payload->bytes),
                            payload))
        return true;
    drop(messenger, send->transfer, packed);
    return false;
}

/* False if the offer is retracted from the start. Only a blocking send offers what is not mapped
 * yet, since it will hear if the mapping fails. */
static bool make_offer(dvt_send *send, int index, bool blocking)
{
    dvt_messenger *messenger = send->messenger;
    dvt_transfer *out = send->transfer;
    const dvt_contents *payload = &send->payload;
    const bool in_place =
        dvt_export_acquire(&out->offered, messenger->exports, payload->view.data, send->dest);
    const bool ready = in_place || pack(&out->offered, send, blocking);
    const bool mapped = dvt_export_is_mapped(messenger->exports, &out->offered, send->dest);
    const bool open = ready && (mapped || blocking);

    out->header.body.source.offer = index;
    out->header.body.source.location = out->offered;
    out->header.body.source.view = in_place && !payload->contiguous
                                       ? payload->view
                                       : dvt_contents_line(payload, NULL, payload->count);
    out->offer = dvt_offer_at(messenger->exports, messenger->comm->rank, index);
    out->offer->moved = out->moved;
    out->offer->state = open ? DVT_OFFER_OPEN : DVT_OFFER_RETRACTED;
    if ((send->tied = open && (in_place || !mapped)))
        TAILQ_INSERT_TAIL(&messenger->tied, send, link);
    return open;
}

/* Buffers the data of an open offer, unless the receiver claims it meanwhile. */
static void withdraw(dvt_send *send)
{
    dvt_transfer *out = send->transfer;
    const bool moved = !out->packed.data && pack(&out->moved, send, false);
    int open = DVT_OFFER_OPEN;

    out->offer->moved = out->moved;
    if (!atomic_compare_exchange_strong(&out->offer->state, &open,
                                        moved ? DVT_OFFER_MOVED : DVT_OFFER_RETRACTED))
        return;
    DVT_LOG(MPI, "message to rank %d with tag %d: unclaimed, and buffered %s", send->dest,
            send->tag, moved ? "on the device" : "in chunks");
    untie(send);
    if (!moved) {
        drop(send->messenger, out, &out->packed);
        send_chunks(send, false);
    }
}

/* Unties a send as soon as its offer allows. */
static void follow_offer(dvt_send *send, bool withdraws)
{
    const int state = send->transfer->offer ? send->transfer->offer->state : DVT_OFFER_DONE;

    if (state == DVT_OFFER_OPEN && withdraws)
        withdraw(send);
    if (state == DVT_OFFER_DONE || state == DVT_OFFER_DECLINED)
        untie(send);
    if (state == DVT_OFFER_DECLINED) {
        end_offer(send->messenger, send->transfer);
        send_chunks(send, false);
    }
}

bool dvt_sends_vacate(dvt_messenger *messenger, const davit_view *view)
{
    bool vacant = true;

    for (dvt_send *send = TAILQ_FIRST(&messenger->tied), *next; send; send = next) {
        next = TAILQ_NEXT(send, link);
        if (davit__views_may_overlap(&send->payload.view, view)) {
            follow_offer(send, true);
            vacant = vacant && !send->tied;
        }
    }
    return vacant;
}

/* The send as a whole. */

static davit_status choose_chunk_tag(int *tag, dvt_messenger *messenger)
{
    const uint64_t tags = (uint64_t)messenger->comm->most_tag;

    if (messenger->outgoing_count > tags)
        return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                           "all of MPI's %d tags belong to unreceived messages", (int)tags);
    for (;;) {
        const uint64_t number = messenger->tags_given++;
        const int next = DVT_HEADER_TAG + 1 + (int)(number % tags);
        const dvt_transfer *out = number < tags ? NULL : TAILQ_FIRST(&messenger->outgoing);

        while (out && out->header.label.chunk_tag != next)
            out = TAILQ_NEXT(out, link);
        if (!out) {
            *tag = next;
            return DAVIT_SUCCESS;
        }
    }
}

/* Chooses the protocol, and sends the header. */
static davit_status announce(bool *chunks, dvt_send *send, bool blocking)
{
    dvt_messenger *messenger = send->messenger;
    dvt_contents *payload = &send->payload;
    dvt_message_header *header = &send->transfer->header;
    size_t body = payload->bytes;

    header->label.tag = send->tag;
    header->type = payload->view.type;
    header->count = payload->count;
    header->element_size = payload->view.element_size;
    if (payload->bytes <= DVT_EAGER_BYTES) {
        DVT_TRY(dvt_contents_move_eager(payload, DVT_SEND, header->body.data, payload->bytes,
                                        &messenger->bounce));
    } else {
        const int offer =
            payload->on_host ? DVT_NO_OFFER : dvt_offer_find(messenger->exports, send->dest);

        DVT_TRY(choose_chunk_tag(&header->label.chunk_tag, messenger));
        header->label.kind = offer == DVT_NO_OFFER ? DVT_MESSAGE_CHUNKS : DVT_MESSAGE_OFFER;
        body = offer == DVT_NO_OFFER ? 0 : sizeof header->body.source;
        *chunks = offer == DVT_NO_OFFER || !make_offer(send, offer, blocking);
    }
    return dvt_header_send(&send->transfer->requests[0], messenger, send->dest, &header->label,
                           offsetof(dvt_message_header, body) + body);
}

void dvt_send_start(dvt_send *send, davit_status status, bool blocking)
{
    dvt_messenger *messenger = send->messenger;
    bool chunks = false;

    dvt_count_message(messenger->comm, DVT_SEND, send->dest, send->tag);
    if (status == DAVIT_SUCCESS && messenger->partners[send->dest].ended)
        status = davit__fail(DAVIT_ERROR_REMOTE, "rank %d has ended", send->dest);
    if (status == DAVIT_SUCCESS)
        status = create(send);
    if (status == DAVIT_SUCCESS)
        status = announce(&chunks, send, blocking);
    if (!dvt_outcome_note(&send->outcome, status)) {
        if (send->transfer && send->transfer->offer)
            end_offer(messenger, send->transfer);
        dvt_send_detach(send);
        dvt_control_send(messenger, send->dest,
                         (dvt_message_label){.kind = DVT_MESSAGE_FAILED, .tag = send->tag});
        dvt_match_arrivals(messenger); /* its own, for one */
        return;
    }

    const dvt_message_kind kind = send->transfer->header.label.kind;
    const char *way = kind == DVT_MESSAGE_EAGER ? "eager" : "offered in device memory";
    DVT_LOG(MPI, "message of %zu bytes to rank %d with tag %d: %s", send->payload.bytes, send->dest,
            send->tag, chunks ? "in chunks" : way);
    send->outcome.info.transport = dvt_message_transport(messenger->comm, send->dest, kind);
    if (chunks)
        send_chunks(send,
                    blocking && send->payload.bytes > DVT_CHUNK_BYTES && !overlaps_a_receive(send));
    if (send->outcome.status != DAVIT_SUCCESS)
        dvt_send_detach(send);
    else if (kind == DVT_MESSAGE_EAGER)
        dvt_send_poll(send);
}

void dvt_send_poll(dvt_send *send)
{
    if (send->outcome.done)
        return;

    const bool over = advance(send->messenger, send->transfer) || has_timed_out(send);
    if (send->tied)
        follow_offer(send, over);
    if (over && !send->tied) {
        dvt_match_arrivals(send->messenger); /* the receiver may have said that it has ended */
        dvt_send_detach(send);
    }
}

void dvt_send_detach(dvt_send *send)
{
    untie(send);
    if (send->transfer)
        send->transfer->send = NULL;
    send->transfer = NULL;
    send->outcome.done = true;
}
