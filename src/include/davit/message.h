/* Messages between two ranks. Part of davit_mpi.h.
 *
 * A send that fails still takes its place among the messages, if its rank and tag are valid: the
 * receive that matches it gets DAVIT_ERROR_REMOTE. A receive that is refused for its arguments, or
 * that cannot be posted, takes no message.
 *
 * If a send or a posted receive fails later, part of the message may be in the receiver's view.
 * A sender never hears of its receiver's errors. A receiver that lacks the memory to set other
 * messages aside gets DAVIT_ERROR_OUT_OF_MEMORY, and its message stays. Later messages keep
 * their order in every case.
 *
 * A receive ends after its stream's earlier work, even if the message is empty or dropped.
 * Without a stream, that is the default stream of the device that was current at the start.
 *
 * A rank that reaches davit_finalize() or MPI_Finalize with a communicator alive has ended. It
 * stays in that call until its buffered sends are received or their receivers have ended, and
 * until no rank maps its memory. A rank unmaps when it completes a message or ends, so it must
 * not wait for the ended one in a plain MPI call. After davit_finalize(), a rank answers only
 * within Davit's waits and in MPI_Finalize.
 *
 * - What an ended rank has sent still arrives, also from a request that it never waited for.
 * - A receive for which it has sent nothing is DAVIT_ERROR_REMOTE. One from MPI_ANY_SOURCE fails
 *   as a deadlock does, when no rank is left to send.
 * - It drops what is sent to it. A send that still waits then is DAVIT_ERROR_REMOTE, and so are
 *   later ones. One that was eager or buffered has returned with success.
 *
 * Over ipc between devices, a receiver maps a slab of the sender's pool with its first message.
 * Until then a davit_isend() from that slab is staged, and so is a davit_send() whose receiver
 * is not waiting. If the mapping fails, the message is staged, and so is the pair from then on
 * unless memory was lacking. Managed memory, and device memory that is not from davit_alloc(), is
 * first packed into a buffer.
 *
 * - For each communicator, a rank keeps 56 slabs exported and 256 such messages in flight.
 *   Beyond that, the slab that was used longest ago is taken back, or the message is staged. On
 *   a node of more than about 750 ranks, all messages are staged.
 * - A freed slab returns to the vendor after the sender, the receiver and the sender again have
 *   each completed a message on that communicator. The receiver's counts only if its streams are
 *   idle, since on AMD closing a mapping waits for all of them. */
#ifndef DAVIT_MESSAGE_H
#define DAVIT_MESSAGE_H

#include "comm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct davit_request_handle *davit_request;

/* What a receive got. */
typedef struct davit_message_info {
    size_t size;
    int source;
    int tag;
    int64_t count;             /* of elements */
    davit_transport transport; /* that this message took; short ones are staged */
    char reserved[4];
} davit_message_info;

/* Sends the elements of `data`, in element order, to rank `dest` or MPI_PROC_NULL. On return the
 * data has been consumed; a message that nobody claims promptly is buffered.
 *
 * A receiver claims a message once its stream is idle. The send waits beyond DAVIT_SEND_PATIENCE
 * while the receiver is taking the data, and while earlier buffered sends pile up, which holds a
 * fast sender near its receiver's pace. */
davit_status davit_send(const davit_view *data, int dest, int tag, davit_comm comm,
                        davit_stream stream);

/* Waits for a message, and receives it into the first elements of `data`, from a rank,
 * MPI_ANY_SOURCE or MPI_PROC_NULL, with a tag or MPI_ANY_TAG. Messages do not overtake each
 * other. `info` may be NULL; else set its size.
 * Errors: DAVIT_ERROR_REMOTE if the send failed or the source has ended; DAVIT_ERROR_TRUNCATED for
 * too long a message and DAVIT_ERROR_TYPE for one of another type, either of which is dropped and
 * leaves `data` alone. */
davit_status davit_recv(const davit_view *data, int source, int tag, davit_comm comm,
                        davit_message_info *info, davit_stream stream);

/* Waits for the message that davit_recv() with this source and tag would get, and describes it but
 * for its transport. The message stays: unless another thread is faster, the next receive with its
 * source and tag gets it. A send that has failed has a count of 0, and that receive gets the error.
 * Errors: DAVIT_ERROR_REMOTE if the source has ended. */
davit_status davit_probe(int source, int tag, davit_comm comm, davit_message_info *info);

/* davit_probe() that does not wait. `info` is written only if a message is `found`. */
davit_status davit_iprobe(bool *found, int source, int tag, davit_comm comm,
                          davit_message_info *info);

/* A send and a receive at once, on views that may overlap. Each happens even if the other fails.
 * `info` describes the receive. Errors: the send's, or else the receive's. */
davit_status davit_sendrecv(const davit_view *send_data, int dest, int send_tag,
                            const davit_view *recv_data, int source, int recv_tag, davit_comm comm,
                            davit_message_info *info, davit_stream stream);

/* davit_send() that does not wait for the receiver. End the request with davit_wait(); until then,
 * `data` must not change unless it is pageable, and the stream must live. */
davit_status davit_isend(const davit_view *data, int dest, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream);

/* Posts a receive, and does not wait for the sender. End the request with davit_wait(), which gives
 * the errors of davit_recv(). The memory of `data` and the stream must last until then, and the
 * data is valid only afterwards. */
davit_status davit_irecv(const davit_view *data, int source, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream);

/* davit_isend() and davit_irecv() under one request. Once the receive is posted, it is the wait
 * that tells of a failed send. */
davit_status davit_isendrecv(const davit_view *send_data, int dest, int send_tag,
                             const davit_view *recv_data, int source, int recv_tag, davit_comm comm,
                             davit_request *request, davit_stream stream);

/* Waits for a request and releases it, also when it failed. `info` is as in davit_recv(), and
 * describes the caller's own message for a send.
 * Errors: as davit_recv(). */
davit_status davit_wait(davit_request request, davit_message_info *info);

/* davit_wait() if that needs no waiting for another rank. `done` says whether the request is
 * released, and is also written when the request failed. */
davit_status davit_test(bool *done, davit_request request, davit_message_info *info);

/* The calls on arrays skip NULL requests, and set those that they release to NULL. The requests may
 * be of different communicators. A stale or repeated one is an error, and none is released. */

/* Completes and releases all requests, and returns the first failure among them. `infos` and
 * `statuses` are NULL or have `count` entries; set the size of infos[0]. Each request gets its
 * status, and its info if it succeeded. */
davit_status davit_wait_all(davit_request *requests, int count, davit_message_info *infos,
                            davit_status *statuses);

/* davit_wait_all() if all are complete; else it releases none. `done` is as in davit_test(). */
davit_status davit_test_all(bool *done, davit_request *requests, int count,
                            davit_message_info *infos, davit_status *statuses);

/* davit_wait() for whichever request completes first. `index` gets its position, also when it
 * failed, or `count` if all are NULL. */
davit_status davit_wait_any(int *index, davit_request *requests, int count,
                            davit_message_info *info);

/* davit_wait_any() if a request is complete or all are NULL, which `done` says. If not, `index`
 * gets `count`. */
davit_status davit_test_any(bool *done, int *index, davit_request *requests, int count,
                            davit_message_info *info);

#ifdef __cplusplus
}
#endif

#endif
