/* The free blocks of a lane, in segregated bins: taking and giving back cost constant time. */
#include "core/memory/pool.h"

static dvt_block *spares;

davit_status dvt_blocks_reserve(void)
{
    /* An allocation needs two at most: for a new slab, and for what is left of it. */
    while (!spares || !spares->next) {
        dvt_block *block = davit__heap_alloc(1, sizeof *block);
        if (!block)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        dvt_block_drop(block);
    }
    return DAVIT_SUCCESS;
}

dvt_block *dvt_block_new(void)
{
    dvt_block *block = spares;

    spares = block->next;
    return block;
}

/* A spare is neither live nor indexed, and has no label and no bounds. */
void dvt_block_drop(dvt_block *block)
{
    block->next = spares;
    spares = block;
}

void dvt_blocks_close(void)
{
    while (spares)
        davit__heap_free(dvt_block_new());
}

static bool is_large(const dvt_block *block)
{
    return block->tier == DVT_TIERS;
}

/* Sizes in no order would defeat the prediction of a branch, so a store goes here instead. */
static dvt_block nowhere;

static dvt_block *or_nowhere(dvt_block *block)
{
    return block ? block : &nowhere;
}

static void insert(dvt_lane *lane, dvt_block *block)
{
    dvt_block **head = &lane->large;

    if (!is_large(block)) {
        const dvt_bin at = dvt_bin_of(block->span);
        dvt_bins *bins = &lane->tiers[block->tier];
        head = &bins->heads[at.row][at.column];
        block->row = (uint8_t)at.row;
        block->column = (uint8_t)at.column;
        bins->rows |= 1U << at.row;
        bins->columns[at.row] |= 1U << at.column;
    }
    block->free_in = lane;
    block->previous = NULL;
    block->next = *head;
    or_nowhere(*head)->previous = block;
    *head = block;
    lane->blocks++;
}

void dvt_lane_remove(dvt_block *block)
{
    dvt_lane *lane = block->free_in;

    lane->blocks--;
    block->free_in = NULL;
    or_nowhere(block->next)->previous = block->previous;
    if (block->previous) {
        block->previous->next = block->next;
    } else if (is_large(block)) {
        lane->large = block->next;
    } else {
        const dvt_bin at = {block->row, block->column};
        dvt_bins *bins = &lane->tiers[block->tier];
        bins->heads[at.row][at.column] = block->next;
        bins->columns[at.row] &= ~((unsigned)!block->next << at.column);
        bins->rows &= ~((unsigned)!bins->columns[at.row] << at.row);
    }
}

static bool lies_in(const dvt_block *block, const dvt_lane *lane)
{
    return block && block->free_in == lane;
}

static void absorb(dvt_block *block, dvt_block *after)
{
    block->span += after->span;
    if (after->ticket > block->ticket)
        block->ticket = after->ticket;
    block->after = after->after;
    if (block->after)
        block->after->before = block;
    dvt_block_drop(after);
}

static void merge(dvt_lane *lane, dvt_block *block)
{
    if (block->indexed)
        dvt_live_remove(block);
    if (lies_in(block->after, lane)) {
        dvt_lane_remove(block->after);
        absorb(block, block->after);
    }
    if (lies_in(block->before, lane)) {
        block = block->before;
        dvt_lane_remove(block);
        absorb(block, block->after);
    }
    insert(lane, block);
}

/* The shelves hold a sixteenth of what is in use at most, and small blocks before large ones. */
void dvt_lane_put(dvt_lane *lane, dvt_block *block)
{
    if (!lane->stream || block->tier > 0 ||
        lane->shelved_bytes + 8 * block->span >
            DVT_SLAB_BYTES / 16 + lane->pool->counts.used_bytes / 16) {
        merge(lane, block);
        return;
    }
    const dvt_bin at = dvt_bin_of(block->span);
    block->next = lane->shelves[at.row][at.column];
    lane->shelves[at.row][at.column] = block;
    lane->shelved_bytes += block->span;
    lane->blocks++;
}

static void clear_shelves(dvt_lane *lane)
{
    for (unsigned k = 0; lane->shelved_bytes > 0; k++) {
        const dvt_bin at = {k / DVT_BIN_COLUMNS, k % DVT_BIN_COLUMNS};
        for (dvt_block *block; (block = dvt_shelf_take(lane, at));)
            merge(lane, block);
    }
}

dvt_block *dvt_lane_cut(dvt_lane *lane, dvt_block *block, size_t span)
{
    if (block->span - span <= span / 64 || is_large(block)) /* a sliver would serve nobody */
        return block;
    dvt_block *rest = dvt_block_new();
    rest->start = block->start + span;
    rest->span = block->span - span;
    rest->slab = block->slab;
    rest->tier = block->tier;
    rest->pool = block->pool;
    rest->ticket = block->ticket;
    rest->before = block;
    rest->after = block->after;
    if (rest->after)
        rest->after->before = rest;
    block->after = rest;
    block->span = span;
    insert(lane, rest);
    return block;
}

/* A large block is never cut, so that a small allocation cannot pin a huge slab. */
static dvt_block *find_large(const dvt_lane *lane, size_t span)
{
    dvt_block *best = NULL;

    for (dvt_block *block = lane->large; block; block = block->next)
        if (block->span >= span && block->span - span <= span / 8 &&
            (!best || block->span < best->span))
            best = block;
    return best;
}

static dvt_block *find_small(const dvt_bins *bins, size_t span)
{
    const dvt_bin at = dvt_bin_of(span);
    dvt_block *near = bins->heads[at.row][at.column];

    if (near && near->span >= span)
        return near;

    /* Every block in a later bin is large enough. */
    const uint32_t columns = bins->columns[at.row] & (~1U << at.column);
    if (columns)
        return bins->heads[at.row][__builtin_ctz(columns)];
    const uint32_t rows = bins->rows & (~1U << at.row);
    if (rows) {
        const int row = __builtin_ctz(rows);
        return bins->heads[row][__builtin_ctz(bins->columns[row])];
    }
    while (near && near->span < span)
        near = near->next;
    return near;
}

static dvt_block *find(const dvt_lane *lane, size_t span)
{
    const int tier = dvt_tier_of(span);

    if (!lane || lane->blocks == 0)
        return NULL;
    return tier == DVT_TIERS ? find_large(lane, span) : find_small(&lane->tiers[tier], span);
}

dvt_block *dvt_lanes_take(dvt_lane *own, dvt_lane *idle, size_t span)
{
    dvt_block *block = find(own, span);

    if (!block || block->span - span > span / 8) {
        dvt_block *other = find(idle, span);
        if (other && (!block || other->span < block->span))
            block = other;
    }
    if (!block)
        return NULL;
    block->lane = block->free_in;
    dvt_lane_remove(block);
    return dvt_lane_cut(block->lane, block, span);
}

static void drain_list(dvt_block *block, uint64_t ticket)
{
    while (block) {
        dvt_block *next = block->next; /* safe: only blocks of the idle lane are merged away */
        if (block->ticket <= ticket) {
            dvt_lane_remove(block);
            merge(&block->pool->idle, block);
        }
        block = next;
    }
}

void dvt_lane_drain(dvt_lane *lane, uint64_t ticket)
{
    clear_shelves(lane);
    for (dvt_bins *bins = lane->tiers; bins < lane->tiers + DVT_TIERS; bins++)
        for (unsigned row = 0; bins->rows >> row; row++)
            for (unsigned column = 0; bins->columns[row] >> column; column++)
                drain_list(bins->heads[row][column], ticket);
    drain_list(lane->large, ticket);
}
