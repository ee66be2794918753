/* The workers of a job, with or without MPI. MPI's errors are fatal, so no call is checked. */
#include "worker.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#ifdef BENCH_MPI
#include <mpi.h>
#endif

struct ranks ranks = {.count = 1, .node_count = 1};

void ranks_start(bool threaded)
{
#ifdef BENCH_MPI
    MPI_Comm node;
    int level;
    MPI_Init_thread(NULL, NULL, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    ranks.mpi = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &ranks.node_rank);
    MPI_Comm_size(node, &ranks.node_count);
    MPI_Comm_free(&node);
#else
    (void)threaded;
#endif
}

void ranks_stop(void)
{
#ifdef BENCH_MPI
    if (ranks.mpi)
        MPI_Finalize();
#endif
}

void ranks_abort(void)
{
#ifdef BENCH_MPI
    if (ranks.mpi)
        MPI_Abort(MPI_COMM_WORLD, 1);
#endif
    _Exit(1);
}

void ranks_barrier(void)
{
#ifdef BENCH_MPI
    if (ranks.mpi)
        MPI_Barrier(MPI_COMM_WORLD);
#endif
}

double ranks_max(double value)
{
#ifdef BENCH_MPI
    if (ranks.mpi)
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
#endif
    return value;
}

/* The query is looked up at run time, because the launcher may bring another MPI library than the
 * one that we were linked with. Open MPI and MPICH 4 have it; Cray's MPI goes by a variable. */
static bool mpi_is_aware(void)
{
    const void *symbol = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    if (symbol) {
        int (*query)(void);
        memcpy((void *)&query, (const void *)&symbol, sizeof query);
        return query() == 1;
    }
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    return enabled && strcmp(enabled, "1") == 0;
}

bool ranks_gpu_aware(void)
{
    const bool aware = mpi_is_aware();
    if (!aware)
        note("this MPI is not GPU-aware (see --aware-mpiexec)");
    return aware;
}
