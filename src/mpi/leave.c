/* The end of a rank's part in a communicator. No timer decides when its data and buffers may go: it
 * tells the others that it has ended, and stays until they have no more need of it. */
#include "mpi/detector.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_comm *comms;
static atomic_bool hooked, finalizing;

const dvt_comm *dvt_comms(void)
{
    return comms;
}

void dvt_comms_advance(void)
{
    dvt_endings_advance();
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    for (const dvt_comm *comm = comms; comm; comm = comm->next)
        dvt_engines_advance(comm);
    pthread_mutex_unlock(&lock);
}

static void mark_ended(const dvt_comm *comm)
{
    if (comm->detector)
        comm->detector->ended = true;
}

static void say_so(dvt_comm *comm)
{
    mark_ended(comm);
    for (const dvt_attachment *part = comm->attached;
         part < comm->attached + DVT_ATTACHMENTS && !comm->left; part++)
        if (part->state && part->leave)
            part->leave(part->state);
    comm->left = true;
}

static int still_awaited(const dvt_comm *comm)
{
    int awaited = MPI_PROC_NULL;

    for (const dvt_attachment *part = comm->attached; part < comm->attached + DVT_ATTACHMENTS;
         part++) {
        const int rank = part->state && part->linger ? part->linger(part->state) : MPI_PROC_NULL;

        if (rank != MPI_PROC_NULL)
            awaited = rank;
    }
    return awaited;
}

/* With `all`, the later communicators are polled too, since this rank may be needed on any. */
static void linger(const dvt_comm *first, bool all)
{
    dvt_waiter waiter = {.what = "the end of a communicator"};

    for (;;) {
        int awaited = MPI_PROC_NULL;

        for (const dvt_comm *comm = first; comm; comm = all ? comm->next : NULL) {
            const int rank = still_awaited(comm);

            if (rank != MPI_PROC_NULL) {
                awaited = rank;
                waiter.comm = comm;
            }
        }
        if (awaited == MPI_PROC_NULL)
            return;
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, awaited);
    }
}

/* At the end of Davit or of MPI, no other thread is in a call. */
static void leave_all(void)
{
    for (const dvt_comm *comm = comms; comm; comm = comm->next)
        mark_ended(comm);
    for (dvt_comm *comm = comms; comm; comm = comm->next)
        say_so(comm);
    linger(comms, true);
}

void dvt_comm_leave(dvt_comm *comm, bool together)
{
    dvt_comm **place = &comms;

    if (together) {
        say_so(comm);
        linger(comm, false);
    } else if (!comm->left && dvt_mpi_running()) {
        leave_all();
    }
    pthread_mutex_lock(&lock);
    while (*place && *place != comm)
        place = &(*place)->next;
    if (*place)
        *place = comm->next;
    pthread_mutex_unlock(&lock);
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while MPI still works. */
static int at_mpi_finalize(MPI_Comm self, int key, void *value, void *unused)
{
    dvt_comm world;

    (void)self;
    (void)value;
    (void)unused;
    finalizing = true;
    leave_all();
    dvt_comm_borrow(&world, MPI_COMM_WORLD); /* for the reports */
    dvt_endings_await(&world, NULL);
    dvt_profile_gather();
    dvt_detectors_close();
    dvt_agreements_end();
    return MPI_Comm_free_keyval(&key);
}

static davit_status hook(void)
{
    int key = MPI_KEYVAL_INVALID;

    DVT_TRY(DVT_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, at_mpi_finalize, &key, NULL));
    return DVT_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
}

davit_status dvt_hook_mpi_finalize(void)
{
    pthread_mutex_lock(&lock);
    const davit_status status = hooked ? DAVIT_SUCCESS : hook();
    hooked = status == DAVIT_SUCCESS;
    pthread_mutex_unlock(&lock);
    return status;
}

bool dvt_mpi_awaits_finalize(void)
{
    return hooked && !finalizing;
}

davit_status dvt_comm_enlist(dvt_comm *comm)
{
    pthread_mutex_lock(&lock);
    comm->next = comms;
    comms = comm;
    pthread_mutex_unlock(&lock);
    return dvt_hook_mpi_finalize();
}
