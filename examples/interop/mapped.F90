! Davit's calls on arrays that OpenMP or OpenACC has mapped. Build it as loop.F90.
program mapped
  use, intrinsic :: iso_c_binding, only: c_ptr, c_size_t
  use, intrinsic :: iso_fortran_env, only: real64
  use davit
  implicit none (type, external)

  type :: field
    real(real64), allocatable :: f(:,:)
  end type field

  integer, parameter :: n = 40
  character(:), allocatable :: backend
  logical :: two_copies

  call davit_interop_init()
  call davit_backend_name(backend)
  two_copies = backend /= 'host'

  call both_copies()
  call part_of_an_array()
  ! Not sooner: gfortran 12's `enter data` leaves mappings on the stack that break `target data`.
  call components_and_sections()
#ifdef _OPENACC
  if (two_copies) call memory_of_davit()
#endif
  if (two_copies) call graph()
  call davit_finalize()
  print '(2a)', 'The mapped arrays are right on ', backend
  deallocate (backend)

contains

  subroutine components_and_sections()
    type(field) :: q(2)
    real(real64) :: total
    integer :: k

    do k = 1, 2
      allocate (q(k)%f(0:n + 1, 0:n + 1), source=real(k, real64))
      call to_device(q(k)%f, size(q(k)%f))
    end do
    call davit_copy(q(1)%f(n:1:-2, 3), q(2)%f(5, 1:n/2))
    call davit_reduce(total, q(1)%f, DAVIT_OP_SUM)
    if (total /= (n + 2)**2 + n/2) error stop 'the sum is wrong'
    if (two_copies .and. any(q(1)%f /= 1)) error stop 'the host copy was written'
    do k = 1, 2
      call from_device(q(k)%f, size(q(k)%f))
    end do
    if (any(q(1)%f(2:n:2, 3) /= 2) .or. sum(q(1)%f) /= total) error stop 'the section is wrong'
  end subroutine components_and_sections

  subroutine both_copies()
    real(real64), allocatable, target :: u(:)
    type(davit_pointer_info) :: info
    real(real64) :: most

    allocate (u(n), source=1.0_real64)
    !$omp target data map(to: u)
    !$acc data copyin(u)
    call davit_pointer_query(info, davit_loc([davit_interop_find(u)]))
    if (two_copies .and. info%memory /= DAVIT_MEMORY_DEVICE) error stop 'u is not on the device'
    call davit_fill(u, 2.0_real64)

    call davit_interop_pause()
    call davit_reduce(most, u, DAVIT_OP_MAX)
    if (most /= merge(1, 2, two_copies)) error stop 'that was not the host copy'
    call davit_copy(u(1:n:4), [davit_interop_find(u(1:n:4))])
    call davit_interop_resume()
    !$acc end data
    !$omp end target data
    if (count(u == 2) /= merge(n/4, n, two_copies)) error stop 'the download is wrong'
  end subroutine both_copies

  subroutine part_of_an_array()
    real(real64), allocatable :: u(:,:)
    integer :: stat

    allocate (u(n, 0:n + 1), source=0.0_real64)
    !$omp target data map(tofrom: u(:, 1:n))
    !$acc data copy(u(:, 1:n))
    call davit_fill(u(:, 1:n), 1.0_real64)
    call davit_fill(u, 1.0_real64, stat=stat)
    !$acc end data
    !$omp end target data
    if (two_copies .and. stat /= DAVIT_ERROR_BOUNDS) error stop 'the whole array was accepted'
    if (any(u(:, 1:n) /= 1)) error stop 'the mapped part is wrong'
  end subroutine part_of_an_array

  subroutine graph()
    real(real64), allocatable :: u(:)
    type(davit_stream) :: stream
    type(davit_graph) :: steps
    integer :: stat

    allocate (u(2*n), source=1.0_real64)
    call to_device(u, size(u))
    call davit_stream_create(stream, blocking=.true.)
    call davit_graph_begin(stream)
    call davit_copy(u(n + 1:), u(:n), scale=2.0_real64, stream=stream)
    call davit_copy(u(:n), u(n + 1:), stream=stream)
    call davit_graph_end(steps, stream)
    call davit_graph_launch(steps, stream)
    call davit_graph_launch(steps, stream)
    call davit_stream_sync(stream)
    call from_device(u, size(u))
    if (any(u /= 4)) error stop 'the graph is wrong'

    call davit_graph_launch(steps, stream, stat=stat)
    if (stat /= DAVIT_ERROR_POINTER) error stop 'the graph ran on an array that is unmapped'
    call davit_graph_destroy(steps)
    call davit_stream_destroy(stream)
  end subroutine graph

#ifdef _OPENACC
  subroutine memory_of_davit()
    ! gfortran 12's module openacc lacks these two.
    interface
      subroutine acc_map_data(host, device, bytes) bind(C)
        import :: c_ptr, c_size_t
        implicit none (type, external)
        type(c_ptr), value, intent(in) :: host, device
        integer(c_size_t), value, intent(in) :: bytes
      end subroutine acc_map_data

      subroutine acc_unmap_data(host) bind(C)
        import :: c_ptr
        implicit none (type, external)
        type(c_ptr), value, intent(in) :: host
      end subroutine acc_unmap_data
    end interface
    real(real64), allocatable, target :: u(:)
    real(real64), pointer, contiguous, save :: on_device(:) => null()
    real(real64) :: total

    allocate (u(n), source=3.0_real64)
    call davit_alloc(on_device, [n])
    call acc_map_data(davit_loc(u), davit_loc(on_device), 8_c_size_t*n)
    !$acc update device(u)
    call davit_fill(u(1:2), 4.0_real64)
    call davit_reduce(total, on_device, DAVIT_OP_SUM)
    call acc_unmap_data(davit_loc(u))
    call davit_free(on_device)
    if (total /= 3*n + 2 .or. any(u /= 3)) error stop 'the directives did not use that memory'
  end subroutine memory_of_davit
#endif

  subroutine to_device(a, length)
    integer, intent(in) :: length
    real(real64), intent(in) :: a(length)

    !$omp target enter data map(to: a)
    !$acc enter data copyin(a)
  end subroutine to_device

  subroutine from_device(a, length)
    integer, intent(in) :: length
    real(real64), intent(inout) :: a(length)

    !$omp target exit data map(from: a)
    !$acc exit data copyout(a)
  end subroutine from_device

end program mapped
