/* The steps of the pipeline for chunks, which both ends share. */
#include "mpi/message/message.h"

/* Staging overlaps best in many segments, and costs least in large ones. */
enum { STAGED_SEGMENTS = 16, MOST_STAGED_CHUNKS = 4 };

davit_memory dvt_segment_cut(dvt_segment *segment, size_t first, size_t message_bytes,
                             const dvt_contents *payload, const dvt_comm *comm, int rank)
{
    const bool aware =
        !payload->on_host && dvt_comm_transport(comm, rank, NULL) == DAVIT_TRANSPORT_AWARE;
    size_t chunks = message_bytes / DVT_CHUNK_BYTES / STAGED_SEGMENTS;

    if (aware)
        chunks = DVT_SEGMENT_CHUNKS;
    else if (chunks > MOST_STAGED_CHUNKS)
        chunks = MOST_STAGED_CHUNKS;

    const size_t most = (chunks ? chunks : 1) * DVT_CHUNK_BYTES;
    segment->first = first;
    segment->bytes = message_bytes - first < most ? message_bytes - first : most;
    segment->posted = segment->completed = 0;
    if (payload->on_host)
        return DAVIT_MEMORY_HOST;
    return aware ? DAVIT_MEMORY_DEVICE : DAVIT_MEMORY_PINNED;
}

davit_status dvt_segment_alloc(dvt_segment *segment, davit_memory memory,
                               const dvt_contents *payload)
{
    const int device = dvt_contents_home(payload);
    const davit_status status = dvt_buffer_alloc(&segment->buffer, segment->bytes, memory, device);

    if (status == DAVIT_SUCCESS || memory != DAVIT_MEMORY_DEVICE)
        return status;
    return dvt_buffer_alloc(&segment->buffer, segment->bytes, DAVIT_MEMORY_PINNED, device);
}

davit_status dvt_segment_test(dvt_segment *segment, bool *cut_short)
{
    while (segment->completed < segment->posted) {
        MPI_Request *request = &segment->requests[segment->completed];
        MPI_Status envelope;
        int done = 0;
        int bytes = 0;

        if (cut_short && *cut_short) {
            MPI_Cancel(request);
            MPI_Wait(request, MPI_STATUS_IGNORE);
            segment->completed++;
            continue;
        }
        const davit_status status = DVT_MPI(MPI_Test, request, &done, &envelope);
        if (status == DAVIT_SUCCESS && !done)
            break;
        segment->completed++;
        DVT_TRY(status);
        if (cut_short && MPI_Get_count(&envelope, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes == 0)
            *cut_short = true;
    }
    return DAVIT_SUCCESS;
}
