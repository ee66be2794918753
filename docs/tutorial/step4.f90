! Step 4: two steps are recorded as a graph, and the host waits only for the answer.
program step4
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use davit_mpi
  implicit none (type, external)

  integer, parameter :: n = 48, steps = 100
  real(real64), parameter :: r = 0.125_real64
  real(real64), pointer :: u(:,:) => null(), next(:,:) => null(), old(:,:) => null()
  real(real64) :: peak
  type(MPI_Comm) :: cart
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  type(davit_stream) :: stream
  type(davit_graph) :: graph
  integer :: threads, ranks, me, m, i, j, t

  call MPI_Init_thread(MPI_THREAD_MULTIPLE, threads)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, ranks], [.true., .true.], .false., cart)
  call MPI_Comm_rank(cart, me)
  m = (me + 1)*n/ranks - me*n/ranks

  call davit_mpi_select_device(cart)
  call davit_comm_create(comm, cart, queued=.true.)
  call davit_halo_create(halo, comm, width=[1, 1], faces_only=.true.)
  call davit_alloc(u, [n+1, m+1], lbounds=[0, 0], label='u', zero=.true.)
  call davit_alloc(next, [n+1, m+1], lbounds=[0, 0], label='next')
  if (me == 0) call davit_fill(u(1, 1), 1)

  call davit_stream_create(stream)
  call davit_stream_set(stream)
  call davit_graph_begin(stream)
  do t = 1, 2
    call davit_halo_exchange(halo, u)
    !$davit loop
    do j = 1, m
      do i = 1, n
        next(i, j) = u(i, j) + r*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1) - 4*u(i, j))
      end do
    end do
    old => u
    u => next
    next => old
  end do
  call davit_graph_end(graph, stream)
  do t = 1, steps/2
    call davit_graph_launch(graph)
  end do

  call davit_reduce(peak, u(1:n, 1:m), DAVIT_OP_MAX)
  call davit_allreduce(peak, DAVIT_OP_MAX, comm)
  if (me == 0) print '(a,f14.12)', 'peak ', peak
  call davit_graph_destroy(graph)
  call davit_stream_destroy(stream)
  call davit_free(next)
  call davit_free(u)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
end program step4
