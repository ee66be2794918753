/* The steps of one call on a tree; tree.h explains them. */
#include "core/copy/private.h"
#include "mpi/plan/collective/combine.h"
#include "mpi/plan/collective/tree.h"
#include <stdio.h>

/* In elements. Segments then start where the widest accesses like them to. */
enum { SEGMENT_UNIT = 256 };

enum { PINNED_BYTES = 4096 };

typedef enum phase { IN, UP, DOWN, OUT } phase;

typedef struct run {
    dvt_call *call;
    const dvt_terms *terms;
    dvt_tree *tree;
    bool queued;
    davit_stream handle;
    dvt_stream *stream;
    bool direct;       /* `in` is the only step */
    int64_t segment;   /* the elements of a full one */
    char *src, *dst;   /* contiguous, and NULL if this rank has none */
    char *partial;     /* this rank's segment, between the steps */
    void *borrowed[3]; /* those of the three that are from the pool */
    int root_place;    /* the root's position on this node, or -1 */
    phase phase;
    const dvt_level *level;
} run;

static bool reduces(const run *r)
{
    return dvt_kind_reduces(r->terms->kind);
}

/* The operands. */

static davit_view line(const run *r, const char *data, int64_t count)
{
    const davit_view view = {.data = (void *)data,
                             .type = (davit_type)r->terms->type,
                             .rank = 1,
                             .element_size = (size_t)r->terms->element_size,
                             .extent = {count},
                             .stride = {r->terms->element_size}};
    return view;
}

static int64_t segment_start(const run *r, int leader)
{
    return r->direct ? 0 : dvt_fewer(leader * r->segment, r->terms->count);
}

static int64_t segment_count(const run *r, int leader)
{
    return r->direct ? r->terms->count : segment_start(r, leader + 1) - segment_start(r, leader);
}

static davit_view segment_of(const run *r, const char *data, int leader)
{
    return line(r, data + segment_start(r, leader) * r->terms->element_size,
                segment_count(r, leader));
}

static davit_view own_segment(const run *r)
{
    return line(r, r->partial, segment_count(r, r->call->comm->node_rank));
}

static davit_status borrow(char **data, void **borrowed, int64_t count, const run *r)
{
    if (count * r->terms->element_size == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__buffer_alloc(borrowed, (size_t)(count * r->terms->element_size),
                                DAVIT_MEMORY_DEVICE, davit__stream_device(r->stream), "MPI buffer",
                                r->stream));
    *data = *borrowed;
    return DAVIT_SUCCESS;
}

/* Whether kernels can take a payload as it is. */
static bool suits(const run *r, const dvt_payload *payload)
{
    const davit_view *view = &payload->view;
    const davit_memory memory = payload->place.memory;
    const size_t alignment = view->type == DAVIT_TYPE_OPAQUE ? 8 : view->element_size;

    if (view->rank > 1 || view->stride[0] != (int64_t)view->element_size ||
        (reduces(r) && (uintptr_t)view->data % alignment != 0))
        return false;
    if (memory == DAVIT_MEMORY_DEVICE)
        return payload->place.device == davit__stream_device(r->stream);
    return memory != DAVIT_MEMORY_HOST || davit__backend()->synchronous;
}

static davit_status stand_in(char **data, void **borrowed, const dvt_payload *payload, bool filled,
                             const run *r)
{
    const bool pageable = payload->place.memory == DAVIT_MEMORY_HOST;
    const size_t bytes = dvt_payload_bytes(payload);

    /* A kernel reads a few pinned numbers sooner than the vendor copies them. */
    if (pageable && bytes <= PINNED_BYTES)
        DVT_TRY(davit__buffer_alloc(borrowed, bytes, DAVIT_MEMORY_PINNED,
                                    davit__stream_device(r->stream), "MPI buffer", NULL));
    else
        DVT_TRY(borrow(data, borrowed, payload->total, r));
    *data = *borrowed;

    const davit_view copy = line(r, *data, payload->total);
    if (!filled)
        return DAVIT_SUCCESS;
    if (pageable)
        DVT_TRY(davit__stream_sync(r->stream));
    DVT_TRY(davit__copy_queue(&copy, &payload->view, r->stream));
    return pageable ? DAVIT_SUCCESS : davit__view_use(&payload->view, r->stream);
}

