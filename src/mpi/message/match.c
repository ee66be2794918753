/* Headers and control messages, and which receive gets which header. Davit does the matching, so
 * that the news of a rank's end comes after its last message and can meet no wildcard. */
#include "mpi/message/message.h"
#include <string.h>

/* A receive that has not been matched after these polls asks whether its source has ended. */
enum { POLLS_BEFORE_WATCHING = 128 };

typedef struct dvt_unexpected {
    TAILQ_ENTRY(dvt_unexpected) link;
    int source, tag;
    size_t bytes;
    char header[];
} dvt_unexpected;

davit_status dvt_header_send(MPI_Request *request, dvt_messenger *messenger, int rank,
                             const dvt_message_label *label, size_t bytes)
{
    DVT_TRY(DVT_MPI(MPI_Isend, label, (int)bytes, MPI_BYTE, rank, DVT_HEADER_TAG, messenger->mpi,
                    request));
    messenger->balance++;
    return DAVIT_SUCCESS;
}

/* So short a message leaves without a receive, so the wait for a slot is only for MPI. */
void dvt_control_send(dvt_messenger *messenger, int rank, dvt_message_label label)
{
    const unsigned slot = messenger->controls_sent++ % DVT_CONTROL_SLOTS;

    MPI_Wait(&messenger->control_requests[slot], MPI_STATUS_IGNORE);
    messenger->controls[slot] = label;
    dvt_header_send(&messenger->control_requests[slot], messenger, rank, &messenger->controls[slot],
                    sizeof label);
}

static bool matches(const dvt_receive *receive, int source, int tag)
{
    return (receive->source == source || receive->source == MPI_ANY_SOURCE) &&
           (receive->tag == tag || receive->tag == MPI_ANY_TAG);
}

static dvt_unexpected *first_match(const dvt_receive *receive)
{
    dvt_unexpected *early;

    TAILQ_FOREACH (early, &receive->messenger->unexpected, link)
        if (matches(receive, early->source, early->tag))
            break;
    return early;
}

void dvt_match_post(dvt_receive *receive)
{
    dvt_messenger *messenger = receive->messenger;
    dvt_unexpected *early = first_match(receive);

    if (!early) {
        TAILQ_INSERT_TAIL(&messenger->posted, receive, link);
        return;
    }
    TAILQ_REMOVE(&messenger->unexpected, early, link);
    dvt_receive_accept(receive, early->source, early->header, early->bytes);
    davit__heap_free(early);
}

bool dvt_match_peek(dvt_receive *receive)
{
    const dvt_unexpected *early = first_match(receive);
    const dvt_message_header *header = &receive->header;

    if (!early)
        return false;
    memcpy(&receive->header, early->header, early->bytes);
    receive->outcome.info =
        (davit_message_info){.source = early->source,
                             .tag = early->tag,
                             .count = header->label.kind == DVT_MESSAGE_FAILED ? 0 : header->count};
    return true;
}

static void take_control(dvt_messenger *messenger, int source, const dvt_message_label *label)
{
    dvt_transfer *out;

    if (label->kind == DVT_MESSAGE_WATCH) {
        messenger->partners[source].watching = true;
        return;
    }
    messenger->partners[source].ended = true;
    TAILQ_FOREACH (out, &messenger->outgoing, link)
        if (out->send && label->chunk_tag != 0 && out->header.label.chunk_tag == label->chunk_tag)
            dvt_outcome_note(&out->send->outcome,
                             davit__fail(DAVIT_ERROR_REMOTE,
                                         "rank %d has ended without receiving the message",
                                         source));
}

/* Without memory the header stays in the inbox, and none passes it. */
static davit_status take_inbox(bool *matched, dvt_messenger *messenger)
{
    const dvt_message_label *label = &messenger->inbox.label;
    const int source = messenger->inbox_source;
    const size_t bytes = (size_t)messenger->inbox_bytes;
    dvt_receive *receive;

    if (label->kind == DVT_MESSAGE_WATCH || label->kind == DVT_MESSAGE_ENDED) {
        take_control(messenger, source, label);
        return DAVIT_SUCCESS;
    }
    TAILQ_FOREACH (receive, &messenger->posted, link)
        if (matches(receive, source, label->tag)) {
            TAILQ_REMOVE(&messenger->posted, receive, link);
            dvt_receive_accept(receive, source, label, bytes);
            *matched = true;
            return DAVIT_SUCCESS;
        }

    dvt_unexpected *early = davit__heap_alloc(1, sizeof *early + bytes);
    if (!early)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *early = (dvt_unexpected){.source = source, .tag = label->tag, .bytes = bytes};
    memcpy(early->header, &messenger->inbox, bytes);
    TAILQ_INSERT_TAIL(&messenger->unexpected, early, link);
    return DAVIT_SUCCESS;
}

