/* The calls that start messages. */
#include "mpi/message/messenger.h"
#include <string.h>

/* One half of a call, as the caller gave it. */
typedef struct half {
    const davit_view *data;
    int rank;
    int tag;
} half;

static davit_status find(dvt_messenger **messenger, davit_comm handle)
{
    dvt_comm *comm = NULL;

    DVT_TRY(dvt_comm_find(&comm, handle));
    *messenger = comm->attached[DVT_ATTACH_MESSAGES].state;
    return DAVIT_SUCCESS;
}

static davit_status check_address(const dvt_comm *comm, const half *given, bool wildcards)
{
    if ((given->rank < 0 || given->rank >= comm->size) && given->rank != MPI_PROC_NULL &&
        !(wildcards && given->rank == MPI_ANY_SOURCE))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "there is no rank %d among %d", given->rank,
                           comm->size);
    if ((given->tag < 0 || given->tag > comm->most_tag) &&
        !(wildcards && given->tag == MPI_ANY_TAG))
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the tag %d is not from 0 to %d", given->tag,
                           comm->most_tag);
    return DAVIT_SUCCESS;
}

static davit_status start_receive(dvt_request *request, const half *in, davit_stream stream)
{
    const davit_view *data = in->data;

    DVT_TRY(check_address(request->messenger->comm, in, true));
    DVT_NEED(data);
    request->receive.messenger = request->messenger;
    request->receive.source = in->rank;
    DVT_TRY(dvt_receive_start(&request->receive, data, in->tag, stream));
    request->receives = true;
    return DAVIT_SUCCESS;
}

static void start_send(dvt_request *request, davit_status status, const half *out,
                       davit_stream stream, bool patient)
{
    dvt_send *send = &request->send;

    request->sends = true;
    send->messenger = request->messenger;
    send->dest = out->rank;
    send->tag = out->tag;
    if (dvt_outcome_note(&send->outcome, check_address(request->messenger->comm, out, false)))
        dvt_send_start(send, status, out->data, stream, patient);
    else
        send->outcome.done = true;
}

/* Ends a call whose receive was refused: the send still goes, and its error comes first. */
static davit_status send_anyway(dvt_request *request, davit_status refusal, const half *out,
                                davit_stream stream)
{
    dvt_outcome refused = {0};

    if (!out)
        return refusal;
    dvt_outcome_note(&refused, refusal);
    start_send(request, DAVIT_SUCCESS, out, stream, true);
    DVT_TRY(dvt_request_wait(request, NULL));
    return davit__fail(refusal, "%s", refused.cause);
}

/* Either half may be NULL. The request is on the stack, so posting it needs no memory. */
static davit_status exchange(const half *out, const half *in, davit_comm comm,
                             davit_message_info *info, davit_stream stream)
{
    dvt_request request;

    memset(&request, 0, offsetof(dvt_request, receive.header.body));
    request.receive.committed = true;
    DVT_TRY(find(&request.messenger, comm));
    DVT_TRY(davit__stream_given_now(&stream));
    davit_status status = info ? davit__result_check(info) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS && in)
        status = start_receive(&request, in, stream);
    if (status != DAVIT_SUCCESS)
        return send_anyway(&request, status, out, stream);
    if (out)
        start_send(&request, DAVIT_SUCCESS, out, stream, true);
    return dvt_request_wait(&request, info);
}

static davit_status create(davit_request *handle, dvt_request **made, dvt_messenger *messenger,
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
    dvt_request *made = NULL;
    davit_request handle = NULL;

    DVT_TRY(create(&handle, &made, comm->attached[DVT_ATTACH_MESSAGES].state, request));
    made->kind = kind;
    made->task = task;
    *request = handle;
    return DAVIT_SUCCESS;
}

/* Tells the receiver of a send that has no request. */
static davit_status fail_to_send(dvt_messenger *messenger, davit_status status, const half *out)
{
    dvt_request request = {.messenger = messenger};

    if (!out)
        return status;
    start_send(&request, status, out, NULL, false);
    return dvt_request_wait(&request, NULL);
}

static davit_status start(dvt_request *request, const half *out, const half *in,
                          davit_stream stream)
{
    const davit_status status = in ? start_receive(request, in, stream) : DAVIT_SUCCESS;

    if (status != DAVIT_SUCCESS)
        return send_anyway(request, status, out, stream);
    if (out)
        start_send(request, DAVIT_SUCCESS, out, stream, false);
    if (!in && request->send.outcome.status != DAVIT_SUCCESS)
        return dvt_request_wait(request, NULL);
    request->holds[0] = davit__view_hold(&request->send.side.view);
    request->holds[1] = davit__view_hold(&request->receive.side.view);
    return DAVIT_SUCCESS;
}

static davit_status post(const half *out, const half *in, davit_comm comm, davit_request *request,
                         davit_stream stream)
{
    dvt_messenger *messenger = NULL;
    dvt_request *made = NULL;
    davit_request handle = NULL;

    DVT_TRY(find(&messenger, comm));
    DVT_TRY(davit__stream_given_now(&stream));
    davit_status status = create(&handle, &made, messenger, request);
    if (status != DAVIT_SUCCESS)
        return fail_to_send(messenger, status, out);
    status = start(made, out, in, stream);
    if (status == DAVIT_SUCCESS)
        *request = handle;
    else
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
