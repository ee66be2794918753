/* Sending a message in chunks. */
#include "mpi/message/messenger.h"

/* Segments that a patient sender keeps in flight. */
enum { WINDOW = 4 };

/* A knock's answer takes about as long as a copy of this much. A sender waits for it as long as the
 * copy of a chunk would take, at this many seconds a byte. */
enum { LEAST_KNOCK_BYTES = 64 << 10 };
static const double COPY_COST = 1e-10;

void dvt_chunks_give_up(const dvt_send *send, size_t first)
{
    const int tag = send->parcel->header.chunk_tag;

    for (; first + DVT_CHUNK_BYTES < send->side.bytes; first += DVT_CHUNK_BYTES)
        dvt_empties_send(&send->messenger->empties, send->dest, tag, send->messenger->chunks);
    MPI_Issend(NULL, 0, MPI_BYTE, send->dest, tag, send->messenger->chunks,
               &send->parcel->last_empty_chunk);
}

static davit_status await_room(dvt_send *send, bool patient)
{
    dvt_waiter waiter = {0};
    bool delivered = false;

    for (;;) {
        DVT_TRY(dvt_parcel_advance(&delivered, send->messenger, send->parcel));
        if (!patient || send->parcel->segment_count < WINDOW || !dvt_send_has_patience(send))
            return DAVIT_SUCCESS;
        dvt_send_give_way(send, &waiter);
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
    dvt_waiter waiter = {0};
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
        dvt_send_give_way(send, &waiter);
    }
}

bool dvt_chunks_want_knock(const dvt_send *send)
{
    const dvt_side *side = &send->side;

    return side->on_host && side->contiguous && side->bytes >= LEAST_KNOCK_BYTES &&
           send->dest != send->messenger->comm->rank;
}

static bool is_answered(const dvt_send *send)
{
    return send->parcel->header.knocks && send->parcel->knock == MPI_REQUEST_NULL;
}

static davit_status knock(dvt_send *send)
{
    const size_t bytes = dvt_chunk_at(0, send->side.bytes);
    const double deadline = MPI_Wtime() + (double)bytes * COPY_COST;
    dvt_waiter waiter = {0};
    bool delivered = false;

    DVT_TRY(DVT_MPI(MPI_Issend, NULL, 0, MPI_BYTE, send->dest, send->parcel->header.chunk_tag,
                    send->messenger->knocks, &send->parcel->knock));
    for (;;) {
        DVT_TRY(dvt_parcel_advance(&delivered, send->messenger, send->parcel));
        if (is_answered(send) || MPI_Wtime() >= deadline)
            return DAVIT_SUCCESS;
        dvt_send_give_way(send, &waiter);
    }
}

davit_status dvt_chunks_send(dvt_send *send, bool patient)
{
    davit_status status = send->parcel->header.knocks ? knock(send) : DAVIT_SUCCESS;
    size_t first = 0;

    send->outcome.info.transport =
        dvt_messenger_transport(send->messenger, send->dest, DVT_WAY_CHUNKS);
    while (status == DAVIT_SUCCESS && first < send->side.bytes)
        status =
            is_answered(send) ? lend_segment(&first, send) : send_segment(&first, send, patient);
    if (status != DAVIT_SUCCESS)
        dvt_chunks_give_up(send, first);
    return status;
}
