/* Collective operations. Part of davit_mpi.h. */
#ifndef DAVIT_COLLECTIVE_H
#define DAVIT_COLLECTIVE_H

#include "message.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. Combines `src` of all ranks, element by element, into `dst` on every rank. A NULL
 * `src` means `dst`, in place. Complex numbers have no minimum or maximum.
 * Errors: DAVIT_ERROR_TYPE; DAVIT_ERROR_MISMATCH if counts, types or operations differ. */
davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif
