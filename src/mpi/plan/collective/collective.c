/* The public calls, and the story that they share: read, agree, move. */
#include "core/interop.h"
#include "core/trace.h"
#include "mpi/plan/collective/tree.h"
#include <string.h>

/* The engine links every pair of ranks. Across nodes and beyond this many, only an all-to-all has
 * data for enough of them. */
enum { MOST_LINKED_RANKS = 64 };

/* Routes. All ranks come to the same answers. */

static bool queues(const dvt_comm *comm, dvt_kind kind)
{
    return comm->queued && comm->has_device &&
           (kind == DVT_ALLREDUCE || kind == DVT_BROADCAST ||
            (dvt_kind_scans(kind) && comm->node_size == comm->size));
}

/* Whether the result must have the bits that the same call gets with a stream, from the tree. */
static bool rounds_like_tree(const dvt_call *call)
{
    const dvt_terms *terms = &call->terms;

    return queues(call->comm, terms->kind) && terms->kind == DVT_ALLREDUCE &&
           terms->type >= DAVIT_TYPE_FLOAT && call->comm->size > 1 &&
           (terms->op == DAVIT_OP_SUM || terms->op == DAVIT_OP_PRODUCT);
}

static bool is_small(const dvt_call *call)
{
    const dvt_terms *terms = &call->terms;
    const int64_t ranks = call->comm->size;
    int64_t blocks = terms->kind == DVT_ALLTOALL ? ranks * ranks : ranks;

    if (dvt_kind_scans(terms->kind))
        return false;
    /* The tree keeps a total of floats in a double. */
    if (rounds_like_tree(call) &&
        !(dvt_agrees_in_rank_order(call->comm) && terms->op == DAVIT_OP_SUM &&
          (terms->type == DAVIT_TYPE_DOUBLE || terms->type == DAVIT_TYPE_COMPLEX_DOUBLE)))
        return false;
    if (terms->kind == DVT_BROADCAST || dvt_kind_reduces(terms->kind))
        blocks = 1;
    return !terms->varied && call->agreement.largest <= DVT_SMALL_BYTES / blocks;
}

static bool devices_pay(const dvt_call *call)
{
    return call->agreement.flags & DVT_NEEDS_DEVICE && call->agreement.largest >= DVT_ENGINE_BYTES;
}

static bool engine_pays(const dvt_call *call)
{
    const dvt_comm *comm = call->comm;
    const dvt_kind kind = call->terms.kind;

    if (dvt_kind_reduces(kind))
        return !dvt_kind_scans(kind) && (devices_pay(call) || rounds_like_tree(call));
    if (call->agreement.flags & DVT_NEEDS_64_BITS && kind != DVT_BROADCAST)
        return true;
    /* The root of a broadcast would put a copy for each rank on the network. */
    return devices_pay(call) && (comm->node_size == comm->size || kind == DVT_ALLTOALL ||
                                 (kind != DVT_BROADCAST && comm->size <= MOST_LINKED_RANKS));
}

/* Small data. */

static davit_status give_small(dvt_call *call)
{
    dvt_agreement *agreement = &call->agreement;

    agreement->bytes = (uint8_t)dvt_payload_bytes(&call->src);
    agreement->type =
        dvt_kind_reduces(call->terms.kind) ? dvt_combined_type(&call->terms) : DAVIT_TYPE_OPAQUE;
    agreement->op = call->terms.op;
    DVT_TRY(dvt_payload_copy_host(&call->src, dvt_agreement_data(agreement), &call->order));
    dvt_combine_alone(dvt_agreement_data(agreement), call);
    return DAVIT_SUCCESS;
}

/* The agreement holds the result of a reduction, or else all that the ranks sent, in their order.
 */
static davit_status take_small(dvt_call *call)
{
    const dvt_kind kind = call->terms.kind;
    const size_t block = (size_t)call->agreement.largest;
    const size_t ranks = (size_t)call->comm->size;
    const size_t personal = kind == DVT_ALLTOALL ? ranks : kind == DVT_SCATTER;
    char *data = dvt_agreement_data(&call->agreement);

    for (size_t sender = 0; sender < personal; sender++)
        memmove(data + sender * block, data + (sender * ranks + (size_t)call->comm->rank) * block,
                block);
    return dvt_payload_copy_host(&call->dst, data, &call->order);
}

