/* What the Fortran library needs from the MPI layer beyond the public API. */
#ifndef DVT_MPI_PRIVATE_H
#define DVT_MPI_PRIVATE_H

#include "davit_mpi.h"

/* The number of ranks, or 0 for a handle that is null or stale. */
int davit__comm_size(davit_comm comm);

/* The length of the plan's lists, or 0 for a handle that is null or stale. */
int davit__halo_axes(davit_halo halo);

#endif
