! Diffusion in a periodic unit cube, du/dt = laplacian(u), on a Cartesian grid of ranks.
!
! mpifort options.f90 report.f90 heat.f90 $(pkg-config --cflags --libs davit-mpi-fortran) -o heat
! mpirun -n 4 ./heat --size 256 --steps 200
program heat
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use davit
  use davit_mpi
  use heat_options, only: read_options
  use heat_report, only: print_setup, print_progress, print_times, print_results
  implicit none (type, external)

  ! One source for CUDA, HIP and the CPU. A body runs once for each point of a launch's range.
  character(*), parameter :: source(*) = [character(92) :: &
    '#include <davit_kernel.h>', &
    '#define u(i, j, k) DAVIT_AT(u, i, j, k)', &
    '#define wave(i, j, k) (DAVIT_AT(s, i) * DAVIT_AT(s, j) * DAVIT_AT(s, k))', &
    '', &
    '/* A block begins at the cell (i0, j0, k0), and its arrays one ghost earlier. */', &
    '#define CORNER value(int, i0), value(int, j0), value(int, k0)', &
    '#define BLOCK lbounds(i0 - 1, j0 - 1, k0 - 1)', &
    '', &
    'DAVIT_KERNEL(start, over(i, j, k), CORNER, out(double, 3, u, BLOCK),', &
    '             in(double, 1, s, lbounds(1)))', &
    '{', &
    '    u(i, j, k) = wave(i, j, k);', &
    '}', &
    '', &
    'DAVIT_KERNEL(step, over(i, j, k), CORNER, out(double, 3, next, BLOCK),', &
    '             in(double, 3, u, BLOCK), value(double, r))', &
    '{', &
    '    const double around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) +', &
    '                          u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);', &
    '    DAVIT_AT(next, i, j, k) = u(i, j, k) + r * (around - 6 * u(i, j, k));', &
    '}', &
    '', &
    'DAVIT_KERNEL(compare, over(i, j, k), CORNER, in(double, 3, u, BLOCK),', &
    '             in(double, 1, s, lbounds(1)), value(double, decay), maxval(double, error))', &
    '{', &
    '    DAVIT_MAXVAL(error, fabs(u(i, j, k) - decay * wave(i, j, k)));', &
    '}']

  real(real64), parameter :: pi = acos(-1.0_real64)
  real(real64), parameter :: r = 0.125_real64   ! dt/dx**2, which is stable up to 1/6

  ! These arrays are on the device: pass them and their sections, and never index them.
  real(real64), pointer, contiguous :: u(:,:,:) => null(), next(:,:,:) => null()
  real(real64), pointer, contiguous :: swap(:,:,:) => null(), s(:) => null()
  type(MPI_Comm) :: cart
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  type(davit_module) :: kernels
  type(davit_kernel) :: start, step, compare
  type(davit_stream) :: work
  logical :: overlap
  real(real64) :: began, loop_time, decay, error, limit
  integer :: n, steps, ranks, me, dims(3), at(3), lo(3), hi(3), i

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  dims = 0
  call MPI_Dims_create(ranks, 3, dims)
  dims = dims(3:1:-1)   ! cut the last axis most: its faces are contiguous
  call read_options(n, steps, overlap, dims)

  ! This rank holds the cells lo:hi of the n**3.
  call MPI_Cart_create(MPI_COMM_WORLD, 3, dims, [.true., .true., .true.], .false., cart)
  call MPI_Comm_rank(cart, me)
  call MPI_Cart_coords(cart, me, 3, at)
  lo = at*n/dims + 1
  hi = (at + 1)*n/dims

  call davit_mpi_select_device(cart)
  call davit_comm_create(comm, cart)
  call davit_halo_create(halo, comm, width=[1, 1, 1], faces_only=.true.)
  call davit_stream_create(work)
  call davit_module_create(kernels, source, name='heat')
  call davit_kernel_get(start, kernels, 'start')
  call davit_kernel_get(step, kernels, 'step')
  call davit_kernel_get(compare, kernels, 'compare')

  ! The field starts as a sine along each axis.
  call davit_alloc(u, lbounds=lo - 1, ubounds=hi + 1)
  call davit_alloc(next, lbounds=lo - 1, ubounds=hi + 1)
  call davit_alloc(s, [n])
  call davit_copy(s, [(sin(pi*(2*i - 1)/n), i = 1, n)])
  call davit_launch(start, hi, lo(1), lo(2), lo(3), u, s, lbounds=lo)
  call davit_halo_exchange(halo, u)
  call print_setup(n, steps, dims, halo, cart)

  ! With no stream=, each call is complete on return.
  began = MPI_Wtime()
  do i = 1, steps
    if (overlap) then
      call step_with_overlap()
    else
      call davit_halo_exchange(halo, u)
      call update(lo, hi)
    end if
    swap => u
    u => next
    next => swap
    call print_progress(i, steps, MPI_Wtime() - began)
  end do
  loop_time = MPI_Wtime() - began

  ! The exact solution keeps its shape, and decays. The limit is twice the scheme's own error.
  decay = exp(-3*(2*pi/n)**2*r*steps)
  limit = 2*abs((1 - 12*r*sin(pi/n)**2)**steps - decay) + 10*epsilon(r)*steps
  call davit_launch(compare, hi, lo(1), lo(2), lo(3), u, s, decay, error, lbounds=lo)
  call davit_allreduce(error, DAVIT_OP_MAX, comm)
  call print_times(loop_time/steps, step, next, u, r, lo, hi, halo, cart)
  call print_results(u, lo, hi, cart, error, limit)

  call davit_free(s)
  call davit_free(next)
  call davit_free(u)
  call davit_module_destroy(kernels)
  call davit_stream_destroy(work)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
  if (.not. error <= limit) stop 1, quiet=.true.

contains

  subroutine update(first, last, stream)
    integer, intent(in) :: first(3), last(3)
    type(davit_stream), intent(in), optional :: stream

    call davit_launch(step, last, lo(1), lo(2), lo(3), next, u, r, lbounds=first, stream=stream)
  end subroutine update

  ! The inner cells need no ghosts, so they are updated while those travel. The six faces follow.
  subroutine step_with_overlap()
    logical :: across(3)
    integer :: axis

    call davit_halo_start(halo, u)
    call update(lo + 1, hi - 1, work)
    call davit_halo_finish(halo)
    do axis = 1, 3
      across = [1, 2, 3] == axis
      call update(lo, merge(lo, hi, across), work)
      call update(merge(hi, lo, across), hi, work)
    end do
    call davit_stream_sync(work)
  end subroutine step_with_overlap

end program heat
