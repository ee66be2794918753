/* Davit under MPI: messages, reductions and halo exchanges on views in any kind of memory.
 *
 * The rules of davit.h hold here too, and these:
 *
 * - MPI is called only inside Davit's calls, on the caller's thread, so MPI_Init is enough. Calls
 *   are thread-safe as far as MPI's thread level goes; one thread at a time uses a given halo or
 *   request, or makes a collective call on a given communicator.
 * - Any call may return DAVIT_ERROR_MPI, and the errors of davit_copy() for a view.
 * - With a stream, a call reads and writes its views after that stream's earlier work, for which
 *   it may wait. Whatever a call has received when it returns is complete, for the host and for
 *   every stream.
 * - A collective call that fails on one rank fails on the ranks that wait for it, with
 *   DAVIT_ERROR_REMOTE, and leaves none hanging. A null or stale handle is the exception: a rank
 *   that has no communicator cannot tell the others.
 */
#ifndef DAVIT_MPI_H
#define DAVIT_MPI_H

#include "davit.h"
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_comm_handle *davit_comm;
typedef struct davit_request_handle *davit_request;
typedef struct davit_halo_handle *davit_halo;

/* How data travels between two ranks. */
typedef enum davit_transport {
    DAVIT_TRANSPORT_NONE = 0,   /* there is no such neighbour */
    DAVIT_TRANSPORT_LOCAL = 1,  /* a rank and itself: a copy on the device */
    DAVIT_TRANSPORT_STAGED = 2, /* through pinned buffers and MPI */
    DAVIT_TRANSPORT_IPC = 3     /* within a node, through mappings of each other's memory */
} davit_transport;

/* What a receive got. */
typedef struct davit_message_info {
    size_t size;
    int source;
    int tag;
    int64_t count; /* of elements */
} davit_message_info;

typedef struct davit_halo_options {
    size_t size;
    bool faces_only; /* leave the ghosts on edges and corners alone */
} davit_halo_options;

/* "none", "local", "staged" or "ipc". The text is static, and never NULL. */
const char *davit_transport_name(davit_transport transport);

/* Collective. Gives the ranks of each node its devices in turn: the device becomes the process's
 * default and the calling thread's current one. */
davit_status davit_mpi_select_device(MPI_Comm mpi_comm);

/* Collective. Makes a communicator with the ranks and the topology of `mpi_comm`, whose traffic
 * never meets the caller's own. Release it with davit_comm_destroy().
 * Errors: DAVIT_ERROR_MISMATCH if the ranks' DAVIT_TRANSPORT settings differ. */
davit_status davit_comm_create(davit_comm *comm, MPI_Comm mpi_comm);

/* Collective. Waits until the sends that were buffered have been received.
 * Errors: DAVIT_ERROR_STATE while a halo or a request of the communicator is alive. */
davit_status davit_comm_destroy(davit_comm comm);

/* Sends the elements of `data`, in element order, to rank `dest` or MPI_PROC_NULL. On return the
 * data has been consumed; a message that nobody claims promptly is buffered. */
davit_status davit_send(const davit_view *data, int dest, int tag, davit_comm comm,
                        davit_stream stream);

/* Receives into the first elements of `data`, from a rank, MPI_ANY_SOURCE or MPI_PROC_NULL, with a
 * tag or MPI_ANY_TAG. Messages do not overtake each other. `info` may be NULL; else set its size.
 * Errors: DAVIT_ERROR_TRUNCATED for too long a message and DAVIT_ERROR_TYPE for one of another
 * type; either message is dropped, and `data` stays as it was. */
davit_status davit_recv(const davit_view *data, int source, int tag, davit_comm comm,
                        davit_message_info *info, davit_stream stream);

/* davit_send() that does not wait for the receiver. End the request with davit_wait(); until then,
 * `data` must not change unless it is pageable. */
davit_status davit_isend(const davit_view *data, int dest, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream);

/* Posts a receive. The memory of `data` and the stream must outlive davit_wait(), and the data is
 * valid only after it. */
davit_status davit_irecv(const davit_view *data, int source, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream);

/* Completes a request and releases it, also when it failed. `info` is as in davit_recv(), and
 * describes the caller's own message for a send. Errors: as davit_recv(). */
davit_status davit_wait(davit_request request, davit_message_info *info);

/* Collective. Combines `src` of all ranks, element by element, into `dst` on every rank. A NULL
 * `src` means `dst`, in place. Complex numbers have no minimum or maximum.
 * Errors: DAVIT_ERROR_TYPE; DAVIT_ERROR_MISMATCH if counts, types or operations differ. */
davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream);

/* Collective. Plans halo exchanges on the current device, for a Cartesian communicator of `axes`
 * dimensions, 1 to 3. Axis k of a field is axis k of the communicator, and has width[k] ghost
 * layers at each end; further axes travel whole. Blocks may be uneven. Ghosts beyond a wall stay
 * untouched. Release the plan with davit_halo_destroy().
 * Errors: DAVIT_ERROR_MISMATCH if the ranks' widths or options differ. */
davit_status davit_halo_create(davit_halo *halo, davit_comm comm, int axes, const int *width,
                               const davit_halo_options *options);

/* Collective over neighbours. Fills the ghosts of `count` fields, in one message a neighbour. The
 * fields may differ from call to call, and must not overlap.
 * Errors: DAVIT_ERROR_SHAPE for a block that is narrower than its halo; DAVIT_ERROR_MISMATCH if a
 * neighbour's faces or types differ; DAVIT_ERROR_DEVICE. After an error the ghosts are undefined,
 * and the plan still works. */
davit_status davit_halo_exchange(davit_halo halo, const davit_view *fields, int count,
                                 davit_stream stream);

/* The transport to the neighbour at `offset`, which holds -1, 0 or 1 for each axis, and the reason
 * for it, which may be NULL. The text is Davit's, and holds until the plan's next call. */
davit_status davit_halo_query(davit_transport *transport, const char **reason, davit_halo halo,
                              const int *offset);

/* Collective over neighbours. Releases the plan, its buffers and its mappings. */
davit_status davit_halo_destroy(davit_halo halo);

#ifdef __cplusplus
}
#endif

#endif
