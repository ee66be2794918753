## Tests of gather-scatter plans.
EXTRA_DIST += tests/scatter/plans.h

c_mpi_tests += tests/scatter/random
tests_scatter_random_CPPFLAGS = $(mpi_cppflags)
tests_scatter_random_LDADD = $(mpi_test_ldadd)
test_options += tests/scatter/random:ranks=1,2,3,4,8

c_mpi_tests += tests/scatter/ring
tests_scatter_ring_CPPFLAGS = $(mpi_cppflags)
tests_scatter_ring_LDADD = $(mpi_test_ldadd)

fortran_mpi_tests += tests/fortran/plans
tests_fortran_plans_SOURCES = tests/fortran/plans.f90
tests_fortran_plans_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_plans_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_plans_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/scatter/cg
tests_scatter_cg_SOURCES = examples/cg/cg.f90
tests_scatter_cg_FCFLAGS = $(mpi_fcflags)
tests_scatter_cg_LDADD = $(mpi_fortran_ldadd)
$(tests_scatter_cg_OBJECTS): $(davit_mpi_modules)
test_options += tests/scatter/cg:ranks=1,2,3,4
