## Tests of copies and fills; tests/local.mk says how to add one.
c_tests += tests/copy/apart tests/copy/combine tests/copy/copy tests/copy/faults tests/copy/kernels \
    tests/copy/plan tests/copy/property tests/copy/threads tests/copy/upload tests/copy/view
tests_libsupport_la_SOURCES += tests/copy/views.h
test_options += tests/copy/apart:backends=check,gpu
tests_copy_plan_LDADD = $(unit_test_ldadd)
test_options += tests/copy/plan:backends=host tests/copy/view:backends=host
test_options += tests/copy/faults:backends=check tests/copy/upload:backends=check,gpu

random_case_sources = tests/copy/arena.c tests/copy/model.c tests/copy/model.h \
    tests/copy/random_combines.c tests/copy/random_copies.c tests/copy/random_totals.c \
    tests/copy/exact.h
tests_copy_property_SOURCES = tests/copy/property.c $(random_case_sources)
tests_copy_property_LDADD = $(LDADD) -lm
tests_copy_kernels_SOURCES = tests/copy/kernels.c $(random_case_sources)
tests_copy_kernels_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing
tests_copy_kernels_LDADD = $(unit_test_ldadd) -lm
test_options += tests/copy/kernels:backends=host
