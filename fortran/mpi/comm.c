/* Communicators. */
#include "join.h"

static bool mpi_runs(void)
{
    int started, ended;

    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

static void abort_job(void)
{
    if (mpi_runs())
        MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Every program meets this before it uses other ranks, so from here on a stop ends them too. */
static davit_status read_comm(MPI_Comm *comm, int handle)
{
    davit__fortran_on_stop(abort_job);
    if (!mpi_runs())
        return davit__fail(DAVIT_ERROR_MPI, "MPI is not running; call MPI_Init first");
    *comm = MPI_Comm_f2c((MPI_Fint)handle);
    if (!*comm)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is not an MPI communicator", handle);
    return DAVIT_SUCCESS;
}

DVT_ENTRY(mpi_select_device, const int *mpi_comm)
{
    MPI_Comm comm = MPI_COMM_NULL;
    const davit_status status = read_comm(&comm, *mpi_comm);

    DVT_FINISH(mpi_select_device, status ? status : davit_mpi_select_device(comm));
}

static davit_status create(davit_comm *comm, int mpi_comm, bool queued)
{
    const davit_comm_options options = {.size = sizeof options, .queued = queued};
    MPI_Comm given = MPI_COMM_NULL;

    DVT_TRY(read_comm(&given, mpi_comm));
    return davit_comm_create_with(comm, given, &options);
}

DVT_ENTRY(comm_create, davit_comm *comm, const int *mpi_comm)
{
    DVT_FINISH(comm_create, create(comm, *mpi_comm, false));
}

DVT_ENTRY(comm_create_with, davit_comm *comm, const int *mpi_comm, bool queued)
{
    DVT_FINISH(comm_create, create(comm, *mpi_comm, queued));
}
