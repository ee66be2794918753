/* The sender's half of a message. */
#include "core/trace.h"
#include "mpi/message/messenger.h"

/* Segments that a patient sender keeps in flight. */
enum { WINDOW = 4 };

/* In seconds: how long a receiver that has begun may pause, and what a byte of backlog adds. */
static const double PAUSE = 0.05;
static const double BACKLOG_COST = 1e-9;

/* A knock's answer takes about as long as a copy of this much. A sender waits for it as long as the
 * copy of a chunk would take, at this many seconds a byte. */
enum { LEAST_KNOCK_BYTES = 64 << 10 };
static const double COPY_COST = 1e-10;

/* A backlog makes a sender wait longer, which holds a fast one to its receiver's pace. A backlog
 * that does not move is waited for again only when it has doubled. */
static double patience_of(const dvt_send *send)
{
    const dvt_messenger *messenger = send->messenger;
    const size_t backlog = messenger->held_bytes - send->parcel->held_bytes;
    double seconds = (double)davit__setting(DVT_SETTING_SEND_PATIENCE) * 1e-6;

    if (send->parcel->chunks_taken > 0)
        seconds += PAUSE;
    if (backlog > messenger->excused_bytes)
        seconds += (double)backlog * BACKLOG_COST;
    return seconds;
}

/* Progress renews the patience; that of other parcels only as often as there were such parcels. */
static bool has_patience(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    const double now = MPI_Wtime();
    const bool first = send->patience.deadline == 0;
    const bool others = send->patience.delivered != messenger->delivered;

    if (send->dest == messenger->comm->rank)
        return false;
    if (first)
        send->patience.renewals = messenger->parcel_count;
    if (first || send->patience.chunks_taken != send->parcel->chunks_taken ||
        (others && send->patience.renewals > 0)) {
        send->patience.renewals -= others && send->patience.renewals > 0;
        send->patience.deadline = now + patience_of(send);
        send->patience.chunks_taken = send->parcel->chunks_taken;
        send->patience.delivered = messenger->delivered;
    }
    if (now < send->patience.deadline)
        return true;
    if (messenger->held_bytes > messenger->excused_bytes)
        messenger->excused_bytes = 2 * messenger->held_bytes;
    return false;
}

/* One turn of a wait within the start of a send, in which other threads get the lock. */
static void give_way(const dvt_send *send, dvt_waiter *waiter)
{
    dvt_messenger_progress(send->messenger);
    dvt_messenger_unlock(send->messenger);
    if (dvt_waiter_turn(waiter))
        dvt_waiter_report(waiter, send->dest);
    dvt_messenger_lock(send->messenger);
}

static davit_status announce(dvt_send *send, dvt_way way, size_t body_bytes)
{
    static const char *const ways[] = {"inline", "in chunks", "offered in device memory",
                                       "on a tray"};
    dvt_header *header = &send->parcel->header;

    header->count = send->side.count;
    header->element_size = send->side.view.element_size;
    header->type = send->side.view.type;
    header->way = way;
    DVT_TRY(DVT_MPI(MPI_Isend, header, (int)(offsetof(dvt_header, body) + body_bytes), MPI_BYTE,
                    send->dest, send->tag, send->messenger->headers,
                    &send->parcel->header_request));
    DVT_LOG(MPI, "message of %zu bytes to rank %d with tag %d: %s", send->side.bytes, send->dest,
            send->tag, ways[way]);
    send->announced = true;
    send->messenger->balance++;
    send->outcome.info.transport = dvt_messenger_transport(send->messenger, send->dest, way);
    return DAVIT_SUCCESS;
}

/* Chunks. */

/* Stands in for the chunks from byte `first` on. */
static void send_empty_chunks(const dvt_send *send, size_t first)
{
    const int tag = send->parcel->header.chunk_tag;

    for (; first + DVT_CHUNK_BYTES < send->side.bytes; first += DVT_CHUNK_BYTES)
        dvt_empties_send(&send->messenger->empties, send->dest, tag, send->messenger->chunks);
    MPI_Issend(NULL, 0, MPI_BYTE, send->dest, tag, send->messenger->chunks,
               &send->parcel->last_empty_chunk);
}

static davit_status await_room(dvt_send *send, bool patient)
{
    dvt_waiter waiter = {.comm = send->messenger->comm, .what = "a send"};
    bool delivered = false;

    for (;;) {
        DVT_TRY(dvt_parcel_advance(&delivered, send->messenger, send->parcel));
        if (!patient || send->parcel->segment_count < WINDOW || !has_patience(send))
            return DAVIT_SUCCESS;
        give_way(send, &waiter);
    }
}

