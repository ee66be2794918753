/* The receiver's half of a message. After a failure it goes on, and drops what still comes. */
#include "mpi/message/message.h"
#include <inttypes.h>
#include <string.h>

enum { RECEIVES_A_TURN = 8 };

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
                       receive->source, receive->tag);
}

static davit_status check_fit(const dvt_receive *receive)
{
    const dvt_message_header *header = &receive->header;
    const davit_view *view = &receive->payload.view;

    if (header->label.kind == DVT_MESSAGE_FAILED)
        return sender_failed(receive);
    if (header->count > 0 &&
        (header->type != view->type || header->element_size != view->element_size))
        return davit__fail(DAVIT_ERROR_TYPE,
                           "the message from rank %d with tag %d has %s elements of %" PRIu64
                           " bytes, but data has %s elements of %zu bytes",
                           receive->source, receive->tag, davit__type_name(header->type),
                           header->element_size, davit__type_name(view->type), view->element_size);
    if (header->count > receive->payload.count)
        return davit__fail(DAVIT_ERROR_TRUNCATED,
                           "the message from rank %d with tag %d has %" PRId64
                           " elements, but data has room for %" PRId64,
                           receive->source, receive->tag, header->count, receive->payload.count);
    return DAVIT_SUCCESS;
}

void dvt_receive_accept(dvt_receive *receive, int source, const void *header, size_t bytes)
{
    dvt_messenger *messenger = receive->messenger;

    memcpy(&receive->header, header, bytes);
    receive->matched = true;
    receive->source = source;
    receive->tag = receive->header.label.tag;
    receive->bytes = (size_t)receive->header.count * receive->header.element_size;
    receive->outcome.info =
        (davit_message_info){.source = source, .tag = receive->tag, .count = receive->header.count};
    TAILQ_INSERT_TAIL(&messenger->matched, receive, link);
    if (is_well(receive))
        note(receive, check_fit(receive));
}

/* The sender waits for a claimed offer, so the copy ends here. */
static void take_offer(dvt_receive *receive)
{
    dvt_exports *exports = receive->messenger->exports;
    dvt_message_header *header = &receive->header;
    dvt_offer *offer = dvt_offer_at(exports, receive->source, header->body.source.offer);
    const int state = atomic_exchange(&offer->state, DVT_OFFER_CLAIMED);
    davit_view view = state == DVT_OFFER_MOVED
                          ? dvt_contents_line(&receive->payload, NULL, header->count)
                          : header->body.source.view;
    bool declined = false;

    if (is_well(receive)) {
        view.data = dvt_import(exports, &header->body.source.location, receive->source);
        if (state != DVT_OFFER_OPEN)
            view.data = dvt_import(exports, &offer->moved, receive->source);
        declined = state == DVT_OFFER_OPEN && !view.data;
    }
    if (state == DVT_OFFER_RETRACTED || declined)
        header->label.kind = DVT_MESSAGE_CHUNKS;
    else if (is_well(receive))
        note(receive, dvt_contents_pull(&receive->payload, &view, header->count));
    offer->state = declined ? DVT_OFFER_DECLINED : DVT_OFFER_DONE;
}

/* Device memory that is not Davit's may be of a kind that crashes a GPU-aware MPI. */
static bool mpi_can_write(const dvt_contents *payload, davit_memory memory)
{
    dvt_place slab;

    return payload->contiguous &&
           (payload->on_host ||
            (memory == DAVIT_MEMORY_DEVICE && davit__ipc_slab(&slab, payload->view.data)));
}

static davit_status post_segment(dvt_receive *receive)
{
    dvt_segment *segment = &receive->slots[receive->segments_posted++ % DVT_PIPELINE_SLOTS];
    const dvt_contents *payload = &receive->payload;
    const davit_memory memory = dvt_segment_cut(segment, receive->bytes_posted, receive->bytes,
                                                payload, receive->messenger->comm, receive->source);
    char *data = NULL;

    receive->bytes_posted += segment->bytes;
    if (is_well(receive) && mpi_can_write(payload, memory)) {
        data = (char *)payload->view.data + segment->first;
    } else if (is_well(receive)) {
        if (!segment->buffer.data) /* only the last segment is shorter than those before it */
            note(receive, dvt_segment_alloc(segment, memory, payload));
        data = segment->buffer.data;
    }
    for (size_t at = 0; at < segment->bytes; at += DVT_CHUNK_BYTES, segment->posted++) {
        const size_t bytes = dvt_chunk_at(at, segment->bytes);

        DVT_TRY(DVT_MPI(MPI_Irecv, data ? dvt_mpi_address(data + at, bytes) : dvt_sink(),
                        (int)bytes, MPI_BYTE, receive->source, receive->header.label.chunk_tag,
                        receive->messenger->mpi, &segment->requests[segment->posted]));
    }
    return DAVIT_SUCCESS;
}

