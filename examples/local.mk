## Examples. One in Fortran with MPI goes under `if HAVE_MPI_FORTRAN`, with _FCFLAGS = $(mpi_fcflags)
## and _LDADD = $(mpi_fortran_ldadd); one in C has _LDADD = $(davit_ldadd).
noinst_PROGRAMS +=