/* The first rank of an exclusive scan sends itself the neutral value. */
static bool starts_scan(const run *r)
{
    return r->terms->kind == DVT_EXSCAN && r->call->comm->rank == 0;
}

static davit_status make_neutral(run *r)
{
    const dvt_terms *terms = r->terms;
    davit_exact_sum neutral; /* the largest element */

    DVT_TRY(borrow(&r->partial, &r->borrowed[2], terms->count, r));

    const davit_view all = own_segment(r);
    dvt_combine_nothing(&neutral, all.element_size, (int)dvt_combined_type(terms), (int)terms->op);
    return davit_fill(&all, &neutral, terms->type, r->handle);
}

/* A queued copy into dst runs after a failure too, so it must then bring back what was there. */
static davit_status place_operands(run *r)
{
    const dvt_payload *dst = &r->call->dst;
    const dvt_payload *src = &r->call->src;
    const bool restores = r->queued && dst->place.memory != DAVIT_MEMORY_HOST;

    if (dvt_payload_bytes(dst) > 0 && suits(r, dst))
        r->dst = dst->view.data;
    else if (dvt_payload_bytes(dst) > 0)
        DVT_TRY(stand_in(&r->dst, &r->borrowed[0], dst, restores, r));
    if (dvt_payload_bytes(src) > 0 && suits(r, src) &&
        (src->view.data == r->dst || !dvt_payloads_overlap(dst, src)))
        r->src = src->view.data;
    else if (dvt_payload_bytes(src) > 0)
        DVT_TRY(stand_in(&r->src, &r->borrowed[1], src, true, r));
    if (starts_scan(r))
        return make_neutral(r);
    return r->direct ? DAVIT_SUCCESS
                     : borrow(&r->partial, &r->borrowed[2], own_segment(r).extent[0], r);
}

static davit_status deliver(const run *r)
{
    const dvt_payload *dst = &r->call->dst;
    const davit_view copy = line(r, r->dst, dst->total);
    const bool waits = !r->queued || dst->place.memory == DAVIT_MEMORY_HOST ||
                       (davit__setting(DVT_SETTING_BLOCKING) && !davit__call_is_recorded());

    if (!r->borrowed[0])
        return DAVIT_SUCCESS;
    if (waits) {
        DVT_TRY(davit__stream_sync(r->stream));
        DVT_TRY(davit__stream_report(r->stream));
        if (dvt_engine_is_spoilt(r->tree->levels->engine))
            return dvt_chain_failure(r->tree->levels->engine);
    }
    DVT_TRY(davit__copy_queue(&dst->view, &copy, r->stream));
    return waits ? davit__stream_sync(r->stream) : davit__view_use(&dst->view, r->stream);
}

/* The pieces. */

/* The position in the group of the member above the root, or -1. */
static int above_root(const run *r)
{
    const int64_t offset = r->tree->node_of[r->terms->root] - r->level->first;

    return offset >= 0 && offset < r->level->span * DVT_RADIX ? (int)(offset / r->level->span) : -1;
}

/* Whether one member of the present step has data for another, or for itself. */
static bool flows(const run *r, int from, int to)
{
    const bool to_root_only = r->terms->kind == DVT_REDUCE;
    const bool top = r->level == r->tree->levels + r->tree->height;

    switch (r->phase) {
    case IN:
        if (dvt_kind_scans(r->terms->kind))
            return from < to || (from == to && (r->terms->kind == DVT_SCAN || to == 0));
        if (r->direct && !reduces(r))
            return from == r->root_place && to != from;
        return reduces(r) ? !r->direct || !to_root_only || to == r->root_place
                          : from == r->root_place;
    case UP:
        return reduces(r) ? top || to == 0 : from == above_root(r) && to != from;
    case DOWN:
        return from == 0 && to != 0 && (reduces(r) || above_root(r) < 0);
    default:
        return reduces(r) ? !to_root_only || to == r->root_place : to != r->root_place;
    }
}

