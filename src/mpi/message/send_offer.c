/* Offering a message in device memory. Whatever goes wrong in making an offer, chunks remain. */
#include "core/trace.h"
#include "mpi/message/messenger.h"

/* Whether the receiver has mapped a spot. If not, it may have by the next message. */
static bool is_mapped(dvt_send *send, const dvt_spot *spot, bool patient)
{
    dvt_waiter waiter = {0};

    for (;;) {
        const dvt_answer answer = dvt_spot_answer(spot, send->messenger->board, send->dest);

        if (answer == DVT_ANSWER_YES) {
            send->patience.deadline = 0;
            return true;
        }
        if (!patient || answer == DVT_ANSWER_NO ||
            (answer == DVT_ANSWER_NONE && !dvt_send_has_patience(send)))
            return false;
        dvt_send_give_way(send, &waiter);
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
        dvt_buffer_alloc(&parcel->packed, side->bytes, DAVIT_MEMORY_DEVICE, dvt_side_home(side)) !=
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

bool dvt_offer_make(dvt_send *send, bool patient)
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

davit_status dvt_offer_withdraw(dvt_send *send)
{
    if (!pack_for_offer(send, false))
        return change_offer(send, DVT_OFFER_RETRACTED) ? dvt_chunks_send(send, false)
                                                       : DAVIT_SUCCESS;
    send->parcel->offer->moved = send->parcel->packed_spot;
    if (!change_offer(send, DVT_OFFER_MOVED))
        drop_packed(send);
    return DAVIT_SUCCESS;
}

void dvt_offer_give_up(dvt_send *send)
{
    if (change_offer(send, DVT_OFFER_RETRACTED))
        dvt_chunks_give_up(send, 0);
}
