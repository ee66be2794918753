## Tests of graphs; tests/local.mk says how to add one.
noinst_HEADERS += tests/graph/harness.h
c_tests += tests/graph/graph tests/graph/steps tests/graph/capture
test_options += tests/graph/capture:backends=check,gpu

## The same cases, in the strictest capture of the CUDA runtime's.
if HAVE_CUDA
c_tests += tests/graph/capture_cuda
endif
test_options += tests/graph/capture_cuda:backends=gpu
tests_graph_capture_cuda_SOURCES = tests/graph/capture.c
tests_graph_capture_cuda_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) -DBY_CUDA_RUNTIME
tests_graph_capture_cuda_LDADD = $(LDADD) $(CUDA_RUNTIME_LIBS)

fortran_mpi_tests += tests/graph/solver
tests_graph_solver_SOURCES = tests/graph/solver.f90
tests_graph_solver_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_graph_solver_LDADD = $(fortran_mpi_test_ldadd)
$(tests_graph_solver_OBJECTS): tests/fortran/libsupport.la $(davit_mpi_modules)
test_options += tests/graph/solver:ranks=2