static davit_view leaving(const run *r, int to)
{
    return r->phase == IN && !(starts_scan(r) && to == 0) ? segment_of(r, r->src, to)
                                                          : own_segment(r);
}

static davit_view arriving(const run *r, int from)
{
    return r->phase == OUT || r->direct ? segment_of(r, r->dst, from) : own_segment(r);
}

static davit_status list(dvt_engine *engine, const void *context)
{
    const run *r = context;
    const dvt_level *level = r->level;
    const int *ranks = level == r->tree->levels ? r->call->comm->node_members : level->ranks;

    if (reduces(r) && r->phase <= UP)
        dvt_engine_combine(engine, (davit_op)dvt_op_lowered(r->terms->op));
    for (int k = 0; k < level->size && r->call->agreement.largest > 0; k++) {
        dvt_piece piece = {.rank = ranks[k], .wire = (davit_type)r->terms->type};

        if (flows(r, level->own, k)) {
            piece.view = leaving(r, k);
            DVT_TRY(dvt_engine_send(engine, &piece));
        }
        if (flows(r, k, level->own)) {
            piece.view = arriving(r, k);
            DVT_TRY(dvt_engine_receive(engine, &piece));
        }
    }
    return DAVIT_SUCCESS;
}

/* The steps. */

static uint64_t mark_of(const run *r)
{
    const dvt_terms *terms = r->terms;
    const int64_t words[] = {terms->kind, terms->root,         terms->op,   terms->type,
                             r->phase,    terms->element_size, terms->count};
    uint64_t mark = 0;

    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        mark = dvt_mix(mark, (uint64_t)words[k]);
    return mark;
}

static davit_status add_operand(const run *r, const char *data, int64_t count, const char *what)
{
    const davit_view view = line(r, data, data ? count : 0);

    return dvt_key_add_view(r->level->engine, &view, what);
}

static davit_status prepare(const run *r, uint64_t mark)
{
    dvt_engine *engine = r->level->engine;

    DVT_TRY(dvt_key_add(engine, &mark, sizeof mark));
    if (r->phase == IN)
        DVT_TRY(add_operand(r, r->src, r->terms->count, "src"));
    if (r->phase == OUT || (r->direct && r->dst != r->src))
        DVT_TRY(add_operand(r, r->dst, r->terms->count, "dst"));
    if (!r->direct || starts_scan(r))
        DVT_TRY(add_operand(r, r->partial, own_segment(r).extent[0], "a segment"));
    return dvt_engine_prepare(engine, list, r);
}

/* A rank that has failed takes its step all the same, so that the others hear of it. */
static davit_status step(run *r, davit_status status, phase now, int height)
{
    r->phase = now;
    r->level = &r->tree->levels[height];
    if (r->level->size == 0)
        return status;

    dvt_engine *engine = r->level->engine;
    const uint64_t mark = mark_of(r);
    dvt_engine_stages(engine,
                      &(dvt_stages){.mark = mark, .count = now == IN ? &r->tree->calls : NULL});
    if (status != DAVIT_SUCCESS)
        davit__quiet_begin();
    const davit_status begun = dvt_engine_begin(engine, r->handle);
    if (status != DAVIT_SUCCESS)
        davit__quiet_end();
    else
        status = begun != DAVIT_SUCCESS ? begun : prepare(r, mark);
    return dvt_engine_run(engine, status);
}

