/* Choosing a device by a rank's place on its node. */
#include "mpi/comm.h"
#include <limits.h>
#include <stdlib.h>

/* The variables in which a launcher publishes a process's place on its node, its rank and the size
 * of the job. Those that run inside another's allocation come first. */
static const struct launcher {
    const char *place, *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_RANK", "MVP_COMM_WORLD_SIZE"},
    {"FLUX_TASK_LOCAL_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
    {"MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE"}, /* Hydra, of MPICH and Intel MPI */
    {"JSM_NAMESPACE_LOCAL_RANK", "JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
    {"PALS_LOCAL_RANKID", "PALS_RANKID", NULL},
    {"SLURM_LOCALID", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

/* -1 unless the variable holds a number. */
static int number_in(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;

    return number >= 0 && number <= INT_MAX && end != text && *end == '\0' ? (int)number : -1;
}

/* An outer launcher leaves its variables behind, where they number the inner one's daemons. So a
 * launcher is believed only if its rank and size are MPI's. -1 if none is. */
static int published_place(int world_rank, int world_size)
{
    for (size_t k = 0; k < sizeof launchers / sizeof *launchers; k++) {
        const struct launcher *launcher = &launchers[k];
        const int place = number_in(launcher->place);
        if (place >= 0 && place < world_size && number_in(launcher->rank) == world_rank &&
            (!launcher->size || number_in(launcher->size) == world_size))
            return place;
    }
    return -1;
}

static davit_status count_outsiders(int *count, MPI_Comm mpi_comm)
{
    MPI_Group groups[] = {MPI_GROUP_NULL, MPI_GROUP_NULL, MPI_GROUP_NULL};
    davit_status status = DVT_MPI(MPI_Comm_group, MPI_COMM_WORLD, &groups[0]);

    if (status == DAVIT_SUCCESS)
        status = DVT_MPI(MPI_Comm_group, mpi_comm, &groups[1]);
    if (status == DAVIT_SUCCESS)
        status = DVT_MPI(MPI_Group_difference, groups[0], groups[1], &groups[2]);
    if (status == DAVIT_SUCCESS)
        status = DVT_MPI(MPI_Group_size, groups[2], count);
    for (int k = 0; k < 3; k++)
        if (groups[k] != MPI_GROUP_NULL && groups[k] != MPI_GROUP_EMPTY)
            MPI_Group_free(&groups[k]);
    return status;
}

/* The ranks outside the communicator are not in the call, so only the launcher can count them. */
static davit_status place_in_job(int *place, int devices)
{
    int (*node_of)(int) = davit__backend()->node;
    int rank = 0;
    int size = 0;

    DVT_TRY(DVT_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank));
    DVT_TRY(DVT_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size));
    *place = published_place(rank, size);
    if (*place < 0)
        return davit__fail(
            DAVIT_ERROR_UNSUPPORTED,
            "the communicator has only some of the job's %d ranks, and the launcher "
            "does not say which place on its node this one has: to share %d devices, "
            "pass MPI_COMM_WORLD or call davit_device_set",
            size, devices);
    /* An imitated node begins within the real one. */
    for (int before = 1; node_of && before <= *place && before <= rank; before++)
        if (node_of(rank - before) != node_of(rank))
            *place = before - 1;
    return DAVIT_SUCCESS;
}

static davit_status choose(const dvt_comm *comm)
{
    int place = comm->node_rank;
    int devices = 1;
    int outsiders = 0;

    DVT_TRY(davit_device_count(&devices));
    DVT_TRY(count_outsiders(&outsiders, comm->mpi));
    if (outsiders > 0 && devices > 1)
        DVT_TRY(place_in_job(&place, devices));
    return davit__device_set_default(place % devices);
}

static davit_status select_device(MPI_Comm mpi_comm)
{
    dvt_comm lent;
    MPI_Comm node = MPI_COMM_NULL;

    DVT_TRY(dvt_comm_borrow(&lent, mpi_comm));
    const davit_status status = dvt_comm_split_by_node(&node, &lent);
    if (node != MPI_COMM_NULL)
        MPI_Comm_free(&node);
    return dvt_agree(&lent, status == DAVIT_SUCCESS ? choose(&lent) : status, NULL, 0);
}

davit_status davit_mpi_select_device(MPI_Comm mpi_comm)
{
    DVT_TRY(DVT_CALL_LIGHT(dvt_start_together(mpi_comm)));
    return DVT_CALL(select_device(mpi_comm), "%s", "");
}
