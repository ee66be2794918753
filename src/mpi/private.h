/* What the Fortran library, the tests and the benchmark need from the MPI layer beyond the public
 * API. */
#ifndef DVT_MPI_PRIVATE_H
#define DVT_MPI_PRIVATE_H

#include "davit_mpi.h"

/* davit_comm_create_with() for one rank, whose plans and reductions then reach it by the whole
 * protocol of a transport. It stands in for one GPU a rank, without the wire. */
davit_status davit__comm_create_looped(davit_comm *comm, MPI_Comm mpi_comm,
                                       const davit_comm_options *options);

/* Has the kernels of later plans and collectives wait as on a GPU of their own. On one that ranks
 * share, that takes milliseconds, and is the only test of those kernels against each other. */
void davit__comm_deny_sharing(davit_comm comm);

/* The number of ranks, or 0 for a handle that is null or stale. */
int davit__comm_size(davit_comm comm);

/* The length of the plan's lists, or 0 for a handle that is null or stale. */
int davit__halo_axes(davit_halo halo);

/* A plan from Fortran's lists that were given no base, which its fields must then bear out. */
void davit__gs_assume_base(davit_gs handle);
bool davit__gs_base_assumed(davit_gs handle);

/* The axes of a field, from `*first` up to `*end`, that hold the entries of a live plan. False if
 * the field does not fit. */
bool davit__gs_entry_axes(int *first, int *end, davit_gs handle, const davit_view *field);

#endif
