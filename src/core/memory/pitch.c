#include "core/memory/pitch.h"
#include "core/memory/pool.h"

/* A program that has no padded rows never takes the lock. */
static atomic_bool any_padded;

void davit__row_set(void *allocation, size_t row_bytes)
{
    dvt_memory_lock();
    dvt_block *block = dvt_live_find(allocation);
    if (block)
        block->row_bytes = row_bytes % DVT_GRAIN != 0 ? row_bytes : 0;
    if (block && block->row_bytes) {
        block->annotated = true;
        any_padded = true;
    }
    dvt_memory_unlock();
}

bool davit__row_find(dvt_row *row, const void *address)
{
    if (!any_padded)
        return false;
    dvt_memory_lock();
    const dvt_block *block = dvt_allocation_around(address);
    const bool found = block && block->row_bytes && (const char *)address >= block->address;
    if (found) {
        const int64_t pitch = (int64_t)dvt_round_up(block->row_bytes, DVT_GRAIN);
        *row = (dvt_row){((const char *)address - block->address) % pitch,
                         (int64_t)block->row_bytes, pitch};
    }
    dvt_memory_unlock();
    return found;
}
