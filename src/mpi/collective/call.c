/* From a call's arguments to its two cargoes and its ballot. */
#include "mpi/collective/collective.h"
#include <inttypes.h>

static davit_status open_whole(dvt_cargo *cargo, const davit_view *view, bool written, int peer,
                               const char *what)
{
    DVT_TRY(dvt_cargo_open(cargo, view, written, what));
    cargo->peer = peer;
    return DAVIT_SUCCESS;
}

/* A cargo with a block for each rank. */
static davit_status open_blocks(dvt_cargo *cargo, const dvt_operand_list *given, bool varied,
                                bool written, int ranks)
{
    const char *what = written ? "dst" : "src";

    DVT_TRY(dvt_cargo_open(cargo, given->view, written, what));
    if (varied)
        return dvt_cargo_list(cargo, ranks, given->counts, given->offsets, what);
    if (cargo->total % ranks != 0)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "%s has %" PRId64 " elements, which make no %d equal blocks", what,
                           cargo->total, ranks);
    return dvt_cargo_split(cargo, ranks, cargo->total / ranks);
}

static davit_status read_broadcast(dvt_call *call, const dvt_arguments *given)
{
    if (call->comm->rank == given->root)
        return open_whole(&call->src, given->dst.view, false, DVT_EVERYONE, "data");
    return open_whole(&call->dst, given->dst.view, true, given->root, "data");
}

static davit_status read_reduction(dvt_call *call, const dvt_arguments *given)
{
    const davit_view *src = given->src.view ? given->src.view : given->dst.view;

    if ((unsigned)given->op >= DVT_REDUCTIONS)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "op is %d, and must be DAVIT_OP_SUM, _PRODUCT, _MIN, _MAX or _MAX_ABS",
                           (int)given->op);
    if (given->kind == DVT_ALLREDUCE || call->comm->rank == given->root)
        DVT_TRY(dvt_cargo_open(&call->dst, given->dst.view, true, "dst"));
    if (call->dst.block_count && src == given->dst.view) {
        call->src = call->dst;
        call->src.written = false;
    } else {
        DVT_TRY(dvt_cargo_open(&call->src, src, false, "src"));
    }
    if (src->type == DAVIT_TYPE_OPAQUE)
        return davit__fail(DAVIT_ERROR_TYPE, "the data is opaque, and a reduction needs numbers");
    if (src->type >= DAVIT_TYPE_COMPLEX_FLOAT &&
        (given->op == DAVIT_OP_MIN || given->op == DAVIT_OP_MAX))
        return davit__fail(DAVIT_ERROR_TYPE, "the data is complex, and has no minimum or maximum");
    return DAVIT_SUCCESS;
}

static davit_status read_gather(dvt_call *call, const dvt_arguments *given)
{
    const dvt_comm *comm = call->comm;
    const int peer = given->kind == DVT_GATHER ? given->root : DVT_EVERYONE;
    const bool receives = peer == DVT_EVERYONE || peer == comm->rank;

    if (receives)
        DVT_TRY(open_blocks(&call->dst, &given->dst, given->varied, true, comm->size));
    if (given->src.view || !receives)
        return open_whole(&call->src, given->src.view, false, peer, "src");

    const dvt_rank_block *own = &call->dst.blocks[comm->rank];
    DVT_TRY(open_whole(&call->src, given->dst.view, false, peer, "dst"));
    call->src.only = (dvt_rank_block){own->first, own->count, 0};
    call->src.total = own->count;
    return DAVIT_SUCCESS;
}

static davit_status read_scatter(dvt_call *call, const dvt_arguments *given)
{
    const bool sends = call->comm->rank == given->root;

    if (sends)
        DVT_TRY(open_blocks(&call->src, &given->src, given->varied, false, call->comm->size));
    if (sends && !given->dst.view)
        return DAVIT_SUCCESS;
    return open_whole(&call->dst, given->dst.view, true, given->root, "dst");
}

