## Tests of communicators and halos.
EXTRA_DIST += tests/mpi/support.h tests/mpi/atlas.h tests/mpi/grid.h tests/mpi/queued.h \
    tests/mpi/queued_errors.h tests/mpi/queued_late.h tests/mpi/queued_steps.h

c_mpi_tests += tests/mpi/halo
tests_mpi_halo_CPPFLAGS = $(mpi_cppflags)
tests_mpi_halo_LDADD = $(mpi_test_ldadd)

c_mpi_tests += tests/mpi/halo_errors
tests_mpi_halo_errors_CPPFLAGS = $(mpi_cppflags)
tests_mpi_halo_errors_LDADD = $(mpi_test_ldadd)

c_mpi_tests += tests/mpi/halo_random
tests_mpi_halo_random_CPPFLAGS = $(mpi_cppflags)
tests_mpi_halo_random_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/halo_random:ranks=1,2,3,4,8

c_mpi_tests += tests/mpi/halo_grid
tests_mpi_halo_grid_CPPFLAGS = $(mpi_cppflags)
tests_mpi_halo_grid_LDADD = $(mpi_test_ldadd)
EXTRA_tests_mpi_halo_grid_DEPENDENCIES = tests/mpi/libccl_imitation.la
test_options += tests/mpi/halo_grid:ranks=1,3,8

c_mpi_tests += tests/mpi/halo_described
tests_mpi_halo_described_CPPFLAGS = $(mpi_cppflags)
tests_mpi_halo_described_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/halo_described:backends=host tests/mpi/halo_described:ranks=2

c_mpi_tests += tests/mpi/progress
tests_mpi_progress_CPPFLAGS = $(mpi_cppflags)
tests_mpi_progress_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/progress:ranks=2,3

c_mpi_tests += tests/mpi/scale
tests_mpi_scale_CPPFLAGS = $(mpi_cppflags)
tests_mpi_scale_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/scale:backends=check

c_mpi_tests += tests/mpi/fields
tests_mpi_fields_CPPFLAGS = $(mpi_cppflags)
tests_mpi_fields_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/fields:ranks=1,3

c_mpi_tests += tests/mpi/devices
tests_mpi_devices_CPPFLAGS = $(mpi_cppflags)
tests_mpi_devices_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/devices:backends=check tests/mpi/devices:ranks=3

EXTRA_LTLIBRARIES += tests/mpi/libccl_imitation.la
tests_mpi_libccl_imitation_la_SOURCES = tests/mpi/ccl_imitation.c tests/mpi/ccl_imitation.h
tests_mpi_libccl_imitation_la_CPPFLAGS = $(mpi_cppflags)
tests_mpi_libccl_imitation_la_LDFLAGS = -module -avoid-version -rpath /nowhere

c_mpi_tests += tests/mpi/queued
tests_mpi_queued_CPPFLAGS = $(mpi_cppflags)
tests_mpi_queued_LDADD = $(mpi_test_ldadd)
EXTRA_tests_mpi_queued_DEPENDENCIES = tests/mpi/libccl_imitation.la
test_options += tests/mpi/queued:ranks=1,2,3,9

c_mpi_tests += tests/mpi/queued_unthreaded
tests_mpi_queued_unthreaded_SOURCES = tests/mpi/queued.c
tests_mpi_queued_unthreaded_CPPFLAGS = $(mpi_cppflags) -DWITH_THREADS=false
tests_mpi_queued_unthreaded_LDADD = $(mpi_test_ldadd)
EXTRA_tests_mpi_queued_unthreaded_DEPENDENCIES = tests/mpi/libccl_imitation.la
test_options += tests/mpi/queued_unthreaded:ranks=2,3

c_mpi_tests += tests/mpi/graphs
tests_mpi_graphs_CPPFLAGS = $(mpi_cppflags)
tests_mpi_graphs_LDADD = $(mpi_test_ldadd)
EXTRA_tests_mpi_graphs_DEPENDENCIES = tests/mpi/libccl_imitation.la
test_options += tests/mpi/graphs:ranks=1,2,3

c_mpi_tests += tests/mpi/short
tests_mpi_short_CPPFLAGS = $(mpi_cppflags)
tests_mpi_short_LDADD = $(mpi_test_ldadd)
test_options += tests/mpi/short:ranks=1,3
test_options += tests/mpi/short:backends=check,gpu
