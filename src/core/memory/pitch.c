#include "core/memory/pitch.h"
#include "backend/move.h"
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

int64_t davit__view_padding(const davit_view *view, int axis)
{
    dvt_row row;

    if (view->extent[axis] < 2 || view->stride[axis] == 0 || !davit__row_find(&row, view->data))
        return 0;

    const int64_t step = dvt_magnitude(view->stride[axis]);

    /* Where in the row the axis's lowest index ends, with the axes that run within it. */
    int64_t end = row.offset + (int64_t)view->element_size;
    for (int k = 0; k < view->rank; k++)
        if (view->extent[k] > 1 && view->stride[k] > 0 && view->stride[k] < step)
            end += (view->extent[k] - 1) * view->stride[k];
    if (view->stride[axis] < 0)
        end -= (view->extent[axis] - 1) * step;
    if (end <= 0 || end > row.bytes || (row.pitch - end) / step + 1 != view->extent[axis])
        return 0;
    return view->extent[axis] - ((row.bytes - end) / step + 1);
}
