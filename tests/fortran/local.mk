## Tests of the Fortran modules and the heat solver; tests/local.mk says how to add one.

EXTRA_LTLIBRARIES += tests/fortran/libsupport.la
tests_fortran_libsupport_la_SOURCES = tests/fortran/support.f90
tests_fortran_libsupport_la_LDFLAGS =
$(tests_fortran_libsupport_la_OBJECTS): $(davit_module)
fortran_support = $(tests_fortran_libsupport_la_OBJECTS)
## gfortran cannot see that a call which returns has set its pointer's bounds.
fortran_test_flags = $(AM_FCFLAGS:-Wextra=-Wno-maybe-uninitialized)
fortran_test_ldadd = tests/fortran/libsupport.la $(fortran_ldadd)
fortran_mpi_test_ldadd = tests/fortran/libsupport.la $(mpi_fortran_ldadd)

fortran_tests += tests/fortran/bounds
tests_fortran_bounds_SOURCES = tests/fortran/bounds.f90
tests_fortran_bounds_FCFLAGS = $(fortran_test_flags)
tests_fortran_bounds_LDADD = $(fortran_test_ldadd)
$(tests_fortran_bounds_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/copy
tests_fortran_copy_SOURCES = tests/fortran/copy.f90
tests_fortran_copy_FCFLAGS = $(fortran_test_flags)
tests_fortran_copy_LDADD = $(fortran_test_ldadd)
$(tests_fortran_copy_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/kinds
tests_fortran_kinds_SOURCES = tests/fortran/kinds.F90
tests_fortran_kinds_FCFLAGS = $(fortran_test_flags)
tests_fortran_kinds_LDADD = $(fortran_test_ldadd)
$(tests_fortran_kinds_OBJECTS): $(fortran_support) tests/fortran/kind.inc
EXTRA_DIST += tests/fortran/kind.inc

fortran_tests += tests/fortran/launch
tests_fortran_launch_SOURCES = tests/fortran/launch.f90
tests_fortran_launch_FCFLAGS = $(fortran_test_flags)
tests_fortran_launch_LDADD = $(fortran_test_ldadd)
$(tests_fortran_launch_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/memory
tests_fortran_memory_SOURCES = tests/fortran/memory.f90
tests_fortran_memory_FCFLAGS = $(fortran_test_flags)
tests_fortran_memory_LDADD = $(fortran_test_ldadd)
$(tests_fortran_memory_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/mirror
tests_fortran_mirror_SOURCES = tests/fortran/mirror.f90
tests_fortran_mirror_FCFLAGS = $(fortran_test_flags)
tests_fortran_mirror_LDADD = $(fortran_test_ldadd)
$(tests_fortran_mirror_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/ranks
tests_fortran_ranks_SOURCES = tests/fortran/ranks.F90
tests_fortran_ranks_FCFLAGS = $(fortran_test_flags)
tests_fortran_ranks_LDADD = $(fortran_test_ldadd)
$(tests_fortran_ranks_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/runtime
tests_fortran_runtime_SOURCES = tests/fortran/runtime.f90 tests/fortran/from_c.c
tests_fortran_runtime_FCFLAGS = $(fortran_test_flags)
tests_fortran_runtime_LDADD = $(fortran_test_ldadd)
$(tests_fortran_runtime_OBJECTS): $(fortran_support)

## Callers with flags that the library was not built with.
wide_defaults = $(FC_WIDE_REALS) $(FC_WIDE_INTEGERS)

fortran_tests += tests/fortran/wide_reals
tests_fortran_wide_reals_SOURCES = tests/fortran/flags.F90
tests_fortran_wide_reals_FCFLAGS = $(fortran_test_flags) \
    $(FC_WIDE_REALS) -DREALS=64 -DINTEGERS=32
tests_fortran_wide_reals_LDADD = $(fortran_test_ldadd)
$(tests_fortran_wide_reals_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/wide_integers
tests_fortran_wide_integers_SOURCES = tests/fortran/flags.F90
tests_fortran_wide_integers_FCFLAGS = $(fortran_test_flags) \
    $(FC_WIDE_INTEGERS) -DREALS=32 -DINTEGERS=64
tests_fortran_wide_integers_LDADD = $(fortran_test_ldadd)
$(tests_fortran_wide_integers_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/wide_defaults
tests_fortran_wide_defaults_SOURCES = tests/fortran/flags.F90
tests_fortran_wide_defaults_FCFLAGS = $(fortran_test_flags) \
    $(wide_defaults) -DREALS=64 -DINTEGERS=64
tests_fortran_wide_defaults_LDADD = $(fortran_test_ldadd)
$(tests_fortran_wide_defaults_OBJECTS): $(fortran_support)

fortran_tests += tests/fortran/checked
tests_fortran_checked_SOURCES = tests/fortran/flags.F90
tests_fortran_checked_FCFLAGS = $(fortran_test_flags) \
    $(FC_CHECKS) -DREALS=32 -DINTEGERS=32 -DCHECKED
tests_fortran_checked_LDADD = $(fortran_test_ldadd)
$(tests_fortran_checked_OBJECTS): $(fortran_support)

fortran_mpi_tests += tests/fortran/flags_mpi
tests_fortran_flags_mpi_SOURCES = tests/fortran/flags_mpi.f90
tests_fortran_flags_mpi_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS) $(wide_defaults)
tests_fortran_flags_mpi_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_flags_mpi_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/collective
tests_fortran_collective_SOURCES = tests/fortran/collective.f90
tests_fortran_collective_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_collective_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_collective_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/halo
tests_fortran_halo_SOURCES = tests/fortran/halo.f90
tests_fortran_halo_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_halo_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_halo_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/halo_grid
tests_fortran_halo_grid_SOURCES = tests/fortran/halo_grid.f90
tests_fortran_halo_grid_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_halo_grid_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_halo_grid_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/message
tests_fortran_message_SOURCES = tests/fortran/message.f90
tests_fortran_message_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_message_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_message_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/old_mpi
tests_fortran_old_mpi_SOURCES = tests/fortran/old_mpi.f90
tests_fortran_old_mpi_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_old_mpi_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_old_mpi_OBJECTS): $(fortran_support) $(davit_mpi_modules)

fortran_mpi_tests += tests/fortran/plans
tests_fortran_plans_SOURCES = tests/fortran/plans.f90
tests_fortran_plans_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_plans_LDADD = $(fortran_mpi_test_ldadd)
$(tests_fortran_plans_OBJECTS): $(fortran_support) $(davit_mpi_modules)

test_options += tests/fortran/*:ranks=1,3

script_tests += tests/fortran/heat.sh tests/fortran/heat_options.sh tests/fortran/interface.sh \
    tests/fortran/misuse.sh tests/fortran/stop.sh tests/fortran/stop_mpi.sh \
    tests/fortran/traps.sh tests/fortran/water.sh
EXTRA_DIST += tests/fortran/common.sh
test_options += tests/fortran/*.sh:backends=host tests/fortran/heat.sh:backends=host,check,gpu \
    tests/fortran/traps.sh:backends=check tests/fortran/water.sh:backends=host,check,gpu

script_tests += tests/compilers/imitated.sh
EXTRA_DIST += tests/compilers/imitation
test_options += tests/compilers/imitated.sh:backends=host

## The programs that those scripts run.
if HAVE_FORTRAN
check_PROGRAMS += tests/fortran/stop tests/fortran/traps
endif
tests_fortran_stop_SOURCES = tests/fortran/stop.f90
tests_fortran_stop_LDADD = $(fortran_ldadd)
tests_fortran_traps_SOURCES = tests/fortran/traps.f90
tests_fortran_traps_LDADD = $(fortran_ldadd)
$(tests_fortran_stop_OBJECTS) $(tests_fortran_traps_OBJECTS): $(davit_module)

if HAVE_MPI_FORTRAN
check_PROGRAMS += tests/fortran/stop_mpi
endif
tests_fortran_stop_mpi_SOURCES = tests/fortran/stop_mpi.f90
tests_fortran_stop_mpi_FCFLAGS = $(fortran_test_flags) $(MPI_FCFLAGS)
tests_fortran_stop_mpi_LDADD = $(mpi_fortran_ldadd)
$(tests_fortran_stop_mpi_OBJECTS): $(davit_mpi_modules)
