/* A communicator's messenger: its start, its progress and its end. */
#include "mpi/message/messenger.h"
#include <stdio.h>

enum { RECEIVES_A_TURN = 8 };

/* Seconds for which a rank that ends alone lets the others take what it still holds for them. */
static const double GRACE = 10;

bool dvt_outcome_note(dvt_outcome *outcome, davit_status status)
{
    if (outcome->status == DAVIT_SUCCESS && status != DAVIT_SUCCESS) {
        outcome->status = status;
        snprintf(outcome->cause, sizeof outcome->cause, "%s", davit__cause());
    }
    return outcome->status == DAVIT_SUCCESS;
}

davit_transport dvt_messenger_transport(const dvt_messenger *messenger, int rank, dvt_way way)
{
    const davit_transport first = dvt_comm_transport(messenger->comm, rank, NULL);

    if ((first == DAVIT_TRANSPORT_IPC && way != DVT_WAY_OFFER) ||
        (first == DAVIT_TRANSPORT_AWARE && way != DVT_WAY_CHUNKS))
        return DAVIT_TRANSPORT_STAGED;
    return first;
}

void dvt_messenger_tidy(dvt_messenger *messenger)
{
    dvt_board_serve(messenger->board);
    dvt_parcels_advance(messenger);
    dvt_board_tidy(messenger->board);
}

/* No other rank depends on this, but it spares their sends the buffering. */
void dvt_messenger_progress(dvt_messenger *messenger)
{
    const size_t count = messenger->receive_count;

    dvt_board_serve(messenger->board);
    dvt_parcels_advance(messenger);
    for (size_t k = 0; k < count && k < RECEIVES_A_TURN; k++) {
        dvt_receive *receive = TAILQ_FIRST(&messenger->receives);

        TAILQ_REMOVE(&messenger->receives, receive, link);
        TAILQ_INSERT_TAIL(&messenger->receives, receive, link);
        dvt_receive_poll(receive);
    }
}

/* Waits until no other rank needs this one's memory, or for `grace` if that is not 0. */
static void wind_down(dvt_messenger *messenger, double grace)
{
    dvt_waiter waiter = {.comm = messenger->comm, .what = "the end of a communicator"};
    const double start = MPI_Wtime();

    dvt_board_leave(messenger->board);
    for (;;) {
        dvt_parcels_advance(messenger);
        if (dvt_board_tidy(messenger->board) && dvt_empties_test(&messenger->empties) &&
            messenger->parcel_count == 0)
            break;
        if (grace > 0 && MPI_Wtime() - start > grace)
            break;
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, MPI_ANY_SOURCE);
    }
    messenger->closed = true;
}

/* Runs at the start of MPI_Finalize too: a program may end without destroying its communicator,
 * and a send that has returned must still arrive. */
static int end_alone(MPI_Comm self, int key, void *state, void *unused)
{
    dvt_messenger *messenger = state;

    (void)self;
    (void)key;
    (void)unused;
    if (!messenger->closed)
        wind_down(messenger, GRACE);
    MPI_Comm_free_keyval(&messenger->finalize_key);
    return MPI_SUCCESS;
}

static davit_status drop_arrivals(dvt_messenger *messenger)
{
    for (;;) {
        dvt_request request = {.messenger = messenger,
                               .receives = true,
                               .receive = {.messenger = messenger, .settled = true}};
        MPI_Status envelope;
        int found = 0;

        DVT_TRY(DVT_MPI(MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, messenger->headers, &found,
                        &envelope));
        if (!found)
            return DAVIT_SUCCESS;
        request.receive.source = envelope.MPI_SOURCE;
        DVT_TRY(dvt_receive_start(&request.receive, NULL, envelope.MPI_TAG, NULL));
        davit__quiet_begin();
        dvt_request_wait(&request, NULL);
        davit__quiet_end();
    }
}

/* Collective. Drops the messages that nobody has received, so that their senders can end. */
static davit_status drop_unreceived(dvt_messenger *messenger)
{
    for (int64_t missing = 1; missing > 0;) {
        MPI_Request request = MPI_REQUEST_NULL;

        DVT_TRY(drop_arrivals(messenger));
        DVT_TRY(DVT_MPI(MPI_Iallreduce, &messenger->balance, &missing, 1, MPI_INT64_T, MPI_SUM,
                        messenger->headers, &request));
        DVT_TRY(dvt_wait_all(messenger->comm, &request, 1, "the end of a communicator",
                             MPI_ANY_SOURCE));
    }
    wind_down(messenger, 0);
    return DAVIT_SUCCESS;
}

static davit_status release(void *state, bool together)
{
    dvt_messenger *messenger = state;
    const bool open = messenger->finalize_key != MPI_KEYVAL_INVALID;
    const davit_status status = together && open ? drop_unreceived(messenger) : DAVIT_SUCCESS;

    if (open)
        MPI_Comm_delete_attr(MPI_COMM_SELF, messenger->finalize_key);
    while (messenger->parcel_count > 0)
        dvt_parcel_destroy(messenger, TAILQ_FIRST(&messenger->parcels));
    dvt_board_destroy(messenger->board, together);
    if (together && messenger->headers != MPI_COMM_NULL)
        MPI_Comm_free(&messenger->headers);
    if (together && messenger->chunks != MPI_COMM_NULL)
        MPI_Comm_free(&messenger->chunks);
    if (together && messenger->knocks != MPI_COMM_NULL)
        MPI_Comm_free(&messenger->knocks);
    davit__heap_free(messenger->spare);
    dvt_buffer_free(&messenger->bounce);
    davit__heap_free(messenger->empties.requests);
    pthread_mutex_destroy(&messenger->lock);
    davit__heap_free(messenger);
    return status;
}

static davit_status create(dvt_messenger **made, dvt_comm *comm)
{
    dvt_messenger *messenger = davit__heap_alloc(1, sizeof *messenger);

    if (!messenger)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    messenger->comm = comm;
    messenger->headers = messenger->chunks = messenger->knocks = MPI_COMM_NULL;
    messenger->finalize_key = MPI_KEYVAL_INVALID;
    pthread_mutex_init(&messenger->lock, NULL);
    TAILQ_INIT(&messenger->parcels);
    TAILQ_INIT(&messenger->receives);
    comm->attached[DVT_ATTACH_MESSAGES] = (dvt_attachment){.state = messenger, .release = release};
    *made = messenger;
    messenger->board = dvt_board_create(comm);
    return messenger->board ? dvt_empties_open(&messenger->empties) : DAVIT_ERROR_OUT_OF_MEMORY;
}

davit_status dvt_messages_open(dvt_comm *comm)
{
    dvt_messenger *messenger = NULL;
    const davit_status status = create(&messenger, comm);
    int everywhere = status == DAVIT_SUCCESS;
    int level = 0;

    /* What follows is collective, and so is undoing it. The caller spreads a failure. */
    DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, comm->mpi));
    if (!everywhere || !messenger)
        return status;
    DVT_TRY(DVT_MPI(MPI_Comm_dup, comm->mpi, &messenger->headers));
    DVT_TRY(DVT_MPI(MPI_Comm_dup, comm->mpi, &messenger->chunks));
    DVT_TRY(DVT_MPI(MPI_Comm_dup, comm->mpi, &messenger->knocks));
    DVT_TRY(DVT_MPI(MPI_Query_thread, &level));
    messenger->threaded = level == MPI_THREAD_MULTIPLE;
    DVT_TRY(dvt_board_share(messenger->board));
    DVT_TRY(DVT_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, end_alone,
                    &messenger->finalize_key, NULL));
    return DVT_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, messenger->finalize_key, messenger);
}
