! Davit's calls and OpenACC's asynchronous loops on one queue.
!
! gfortran -fopenacc $OFFLOAD queue.F90 $(pkg-config --cflags --libs davit-fortran)
!
! docs/interop.md gives the flags in $OFFLOAD.
program shared_queue
  use davit
  implicit none (type, external)

  integer, parameter :: n = 1000000, steps = 100, queue = 1
  integer, allocatable :: u(:), next(:)
  type(davit_stream) :: stream
  integer :: step, i

  call davit_interop_init()
  call davit_interop_stream(stream, queue)
  allocate (u(n), next(n), source=0)

  ! The host waits for none of the steps, and each needs the one before.
  !$acc data copy(u) create(next)
  do step = 1, steps
    !$acc parallel loop present(u, next) async(queue)
    do i = 1, n
      next(i) = u(i) + 1
    end do
    call davit_copy(u, next, stream=stream)
  end do
  !$acc wait(queue)
  !$acc end data

  call davit_stream_destroy(stream)
  call davit_finalize()
  if (any(u /= steps)) error stop 'steps were lost'
  deallocate (u, next)
  print '(a)', 'Every step counted'
end program shared_queue
