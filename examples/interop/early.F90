! A solver whose directives run before Davit has started. Build it as loop.F90.
program early
  use davit
  implicit none (type, external)

  integer, parameter :: n = 1000
  integer :: u(n), total

  u = 0
  !$omp target enter data map(to: u)
  !$acc enter data copyin(u)
  call increase()

  ! On the host back end this moves the directives to the CPU, where the host's copy counts.
  !$omp target update from(u)
  !$acc update self(u)
  call davit_device_set(0)
  call davit_interop_init()

  call increase()
  call davit_fill(u(1:10), 7)
  call increase()
  call davit_reduce(total, u, DAVIT_OP_SUM)
  !$omp target exit data map(delete: u)
  !$acc exit data delete(u)

  call davit_finalize()
  if (total /= 10*8 + (n - 10)*3) error stop 'the sum is wrong'
  print '(a)', 'The directives went on after Davit had started'

contains

  subroutine increase()
    integer :: i

    !$omp target teams distribute parallel do simd
    !$acc parallel loop present(u)
    do i = 1, n
      u(i) = u(i) + 1
    end do
  end subroutine increase

end program early
