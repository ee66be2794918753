/* Reductions that are too large for a ballot.
 *
 * On the devices, the data is cut into one segment a lane. The nth rank of each node collects the
 * nth segment of that node's ranks, and folds the parts in rank order. It combines the result with
 * the same lane of the other nodes, and hands it to its own. An element is thus folded once a node,
 * and MPI gives all ranks of a lane the same result, so every rank has the same bits. */
#include "core/copy/private.h"
#include "core/trace.h"
#include "mpi/collective/collective.h"

/* In elements. Segments and parts then start where the widest accesses like them to. */
enum { SEGMENT_UNIT = 256 };

static davit_status reduce_on_host(dvt_call *call)
{
    const dvt_terms *terms = &call->ballot.terms;
    char *dst = NULL;
    char *src = NULL;

    DVT_TRY(dvt_call_stage(&dst, &src, call));
    DVT_TRY(dvt_reduce_by_mpi(dst, src, terms, call->comm, call->comm->mpi));
    dvt_combine_alone(dst, terms, call->comm);
    return dvt_cargo_deliver(&call->dst, &call->order);
}

typedef struct lane {
    dvt_call *call;
    dvt_group node;
    int64_t stride;     /* between the parts, in bytes */
    dvt_buffer scratch; /* holds the parts; the first becomes the result */
    dvt_cargo parts, result;
} lane;

static davit_status open_lane(lane *own)
{
    dvt_call *call = own->call;
    const dvt_terms *terms = &call->ballot.terms;
    const int64_t unit = (int64_t)dvt_collectives_of(call->comm)->lanes * SEGMENT_UNIT;
    const int64_t segment = (terms->count + unit - 1) / unit * SEGMENT_UNIT;
    const int ranks = own->node.size;

    DVT_TRY(dvt_cargo_split(&call->src, ranks, segment));
    if (call->dst.block_count)
        DVT_TRY(dvt_cargo_split(&call->dst, ranks, segment));

    const int64_t count = call->src.blocks[own->node.own].count;
    own->stride = segment * terms->element_size;
    if (count > 0)
        DVT_TRY(dvt_buffer_alloc(&own->scratch, (size_t)own->stride * (size_t)ranks,
                                 DAVIT_MEMORY_DEVICE, dvt_engine_device(own->node.engine)));

    davit_view view = dvt_cargo_line(&call->src, own->scratch.data, count);
    DVT_TRY(dvt_cargo_open(&own->result, &view, false, "a segment"));
    if (terms->kind == DVT_REDUCE) {
        const int root = dvt_comm_node_rank(call->comm, terms->root);
        own->result.peer = root < 0 ? DVT_NOBODY : root;
    }
    view.rank = 2;
    view.extent[1] = ranks;
    view.stride[1] = own->stride;
    DVT_TRY(dvt_cargo_open(&own->parts, &view, true, "a segment"));
    return dvt_cargo_split(&own->parts, ranks, count);
}

static davit_status fold(const lane *own)
{
    const dvt_terms *terms = &own->call->ballot.terms;
    dvt_stream *stream = NULL;

    if (own->result.total == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_group_stream(&stream, &own->node, &own->call->order));
    DVT_TRY(davit__fold(own->scratch.data, own->stride, own->node.size, own->result.total,
                        (davit_type)terms->type, (davit_op)terms->op, stream));
    return davit__stream_sync(stream);
}

/* `host` holds this node's result, and gets that of all. */
static davit_status combine_lanes(const lane *own, char *host)
{
    const dvt_call *call = own->call;
    dvt_terms terms = call->ballot.terms;
    dvt_cargo back = own->result;

    terms.kind = DVT_ALLREDUCE;
    terms.count = own->result.total;
    back.written = true;
    DVT_TRY(dvt_reduce_by_mpi(host, MPI_IN_PLACE, &terms, call->comm,
                              dvt_collectives_of(call->comm)->across));
    return dvt_cargo_copy(&back, host, &call->order);
}

/* MPI's reductions never get device memory: they are slow on it at best. */
static davit_status cross_nodes(const lane *own, davit_status status)
{
    const dvt_call *call = own->call;
    const size_t bytes = dvt_cargo_bytes(&own->result);
    dvt_buffer host = {0};

    if (status == DAVIT_SUCCESS && bytes > 0)
        status = dvt_buffer_alloc(&host, bytes, DAVIT_MEMORY_PINNED,
                                  dvt_engine_device(own->node.engine));
    if (host.data)
        status = dvt_cargo_copy(&own->result, host.data, &call->order);
    status = dvt_vote_on(call->comm, status);
    if (status == DAVIT_SUCCESS && bytes > 0)
        status = combine_lanes(own, host.data);
    dvt_buffer_free(&host);
    return status;
}

/* A rank that fails goes through every step all the same, so that the others hear of it. */
static davit_status reduce_on_devices(dvt_call *call)
{
    lane own = {.call = call};

    DVT_TRY(dvt_group_find(&own.node, call->comm, DVT_SCOPE_NODE));
    davit_status status =
        dvt_group_exchange(&own.node, open_lane(&own), &own.parts, &call->src, &call->order);
    if (status == DAVIT_SUCCESS)
        status = fold(&own);
    if (own.node.size < call->comm->size)
        status = cross_nodes(&own, status);
    status = dvt_group_exchange(&own.node, status, &call->dst, &own.result, &call->order);
    dvt_cargo_close(&own.parts);
    dvt_cargo_close(&own.result);
    dvt_buffer_free(&own.scratch);
    return status;
}

davit_status dvt_call_reduce(dvt_call *call)
{
    const bool on_devices =
        call->ballot.needs & DVT_NEEDS_DEVICE && call->ballot.largest >= DVT_ENGINE_BYTES;

    DVT_LOG(MPI, "a reduction: %zu bytes, %s", dvt_cargo_bytes(&call->src),
            on_devices ? "on the devices" : "by MPI on the host");
    return on_devices ? reduce_on_devices(call) : reduce_on_host(call);
}
