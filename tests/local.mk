## To add a test, add its name to one list in its directory's local.mk. tests/run then runs it once
## on every usable back end, with DAVIT_BACKEND set, and MPI tests on 1, 2, 3 and 8 ranks.
##
##   c_tests += tests/core/stream            a cmocka program, from tests/core/stream.c
##   plain_tests += tests/core/exit          a C program without cmocka; or plain_mpi_tests
##   script_tests += tests/core/info.sh      a shell script; it gets the variables of config.sh.in
##
##   c_mpi_tests += tests/mpi/halo
##   tests_mpi_halo_CPPFLAGS = $(mpi_cppflags)
##   tests_mpi_halo_LDADD = $(mpi_test_ldadd)
##
##   fortran_tests += tests/fortran/copy     or fortran_mpi_tests, with $(mpi_fortran_ldadd)
##   tests_fortran_copy_SOURCES = tests/fortran/copy.f90      and _FCFLAGS = $(mpi_fcflags)
##   tests_fortran_copy_LDADD = $(fortran_ldadd)
##
## The lists need no conditionals: a test of a part that was not built is reported as skipped.
## A test of dvt_ functions sets its _LDADD to $(unit_test_ldadd). cmocka programs count by case.
## Others exit with 0 to pass and 77 to skip. The last line printed before a skip is its reason.
##
## Options are PATTERN:KEY=VALUES, where PATTERN is a shell pattern and a later option wins:
##
##   test_options += tests/check/*:backends=check       "gpu" stands for cuda,hip
##   test_options += tests/mpi/halo:ranks=2,3
##   test_options += tests/mpi/halo:timeout=600         seconds a run
##   test_options += tests/mpi/halo:DAVIT_TRANSPORT=staged,ipc      one run for each value
##
## To build and run some tests alone, name them or their directories:
##
##   make check TESTS='tests/core/stream tests/copy' DAVIT_TEST_BACKENDS=host
##   DAVIT_BACKEND=check gdb tests/core/stream
##
## Each run leaves its output in tests/logs/. tests/run lists the other variables.

c_tests =
c_mpi_tests =
plain_tests =
plain_mpi_tests =
fortran_tests =
fortran_mpi_tests =
script_tests =
test_options =

script_tests += tests/driver/selection.sh tests/driver/verdicts.sh
test_options += tests/driver/*:backends=host

## Code that the cmocka programs share.
EXTRA_LTLIBRARIES = tests/libsupport.la
tests_libsupport_la_SOURCES =
tests_libsupport_la_LDFLAGS =

LDADD = tests/libsupport.la $(davit_ldadd) $(CMOCKA_LIBS)
unit_test_ldadd = tests/libsupport.la libcore.la $(SYSTEM_LIBS) $(CMOCKA_LIBS)
mpi_test_ldadd = tests/libsupport.la $(mpi_ldadd) $(CMOCKA_LIBS)

## Not check_PROGRAMS, so that make check builds only what it is about to run.
EXTRA_PROGRAMS += tests/driver/probe $(c_tests) $(c_mpi_tests) $(plain_tests) $(fortran_tests) \
    $(fortran_mpi_tests) $(plain_mpi_tests)
tests_driver_probe_LDADD = $(davit_ldadd)

EXTRA_DIST += $(script_tests) tests/run tests/driver/launcher.sh tests/driver/plan.sh \
    tests/driver/job tests/driver/rank tests/driver/verdicts.awk
CLEANFILES += $(EXTRA_PROGRAMS) $(EXTRA_LTLIBRARIES) tests/manifest

tests/manifest: Makefile
	@set -f; list() { kind=$$1; shift; for name; do echo "$$kind $$name"; done; }; { \
	    list probe tests/driver/probe; \
	    list c_mpi $(c_mpi_tests); list fortran_mpi $(fortran_mpi_tests); \
	    list script $(script_tests); list c $(c_tests); list plain $(plain_tests); \
	    list plain_mpi $(plain_mpi_tests); list fortran $(fortran_tests); \
	    list option $(test_options); } >$@

run_tests = $(SHELL) $(top_srcdir)/tests/run

## Scripts run the examples, the tools and check_PROGRAMS.
check-programs: tests/manifest all-am $(check_PROGRAMS)
	@set -f; programs=`$(run_tests) --programs $(TESTS)` && \
	    $(MAKE) $(AM_MAKEFLAGS) test-programs test_programs="$$programs"

test-programs: $(test_programs)
	@:

check-local: check-programs
	@set -f; $(run_tests) $(TESTS)

clean-local:
	rm -rf tests/logs tests/cache tests/installed

.PHONY: check-programs test-programs
