## Tests of the collectives.
EXTRA_DIST += tests/collective/array.h tests/collective/setups.h tests/collective/trial.h

c_mpi_tests += tests/collective/board
tests_collective_board_CPPFLAGS = $(mpi_cppflags)
tests_collective_board_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/board:ranks=2,3,8
test_options += tests/collective/board:backends=host,gpu

c_mpi_tests += tests/collective/deadlock
tests_collective_deadlock_CPPFLAGS = $(mpi_cppflags)
tests_collective_deadlock_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/deadlock:ranks=4
test_options += tests/collective/deadlock:backends=check,gpu

c_mpi_tests += tests/collective/errors
tests_collective_errors_CPPFLAGS = $(mpi_cppflags)
tests_collective_errors_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/errors:ranks=1,2,3

c_mpi_tests += tests/collective/faults
tests_collective_faults_CPPFLAGS = $(mpi_cppflags)
tests_collective_faults_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/faults:ranks=3
test_options += tests/collective/faults:backends=check

c_mpi_tests += tests/collective/memory
tests_collective_memory_CPPFLAGS = $(mpi_cppflags)
tests_collective_memory_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/memory:ranks=2

c_mpi_tests += tests/collective/random
tests_collective_random_CPPFLAGS = $(mpi_cppflags)
tests_collective_random_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/random:ranks=1,2,3,4,8

c_mpi_tests += tests/collective/reductions
tests_collective_reductions_CPPFLAGS = $(mpi_cppflags)
tests_collective_reductions_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/reductions:ranks=1,2,3,8

c_mpi_tests += tests/collective/totals
tests_collective_totals_CPPFLAGS = $(mpi_cppflags)
tests_collective_totals_LDADD = $(mpi_test_ldadd) -lm
test_options += tests/collective/totals:ranks=1,3,8

c_mpi_tests += tests/collective/short
tests_collective_short_CPPFLAGS = $(mpi_cppflags)
tests_collective_short_LDADD = $(mpi_test_ldadd)
test_options += tests/collective/short:ranks=1,3
test_options += tests/collective/short:backends=check,gpu
