/* Letters to ranks that do not expect them: synchronous sends, then a barrier that does not block.
 * A letter is a message with its length, which announces it, and then its chunks. */
#include "mpi/comm.h"

typedef struct office {
    const dvt_comm *comm;
    davit_status status; /* the first failure; letters are dropped from then on */
    davit_status (*take)(void *context, const dvt_letter *letter);
    void *context;
} office;

static size_t count_messages(const dvt_letter *letters, size_t count)
{
    size_t messages = count;

    for (size_t k = 0; k < count; k++)
        messages += (letters[k].bytes + DVT_CHUNK_BYTES - 1) / DVT_CHUNK_BYTES;
    return messages;
}

static davit_status send_all(MPI_Request *requests, const dvt_comm *comm, const dvt_letter *letters,
                             size_t count)
{
    int posted = 0;

    for (const dvt_letter *letter = letters; letter < letters + count; letter++) {
        DVT_TRY(DVT_MPI(MPI_Issend, &letter->bytes, sizeof letter->bytes, MPI_BYTE, letter->rank,
                        DVT_TAG_POST_LENGTH, comm->mpi, &requests[posted++]));
        DVT_TRY(dvt_chunks_send(requests, &posted, MPI_Isend, letter->data, letter->bytes,
                                letter->rank, DVT_TAG_POST_CHUNK, comm->mpi));
    }
    return DAVIT_SUCCESS;
}

static davit_status receive_chunks(char *data, const dvt_letter *letter, MPI_Comm mpi)
{
    for (size_t at = 0; at < letter->bytes; at += DVT_CHUNK_BYTES)
        DVT_TRY(DVT_MPI(MPI_Recv, data ? data + at : dvt_sink(),
                        (int)dvt_chunk_at(at, letter->bytes), MPI_BYTE, letter->rank,
                        DVT_TAG_POST_CHUNK, mpi, MPI_STATUS_IGNORE));
    return DAVIT_SUCCESS;
}

static davit_status receive_one(office *post)
{
    MPI_Comm mpi = post->comm->mpi;
    MPI_Status envelope;
    dvt_letter letter = {0};
    char *data = NULL;
    int found = 0;

    DVT_TRY(DVT_MPI(MPI_Iprobe, MPI_ANY_SOURCE, DVT_TAG_POST_LENGTH, mpi, &found, &envelope));
    if (!found)
        return DAVIT_SUCCESS;
    letter.rank = envelope.MPI_SOURCE;
    DVT_TRY(DVT_MPI(MPI_Recv, &letter.bytes, sizeof letter.bytes, MPI_BYTE, letter.rank,
                    DVT_TAG_POST_LENGTH, mpi, MPI_STATUS_IGNORE));
    if (post->status == DAVIT_SUCCESS && !(data = davit__heap_alloc(letter.bytes, 1)))
        post->status = DAVIT_ERROR_OUT_OF_MEMORY;
    const davit_status status = receive_chunks(data, &letter, mpi);
    letter.data = data;
    if (status == DAVIT_SUCCESS && data)
        post->status = post->take(post->context, &letter);
    davit__heap_free(data);
    return status;
}

/* Receives until the requests are complete. */
static davit_status serve(office *post, MPI_Request *requests, size_t count)
{
    dvt_waiter waiter = {.comm = post->comm, .what = "the making of a plan"};

    for (size_t k = 0; k < count;) {
        int done = 0;
        DVT_TRY(receive_one(post));
        DVT_TRY(DVT_MPI(MPI_Test, &requests[k], &done, MPI_STATUS_IGNORE));
        if (done)
            k++;
        else if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, MPI_ANY_SOURCE);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_post(const dvt_comm *comm, davit_status status, const dvt_letter *letters,
                      size_t count, davit_status (*take)(void *context, const dvt_letter *letter),
                      void *context)
{
    office post = {comm, status, take, context};
    MPI_Request *requests = NULL;
    MPI_Request barrier = MPI_REQUEST_NULL;
    const size_t messages = status == DAVIT_SUCCESS ? count_messages(letters, count) : 0;

    if (messages > 0 && !(requests = davit__heap_alloc(messages, sizeof(MPI_Request))))
        post.status = DAVIT_ERROR_OUT_OF_MEMORY;
    status = requests ? send_all(requests, comm, letters, count) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS && requests)
        status = serve(&post, requests, messages);
    davit__heap_free(requests);
    DVT_TRY(status);
    DVT_TRY(DVT_MPI(MPI_Ibarrier, comm->mpi, &barrier));
    DVT_TRY(serve(&post, &barrier, 1));

    /* The agreement also keeps the next round's letters from arriving in this one. */
    return dvt_agree(comm, post.status, NULL, 0);
}
