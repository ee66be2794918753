! Reductions of arrays to one number, which may be a plain variable or lie on the device.
module davit_reductions_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_reduce, davit_dot

  interface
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
