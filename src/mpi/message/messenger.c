/* What messages keep with a communicator. */
#include "mpi/message/message.h"
#include <stdio.h>
#include <stdlib.h>

bool dvt_outcome_note(dvt_outcome *outcome, davit_status status)
{
    if (outcome->status == DAVIT_SUCCESS && status != DAVIT_SUCCESS) {
        outcome->status = status;
        snprintf(outcome->cause, sizeof outcome->cause, "%s", davit__cause());
    }
    return outcome->status == DAVIT_SUCCESS;
}

davit_transport dvt_message_transport(const dvt_comm *comm, int rank, dvt_message_kind kind)
{
    const davit_transport pair = dvt_comm_transport(comm, rank, NULL);

    if (pair == DAVIT_TRANSPORT_LOCAL ||
        (pair == DAVIT_TRANSPORT_AWARE && kind == DVT_MESSAGE_CHUNKS))
        return pair;
    return kind == DVT_MESSAGE_OFFER ? DAVIT_TRANSPORT_IPC : DAVIT_TRANSPORT_STAGED;
}

static davit_status release(void *state, bool together)
{
    dvt_messenger *messenger = state;

    if (together)
        dvt_endings_await(messenger->comm, messenger->ending);
    dvt_ending_release(messenger->ending);
    dvt_exports_destroy(messenger->exports);
    dvt_buffer_free(&messenger->bounce);
    davit__heap_free(messenger->spare);
    pthread_mutex_destroy(&messenger->lock);
    davit__heap_free(messenger);
    return DAVIT_SUCCESS;
}

static void attach(dvt_messenger *messenger, dvt_comm *comm)
{
    int level = MPI_THREAD_MULTIPLE;

    MPI_Query_thread(&level);
    messenger->comm = comm;
    messenger->threaded = level == MPI_THREAD_MULTIPLE;
    pthread_mutex_init(&messenger->lock, NULL);
    TAILQ_INIT(&messenger->outgoing);
    TAILQ_INIT(&messenger->tied);
    TAILQ_INIT(&messenger->posted);
    TAILQ_INIT(&messenger->matched);
    TAILQ_INIT(&messenger->unexpected);
    messenger->inbox_request = MPI_REQUEST_NULL;
    for (int slot = 0; slot < DVT_CONTROL_SLOTS; slot++)
        messenger->control_requests[slot] = MPI_REQUEST_NULL;
    comm->attached[DVT_ATTACH_MESSAGES] =
        (dvt_attachment){messenger, release, dvt_messenger_leave, dvt_messenger_linger};
}

davit_status dvt_messages_open(dvt_comm *comm)
{
    dvt_exports *exports = dvt_exports_create(comm);
    dvt_messenger *messenger =
        davit__heap_alloc(1, sizeof *messenger + (size_t)comm->size * sizeof(dvt_partner));
    dvt_ending *ending = dvt_ending_create();
    const bool made = exports && ending && messenger;
    davit_status status =
        dvt_agree(comm, made ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0);

    if (status == DAVIT_SUCCESS && made)
        status = DVT_MPI(MPI_Comm_dup, comm->mpi, &messenger->mpi);
    if (status == DAVIT_SUCCESS && made) {
        messenger->exports = exports;
        messenger->ending = ending;
        attach(messenger, comm);
    } else {
        dvt_exports_destroy(exports);
        free(ending);
        davit__heap_free(messenger);
    }
    return status;
}
