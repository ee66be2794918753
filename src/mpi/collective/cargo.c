/* A view as blocks of consecutive elements, and those blocks packed one after another. */
#include "core/copy/private.h"
#include "mpi/collective/collective.h"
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

davit_status dvt_cargo_open(dvt_cargo *cargo, const davit_view *view, bool written,
                            const char *what)
{
    DVT_TRY(davit__view_locate(&cargo->total, &cargo->place, view, written, what));
    merge_axes(&cargo->view, view, cargo->total);
    cargo->written = written;
    cargo->block_count = 1;
    cargo->only = (dvt_rank_block){.count = cargo->total};
    cargo->peer = DVT_EVERYONE;
    return DAVIT_SUCCESS;
}

void dvt_cargo_close(dvt_cargo *cargo)
{
    if (cargo->buffer.data)
        dvt_buffer_free(&cargo->buffer);
    davit__heap_free(cargo->blocks);
    davit__heap_free(cargo->mpi_lists);
}

static davit_status add_blocks(dvt_cargo *cargo, int peers)
{
    cargo->blocks = davit__heap_alloc((size_t)peers, sizeof *cargo->blocks);
    if (!cargo->blocks)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    cargo->block_count = peers;
    return DAVIT_SUCCESS;
}

davit_status dvt_cargo_split(dvt_cargo *cargo, int peers, int64_t each)
{
    int64_t first = 0;

    DVT_TRY(add_blocks(cargo, peers));
    for (int peer = 0; peer < peers; peer++) {
        cargo->blocks[peer] = (dvt_rank_block){first, dvt_fewer(each, cargo->total - first), first};
        first += cargo->blocks[peer].count;
    }
    return DAVIT_SUCCESS;
}

