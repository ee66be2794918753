## Tests of modules, launches and textures; tests/local.mk says how to add one.
module_kernels = $(top_srcdir)/tests/module/kernels
noinst_HEADERS += tests/module/cases.h tests/module/harness.h tests/module/native.h
EXTRA_DIST += tests/module/kernels/dialect.cu tests/module/kernels/native.cu \
    tests/module/kernels/texture.cu tests/module/kernels/totals.cu
c_tests += tests/module/cache tests/module/code tests/module/faults tests/module/launch \
    tests/module/misuse tests/module/reduce tests/module/source tests/module/symbol \
    tests/module/texture tests/module/threads tests/module/units
c_tests += tests/module/arithmetic tests/module/dialect tests/module/value
tests_module_units_LDADD = $(unit_test_ldadd)
test_options += tests/module/units:backends=host tests/module/faults:backends=check

## The dialect goes through every compiler that there is, with or without a GPU to run it on.
module_code = tests/module/dialect.cpu
tests/module/dialect.cpu: tests/module/kernels/dialect.cu $(dialect_headers)
	$(AM_V_GEN)$(CC) -x c -std=c11 -O1 -shared -fPIC -Wl,-Bsymbolic $(include_flags) \
	    $(module_kernels)/dialect.cu -o $@ -lm
tests/module/dialect.fatbin: tests/module/kernels/dialect.cu $(dialect_headers)
	$(AM_V_GEN)$(nvcc_fatbin) $(module_kernels)/dialect.cu -o $@
tests/module/dialect.hsaco: tests/module/kernels/dialect.cu $(dialect_headers)
	$(AM_V_GEN)$(hipcc_genco) $(module_kernels)/dialect.cu -o $@
tests/module/native_cuda.o: tests/module/kernels/native.cu $(dialect_headers) $(pkginclude_HEADERS)
	$(AM_V_GEN)$(nvcc_object) $(module_kernels)/native.cu -o $@
tests/module/native_hip.o: tests/module/kernels/native.cu $(dialect_headers) $(pkginclude_HEADERS)
	$(AM_V_GEN)HIP_PLATFORM=amd $(HIPCC) -c $(HIPCC_ARCH_FLAGS) $(include_flags) $(hipcc_flags) \
	    $(HIPCCFLAGS) -fPIC -fno-exceptions $(module_kernels)/native.cu -o $@
EXTRA_tests_module_code_DEPENDENCIES = $(module_code)
CLEANFILES += tests/module/dialect.cpu tests/module/dialect.fatbin tests/module/dialect.hsaco

if HAVE_CUDA
module_code += tests/module/dialect.fatbin
c_tests += tests/module/nvrtc tests/module/native_nvidia
endif
if HAVE_HIP
if HIP_ON_NVIDIA
module_code += tests/module/dialect.fatbin
else
module_code += tests/module/dialect.hsaco
c_tests += tests/module/hiprtc tests/module/native_amd
endif
endif
test_options += tests/module/*rtc:backends=host tests/module/native_nvidia:backends=cuda \
    tests/module/native_amd:backends=hip

tests_module_nvrtc_SOURCES = tests/module/rtc.c src/backend/gpu/compile.c
tests_module_nvrtc_CPPFLAGS = $(davit_cuda_so_CPPFLAGS)
tests_module_nvrtc_LDFLAGS = $(AM_LDFLAGS) -Wl,--as-needed,--disable-new-dtags
tests_module_nvrtc_LDADD = $(unit_test_ldadd) $(CUDA_LIBS)
tests_module_hiprtc_SOURCES = tests/module/rtc.c src/backend/gpu/compile.c
tests_module_hiprtc_CPPFLAGS = $(davit_hip_so_CPPFLAGS)
tests_module_hiprtc_LDADD = $(unit_test_ldadd) $(HIP_LIBS)

tests_module_native_nvidia_SOURCES = tests/module/native.c
tests_module_native_nvidia_LDADD = tests/module/native_cuda.o $(LDADD) $(CUDA_RUNTIME_LIBS)
tests_module_native_amd_SOURCES = tests/module/native.c
tests_module_native_amd_LDADD = tests/module/native_hip.o $(LDADD) $(HIP_LIBS)
