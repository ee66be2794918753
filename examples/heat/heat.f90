! Diffusion in a periodic unit cube, du/dt = laplacian(u), on a Cartesian grid of ranks.
!
! davit-loops mpifort diffusion.f90 options.f90 report.f90 heat.f90 \
!     $(pkg-config --cflags --libs davit-mpi-fortran) -o heat
! mpirun -n 4 ./heat --size 256 --steps 200
program heat
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use davit_mpi
  use heat_diffusion, only: diffuse, r
  use heat_options, only: read_options
  use heat_report, only: print_setup, print_progress, print_times, print_results
  implicit none (type, external)

  real(real64), parameter :: pi = acos(-1.0_real64)

  ! These arrays are on the device: index them in marked loops only.
  real(real64), pointer, contiguous :: u(:,:,:) => null(), next(:,:,:) => null(), s(:) => null()
  type(MPI_Comm) :: cart
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  type(davit_stream) :: work
  type(davit_graph) :: graphs(2)
  logical :: overlap
  real(real64) :: began, loop_time, decay, error, limit
  integer :: n, steps, ranks, me, dims(3), at(3), lo(3), hi(3), threads, step, i, j, k

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, threads)   ! for queued halos between nodes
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
  call davit_comm_create(comm, cart, queued=.true.)
  call davit_halo_create(halo, comm, width=[1, 1, 1], faces_only=.true.)
  call davit_stream_create(work)
  call davit_stream_set(work)   ! from here on, loops and exchanges are only queued

  ! The field starts as a sine along each axis.
  call davit_alloc(u, lbounds=lo - 1, ubounds=hi + 1)
  call davit_alloc(next, lbounds=lo - 1, ubounds=hi + 1)
  call davit_alloc(s, [n])
  call davit_copy(s, [(sin(pi*(2*i - 1)/n), i = 1, n)])
  !$davit loop
  do concurrent (k = lo(3):hi(3), j = lo(2):hi(2), i = lo(1):hi(1))
    u(i, j, k) = s(i)*s(j)*s(k)
  end do
  call davit_halo_exchange(halo, u)
  call print_setup(n, steps, dims, halo, cart)

  ! A graph keeps its arrays' addresses, so odd and even steps have one each.
  call record_step(graphs(1), next, u)
  call record_step(graphs(2), u, next)
  call davit_stream_sync(work)
  began = MPI_Wtime()
  do step = 1, steps
    call davit_graph_launch(graphs(2 - mod(step, 2)))
    call print_progress(step, steps, MPI_Wtime() - began)
  end do
  call davit_stream_sync(work)
  loop_time = MPI_Wtime() - began
  if (mod(steps, 2) == 1) call davit_copy(u, next)

  ! The exact solution keeps its shape, and decays. The limit is twice the scheme's own error.
  decay = exp(-3*(2*pi/n)**2*r*steps)
  limit = 2*abs((1 - 12*r*sin(pi/n)**2)**steps - decay) + 10*epsilon(r)*steps
  error = 0
  !$davit loop reduction(max: error)
  do k = lo(3), hi(3)
    do j = lo(2), hi(2)
      do i = lo(1), hi(1)
        error = max(error, abs(u(i, j, k) - decay*s(i)*s(j)*s(k)))
        if (ieee_is_nan(u(i, j, k))) error = max(error, huge(error))
      end do
    end do
  end do
  call davit_allreduce(error, DAVIT_OP_MAX, comm)
  call print_times(loop_time/steps, next, u, lo, hi, halo, cart)
  call print_results(u, lo, hi, cart, error, limit)

  call davit_graph_destroy(graphs(1))
  call davit_graph_destroy(graphs(2))
  call davit_free(s)
  call davit_free(next)
  call davit_free(u)
  call davit_stream_destroy(work)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
  if (.not. error <= limit) stop 1, quiet=.true.

contains

  subroutine record_step(graph, new, old)
    type(davit_graph), intent(out) :: graph
    real(real64), pointer, contiguous, intent(in) :: new(:,:,:), old(:,:,:)
    integer :: axis

    call davit_graph_begin(work)
    if (overlap) then   ! the inner cells need no ghosts, and the six faces follow
      call davit_halo_start(halo, old)
      call diffuse(new, old, lo + 1, hi - 1)
      call davit_halo_finish(halo)
      do axis = 1, 3
        call diffuse(new, old, lo, merge(lo, hi, [1, 2, 3] == axis))
        call diffuse(new, old, merge(hi, lo, [1, 2, 3] == axis), hi)
      end do
    else
      call davit_halo_exchange(halo, old)
      call diffuse(new, old, lo, hi)
    end if
    call davit_graph_end(graph, work)
  end subroutine record_step

end program heat
