! Programs that have OpenACC or OpenMP directives.
module davit_interop_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_interop_init, davit_interop_pause, davit_interop_resume, davit_interop_find
  public :: davit_interop_stream

  procedure(c_action), bind(C, name="davit_interop_init") :: c_interop_init
  procedure(c_action), bind(C, name="davit_interop_pause") :: c_interop_pause
  procedure(c_action), bind(C, name="davit_interop_resume") :: c_interop_resume

  interface
    ! The device copy of an array or a section, as a view.
    function davit_interop_find(host, lbounds) result(device) &
        bind(C, name="davit_fortran_interop_find")
      import
      implicit none (type, external)
      type(*), intent(in), target :: host(..)
      type(*), intent(in), optional :: lbounds(:)
      type(davit_view) :: device
    end function davit_interop_find

    integer(c_int) function c_interop_stream(stream, queue) bind(C, name="davit_interop_stream")
      import
      implicit none (type, external)
      type(davit_stream), intent(inout) :: stream
      integer(c_int), value, intent(in) :: queue
    end function c_interop_stream
  end interface

contains

  subroutine davit_interop_init(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_interop_init(), stat, errmsg)
  end subroutine davit_interop_init

  subroutine davit_interop_pause(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_interop_pause(), stat, errmsg)
  end subroutine davit_interop_pause

  subroutine davit_interop_resume(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_interop_resume(), stat, errmsg)
  end subroutine davit_interop_resume

  subroutine davit_interop_stream(stream, queue, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    integer(c_int), intent(in) :: queue
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_interop_stream(stream, queue), stat, errmsg)
  end subroutine davit_interop_stream

end module davit_interop_m
