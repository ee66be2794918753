## Davit beside other GPU code. These need tools that Davit does not, so only make check builds
## them. m4/davit_interop.m4 finds the tools, and missing.sh reports those that it did not.

EXTRA_DIST += examples/interop/axpy.cu
test_options += examples/interop/*:backends=cuda examples/interop/*:ranks=1,2,4 \
    examples/interop/openmp_*:backends=$(OPENMP_BACKENDS) \
    examples/interop/openacc_*:backends=$(OPENACC_BACKENDS) \
    examples/interop/open*:OMP_NUM_THREADS=1

if INTEROP_INCOMPLETE
script_tests += examples/interop/missing.sh
else
EXTRA_DIST += examples/interop/missing.sh
endif
test_options += examples/interop/missing.sh:backends=host \
    examples/interop/missing.sh:TOOL=$(INTEROP_LACKS)

if HAVE_OPENMP
fortran_tests += examples/interop/openmp_loop examples/interop/openmp_mapped \
    examples/interop/openmp_early
fortran_mpi_tests += examples/interop/openmp_halo
endif
examples_interop_openmp_loop_SOURCES = examples/interop/loop.F90
examples_interop_openmp_loop_FCFLAGS = $(AM_FCFLAGS) $(OPENMP_TARGET_FCFLAGS)
examples_interop_openmp_loop_LDADD = $(fortran_ldadd)
$(examples_interop_openmp_loop_OBJECTS): $(davit_module)
examples_interop_openmp_mapped_SOURCES = examples/interop/mapped.F90
examples_interop_openmp_mapped_FCFLAGS = $(AM_FCFLAGS) $(OPENMP_TARGET_FCFLAGS)
examples_interop_openmp_mapped_LDADD = $(fortran_ldadd)
$(examples_interop_openmp_mapped_OBJECTS): $(davit_module)
examples_interop_openmp_early_SOURCES = examples/interop/early.F90
examples_interop_openmp_early_FCFLAGS = $(AM_FCFLAGS) $(OPENMP_TARGET_FCFLAGS)
examples_interop_openmp_early_LDADD = $(fortran_ldadd)
$(examples_interop_openmp_early_OBJECTS): $(davit_module)
examples_interop_openmp_halo_SOURCES = examples/interop/halo.F90
examples_interop_openmp_halo_FCFLAGS = $(mpi_fcflags) $(OPENMP_TARGET_FCFLAGS)
examples_interop_openmp_halo_LDADD = $(mpi_fortran_ldadd)
$(examples_interop_openmp_halo_OBJECTS): $(davit_mpi_modules)

if HAVE_OPENACC
fortran_tests += examples/interop/openacc_loop examples/interop/openacc_mapped \
    examples/interop/openacc_early
fortran_tests += examples/interop/openacc_first examples/interop/openacc_queue
fortran_mpi_tests += examples/interop/openacc_halo
endif
examples_interop_openacc_first_SOURCES = examples/interop/first.f90
examples_interop_openacc_first_FCFLAGS = $(AM_FCFLAGS) $(OPENACC_FCFLAGS)
examples_interop_openacc_first_LDADD = $(fortran_ldadd)
$(examples_interop_openacc_first_OBJECTS): $(davit_module)
examples_interop_openacc_loop_SOURCES = examples/interop/loop.F90
examples_interop_openacc_loop_FCFLAGS = $(AM_FCFLAGS) $(OPENACC_FCFLAGS)
examples_interop_openacc_loop_LDADD = $(fortran_ldadd)
$(examples_interop_openacc_loop_OBJECTS): $(davit_module)
examples_interop_openacc_mapped_SOURCES = examples/interop/mapped.F90
examples_interop_openacc_mapped_FCFLAGS = $(AM_FCFLAGS) $(OPENACC_FCFLAGS)
examples_interop_openacc_mapped_LDADD = $(fortran_ldadd)
$(examples_interop_openacc_mapped_OBJECTS): $(davit_module)
examples_interop_openacc_early_SOURCES = examples/interop/early.F90
examples_interop_openacc_early_FCFLAGS = $(AM_FCFLAGS) $(OPENACC_FCFLAGS)
examples_interop_openacc_early_LDADD = $(fortran_ldadd)
$(examples_interop_openacc_early_OBJECTS): $(davit_module)
examples_interop_openacc_queue_SOURCES = examples/interop/queue.F90
examples_interop_openacc_queue_FCFLAGS = $(AM_FCFLAGS) $(OPENACC_FCFLAGS)
examples_interop_openacc_queue_LDADD = $(fortran_ldadd)
$(examples_interop_openacc_queue_OBJECTS): $(davit_module)
examples_interop_openacc_halo_SOURCES = examples/interop/halo.F90
examples_interop_openacc_halo_FCFLAGS = $(mpi_fcflags) $(OPENACC_FCFLAGS)
examples_interop_openacc_halo_LDADD = $(mpi_fortran_ldadd)
$(examples_interop_openacc_halo_OBJECTS): $(davit_mpi_modules)

if HAVE_CUDA
fortran_tests += examples/interop/cuda_kernel
endif
examples_interop_cuda_kernel_SOURCES = examples/interop/cuda_kernel.f90
examples_interop_cuda_kernel_FCFLAGS = $(AM_FCFLAGS:-Wextra=-Wno-maybe-uninitialized)
examples_interop_cuda_kernel_LDADD = examples/interop/axpy.o $(fortran_ldadd) $(CUDA_RUNTIME_LIBS)
$(examples_interop_cuda_kernel_OBJECTS): $(davit_module)
examples/interop/axpy.o: examples/interop/axpy.cu config.h
	$(AM_V_GEN)$(MKDIR_P) examples/interop && $(nvcc_object) \
	    $(top_srcdir)/examples/interop/axpy.cu -o $@

if HAVE_CUBLAS
plain_tests += examples/interop/cublas
endif
examples_interop_cublas_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
examples_interop_cublas_LDADD = $(davit_ldadd) $(CUDA_RUNTIME_LIBS) -lcublas