/* One slot belongs to the segment that is being unpacked. True when all have come. */
static bool take_chunks(dvt_receive *receive)
{
    for (;; receive->segments_arrived++) {
        while (receive->bytes_posted < receive->bytes && !receive->cut_short &&
               receive->segments_posted - receive->segments_arrived < DVT_PIPELINE_SLOTS - 1)
            note(receive, post_segment(receive));
        if (receive->segments_arrived == receive->segments_posted)
            return true;

        dvt_segment *segment = &receive->slots[receive->segments_arrived % DVT_PIPELINE_SLOTS];
        note(receive, dvt_segment_test(segment, &receive->cut_short));
        if (segment->completed < segment->posted)
            return false;

        /* The copy before has had a segment's time to end, so this seldom waits. */
        note(receive, dvt_contents_drain(DAVIT_SUCCESS, &receive->payload));
        if (receive->cut_short)
            note(receive, sender_failed(receive));
        if (is_well(receive) && segment->buffer.data)
            note(receive, dvt_contents_move(&receive->payload, DVT_RECEIVE, segment->buffer.data,
                                            segment->first, segment->bytes));
    }
}

/* Whether the receive's stream and this rank's sends are done with its view. */
static bool may_start(dvt_receive *receive)
{
    if (!receive->settled) {
        const davit_status status = dvt_contents_query(&receive->settled, &receive->payload);

        note(receive, status);
        receive->settled = receive->settled || status != DAVIT_SUCCESS;
    }
    return receive->settled &&
           (!is_well(receive) || dvt_sends_vacate(receive->messenger, &receive->payload.view));
}

static void take_data(dvt_receive *receive)
{
    dvt_messenger *messenger = receive->messenger;
    dvt_message_header *header = &receive->header;

    if (receive->segments_posted == 0 && !may_start(receive))
        return;
    if (header->label.kind == DVT_MESSAGE_EAGER && is_well(receive))
        note(receive, dvt_contents_move_eager(&receive->payload, DVT_RECEIVE, header->body.data,
                                              receive->bytes, &messenger->bounce));
    if (header->label.kind == DVT_MESSAGE_OFFER)
        take_offer(receive);
    if (header->label.kind == DVT_MESSAGE_CHUNKS && !take_chunks(receive))
        return;
    note(receive, dvt_contents_drain(DAVIT_SUCCESS, &receive->payload));
    for (int k = 0; k < DVT_PIPELINE_SLOTS && receive->slots[k].buffer.data; k++)
        dvt_buffer_free(&receive->slots[k].buffer);
    TAILQ_REMOVE(&messenger->matched, receive, link);
    receive->outcome.info.transport =
        dvt_message_transport(messenger->comm, receive->source, header->label.kind);
    receive->outcome.done = true;
}

void dvt_receive_poll(dvt_receive *receive)
{
    if (!receive->outcome.done && !receive->matched) {
        const davit_status status = dvt_match_arrivals(receive->messenger);

        if (!receive->matched)
            note(receive, status ? status : dvt_match_check_source(receive));
        if (!receive->matched && !is_well(receive))
            dvt_receive_cancel(receive);
    }
    if (!receive->outcome.done && receive->matched)
        take_data(receive);
}

void dvt_receive_settle(dvt_receive *receive)
{
    dvt_messenger_lock(receive->messenger);
    if (!receive->settled && !receive->outcome.done) {
        dvt_messenger_unlock(receive->messenger);
        const davit_status status = dvt_contents_settle(&receive->payload);
        dvt_messenger_lock(receive->messenger);
        note(receive, status);
    }
    receive->settled = true;
    dvt_messenger_unlock(receive->messenger);
}

void dvt_receive_cancel(dvt_receive *receive)
{
    if (is_well(receive))
        receive->outcome.status = DAVIT_ERROR_STATE;
    if (!receive->matched) {
        TAILQ_REMOVE(&receive->messenger->posted, receive, link);
        receive->outcome.done = true;
        return;
    }
    receive->messenger->partners[receive->source].watching = true;
    receive->header.label.kind = DVT_MESSAGE_CHUNKS;
    receive->settled = receive->cut_short = true;
    take_data(receive);
}

/* No other rank depends on this, but it spares their sends the buffering. */
void dvt_messenger_progress(dvt_messenger *messenger)
{
    const dvt_receive *first_waiting = NULL;

    dvt_match_arrivals(messenger); /* a receive that this keeps waiting finds the failure again */
    for (int k = 0; k < RECEIVES_A_TURN; k++) {
        dvt_receive *receive = TAILQ_FIRST(&messenger->matched);

        if (!receive || receive == first_waiting)
            break;
        TAILQ_REMOVE(&messenger->matched, receive, link);
        TAILQ_INSERT_TAIL(&messenger->matched, receive, link);
        take_data(receive);
        if (!first_waiting && !receive->outcome.done)
            first_waiting = receive;
    }
    dvt_sends_advance(messenger);
}