static davit_status read_alltoall(dvt_call *call, const dvt_arguments *given)
{
    const int ranks = call->comm->size;

    DVT_TRY(open_blocks(&call->dst, &given->dst, given->varied, true, ranks));
    return open_blocks(&call->src, given->src.view ? &given->src : &given->dst, given->varied,
                       false, ranks);
}

static davit_status read_cargoes(dvt_call *call, const dvt_arguments *given)
{
    if (given->root < 0 || given->root >= call->comm->size)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "root is %d, but the ranks are 0 to %d",
                           given->root, call->comm->size - 1);
    switch (given->kind) {
    case DVT_BROADCAST:
        return read_broadcast(call, given);
    case DVT_REDUCE:
    case DVT_ALLREDUCE:
        return read_reduction(call, given);
    case DVT_GATHER:
    case DVT_ALLGATHER:
        return read_gather(call, given);
    case DVT_SCATTER:
        return read_scatter(call, given);
    default:
        return read_alltoall(call, given);
    }
}

static int64_t count_of_each(const dvt_cargo *cargo)
{
    return cargo->blocks ? cargo->blocks[0].count : cargo->total;
}

static davit_status check_fit(const dvt_cargo *dst, const dvt_cargo *src, bool varied)
{
    const davit_view *to = &dst->view;
    const davit_view *from = &src->view;

    if (!dst->block_count || !src->block_count)
        return DAVIT_SUCCESS;
    if (to->type != from->type || to->element_size != from->element_size)
        return davit__fail(DAVIT_ERROR_TYPE,
                           "dst has %s elements of %zu bytes, but src has %s ones of %zu bytes",
                           davit__type_name(to->type), to->element_size,
                           davit__type_name(from->type), from->element_size);
    if (!varied && count_of_each(dst) != count_of_each(src))
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "dst has %" PRId64 " elements%s, but src has %" PRId64 "%s",
                           count_of_each(dst), dst->blocks ? " a rank" : "", count_of_each(src),
                           src->blocks ? " a rank" : "");
    return DAVIT_SUCCESS;
}

/* The count of a cargo's block for a rank. A rank whose own block stays in place has none. */
static int64_t count_for(const dvt_call *call, const dvt_cargo *cargo, int peer)
{
    const dvt_rank_block *block = dvt_cargo_block(cargo, peer);
    const bool stays =
        peer == call->comm->rank && (!call->dst.block_count || !call->src.block_count);

    return block && !stays ? block->count : 0;
}

static uint64_t scramble(uint64_t x)
{
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 31) * UINT64_C(0x9E3779B97F4A7C15);
    return x ^ x >> 29;
}

/* Never the same for two counts of one pair, and 0 for nothing. */
static uint64_t hash_transfer(int sender, int receiver, int64_t count)
{
    const uint64_t pair = scramble((uint64_t)sender << 32 | (uint64_t)receiver);

    return scramble(pair + (uint64_t)count) - scramble(pair);
}

/* The counts of a v form are checked by one sum, which costs no message of its own. */
static void weigh_blocks(dvt_call *call)
{
    dvt_ballot *ballot = &call->ballot;
    const int rank = call->comm->rank;

    for (int peer = 0; peer < call->comm->size; peer++) {
        const int64_t sent = count_for(call, &call->src, peer);
        const int64_t expected = count_for(call, &call->dst, peer);

        ballot->balance += hash_transfer(rank, peer, sent) - hash_transfer(peer, rank, expected);
        if (sent * ballot->terms.element_size > ballot->largest)
            ballot->largest = sent * ballot->terms.element_size;
    }
}