static davit_status read_lists(dvt_cargo *cargo, const int64_t *counts, const int64_t *offsets,
                               const char *what)
{
    const int64_t elements = cargo->only.count;
    int64_t bytes = 0;

    cargo->total = 0;
    for (int peer = 0; peer < cargo->block_count; peer++) {
        const dvt_rank_block block = {offsets ? offsets[peer] : cargo->total, counts[peer],
                                      cargo->total};

        if (block.count < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the block of %s for rank %d has the negative count %" PRId64, what,
                               peer, block.count);
        if (block.count > 0 && (block.first < 0 || block.first > elements - block.count))
            return davit__fail(DAVIT_ERROR_BOUNDS,
                               "the block for rank %d, with count %" PRId64 " and offset %" PRId64
                               ", does not lie in the %" PRId64 " elements of %s",
                               peer, block.count, block.first, elements, what);
        if (__builtin_add_overflow(cargo->total, block.count, &cargo->total) ||
            __builtin_mul_overflow(cargo->total, cargo->view.element_size, &bytes))
            return davit__fail(DAVIT_ERROR_OVERFLOW, "the blocks of %s are too large together",
                               what);
        cargo->blocks[peer] = block;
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
static davit_status check_apart(dvt_cargo *cargo, const char *what)
{
    int64_t end = 0;

    qsort(cargo->blocks, (size_t)cargo->block_count, sizeof *cargo->blocks, by_first);
    for (const dvt_rank_block *block = cargo->blocks; block < cargo->blocks + cargo->block_count;
         block++) {
        if (block->count == 0)
            continue;
        if (block->first < end)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "two blocks of %s overlap at offset %" PRId64,
                               what, block->first);
        end = block->first + block->count;
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_cargo_list(dvt_cargo *cargo, int peers, const int64_t *counts,
                            const int64_t *offsets, const char *what)
{
    if (!counts)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the counts of %s are NULL", what);
    DVT_TRY(add_blocks(cargo, peers));
    cargo->mpi_lists = davit__heap_alloc((size_t)peers, 2 * sizeof *cargo->mpi_lists);
    if (!cargo->mpi_lists)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (cargo->written && offsets) {
        DVT_TRY(read_lists(cargo, counts, offsets, what));
        DVT_TRY(check_apart(cargo, what));
    }
    return read_lists(cargo, counts, offsets, what);
}

const dvt_rank_block *dvt_cargo_block(const dvt_cargo *cargo, int peer)
{
    if (cargo->blocks)
        return &cargo->blocks[peer];
    return cargo->block_count && (cargo->peer == peer || cargo->peer == DVT_EVERYONE) ? &cargo->only
                                                                                      : NULL;
}

int64_t dvt_cargo_box(davit_view *box, const dvt_cargo *cargo, int64_t first, int64_t most)
{
    const davit_view *view = &cargo->view;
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

davit_view dvt_cargo_line(const dvt_cargo *cargo, const void *data, int64_t count)
{
    const size_t size = cargo->view.element_size;

    return (davit_view){(void *)data, cargo->view.type, 1, size, {count}, {(int64_t)size}};
}

bool dvt_cargo_on_device(const dvt_cargo *cargo)
{
    const davit_memory memory = cargo->place.memory;

    return dvt_cargo_bytes(cargo) > 0 && dvt_is_on_device(memory) && !davit__backend()->synchronous;
}

static void find_span(uintptr_t span[2], const davit_view *view)
{
    span[0] = (uintptr_t)view->data;
    span[1] = span[0] + view->element_size;
    for (int axis = 0; axis < view->rank; axis++)
        span[view->stride[axis] > 0] += (uintptr_t)((view->extent[axis] - 1) * view->stride[axis]);
}

bool dvt_cargoes_overlap(const dvt_cargo *a, const dvt_cargo *b)
{
    uintptr_t first[2];
    uintptr_t second[2];

    if (dvt_cargo_bytes(a) == 0 || dvt_cargo_bytes(b) == 0)
        return false;
    find_span(first, &a->view);
    find_span(second, &b->view);
    return first[0] < second[1] && second[0] < first[1];
}

/* Joins the blocks from *next on that follow each other in the view. Empty once all are done. */
static dvt_rank_block next_run(const dvt_cargo *cargo, int *next)
{
    const dvt_rank_block *blocks = cargo->blocks ? cargo->blocks : &cargo->only;
    dvt_rank_block run = {0};

    for (; *next < cargo->block_count; ++*next) {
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

char *dvt_cargo_packed(const dvt_cargo *cargo)
{
    const davit_view *view = &cargo->view;
    int next = 0;
    const dvt_rank_block run = next_run(cargo, &next);

    if (dvt_cargo_bytes(cargo) == 0 || run.count < cargo->total || view->rank > 1 ||
        view->stride[0] != (int64_t)view->element_size || dvt_cargo_on_device(cargo))
        return NULL;
    return (char *)view->data + run.first * view->stride[0];
}

static davit_status queue_copies(const dvt_cargo *cargo, char *packed, davit_stream stream)
{
    for (int next = 0; next < cargo->block_count;) {
        const dvt_rank_block run = next_run(cargo, &next);

        for (int64_t done = 0; done < run.count;) {
            davit_view box;
            const int64_t count = dvt_cargo_box(&box, cargo, run.first + done, run.count - done);
            const davit_view line = dvt_cargo_line(
                cargo, packed + (size_t)(run.at + done) * cargo->view.element_size, count);

            DVT_TRY(cargo->written ? davit_copy(&box, &line, stream)
                                   : davit_copy(&line, &box, stream));
            done += count;
        }
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_cargo_copy(const dvt_cargo *cargo, void *packed, const dvt_ordering *order)
{
    const davit_status status = queue_copies(cargo, packed, order->handle);

    /* Also after a failure, since `packed` is about to go. */
    const davit_status waited = order->handle ? davit__stream_sync(order->stream) : DAVIT_SUCCESS;
    return waited != DAVIT_SUCCESS ? waited : status;
}

davit_status dvt_cargo_copy_host(const dvt_cargo *cargo, void *packed, const dvt_ordering *order)
{
    const size_t bytes = dvt_cargo_bytes(cargo);
    char *own = dvt_cargo_packed(cargo);

    if (!own)
        return bytes > 0 ? dvt_cargo_copy(cargo, packed, order) : DAVIT_SUCCESS;
    memcpy(cargo->written ? own : packed, cargo->written ? packed : own, bytes);
    return DAVIT_SUCCESS;
}

davit_status dvt_cargo_stage(dvt_cargo *cargo, davit_memory memory, int device,
                             const dvt_ordering *order)
{
    DVT_TRY(dvt_buffer_alloc(&cargo->buffer, dvt_cargo_bytes(cargo), memory, device));
    return cargo->written ? DAVIT_SUCCESS : dvt_cargo_copy(cargo, cargo->buffer.data, order);
}

davit_status dvt_cargo_deliver(const dvt_cargo *cargo, const dvt_ordering *order)
{
    return cargo->buffer.data ? dvt_cargo_copy(cargo, cargo->buffer.data, order) : DAVIT_SUCCESS;
}
