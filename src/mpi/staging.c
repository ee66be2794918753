/* The MPI layer's buffers, and the cap on how much of them is pinned. */
#include "mpi/comm.h"

static atomic_size_t pinned_bytes;

/* The buffers beyond the cap are copied through pinned chunks, so room is left for those: for one
 * ring, and the quarter of a ring that may stay queued. */
static size_t limit_of_buffers(void)
{
    const int64_t limit = davit__setting(DVT_SETTING_STAGING_LIMIT);
    const int64_t ring =
        davit__setting(DVT_SETTING_COPY_CHUNK) * davit__setting(DVT_SETTING_COPY_CHUNKS);
    const int64_t chunks = ring + ring / 4;

    return (size_t)(limit - (chunks < limit / 2 ? chunks : limit / 2));
}

bool dvt_pinned_is_spare(size_t bytes)
{
    return pinned_bytes + bytes <= limit_of_buffers() / 4;
}

static bool try_pinned(void **data, size_t bytes, int device)
{
    const size_t limit = limit_of_buffers();

    if (bytes > limit)
        return false;
    bool pinned = atomic_fetch_add(&pinned_bytes, bytes) + bytes <= limit;
    if (pinned) {
        davit__quiet_begin();
        pinned = davit__buffer_alloc(data, bytes, DAVIT_MEMORY_PINNED, device, "MPI staging",
                                     NULL) == DAVIT_SUCCESS;
        davit__quiet_end();
    }
    if (!pinned)
        pinned_bytes -= bytes;
    return pinned;
}

davit_status dvt_buffer_alloc(dvt_buffer *buffer, size_t bytes, davit_memory memory, int device)
{
    void *data = NULL;

    if (memory == DAVIT_MEMORY_PINNED && !try_pinned(&data, bytes, device))
        memory = DAVIT_MEMORY_HOST;
    if (!data)
        DVT_TRY(davit__buffer_alloc(&data, bytes, memory, device, "MPI buffer", NULL));
    *buffer = (dvt_buffer){data, bytes, memory};
    return DAVIT_SUCCESS;
}

void dvt_buffer_free(dvt_buffer *buffer)
{
    if (buffer->memory == DAVIT_MEMORY_PINNED)
        pinned_bytes -= buffer->bytes;
    davit__buffer_free(buffer->data, NULL);
    *buffer = (dvt_buffer){0};
}

davit_status dvt_chunks_send(MPI_Request *requests, int *count, dvt_mpi_send *send,
                             const char *data, size_t bytes, int rank, int tag, MPI_Comm mpi)
{
    for (size_t at = 0; at < bytes; at += DVT_CHUNK_BYTES, ++*count) {
        const size_t length = dvt_chunk_at(at, bytes);

        DVT_TRY(dvt_mpi_status(send(dvt_mpi_address(data + at, length), (int)length, MPI_BYTE, rank,
                                    tag, mpi, &requests[*count]),
                               "the send of a chunk"));
    }
    return DAVIT_SUCCESS;
}

void *dvt_sink(void)
{
    static char sink[DVT_CHUNK_BYTES]; /* takes no memory until a message is dropped */

    return sink;
}
