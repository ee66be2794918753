/* A set of disjoint address ranges, each with the time of its latest use. An operation takes
 * logarithmic time on average, and constant time for the few arrays of a solver's step. */
#ifndef DVT_RANGES_H
#define DVT_RANGES_H

#include "core/private.h"

#define DVT_ALL_ADDRESSES ((dvt_range){0, UINTPTR_MAX})

enum { DVT_RANGE_HINTS = 256 };

/* It starts zeroed. */
typedef struct dvt_ranges {
    struct dvt_range_node *nodes;
    size_t count, room;
    size_t root, vacant;
    uint32_t hints[DVT_RANGE_HINTS]; /* by a range's start, the node that it last went to */
} dvt_ranges;

/* Adds a range that is not empty. It absorbs those that it meets, unless their time is `past` or
 * earlier: they are dropped. False for a lack of memory, and the set may then have lost some. */
bool dvt_ranges_add(dvt_ranges *set, dvt_range range, uint64_t time, uint64_t past);

/* The time of a range that meets this one: one after `past` if there is any. 0 if none meets it.
 * Those whose time is `past` or earlier are dropped on the way. */
uint64_t dvt_ranges_meet(dvt_ranges *set, dvt_range range, uint64_t past);

void dvt_ranges_clear(dvt_ranges *set);
void dvt_ranges_free(dvt_ranges *set);

static inline dvt_range dvt_range_of(const void *address, size_t bytes)
{
    return (dvt_range){(uintptr_t)address, (uintptr_t)address + bytes};
}

/* The span of a view that has been checked. */
dvt_range dvt_range_of_view(const davit_view *view);

#endif
