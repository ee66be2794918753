## Tests of the check back end, and of the library by its means; tests/local.mk says how to add one.
c_tests += tests/check/ipc tests/check/memory tests/check/order tests/check/reports
tests_check_reports_LDADD = $(unit_test_ldadd)
EXTRA_DIST += tests/check/harness.h

c_tests += tests/check/mistakes tests/check/misuse tests/check/sweep tests/check/threads
c_tests += tests/check/variants tests/check/waits
c_tests += tests/check/points tests/check/races
tests_check_races_LDADD = $(unit_test_ldadd)
tests_check_variants_LDADD = $(unit_test_ldadd)
tests_check_sweep_SOURCES = tests/check/sweep.c tests/check/workload.c tests/check/workload.h

test_options += tests/check/*:backends=check
test_options += tests/check/sweep:backends=host,check
test_options += tests/check/misuse:backends=host,check,gpu tests/check/threads:backends=host,check,gpu
