/* Combining on the host. */
#ifndef DVT_MPI_COMBINE_H
#define DVT_MPI_COMBINE_H

#include <stdint.h>

/* total = other op total, for a davit_type and a davit_op. The bits do not depend on which operand
 * is which. */
void dvt_combine_into(void *total, const void *other, int64_t count, int type, int op);

#endif
