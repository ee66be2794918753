# DAVIT_CUDA_TOOLKIT: finds nvcc, the toolkit around it and the architectures to compile for.
# HIP's NVIDIA platform needs these too.
AC_DEFUN([DAVIT_CUDA_TOOLKIT], [
AS_CASE([$with_cuda],
  [yes|no|auto], [cuda_path=$PATH
    for dir in $CUDA_HOME $CUDA_PATH /usr/local/cuda /opt/cuda; do
      cuda_path=$cuda_path$PATH_SEPARATOR$dir/bin
    done],
  [cuda_path=$with_cuda/bin])
AS_IF([test -z "$NVCC"], [AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_path])])
AS_IF([test -z "$NVCC"], [why="nvcc was not found; give --with-cuda=DIR or set NVCC"])
DAVIT_STEP([DAVIT_CUDA_DIRECTORIES])
DAVIT_STEP([DAVIT_CUDA_ARCHITECTURES])
])

# Sets cuda_include and cuda_link, which stay empty for a toolkit in the system's directories.
AC_DEFUN([DAVIT_CUDA_DIRECTORIES], [
cuda_include= cuda_link=
cuda_bin=`AS_DIRNAME(["$NVCC"])`
cuda_top=`$NVCC --dryrun --fatbin conftest.cu 2>&1 | sed -n 's/^.. TOP=//p'`
for dir in "$cuda_bin/.." $cuda_top; do
  test -f "$dir/include/cuda_runtime_api.h" || continue
  dir=`cd "$dir" && pwd`
  test "$dir" = /usr && break
  cuda_include="-isystem $dir/include"
  for lib in "$dir/lib64" "$dir/lib"; do
    test -f "$lib/libcudart.so" || continue
    # The stub stands in for the driver at link time only: it must stay out of the run path.
    cuda_link="-L$lib -Wl,-rpath,$lib -L$lib/stubs"
    break
  done
  break
done
])

AC_DEFUN([DAVIT_CUDA_ARCHITECTURES], [
AC_MSG_CHECKING([for CUDA architectures])
cuda_archs= NVCC_ARCH_FLAGS=
AS_CASE([$with_cuda_arch],
  [''|yes], [
    # Code for X.0 runs on every X.y, so one of each generation is enough.
    cuda_known=" `$NVCC --list-gpu-code 2>&AS_MESSAGE_LOG_FD | tr '\n' ' '` "
    for arch in 60 70 75 80 90 100 110 120; do
      AS_CASE([$cuda_known], [*" sm_$arch "*], [cuda_archs="$cuda_archs $arch"])
    done],
  [native], [cuda_archs=`nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
    2>&AS_MESSAGE_LOG_FD | sed -n 's/^\([[0-9]]*\)\.\([[0-9]]\)$/\1\2/p'`],
  [cuda_archs=`echo "$with_cuda_arch" | sed 's/sm_//g; s/\.//g; s/[[,;]]/ /g'`])
cuda_archs=`printf '%s\n' $cuda_archs | sort -n | uniq`
cuda_archs=`echo $cuda_archs`
for arch in $cuda_archs; do
  NVCC_ARCH_FLAGS="$NVCC_ARCH_FLAGS -gencode arch=compute_$arch,code=sm_$arch"
done
# PTX of the newest lets the driver serve cards that come later.
NVCC_ARCH_FLAGS="$NVCC_ARCH_FLAGS -gencode arch=compute_$arch,code=compute_$arch"
AC_MSG_RESULT([${cuda_archs:-none}])

echo '__global__ void probe() {}' >conftest.cu
AS_IF([test -z "$cuda_archs"],
  [why="no CUDA architecture was found; name one with --with-cuda-arch"],
  [AM_RUN_LOG([$NVCC --dryrun --fatbin $NVCC_ARCH_FLAGS conftest.cu])],
  [AS_IF([AM_RUN_LOG([$NVCC --fatbin -arch=sm_$arch $NVCCFLAGS conftest.cu -o conftest.bin])],
    [], [why="$NVCC cannot compile a kernel; if it rejects $CC, set NVCCFLAGS=-ccbin=COMPILER"])],
  [why="$NVCC does not take the architectures $cuda_archs"])
rm -f conftest.cu conftest.bin
])

AC_DEFUN([DAVIT_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [build the CUDA plugin @<:@if found@:>@])],
  [], [AS_IF([test -n "$with_cuda_arch"], [with_cuda=yes], [with_cuda=auto])])
AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [NVIDIA architectures, as in 80,90, or native @<:@every generation that nvcc knows@:>@])])
AC_ARG_VAR([NVCC], [CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [extra flags for NVCC])
AC_ARG_VAR([CUDA_CPPFLAGS], [C preprocessor flags for the CUDA headers])
AC_ARG_VAR([CUDA_LIBS], [linker flags for the CUDA runtime, the driver and NVRTC])

DAVIT_PART_BEGIN([$with_cuda], [--without-cuda])
DAVIT_STEP([DAVIT_CUDA_TOOLKIT])
DAVIT_STEP([
  : "${CUDA_CPPFLAGS:=$cuda_include}"
  CUDA_RUNTIME_LIBS=${CUDA_LIBS:-$cuda_link -lcudart}
  : "${CUDA_LIBS:=$cuda_link -lcudart -lcuda -lnvrtc}"
  AC_MSG_CHECKING([for the CUDA runtime, the driver and NVRTC])
  DAVIT_TRY_C([$CUDA_CPPFLAGS], [$CUDA_LIBS], [
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>], [int n; cudaGetDeviceCount(&n); cuInit(0); nvrtcVersion(&n, &n);],
    [], [why="cudart, cuda and nvrtc do not link; set CUDA_CPPFLAGS and CUDA_LIBS"])
  AC_MSG_RESULT([$davit_links])])
AC_SUBST([CUDA_RUNTIME_LIBS])
AC_SUBST([NVCC_ARCH_FLAGS])
DAVIT_PART_END([cuda], [$with_cuda], [CUDA], [$NVCC, for $cuda_archs])
])
