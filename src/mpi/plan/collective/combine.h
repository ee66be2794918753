/* Combining on the host. */
#ifndef DVT_MPI_COMBINE_H
#define DVT_MPI_COMBINE_H

#include <stddef.h>

/* total = other op total, for a davit_type and a davit_op. The bits do not depend on which operand
 * is which. */
void dvt_combine_bytes(void *total, const void *other, size_t bytes, int type, int op);

/* Sets every element to the neutral value. */
void dvt_combine_nothing(void *total, size_t bytes, int type, int op);

#endif
