/* A view as blocks of consecutive elements, and those blocks packed one after another. */
#include "core/copy/private.h"
#include "mpi/plan/collective/collective.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the element order. */
static void merge_axes(davit_view *merged, const davit_view *view, int64_t count)
{
    int last = 0;

    merged->data = view->data;
    merged->type = view->type;
    merged->element_size = view->element_size;
    merged->rank = 1;
    merged->extent[0] = count;
    merged->stride[0] = (int64_t)view->element_size;
    if (count <= 1 || view->element_size == 0)
        return;

    merged->extent[0] = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->extent[axis] == 1)
            continue;
        if (merged->extent[last] > 1 &&
            view->stride[axis] == merged->extent[last] * merged->stride[last]) {
            merged->extent[last] *= view->extent[axis];
            continue;
        }
        last += merged->extent[last] > 1;
        merged->extent[last] = view->extent[axis];
        merged->stride[last] = view->stride[axis];
    }
    merged->rank = last + 1;
}

davit_status dvt_payload_open(dvt_payload *payload, const davit_view *view, bool written,
                              const char *what)
{
    DVT_TRY(davit__view_locate(&payload->total, &payload->place, view, written, what));
    merge_axes(&payload->view, view, payload->total);
    payload->written = written;
    payload->block_count = 1;
    payload->only = (dvt_rank_block){.count = payload->total};
    payload->peer = DVT_EVERYONE;
    return DAVIT_SUCCESS;
}

void dvt_payload_close(dvt_payload *payload)
{
    if (payload->buffer.data)
        dvt_buffer_free(&payload->buffer);
    davit__heap_free(payload->blocks);
    davit__heap_free(payload->mpi_lists);
}

static davit_status add_blocks(dvt_payload *payload, int peers)
{
    payload->blocks = davit__heap_alloc((size_t)peers, sizeof *payload->blocks);
    if (!payload->blocks)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    payload->block_count = peers;
    return DAVIT_SUCCESS;
}

davit_status dvt_payload_split(dvt_payload *payload, int peers, int64_t each)
{
    int64_t first = 0;

    DVT_TRY(add_blocks(payload, peers));
    for (int peer = 0; peer < peers; peer++) {
        payload->blocks[peer] =
            (dvt_rank_block){first, dvt_fewer(each, payload->total - first), first};
        first += payload->blocks[peer].count;
    }
    return DAVIT_SUCCESS;
}

static davit_status read_lists(dvt_payload *payload, const int64_t *counts, const int64_t *offsets,
                               const char *what)
{
    const int64_t elements = payload->only.count;
    int64_t bytes = 0;

    payload->total = 0;
    for (int peer = 0; peer < payload->block_count; peer++) {
        const dvt_rank_block block = {offsets ? offsets[peer] : payload->total, counts[peer],
                                      payload->total};

        if (block.count < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the block of %s for rank %d has the negative count %" PRId64, what,
                               peer, block.count);
        if (block.count > 0 && (block.first < 0 || block.first > elements - block.count))
            return davit__fail(DAVIT_ERROR_BOUNDS,
                               "the block for rank %d, with count %" PRId64 " and offset %" PRId64
                               ", does not lie in the %" PRId64 " elements of %s",
                               peer, block.count, block.first, elements, what);
        if (__builtin_add_overflow(payload->total, block.count, &payload->total) ||
            __builtin_mul_overflow(payload->total, payload->view.element_size, &bytes))
            return davit__fail(DAVIT_ERROR_OVERFLOW, "the blocks of %s are too large together",
                               what);
        payload->blocks[peer] = block;
    }
    return DAVIT_SUCCESS;
}

static int by_first(const void *left, const void *right)
{
    const int64_t a = ((const dvt_rank_block *)left)->first;
    const int64_t b = ((const dvt_rank_block *)right)->first;

    return (a > b) - (a < b);
}

