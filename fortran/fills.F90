! Fills.

! gfortran 16 cannot pass a scalar expression to an assumed-rank dummy of C. There, each kind of
! number has a procedure of its own, and any other value comes as an array of one.
#if defined(__GFORTRAN__) && __GNUC__ >= 16
#define BY_TYPE
#endif

#ifdef BY_TYPE
module davit_fill_i1_m
#define ELEMENT integer(c_int8_t)
#define SUFFIX "i1"
#include "fortran/fill.inc"
end module davit_fill_i1_m

module davit_fill_i2_m
#define ELEMENT integer(c_int16_t)
#define SUFFIX "i2"
#include "fortran/fill.inc"
end module davit_fill_i2_m

module davit_fill_i4_m
#define ELEMENT integer(c_int32_t)
#define SUFFIX "i4"
#include "fortran/fill.inc"
end module davit_fill_i4_m

module davit_fill_i8_m
#define ELEMENT integer(c_int64_t)
#define SUFFIX "i8"
#include "fortran/fill.inc"
end module davit_fill_i8_m

module davit_fill_float_m
#define ELEMENT real(c_float)
#define SUFFIX "float"
#include "fortran/fill.inc"
end module davit_fill_float_m

module davit_fill_double_m
#define ELEMENT real(c_double)
#define SUFFIX "double"
#include "fortran/fill.inc"
end module davit_fill_double_m

module davit_fill_cfloat_m
#define ELEMENT complex(c_float_complex)
#define SUFFIX "cfloat"
#include "fortran/fill.inc"
end module davit_fill_cfloat_m

module davit_fill_cdouble_m
#define ELEMENT complex(c_double_complex)
#define SUFFIX "cdouble"
#include "fortran/fill.inc"
end module davit_fill_cdouble_m
#endif

module davit_fills_m
#ifdef BY_TYPE
  use davit_fill_i1_m
  use davit_fill_i2_m
  use davit_fill_i4_m
  use davit_fill_i8_m
  use davit_fill_float_m
  use davit_fill_double_m
  use davit_fill_cfloat_m
  use davit_fill_cdouble_m
#endif
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_fill, davit_fill_bytes, davit_memset

  interface davit_fill
    subroutine fill_any(dst, value, stream, stat, errmsg) bind(C, name="davit_fortran_fill")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
#ifdef BY_TYPE
      type(*), intent(in) :: value(:)
#else
      type(*), intent(in) :: value(..)
#endif
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine fill_any
  end interface davit_fill

  interface
    ! The value is a byte, from 0 to 255.
    subroutine davit_fill_bytes(dst, value, stream, stat, errmsg) &
        bind(C, name="davit_fortran_fill_bytes")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      integer(c_int), value, intent(in) :: value
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_fill_bytes

    subroutine davit_memset(dst, value, bytes, stream, stat, errmsg) &
        bind(C, name="davit_fortran_memset")
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: dst
      integer(c_int), value, intent(in) :: value
      integer(c_size_t), value, intent(in) :: bytes
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_memset
  end interface

end module davit_fills_m
