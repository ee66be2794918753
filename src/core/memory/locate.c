/* What a pointer is. */
#include "core/memory/pool.h"

const char *dvt_memory_name(davit_memory memory)
{
    static const char *const names[DVT_MEMORY_KINDS] = {"device", "pinned", "host", "managed",
                                                        "write-combined"};

    return names[memory];
}

static davit_status freed(const void *address)
{
    return davit__fail(DAVIT_ERROR_POINTER, "%p is in no live allocation: it was already freed",
                       address);
}

dvt_block *dvt_allocation_find(const void *address)
{
    dvt_block *block = dvt_live_find(address);

    if (block)
        return block;
    const dvt_slab *slab = dvt_slab_find(address);
    if (!slab && dvt_tombstone_check(address) != DAVIT_SUCCESS)
        return NULL;
    if (!slab || !slab->pool)
        davit__fail(DAVIT_ERROR_POINTER, "%p did not come from davit_alloc, or was already freed",
                    address);
    else if ((block = dvt_live_around(slab, address)))
        davit__fail(DAVIT_ERROR_POINTER,
                    "%p is an interior pointer, at offset %td of the allocation%s%s of %zu bytes",
                    address, (const char *)address - block->address, *block->label ? " " : "",
                    block->label, block->bytes);
    else
        freed(address);
    return NULL;
}

dvt_block *dvt_allocation_own(const void *address)
{
    dvt_block *block = dvt_allocation_find(address);

    if (block && block->kept) {
        freed(address);
        return NULL;
    }
    if (!block || !block->mirrored)
        return block;
    davit__fail(DAVIT_ERROR_POINTER, "%p %s", address,
                block->twins ? "has a twin: davit_mirror_free frees the two together"
                             : "is a twin, which davit_mirror_destroy or davit_mirror_free frees "
                               "when given its host array");
    return NULL;
}

dvt_block *dvt_allocation_around(const void *address)
{
    dvt_block *block = dvt_live_find(address);
    const dvt_slab *slab = block ? NULL : dvt_slab_find(address);

    return slab && slab->pool ? dvt_live_around(slab, address) : block;
}

static bool holds(const dvt_place *place, const void *address, size_t bytes)
{
    const uintptr_t offset = (uintptr_t)address - (uintptr_t)place->base;

    return offset <= place->bytes && bytes <= place->bytes - offset;
}

static davit_status check_bounds(const dvt_place *place, const void *address, size_t bytes,
                                 const char *label)
{
    if (!place->base || holds(place, address, bytes))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "%zu bytes at offset %td run past the %s of the %s allocation%s%s of %zu "
                       "bytes at %p",
                       bytes, (ptrdiff_t)((uintptr_t)address - (uintptr_t)place->base),
                       (uintptr_t)address < (uintptr_t)place->base ? "start" : "end",
                       dvt_memory_name(place->memory), *label ? " " : "", label, place->bytes,
                       (void *)place->base);
}

static davit_status locate_in(dvt_place *place, const dvt_slab *slab, const void *address,
                              size_t bytes)
{
    if (!slab->pool) {
        *place =
            (dvt_place){slab->memory, slab->process ? slab->device : -1, slab->base, slab->bytes};
        return slab->process ? check_bounds(place, address, bytes, "of another process")
                             : DAVIT_SUCCESS;
    }
    const void *inside = (uintptr_t)address < (uintptr_t)slab->base ? slab->base : address;
    const dvt_block *block = dvt_live_around(slab, inside);
    if (!block)
        return freed(address);
    *place = (dvt_place){slab->memory, slab->pool->device, block->address, block->bytes};
    return check_bounds(place, address, bytes, block->label);
}

typedef enum origin { FOREIGN, POOLED, PINNED_IN_PLACE } origin;

/* What the vendor calls pinned may be another thread's range from dvt_pin_begin(), or share a page
 * with one. Returns false if such a range may have ended since `removals` were counted. */
static bool confirm_pinned(dvt_place *place, const void *address, uint64_t removals)
{
    dvt_memory_lock();
    const bool current = dvt_slab_removals() == removals;
    const dvt_slab *range =
        place->base ? dvt_slab_overlapping(place->base, place->bytes) : dvt_slab_find(address);
    if (range && !range->kept)
        *place = (dvt_place){DAVIT_MEMORY_HOST, -1, NULL, 0};
    dvt_memory_unlock();
    return current;
}

