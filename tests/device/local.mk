## Tests of devices and the GPU plugins; tests/local.mk says how to add one.
c_tests +=
