/* Data for which the peer has no room yet. It goes through MPI from a buffer of its own, in chunks,
 * so that a receiver can drop it without memory. */
#include "mpi/engine/link.h"

typedef struct dvt_buffered {
    struct dvt_buffered *next;
    dvt_buffer buffer;
    int count;
    MPI_Request requests[];
} dvt_buffered;

static davit_status send_empty(const dvt_engine *engine, dvt_link *link, uint64_t count)
{
    while (count-- > 0) {
        MPI_Request request = MPI_REQUEST_NULL;

        link->chunks_sent++;
        DVT_TRY(DVT_MPI(MPI_Isend, dvt_sink(), 0, MPI_BYTE, link->rank,
                        engine->tag + DVT_TAG_CHUNKS, engine->comm->mpi, &request));
        DVT_TRY(DVT_MPI(MPI_Request_free, &request));
    }
    return DAVIT_SUCCESS;
}

static void discard(dvt_buffered *send)
{
    if (send)
        dvt_buffer_free(&send->buffer);
    davit__heap_free(send);
}

static davit_status pack(dvt_buffered **made, dvt_engine *engine, const dvt_link *link,
                         size_t bytes)
{
    *made = davit__heap_alloc(1, sizeof **made + dvt_chunks_in(bytes) * sizeof(MPI_Request));
    if (!*made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(dvt_buffer_alloc(&(*made)->buffer, bytes, DAVIT_MEMORY_HOST, engine->device));
    return dvt_link_pack(engine, link, (*made)->buffer.data);
}

davit_status dvt_chunks_post(dvt_engine *engine, dvt_link *link, bool promised)
{
    const size_t bytes = dvt_part_of(engine, link)->sends.bytes;
    dvt_buffered *send = NULL;

    if (bytes > 0 && dvt_engine_is_well(engine))
        dvt_engine_note(engine, pack(&send, engine, link, bytes));
    if (!send || !dvt_engine_is_well(engine)) {
        discard(send);
        return send_empty(engine, link, promised ? dvt_chunks_in(bytes) : 0);
    }
    send->next = link->buffered;
    link->buffered = send;
    link->chunks_sent += dvt_chunks_in(bytes);
    return dvt_chunks_send(send->requests, &send->count, MPI_Isend, send->buffer.data, bytes,
                           link->rank, engine->tag + DVT_TAG_CHUNKS, engine->comm->mpi);
}

/* Takes the next chunk if it has come, and gives its length; else -1. Its sender has posted it, so
 * the receive needs no more than that the sender is in MPI at some time. */
static davit_status take(int *bytes, char *data, const dvt_engine *engine, dvt_link *link)
{
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status envelope;
    int found = 0;

    *bytes = -1;
    DVT_TRY(DVT_MPI(MPI_Improbe, link->rank, engine->tag + DVT_TAG_CHUNKS, engine->comm->mpi,
                    &found, &message, &envelope));
    if (!found)
        return DAVIT_SUCCESS;
    link->chunks_received++;
    MPI_Get_count(&envelope, MPI_BYTE, bytes);
    DVT_TRY(DVT_MPI(MPI_Imrecv, data ? data : dvt_sink(), *bytes, MPI_BYTE, &message, &request));
    return dvt_wait_all(engine->comm, &request, 1, engine->what, link->rank);
}

davit_status dvt_chunks_receive(dvt_engine *engine, dvt_link *link, size_t bytes)
{
    dvt_waiter waiter = {.comm = engine->comm, .what = engine->what};

    if (bytes > 0 && dvt_engine_is_well(engine))
        dvt_engine_note(engine,
                        dvt_buffer_alloc(&link->landing, bytes, DAVIT_MEMORY_HOST, engine->device));
    for (size_t at = 0; at < bytes;) {
        int taken = 0;

        DVT_TRY(take(&taken, link->landing.data ? link->landing.data + at : NULL, engine, link));
        if (taken == 0)
            dvt_engine_note(engine, davit__fail(DAVIT_ERROR_REMOTE,
                                                "rank %d has failed to pack its data", link->rank));
        if (taken >= 0)
            at += DVT_CHUNK_BYTES;
        else if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, link->rank);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_chunks_drop(bool *done, const dvt_engine *engine, dvt_link *link, uint64_t total)
{
    for (int taken = 0; link->chunks_received < total && taken >= 0;)
        DVT_TRY(take(&taken, NULL, engine, link));
    *done = link->chunks_received >= total;
    return DAVIT_SUCCESS;
}

davit_status dvt_chunks_reap(bool *done, dvt_link *link)
{
    for (dvt_buffered **place = &link->buffered; *place;) {
        dvt_buffered *send = *place;
        bool complete = false;

        DVT_TRY(dvt_test_all(&complete, send->requests, send->count));
        if (complete) {
            *place = send->next;
            discard(send);
        } else {
            place = &send->next;
        }
    }
    *done = !link->buffered;
    return DAVIT_SUCCESS;
}
