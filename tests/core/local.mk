## Tests of the core; tests/local.mk says how to add one.
tests_libsupport_la_SOURCES += tests/support.h
c_tests += tests/core/memory tests/core/mirror tests/core/pool tests/core/settings
script_tests += tests/core/layout.sh
test_options += tests/core/layout.sh:backends=host
c_tests += tests/core/stalls
tests_core_stalls_LDADD = $(unit_test_ldadd)
test_options += tests/core/stalls:backends=check
c_tests += tests/core/lifetime tests/core/ranges
tests_core_ranges_LDADD = $(unit_test_ldadd)
test_options += tests/core/ranges:backends=host
c_mpi_tests += tests/core/held
tests_core_held_CPPFLAGS = $(mpi_cppflags)
tests_core_held_LDADD = $(mpi_test_ldadd)
test_options += tests/core/held:ranks=2
fortran_tests += tests/core/order
tests_core_order_SOURCES = tests/core/order.f90
tests_core_order_FCFLAGS = $(fortran_test_flags)
tests_core_order_LDADD = $(fortran_test_ldadd)
$(tests_core_order_OBJECTS): tests/fortran/libsupport.la