static davit_status locate(dvt_place *place, origin *from, const void *address, size_t bytes)
{
    uint64_t removals;

    DVT_TRY(dvt_pins_review(dvt_range_of(address, bytes)));
    do {
        dvt_memory_lock();
        const dvt_slab *slab = dvt_slab_overlapping(address, bytes);
        const davit_status status = slab ? locate_in(place, slab, address, bytes) : DAVIT_SUCCESS;
        *from = !slab || slab->process ? FOREIGN : slab->pool ? POOLED : PINNED_IN_PLACE;
        removals = slab ? 0 : dvt_slab_removals();
        dvt_memory_unlock();
        if (slab)
            return status;
        DVT_TRY(dvt_table->memory->locate(place, address));
    } while (place->memory == DAVIT_MEMORY_PINNED && !confirm_pinned(place, address, removals));
    if (place->memory == DAVIT_MEMORY_HOST)
        DVT_TRY(dvt_tombstone_check(address));
    return check_bounds(place, address, bytes, "");
}

davit_memory davit__memory_known(const void *address)
{
    dvt_memory_lock();
    const dvt_slab *slab = dvt_slab_find(address);
    const davit_memory memory = slab ? slab->memory : DAVIT_MEMORY_HOST;
    dvt_memory_unlock();
    return memory;
}

/* A pinned range may be only a part of an array, so it bounds nothing. Bytes that leave it count as
 * pageable. The CPU touches those at once, while queued work may still have the pinned part. */
static davit_status leave_range(dvt_place *place, const void *address, size_t bytes)
{
    const bool partly = place->memory == DAVIT_MEMORY_PINNED && !holds(place, address, bytes);

    *place = (dvt_place){partly ? DAVIT_MEMORY_HOST : place->memory, -1, NULL, 0};
    return partly ? dvt_device_sync(-1) : DAVIT_SUCCESS;
}

/* The usual case, which no range that was pinned and has gone can spoil. */
static bool lies_in_device_array(dvt_place *place, const void *address, size_t bytes)
{
    dvt_memory_lock();
    const dvt_block *block = dvt_allocation_around(address);
    const bool found = block && block->pool->memory == DAVIT_MEMORY_DEVICE;
    if (found)
        *place =
            (dvt_place){DAVIT_MEMORY_DEVICE, block->pool->device, block->address, block->bytes};
    dvt_memory_unlock();
    return found && holds(place, address, bytes);
}

__attribute__((noinline)) static davit_status locate_any(dvt_place *place, const void *address,
                                                         size_t bytes)
{
    origin from = FOREIGN;

    DVT_TRY(locate(place, &from, address, bytes));
    return from == PINNED_IN_PLACE ? leave_range(place, address, bytes) : DAVIT_SUCCESS;
}

davit_status davit__locate(dvt_place *place, const void *address, size_t bytes)
{
    return lies_in_device_array(place, address, bytes) ? DAVIT_SUCCESS
                                                       : locate_any(place, address, bytes);
}

static davit_status query(davit_pointer_info *info, const void *pointer)
{
    dvt_place place = {0};
    origin from = FOREIGN;

    DVT_TRY(davit__result_check(info));
    DVT_NEED(pointer);
    DVT_TRY(locate(&place, &from, pointer, 0));
    const davit_pointer_info found = {.memory = place.memory,
                                      .device = place.device,
                                      .owned = from == POOLED,
                                      .base = place.base,
                                      .bytes = place.bytes};
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_pointer_query(davit_pointer_info *info, const void *pointer)
{
    return DVT_CALL(query(info, pointer), "pointer=%p", pointer);
}

static davit_status set_bounds(dvt_block *block, const dvt_bounds *bounds)
{
    if (!block)
        return freed(bounds->data);
    if (!block->bounds && !(block->bounds = davit__heap_alloc(1, sizeof *bounds)))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *block->bounds = *bounds;
    block->annotated = true;
    return DAVIT_SUCCESS;
}

davit_status davit__bounds_set(const dvt_bounds *bounds)
{
    dvt_memory_lock();
    const davit_status status = set_bounds(dvt_allocation_around(bounds->data), bounds);
    dvt_memory_unlock();
    return status;
}

/* Only the dimensions in use, since a launch asks for every array. */
static void copy_bounds(dvt_bounds *to, const dvt_bounds *from)
{
    to->rank = from->rank;
    to->data = from->data;
    to->element_size = from->element_size;
    for (int k = 0; k < from->rank; k++) {
        to->lower[k] = from->lower[k];
        to->extent[k] = from->extent[k];
        to->stride[k] = from->stride[k];
    }
}

bool davit__bounds_get(dvt_bounds *bounds, const void *address)
{
    static const dvt_bounds unstated = {.rank = DVT_BOUNDS_UNSTATED};

    dvt_memory_lock();
    const dvt_block *block = dvt_allocation_around(address);
    const bool found = block && (block->bounds || (block->mirrored && !block->twins));
    if (found)
        copy_bounds(bounds, block->bounds ? block->bounds : &unstated);
    dvt_memory_unlock();
    return found;
}
