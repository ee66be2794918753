/* The receiver's half of a message. After a failure it goes on, and drops what still comes. */
#include "mpi/message/messenger.h"
#include <inttypes.h>

static bool is_well(const dvt_receive *receive)
{
    return receive->outcome.status == DAVIT_SUCCESS;
}

static void note(dvt_receive *receive, davit_status status)
{
    dvt_outcome_note(&receive->outcome, status);
}

static davit_status sender_failed(const dvt_receive *receive)
{
    return davit__fail(DAVIT_ERROR_REMOTE, "rank %d failed to send its message with tag %d",
                       receive->source, receive->outcome.info.tag);
}

davit_status dvt_receive_start(dvt_receive *receive, const davit_view *data, int tag,
                               davit_stream stream)
{
    dvt_messenger *messenger = receive->messenger;

    receive->knock = MPI_REQUEST_NULL;
    if (data)
        DVT_TRY(dvt_side_open(&receive->side, data, stream, true));
    else
        receive->outcome.status = DAVIT_ERROR_TRUNCATED;
    if (receive->source == MPI_PROC_NULL) {
        receive->outcome.info = (davit_message_info){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
        receive->outcome.done = true;
        return DAVIT_SUCCESS;
    }
    dvt_messenger_lock(messenger);
    const davit_status status =
        DVT_MPI(MPI_Irecv, &receive->header, sizeof receive->header, MPI_BYTE, receive->source, tag,
                messenger->headers, &receive->header_request);
    if (status == DAVIT_SUCCESS) {
        TAILQ_INSERT_TAIL(&messenger->receives, receive, link);
        messenger->receive_count++;
    }
    dvt_messenger_unlock(messenger);
    return status;
}

/* A copy waits for the stream by itself, but it holds the lock, and a GPU-aware MPI makes none. */
static bool settles_by_copy(const dvt_receive *receive)
{
    const dvt_messenger *messenger = receive->messenger;

    return !messenger->threaded && dvt_side_copies_wait(&receive->side) &&
           !messenger->comm->aware && messenger->comm->forced != DAVIT_TRANSPORT_AWARE;
}

void dvt_receive_settle(dvt_receive *receive)
{
    dvt_messenger *messenger = receive->messenger;

    dvt_messenger_lock(messenger);
    receive->committed = true;
    if (!receive->settled && settles_by_copy(receive))
        receive->settled = receive->defers = true;
    if (!receive->outcome.done && !receive->settled) {
        dvt_messenger_unlock(messenger);
        const davit_status status = dvt_side_settle(&receive->side);
        dvt_messenger_lock(messenger);
        note(receive, status);
        receive->settled = true;
    }
    dvt_messenger_unlock(messenger);
}

static void finish(dvt_receive *receive)
{
    note(receive, dvt_side_drain(DAVIT_SUCCESS, &receive->side));
    if (receive->defers && (receive->bytes == 0 || !is_well(receive))) /* there was no copy */
        note(receive, dvt_side_settle(&receive->side));
    for (int k = 0; k < DVT_RING; k++)
        if (receive->ring[k].buffer.data)
            dvt_buffer_free(&receive->ring[k].buffer);
    TAILQ_REMOVE(&receive->messenger->receives, receive, link);
    receive->messenger->receive_count--;
    receive->outcome.done = true;
}

/* The header. */

static davit_status check_fit(const dvt_receive *receive)
{
    const dvt_header *header = &receive->header;
    const davit_view *view = &receive->side.view;

    if (header->count > 0 &&
        (header->type != view->type || header->element_size != view->element_size))
        return davit__fail(DAVIT_ERROR_TYPE,
                           "the message from rank %d with tag %d has %s elements of %" PRIu64
                           " bytes, but data has %s elements of %zu bytes",
                           receive->source, receive->outcome.info.tag,
                           davit__type_name(header->type), header->element_size,
                           davit__type_name(view->type), view->element_size);
    if (header->count > receive->side.count)
        return davit__fail(DAVIT_ERROR_TRUNCATED,
                           "the message from rank %d with tag %d has %" PRId64
                           " elements, but data has room for %" PRId64,
                           receive->source, receive->outcome.info.tag, header->count,
                           receive->side.count);
    return DAVIT_SUCCESS;
}

/* A header that failed or is empty stays zeroed, and so reads as an inline message of nothing. */
static davit_status test_header(dvt_receive *receive)
{
    MPI_Status envelope;
    int done = 0;
    int bytes = 0;
    const davit_status status = DVT_MPI(MPI_Test, &receive->header_request, &done, &envelope);

    if (status == DAVIT_SUCCESS && !done)
        return DAVIT_SUCCESS;
    receive->header_request = MPI_REQUEST_NULL;
    receive->messenger->balance--;
    DVT_TRY(status);
    receive->source = envelope.MPI_SOURCE;
    receive->bytes = (size_t)receive->header.count * receive->header.element_size;
    receive->outcome.info = (davit_message_info){
        .source = envelope.MPI_SOURCE, .tag = envelope.MPI_TAG, .count = receive->header.count};
    DVT_TRY(DVT_MPI(MPI_Get_count, &envelope, MPI_BYTE, &bytes));
    if (!is_well(receive))
        return DAVIT_SUCCESS;
    return bytes == 0 ? sender_failed(receive) : check_fit(receive);
}

/* Offers. */

static davit_status pull(dvt_receive *receive, const dvt_offer *offer, int state)
{
    const dvt_board *board = receive->messenger->board;
    const dvt_header *header = &receive->header;
    const bool moved = state == DVT_OFFER_MOVED;
    davit_view view = header->strided && !moved
                          ? header->body.source.view
                          : dvt_side_line(&receive->side, NULL, header->count);

    view.data =
        dvt_spot_address(moved ? &offer->moved : &header->body.source.spot, board, receive->source);
    return dvt_side_pull(&receive->side, &view, header->count);
}

/* The sender waits for a claimed offer, so the copy ends here. A retracted one turns to chunks. */
static void take_offer(dvt_receive *receive)
{
    dvt_offer *offer =
        dvt_offer_at(receive->messenger->board, receive->source, receive->header.offer);
    const int state = atomic_exchange(&offer->state, DVT_OFFER_CLAIMED);

    if (state == DVT_OFFER_RETRACTED)
        receive->header.way = DVT_WAY_CHUNKS;
    else if (is_well(receive))
        note(receive, pull(receive, offer, state));
    offer->state = DVT_OFFER_DONE;
}

/* Chunks. */

/* Device memory that is not Davit's may be of a kind that crashes a GPU-aware MPI. */
static bool mpi_can_write(const dvt_side *side, davit_memory memory)
{
    dvt_place slab;

    return side->contiguous && (side->on_host || (memory == DAVIT_MEMORY_DEVICE &&
                                                  davit__ipc_slab(&slab, side->view.data)));
}

static void post_segment(dvt_receive *receive)
{
    dvt_segment *segment = &receive->ring[receive->segments_posted++ % DVT_RING];
    const dvt_side *side = &receive->side;
    const davit_memory memory = dvt_segment_memory(receive->messenger, side, receive->source);
    const size_t most = dvt_segment_bytes(receive->bytes, memory);
    const size_t rest = receive->bytes - receive->bytes_begun;
    char *data = NULL;

    segment->first = receive->bytes_begun;
    segment->bytes = rest < most ? rest : most;
    receive->bytes_begun += segment->bytes;
    if (is_well(receive) && mpi_can_write(side, memory)) {
        data = (char *)side->view.data + segment->first;
    } else if (is_well(receive)) {
        /* Only the last segment is shorter than the ones before it. */
        if (!segment->buffer.data)
            note(receive, dvt_segment_alloc(&segment->buffer, segment->bytes, memory, side));
        data = segment->buffer.data;
    }
    note(receive, dvt_segment_receive(segment, data, receive->messenger->chunks, receive->source,
                                      receive->header.chunk_tag));
}

/* The copy before has had a segment's time to end, so this seldom waits. */
static void unpack_segment(dvt_receive *receive, const dvt_segment *segment)
{
    note(receive, dvt_side_drain(DAVIT_SUCCESS, &receive->side));
    if (segment->spoilt)
        note(receive, sender_failed(receive));
    if (is_well(receive) && segment->buffer.data)
        note(receive,
             dvt_side_unpack(&receive->side, segment->buffer.data, segment->first, segment->bytes));
}

/* One place of the ring belongs to the segment that is being unpacked. True when all have come. */
static bool take_chunks(dvt_receive *receive)
{
    for (;;) {
        while (receive->bytes_begun < receive->bytes &&
               receive->segments_posted - receive->segments_arrived < DVT_RING - 1)
            post_segment(receive);
        if (receive->segments_arrived == receive->segments_posted)
            return true;

        dvt_segment *segment = &receive->ring[receive->segments_arrived % DVT_RING];
        note(receive, dvt_segment_test(segment, true));
        if (segment->completed < segment->posted)
            return false;
        unpack_segment(receive, segment);
        receive->segments_arrived++;
    }
}

static void answer_knock(dvt_receive *receive)
{
    if (receive->header.knocks)
        note(receive,
             DVT_MPI(MPI_Irecv, NULL, 0, MPI_BYTE, receive->source, receive->header.chunk_tag,
                     receive->messenger->knocks, &receive->knock));
    receive->header.knocks = false;
}

static bool take_chunks_and_knock(dvt_receive *receive)
{
    bool answered = true;

    if (receive->committed)
        answer_knock(receive);
    if (!take_chunks(receive))
        return false;
    answer_knock(receive);
    note(receive, dvt_test_all(&answered, &receive->knock, 1));
    return answered;
}

void dvt_receive_poll(dvt_receive *receive)
{
    const dvt_header *header = &receive->header;

    if (receive->outcome.done)
        return;
    if (receive->header_request != MPI_REQUEST_NULL)
        note(receive, test_header(receive));
    if (receive->header_request != MPI_REQUEST_NULL)
        return;
    if (is_well(receive) && !receive->settled)
        note(receive, dvt_side_query(&receive->settled, &receive->side));
    if (is_well(receive) && !receive->settled)
        return;

    if (header->way == DVT_WAY_INLINE && is_well(receive))
        note(receive, dvt_side_write(&receive->side, header->body.data, receive->bytes,
                                     &receive->messenger->bounce));
    if (header->way == DVT_WAY_OFFER)
        take_offer(receive);
    if (header->way == DVT_WAY_TRAY && !dvt_tray_take(receive))
        return;
    if (header->way == DVT_WAY_CHUNKS && !take_chunks_and_knock(receive))
        return;
    receive->outcome.info.transport =
        dvt_messenger_transport(receive->messenger, receive->source, header->way);
    finish(receive);
}

static void cancel(MPI_Request *request)
{
    if (*request != MPI_REQUEST_NULL && MPI_Cancel(request) == MPI_SUCCESS)
        MPI_Wait(request, MPI_STATUS_IGNORE);
}

void dvt_receive_abandon(dvt_receive *receive)
{
    if (receive->outcome.done)
        return;
    if (!receive->messenger->closed) {
        cancel(&receive->header_request);
        cancel(&receive->knock);
        for (dvt_segment *segment = receive->ring; segment < receive->ring + DVT_RING; segment++)
            for (int k = segment->completed; k < segment->posted; k++)
                cancel(&segment->requests[k]);
    }
    finish(receive);
}
