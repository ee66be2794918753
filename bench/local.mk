## davit-bench. All of it but main() is an archive, which the test links again with faulty calls.

noinst_PROGRAMS += bench/davit-bench
noinst_LTLIBRARIES += bench/libbench.la
check_PROGRAMS += bench/tests/faulty
script_tests += bench/tests/cases.sh bench/tests/command_line.sh
test_options += bench/tests/cases.sh:backends=host,check bench/tests/command_line.sh:backends=host

bench_libbench_la_SOURCES = bench/bench.h bench/driver.c bench/options.c bench/pattern.c \
    bench/process.c bench/ranks.c bench/report.c bench/trial.c bench/worker.c bench/worker.h \
    bench/cases/alloc.c bench/cases/cases.h bench/cases/copy.c bench/cases/latency.c \
    bench/cases/footprint.c bench/cases/sweep.c \
    bench/cases/table.c bench/sides/davit_side.c bench/sides/davit_side.h bench/sides/host.c \
    bench/sides/side.h bench/sides/stencil.h bench/sides/walls.h bench/cases/kernel.c \
    bench/cases/sum.c
bench_libbench_la_CPPFLAGS = $(bench_cppflags)
bench_libbench_la_LDFLAGS =
bench_cppflags = $(AM_CPPFLAGS)
bench_objects = bench/libbench.la
bench_libs =

if HAVE_MPI
bench_libbench_la_SOURCES += bench/cases/halo.c bench/sides/davit_halo.c bench/sides/exchange.h \
    bench/sides/grid.c bench/sides/host_halo.c bench/cases/traffic.c bench/sides/traffic.h \
    bench/sides/davit_traffic.c bench/sides/host_traffic.c bench/cases/step.c \
    bench/sides/step.h bench/sides/davit_comm.c bench/sides/davit_comm.h bench/sides/davit_step.c \
    bench/cases/mesh.c bench/sides/host_mesh.c bench/cases/walls.c
bench_cppflags += -DBENCH_MPI $(MPI_CPPFLAGS)
bench_objects += libdavit-mpi.la
bench_libs += $(MPI_LIBS)
endif

## An archive of its own, since Automake would link any target with a Fortran source by Fortran.
if HAVE_LOOPS
noinst_LTLIBRARIES += bench/libloops.la
bench_libbench_la_SOURCES += bench/sides/davit_loops.c
bench_cppflags += -DBENCH_LOOPS
bench_objects += bench/libloops.la libdavit-fortran.la
bench_libs += $(FCLIBS)
endif
nodist_bench_libloops_la_SOURCES = bench/sides/loops.loops.f90
bench_libloops_la_FCFLAGS = $(AM_FCFLAGS)
bench_libloops_la_LDFLAGS =
$(bench_libloops_la_OBJECTS): $(davit_module)
bench/sides/loops.loops.f90: bench/sides/loops.f90 loops/davit-loops
	$(translate) $(top_srcdir)/bench/sides/loops.f90 >$@
CLEANFILES += bench/sides/loops.loops.f90

if HAVE_CUDA
bench_libbench_la_SOURCES += bench/sides/native.c bench/sides/native.h
bench_cppflags += $(CUDA_CPPFLAGS)
bench_objects += $(bench_kernels)
bench_libs += $(CUDA_RUNTIME_LIBS)
if HAVE_MPI
bench_libbench_la_SOURCES += bench/sides/native_halo.c bench/sides/native_traffic.c \
    bench/sides/native_step.c bench/sides/native_step.h bench/sides/native_ccl.c
endif
endif

bench_kernels = bench/sides/native_kernels.o bench/sides/native_step_kernels.o
bench_nvcc = $(AM_V_GEN)$(MKDIR_P) bench/sides && $(nvcc_object) -o $@
bench/sides/native_kernels.o: bench/sides/native_kernels.cu bench/sides/native.h \
    bench/sides/stencil.h bench/sides/walls.h config.h
	$(bench_nvcc) $(top_srcdir)/bench/sides/native_kernels.cu
bench/sides/native_step_kernels.o: bench/sides/native_step_kernels.cu bench/sides/native.h \
    bench/sides/native_step.h bench/sides/step.h bench/sides/stencil.h config.h
	$(bench_nvcc) $(top_srcdir)/bench/sides/native_step_kernels.cu
EXTRA_DIST += bench/sides/loops.f90
EXTRA_DIST += bench/render bench/sides/native_kernels.cu bench/sides/native_step_kernels.cu
CLEANFILES += $(bench_kernels)

bench_davit_bench_SOURCES = bench/main.c
bench_davit_bench_LDADD = $(bench_objects) $(davit_ldadd) $(bench_libs)
bench_davit_bench_DEPENDENCIES = $(bench_objects) libdavit.la

bench_tests_faulty_SOURCES = bench/main.c bench/tests/faulty.c
bench_tests_faulty_CPPFLAGS = $(bench_cppflags)
bench_tests_faulty_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=davit_copy,--wrap=davit_halo_exchange
bench_tests_faulty_LDADD = $(bench_davit_bench_LDADD)
bench_tests_faulty_DEPENDENCIES = $(bench_davit_bench_DEPENDENCIES)
