## Tests of gather-scatter plans.
EXTRA_DIST += tests/scatter/plans.h

c_mpi_tests += tests/scatter/random
tests_scatter_random_CPPFLAGS = $(mpi_cppflags)
tests_scatter_random_LDADD = $(mpi_test_ldadd)
test_options += tests/scatter/random:ranks=1,2,3,4,8

c_mpi_tests += tests/scatter/ring
tests_scatter_ring_CPPFLAGS = $(mpi_cppflags)
tests_scatter_ring_LDADD = $(mpi_test_ldadd)
