## Tests of tracing and davit-info; tests/local.mk says how to add one.
noinst_HEADERS += tests/trace/files.h tests/trace/table.h
c_tests += tests/trace/log tests/trace/timeline tests/trace/counters tests/trace/threads
c_tests += tests/trace/profile
c_mpi_tests += tests/trace/profile_ranks
tests_trace_profile_ranks_CPPFLAGS = $(mpi_cppflags)
tests_trace_profile_ranks_LDADD = $(mpi_test_ldadd)
test_options += tests/trace/profile_ranks:backends=check,gpu tests/trace/profile_ranks:ranks=3
tests_trace_profile_LDADD = $(unit_test_ldadd)
check_PROGRAMS += tests/trace/sample
tests_trace_sample_LDADD = $(davit_ldadd)
script_tests += tests/trace/json.sh tests/trace/info.sh tests/trace/settings.sh
test_options += tests/trace/settings.sh:backends=host

## A plugin's range.c, with a test that poses as the profiler.
if HAVE_CUDA
c_tests += tests/trace/profiler_nvtx
endif
if HAVE_HIP
if !HIP_ON_NVIDIA
c_tests += tests/trace/profiler_roctx
endif
endif
test_options += tests/trace/profiler_*:backends=host
tests_trace_profiler_nvtx_SOURCES = tests/trace/profiler.c src/backend/gpu/range.c
tests_trace_profiler_nvtx_CPPFLAGS = $(davit_cuda_so_CPPFLAGS)
tests_trace_profiler_roctx_SOURCES = $(tests_trace_profiler_nvtx_SOURCES)
tests_trace_profiler_roctx_CPPFLAGS = $(davit_hip_so_CPPFLAGS)
tests_trace_profiler_roctx_LDFLAGS = $(AM_LDFLAGS) -export-dynamic
