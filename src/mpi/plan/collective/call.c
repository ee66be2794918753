/* From a call's arguments to its two payloads and its terms. */
#include "core/copy/private.h"
#include "mpi/plan/collective/tree.h"
#include <inttypes.h>
#include <string.h>

static davit_status open_whole(dvt_payload *payload, const davit_view *view, bool written, int peer,
                               const char *what)
{
    DVT_TRY(dvt_payload_open(payload, view, written, what));
    payload->peer = peer;
    return DAVIT_SUCCESS;
}

/* A payload with a block for each rank. */
static davit_status open_blocks(dvt_payload *payload, const dvt_operand_list *given, bool varied,
                                bool written, int ranks)
{
    const char *what = written ? "dst" : "src";

    DVT_TRY(dvt_payload_open(payload, given->view, written, what));
    if (varied)
        return dvt_payload_list(payload, ranks, given->counts, given->offsets, what);
    if (payload->total % ranks != 0)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "%s has %" PRId64 " elements, which make no %d equal blocks", what,
                           payload->total, ranks);
    return dvt_payload_split(payload, ranks, payload->total / ranks);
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

    if (given->kind != DVT_REDUCE || call->comm->rank == given->root)
        DVT_TRY(dvt_payload_open(&call->dst, given->dst.view, true, "dst"));
    if (call->dst.block_count && src == given->dst.view) {
        call->src = call->dst;
        call->src.written = false;
    } else {
        DVT_TRY(dvt_payload_open(&call->src, src, false, "src"));
    }
    DVT_TRY(davit__op_admit(&call->src.view, given->op, "the data"));
    if (call->dst.block_count && dvt_op_is_logical(given->op))
        DVT_TRY(davit__op_admit(&call->dst.view, given->op, "dst"));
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

static davit_status read_payloads(dvt_call *call, const dvt_arguments *given)
{
    if (given->root < 0 || given->root >= call->comm->size)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "root is %d, but the ranks are 0 to %d",
                           given->root, call->comm->size - 1);
    switch (given->kind) {
    case DVT_BROADCAST:
        return read_broadcast(call, given);
    case DVT_REDUCE:
    case DVT_ALLREDUCE:
    case DVT_SCAN:
    case DVT_EXSCAN:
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

static int64_t count_of_each(const dvt_payload *payload)
{
    return payload->blocks ? payload->blocks[0].count : payload->total;
}

static davit_status check_fit(const dvt_payload *dst, const dvt_payload *src, bool varied)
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

/* The count of a payload's block for a rank. A rank whose own block stays in place has none. */
static int64_t count_for(const dvt_call *call, const dvt_payload *payload, int peer)
{
    const dvt_rank_block *block = dvt_payload_block(payload, peer);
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
    dvt_agreement *agreement = &call->agreement;
    const int rank = call->comm->rank;

    for (int peer = 0; peer < call->comm->size; peer++) {
        const int64_t sent = count_for(call, &call->src, peer);
        const int64_t expected = count_for(call, &call->dst, peer);

        agreement->balance += hash_transfer(rank, peer, sent) - hash_transfer(peer, rank, expected);
        if (sent * call->terms.element_size > agreement->largest)
            agreement->largest = sent * call->terms.element_size;
    }
}

static davit_status compare_counts(int64_t *counts, const dvt_call *call)
{
    const dvt_comm *comm = call->comm;

    for (int peer = 0; peer < comm->size; peer++)
        counts[peer] = count_for(call, &call->src, peer);
    DVT_TRY(DVT_MPI(MPI_Alltoall, MPI_IN_PLACE, 1, MPI_INT64_T, counts, 1, MPI_INT64_T, comm->mpi));
    for (int peer = 0; peer < comm->size; peer++)
        if (counts[peer] != count_for(call, &call->dst, peer))
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "rank %d sends a count of %" PRId64 ", but rank %d expects %" PRId64,
                               peer, counts[peer], comm->rank, count_for(call, &call->dst, peer));
    return DAVIT_SUCCESS;
}

davit_status dvt_call_explain(const dvt_call *call)
{
    int64_t *counts = davit__heap_alloc((size_t)call->comm->size, sizeof *counts);
    davit_status status =
        dvt_agree(call->comm, counts ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0);

    if (status == DAVIT_SUCCESS && counts)
        status = dvt_agree(call->comm, compare_counts(counts, call), NULL, 0);
    davit__heap_free(counts);
    return status;
}