/* Leaves the blocks in another order. */
static davit_status check_apart(dvt_payload *payload, const char *what)
{
    int64_t end = 0;

    qsort(payload->blocks, (size_t)payload->block_count, sizeof *payload->blocks, by_first);
    for (const dvt_rank_block *block = payload->blocks;
         block < payload->blocks + payload->block_count; block++) {
        if (block->count == 0)
            continue;
        if (block->first < end)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "two blocks of %s overlap at offset %" PRId64,
                               what, block->first);
        end = block->first + block->count;
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_payload_list(dvt_payload *payload, int peers, const int64_t *counts,
                              const int64_t *offsets, const char *what)
{
    if (!counts)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the counts of %s are NULL", what);
    DVT_TRY(add_blocks(payload, peers));
    payload->mpi_lists = davit__heap_alloc((size_t)peers, 2 * sizeof *payload->mpi_lists);
    if (!payload->mpi_lists)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (payload->written && offsets) {
        DVT_TRY(read_lists(payload, counts, offsets, what));
        DVT_TRY(check_apart(payload, what));
    }
    return read_lists(payload, counts, offsets, what);
}

const dvt_rank_block *dvt_payload_block(const dvt_payload *payload, int peer)
{
    if (payload->blocks)
        return &payload->blocks[peer];
    return payload->block_count && (payload->peer == peer || payload->peer == DVT_EVERYONE)
               ? &payload->only
               : NULL;
}

int64_t dvt_payload_box(davit_view *box, const dvt_payload *payload, int64_t first, int64_t most)
{
    const davit_view *view = &payload->view;
    int64_t inner = 1; /* elements of the axes that are taken whole */
    int axis = 0;

    while (axis < view->rank - 1 && first % (inner * view->extent[axis]) == 0 &&
           inner * view->extent[axis] <= most)
        inner *= view->extent[axis++];

    int64_t index = first / inner;
    *box = *view;
    box->rank = axis + 1;
    box->extent[axis] = dvt_fewer(most / inner, view->extent[axis] - index % view->extent[axis]);
    for (int outer = axis; outer < view->rank; outer++) {
        box->data = (char *)box->data + index % view->extent[outer] * view->stride[outer];
        index /= view->extent[outer];
    }
    return inner * box->extent[axis];
}

davit_view dvt_payload_line(const dvt_payload *payload, const void *data, int64_t count)
{
    const size_t size = payload->view.element_size;

    return (davit_view){(void *)data, payload->view.type, 1, size, {count}, {(int64_t)size}};
}

bool dvt_payload_on_device(const dvt_payload *payload)
{
    const davit_memory memory = payload->place.memory;

    return dvt_payload_bytes(payload) > 0 && dvt_is_on_device(memory) &&
           !davit__backend()->synchronous;
}

static void find_span(uintptr_t span[2], const davit_view *view)
{
    span[0] = (uintptr_t)view->data;
    span[1] = span[0] + view->element_size;
    for (int axis = 0; axis < view->rank; axis++)
        span[view->stride[axis] > 0] += (uintptr_t)((view->extent[axis] - 1) * view->stride[axis]);
}

bool dvt_payloads_overlap(const dvt_payload *a, const dvt_payload *b)
{
    uintptr_t first[2];
    uintptr_t second[2];

    if (dvt_payload_bytes(a) == 0 || dvt_payload_bytes(b) == 0)
        return false;
    find_span(first, &a->view);
    find_span(second, &b->view);
    return first[0] < second[1] && second[0] < first[1];
}

/* Joins the blocks from *next on that follow each other in the view. Empty once all are done. */
static dvt_rank_block next_run(const dvt_payload *payload, int *next)
{
    const dvt_rank_block *blocks = payload->blocks ? payload->blocks : &payload->only;
    dvt_rank_block run = {0};

    for (; *next < payload->block_count; ++*next) {
        const dvt_rank_block *block = &blocks[*next];

        if (run.count == 0)
            run = *block;
        else if (block->count == 0 || block->first == run.first + run.count)
            run.count += block->count;
        else
            break;
    }
    return run;
}

char *dvt_payload_packed(const dvt_payload *payload)
{
    const davit_view *view = &payload->view;
    int next = 0;
    const dvt_rank_block run = next_run(payload, &next);

    if (dvt_payload_bytes(payload) == 0 || run.count < payload->total || view->rank > 1 ||
        view->stride[0] != (int64_t)view->element_size || dvt_payload_on_device(payload))
        return NULL;
    return (char *)view->data + run.first * view->stride[0];
}

static davit_status queue_copies(const dvt_payload *payload, char *packed, davit_stream stream)
{
    for (int next = 0; next < payload->block_count;) {
        const dvt_rank_block run = next_run(payload, &next);

        for (int64_t done = 0; done < run.count;) {
            davit_view box;
            const int64_t count =
                dvt_payload_box(&box, payload, run.first + done, run.count - done);
            const davit_view line = dvt_payload_line(
                payload, packed + (size_t)(run.at + done) * payload->view.element_size, count);

            DVT_TRY(payload->written ? davit_copy(&box, &line, stream)
                                     : davit_copy(&line, &box, stream));
            done += count;
        }
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_payload_copy(const dvt_payload *payload, void *packed, const dvt_ordering *order)
{
    const davit_status status = queue_copies(payload, packed, order->handle);

    /* Also after a failure, since `packed` is about to go. */
    const davit_status waited = order->handle ? davit__stream_sync(order->stream) : DAVIT_SUCCESS;
    return waited != DAVIT_SUCCESS ? waited : status;
}

davit_status dvt_payload_copy_host(const dvt_payload *payload, void *packed,
                                   const dvt_ordering *order)
{
    const size_t bytes = dvt_payload_bytes(payload);
    char *own = dvt_payload_packed(payload);

    if (!own)
        return bytes > 0 ? dvt_payload_copy(payload, packed, order) : DAVIT_SUCCESS;
    memcpy(payload->written ? own : packed, payload->written ? packed : own, bytes);
    return DAVIT_SUCCESS;
}

davit_status dvt_payload_stage(dvt_payload *payload, davit_memory memory, int device,
                               const dvt_ordering *order)
{
    DVT_TRY(dvt_buffer_alloc(&payload->buffer, dvt_payload_bytes(payload), memory, device));
    return payload->written ? DAVIT_SUCCESS
                            : dvt_payload_copy(payload, payload->buffer.data, order);
}

davit_status dvt_payload_deliver(const dvt_payload *payload, const dvt_ordering *order)
{
    return payload->buffer.data ? dvt_payload_copy(payload, payload->buffer.data, order)
                                : DAVIT_SUCCESS;
}
