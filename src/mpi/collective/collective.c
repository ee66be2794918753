/* The public calls, and the story that they share: read, vote, move. */
#include "mpi/collective/tree.h"
#include <string.h>

/* The ballot holds the result of a reduction, or else all that the ranks sent, in their order. */
static davit_status take_from_ballot(dvt_call *call)
{
    const int kind = call->ballot.terms.kind;
    const size_t block = (size_t)call->ballot.largest;
    const size_t ranks = (size_t)call->comm->size;
    const size_t personal = kind == DVT_ALLTOALL ? ranks : kind == DVT_SCATTER;
    char *data = call->ballot.data;

    for (size_t sender = 0; sender < personal; sender++)
        memmove(data + sender * block, data + (sender * ranks + (size_t)call->comm->rank) * block,
                block);
    return dvt_cargo_copy_host(&call->dst, data, &call->order);
}

static davit_status carry_out(dvt_call *call)
{
    dvt_ballot *ballot = &call->ballot;

    DVT_TRY(dvt_vote(ballot, call->comm));
    if (ballot->balance != 0)
        return dvt_call_explain(call);
    if (ballot->largest == 0)
        return DAVIT_SUCCESS;
    if (dvt_call_is_small(call))
        return take_from_ballot(call);
    return dvt_kind_reduces(ballot->terms.kind) ? dvt_call_reduce(call) : dvt_call_move(call);
}

/* The same on all ranks, without a word between them. */
static bool is_queued(const dvt_comm *comm, const dvt_arguments *arguments)
{
    return comm->queued && comm->has_device && arguments->stream &&
           (arguments->kind == DVT_ALLREDUCE || arguments->kind == DVT_BROADCAST);
}

static davit_status run(davit_comm handle, const dvt_arguments *arguments)
{
    dvt_comm *comm = NULL;
    dvt_call call;

    DVT_TRY(dvt_comm_find(&comm, handle));

    davit_status status = DAVIT_SUCCESS;
    if (is_queued(comm, arguments)) {
        status = dvt_tree_run(&call, dvt_call_read(&call, comm, arguments), true);
    } else {
        dvt_call_open(&call, comm, arguments);
        status = carry_out(&call);
    }
    dvt_call_close(&call);
    return status;
}

static davit_status start(davit_request *request, davit_comm handle, const dvt_arguments *arguments)
{
    dvt_comm *comm = NULL;

    DVT_TRY(dvt_comm_find(&comm, handle));
    return dvt_pending_start(request, comm, arguments);
}

static const void *data_of(const davit_view *view)
{
    return view ? view->data : NULL;
}

#define TRACED(work, given, comm)                                                                 \
    DVT_CALL(work, "dst=%p, src=%p, op=%d, root=%d, comm=%p, stream=%p",                          \
             data_of((given).dst.view), data_of((given).src.view), (int)(given).op, (given).root, \
             (void *)(comm), (void *)(given).stream)

davit_status davit_broadcast(const davit_view *data, int root, davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_BROADCAST, .dst.view = data, .root = root, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_ALLREDUCE, .dst.view = dst, .src.view = src, .op = op, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_iallreduce(const davit_view *dst, const davit_view *src, davit_op op,
                              davit_comm comm, davit_request *request, davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_ALLREDUCE, .dst.view = dst, .src.view = src, .op = op, .stream = stream};

    return TRACED(start(request, comm, &given), given, comm);
}

davit_status davit_reduce_to(const davit_view *dst, const davit_view *src, davit_op op, int root,
                             davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {.kind = DVT_REDUCE,
                                 .dst.view = dst,
                                 .src.view = src,
                                 .op = op,
                                 .root = root,
                                 .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_gather_to(const davit_view *dst, const davit_view *src, int root,
                             davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_GATHER, .dst.view = dst, .src.view = src, .root = root, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_gatherv_to(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, int root, davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {.kind = DVT_GATHER,
                                 .varied = true,
                                 .dst = {dst, counts, offsets},
                                 .src.view = src,
                                 .root = root,
                                 .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_scatter_from(const davit_view *dst, const davit_view *src, int root,
                                davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_SCATTER, .dst.view = dst, .src.view = src, .root = root, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_scatterv_from(const davit_view *dst, const davit_view *src,
                                 const int64_t *counts, const int64_t *offsets, int root,
                                 davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {.kind = DVT_SCATTER,
                                 .varied = true,
                                 .dst.view = dst,
                                 .src = {src, counts, offsets},
                                 .root = root,
                                 .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_allgather(const davit_view *dst, const davit_view *src, davit_comm comm,
                             davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_ALLGATHER, .dst.view = dst, .src.view = src, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_allgatherv(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, davit_comm comm, davit_stream stream)
{
    const dvt_arguments given = {.kind = DVT_ALLGATHER,
                                 .varied = true,
                                 .dst = {dst, counts, offsets},
                                 .src.view = src,
                                 .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_alltoall(const davit_view *dst, const davit_view *src, davit_comm comm,
                            davit_stream stream)
{
    const dvt_arguments given = {
        .kind = DVT_ALLTOALL, .dst.view = dst, .src.view = src, .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}

davit_status davit_alltoallv(const davit_view *dst, const int64_t *dst_counts,
                             const int64_t *dst_offsets, const davit_view *src,
                             const int64_t *src_counts, const int64_t *src_offsets, davit_comm comm,
                             davit_stream stream)
{
    const dvt_arguments given = {.kind = DVT_ALLTOALL,
                                 .varied = true,
                                 .dst = {dst, dst_counts, dst_offsets},
                                 .src = {src, src_counts, src_offsets},
                                 .stream = stream};

    return TRACED(run(comm, &given), given, comm);
}
