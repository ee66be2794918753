## Tests of the Fortran modules; tests/local.mk says how to add one.
fortran_tests +=
fortran_mpi_tests +=
