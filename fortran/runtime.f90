! Starting and stopping the library, its settings, and its error texts.
module davit_runtime_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_version, davit_init, davit_finalize, davit_backend_name
  public :: davit_setting_set, davit_setting_get, davit_status_name, davit_last_error

  procedure(c_text), bind(C, name="davit_version") :: c_version
  procedure(c_action), bind(C, name="davit_init") :: c_init
  procedure(c_action), bind(C, name="davit_finalize") :: c_finalize
  procedure(c_name_of), bind(C, name="davit_status_name") :: c_status_name

  interface
    integer(c_int) function c_backend_name(name) bind(C, name="davit_backend_name")
      import
      implicit none (type, external)
      type(c_ptr), intent(out) :: name
    end function c_backend_name

    integer(c_int) function c_setting_set(name, value) bind(C, name="davit_setting_set")
      import
      implicit none (type, external)
      character(kind=c_char), intent(in) :: name(*)
      character(kind=c_char), intent(in), optional :: value(*)
    end function c_setting_set

    integer(c_int) function c_setting_get(value, size, name) bind(C, name="davit_setting_get")
      import
      implicit none (type, external)
      character(kind=c_char), intent(out) :: value(*)
      integer(c_size_t), value, intent(in) :: size
      character(kind=c_char), intent(in) :: name(*)
    end function c_setting_get
  end interface

contains

  function davit_version() result(version)
    character(:), allocatable :: version

    call get_text(version, c_version())
  end function davit_version

  function davit_status_name(status) result(name)
    integer(c_int), intent(in) :: status
    character(:), allocatable :: name

    call get_text(name, c_status_name(status))
  end function davit_status_name

  function davit_last_error() result(line)
    character(:), allocatable :: line

    call get_text(line, c_last_error())
  end function davit_last_error

  subroutine davit_init(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_init(), stat, errmsg)
  end subroutine davit_init

  subroutine davit_finalize(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_finalize(), stat, errmsg)
  end subroutine davit_finalize

  subroutine davit_backend_name(name, stat, errmsg)
    character(:), allocatable, intent(inout) :: name
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: text
    integer(c_int) :: status

    status = c_backend_name(text)
    if (status == DAVIT_SUCCESS) call get_text(name, text)
    call finish(status, stat, errmsg)
  end subroutine davit_backend_name

  ! Without a value, the setting follows its variable again.
  subroutine davit_setting_set(name, value, stat, errmsg)
    character(*), intent(in) :: name
    character(*), intent(in), optional :: value
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(value)) then
      call finish(c_setting_set(terminated(name), terminated(value)), stat, errmsg)
    else
      call finish(c_setting_set(terminated(name)), stat, errmsg)
    end if
  end subroutine davit_setting_set

  subroutine davit_setting_get(value, name, stat, errmsg)
    character(:), allocatable, intent(inout) :: value
    character(*), intent(in) :: name
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: buffer
    integer(c_int) :: status

    buffer = repeat(' ', 256)
    do
      status = c_setting_get(buffer, len(buffer, c_size_t), terminated(name))
      if (status /= DAVIT_ERROR_TRUNCATED) exit
      buffer = repeat(' ', 2*len(buffer, c_size_t))
    end do
    if (status == DAVIT_SUCCESS) value = buffer(:index(buffer, c_null_char) - 1)
    call finish(status, stat, errmsg)
  end subroutine davit_setting_get

end module davit_runtime_m
