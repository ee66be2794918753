## Tests of mapped arrays, over an imitation of OpenACC's and OpenMP's runtimes; tests/local.mk says
## how to add one. examples/interop has the programs that use GCC's own.

imitation = tests/interop/imitation.c tests/interop/imitation.h
imitation_ldflags = $(AM_LDFLAGS) -export-dynamic
test_options += tests/interop/*:backends=check,gpu

c_tests += tests/interop/calls
test_options += tests/interop/calls:backends=host,check,gpu
tests_interop_calls_SOURCES = tests/interop/calls.c $(imitation)
tests_interop_calls_LDFLAGS = $(imitation_ldflags)

c_mpi_tests += tests/interop/ranks
test_options += tests/interop/ranks:ranks=2
tests_interop_ranks_SOURCES = tests/interop/ranks.c $(imitation)
tests_interop_ranks_CPPFLAGS = $(mpi_cppflags)
tests_interop_ranks_LDFLAGS = $(imitation_ldflags)
tests_interop_ranks_LDADD = $(mpi_test_ldadd)

if HAVE_MPI_LOOPS
fortran_tests += tests/interop/kernels
endif
EXTRA_DIST += tests/interop/kernels.f90
CLEANFILES += tests/interop/kernels.loops.f90
tests/interop/kernels.loops.f90: tests/interop/kernels.f90 loops/davit-loops
	$(translate) $(top_srcdir)/tests/interop/kernels.f90 >$@
tests_interop_kernels_SOURCES = $(imitation)
nodist_tests_interop_kernels_SOURCES = tests/interop/kernels.loops.f90
## Flags of its own give it its own imitation.o, so that the C tests do not wait for Fortran.
tests_interop_kernels_CPPFLAGS = $(AM_CPPFLAGS)
tests_interop_kernels_FCFLAGS = $(fortran_test_flags)
tests_interop_kernels_LDFLAGS = $(imitation_ldflags)
tests_interop_kernels_LDADD = $(fortran_test_ldadd)
$(tests_interop_kernels_OBJECTS): $(fortran_support)
