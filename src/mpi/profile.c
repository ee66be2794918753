/* DAVIT_PROFILE over ranks. The tables meet in MPI_Finalize, the one call that every rank makes
 * however early it has finished with Davit, and in which the others would wait for it anyway. */
#include "core/trace/profile.h"
#include "mpi/comm.h"
#include <stddef.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static MPI_Comm group;
static int group_size; /* 0 without one */

/* A rank is in one group at most. So only free ranks form one, or else all ranks a new one. */
void dvt_profile_join(const dvt_comm *comm)
{
    int world_size = 0;
    MPI_Comm made;

    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (comm->size == 1)
        return;
    const bool claimed = pthread_mutex_trylock(&lock) == 0;
    int wanted = claimed && davit__setting(DVT_SETTING_PROFILE) &&
                 (group_size == 0 || (comm->size == world_size && group_size < world_size));

    if (MPI_Allreduce(MPI_IN_PLACE, &wanted, 1, MPI_INT, MPI_MIN, comm->mpi) == MPI_SUCCESS &&
        wanted && MPI_Comm_dup(comm->mpi, &made) == MPI_SUCCESS) {
        group = made; /* MPI_Finalize frees it, and any earlier one */
        group_size = comm->size;
        davit__profile_defer();
    }
    if (claimed)
        pthread_mutex_unlock(&lock);
}

/* Up a binomial tree. The tables are static, since a rank without memory could not take part. */
void dvt_profile_gather(void)
{
    static dvt_profile own, other;
    int rank = 0;

    if (group_size == 0)
        return;
    MPI_Comm_rank(group, &rank);
    davit__profile_take(&own);
    for (int64_t step = 1; step < group_size; step *= 2) {
        if (rank & step) {
            const size_t bytes = offsetof(dvt_profile, rows) + (size_t)own.count * sizeof *own.rows;

            MPI_Send(&own, (int)bytes, MPI_BYTE, (int)(rank - step), 0, group);
            return;
        }
        if (rank + step < group_size && MPI_Recv(&other, sizeof other, MPI_BYTE, (int)(rank + step),
                                                 0, group, MPI_STATUS_IGNORE) == MPI_SUCCESS)
            davit__profile_merge(&own, &other);
    }
    davit__profile_print(&own);
}
