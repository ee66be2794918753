## The conjugate-gradient solver.

if HAVE_MPI_FORTRAN
noinst_PROGRAMS += examples/cg/cg
endif
examples_cg_cg_SOURCES = examples/cg/cg.f90
examples_cg_cg_FCFLAGS = $(mpi_fcflags)
examples_cg_cg_LDADD = $(mpi_fortran_ldadd)
$(examples_cg_cg_OBJECTS): $(davit_mpi_modules)
