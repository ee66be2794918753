/* Trays: a middling message of host memory goes through memory that the ranks of a node share. The
 * receiver reads while the sender still writes, and neither waits for an answer. */
#include "mpi/message/messenger.h"
#include <string.h>

/* A tray has 64 cells, each a bit of `cells_taken`. */
enum { CELLS = 64, CELL_BYTES = DVT_TRAY_BYTES / CELLS, STEP_BYTES = 4 << 10 };

/* The first of enough free cells in a row, or -1. */
static int take_cells(dvt_messenger *messenger, dvt_parcel *parcel, size_t bytes)
{
    const int count = (int)((bytes - 1) / CELL_BYTES + 1);
    const uint64_t row = UINT64_MAX >> (CELLS - count);

    for (int first = 0; first + count <= CELLS; first++) {
        if (!(messenger->cells_taken & row << first)) {
            parcel->cells = row << first;
            messenger->cells_taken |= parcel->cells;
            return first;
        }
    }
    return -1;
}

bool dvt_tray_reserve(dvt_send *send)
{
    dvt_messenger *messenger = send->messenger;
    dvt_parcel *parcel = send->parcel;
    const size_t bytes = send->side.bytes;

    if (!send->side.on_host || bytes > DVT_TRAY_BYTES / 2 ||
        !dvt_board_tray(messenger->board, send->dest) ||
        (parcel->header.offer = dvt_offer_find(messenger->board)) < 0)
        return false;
    int first = take_cells(messenger, parcel, bytes);
    if (first < 0) {
        dvt_parcels_advance(messenger);
        first = take_cells(messenger, parcel, bytes);
    }
    if (first < 0)
        return false;
    parcel->header.body.tray_offset = (size_t)first * CELL_BYTES;
    parcel->offer = dvt_offer_at(messenger->board, messenger->comm->rank, parcel->header.offer);
    atomic_store_explicit(&parcel->offer->filled, 0, memory_order_relaxed);
    parcel->offer->state = DVT_OFFER_OPEN;
    return true;
}

static char *data_of(const dvt_messenger *messenger, const dvt_header *header, int sender)
{
    return dvt_board_tray(messenger->board, sender) + header->body.tray_offset;
}

davit_status dvt_tray_pack(dvt_send *send)
{
    const dvt_messenger *messenger = send->messenger;

    if (send->side.contiguous)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_side_read(data_of(messenger, &send->parcel->header, messenger->comm->rank),
                          &send->side, &send->messenger->bounce));
    send->parcel->offer->filled = send->side.bytes;
    return DAVIT_SUCCESS;
}

void dvt_tray_fill(const dvt_send *send)
{
    char *data = data_of(send->messenger, &send->parcel->header, send->messenger->comm->rank);

    for (size_t at = 0; send->side.contiguous && at < send->side.bytes;) {
        const size_t rest = send->side.bytes - at;
        const size_t step = rest < STEP_BYTES ? rest : STEP_BYTES;

        memcpy(data + at, (const char *)send->side.view.data + at, step);
        at += step;
        atomic_store_explicit(&send->parcel->offer->filled, at, memory_order_release);
    }
}

static bool read_all(dvt_receive *receive, const dvt_offer *offer)
{
    const char *data = data_of(receive->messenger, &receive->header, receive->source);
    dvt_side *side = &receive->side;

    if (!side->on_host || !side->contiguous) {
        if (offer->filled < receive->bytes)
            return false;
        dvt_outcome_note(&receive->outcome,
                         dvt_side_write(side, data, receive->bytes, &receive->messenger->bounce));
        return true;
    }
    while (receive->bytes_begun < receive->bytes) {
        const size_t at = receive->bytes_begun;
        const size_t filled = offer->filled;

        if (filled == at)
            return false;
        memcpy((char *)side->view.data + at, data + at, filled - at);
        receive->bytes_begun = filled;
    }
    return true;
}

/* The sender looks at the offer only once it has written everything, so a drop need not wait. */
bool dvt_tray_take(dvt_receive *receive)
{
    dvt_offer *offer =
        dvt_offer_at(receive->messenger->board, receive->source, receive->header.offer);

    if (receive->outcome.status == DAVIT_SUCCESS && !read_all(receive, offer))
        return false;
    offer->state = DVT_OFFER_DONE;
    return true;
}
