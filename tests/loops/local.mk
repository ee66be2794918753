## Tests of marked loops. They build their programs as a user would, with the tool and the compiler.
script_tests += tests/loops/features.sh tests/loops/random.sh tests/loops/rtc.sh tests/loops/tool.sh
test_options += tests/loops/tool.sh:backends=check tests/loops/rtc.sh:backends=host \
    tests/loops/random.sh:backends=host,gpu
EXTRA_DIST += tests/loops/common.sh tests/loops/features.F90 tests/loops/legacy.f \
    tests/loops/nests.py tests/loops/numbers.f90 tests/loops/physics.f90 tests/loops/test_tool.py

if HAVE_CMOCKA
if HAVE_CUDA
check_PROGRAMS += tests/module/nvrtc
endif
if HAVE_HIP
if !HIP_ON_NVIDIA
check_PROGRAMS += tests/module/hiprtc
endif
endif
endif
