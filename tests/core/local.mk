## Tests of the core; tests/local.mk says how to add one.
tests_libsupport_la_SOURCES += tests/support.h
c_tests += tests/core/memory tests/core/mirror tests/core/pool tests/core/settings
script_tests += tests/core/layout.sh
test_options += tests/core/layout.sh:backends=host
c_tests += tests/core/stalls
tests_core_stalls_LDADD = $(unit_test_ldadd)
test_options += tests/core/stalls:backends=check
