/* Segments: their size, their buffers, and their chunks' way through MPI. */
#include "mpi/message/messenger.h"

/* Staging overlaps best in many segments, and costs least in large ones. */
enum { STAGED_SEGMENTS = 16, MOST_STAGED_CHUNKS = 4 };

size_t dvt_segment_bytes(size_t message_bytes, davit_memory memory)
{
    size_t chunks = message_bytes / DVT_CHUNK_BYTES / STAGED_SEGMENTS;

    if (memory == DAVIT_MEMORY_DEVICE)
        chunks = DVT_SEGMENT_CHUNKS;
    else if (chunks > MOST_STAGED_CHUNKS)
        chunks = MOST_STAGED_CHUNKS;
    return (chunks ? chunks : 1) * DVT_CHUNK_BYTES;
}

davit_memory dvt_segment_memory(const dvt_messenger *messenger, const dvt_side *side, int rank)
{
    if (side->on_host)
        return DAVIT_MEMORY_HOST;
    return dvt_comm_transport(messenger->comm, rank, NULL) == DAVIT_TRANSPORT_AWARE
               ? DAVIT_MEMORY_DEVICE
               : DAVIT_MEMORY_PINNED;
}

davit_status dvt_segment_alloc(dvt_buffer *buffer, size_t bytes, davit_memory memory,
                               const dvt_side *side)
{
    const int device = dvt_side_home(side);
    const davit_status status = dvt_buffer_alloc(buffer, bytes, memory, device);

    if (status == DAVIT_SUCCESS || memory != DAVIT_MEMORY_DEVICE)
        return status;
    return dvt_buffer_alloc(buffer, bytes, DAVIT_MEMORY_PINNED, device);
}

/* Synchronous, so that a complete chunk proves that the receiver has come, and frees its tag. */
davit_status dvt_segment_send(dvt_segment *segment, MPI_Comm mpi, int rank, int tag)
{
    for (size_t at = 0; at < segment->bytes; at += DVT_CHUNK_BYTES, segment->posted++) {
        const size_t bytes = dvt_chunk_at(at, segment->bytes);

        DVT_TRY(DVT_MPI(MPI_Issend, dvt_mpi_address(segment->buffer.data + at, bytes), (int)bytes,
                        MPI_BYTE, rank, tag, mpi, &segment->requests[segment->posted]));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_segment_receive(dvt_segment *segment, char *data, MPI_Comm mpi, int rank, int tag)
{
    segment->posted = segment->completed = 0;
    for (size_t at = 0; at < segment->bytes; at += DVT_CHUNK_BYTES, segment->posted++) {
        const size_t bytes = dvt_chunk_at(at, segment->bytes);

        DVT_TRY(DVT_MPI(MPI_Irecv, data ? dvt_mpi_address(data + at, bytes) : dvt_sink(),
                        (int)bytes, MPI_BYTE, rank, tag, mpi, &segment->requests[segment->posted]));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_segment_test(dvt_segment *segment, bool receiving)
{
    while (segment->completed < segment->posted) {
        MPI_Status envelope;
        int done = 0;
        int bytes = 0;
        const davit_status status =
            DVT_MPI(MPI_Test, &segment->requests[segment->completed], &done, &envelope);

        if (status == DAVIT_SUCCESS && !done)
            break;
        segment->completed++;
        DVT_TRY(status);
        if (receiving && MPI_Get_count(&envelope, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes == 0)
            segment->spoilt = true;
    }
    return DAVIT_SUCCESS;
}
