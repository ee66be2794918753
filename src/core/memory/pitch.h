/* The padding of pitched allocations, on the terms of core/private.h. */
#ifndef DVT_MEMORY_PITCH_H
#define DVT_MEMORY_PITCH_H

#include "core/private.h"

/* The row that an address lies in, in bytes. */
typedef struct dvt_row {
    int64_t offset; /* of the address */
    int64_t bytes;  /* that were asked for */
    int64_t pitch;
} dvt_row;

/* Says how long the rows of an allocation are without their padding; 0 if it has no rows. */
void davit__row_set(void *allocation, size_t row_bytes);

/* False unless the address lies in an allocation whose rows have padding. */
bool davit__row_find(dvt_row *row, const void *address);

/* How many indices of a checked view's axis are such padding. An axis that stops short of the pitch
 * has none: its caller has said where it ends. */
int64_t davit__view_padding(const davit_view *view, int axis);

#endif
