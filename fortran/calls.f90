! What the modules share to call C: its kinds, common signatures, texts, and the end of a call.
module davit_calls_m
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit
  use davit_constants_m
  use davit_handles_m
  implicit none (type, external)
  public

  ! Callers hold an info by value. A later release takes new members from its spare words, so that
  ! its size stays.
  integer, parameter :: SPARE_WORDS = 8

  ! A caller's default logicals are wide under -fdefault-integer-8. Each procedure that takes a
  ! typed logical is generic over the two.
  integer, parameter :: NARROW = 4, WIDE = 8

  abstract interface
    integer(c_int) function c_action() bind(C)
      import :: c_int
      implicit none (type, external)
    end function c_action

    integer(c_int) function c_on_handle(handle) bind(C)
      import :: c_int, c_intptr_t
      implicit none (type, external)
      integer(c_intptr_t), value, intent(in) :: handle
    end function c_on_handle

    integer(c_int) function c_on_two_handles(first, second) bind(C)
      import :: c_int, c_intptr_t
      implicit none (type, external)
      integer(c_intptr_t), value, intent(in) :: first, second
    end function c_on_two_handles

    integer(c_int) function c_native_of(native, handle) bind(C)
      import :: c_int, c_intptr_t, c_ptr
      implicit none (type, external)
      type(c_ptr), intent(inout) :: native
      integer(c_intptr_t), value, intent(in) :: handle
    end function c_native_of

    integer(c_int) function c_is_done(done, handle) bind(C)
      import :: c_bool, c_int, c_intptr_t
      implicit none (type, external)
      logical(c_bool), intent(inout) :: done
      integer(c_intptr_t), value, intent(in) :: handle
    end function c_is_done

    type(c_ptr) function c_text() bind(C)
      import :: c_ptr
      implicit none (type, external)
    end function c_text

    type(c_ptr) function c_name_of(constant) bind(C)
      import :: c_int, c_ptr
      implicit none (type, external)
      integer(c_int), value, intent(in) :: constant
    end function c_name_of
  end interface

  procedure(c_text), bind(C, name="davit_last_error") :: c_last_error

  interface
    integer(c_size_t) function c_strlen(text) bind(C, name="strlen")
      import :: c_ptr, c_size_t
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: text
    end function c_strlen

    subroutine abort_job() bind(C, name="davit__fortran_abort_job")
      implicit none (type, external)
    end subroutine abort_job

    ! Sets the error line, for a fault that only Fortran can see.
    integer(c_int) function refuse(procedure, status, cause) bind(C, name="davit__fortran_refuse")
      import :: c_char, c_int
      implicit none (type, external)
      character(kind=c_char, len=*), intent(in) :: procedure, cause
      integer(c_int), value, intent(in) :: status
    end function refuse
  end interface

contains

  ! Ends a call as ALLOCATE ends.
  subroutine finish(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(stat)) stat = status
    if (status == DAVIT_SUCCESS) return
    if (.not. present(stat)) call stop_job()
    if (present(errmsg)) call copy_text(errmsg, c_last_error())
  end subroutine finish

  ! A unit that is closed must not hide the failure.
  ! allow(C181)
  subroutine stop_job() bind(C, name="davit__fortran_stop")
    character(:), allocatable :: line
    integer :: ignored

    call get_text(line, c_last_error())
    flush (output_unit, iostat=ignored)
    write (error_unit, '(a)', iostat=ignored) line
    flush (error_unit, iostat=ignored)
    call abort_job()
    error stop 1
  end subroutine stop_job

  ! The handle stays only if the object does.
  subroutine destroy(c_destroy, handle, stat, errmsg)
    procedure(c_on_handle) :: c_destroy
    integer(c_intptr_t), intent(inout) :: handle
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_destroy(handle)
    if (status /= DAVIT_ERROR_STATE .and. status /= DAVIT_ERROR_ARGUMENT) handle = 0
    call finish(status, stat, errmsg)
  end subroutine destroy

  subroutine ask(c_query, done, handle, stat, errmsg)
    procedure(c_is_done) :: c_query
    logical(NARROW), intent(inout) :: done
    integer(c_intptr_t), intent(in) :: handle
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(c_bool) :: answer
    integer(c_int) :: status

    answer = .false.
    status = c_query(answer, handle)
    if (status == DAVIT_SUCCESS) done = answer
    call finish(status, stat, errmsg)
  end subroutine ask

  ! Texts come from subroutines: gfortran keeps the length of a function's allocatable result in a
  ! static variable, which threads would share.
  subroutine get_text(text, address)
    character(:), allocatable, intent(inout) :: text
    type(c_ptr), intent(in) :: address

    text = repeat(' ', c_strlen(address))
    call copy_text(text, address)
  end subroutine get_text

  subroutine copy_text(text, address)
    character(*), intent(out) :: text
    type(c_ptr), intent(in) :: address
    character(kind=c_char), pointer :: letters(:)
    integer(c_size_t) :: k

    call c_f_pointer(address, letters, [c_strlen(address)])
    text = ''
    do k = 1, min(size(letters, kind=c_size_t), len(text, c_size_t))
      text(k:k) = letters(k)
    end do
  end subroutine copy_text

  pure function terminated(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1) :: terminated

    terminated = trim(text) // c_null_char
  end function terminated

  pure integer(c_intptr_t) function handle_of(stream)
    type(davit_stream), intent(in), optional :: stream

    handle_of = 0
    if (present(stream)) handle_of = stream%handle
  end function handle_of

  pure logical(c_bool) function is_set(flag)
    logical(NARROW), intent(in), optional :: flag

    is_set = .false.
    if (present(flag)) is_set = logical(flag, c_bool)
  end function is_set

  pure integer(c_int) function given_or(given, default)
    integer(c_int), intent(in), optional :: given
    integer(c_int), intent(in) :: default

    given_or = default
    if (present(given)) given_or = given
  end function given_or

end module davit_calls_m
