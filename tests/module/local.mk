## Tests of modules and launches; tests/local.mk says how to add one.
c_tests +=
