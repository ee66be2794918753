## Tests of the check back end, and of the library by its means; tests/local.mk says how to add one.
c_tests += tests/check/ipc tests/check/memory tests/check/order tests/check/reports
EXTRA_DIST += tests/check/harness.h
tests_check_reports_LDADD = $(unit_test_ldadd)
test_options += tests/check/*:backends=check
