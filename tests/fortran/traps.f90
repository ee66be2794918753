! Reads a device array on the host, in the way that its argument names. traps.sh runs it.
program traps
  use, intrinsic :: iso_fortran_env, only: output_unit
  use davit
  implicit none (type, external)

  real, pointer :: u(:) => null()
  real :: got(2)
  character(16) :: way

  call get_command_argument(1, way)
  call davit_alloc(u, [4], label='trapped', zero=.true.)
  print '(a)', 'before'
  flush (output_unit)
  select case (way)
  case ('element')
    got = u(1)
  case ('expression')
    call davit_copy(got, -u(1:2))
  case ('vector')
    call davit_copy(got, [u([1, 4])])
  case ('explicit')
    call explicit_shape(u(::2))
  case ('contiguous')
    call packed(u(::2))
  case default
    call davit_copy(got, u(::2))
  end select
  print '(a,2f4.1)', 'after', got
  call davit_free(u)
  call davit_finalize()

contains

  subroutine explicit_shape(a)
    real, intent(in) :: a(2)

    call davit_copy(got, a)
  end subroutine explicit_shape

  subroutine packed(a)
    real, intent(in), contiguous :: a(:)

    call davit_copy(got, a)
  end subroutine packed

end program traps