/* Leaves out the view's lists, which take as long to clear as a scalar does to read. */
static void clear(dvt_payload *payload)
{
    memset(&payload->view, 0, offsetof(davit_view, extent));
    memset(&payload->place, 0, sizeof *payload - offsetof(dvt_payload, place));
}

davit_status dvt_call_read(dvt_call *call, dvt_comm *comm, const dvt_arguments *given)
{
    call->comm = comm;
    call->order = (dvt_ordering){given->stream, NULL};
    call->terms = (dvt_terms){0};
    call->agreement = (dvt_agreement){0};
    clear(&call->dst);
    clear(&call->src);
    DVT_TRY(given->refusal);
    DVT_TRY(read_payloads(call, given));
    DVT_TRY(check_fit(&call->dst, &call->src, given->varied));

    const dvt_payload *payload = call->src.block_count ? &call->src : &call->dst;
    call->terms = (dvt_terms){.kind = given->kind,
                              .varied = given->varied,
                              .root = given->root,
                              .op = given->op,
                              .type = payload->view.type,
                              .element_size = (int64_t)payload->view.element_size,
                              .count = given->varied ? 0 : count_of_each(payload)};
    call->agreement.largest = call->terms.count * call->terms.element_size;
    return davit__stream_find(&call->order.stream, given->stream, davit__device_current());
}

enum { QUEUED_CALLS, ROOT, OP, TYPE, ELEMENT_SIZE, COUNT, TERMS };

static const char *spell(int term, int64_t value)
{
    static const char *const ops[] = {"DAVIT_OP_SUM",    "DAVIT_OP_PRODUCT",  "DAVIT_OP_MIN",
                                      "DAVIT_OP_MAX",    "DAVIT_OP_MAX_ABS",  "DAVIT_OP_REPLACE",
                                      "DAVIT_OP_AND",    "DAVIT_OP_OR",       "DAVIT_OP_MINLOC",
                                      "DAVIT_OP_MAXLOC", "DAVIT_OP_EXACT_SUM"};

    if (term == QUEUED_CALLS && value < 0)
        return "one that has failed";
    if (term == TYPE)
        return davit__type_name((davit_type)value);
    return term == OP ? ops[value] : NULL;
}

static const dvt_term names[TERMS] = {
    {.name = "the number of collective calls that they have given a stream to queue on"},
    {.name = "the root"},
    {.name = "the operation"},
    {.name = "the type"},
    {.name = "the element size"},
    {.name = "the count"}};

const dvt_wording dvt_call_wording = {names, spell};

davit_status dvt_call_open(dvt_call *call, dvt_comm *comm, const dvt_arguments *given)
{
    DVT_TRY(dvt_call_read(call, comm, given));
    if (!given->stream)
        DVT_TRY(davit__view_follow(&call->dst.view, NULL));
    if (!given->stream && (given->src.view || !call->dst.block_count)) /* else it lies in dst */
        DVT_TRY(davit__view_follow(&call->src.view, NULL));

    /* It mostly is idle. To ask the vendor takes as long as a small reduction, and a wait longer.
     */
    bool idle = !given->replayed && davit__stream_is_settled(call->order.stream);
    if (!idle)
        DVT_TRY(davit__stream_query(&idle, call->order.stream));
    if (!idle)
        DVT_TRY(davit__stream_sync(call->order.stream));
    DVT_TRY(davit__stream_report(call->order.stream));

    const dvt_terms *terms = &call->terms;
    const int64_t words[TERMS] = {dvt_tree_queued_calls(comm), terms->root, terms->op, terms->type,
                                  terms->element_size,         terms->count};
    memcpy(call->agreement.call, given->name, strlen(given->name));
    memcpy(call->agreement.words, words, sizeof words);
    call->agreement.term_count = TERMS;
    if (terms->varied)
        weigh_blocks(call);
    return DAVIT_SUCCESS;
}

void dvt_call_close(dvt_call *call)
{
    dvt_payload_close(&call->dst);
    dvt_payload_close(&call->src);
}
