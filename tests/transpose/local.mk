## Tests of transposes.
EXTRA_DIST += tests/transpose/block.h

c_mpi_tests += tests/transpose/random
tests_transpose_random_CPPFLAGS = $(mpi_cppflags)
tests_transpose_random_LDADD = $(mpi_test_ldadd)
test_options += tests/transpose/random:ranks=1,2,3,4,8

c_mpi_tests += tests/transpose/slabs
tests_transpose_slabs_CPPFLAGS = $(mpi_cppflags)
tests_transpose_slabs_LDADD = $(mpi_test_ldadd)
