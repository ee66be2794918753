## The shallow-water solver, which tests/fortran/water.sh runs.

if HAVE_MPI_LOOPS
noinst_PROGRAMS += examples/water/water
endif
EXTRA_DIST += examples/water/water.f90
CLEANFILES += examples/water/water.loops.f90
examples/water/water.loops.f90: examples/water/water.f90 loops/davit-loops
	$(translate) $(top_srcdir)/examples/water/water.f90 >$@
nodist_examples_water_water_SOURCES = examples/water/water.loops.f90
examples_water_water_FCFLAGS = $(mpi_fcflags)
examples_water_water_LDADD = $(mpi_fortran_ldadd)
$(examples_water_water_OBJECTS): $(davit_mpi_modules)
