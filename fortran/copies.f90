! Copies.
module davit_copies_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_copy, davit_copy_batch, davit_memcpy

  interface
    ! dst = src, or dst = scale*src, wherever the two live.
    subroutine davit_copy(dst, src, stream, scale, stat, errmsg) bind(C, name="davit_fortran_copy")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), target :: src(..)
      type(davit_stream), intent(in), optional :: stream
      real(c_double), intent(in), optional :: scale
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_copy

    subroutine davit_copy_batch(dst, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_copy_batch")
      import
      implicit none (type, external)
      type(davit_view), intent(in) :: dst(:), src(:)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_copy_batch

    integer(c_int) function c_memcpy(dst, src, bytes, stream) bind(C, name="davit_memcpy")
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: dst, src
      integer(c_size_t), value, intent(in) :: bytes
      integer(c_intptr_t), value, intent(in) :: stream
    end function c_memcpy
  end interface

contains

  subroutine davit_memcpy(dst, src, bytes, stream, stat, errmsg)
    type(c_ptr), intent(in) :: dst, src
    integer(c_size_t), intent(in) :: bytes
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_memcpy(dst, src, bytes, handle_of(stream)), stat, errmsg)
  end subroutine davit_memcpy

end module davit_copies_m
