/* Messages. Ranks and tags pass as they are: MPI's constants have the same values in C and in
 * Fortran. */
#include "join.h"
#include <string.h>

static davit_message_info *sized(davit_message_info *info)
{
    if (info)
        info->size = sizeof *info;
    return info;
}

/* A send that fails still tells its receiver. */
static davit_status read_sent(davit_view *view, dvt_actual data, int dest, int tag, davit_comm comm,
                              const int *stat)
{
    const davit_status status = davit__fortran_view(view, data, "the data to send");

    if (status != DAVIT_SUCCESS)
        DVT_JOIN_TO_FAIL(davit_send(NULL, dest, tag, comm, NULL));
    return status;
}

static davit_status read_received(davit_view *view, dvt_actual data)
{
    return davit__fortran_view(view, data, "the data to receive");
}

DVT_ENTRY(send, dvt_actual data, int dest, int tag, const davit_comm *comm,
          const davit_stream *stream)
{
    davit_view view;
    const davit_status status = read_sent(&view, data, dest, tag, *comm, stat);

    DVT_FINISH(send, status ? status : davit_send(&view, dest, tag, *comm, DVT_STREAM(stream)));
}

DVT_ENTRY(isend, dvt_actual data, int dest, int tag, const davit_comm *comm, davit_request *request,
          const davit_stream *stream)
{
    davit_view view;
    const davit_status status = read_sent(&view, data, dest, tag, *comm, stat);

    DVT_FINISH(isend,
               status ? status : davit_isend(&view, dest, tag, *comm, request, DVT_STREAM(stream)));
}

DVT_ENTRY(recv, dvt_actual data, int source, int tag, const davit_comm *comm,
          davit_message_info *info, const davit_stream *stream)
{
    davit_view view;
    const davit_status status = read_received(&view, data);

    DVT_FINISH(recv, status
                         ? status
                         : davit_recv(&view, source, tag, *comm, sized(info), DVT_STREAM(stream)));
}

DVT_ENTRY(irecv, dvt_actual data, int source, int tag, const davit_comm *comm,
          davit_request *request, const davit_stream *stream)
{
    davit_view view;
    const davit_status status = read_received(&view, data);

    DVT_FINISH(irecv, status ? status
                             : davit_irecv(&view, source, tag, *comm, request, DVT_STREAM(stream)));
}

DVT_ENTRY(probe, int source, int tag, const davit_comm *comm, davit_message_info *info)
{
    DVT_FINISH(probe, davit_probe(source, tag, *comm, sized(info)));
}

static davit_status iprobe(dvt_actual found, int source, int tag, davit_comm comm,
                           davit_message_info *info)
{
    bool there = false;
    dvt_array answer;

    DVT_TRY(davit__fortran_array(&answer, found, "found"));
    if (!davit__fortran_as_logical(&answer) || found->rank != 0)
        return davit__fail(DAVIT_ERROR_TYPE, "found must be a scalar logical");
    DVT_TRY(davit_iprobe(&there, source, tag, comm, sized(info)));
    *(bool *)memset(found->base_addr, 0, found->elem_len) = there;
    return DAVIT_SUCCESS;
}

DVT_ENTRY(iprobe, dvt_actual found, int source, int tag, const davit_comm *comm,
          davit_message_info *info)
{
    DVT_FINISH(iprobe, iprobe(found, source, tag, *comm, info));
}

/* Reads both sides. If one is bad, the other still happens, as in C. */
static davit_status read_both(davit_view *sent, dvt_actual send_data, int dest, int send_tag,
                              davit_view *received, dvt_actual recv_data, int source, int recv_tag,
                              davit_comm comm, davit_stream stream, const int *stat)
{
    const davit_status receiving = read_received(received, recv_data);
    const davit_status sending = davit__fortran_view(sent, send_data, "the data to send");

    if (sending || receiving)
        DVT_JOIN_TO_FAIL(davit_sendrecv(sending ? NULL : sent, dest, send_tag,
                                        receiving ? NULL : received, source, recv_tag, comm, NULL,
                                        stream));
    return sending ? sending : receiving;
}

DVT_ENTRY(sendrecv, dvt_actual send_data, int dest, int send_tag, dvt_actual recv_data, int source,
          int recv_tag, const davit_comm *comm, davit_message_info *info,
          const davit_stream *stream)
{
    davit_view sent, received;
    davit_status status = read_both(&sent, send_data, dest, send_tag, &received, recv_data, source,
                                    recv_tag, *comm, DVT_STREAM(stream), stat);

    if (status == DAVIT_SUCCESS)
        status = davit_sendrecv(&sent, dest, send_tag, &received, source, recv_tag, *comm,
                                sized(info), DVT_STREAM(stream));
    DVT_FINISH(sendrecv, status);
}

DVT_ENTRY(isendrecv, dvt_actual send_data, int dest, int send_tag, dvt_actual recv_data, int source,
          int recv_tag, const davit_comm *comm, davit_request *request, const davit_stream *stream)
{
    davit_view sent, received;
    davit_status status = read_both(&sent, send_data, dest, send_tag, &received, recv_data, source,
                                    recv_tag, *comm, DVT_STREAM(stream), stat);

    if (status == DAVIT_SUCCESS)
        status = davit_isendrecv(&sent, dest, send_tag, &received, source, recv_tag, *comm, request,
                                 DVT_STREAM(stream));
    DVT_FINISH(isendrecv, status);
}
