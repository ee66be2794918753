/* Messages between two ranks. Part of davit_mpi.h. */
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
    int64_t count; /* of elements */
} davit_message_info;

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

#ifdef __cplusplus
}
#endif

#endif
