/* Notes and data, to and from MPI. */
#include "mpi/engine/link.h"
#include <string.h>

/* In flight while a rank packs. With fewer, MPI idles between them; with more, it may copy them all
 * in one call while the peer waits. */
enum { EARLY_SLICES = 3 };

static davit_status post_send(const dvt_engine *engine, const dvt_link *link, const void *data,
                              size_t bytes, int tag, MPI_Request *request)
{
    return DVT_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, link->rank, engine->tag + tag,
                   engine->comm->mpi, request);
}

static davit_status post_receive(const dvt_engine *engine, const dvt_link *link, void *data,
                                 size_t bytes, int tag, MPI_Request *request)
{
    return DVT_MPI(MPI_Irecv, data, (int)bytes, MPI_BYTE, link->rank, engine->tag + tag,
                   engine->comm->mpi, request);
}

static davit_status expect_note(const dvt_engine *engine, dvt_link *link)
{
    return post_receive(engine, link, link->in, link->note_bytes, DVT_TAG_NOTE,
                        &link->requests[DVT_NOTE_IN]);
}

static davit_status withdraw(dvt_link *link)
{
    for (MPI_Request *request = link->requests; request < link->requests + DVT_READY_OUT;
         request++) {
        if (*request != MPI_REQUEST_NULL) {
            DVT_TRY(DVT_MPI(MPI_Cancel, request));
            DVT_TRY(DVT_MPI(MPI_Wait, request, MPI_STATUS_IGNORE));
        }
    }
    link->slices_posted = link->offered.slices;
    return DAVIT_SUCCESS;
}

/* Where a slice starts in a message of `bytes`, which may be shorter than the offer. */
static size_t slice_start(const dvt_offer *offer, int slice, size_t bytes)
{
    const size_t start = slice < offer->slices
                             ? offer->bytes / (size_t)offer->slices / 64 * 64 * (size_t)slice
                             : bytes;

    return start < bytes ? start : bytes;
}

