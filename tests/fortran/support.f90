! What the Fortran tests share. A failed expectation is printed, and the test goes on.
module support
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use, intrinsic :: iso_fortran_env, only: compiler_version
  use davit
  implicit none (type, external)
  public
  private :: failures

  ! For the calls under test.
  integer :: stat
  character(400) :: why = ''

  integer :: failures = 0

  interface
    integer(c_int64_t) function heap_live() bind(C, name="davit__heap_live")
      import :: c_int64_t
      implicit none (type, external)
    end function heap_live
  end interface

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (holds) return
    print '(2a)', 'failed: ', what
    failures = failures + 1
  end subroutine expect

  ! The latest call set stat to `status`, and why to a line that holds `words`.
  subroutine expect_error(status, words)
    integer, intent(in) :: status
    character(*), intent(in) :: words

    call expect(stat == status .and. index(why, words) > 0, &
                davit_status_name(status) // ' with "' // words // '"; got ' // &
                davit_status_name(stat) // ': ' // trim(why))
    why = ''
  end subroutine expect_error

  logical function on_backend(name)
    character(*), intent(in) :: name
    character(:), allocatable :: running

    call davit_backend_name(running)
    on_backend = running == name
  end function on_backend

  ! The standard calls an optional argument absent if it is not associated; gfortran passes it on.
  logical function sees_null_arguments()
    sees_null_arguments = index(compiler_version(), 'GCC') > 0
  end function sees_null_arguments

  ! ifx describes a logical to C as an integer, and passes a copy of z%re or z%im.
  logical function is_ifx()
    is_ifx = index(compiler_version(), 'Intel') > 0
  end function is_ifx

  integer function memory_of(address)
    type(c_ptr), intent(in) :: address
    type(davit_pointer_info) :: info

    call davit_pointer_query(info, address)
    memory_of = info%memory
  end function memory_of

  integer(c_size_t) function bytes_of(address)
    type(c_ptr), intent(in) :: address
    type(davit_pointer_info) :: info

    call davit_pointer_query(info, address)
    bytes_of = info%bytes
  end function bytes_of

  subroutine conclude()
    call davit_finalize()
    call expect(heap_live() == 0, 'finalizing leaves no host memory behind')
    if (failures > 0) error stop 1
  end subroutine conclude

end module support
