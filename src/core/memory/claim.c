/* What graphs have of memory: the temporaries that they keep, and the arrays that they count on. */
#include "core/graph/record.h"
#include "core/memory/pool.h"
#include <string.h>

_Static_assert(sizeof((dvt_claim *)0)->label == DVT_LABEL_BYTES, "a claim repeats a label");

/* It starts above a new graph's 0, so that each graph is checked once. */
atomic_uint_fast64_t dvt_claims_broken = 1;

static uint64_t last_number; /* under the pools' lock */

davit_status dvt_keeper_alloc(void **buffer, size_t bytes, davit_memory memory, int device,
                              const char *label)
{
    dvt_keeper *keeper = NULL;

    DVT_TRY(dvt_record_keeper(&keeper));
    DVT_TRY(davit__buffer_alloc(buffer, bytes, memory, device, label, NULL));
    dvt_memory_lock();
    dvt_block *block = dvt_live_find(*buffer);
    block->maker = keeper->number;
    block->annotated = true;
    dvt_memory_unlock();
    return DAVIT_SUCCESS;
}

bool dvt_keeper_take(dvt_block *block)
{
    dvt_keeper *keeper = dvt_record_keeper_now();

    if (!keeper || block->maker != keeper->number)
        return false;
    block->kept = true;
    block->next = keeper->blocks;
    keeper->blocks = block;
    return true;
}

void dvt_keeper_close(dvt_keeper *keeper)
{
    while (keeper->blocks) {
        const dvt_block *block = keeper->blocks;

        keeper->blocks = block->next;
        davit__buffer_free(block->address, NULL);
    }
}

void dvt_claims_forget(dvt_block *block)
{
    if (block->claim)
        dvt_claims_broken++;
    block->claim = block->maker = 0;
    block->kept = false;
}

static const void *start_of(dvt_range range)
{
    return (const void *)range.start; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

davit_status dvt_claim_make(dvt_claim *claim, dvt_range range)
{
    dvt_place place;

    DVT_TRY(davit__locate(&place, start_of(range), range.end - range.start));
    *claim = (dvt_claim){.range = range, .memory = place.memory};
    dvt_memory_lock();
    dvt_block *block = dvt_allocation_around(start_of(range));
    if (block) {
        if (!block->claim)
            block->claim = ++last_number;
        block->annotated = true;
        claim->number = block->claim;
        memcpy(claim->label, block->label, sizeof claim->label);
    }
    dvt_memory_unlock();
    return DAVIT_SUCCESS;
}

static bool holds(const dvt_claim *claim)
{
    const void *start = start_of(claim->range);
    dvt_place place;

    if (claim->number) {
        dvt_memory_lock();
        const dvt_block *block = dvt_allocation_around(start);
        const bool alive = block && block->claim == claim->number;
        dvt_memory_unlock();
        return alive;
    }
    davit__quiet_begin();
    const davit_status status = davit__locate(&place, start, claim->range.end - claim->range.start);
    davit__quiet_end();
    return status == DAVIT_SUCCESS && place.memory == claim->memory;
}

davit_status dvt_claim_check(const dvt_claim *claim)
{
    if (holds(claim))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_POINTER,
                       "the %s array%s%s at %p, which the graph uses, has been %s: record the "
                       "graph again",
                       dvt_memory_name(claim->memory), *claim->label ? " " : "", claim->label,
                       start_of(claim->range),
                       claim->number ? "freed or resized" : "freed, unpinned or unmapped");
}
