## Tests of the MPI layer; tests/local.mk says how to add one.
c_mpi_tests +=
