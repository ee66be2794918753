## Tests of the check back end; tests/local.mk says how to add one.
c_tests +=
test_options += tests/check/*:backends=check
