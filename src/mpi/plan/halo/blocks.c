/* The blocks of all ranks, and a tree that finds those in a region.
 *
 * They are sorted along a Z curve. The block in the middle of a range is that range's node, and
 * holds its bounds. */
#include "backend/move.h"
#include "mpi/plan/halo/grid.h"
#include <inttypes.h>

enum { BLOCK_WORDS = sizeof(dvt_block) / sizeof(int64_t) };

static davit_status make_room(dvt_records *all, int *counts, int *places, int ranks)
{
    int64_t total = 0;

    for (int rank = 0; rank < ranks; rank++) {
        places[rank] = (int)(total * BLOCK_WORDS);
        total += counts[rank];
        counts[rank] *= BLOCK_WORDS;
        if (total > DVT_MOST_ITEMS)
            return davit__fail(DAVIT_ERROR_OVERFLOW, "the ranks have more than %d blocks",
                               DVT_MOST_ITEMS);
    }
    if (dvt_records_reserve(all, (size_t)total))
        all->count = (size_t)total;
    return all->status;
}

static davit_status gather(dvt_records *all, int *counts, const dvt_records *own,
                           const dvt_comm *comm)
{
    const int count = (int)own->count;

    DVT_TRY(dvt_agree(comm, counts ? own->status : DAVIT_ERROR_OUT_OF_MEMORY, NULL, 0));
    if (!counts)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(DVT_MPI(MPI_Allgather, &count, 1, MPI_INT, counts, 1, MPI_INT, comm->mpi));
    DVT_TRY(dvt_agree(comm, make_room(all, counts, counts + comm->size, comm->size), NULL, 0));
    return DVT_MPI(MPI_Allgatherv, own->at, count * BLOCK_WORDS, MPI_INT64_T, all->at, counts,
                   counts + comm->size, MPI_INT64_T, comm->mpi);
}

davit_status dvt_grid_gather(dvt_grid *grid, const dvt_comm *comm)
{
    dvt_records own = grid->blocks;
    int *counts = davit__heap_alloc(2 * (size_t)comm->size, sizeof *counts);

    grid->blocks = DVT_RECORDS(dvt_block);

    const davit_status status = gather(&grid->blocks, counts, &own, comm);
    davit__heap_free(counts);
    dvt_records_free(&own);
    return status;
}

/* The tree. */

typedef struct bounds {
    dvt_region region;
    int64_t first_panel, last_panel;
} bounds;

static bounds bounds_of(const dvt_block *block)
{
    bounds found = {.first_panel = block->panel, .last_panel = block->panel};

    for (int axis = 0; axis < DVT_AXES; axis++) {
        found.region.low[axis] = 2 * block->box.first[axis];
        found.region.high[axis] = 2 * dvt_box_end(&block->box, axis);
    }
    return found;
}

static int64_t curve_at(const dvt_block *block, const dvt_grid *grid)
{
    const davit_box *panel = dvt_panel_at(grid, block->panel);
    const uint64_t longest = (uint64_t)(panel->extent[0] | panel->extent[1] | panel->extent[2]);
    int64_t key = 0;

    for (int bit = 63 - __builtin_clzll(longest), used = 0; bit >= 0 && used < 60; bit--)
        for (int axis = 0; axis < grid->axes; axis++)
            if (panel->extent[axis] >> bit) {
                key = 2 * key + ((block->box.first[axis] - panel->first[axis]) >> bit & 1);
                used++;
            }
    return key;
}

static void join(bounds *whole, const bounds *part)
{
    for (int axis = 0; axis < DVT_AXES; axis++) {
        whole->region.low[axis] = dvt_least(whole->region.low[axis], part->region.low[axis]);
        whole->region.high[axis] = -dvt_least(-whole->region.high[axis], -part->region.high[axis]);
    }
}

static const bounds *build(bounds *tree, const dvt_block *blocks, size_t first, size_t end)
{
    const size_t middle = (first + end) / 2;
    bounds *node = &tree[middle];

    *node = bounds_of(&blocks[middle]);
    node->first_panel = blocks[first].panel;
    node->last_panel = blocks[end - 1].panel;
    if (first < middle)
        join(node, build(tree, blocks, first, middle));
    if (middle + 1 < end)
        join(node, build(tree, blocks, middle + 1, end));
    return node;
}

static void push(dvt_search *search, uint32_t first, uint32_t end)
{
    search->first[search->depth] = first;
    search->end[search->depth] = end;
    search->depth += first < end;
}

void dvt_search_start(dvt_search *search, const dvt_grid *grid, int64_t panel,
                      const dvt_region *region)
{
    search->grid = grid;
    search->panel = panel;
    search->region = *region;
    search->depth = 0;
    push(search, 0, (uint32_t)grid->blocks.count);
}

static bool is_hit(const bounds *node, const dvt_search *search)
{
    for (int axis = 0; axis < search->grid->axes; axis++)
        if (node->region.high[axis] < search->region.low[axis] ||
            node->region.low[axis] > search->region.high[axis])
            return false;
    return node->first_panel <= search->panel && search->panel <= node->last_panel;
}

const dvt_block *dvt_search_next(dvt_search *search)
{
    const dvt_block *blocks = search->grid->blocks.at;
    const bounds *tree = search->grid->bounds.at;

    while (search->depth > 0) {
        const uint32_t first = search->first[--search->depth];
        const uint32_t end = search->end[search->depth];
        const uint32_t middle = (first + end) / 2;

        ++*search->grid->looks;
        if (!is_hit(&tree[middle], search))
            continue;
        push(search, middle + 1, end);
        push(search, first, middle);

        const bounds own = bounds_of(&blocks[middle]);
        if (is_hit(&own, search))
            return &blocks[middle];
    }
    return NULL;
}

static davit_status check_apart(const dvt_block *block, const dvt_grid *grid)
{
    dvt_region centres = bounds_of(block).region;
    dvt_search search;

    for (int axis = 0; axis < DVT_AXES; axis++) {
        centres.low[axis]++;
        centres.high[axis]--;
    }
    dvt_search_start(&search, grid, block->panel, &centres);
    for (const dvt_block *other; (other = dvt_search_next(&search));)
        if (other != block)
            return davit__fail(DAVIT_ERROR_MISMATCH,
                               "block %" PRId64 " of rank %" PRId64 " and block %" PRId64
                               " of rank %" PRId64 " overlap; blocks count from 1 here",
                               block->number + 1, block->rank, other->number + 1, other->rank);
    return DAVIT_SUCCESS;
}

davit_status dvt_grid_index(dvt_grid *grid, int rank)
{
    dvt_block *blocks = grid->blocks.at;
    size_t count = 0;

    for (size_t k = 0; k < grid->blocks.count; k++) {
        const int64_t *extent = blocks[k].box.extent;

        if (extent[0] > 0 && extent[1] > 0 && extent[2] > 0) {
            blocks[k].key = curve_at(&blocks[k], grid);
            blocks[count++] = blocks[k];
        }
    }
    grid->blocks.count = count;
    grid->bounds = DVT_RECORDS(bounds);
    DVT_TRY(dvt_records_sort(&grid->blocks, offsetof(dvt_block, key)));
    DVT_TRY(dvt_records_sort(&grid->blocks, offsetof(dvt_block, panel)));
    if (count == 0 || !dvt_records_reserve(&grid->bounds, count))
        return grid->bounds.status;
    blocks = grid->blocks.at;
    build(grid->bounds.at, blocks, 0, count);
    for (size_t k = 0; k < count; k++)
        if (blocks[k].rank == rank)
            DVT_TRY(check_apart(&blocks[k], grid));
    return DAVIT_SUCCESS;
}