static davit_status fill_inbox(dvt_messenger *messenger)
{
    MPI_Status envelope;
    int arrived = 0;

    if (messenger->inbox_request == MPI_REQUEST_NULL)
        DVT_TRY(DVT_MPI(MPI_Irecv, &messenger->inbox, sizeof messenger->inbox, MPI_BYTE,
                        MPI_ANY_SOURCE, DVT_HEADER_TAG, messenger->mpi, &messenger->inbox_request));
    DVT_TRY(DVT_MPI(MPI_Test, &messenger->inbox_request, &arrived, &envelope));
    if (!arrived)
        return DAVIT_SUCCESS;
    messenger->inbox_source = envelope.MPI_SOURCE;
    return DVT_MPI(MPI_Get_count, &envelope, MPI_BYTE, &messenger->inbox_bytes);
}

davit_status dvt_match_arrivals(dvt_messenger *messenger)
{
    enum { MOST_A_TURN = 16 };
    bool matched = false;

    for (int k = 0; k < MOST_A_TURN && !matched; k++) {
        if (messenger->inbox_bytes == 0)
            DVT_TRY(fill_inbox(messenger));
        if (messenger->inbox_bytes == 0)
            break;
        DVT_TRY(take_inbox(&matched, messenger));
        messenger->inbox_bytes = 0;
        messenger->balance--;
        if (messenger->inbox.label.kind <= DVT_MESSAGE_FAILED)
            dvt_count_message(messenger->comm, DVT_RECEIVE, messenger->inbox_source,
                              messenger->inbox.label.tag);
    }
    return DAVIT_SUCCESS;
}

void dvt_match_close(dvt_messenger *messenger)
{
    const dvt_comm *comm = messenger->comm;
    MPI_Status envelope;
    int cancelled = 1;

    while (!TAILQ_EMPTY(&messenger->posted))
        dvt_receive_cancel(TAILQ_FIRST(&messenger->posted));
    while (!TAILQ_EMPTY(&messenger->matched))
        dvt_receive_cancel(TAILQ_FIRST(&messenger->matched));
    for (dvt_unexpected *early; (early = TAILQ_FIRST(&messenger->unexpected));) {
        TAILQ_REMOVE(&messenger->unexpected, early, link);
        messenger->partners[early->source].watching = true;
        davit__heap_free(early);
    }
    if (messenger->inbox_request != MPI_REQUEST_NULL) {
        MPI_Cancel(&messenger->inbox_request);
        MPI_Wait(&messenger->inbox_request, &envelope);
        MPI_Test_cancelled(&envelope, &cancelled);
        messenger->inbox_source = envelope.MPI_SOURCE;
    }
    if (!cancelled || messenger->inbox_bytes > 0) {
        dvt_partner *last = &messenger->partners[messenger->inbox_source];

        messenger->balance--;
        last->ended = last->ended || messenger->inbox.label.kind == DVT_MESSAGE_ENDED;
        last->watching = true;
    }
    messenger->partners[comm->rank] = (dvt_partner){.ended = true};
    for (int rank = 0; rank < comm->size; rank++)
        if (messenger->partners[rank].watching)
            dvt_control_send(messenger, rank, (dvt_message_label){.kind = DVT_MESSAGE_ENDED});
}

/* Unlike the search for deadlocks, this also serves tests, and leaves the communicator usable. */
davit_status dvt_match_check_source(dvt_receive *receive)
{
    if (receive->source == MPI_ANY_SOURCE || receive->source == receive->messenger->comm->rank)
        return DAVIT_SUCCESS;

    dvt_partner *partner = &receive->messenger->partners[receive->source];
    if (partner->ended)
        return davit__fail(DAVIT_ERROR_REMOTE, "rank %d has ended without sending the message",
                           receive->source);
    if (!partner->watched && ++receive->polls >= POLLS_BEFORE_WATCHING) {
        partner->watched = true;
        dvt_control_send(receive->messenger, receive->source,
                         (dvt_message_label){.kind = DVT_MESSAGE_WATCH});
    }
    return DAVIT_SUCCESS;
}