static davit_status take_steps(run *r, davit_status status)
{
    const int height = r->tree->height;

    status = step(r, status, IN, 0);
    /* On one node, all ranks hear of a queued failure in the first step. */
    if (height == 0 && (r->direct || (r->queued && status != DAVIT_SUCCESS)))
        return status;
    for (int level = 1; level <= height; level++)
        status = step(r, status, UP, level);
    for (int level = height - 1; level > 0; level--)
        status = step(r, status, DOWN, level);
    return step(r, status, OUT, 0);
}

static davit_status open_run(run *r)
{
    const dvt_comm *comm = r->call->comm;
    dvt_engine *engine = r->tree->levels->engine;
    const int device = dvt_engine_device(engine);

    if (!r->queued)
        r->handle = dvt_engine_handle(engine, &r->call->order);
    r->root_place = dvt_comm_node_rank(comm, r->terms->root);
    DVT_TRY(davit__stream_find(&r->stream, r->handle, device));
    if (davit__stream_device(r->stream) != device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the stream is on device %d, but the communicator queues its collective "
                           "calls on device %d",
                           davit__stream_device(r->stream), device);
    return place_operands(r);
}

/* Whether one rank alone has nothing to do. */
static bool is_idle(const dvt_call *call)
{
    const davit_view *dst = &call->dst.view;
    const davit_view *src = &call->src.view;

    if (call->comm->size > 1 || call->comm->looped || call->terms.kind == DVT_EXSCAN)
        return false;
    return !call->dst.block_count ||
           (dst->data == src->data && dst->rank == 1 && src->rank == 1 &&
            dst->stride[0] == src->stride[0] && call->dst.place.memory != DAVIT_MEMORY_HOST &&
            call->terms.op != DAVIT_OP_MAX_ABS);
}

/* Ranks hear of a queued call's failure at different calls, and so cannot get back in step. What a
 * kernel has found came first, so it is the error, and is not left for a later call. */
static davit_status spoil(dvt_tree *tree, davit_status status)
{
    char cause[512];

    snprintf(cause, sizeof cause, "%s", davit__cause());
    tree->spoilt = true;
    for (int level = 0; level <= tree->height; level++)
        dvt_engine_close(tree->levels[level].engine);

    const davit_status kept = dvt_chain_failure(tree->levels->engine);
    return kept == DAVIT_ERROR_STATE && status ? davit__fail(status, "%s", cause) : kept;
}

davit_status dvt_tree_run(dvt_call *call, davit_status status, bool queued)
{
    run r = {.call = call, .terms = &call->terms, .queued = queued, .handle = call->order.handle};
    const bool small = call->agreement.largest < DVT_ENGINE_BYTES;

    if (call->comm->size == 1 && (status != DAVIT_SUCCESS || is_idle(call)))
        return status;
    DVT_TRY(dvt_tree_find(&r.tree, call->comm, queued));
    if (r.tree->spoilt || dvt_engine_is_spoilt(r.tree->levels->engine))
        return spoil(r.tree, DAVIT_SUCCESS);

    const int64_t unit = (int64_t)r.tree->leaders * SEGMENT_UNIT;
    r.direct =
        r.tree->height == 0 && (small || r.tree->leaders == 1 || dvt_kind_scans(r.terms->kind));
    r.segment = small ? r.terms->count : (r.terms->count + unit - 1) / unit * SEGMENT_UNIT;
    status = take_steps(&r, status != DAVIT_SUCCESS ? status : open_run(&r));
    if (status == DAVIT_SUCCESS)
        status = deliver(&r);
    if (status != DAVIT_SUCCESS && queued && !davit__call_is_recorded())
        status = spoil(r.tree, status);
    for (size_t k = 0; k < sizeof r.borrowed / sizeof *r.borrowed; k++)
        davit__buffer_free(r.borrowed[k], r.stream);
    return status;
}

davit_status dvt_tree_record(dvt_call *call)
{
    DVT_TRY(davit__graph_use(&call->dst.view));
    DVT_TRY(davit__graph_use(&call->src.view));
    return dvt_tree_run(call, DAVIT_SUCCESS, true);
}
