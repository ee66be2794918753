## Tests of copies and fills; tests/local.mk says how to add one.
c_tests +=
