## Tests of the MPI layer; tests/local.mk says how to add one.
c_mpi_tests +=
include tests/message/local.mk
include tests/collective/local.mk
include tests/scatter/local.mk
include tests/transpose/local.mk
