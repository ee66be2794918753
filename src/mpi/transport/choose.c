/* Which transport two ranks get, and why. */
#include "mpi/transport/node.h"
#include "mpi/transport/transport.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { AWARE_AUTO, AWARE_ON, AWARE_OFF }; /* the words of DAVIT_MPI_AWARE */

const char *davit_transport_name(davit_transport transport)
{
    static const char *const names[] = {"none", "local", "staged", "ipc", "aware", "ccl"};

    return (unsigned)transport < sizeof names / sizeof *names ? names[transport] : "unknown";
}

/* Looked up when it runs, since an MPI with the same ABI may replace the one it was built with. */
static bool mpi_answers_yes(const char *question)
{
    void *symbol = dlsym(RTLD_DEFAULT, question);
    int (*ask)(void) = NULL;

    memcpy((void *)&ask, (const void *)&symbol, sizeof ask);
    return ask && ask() == 1;
}

bool dvt_mpi_is_aware(void)
{
    const int64_t choice = davit__setting(DVT_SETTING_MPI_AWARE);
    const char *backend = davit__backend()->name;
    const char *cray = getenv("MPICH_GPU_SUPPORT_ENABLED");
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;

    if (choice != AWARE_AUTO)
        return choice == AWARE_ON;
    const bool cuda = strcmp(backend, "cuda") == 0;
    if (!cuda && strcmp(backend, "hip") != 0)
        return false;
    MPI_Get_library_version(version, &length);
    if (strstr(version, "CRAY MPICH"))
        return cray && strcmp(cray, "1") == 0;
    if (cuda)
        return mpi_answers_yes("MPIX_Query_cuda_support");
    return mpi_answers_yes("MPIX_Query_rocm_support") || mpi_answers_yes("MPIX_Query_hip_support");
}

void *dvt_mpi_address(const void *buffer, size_t bytes)
{
    const dvt_backend *backend = davit__backend();

    return backend->expose ? backend->expose(buffer, bytes) : (void *)buffer;
}

int dvt_by_rank(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

int dvt_comm_node_rank(const dvt_comm *comm, int rank)
{
    const int *member =
        bsearch(&rank, comm->node_members, (size_t)comm->node_size, sizeof rank, dvt_by_rank);

    return member ? (int)(member - comm->node_members) : -1;
}

static davit_transport because(const char **reason, const char *text, davit_transport transport)
{
    if (reason)
        *reason = text;
    return transport;
}

const dvt_transport *dvt_transport_of(const dvt_comm *comm, davit_transport kind, bool on_device)
{
    static const dvt_transport *const table[] = {[DAVIT_TRANSPORT_STAGED] = &dvt_staged_transport,
                                                 [DAVIT_TRANSPORT_IPC] = &dvt_ipc_transport,
                                                 [DAVIT_TRANSPORT_AWARE] = &dvt_aware_transport,
                                                 [DAVIT_TRANSPORT_CCL] = &dvt_ccl_transport};

    if (kind == DAVIT_TRANSPORT_IPC && !comm->has_device)
        return &dvt_shared_transport;
    return on_device ? table[kind] : &dvt_staged_transport;
}

davit_status dvt_transport_attach(dvt_comm *comm)
{
    const dvt_transport *named = dvt_transport_of(comm, comm->forced, true);

    return named && named->attach && comm->ccl ? named->attach(comm) : DAVIT_SUCCESS;
}

davit_transport dvt_comm_link_transport(const dvt_comm *comm, int rank, const char **reason)
{
    if (comm->forced == DAVIT_TRANSPORT_CCL && !comm->ccl)
        return because(reason, "DAVIT_TRANSPORT asks for ccl, which needs a GPU on every rank",
                       DAVIT_TRANSPORT_STAGED);
    if (comm->forced != DAVIT_TRANSPORT_NONE && comm->forced != DAVIT_TRANSPORT_IPC)
        return because(reason, "DAVIT_TRANSPORT asks for it", comm->forced);

    const bool near = dvt_comm_node_rank(comm, rank) >= 0;
    const bool maps = near && (comm->ipc || !comm->has_device);
    const char *refusal = maps ? dvt_node_refusal(comm, rank) : NULL;
    const bool may_be_aware = comm->aware && comm->forced == DAVIT_TRANSPORT_NONE;
    if (maps && !refusal)
        return because(reason, "the ranks share a node", DAVIT_TRANSPORT_IPC);
    if (refusal)
        return because(reason, refusal, DAVIT_TRANSPORT_STAGED);
    if (may_be_aware && !(comm->queued && comm->threaded))
        return because(reason, "MPI is GPU-aware, and IPC does not reach", DAVIT_TRANSPORT_AWARE);
    if (may_be_aware)
        return because(reason, "IPC does not reach, and a GPU-aware MPI cannot be queued",
                       DAVIT_TRANSPORT_STAGED);
    if (near)
        return because(reason, "the ranks have different back ends", DAVIT_TRANSPORT_STAGED);
    return because(reason,
                   comm->aware ? "DAVIT_TRANSPORT asks for ipc, which does not reach another node"
                               : "the rank is on another node, and MPI is not GPU-aware",
                   DAVIT_TRANSPORT_STAGED);
}

davit_transport dvt_comm_transport(const dvt_comm *comm, int rank, const char **reason)
{
    if (rank == MPI_PROC_NULL)
        return because(reason, "there is no neighbour", DAVIT_TRANSPORT_NONE);
    if (rank == comm->rank)
        return because(reason, "it is the same rank", DAVIT_TRANSPORT_LOCAL);
    return dvt_comm_link_transport(comm, rank, reason);
}

static const char *what_stops_queuing(const dvt_comm *comm, davit_transport transport)
{
    const bool remote = transport != DAVIT_TRANSPORT_NONE && transport != DAVIT_TRANSPORT_LOCAL;
    const dvt_driver driver =
        remote ? dvt_transport_of(comm, transport, true)->driver : DVT_DRIVER_STREAM;

    if (davit__backend()->synchronous)
        return "the host back end has no queue";
    if (davit__setting(DVT_SETTING_BLOCKING))
        return "DAVIT_BLOCKING is on";
    if (driver == DVT_DRIVER_CALLER)
        return "a GPU-aware MPI must be called by the caller, since it queues work of its own";
    if (driver == DVT_DRIVER_THREAD && !comm->threaded)
        return "a progress thread needs MPI_THREAD_MULTIPLE: ask MPI_Init_thread for it";
    return "";
}

void dvt_comm_query_queuing(davit_transport_info *info, const dvt_comm *comm)
{
    info->obstacle = comm->queued ? what_stops_queuing(comm, info->transport) : "";
    info->queued = comm->queued && !*info->obstacle;
}

davit_status dvt_comm_query(davit_transport_info *info, const dvt_comm *comm, int rank)
{
    davit_transport_info found = {0};

    DVT_TRY(davit__result_check(info));
    if (rank != MPI_PROC_NULL && (rank < 0 || rank >= comm->size))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no rank %d among %d", rank, comm->size);
    found.transport = dvt_comm_transport(comm, rank, &found.reason);
    dvt_comm_query_queuing(&found, comm);
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

static davit_status query(davit_transport_info *info, davit_comm handle, int rank)
{
    dvt_comm *comm = NULL;

    DVT_TRY(dvt_comm_find(&comm, handle));
    return dvt_comm_query(info, comm, rank);
}

davit_status davit_comm_query(davit_transport_info *info, davit_comm comm, int rank)
{
    return DVT_CALL(query(info, comm, rank), "comm=%p, rank=%d", (void *)comm, rank);
}
