/* The sender's half of a message: the choice of its way, its header and its end. */
#include "core/trace.h"
#include "mpi/message/messenger.h"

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

static davit_status dispatch(dvt_send *send, bool patient)
{
    dvt_side *side = &send->side;

    if (!(send->parcel = dvt_parcel_create(send->messenger)))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (side->bytes <= DVT_INLINE_BYTES) {
        DVT_TRY(dvt_side_read(send->parcel->header.body.data, side, &send->messenger->bounce));
        return announce(send, DVT_WAY_INLINE, side->bytes);
    }
    if (dvt_offer_make(send, patient))
        return announce(send, DVT_WAY_OFFER,
                        side->contiguous ? sizeof(dvt_spot)
                                         : sizeof send->parcel->header.body.source);
    if (dvt_tray_reserve(send)) {
        DVT_TRY(dvt_tray_pack(send));
        DVT_TRY(announce(send, DVT_WAY_TRAY, sizeof send->parcel->header.body.tray_offset));
        dvt_tray_fill(send);
        return DAVIT_SUCCESS;
    }
    send->parcel->header.knocks = patient && dvt_chunks_want_knock(send);
    DVT_TRY(announce(send, DVT_WAY_CHUNKS, 0));
    return dvt_chunks_send(send, patient);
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
    if (!delivered && dvt_send_has_patience(send))
        return;
    if (send->in_place && parcel->offer) {
        if (parcel->offer->state == DVT_OFFER_OPEN)
            dvt_outcome_note(&send->outcome, dvt_offer_withdraw(send));
        if (send->in_place)
            return;
    }
    finish(send);
}

void dvt_send_abandon(dvt_send *send)
{
    if (send->outcome.done)
        return;
    if (!send->messenger->closed && send->in_place && send->parcel->offer)
        dvt_offer_give_up(send);
    finish(send);
}
