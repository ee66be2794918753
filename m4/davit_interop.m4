# The tools of examples/interop, and the flags of callers that the tests try. The library needs none
# of them, so none can stop configure.

# DAVIT_GCC_OFFLOAD(FLAG, SOURCE): sets offload to the flags with which gfortran compiles for NVIDIA
# cards, if it can. GCC passes its code to ptxas, which takes nothing before sm_75 in CUDA 13.
# The device links no library by itself: pow needs libm, and a loop with two reductions libatomic.
AC_DEFUN([DAVIT_GCC_OFFLOAD], [
for isa in sm_75 sm_70; do
  offload="$1 -foffload=nvptx-none -foffload-options=nvptx-none=-misa=$isa"
  offload="$offload -foffload-options=-lm -foffload-options=-latomic"
  offload="$offload -fcf-protection=none -fno-stack-protector -no-pie"
  DAVIT_TRY_FORTRAN([$offload], [], [$2], [break], [offload=])
done
])

# DAVIT_DIRECTIVES(model, VARIABLE, GCC-FLAG, SOURCE)
# SOURCE passes through the shell, so a sentinel's $ needs a backslash.
# Sets VARIABLE unless the user did, MODEL_BACKENDS and the conditional HAVE_MODEL.
AC_DEFUN([DAVIT_DIRECTIVES], [
AC_ARG_VAR([$2], [Fortran flags with which $1 runs on the GPU, for the examples only])
AC_MSG_CHECKING([for back ends that the $1 examples can run on])
backends= offload=
AS_IF([test "$have_fortran" = no], [],
  [test -n "$$2"], [DAVIT_TRY_FORTRAN([$$2], [], [$4], [backends=host,gpu])],
  [test "$fc_name" = gfortran], [
    AS_IF([test "$have_cuda" = yes], [DAVIT_GCC_OFFLOAD([$3], [$4])])
    AS_IF([test -n "$offload"], [$2=$offload backends=host,cuda], [
      $2="$3 -foffload=disable"
      DAVIT_TRY_FORTRAN([$$2], [], [$4], [backends=host])])])
AC_MSG_RESULT([${backends:-none}])
AS_CASE([$backends], [''], [lacks="$lacks,$1"], [host], [lacks="$lacks,$1-offload"])
AC_SUBST(m4_toupper([$1_BACKENDS]), [$backends])
AM_CONDITIONAL(m4_toupper([HAVE_$1]), [test -n "$backends"])
])

AC_DEFUN([DAVIT_CUBLAS], [
have_cublas=no
AS_IF([test "$have_cuda" = yes], [
  AC_MSG_CHECKING([for cuBLAS, which an example calls])
  DAVIT_TRY_C([$CUDA_CPPFLAGS], [$CUDA_RUNTIME_LIBS -lcublas], [#include <cublas_v2.h>],
    [cublasGetStatusString(CUBLAS_STATUS_SUCCESS);], [have_cublas=yes])
  AC_MSG_RESULT([$have_cublas])])
test $have_cublas = yes || lacks="$lacks,cublas"
AM_CONDITIONAL([HAVE_CUBLAS], [test $have_cublas = yes])
])

# DAVIT_FFT(NAME, WHETHER-TO-LOOK, CPPFLAGS, LIBS, HEADER, CALL)
AC_DEFUN([DAVIT_FFT], [
have_fft=no
AS_IF([test "$2" = yes], [
  AC_MSG_CHECKING([for $1, which an example calls])
  DAVIT_TRY_C([$3], [$4], [#include <$5>], [$6;], [have_fft=yes])
  AC_MSG_RESULT([$have_fft])])
test $have_fft = yes || lacks="$lacks,$1"
AM_CONDITIONAL(m4_toupper([HAVE_$1]), [test $have_fft = yes])
])

# Under any other compiler these stay empty, and their tests skip.
AC_DEFUN([DAVIT_CALLER_FLAGS], [
AS_CASE([$fc_name], [gfortran|flang], [
  AC_SUBST([FC_WIDE_REALS], [-fdefault-real-8])
  AC_SUBST([FC_WIDE_INTEGERS], [-fdefault-integer-8])],
  [ifx], [FC_WIDE_REALS=-r8 FC_WIDE_INTEGERS=-i8])
AS_CASE([$fc_name], [gfortran], [AC_SUBST([FC_CHECKS], [-fcheck=all])])
])

AC_DEFUN([DAVIT_INTEROP], [
DAVIT_CALLER_FLAGS
lacks=
test "$have_cuda" = yes || lacks=,cuda
DAVIT_CUBLAS
DAVIT_FFT([fftw], [yes], [], [-lfftw3 -lm], [fftw3.h], [fftw_cleanup()])
DAVIT_FFT([cufft], [$have_cuda], [$CUDA_CPPFLAGS], [$CUDA_RUNTIME_LIBS -lcufft], [cufft.h],
  [cufftDestroy(0)])
DAVIT_FFT([hipfft], [$have_hip], [$HIP_CPPFLAGS], [$HIP_LIBS -lhipfft], [hipfft/hipfft.h],
  [hipfftDestroy(0)])
# The probes index an array, since -fcheck=bounds then needs a library that the device may lack.
DAVIT_DIRECTIVES([openmp], [OPENMP_TARGET_FCFLAGS], [-fopenmp], [
program probe
  use omp_lib
  logical, target :: on_host(2)
  integer :: i
  read *, i
  !\$omp target data map(on_host) use_device_addr(on_host)
  !\$omp target has_device_addr(on_host)
  on_host(i) = omp_is_initial_device()
  !\$omp end target
  !\$omp end target data
end program])
DAVIT_DIRECTIVES([openacc], [OPENACC_FCFLAGS], [-fopenacc], [
program probe
  use openacc
  logical :: on_host(2)
  integer :: i
  read *, i
  !\$acc parallel copyout(on_host)
  on_host(i) = acc_on_device(acc_device_host)
  !\$acc end parallel
end program])
AC_SUBST([INTEROP_LACKS], [$lacks])
AM_CONDITIONAL([INTEROP_INCOMPLETE], [test -n "$lacks"])
])
