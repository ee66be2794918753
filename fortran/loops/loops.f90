! What the code that davit-loops writes calls; loop.h says how. None of it is public.
module davit_loops_m
  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_int, c_int64_t, c_intptr_t
  use davit_handles_m, only: davit_stream
  implicit none (type, external)
  private
  public :: davit_loop_begin, davit_loop_has, davit_loop_part, davit_loop_text, davit_loop_run, &
    davit_loop_scalar, davit_loop_array, davit_loop_absent, davit_loop_inner, davit_loop_ends

  integer, parameter, public :: DAVIT_LOOP_INT = c_int, DAVIT_LOOP_INDEX = c_int64_t
  integer(c_int), parameter, public :: DAVIT_LOOP_READ = 1, DAVIT_LOOP_WRITE = 2, &
    DAVIT_LOOP_READ_ON = 3, DAVIT_LOOP_WRITE_ON = 4, DAVIT_LOOP_PRIVATE = 5, DAVIT_LOOP_TYPE = 6, &
    DAVIT_LOOP_SUM = 7, DAVIT_LOOP_MAX = 8, DAVIT_LOOP_MIN = 9

  type, bind(C), public :: davit_loop_site
    integer(c_intptr_t) :: handle = 0
  end type davit_loop_site

  type, bind(C), public :: davit_loop_call
    integer(c_int64_t) :: first(3), last(3), step(3)
    integer(c_intptr_t) :: frame
  end type davit_loop_call

  ! The operands have no intent, and are targets: the kernel writes some of them in a later call.
  interface
    logical(c_bool) function davit_loop_begin(loop, site, version, rank, stream) &
        bind(C, name="davit_fortran_loop_begin")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      type(davit_loop_site), intent(inout), target :: site
      integer(c_int), value, intent(in) :: version, rank
      type(davit_stream), intent(in), optional :: stream
    end function davit_loop_begin

    logical(c_bool) function davit_loop_has(loop, name) bind(C, name="davit_fortran_loop_has")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(in) :: loop
      character(kind=c_char, len=*), intent(in) :: name
    end function davit_loop_has

    logical(c_bool) function davit_loop_part(loop, name, file, line) &
        bind(C, name="davit_fortran_loop_part")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      character(kind=c_char, len=*), intent(in), target :: name, file
      integer(c_int), value, intent(in) :: line
    end function davit_loop_part

    subroutine davit_loop_text(loop, line) bind(C, name="davit_fortran_loop_text")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      character(kind=c_char, len=*), intent(in) :: line
    end subroutine davit_loop_text

    subroutine davit_loop_scalar(loop, role, name, scalar, again) &
        bind(C, name="davit_fortran_loop_scalar")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      integer(c_int), value, intent(in) :: role
      character(kind=c_char, len=*), intent(in), target :: name
      ! allow(missing-intent)
      type(*), target, optional :: scalar(..), again
    end subroutine davit_loop_scalar

    subroutine davit_loop_array(loop, role, name, array, lower, member) &
        bind(C, name="davit_fortran_loop_array")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      integer(c_int), value, intent(in) :: role
      character(kind=c_char, len=*), intent(in), target :: name
      ! allow(missing-intent)
      type(*), target, optional :: array(..)
      integer(c_int64_t), intent(in), optional :: lower(*), member
    end subroutine davit_loop_array

    subroutine davit_loop_absent(loop, role, name, sample, rank) &
        bind(C, name="davit_fortran_loop_absent")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      integer(c_int), value, intent(in) :: role, rank
      character(kind=c_char, len=*), intent(in), target :: name
      ! allow(missing-intent)
      type(*), optional :: sample(..)
    end subroutine davit_loop_absent

    subroutine davit_loop_inner(loop, array, lower) bind(C, name="davit_fortran_loop_inner")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      ! allow(missing-intent)
      type(*) :: array(..)
      integer(c_int64_t), intent(in) :: lower(*)
    end subroutine davit_loop_inner

    subroutine davit_loop_ends(loop, first, last) bind(C, name="davit_fortran_loop_ends")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
      ! allow(missing-intent)
      type(*), target :: first, last
    end subroutine davit_loop_ends

    subroutine davit_loop_run(loop) bind(C, name="davit_fortran_loop_run")
      import
      implicit none (type, external)
      type(davit_loop_call), intent(inout) :: loop
    end subroutine davit_loop_run
  end interface

end module davit_loops_m