davit_status dvt_call_explain(const dvt_call *call)
{
    const dvt_comm *comm = call->comm;
    davit_status status = DAVIT_SUCCESS;

    for (int shift = 0; shift < comm->size; shift++) {
        const int dest = (comm->rank + shift) % comm->size;
        const int source = (comm->rank - shift + comm->size) % comm->size;
        const int64_t sent = count_for(call, &call->src, dest);
        const int64_t expected = count_for(call, &call->dst, source);
        int64_t coming = 0;

        DVT_TRY(dvt_trade(&coming, sizeof coming, source, &sent, sizeof sent, dest, comm));
        if (coming != expected && status == DAVIT_SUCCESS)
            status =
                davit__fail(DAVIT_ERROR_MISMATCH,
                            "rank %d sends a count of %" PRId64 ", but rank %d expects %" PRId64,
                            source, coming, comm->rank, expected);
    }
    return dvt_vote_on(comm, status);
}

bool dvt_call_is_small(const dvt_call *call)
{
    const dvt_terms *terms = &call->ballot.terms;
    const int64_t ranks = call->comm->size;
    int64_t blocks = terms->kind == DVT_ALLTOALL ? ranks * ranks : ranks;

    if (terms->kind == DVT_BROADCAST || dvt_kind_reduces(terms->kind))
        blocks = 1;
    return !terms->varied && call->ballot.largest <= DVT_BALLOT_ROOM / blocks;
}

static davit_status fill_ballot(dvt_call *call)
{
    dvt_ballot *ballot = &call->ballot;

    if (ballot->terms.varied)
        weigh_blocks(call);
    if (!dvt_call_is_small(call)) {
        ballot->needs = dvt_call_needs(call);
        return DAVIT_SUCCESS;
    }
    ballot->bytes = (uint32_t)dvt_cargo_bytes(&call->src);
    DVT_TRY(dvt_cargo_copy_host(&call->src, ballot->data, &call->order));
    dvt_combine_alone(ballot->data, &ballot->terms, call->comm);
    return DAVIT_SUCCESS;
}

davit_status dvt_call_read(dvt_call *call, dvt_comm *comm, const dvt_arguments *given)
{
    dvt_ballot *ballot = &call->ballot;

    call->comm = comm;
    call->order = (dvt_ordering){given->stream, NULL};
    call->dst = (dvt_cargo){0};
    call->src = (dvt_cargo){0};
    dvt_ballot_begin(ballot, comm, DAVIT_SUCCESS);
    DVT_TRY(read_cargoes(call, given));
    DVT_TRY(check_fit(&call->dst, &call->src, given->varied));

    const dvt_cargo *cargo = call->src.block_count ? &call->src : &call->dst;
    ballot->terms = (dvt_terms){.kind = (int32_t)given->kind,
                                .varied = given->varied,
                                .root = given->root,
                                .op = (int32_t)given->op,
                                .type = cargo->view.type,
                                .element_size = (int64_t)cargo->view.element_size,
                                .count = given->varied ? 0 : count_of_each(cargo)};
    ballot->largest = ballot->terms.count * ballot->terms.element_size;
    return davit__stream_find(&call->order.stream, given->stream, davit__device_current());
}

static davit_status open_call(dvt_call *call, dvt_comm *comm, const dvt_arguments *given)
{
    DVT_TRY(dvt_call_read(call, comm, given));
    if (!given->stream) {
        DVT_TRY(davit__view_follow(&call->dst.view, NULL));
        DVT_TRY(davit__view_follow(&call->src.view, NULL));
    }
    DVT_TRY(davit__stream_sync(call->order.stream));
    DVT_TRY(davit__stream_report(call->order.stream));
    return fill_ballot(call);
}

void dvt_call_open(dvt_call *call, dvt_comm *comm, const dvt_arguments *arguments)
{
    const davit_status status = open_call(call, comm, arguments);

    if (status != DAVIT_SUCCESS)
        dvt_ballot_begin(&call->ballot, comm, status);
}

void dvt_call_close(dvt_call *call)
{
    dvt_cargo_close(&call->dst);
    dvt_cargo_close(&call->src);
}
