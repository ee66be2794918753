/* The end of a rank's messages on a communicator.
 *
 * A rank that has ended drops whatever is sent to it, and answers each header with ENDED. It
 * lingers while others need its buffers or map its memory. Dropping and answering need neither, so
 * they outlive davit_finalize(): they go on in any wait of Davit's, and last in MPI_Finalize, until
 * a census shows that all ranks have come as far and that nothing is in flight. */
#include "mpi/message/message.h"
#include <stdlib.h>

struct dvt_ending {
    struct dvt_ending *next;
    MPI_Comm mpi;
    int rank;
    int64_t balance; /* the messenger's, carried on */
    MPI_Request census;
    int64_t counted, total;
    bool finished, orphaned;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_ending *endings; /* whose lingering is over */

dvt_ending *dvt_ending_create(void)
{
    dvt_ending *ending = davit__heap_alloc(1, sizeof *ending);

    if (ending)
        davit__heap_disown(ending);
    return ending;
}

/* `messenger` is NULL once the lingering is over. */
static davit_status drop_arrivals(dvt_ending *ending, dvt_messenger *messenger)
{
    for (;;) {
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Status envelope;
        dvt_message_header header;
        int found = 0;

        DVT_TRY(DVT_MPI(MPI_Improbe, MPI_ANY_SOURCE, MPI_ANY_TAG, ending->mpi, &found, &message,
                        &envelope));
        if (!found)
            return DAVIT_SUCCESS;

        const bool chunk = envelope.MPI_TAG != DVT_HEADER_TAG;
        DVT_TRY(DVT_MPI(MPI_Mrecv, chunk ? dvt_sink() : &header,
                        chunk ? DVT_CHUNK_BYTES : sizeof header, MPI_BYTE, &message, &envelope));
        if (chunk)
            continue;
        ending->balance--;
        if (header.label.kind == DVT_MESSAGE_ENDED && messenger)
            messenger->partners[envelope.MPI_SOURCE].ended = true;
        if (header.label.kind == DVT_MESSAGE_ENDED || envelope.MPI_SOURCE == ending->rank)
            continue;
        header.label.kind = DVT_MESSAGE_ENDED;
        DVT_TRY(DVT_MPI(MPI_Send, &header.label, sizeof header.label, MPI_BYTE, envelope.MPI_SOURCE,
                        DVT_HEADER_TAG, ending->mpi));
        ending->balance++;
    }
}

/* A rank that is counted has no chunks under way, and sends only answers, one for each arrival. So
 * a sum of 0 means that nothing is in flight. */
static davit_status take_census(dvt_ending *ending)
{
    bool counted = false;

    DVT_TRY(drop_arrivals(ending, NULL));
    if (ending->census == MPI_REQUEST_NULL) {
        ending->counted = ending->balance;
        DVT_TRY(DVT_MPI(MPI_Iallreduce, &ending->counted, &ending->total, 1, MPI_INT64_T, MPI_SUM,
                        ending->mpi, &ending->census));
    }
    DVT_TRY(dvt_test_all(&counted, &ending->census, 1));
    ending->finished = counted && ending->total == 0;
    return ending->finished ? DVT_MPI(MPI_Comm_free, &ending->mpi) : DAVIT_SUCCESS;
}

/* Says whether `awaited` has finished, or with NULL whether all have. It lets go of the lock. */
static bool advance_and_unlock(const dvt_ending *awaited)
{
    bool finished = true;

    davit__quiet_begin();
    for (dvt_ending **place = &endings; *place;) {
        dvt_ending *ending = *place;

        if (!ending->finished && take_census(ending) != DAVIT_SUCCESS)
            ending->finished = true;
        finished = finished && (ending->finished || (awaited && ending != awaited));
        if (ending->finished && ending->orphaned) {
            *place = ending->next;
            free(ending);
        } else {
            place = &ending->next;
        }
    }
    davit__quiet_end();
    pthread_mutex_unlock(&lock);
    return finished;
}

void dvt_endings_advance(void)
{
    if (pthread_mutex_trylock(&lock) == 0)
        advance_and_unlock(NULL);
}

void dvt_endings_await(const dvt_comm *comm, const dvt_ending *awaited)
{
    dvt_waiter waiter = {.comm = comm, .what = "the end of a communicator"};

    while (pthread_mutex_lock(&lock) == 0 && !advance_and_unlock(awaited))
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, MPI_ANY_SOURCE);
}

void dvt_ending_release(dvt_ending *ending)
{
    pthread_mutex_lock(&lock);
    ending->orphaned = true;
    advance_and_unlock(NULL);
}

void dvt_messenger_leave(void *state)
{
    dvt_messenger *messenger = state;
    dvt_transfer *out;

    davit__quiet_begin();
    TAILQ_FOREACH (out, &messenger->outgoing, link)
        if (out->send)
            dvt_send_detach(out->send);
    dvt_match_close(messenger);
    davit__quiet_end();
    *messenger->ending = (dvt_ending){.mpi = messenger->mpi,
                                      .rank = messenger->comm->rank,
                                      .balance = messenger->balance,
                                      .census = MPI_REQUEST_NULL};
}

int dvt_messenger_linger(void *state)
{
    dvt_messenger *messenger = state;
    dvt_ending *ending = messenger->ending;
    bool sent = true;

    if (messenger->closed)
        return MPI_PROC_NULL;
    davit__quiet_begin();
    const bool failed = drop_arrivals(ending, messenger) ||
                        dvt_test_all(&sent, messenger->control_requests, DVT_CONTROL_SLOTS);
    dvt_sends_advance(messenger);
    const bool unmapped = dvt_exports_leave(messenger->exports);
    davit__quiet_end();
    if (!failed && messenger->outgoing_count > 0)
        return TAILQ_FIRST(&messenger->outgoing)->dest;
    if (!failed && !(sent && unmapped))
        return MPI_ANY_SOURCE;
    messenger->closed = true;
    pthread_mutex_lock(&lock);
    ending->next = endings;
    endings = ending;
    pthread_mutex_unlock(&lock);
    return MPI_PROC_NULL;
}
