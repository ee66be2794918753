## Benchmarks. They go under `if HAVE_MPI` with $(mpi_cppflags) and $(mpi_ldadd); under
## `if HAVE_CUDA` there are also $(CUDA_CPPFLAGS), $(CUDA_RUNTIME_LIBS) and $(nvcc_fatbin).
noinst_PROGRAMS +=