/* The story. */

static davit_status carry_out(dvt_call *call, dvt_comm *comm, const dvt_arguments *given)
{
    davit_status status = dvt_call_open(call, comm, given);
    const bool small = status == DAVIT_SUCCESS && is_small(call);

    if (small)
        status = give_small(call);
    else if (status == DAVIT_SUCCESS)
        call->agreement.flags = dvt_call_needs(call);
    DVT_TRY(dvt_agreement_reach(&call->agreement, status, comm, given->name, &dvt_call_wording));
    if (call->agreement.balance != 0)
        return dvt_call_explain(call);
    if (call->agreement.largest == 0)
        return DAVIT_SUCCESS;
    if (small)
        return take_small(call);

    const bool by_engine = engine_pays(call);
    DVT_LOG(MPI, "%s: %zu bytes out and %zu in, by %s", given->name, dvt_payload_bytes(&call->src),
            dvt_payload_bytes(&call->dst), by_engine ? "each rank's transport" : "MPI on the host");
    if (!by_engine)
        return dvt_call_by_mpi(call);
    return dvt_kind_reduces(given->kind) ? dvt_tree_run(call, DAVIT_SUCCESS, false)
                                         : dvt_call_by_engine(call);
}

static davit_status perform(davit_comm handle, const dvt_arguments *given)
{
    dvt_comm *comm = NULL;
    dvt_call call;

    DVT_TRY(dvt_comm_find(&comm, handle));
    DVT_TRY(dvt_comm_check(comm));
    if (given->nonblocking)
        return dvt_reduction_start(given->request, comm, given);

    const davit_status status = given->stream && queues(comm, given->kind)
                                    ? dvt_tree_run(&call, dvt_call_read(&call, comm, given), true)
                                    : carry_out(&call, comm, given);
    dvt_call_close(&call);
    return status;
}

/* A recorded call that is not queued: each launch makes it from the host. */
typedef struct kept_call {
    davit_comm comm;
    dvt_arguments arguments;
    davit_view dst, src;
} kept_call;

static davit_status run_kept(void *data, dvt_stream *stream)
{
    kept_call *kept = data;

    kept->arguments.stream = davit__stream_handle(stream);
    return perform(kept->comm, &kept->arguments);
}

static void omit_kept(void *data, dvt_stream *stream, davit_status status, bool captured)
{
    const kept_call *kept = data;
    dvt_comm *comm = NULL;

    (void)stream;
    (void)captured;
    if (dvt_comm_find(&comm, kept->comm) == DAVIT_SUCCESS)
        dvt_agree_in(comm, kept->arguments.name, status, NULL, 0);
}

static davit_status keep(davit_comm handle, const dvt_call *call, const dvt_arguments *given)
{
    static const dvt_step_class class = {
        .run = run_kept, .omit = omit_kept, .release = davit__heap_free};

    DVT_TRY(davit__graph_use(given->dst.view));
    if (given->src.view)
        DVT_TRY(davit__graph_use(given->src.view));

    kept_call *kept = davit__heap_alloc(1, sizeof *kept);
    if (!kept)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *kept = (kept_call){handle, *given, *given->dst.view,
                        *(given->src.view ? given->src.view : given->dst.view)};
    kept->arguments.replayed = true;
    kept->arguments.dst.view = &kept->dst;
    kept->arguments.src.view = given->src.view ? &kept->src : NULL;
    return davit__graph_add(call->order.stream, &class, kept);
}

static davit_status record(davit_comm handle, const dvt_arguments *given)
{
    dvt_comm *comm = NULL;
    dvt_call call;

    DVT_TRY(dvt_comm_find(&comm, handle));

    davit_status status = dvt_call_read(&call, comm, given);
    if (status == DAVIT_SUCCESS)
        status = queues(comm, given->kind) ? dvt_tree_record(&call) : keep(handle, &call, given);
    dvt_call_close(&call);
    return status;
}

static davit_status run(davit_comm handle, const dvt_arguments *given)
{
    dvt_arguments arguments = *given;

    if (!given->nonblocking && (given->kind == DVT_ALLREDUCE || given->kind == DVT_BROADCAST ||
                                dvt_kind_scans(given->kind)))
        arguments.stream = davit__stream_given(given->stream);
    else
        DVT_TRY(davit__stream_given_now(&arguments.stream));
    arguments.refusal = davit__pair_translate(&arguments.dst.view, &arguments.src.view);
    return (davit__call_is_recorded() ? record : perform)(handle, &arguments);
}

