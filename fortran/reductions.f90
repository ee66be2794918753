! Reductions of arrays to totals, which may be a plain variable or lie on the device.
module davit_reductions_m
  use, intrinsic :: iso_c_binding, only: c_double, c_long_long
  use davit_calls_m
  use davit_constants_m, only: DAVIT_LOCATION_RANK
  implicit none (type, external)
  private
  public :: davit_reduce, davit_reduce_along, davit_dot, davit_location, davit_exact_sum

  type, bind(C) :: davit_location
    real(c_double) :: value = 0
    integer(c_long_long) :: index(DAVIT_LOCATION_RANK) = 0
  end type davit_location

  type, bind(C) :: davit_exact_sum
    real(c_double) :: value = 0
    integer(c_long_long), private :: state(71) = 0
  end type davit_exact_sum

  interface
    ! A location counts from 1, as minloc does, or from the lbounds of a davit_view.
    subroutine davit_reduce(result, src, op, stream, stat, errmsg) &
        bind(C, name="davit_fortran_reduce")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: result(..)
      type(*), intent(in), target :: src(..)
      integer(c_int), value, intent(in) :: op
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_reduce

    subroutine davit_reduce_along(result, src, dim, op, stream, stat, errmsg) &
        bind(C, name="davit_fortran_reduce_along")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: result(..)
      type(*), intent(in), target :: src(..)
      integer(c_int), value, intent(in) :: dim, op
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_reduce_along

    subroutine davit_dot(result, a, b, stream, stat, errmsg) bind(C, name="davit_fortran_dot")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: result(..)
      type(*), intent(in), target :: a(..), b(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_dot
  end interface

end module davit_reductions_m
