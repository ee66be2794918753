/* Communicators and transports. Part of davit_mpi.h. */
#ifndef DAVIT_COMM_H
#define DAVIT_COMM_H

#include "copy.h"
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_comm_handle *davit_comm;

/* How data travels between two ranks. */
typedef enum davit_transport {
    DAVIT_TRANSPORT_NONE = 0,   /* there is no such neighbour */
    DAVIT_TRANSPORT_LOCAL = 1,  /* a rank and itself: a copy on the device */
    DAVIT_TRANSPORT_STAGED = 2, /* through pinned buffers and MPI */
    DAVIT_TRANSPORT_IPC = 3,    /* within a node, through mappings of each other's memory */
    DAVIT_TRANSPORT_AWARE = 4,  /* device pointers go to a GPU-aware MPI */
    DAVIT_TRANSPORT_CCL = 5     /* NCCL or RCCL, on the stream */
} davit_transport;

/* The transport to one rank. */
typedef struct davit_transport_info {
    size_t size;
    const char *reason; /* why it is this one; the text is Davit's, and never NULL */
    davit_transport transport;
    char reserved[4];
    const char *obstacle; /* what makes the calls of a queued communicator wait, or "" */
    bool queued; /* a call with a stream returns without waiting for the device or that rank */
    char reserved_too[7];
} davit_transport_info;

typedef struct davit_comm_options {
    size_t size;
    /* With a stream, the exchanges of plans, davit_allreduce() and davit_broadcast() are queued on
     * it, as a copy is. All ranks must then agree on giving those two a stream. On one
     * node, the same holds for davit_scan() and davit_exscan(). */
    bool queued;
    char reserved[7];
} davit_comm_options;

/* The direction of a gather-scatter's exchange. A transpose takes the first two. */
typedef enum davit_flow {
    DAVIT_FLOW_FORWARD = 0, /* ghost = ghost op owner */
    DAVIT_FLOW_REVERSE = 1, /* owner = owner op all of its ghosts */
    DAVIT_FLOW_BOTH = 2     /* each copy = op over all copies, with the same bits in all */
} davit_flow;

/* "none", "local", "staged", "ipc", "aware" or "ccl". The text is static, and never NULL. */
const char *davit_transport_name(davit_transport transport);

/* Collective. Gives the ranks of each node its devices in turn: the device becomes the process's
 * default and the calling thread's current one. All ranks of the job count, also those outside
 * `mpi_comm`: a rank's place on its node then comes from the launcher.
 *
 * Davit reads OMPI_COMM_WORLD_LOCAL_RANK, MV2_COMM_WORLD_LOCAL_RANK, MVP_COMM_WORLD_LOCAL_RANK,
 * FLUX_TASK_LOCAL_ID, MPI_LOCALRANKID, JSM_NAMESPACE_LOCAL_RANK, PALS_LOCAL_RANKID or
 * SLURM_LOCALID. It takes the first launcher whose rank and job size are those of
 * MPI_COMM_WORLD, so variables that an outer one left behind do no harm. PALS is checked by its
 * rank alone.
 * Errors: DAVIT_ERROR_UNSUPPORTED for an intercommunicator, or if there are several devices and
 * neither `mpi_comm` nor the launcher tells the place. */
davit_status davit_mpi_select_device(MPI_Comm mpi_comm);

/* Collective. Makes a communicator with the ranks and the topology of `mpi_comm`, whose traffic
 * never meets the caller's own. `mpi_comm` stays the caller's, and may be freed. Release it with
 * davit_comm_destroy().
 * Errors: DAVIT_ERROR_MISMATCH if the ranks' DAVIT_TRANSPORT settings differ; DAVIT_ERROR_BACKEND
 * if DAVIT_BACKEND=auto left a rank on the CPU while another has a device;
 * DAVIT_ERROR_UNSUPPORTED for an intercommunicator. */
davit_status davit_comm_create(davit_comm *comm, MPI_Comm mpi_comm);

/* The same with options, which must be equal on all ranks: DAVIT_ERROR_MISMATCH. */
davit_status davit_comm_create_with(davit_comm *comm, MPI_Comm mpi_comm,
                                    const davit_comm_options *options);

/* The transport to a rank, or DAVIT_TRANSPORT_NONE for MPI_PROC_NULL. The reasons last as long as
 * the communicator. A plan's own query also tells of a fallback for lack of memory. Set
 * `info->size` first. Not collective. */
davit_status davit_comm_query(davit_transport_info *info, davit_comm comm, int rank);

/* Collective. Releases the communicator, and drops the messages that nobody has received.
 *
 * After a deadlock it needs no other rank, and it releases the communicator even if it is the
 * call that reports the deadlock. A rank that never calls it answers the others from within
 * MPI_Finalize, until they have come as far.
 * Errors: DAVIT_ERROR_STATE while a plan or a request of the communicator is alive on any rank,
 * and the communicator then stays. */
davit_status davit_comm_destroy(davit_comm comm);

#ifdef __cplusplus
}
#endif

#endif