/* The copy runs while MPI is busy with the segments before. */
static davit_status pack_segment(dvt_segment *segment, dvt_send *send, bool patient)
{
    davit_memory memory = dvt_segment_memory(send->messenger, &send->side, send->dest);
    const size_t most = dvt_segment_bytes(send->side.bytes, memory);
    const size_t rest = send->side.bytes - segment->first;

    segment->bytes = rest < most ? rest : most;
    if (memory == DAVIT_MEMORY_DEVICE && !dvt_parcel_may_hold(send->messenger, segment->bytes))
        memory = DAVIT_MEMORY_PINNED;
    DVT_TRY(dvt_segment_alloc(&segment->buffer, segment->bytes, memory, &send->side));
    dvt_parcel_hold(send->messenger, send->parcel, &segment->buffer);

    davit_status status =
        dvt_side_pack(segment->buffer.data, &send->side, segment->first, segment->bytes);
    if (status == DAVIT_SUCCESS)
        status = await_room(send, patient);
    return dvt_side_drain(status, &send->side);
}

/* Moves `first` past the chunks that it posts. */
static davit_status send_segment(size_t *first, dvt_send *send, bool patient)
{
    dvt_parcel *parcel = send->parcel;
    dvt_segment *segment = davit__heap_alloc(1, sizeof *segment);

    if (!segment)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    segment->first = *first;
    davit_status status = pack_segment(segment, send, patient);
    if (status == DAVIT_SUCCESS)
        status = dvt_segment_send(segment, send->messenger->chunks, send->dest,
                                  parcel->header.chunk_tag);
    *first += (size_t)segment->posted * DVT_CHUNK_BYTES;
    STAILQ_INSERT_TAIL(&parcel->segments, segment, link);
    parcel->segment_count++;
    return status;
}

/* The receiver stays until it has these chunks, so waiting for them cannot hang. */
static davit_status lend_segment(size_t *first, dvt_send *send)
{
    const size_t most = DVT_SEGMENT_CHUNKS * DVT_CHUNK_BYTES;
    const size_t rest = send->side.bytes - *first;
    dvt_waiter waiter = {.comm = send->messenger->comm, .what = "a send"};
    dvt_segment segment = {.buffer.data = (char *)send->side.view.data + *first,
                           .bytes = rest < most ? rest : most};
    davit_status status = dvt_segment_send(&segment, send->messenger->chunks, send->dest,
                                           send->parcel->header.chunk_tag);

    *first += (size_t)segment.posted * DVT_CHUNK_BYTES;
    for (;;) {
        const davit_status tested = dvt_segment_test(&segment, false);

        status = status == DAVIT_SUCCESS ? tested : status;
        if (segment.completed == segment.posted)
            return status;
        give_way(send, &waiter);
    }
}

static bool is_answered(const dvt_send *send)
{
    return send->parcel->header.knocks && send->parcel->knock == MPI_REQUEST_NULL;
}

static davit_status knock(dvt_send *send)
{
    const size_t bytes = send->side.bytes < DVT_CHUNK_BYTES ? send->side.bytes : DVT_CHUNK_BYTES;
    const double deadline = MPI_Wtime() + (double)bytes * COPY_COST;
    dvt_waiter waiter = {.comm = send->messenger->comm, .what = "a send"};
    bool delivered = false;

    DVT_TRY(DVT_MPI(MPI_Issend, NULL, 0, MPI_BYTE, send->dest, send->parcel->header.chunk_tag,
                    send->messenger->knocks, &send->parcel->knock));
    for (;;) {
        DVT_TRY(dvt_parcel_advance(&delivered, send->messenger, send->parcel));
        if (is_answered(send) || MPI_Wtime() >= deadline)
            return DAVIT_SUCCESS;
        give_way(send, &waiter);
    }
}

static davit_status send_chunks(dvt_send *send, bool patient)
{
    davit_status status = send->parcel->header.knocks ? knock(send) : DAVIT_SUCCESS;
    size_t first = 0;

    send->outcome.info.transport =
        dvt_messenger_transport(send->messenger, send->dest, DVT_WAY_CHUNKS);
    while (status == DAVIT_SUCCESS && first < send->side.bytes)
        status =
            is_answered(send) ? lend_segment(&first, send) : send_segment(&first, send, patient);
    if (status != DAVIT_SUCCESS)
        send_empty_chunks(send, first);
    return status;
}

