AC_DEFUN([DAVIT_HIP_AMD], [
AS_CASE([$with_hip],
  [yes|auto], [hip_path=$PATH
    for dir in $ROCM_PATH $HIP_PATH /opt/rocm; do
      hip_path=$hip_path$PATH_SEPARATOR$dir/bin
    done],
  [hip_path=$with_hip/bin])
AS_IF([test -z "$HIPCC"], [AC_PATH_PROG([HIPCC], [hipcc], [], [$hip_path])])
AS_IF([test -z "$HIPCC"], [why="hipcc was not found; give --with-hip=DIR or set HIPCC"])
DAVIT_STEP([
  hip_include= hip_link=
  hip_bin=`AS_DIRNAME(["$HIPCC"])`
  for dir in "$hip_bin/.." $ROCM_PATH /opt/rocm; do
    test -f "$dir/include/hip/hip_runtime_api.h" || continue
    dir=`cd "$dir" && pwd`
    test "$dir" = /usr || hip_include="-isystem $dir/include" hip_link="-L$dir/lib -Wl,-rpath,$dir/lib"
    break
  done
  HIP_CPPFLAGS="-D__HIP_PLATFORM_AMD__ ${HIP_CPPFLAGS:-$hip_include}"
  : "${HIP_LIBS:=$hip_link -lamdhip64}"
  # hipRTC left the runtime library in later releases.
  DAVIT_TRY_C([], [$HIP_LIBS -lhiprtc], [], [], [HIP_LIBS="$HIP_LIBS -lhiprtc"])
  hip_rtc_header=hip/hiprtc.h hip_rtc_call=hiprtcVersion
  DAVIT_HIP_RUNTIME])
DAVIT_STEP([DAVIT_HIP_HSA])
DAVIT_STEP([DAVIT_HIP_ARCHITECTURES])
hip_details="$HIPCC, for$hip_archs"
])

# Only HSA knows which GPU holds the memory of an OpenMP runtime.
AC_DEFUN([DAVIT_HIP_HSA], [
AC_MSG_CHECKING([for the HSA runtime])
HIP_LIBS="$HIP_LIBS -lhsa-runtime64"
DAVIT_TRY_C([$HIP_CPPFLAGS], [$HIP_LIBS], [
#include <hsa/hsa_ext_amd.h>], [hsa_amd_pointer_info_t info; hsa_amd_pointer_info(&info, &info, 0, 0, 0);],
  [], [why="the HSA runtime of ROCm was not found; install hsa-rocr-dev or libhsa-runtime-dev, or set HIP_CPPFLAGS and HIP_LIBS"])
AC_MSG_RESULT([$davit_links])
])

AC_DEFUN([DAVIT_HIP_ARCHITECTURES], [
AC_MSG_CHECKING([for AMD architectures])
printf '#include <hip/hip_runtime.h>\n__global__ void probe() {}\n' >conftest.cu
AS_CASE([$with_hip_arch],
  [''|yes], [hip_demanded=no hip_wanted="gfx906 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201"],
  [hip_demanded=yes hip_wanted=`echo "$with_hip_arch" | tr ',;' '  '`])
hip_archs= HIPCC_ARCH_FLAGS=
for arch in $hip_wanted; do
  # A dry run: some versions report an unknown target there and still succeed.
  HIP_PLATFORM=amd $HIPCC --genco --offload-arch=$arch '-@%:@@%:@@%:@' conftest.cu >conftest.out 2>&1 ||
    echo "error: $HIPCC failed for $arch" >>conftest.out
  AS_IF([grep 'error: ' conftest.out >&AS_MESSAGE_LOG_FD],
    [test $hip_demanded = no || why="$HIPCC does not take the architecture $arch"],
    [hip_archs="$hip_archs $arch" hip_last=--offload-arch=$arch
     HIPCC_ARCH_FLAGS="$HIPCC_ARCH_FLAGS $hip_last"])
done
AC_MSG_RESULT([${hip_archs:-none}])
DAVIT_STEP([
  AS_IF([test -n "$hip_archs" &&
      AM_RUN_LOG([HIP_PLATFORM=amd $HIPCC --genco $hip_last $HIPCCFLAGS conftest.cu -o conftest.bin])],
    [], [why="$HIPCC cannot compile a kernel; are the ROCm device libraries installed?"])])
rm -f conftest.cu conftest.bin conftest.out
])

# On this platform HIP is a set of headers over CUDA, so nvcc and NVRTC compile the kernels.
AC_DEFUN([DAVIT_HIP_NVIDIA], [
AS_IF([test "$have_cuda" = no], [DAVIT_CUDA_TOOLKIT])
DAVIT_STEP([
  AS_CASE([$with_hip], [yes|auto], [hip_include=], [hip_include="-isystem $with_hip/include"])
  HIP_CPPFLAGS="-D__HIP_PLATFORM_NVIDIA__ ${HIP_CPPFLAGS:-$hip_include} $cuda_include"
  HIP_LIBS="${HIP_LIBS:--lcudart -lcuda} $cuda_link -lnvrtc"
  hip_rtc_header=nvrtc.h hip_rtc_call=nvrtcVersion
  DAVIT_HIP_RUNTIME])
hip_details="NVIDIA platform, $NVCC, for $cuda_archs"
])

AC_DEFUN([DAVIT_HIP_RUNTIME], [
AC_MSG_CHECKING([for the HIP runtime and its run-time compiler])
DAVIT_TRY_C([$HIP_CPPFLAGS], [$HIP_LIBS], [
#include <hip/hip_runtime_api.h>
#include <$hip_rtc_header>], [int n; hipGetDeviceCount(&n); $hip_rtc_call(&n, &n);],
  [], [why="a C program does not link with HIP; set HIP_CPPFLAGS and HIP_LIBS"])
AC_MSG_RESULT([$davit_links])
])

AC_DEFUN([DAVIT_HIP], [
AC_ARG_WITH([hip],
  [AS_HELP_STRING([--with-hip@<:@=DIR@:>@], [build the HIP plugin @<:@if found@:>@])],
  [], [AS_IF([test -n "$with_hip_platform$with_hip_arch"], [with_hip=yes], [with_hip=auto])])
AC_ARG_WITH([hip-arch],
  [AS_HELP_STRING([--with-hip-arch=LIST],
    [AMD architectures, as in gfx90a,gfx942 @<:@the common ones that hipcc knows@:>@])])
AC_ARG_WITH([hip-platform],
  [AS_HELP_STRING([--with-hip-platform=amd|nvidia], [the cards that HIP runs on @<:@amd@:>@])],
  [], [with_hip_platform=amd])
AC_ARG_VAR([HIPCC], [HIP compiler])
AC_ARG_VAR([HIPCCFLAGS], [extra flags for HIPCC])
AC_ARG_VAR([HIP_CPPFLAGS], [C preprocessor flags for the HIP headers])
AC_ARG_VAR([HIP_LIBS], [linker flags for the HIP runtime])

DAVIT_PART_BEGIN([$with_hip], [--without-hip])
DAVIT_STEP([AS_CASE([$with_hip_platform],
  [amd], [DAVIT_HIP_AMD],
  [nvidia], [DAVIT_HIP_NVIDIA],
  [AC_MSG_ERROR([--with-hip-platform takes amd or nvidia, not '$with_hip_platform'])])])
AC_SUBST([HIPCC_ARCH_FLAGS])
DAVIT_PART_END([hip], [$with_hip], [HIP], [$hip_details])
AM_CONDITIONAL([HIP_ON_NVIDIA], [test "$with_hip_platform" = nvidia])
])