static davit_status post_slices(const dvt_engine *engine, dvt_link *link, int count)
{
    const dvt_offer *offer = &link->offered;

    while (link->slices_posted < count && link->slices_posted < offer->slices) {
        const int slice = link->slices_posted++;
        const size_t start = slice_start(offer, slice, offer->bytes);
        const size_t bytes = slice_start(offer, slice + 1, offer->bytes) - start;
        DVT_TRY(post_receive(engine, link,
                             dvt_mpi_address(link->inboxes[link->turn].data + start, bytes), bytes,
                             DVT_TAG_POSTED, &link->requests[DVT_DATA_IN + slice]));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_link_listen(const dvt_engine *engine, dvt_link *link)
{
    link->got_ready = link->got_sent = false;
    if (link->closed)
        return withdraw(link);
    DVT_TRY(expect_note(engine, link));
    link->slices_posted = 0;
    return post_slices(engine, link, EARLY_SLICES);
}

davit_status dvt_link_take_early(bool *more, const dvt_engine *engine, dvt_link *link)
{
    MPI_Request *slices = &link->requests[DVT_DATA_IN];
    bool done = false;
    int arrived = 0;

    DVT_TRY(dvt_test_all(&done, slices, link->slices_posted));
    while (arrived < link->slices_posted && slices[arrived] == MPI_REQUEST_NULL)
        arrived++;
    *more = link->offered.slices > 1 && arrived < link->offered.slices;
    return post_slices(engine, link, arrived + EARLY_SLICES);
}

davit_status dvt_link_keep_sending(bool *more, const dvt_engine *engine, dvt_link *link)
{
    bool done = true;

    (void)engine;
    if (link->peer_offer.slices > 1)
        DVT_TRY(dvt_test_all(&done, &link->requests[DVT_DATA_OUT], link->peer_offer.slices));
    *more = !done;
    return DAVIT_SUCCESS;
}

static void begin_note(dvt_note *note, dvt_note_kind kind, const dvt_engine *engine,
                       const dvt_part *part)
{
    memset(note, 0, sizeof *note);
    note->kind = kind;
    note->blocking = engine->blocking;
    note->gpu = engine->gpu;
    if (part) {
        note->sends = part->sends.total;
        note->receives = part->receives.total;
    }
}

static davit_status send_note(const dvt_engine *engine, dvt_link *link, dvt_note *note,
                              const void *text, size_t text_bytes)
{
    link->notes_sent++;
    note->heard = link->notes_heard;
    char *end = dvt_mappings_write(note, link);
    if (text_bytes > 0)
        memcpy(end, text, text_bytes);
    return post_send(engine, link, note, (size_t)(end - (char *)note) + text_bytes, DVT_TAG_NOTE,
                     &link->requests[note == link->ready ? DVT_READY_OUT : DVT_NOTE_OUT]);
}

davit_status dvt_link_say_ready(dvt_engine *engine, dvt_link *link, dvt_part *part)
{
    begin_note(link->ready, DVT_NOTE_READY, engine, part);
    dvt_ready_write(engine, link, part);
    if (link->transport != DAVIT_TRANSPORT_IPC)
        return DAVIT_SUCCESS; /* an export failed, and nobody will wait for this */
    return send_note(engine, link, link->ready, part->targets,
                     part->target_serial ? part->target_words * sizeof(int64_t) : 0);
}

davit_status dvt_link_expect_all(const dvt_engine *engine, dvt_link *link)
{
    return post_slices(engine, link, DVT_SLICES);
}

/* Gives `out` a buffer that MPI no longer reads. */
static dvt_note *next_out(dvt_link *link)
{
    dvt_note *last = link->out;

    if (link->parked != MPI_REQUEST_NULL) {
        link->out = link->spare;
        link->spare = last;
    }
    return link->out;
}

davit_status dvt_link_say_bye(const dvt_engine *engine, dvt_link *link)
{
    begin_note(next_out(link), DVT_NOTE_BYE, engine, NULL);
    return send_note(engine, link, link->out, NULL, 0);
}

static davit_status send_data(const dvt_engine *engine, dvt_link *link, const dvt_spot *spot,
                              size_t bytes)
{
    dvt_late *late = &link->late[engine->exchange % 2];

    for (size_t at = 0; at < bytes && spot->route == DVT_ROUTE_LATE; at += DVT_CHUNK_BYTES)
        DVT_TRY(post_send(engine, link, spot->address + at, dvt_chunk_at(at, bytes), DVT_TAG_LATE,
                          &late->requests[late->count++]));

    /* The peer has posted receives, which end with empty messages if the data went elsewhere. */
    const size_t posted = spot->route == DVT_ROUTE_POSTED ? bytes : 0;
    for (int slice = 0; slice < link->peer_offer.slices; slice++) {
        const size_t start = slice_start(&link->peer_offer, slice, posted);
        const size_t length = slice_start(&link->peer_offer, slice + 1, posted) - start;
        DVT_TRY(post_send(engine, link,
                          length ? dvt_mpi_address(spot->address + start, length) : link->out,
                          length, DVT_TAG_POSTED, &link->requests[DVT_DATA_OUT + slice]));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_link_say_sent(const dvt_engine *engine, dvt_link *link, const dvt_part *part,
                               const dvt_spot *spot, dvt_offer offer)
{
    dvt_note *note = next_out(link);

    begin_note(note, DVT_NOTE_SENT, engine, part);
    note->status = engine->failure;
    note->route = (dvt_route)spot->route;
    note->offer = offer;
    if (link->closed)
        return DAVIT_SUCCESS;
    DVT_TRY(send_data(engine, link, spot, note->sends.bytes));
    return send_note(engine, link, note, engine->cause, part ? 0 : strlen(engine->cause) + 1);
}

/* The chunks were posted before the note, so they come without more from the sender than MPI's own
 * progress. Data that is not wanted is received all the same. */
static davit_status receive_late(dvt_engine *engine, dvt_link *link)
{
    const size_t bytes = link->in->sends.bytes;

    if (!engine->leaving && engine->failure == DAVIT_SUCCESS &&
        dvt_totals_agree(link->in->sends,
                         engine->current->parts[link - engine->links].receives.total))
        dvt_engine_note_failure(engine, dvt_late_alloc(&link->landing, bytes, engine->device));
    for (size_t at = 0; at < bytes; at += DVT_CHUNK_BYTES) {
        MPI_Request request = MPI_REQUEST_NULL;
        DVT_TRY(post_receive(engine, link,
                             link->landing.data ? link->landing.data + at : dvt_sink(),
                             dvt_chunk_at(at, bytes), DVT_TAG_LATE, &request));
        DVT_TRY(dvt_wait_all(engine->comm, &request, 1, engine->what, link->rank));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_link_note_waits(bool *waits, dvt_engine *engine, dvt_link *link)
{
    int found = 0;

    DVT_TRY(DVT_MPI(MPI_Iprobe, link->rank, engine->tag + DVT_TAG_NOTE, engine->comm->mpi, &found,
                    MPI_STATUS_IGNORE));
    *waits = found;
    return DAVIT_SUCCESS;
}

davit_status dvt_link_hear(dvt_engine *engine, dvt_link *link)
{
    int done = 0;

    if (link->requests[DVT_NOTE_IN] == MPI_REQUEST_NULL)
        DVT_TRY(expect_note(engine, link));
    DVT_TRY(DVT_MPI(MPI_Test, &link->requests[DVT_NOTE_IN], &done, MPI_STATUS_IGNORE));
    if (!done)
        return DAVIT_SUCCESS;
    dvt_mappings_read(engine, link);
    link->notes_heard++;
    switch (link->in->kind) {
    case DVT_NOTE_READY:
        link->got_ready = true;
        return DAVIT_SUCCESS;
    case DVT_NOTE_SENT:
        link->got_sent = true;
        return link->in->route == DVT_ROUTE_LATE ? receive_late(engine, link) : DAVIT_SUCCESS;
    default:
        link->closed = true;
        return withdraw(link);
    }
}

static davit_status test_requests(bool *complete, dvt_engine *engine, dvt_link *link, int count)
{
    *complete = false;
    if (!link->got_sent && !link->closed)
        DVT_TRY(dvt_link_hear(engine, link));
    return link->got_sent || link->closed ? dvt_test_all(complete, link->requests, count)
                                          : DAVIT_SUCCESS;
}

davit_status dvt_link_arrived(bool *arrived, dvt_engine *engine, dvt_link *link)
{
    return test_requests(arrived, engine, link, DVT_READY_OUT);
}

davit_status dvt_link_settled(bool *settled, dvt_engine *engine, dvt_link *link)
{
    return test_requests(settled, engine, link, DVT_REQUESTS);
}

/* Between its start and its finish, a peer listens for one note, and READY has been that one. */
davit_status dvt_link_park(const dvt_engine *engine, dvt_link *link)
{
    DVT_TRY(dvt_wait_all(engine->comm, &link->parked, 1, engine->what, link->rank));
    if (link->spare && engine->blocking && !link->in->blocking && !link->closed) {
        link->parked = link->requests[DVT_NOTE_OUT];
        link->requests[DVT_NOTE_OUT] = MPI_REQUEST_NULL;
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_late_end(const dvt_engine *engine, const dvt_link *link, dvt_late *late, bool wait)
{
    bool done = true;

    if (!late->requests)
        return DAVIT_SUCCESS;
    if (wait)
        DVT_TRY(dvt_wait_all(engine->comm, late->requests, late->count, engine->what, link->rank));
    else
        DVT_TRY(dvt_test_all(&done, late->requests, late->count));
    if (done)
        dvt_late_free(late);
    return DAVIT_SUCCESS;
}

/* True if there were any. */
static bool let_go(MPI_Request *requests, int count)
{
    bool any = false;

    for (int k = 0; k < count; k++) {
        if (requests[k] != MPI_REQUEST_NULL) {
            MPI_Request_free(&requests[k]);
            any = true;
        }
    }
    return any;
}

/* The peer may never receive these sends, so MPI keeps the requests and their memory. */
void dvt_link_abandon(dvt_link *link)
{
    withdraw(link);
    if (let_go(link->requests + DVT_READY_OUT, DVT_REQUESTS - DVT_READY_OUT) +
        let_go(&link->parked, 1)) {
        link->ready = link->out = link->spare = NULL;
        link->outbox = (dvt_buffer){0};
    }
    for (dvt_late *late = link->late; late < link->late + 2; late++)
        if (let_go(late->requests, late->count))
            late->buffer = (dvt_buffer){0};
}
