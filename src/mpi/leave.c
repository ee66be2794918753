/* The end of a rank's part in a communicator. No timer decides when its data and buffers may go: it
 * tells the others that it has ended, and stays until they have no more need of it. */
#include "mpi/comm.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_comm *comms;
static bool hooked;

void dvt_comms_advance(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    for (const dvt_comm *comm = comms; comm; comm = comm->next)
        dvt_engines_advance(comm);
    pthread_mutex_unlock(&lock);
}

static void say_so(dvt_comm *comm)
{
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

static void linger(const dvt_comm *comm)
{
    dvt_waiter waiter = {.comm = comm, .what = "the end of a communicator"};

    for (int awaited = still_awaited(comm); awaited != MPI_PROC_NULL; awaited = still_awaited(comm))
        if (dvt_waiter_turn(&waiter))
            dvt_waiter_report(&waiter, awaited);
}

/* At the end of Davit or of MPI, no other thread is in a call. */
static void leave_all(void)
{
    for (dvt_comm *comm = comms; comm; comm = comm->next)
        say_so(comm);
    for (const dvt_comm *comm = comms; comm; comm = comm->next)
        linger(comm);
}

void dvt_comm_leave(dvt_comm *comm, bool together)
{
    dvt_comm **place = &comms;

    if (together) {
        say_so(comm);
        linger(comm);
    } else if (dvt_mpi_running()) {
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
    (void)self;
    (void)value;
    (void)unused;
    leave_all();
    return MPI_Comm_free_keyval(&key);
}

static davit_status hook(void)
{
    int key = MPI_KEYVAL_INVALID;

    DVT_TRY(DVT_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, at_mpi_finalize, &key, NULL));
    return DVT_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
}

davit_status dvt_comm_enlist(dvt_comm *comm)
{
    pthread_mutex_lock(&lock);
    const davit_status status = hooked ? DAVIT_SUCCESS : hook();
    hooked = status == DAVIT_SUCCESS;
    comm->next = comms;
    comms = comm;
    pthread_mutex_unlock(&lock);
    return status;
}
