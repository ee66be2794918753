! Davit's copies and OpenACC's asynchronous loops on one queue, on an NVIDIA card.
!
! gfortran -fopenacc $OFFLOAD queue.F90 $(pkg-config --cflags --libs davit-fortran)
program shared_queue
  use, intrinsic :: iso_c_binding, only: c_associated, c_int, c_ptr
  use openacc, only: acc_wait_all_async
  use davit
  implicit none (type, external)

  interface
    ! GCC's module openacc does not declare this.
    type(c_ptr) function acc_get_cuda_stream(queue) bind(C)
      import :: c_int, c_ptr
      implicit none (type, external)
      integer(c_int), value, intent(in) :: queue
    end function acc_get_cuda_stream
  end interface

  integer, parameter :: n = 4000000, steps = 100, queue = 1
  integer, pointer, contiguous :: u(:) => null(), next(:) => null()   ! on the device
  type(davit_stream) :: stream
  type(c_ptr) :: native
  integer :: step, least, most
  logical :: on_gpu

  call share_device(on_gpu)
  if (.not. on_gpu) error stop 'this needs a GPU'

  ! GCC has no stream for a queue until something is put on it.
  call acc_wait_all_async(queue)
  native = acc_get_cuda_stream(queue)
  if (.not. c_associated(native)) error stop 'the queue has no CUDA stream'
  call davit_stream_adopt(stream, native)
  call davit_alloc(u, [n], zero=.true.)
  call davit_alloc(next, [n], zero=.true.)

  ! The host waits for none of this. Each step needs the one before.
  do step = 1, steps
    call increase(next, u)
    call davit_copy(u, next, stream=stream)
  end do
  call davit_stream_sync(stream)

  call davit_reduce(least, u, DAVIT_OP_MIN)
  call davit_reduce(most, u, DAVIT_OP_MAX)
  call davit_stream_destroy(stream)
  call davit_free(next)
  call davit_free(u)
  call davit_finalize()
  if (least /= steps .or. most /= steps) error stop 'steps were lost'
  print '(a)', 'Every step counted, on the GPU'

contains

  subroutine increase(b, a)
    integer, intent(out) :: b(n)
    integer, intent(in) :: a(n)
    integer :: i

    !$acc parallel loop deviceptr(a, b) async(queue)
    do i = 1, n
      b(i) = a(i) + 1
    end do
  end subroutine increase

#include "share_device.inc"
end program shared_queue
