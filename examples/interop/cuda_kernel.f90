! A kernel from the program's own .cu file, on Davit's arrays and stream.
!
! nvcc -arch=native -c axpy.cu
! gfortran cuda_kernel.f90 axpy.o $(pkg-config --cflags --libs davit-fortran) \
!   -L$CUDA_HOME/lib64 -lcudart -lstdc++
program cuda_kernel
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_ptr
  use davit
  implicit none (type, external)

  interface
    integer(c_int) function queue_axpy(y, a, x, n, stream) bind(C)
      import :: c_double, c_int, c_ptr
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: y, x, stream
      real(c_double), value, intent(in) :: a
      integer(c_int), value, intent(in) :: n
    end function queue_axpy
  end interface

  integer(c_int), parameter :: n = 1000000
  real(c_double), pointer, contiguous :: x(:) => null(), y(:) => null()   ! on the device
  real(c_double), pointer, contiguous :: host(:) => null()
  character(:), allocatable :: backend
  type(davit_stream) :: stream
  type(c_ptr) :: native
  integer(c_int) :: device, error, i

  call davit_backend_name(backend)
  if (backend /= 'cuda') error stop 'this needs the cuda back end, and has '//backend
  call davit_device_get(device)
  call davit_device_set(device)   ! for CUDA's runtime too
  call davit_alloc(x, [n])
  call davit_alloc(y, [n])
  call davit_alloc(host, [n], memory=DAVIT_MEMORY_PINNED)
  do i = 1, n
    host(i) = i
  end do

  ! One stream orders Davit's work and the kernel, so the host waits only once.
  call davit_stream_create(stream)
  call davit_stream_native(native, stream)
  call davit_copy(x, host, stream=stream)
  call davit_fill(y, 0.5_c_double, stream=stream)
  error = queue_axpy(davit_loc(y), 3.0_c_double, davit_loc(x), n, native)
  if (error /= 0) error stop 'the kernel was not launched'
  call davit_copy(host, y, stream=stream)
  call davit_stream_sync(stream)

  do i = 1, n
    if (host(i) /= 0.5_c_double + 3*i) error stop 'y is wrong'
  end do
  print '(a)', 'y is right, from the GPU'
  call davit_stream_destroy(stream)
  call davit_free(host)
  call davit_free(y)
  call davit_free(x)
  call davit_finalize()
end program cuda_kernel
