## The two GPU plugins, from the same $(plugin_sources) and $(kernel_sources).
##
## They are linked without libtool, so that they are shared objects even with --disable-shared.

plugin_sources =
kernel_sources =

plugin_map = $(top_srcdir)/build-aux/plugin.map
plugin_cflags = $(library_cflags) -fPIC
## RPATH, unlike RUNPATH, also serves NVRTC when it opens its own library of built-ins.
plugin_link = $(CCLD) $(plugin_cflags) $(CFLAGS) -shared -Wl,--as-needed,--disable-new-dtags \
    -Wl,--version-script=$(plugin_map) $(LDFLAGS) -o $@

pluginexecdir = $(plugindir)
pluginexec_PROGRAMS =
if HAVE_CUDA
pluginexec_PROGRAMS += davit-cuda.so
endif
if HAVE_HIP
pluginexec_PROGRAMS += davit-hip.so
endif

davit_cuda_so_SOURCES = $(plugin_sources)
nodist_davit_cuda_so_SOURCES = kernels/nvidia_image.c
davit_cuda_so_CPPFLAGS = $(AM_CPPFLAGS) -DDAVIT_PLUGIN_CUDA $(CUDA_CPPFLAGS)
davit_cuda_so_CFLAGS = $(plugin_cflags)
davit_cuda_so_LDADD = $(CUDA_LIBS) $(SYSTEM_LIBS)
davit_cuda_so_DEPENDENCIES = $(plugin_map)
davit_cuda_so_LINK = $(plugin_link)

davit_hip_so_SOURCES = $(plugin_sources)
if HIP_ON_NVIDIA
nodist_davit_hip_so_SOURCES = kernels/nvidia_image.c
else
nodist_davit_hip_so_SOURCES = kernels/amd_image.c
endif
davit_hip_so_CPPFLAGS = $(AM_CPPFLAGS) -DDAVIT_PLUGIN_HIP $(HIP_CPPFLAGS)
davit_hip_so_CFLAGS = $(plugin_cflags)
davit_hip_so_LDADD = $(HIP_LIBS) $(SYSTEM_LIBS)
davit_hip_so_DEPENDENCIES = $(plugin_map)
davit_hip_so_LINK = $(plugin_link)

## Compilers of device code, also for tests and benchmarks. Without fused multiply-add, results
## have the same bits on every back end.
nvcc_flags = -std=c++17 -O3 --fmad=false
hipcc_flags = -std=c++17 -O3 -ffp-contract=off -Wall -Wextra -Wshadow
if WERROR
nvcc_flags += --Werror all-warnings
hipcc_flags += -Werror
endif
nvcc_fatbin = $(NVCC) --fatbin $(NVCC_ARCH_FLAGS) $(include_flags) $(nvcc_flags) $(NVCCFLAGS)
## Without exceptions and guarded statics an object needs no C++ library, so its link stays C.
nvcc_object = $(NVCC) -c $(NVCC_ARCH_FLAGS) $(include_flags) $(nvcc_flags) $(NVCCFLAGS) \
    -Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics
hipcc_genco = HIP_PLATFORM=amd $(HIPCC) --genco $(HIPCC_ARCH_FLAGS) $(include_flags) \
    $(hipcc_flags) $(HIPCCFLAGS)

kernel_main = $(top_srcdir)/kernels/kernels.cu
kernels/nvidia.fatbin: $(kernel_sources) config.h
	$(AM_V_GEN)$(MKDIR_P) kernels && $(nvcc_fatbin) $(kernel_main) -o $@
kernels/amd.hsaco: $(kernel_sources) config.h
	$(AM_V_GEN)$(MKDIR_P) kernels && $(hipcc_genco) $(kernel_main) -o $@
kernels/nvidia_image.c: kernels/nvidia.fatbin $(embed_script)
	$(embed) dvt_kernel_image kernels/nvidia.fatbin $@
kernels/amd_image.c: kernels/amd.hsaco $(embed_script)
	$(embed) dvt_kernel_image kernels/amd.hsaco $@

EXTRA_DIST += $(kernel_sources)
CLEANFILES += kernels/nvidia.fatbin kernels/amd.hsaco kernels/nvidia_image.c kernels/amd_image.c

## Programs in the build tree find the plugins beside the uninstalled library.
all-local: libdavit.la $(pluginexec_PROGRAMS)
	@rm -f .libs/davit-cuda.so .libs/davit-hip.so
	@list='$(pluginexec_PROGRAMS)'; for p in $$list; do $(LN_S) ../$$p .libs/$$p || exit; done
