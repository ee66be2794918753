/* From an address to its slab, by bisection, and to its live block, by a hash or a short search. */
#include "core/memory/pool.h"
#include <string.h>

static dvt_slab **slabs; /* by address */
static size_t slab_count;
static size_t slab_room;
static uint64_t removals;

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
    removals++;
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

uint64_t dvt_slab_removals(void)
{
    return removals;
}

dvt_slab *dvt_slab_at(size_t position)
{
    return slabs[position];
}

static void flip_start(const dvt_block *block)
{
    const size_t grain = (size_t)(block->start - block->slab->base) / DVT_GRAIN;

    if (block->tier == 0)
        block->slab->starts[grain / 64] ^= UINT64_C(1) << grain % 64;
}

/* The last live block that starts at or before the address, in a slab of the first tier. */
static dvt_block *last_start(const dvt_slab *slab, const char *address)
{
    const size_t grain = (size_t)(address - slab->base) / DVT_GRAIN;
    size_t word = grain / 64;
    uint64_t bits = slab->starts[word] & UINT64_MAX >> (63 - grain % 64);

    while (!bits && word > 0)
        bits = slab->starts[--word];
    if (!bits)
        return NULL;
    const size_t start = word * 64 + 63 - (size_t)__builtin_clzll(bits);
    return dvt_live_find(slab->base + start * DVT_GRAIN + slab->pool->guard);
}

dvt_block *dvt_live_around(const dvt_slab *slab, const void *address)
{
    dvt_block *block = slab->first;

    if (block->tier == 0)
        block = last_start(slab, address);
    else /* the other slabs hold a few dozen blocks at most */
        while (block->after && block->after->start <= (const char *)address)
            block = block->after;
    return block && block->live && (const char *)address < block->start + block->span ? block
                                                                                      : NULL;
}

static dvt_block **chain_of(const void *address)
{
    return &chains[(uintptr_t)address / DVT_GRAIN * UINT64_C(0x9E3779B97F4A7C15) >>
                   (64 - chain_bits)];
}

static void chain(dvt_block *block)
{
    dvt_block **head = chain_of(block->address);

    block->chain = *head;
    *head = block;
}

davit_status dvt_live_reserve(void)
{
    const size_t size = chains ? (size_t)1 << chain_bits : 0;

    if (8 * live_count < size)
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
            old[k] = block->chain;
            chain(block);
        }
    }
    davit__heap_free(old);
    return DAVIT_SUCCESS;
}

void dvt_live_add(dvt_block *block)
{
    chain(block);
    flip_start(block);
    block->indexed = true;
    live_count++;
}

void dvt_live_remove(dvt_block *block)
{
    dvt_block **link = chain_of(block->address);

    while (*link != block)
        link = &(*link)->chain;
    *link = block->chain;
    flip_start(block);
    block->indexed = false;
    live_count--;
}

dvt_block *dvt_live_find(const void *address)
{
    dvt_block *block = chains ? *chain_of(address) : NULL;

    while (block && block->address != address)
        block = block->chain;
    return block && block->live ? block : NULL;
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
