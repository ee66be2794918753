/* The baselines that are one MPI call, on whatever memory they are given. */
#include "../worker.h"
#include "traffic.h"

static void create(const struct load *load)
{
    (void)load;
}

static void destroy(void)
{
}

static void run_send(const struct load *load)
{
    if (ranks.rank == 0)
        MPI_Send(load->src, (int)load->bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(load->dst, (int)load->bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void run_allreduce(const struct load *load)
{
    MPI_Allreduce(load->src, load->dst, (int)(load->bytes / sizeof(double)), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
}

const struct method send_mpi = {create, run_send, destroy};
const struct method allreduce_mpi = {create, run_allreduce, destroy};
