/* The calls that start messages. */
#include "mpi/message/message.h"
#include <string.h>

/* One half of a call, as the caller gave it. */
typedef struct half {
    const davit_view *data;
    int rank;
    int tag;
} half;

davit_status dvt_messenger_find(dvt_messenger **messenger, davit_comm handle)
{
    dvt_comm *comm = NULL;

    DVT_TRY(dvt_comm_find(&comm, handle));
    *messenger = comm->attached[DVT_ATTACH_MESSAGES].state;
    return dvt_comm_check(comm);
}

davit_status dvt_address_check(const dvt_comm *comm, int rank, int tag, bool wildcards)
{
    if ((rank < 0 || rank >= comm->size) && rank != MPI_PROC_NULL &&
        !(wildcards && rank == MPI_ANY_SOURCE))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no rank %d among %d", rank, comm->size);
    if ((tag < 0 || tag > comm->most_tag) && !(wildcards && tag == MPI_ANY_TAG))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the tag %d is not from 0 to %d", tag,
                           comm->most_tag);
    return DAVIT_SUCCESS;
}

static davit_status open_receive(dvt_receive *receive, const half *in, davit_stream stream)
{
    const davit_view *data = in->data;

    DVT_TRY(dvt_address_check(receive->messenger->comm, in->rank, in->tag, true));
    DVT_NEED(data);
    DVT_TRY(dvt_contents_open(&receive->payload, data, stream, true));
    receive->source = in->rank;
    receive->tag = in->tag;
    receive->outcome.info = (davit_message_info){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
    receive->outcome.done = in->rank == MPI_PROC_NULL;
    return DAVIT_SUCCESS;
}

/* A download waits for the stream by itself, but it holds the lock. */
static bool settles_by_copy(const dvt_send *send)
{
    const davit_transport pair = dvt_comm_transport(send->messenger->comm, send->dest, NULL);

    return !send->messenger->threaded && dvt_contents_copies_wait(&send->payload) &&
           send->payload.bytes > 0 &&
           (send->payload.bytes <= DVT_EAGER_BYTES || pair == DAVIT_TRANSPORT_STAGED);
}

/* Gives the failure that the receiver is to hear of. A send that has no receiver is done. */
static davit_status open_send(dvt_send *send, davit_status status, const half *out,
                              davit_stream stream)
{
    const dvt_comm *comm = send->messenger->comm;

    send->dest = out->rank;
    send->tag = out->tag;
    send->outcome.done =
        !dvt_outcome_note(&send->outcome, dvt_address_check(comm, out->rank, out->tag, false)) ||
        out->rank == MPI_PROC_NULL;
    if (status == DAVIT_SUCCESS)
        status = dvt_contents_open(&send->payload, out->data, stream, false);
    send->outcome.info =
        (davit_message_info){.source = comm->rank, .tag = send->tag, .count = send->payload.count};
    if (status == DAVIT_SUCCESS && !send->outcome.done && !settles_by_copy(send))
        status = dvt_contents_settle(&send->payload);
    dvt_outcome_note(&send->outcome, status);
    return status;
}

/* Either half may be NULL, and each starts even if the other fails. A failed `status` is that of
 * the receive if there is one. False if that is refused, or if a send by itself has failed. */
static bool start(dvt_user_request *request, davit_status status, const half *out, const half *in,
                  davit_stream stream, bool blocking)
{
    dvt_messenger *messenger = request->send.messenger = request->messenger;
    dvt_receive *receive = &request->receive;

    receive->messenger = messenger;
    if (in && status == DAVIT_SUCCESS)
        status = open_receive(receive, in, stream);
    if (in)
        request->receives = dvt_outcome_note(&receive->outcome, status);
    if ((request->sends = out != NULL))
        status = open_send(&request->send, in ? DAVIT_SUCCESS : status, out, stream);

    /* Under one lock, so that no other thread fills the receive before the send has seen it. */
    dvt_messenger_lock(messenger);
    if (request->receives && !receive->outcome.done)
        dvt_match_post(receive);
    if (request->sends && !request->send.outcome.done)
        dvt_send_start(&request->send, status, blocking);

    const bool started = in ? request->receives : request->send.outcome.status == DAVIT_SUCCESS;
    dvt_messenger_unlock(messenger);
    return started;
}

/* The request is on the stack, so posting it needs no memory. */
static davit_status run(dvt_messenger *messenger, davit_status status, const half *out,
                        const half *in, davit_message_info *info, davit_stream stream)
{
    dvt_user_request request;

    memset(&request, 0, offsetof(dvt_user_request, receive.header.body));
    request.messenger = messenger;
    start(&request, status, out, in, stream, true);
    return dvt_request_wait(&request, info);
}

static davit_status exchange(const half *out, const half *in, davit_comm comm,
                             davit_message_info *info, davit_stream stream)
{
    dvt_messenger *messenger = NULL;

    DVT_TRY(dvt_messenger_find(&messenger, comm));
    DVT_TRY(davit__stream_given_now(&stream));
    return run(messenger, info ? davit__result_check(info) : DAVIT_SUCCESS, out, in, info, stream);
}

static davit_status create(davit_request *handle, dvt_user_request **made, dvt_messenger *messenger,
                           const davit_request *request)
{
    DVT_NEED(request);
    if (!(*made = davit__heap_alloc(1, sizeof **made)))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    (*made)->messenger = messenger;
    messenger->comm->users++;
    if ((*handle = davit__handle_create(&dvt_request_class, *made)))
        return DAVIT_SUCCESS;
    dvt_request_free(*made);
    return DAVIT_ERROR_OUT_OF_MEMORY;
}

davit_status dvt_request_create(davit_request *request, dvt_comm *comm, const dvt_task_kind *kind,
                                void *task)
{
    dvt_user_request *made = NULL;
    davit_request handle = NULL;

    DVT_TRY(create(&handle, &made, comm->attached[DVT_ATTACH_MESSAGES].state, request));
    made->kind = kind;
    made->task = task;
    *request = handle;
    return DAVIT_SUCCESS;
}

static davit_status post(const half *out, const half *in, davit_comm comm, davit_request *request,
                         davit_stream stream)
{
    dvt_messenger *messenger = NULL;
    dvt_user_request *made = NULL;
    davit_request handle = NULL;

    DVT_TRY(dvt_messenger_find(&messenger, comm));
    DVT_TRY(davit__stream_given_now(&stream));
    davit_status status = create(&handle, &made, messenger, request);
    if (status != DAVIT_SUCCESS)
        return run(messenger, status, out, out ? NULL : in, NULL, NULL);
    if (start(made, DAVIT_SUCCESS, out, in, stream, false)) {
        if (made->send.payload.place.memory != DAVIT_MEMORY_HOST)
            made->holds[DVT_SEND] = davit__view_hold(&made->send.payload.view);
        made->holds[DVT_RECEIVE] = davit__view_hold(&made->receive.payload.view);
        *request = handle;
        return DAVIT_SUCCESS;
    }
    status = dvt_request_wait(made, NULL);
    dvt_request_free(davit__handle_take(&dvt_request_class, handle));
    return status;
}

davit_status davit_send(const davit_view *data, int dest, int tag, davit_comm comm,
                        davit_stream stream)
{
    const half out = {data, dest, tag};

    return DVT_CALL(exchange(&out, NULL, comm, NULL, stream), "dest=%d, tag=%d", dest, tag);
}

davit_status davit_recv(const davit_view *data, int source, int tag, davit_comm comm,
                        davit_message_info *info, davit_stream stream)
{
    const half in = {data, source, tag};

    return DVT_CALL(exchange(NULL, &in, comm, info, stream), "source=%d, tag=%d", source, tag);
}

davit_status davit_sendrecv(const davit_view *send_data, int dest, int send_tag,
                            const davit_view *recv_data, int source, int recv_tag, davit_comm comm,
                            davit_message_info *info, davit_stream stream)
{
    const half out = {send_data, dest, send_tag};
    const half in = {recv_data, source, recv_tag};

    return DVT_CALL(exchange(&out, &in, comm, info, stream), "dest=%d, source=%d", dest, source);
}

davit_status davit_isend(const davit_view *data, int dest, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream)
{
    const half out = {data, dest, tag};

    return DVT_CALL(post(&out, NULL, comm, request, stream), "dest=%d, tag=%d", dest, tag);
}

davit_status davit_irecv(const davit_view *data, int source, int tag, davit_comm comm,
                         davit_request *request, davit_stream stream)
{
    const half in = {data, source, tag};

    return DVT_CALL(post(NULL, &in, comm, request, stream), "source=%d, tag=%d", source, tag);
}

davit_status davit_isendrecv(const davit_view *send_data, int dest, int send_tag,
                             const davit_view *recv_data, int source, int recv_tag, davit_comm comm,
                             davit_request *request, davit_stream stream)
{
    const half out = {send_data, dest, send_tag};
    const half in = {recv_data, source, recv_tag};

    return DVT_CALL(post(&out, &in, comm, request, stream), "dest=%d, source=%d", dest, source);
}