/* Offers. Whatever goes wrong in making one, chunks remain. */

/* Whether the receiver has mapped a spot. If not, it may have by the next message. */
static bool is_mapped(dvt_send *send, const dvt_spot *spot, bool patient)
{
    dvt_waiter waiter = {.comm = send->messenger->comm, .what = "a send"};

    for (;;) {
        const dvt_answer answer = dvt_spot_answer(spot, send->messenger->board, send->dest);

        if (answer == DVT_ANSWER_YES) {
            send->patience.deadline = 0;
            return true;
        }
        if (!patient || answer == DVT_ANSWER_NO ||
            (answer == DVT_ANSWER_NONE && !has_patience(send)))
            return false;
        give_way(send, &waiter);
    }
}

static void drop_packed(const dvt_send *send)
{
    dvt_spot_release(&send->parcel->packed_spot, send->messenger->board);
    dvt_parcel_drop(send->messenger, send->parcel, &send->parcel->packed);
}

/* Packs the data into device memory that the receiver has mapped. */
static bool pack_for_offer(dvt_send *send, bool patient)
{
    dvt_messenger *messenger = send->messenger;
    dvt_parcel *parcel = send->parcel;
    dvt_side *side = &send->side;

    if (!dvt_parcel_may_hold(messenger, side->bytes) ||
        dvt_buffer_alloc(&parcel->packed, side->bytes, DAVIT_MEMORY_DEVICE,
                         side->place.device >= 0 ? side->place.device : side->device) !=
            DAVIT_SUCCESS)
        return false;
    dvt_parcel_hold(messenger, parcel, &parcel->packed);
    if (dvt_spot_lend(&parcel->packed_spot, messenger->board, parcel->packed.data, send->dest) &&
        is_mapped(send, &parcel->packed_spot, patient) &&
        dvt_side_drain(dvt_side_pack(parcel->packed.data, side, 0, side->bytes), side) ==
            DAVIT_SUCCESS)
        return true;
    drop_packed(send);
    return false;
}

static bool make_offer(dvt_send *send, bool patient)
{
    dvt_board *board = send->messenger->board;
    dvt_parcel *parcel = send->parcel;

    if (send->side.on_host || !dvt_board_reaches(board, send->dest))
        return false;
    const bool in_place = dvt_spot_lend(&parcel->spot, board, send->side.view.data, send->dest);
    const bool mapped =
        in_place ? is_mapped(send, &parcel->spot, patient) : pack_for_offer(send, patient);
    if (!mapped || (parcel->header.offer = dvt_offer_find(board)) < 0) {
        dvt_spot_release(&parcel->spot, board);
        drop_packed(send);
        return false;
    }
    send->in_place = in_place;
    parcel->header.body.source.spot = parcel->spot;
    parcel->header.strided = !send->side.contiguous;
    if (parcel->header.strided)
        parcel->header.body.source.view = send->side.view;
    parcel->offer = dvt_offer_at(board, send->messenger->comm->rank, parcel->header.offer);
    parcel->offer->moved = parcel->packed_spot;
    parcel->offer->state = in_place ? DVT_OFFER_OPEN : DVT_OFFER_MOVED;
    return true;
}

/* False if the receiver was first. */
static bool change_offer(dvt_send *send, int state)
{
    int open = DVT_OFFER_OPEN;

    if (!atomic_compare_exchange_strong(&send->parcel->offer->state, &open, state))
        return false;
    DVT_LOG(MPI, "message to rank %d with tag %d: unclaimed, and buffered %s", send->dest,
            send->tag, state == DVT_OFFER_MOVED ? "on the device" : "in chunks");
    send->in_place = false;
    dvt_spot_release(&send->parcel->spot, send->messenger->board);
    return true;
}

/* Frees the caller's memory of an open offer, unless the receiver claims it meanwhile. */
static davit_status withdraw(dvt_send *send)
{
    if (!pack_for_offer(send, false))
        return change_offer(send, DVT_OFFER_RETRACTED) ? send_chunks(send, false) : DAVIT_SUCCESS;
    send->parcel->offer->moved = send->parcel->packed_spot;
    if (!change_offer(send, DVT_OFFER_MOVED))
        drop_packed(send);
    return DAVIT_SUCCESS;
}

