## Tests of devices and the GPU plugins; tests/local.mk says how to add one.
noinst_HEADERS += tests/device/work.h
c_tests += tests/device/device tests/device/stream tests/device/event tests/device/ordering
c_tests += tests/device/current tests/device/deferred tests/device/following tests/device/threads

c_tests += tests/device/sticky
test_options += tests/device/sticky:backends=gpu

c_tests += tests/device/no_device
test_options += tests/device/no_device:backends=host
if HIP_ON_NVIDIA
tests_device_no_device_CPPFLAGS = $(AM_CPPFLAGS) -DHIP_ON_NVIDIA=1
else
tests_device_no_device_CPPFLAGS = $(AM_CPPFLAGS)
endif

c_tests += tests/device/image
test_options += tests/device/image:backends=host
tests_device_image_SOURCES = tests/device/image.c src/backend/gpu/image.c

if HAVE_CUDA
c_tests += tests/device/interop tests/device/contexts
endif
test_options += tests/device/interop:backends=gpu tests/device/contexts:backends=host
tests_device_interop_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_device_interop_LDADD = $(LDADD) $(CUDA_RUNTIME_LIBS)
tests_device_contexts_SOURCES = tests/device/contexts.c src/backend/gpu/context.c \
    src/backend/gpu/device.c
tests_device_contexts_CPPFLAGS = $(davit_cuda_so_CPPFLAGS)

if HAVE_CUDA
c_tests += tests/device/compiler_cuda
endif
if HAVE_HIP
if !HIP_ON_NVIDIA
c_tests += tests/device/compiler_hip tests/device/rocm
endif
endif
test_options += tests/device/compiler_*:backends=host
tests_device_compiler_cuda_SOURCES = tests/device/compiler.c src/backend/gpu/compile.c \
    src/backend/gpu/image.c
tests_device_compiler_cuda_CPPFLAGS = $(davit_cuda_so_CPPFLAGS)
tests_device_compiler_cuda_LDADD = $(LDADD) $(CUDA_RUNTIME_LIBS) -lnvrtc
tests_device_compiler_cuda_LDFLAGS = $(AM_LDFLAGS) -Wl,--disable-new-dtags
tests_device_compiler_hip_SOURCES = $(tests_device_compiler_cuda_SOURCES)
tests_device_compiler_hip_CPPFLAGS = $(davit_hip_so_CPPFLAGS)
tests_device_compiler_hip_LDADD = $(LDADD) $(HIP_LIBS)

test_options += tests/device/rocm:backends=host
tests_device_rocm_SOURCES = tests/device/rocm.c src/backend/gpu/context.c \
    src/backend/gpu/device.c src/backend/gpu/memory.c
tests_device_rocm_CPPFLAGS = $(davit_hip_so_CPPFLAGS)
tests_device_rocm_LDADD = $(LDADD) $(HIP_LIBS)
