/* What else has a claim on an allocation: open exchanges, and the stream that it was made on. */
#include "core/memory/pool.h"

dvt_hold *davit__view_hold(const davit_view *view)
{
    if (!view)
        return NULL;

    const dvt_range span = dvt_range_of_view(view);

    dvt_memory_lock();
    dvt_block *block = span.start == span.end ? NULL : dvt_allocation_around(view->data);
    if (block)
        block->holds++;
    dvt_memory_unlock();
    return (dvt_hold *)block;
}

void davit__hold_release(dvt_hold *hold)
{
    if (!hold)
        return;
    dvt_memory_lock();
    ((dvt_block *)hold)->holds--;
    dvt_memory_unlock();
}

davit_status dvt_hold_check(const dvt_block *block)
{
    if (block->holds == 0)
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_STATE,
                       "the allocation%s%s at %p is in use by an open exchange or request: finish "
                       "the exchange, or wait for the request, first",
                       *block->label ? " " : "", block->label, (void *)block->address);
}

dvt_point dvt_allocation_birth(uintptr_t address)
{
    dvt_memory_lock();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced */
    const dvt_block *block = dvt_allocation_around((const void *)address);
    const dvt_point birth = block ? block->birth : (dvt_point){NULL, 0};
    dvt_memory_unlock();
    return birth;
}