/* The whole. */

static davit_status dispatch(dvt_send *send, bool patient)
{
    dvt_side *side = &send->side;

    if (!(send->parcel = dvt_parcel_create(send->messenger)))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (side->bytes <= DVT_INLINE_BYTES) {
        DVT_TRY(dvt_side_read(send->parcel->header.body.data, side));
        return announce(send, DVT_WAY_INLINE, side->bytes);
    }
    if (make_offer(send, patient))
        return announce(send, DVT_WAY_OFFER,
                        side->contiguous ? sizeof(dvt_spot)
                                         : sizeof send->parcel->header.body.source);
    if (dvt_tray_reserve(send)) {
        DVT_TRY(dvt_tray_pack(send));
        DVT_TRY(announce(send, DVT_WAY_TRAY, sizeof send->parcel->header.body.tray_offset));
        dvt_tray_fill(send);
        return DAVIT_SUCCESS;
    }
    send->parcel->header.knocks = patient && side->on_host && side->contiguous &&
                                  side->bytes >= LEAST_KNOCK_BYTES &&
                                  send->dest != send->messenger->comm->rank;
    DVT_TRY(announce(send, DVT_WAY_CHUNKS, 0));
    return send_chunks(send, patient);
}

static void finish(dvt_send *send)
{
    if (send->parcel)
        send->parcel->attached = false;
    send->parcel = NULL;
    send->outcome.done = true;
}

static void tell_of_failure(dvt_send *send)
{
    if (send->announced)
        return;
    if (send->parcel && send->parcel->offer)
        send->parcel->offer->state = DVT_OFFER_DONE;
    send->messenger->balance += dvt_empties_send(&send->messenger->empties, send->dest, send->tag,
                                                 send->messenger->headers);
}

/* Such a send waits only for MPI to take its header, and not for the receiver. */
static bool is_eager(const dvt_send *send)
{
    return send->parcel->header.way == DVT_WAY_INLINE || send->parcel->header.way == DVT_WAY_TRAY;
}

/* A download waits for the stream by itself, but it holds the lock. */
static bool settles_by_copy(const dvt_send *send)
{
    const dvt_side *side = &send->side;

    return !send->messenger->threaded && dvt_side_copies_wait(side) &&
           (side->bytes <= DVT_INLINE_BYTES ||
            !dvt_board_reaches(send->messenger->board, send->dest));
}

void dvt_send_start(dvt_send *send, davit_status status, const davit_view *data,
                    davit_stream stream, bool patient)
{
    dvt_messenger *messenger = send->messenger;

    if (status == DAVIT_SUCCESS)
        status = dvt_side_open(&send->side, data, stream, false);
    send->outcome.info = (davit_message_info){
        .source = messenger->comm->rank, .tag = send->tag, .count = send->side.count};
    if (send->dest == MPI_PROC_NULL) {
        dvt_outcome_note(&send->outcome, status);
        finish(send);
        return;
    }
    if (status == DAVIT_SUCCESS && !settles_by_copy(send))
        status = dvt_side_settle(&send->side);
    dvt_messenger_lock(messenger);
    if (status == DAVIT_SUCCESS)
        status = dispatch(send, patient);
    if (!dvt_outcome_note(&send->outcome, status)) {
        tell_of_failure(send);
        finish(send);
    } else if (is_eager(send)) {
        dvt_send_poll(send);
    }
    dvt_messenger_unlock(messenger);
}

void dvt_send_poll(dvt_send *send)
{
    dvt_parcel *parcel = send->parcel;
    bool delivered = false;

    if (send->outcome.done)
        return;
    dvt_outcome_note(&send->outcome, dvt_parcel_advance(&delivered, send->messenger, parcel));
    if (is_eager(send))
        delivered = parcel->header_request == MPI_REQUEST_NULL;
    if (!delivered && has_patience(send))
        return;
    if (send->in_place && parcel->offer) {
        if (parcel->offer->state == DVT_OFFER_OPEN)
            dvt_outcome_note(&send->outcome, withdraw(send));
        if (send->in_place)
            return;
    }
    finish(send);
}

void dvt_send_abandon(dvt_send *send)
{
    if (send->outcome.done)
        return;
    if (!send->messenger->closed && send->in_place && send->parcel->offer &&
        change_offer(send, DVT_OFFER_RETRACTED))
        send_empty_chunks(send, 0);
    finish(send);
}
