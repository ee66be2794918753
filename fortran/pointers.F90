! The procedures that set a pointer: one module for each type, which serves every rank.
! configure defines DAVIT_NO_LONG_DOUBLE where c_long_double is not a kind of its own.

module davit_i1_m
#define ELEMENT integer(c_int8_t)
#define SUFFIX "i1"
#include "fortran/pointer.inc"
end module davit_i1_m

module davit_i2_m
#define ELEMENT integer(c_int16_t)
#define SUFFIX "i2"
#include "fortran/pointer.inc"
end module davit_i2_m

module davit_i4_m
#define ELEMENT integer(c_int32_t)
#define SUFFIX "i4"
#include "fortran/pointer.inc"
end module davit_i4_m

module davit_i8_m
#define ELEMENT integer(c_int64_t)
#define SUFFIX "i8"
#include "fortran/pointer.inc"
end module davit_i8_m

module davit_float_m
#define ELEMENT real(c_float)
#define SUFFIX "float"
#include "fortran/pointer.inc"
end module davit_float_m

module davit_double_m
#define ELEMENT real(c_double)
#define SUFFIX "double"
#include "fortran/pointer.inc"
end module davit_double_m

#ifndef DAVIT_NO_LONG_DOUBLE
module davit_long_m
#define ELEMENT real(c_long_double)
#define SUFFIX "long"
#include "fortran/pointer.inc"
end module davit_long_m
#endif

module davit_cfloat_m
#define ELEMENT complex(c_float_complex)
#define SUFFIX "cfloat"
#include "fortran/pointer.inc"
end module davit_cfloat_m

module davit_cdouble_m
#define ELEMENT complex(c_double_complex)
#define SUFFIX "cdouble"
#include "fortran/pointer.inc"
end module davit_cdouble_m

#ifndef DAVIT_NO_LONG_DOUBLE
module davit_clong_m
#define ELEMENT complex(c_long_double_complex)
#define SUFFIX "clong"
#include "fortran/pointer.inc"
end module davit_clong_m
#endif

module davit_l1_m
#define ELEMENT logical(c_bool)
#define SUFFIX "l1"
#include "fortran/pointer.inc"
end module davit_l1_m

module davit_l2_m
#define ELEMENT logical(2)
#define SUFFIX "l2"
#include "fortran/pointer.inc"
end module davit_l2_m

module davit_l4_m
#define ELEMENT logical(4)
#define SUFFIX "l4"
#include "fortran/pointer.inc"
end module davit_l4_m

module davit_l8_m
#define ELEMENT logical(8)
#define SUFFIX "l8"
#include "fortran/pointer.inc"
end module davit_l8_m

! A wider logical in a bind(C) interface is an extension, for which gfortran would refuse users'
! code under -std=f2018. So there they go through wrappers, which is safe: pointers are not copied.
#ifdef __GFORTRAN__
module davit_l2_wrapped_m
#define ELEMENT logical(2)
#define WRAPPED davit_l2_m
#include "fortran/pointer.inc"
end module davit_l2_wrapped_m

module davit_l4_wrapped_m
#define ELEMENT logical(4)
#define WRAPPED davit_l4_m
#include "fortran/pointer.inc"
end module davit_l4_wrapped_m

module davit_l8_wrapped_m
#define ELEMENT logical(8)
#define WRAPPED davit_l8_m
#include "fortran/pointer.inc"
end module davit_l8_wrapped_m
#endif

module davit_pointers_m
  use davit_i1_m
  use davit_i2_m
  use davit_i4_m
  use davit_i8_m
  use davit_float_m
  use davit_double_m
  use davit_cfloat_m
  use davit_cdouble_m
#ifndef DAVIT_NO_LONG_DOUBLE
  use davit_long_m
  use davit_clong_m
#endif
  use davit_l1_m
#ifdef __GFORTRAN__
  use davit_l2_wrapped_m
  use davit_l4_wrapped_m
  use davit_l8_wrapped_m
#else
  use davit_l2_m
  use davit_l4_m
  use davit_l8_m
#endif
  implicit none (type, external)
  public
end module davit_pointers_m
