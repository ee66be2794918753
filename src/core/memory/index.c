/* From an address to its slab, by bisection, and to its live block, by a hash and a bitmap. */
#include "core/memory/pool.h"
#include <string.h>

static dvt_slab **slabs; /* by address */
static size_t slab_count;
static size_t slab_room;

static dvt_block **chains;
static unsigned chain_bits;
static size_t live_count;

/* The position of the first slab that ends after the address. */
static size_t position_of(const void *address)
{
    size_t low = 0;
    size_t high = slab_count;

    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)slabs[middle]->base + slabs[middle]->bytes <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

davit_status dvt_slab_add(dvt_slab *slab)
{
    if (slab_count == slab_room) {
        const size_t room = 2 * slab_room + 16;
        dvt_slab **grown = davit__heap_resize(slabs, room, sizeof(dvt_slab *));
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        slabs = grown;
        slab_room = room;
    }
    const size_t at = position_of(slab->base);
    memmove(&slabs[at + 1], &slabs[at], (slab_count++ - at) * sizeof(dvt_slab *));
    slabs[at] = slab;
    return DAVIT_SUCCESS;
}

void dvt_slab_remove(const dvt_slab *slab)
{
    const size_t at = position_of(slab->base);

    memmove(&slabs[at], &slabs[at + 1], (--slab_count - at) * sizeof(dvt_slab *));
}

dvt_slab *dvt_slab_overlapping(const void *address, size_t bytes)
{
    const size_t at = position_of(address);

    if (at == slab_count)
        return NULL;
    const uintptr_t base = (uintptr_t)slabs[at]->base;
    return base <= (uintptr_t)address || base - (uintptr_t)address < bytes ? slabs[at] : NULL;
}

dvt_slab *dvt_slab_find(const void *address)
{
    return dvt_slab_overlapping(address, 1);
}

size_t dvt_slab_count(void)
{
    return slab_count;
}

dvt_slab *dvt_slab_at(size_t position)
{
    return slabs[position];
}

/* A slab's `starts` has a bit for each grain, and then a bit for each word of those. */

static size_t grain_words(size_t slab_bytes)
{
    return slab_bytes / DVT_GRAIN / 64;
}

size_t dvt_starts_words(size_t slab_bytes)
{
    return grain_words(slab_bytes) + grain_words(slab_bytes) / 64;
}

static void mark_start(const dvt_block *block, bool live)
{
    const dvt_slab *slab = block->slab;

    if (!slab->starts)
        return;
    const size_t grain = (size_t)(block->start - slab->base) / DVT_GRAIN;
    uint64_t *word = &slab->starts[grain / 64];
    uint64_t *summary = &slab->starts[grain_words(slab->bytes) + grain / 64 / 64];
    if (live) {
        *word |= UINT64_C(1) << grain % 64;
        *summary |= UINT64_C(1) << grain / 64 % 64;
    } else if (!(*word &= ~(UINT64_C(1) << grain % 64))) {
        *summary &= ~(UINT64_C(1) << grain / 64 % 64);
    }
}

/* The last set bit at or before `bit`, looking no further back than word `floor`; or -1. */
static int64_t last_set(const uint64_t *words, int64_t bit, int64_t floor)
{
    uint64_t mask = ~UINT64_C(0) >> (63 - bit % 64);

    for (int64_t word = bit / 64; word >= floor; word--, mask = ~UINT64_C(0))
        if (words[word] & mask)
            return word * 64 + 63 - __builtin_clzll(words[word] & mask);
    return -1;
}

dvt_block *dvt_live_around(const dvt_slab *slab, const void *address)
{
    if (!slab->starts)
        return slab->first->state == DVT_BLOCK_LIVE ? slab->first : NULL;

    const int64_t grain = ((const char *)address - slab->base) / (int64_t)DVT_GRAIN;
    int64_t start = last_set(slab->starts, grain, grain / 64);
    if (start < 0 && grain >= 64) {
        const int64_t word = last_set(slab->starts + grain_words(slab->bytes), grain / 64 - 1, 0);
        start = word < 0 ? -1 : last_set(slab->starts, word * 64 + 63, word);
    }
    if (start < 0)
        return NULL;
    dvt_block *block = dvt_live_find(slab->base + (size_t)start * DVT_GRAIN + slab->pool->guard);
    return (const char *)address < block->start + block->span ? block : NULL;
}

static dvt_block **chain_of(const void *address)
{
    return &chains[(uintptr_t)address / DVT_GRAIN * UINT64_C(0x9E3779B97F4A7C15) >>
                   (64 - chain_bits)];
}

static void chain(dvt_block *block)
{
    dvt_block **head = chain_of(block->address);

    block->next = *head;
    *head = block;
}

davit_status dvt_live_reserve(void)
{
    const size_t size = chains ? (size_t)1 << chain_bits : 0;

    if (4 * live_count < size)
        return DAVIT_SUCCESS;
    const unsigned bits = chains ? chain_bits + 1 : 8;
    dvt_block **grown = davit__heap_alloc((size_t)1 << bits, sizeof(dvt_block *));
    if (!grown)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    dvt_block **old = chains;
    chains = grown;
    chain_bits = bits;
    for (size_t k = 0; k < size; k++) {
        while (old[k]) {
            dvt_block *block = old[k];
            old[k] = block->next;
            chain(block);
        }
    }
    davit__heap_free(old);
    return DAVIT_SUCCESS;
}

void dvt_live_add(dvt_block *block)
{
    chain(block);
    mark_start(block, true);
    live_count++;
}

void dvt_live_remove(const dvt_block *block)
{
    dvt_block **link = chain_of(block->address);

    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    mark_start(block, false);
    live_count--;
}

dvt_block *dvt_live_find(const void *address)
{
    dvt_block *block = chains ? *chain_of(address) : NULL;

    while (block && block->address != address)
        block = block->next;
    return block;
}

void dvt_index_close(void)
{
    davit__heap_free(slabs);
    davit__heap_free(chains);
    slabs = NULL;
    chains = NULL;
    slab_room = 0;
    live_count = 0;
}