static const void *data_of(const davit_view *view)
{
    return view ? view->data : NULL;
}

/* DVT_CALL, under the public call's name. */
static davit_status traced(davit_comm comm, const dvt_arguments *given)
{
    return davit__leave(
        given->name, davit__enter(given->name) ? run(comm, given) : davit__start_failure(),
        "dst=%p, src=%p, op=%d, root=%d, comm=%p, stream=%p", data_of(given->dst.view),
        data_of(given->src.view), (int)given->op, given->root, (void *)comm, (void *)given->stream);
}

davit_status davit_broadcast(const davit_view *data, int root, davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_BROADCAST, .dst.view = data, .root = root,
                                         .stream = stream});
}

davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLREDUCE, .dst.view = dst, .src.view = src,
                                         .op = op, .stream = stream});
}

davit_status davit_iallreduce(const davit_view *dst, const davit_view *src, davit_op op,
                              davit_comm comm, davit_request *request, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLREDUCE, .dst.view = dst, .src.view = src,
                                         .op = op, .stream = stream, .nonblocking = true,
                                         .request = request});
}

davit_status davit_reduce_to(const davit_view *dst, const davit_view *src, davit_op op, int root,
                             davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_REDUCE, .dst.view = dst, .src.view = src,
                                         .op = op, .root = root, .stream = stream});
}

davit_status davit_scan(const davit_view *dst, const davit_view *src, davit_op op, davit_comm comm,
                        davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_SCAN, .dst.view = dst, .src.view = src,
                                         .op = op, .stream = stream});
}

davit_status davit_exscan(const davit_view *dst, const davit_view *src, davit_op op,
                          davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_EXSCAN, .dst.view = dst, .src.view = src,
                                         .op = op, .stream = stream});
}

davit_status davit_gather_to(const davit_view *dst, const davit_view *src, int root,
                             davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_GATHER, .dst.view = dst, .src.view = src,
                                         .root = root, .stream = stream});
}

davit_status davit_gatherv_to(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, int root, davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_GATHER, .varied = true,
                                         .dst = {dst, counts, offsets}, .src.view = src,
                                         .root = root, .stream = stream});
}

davit_status davit_scatter_from(const davit_view *dst, const davit_view *src, int root,
                                davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_SCATTER, .dst.view = dst, .src.view = src,
                                         .root = root, .stream = stream});
}

davit_status davit_scatterv_from(const davit_view *dst, const davit_view *src,
                                 const int64_t *counts, const int64_t *offsets, int root,
                                 davit_comm comm, davit_stream stream)
{
    return traced(comm,
                  &(dvt_arguments){__func__, DVT_SCATTER, .varied = true, .dst.view = dst,
                                   .src = {src, counts, offsets}, .root = root, .stream = stream});
}

davit_status davit_allgather(const davit_view *dst, const davit_view *src, davit_comm comm,
                             davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLGATHER, .dst.view = dst, .src.view = src,
                                         .stream = stream});
}

davit_status davit_allgatherv(const davit_view *dst, const int64_t *counts, const int64_t *offsets,
                              const davit_view *src, davit_comm comm, davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLGATHER, .varied = true,
                                         .dst = {dst, counts, offsets}, .src.view = src,
                                         .stream = stream});
}

davit_status davit_alltoall(const davit_view *dst, const davit_view *src, davit_comm comm,
                            davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLTOALL, .dst.view = dst, .src.view = src,
                                         .stream = stream});
}

davit_status davit_alltoallv(const davit_view *dst, const int64_t *dst_counts,
                             const int64_t *dst_offsets, const davit_view *src,
                             const int64_t *src_counts, const int64_t *src_offsets, davit_comm comm,
                             davit_stream stream)
{
    return traced(comm, &(dvt_arguments){__func__, DVT_ALLTOALL, .varied = true,
                                         .dst = {dst, dst_counts, dst_offsets},
                                         .src = {src, src_counts, src_offsets}, .stream = stream});
}
