! The current stream and a graph, as a Fortran solver under MPI uses them.
program solver
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)
  integer, parameter :: n = 8
  type(MPI_Comm) :: ring
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  type(davit_stream) :: stream, found
  type(davit_graph) :: graph
  integer, pointer :: u(:) => null(), v(:) => null(), scratch(:) => null()
  integer :: me, ranks, got(0:n + 1), k

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring)
  call MPI_Comm_rank(ring, me)
  call davit_mpi_select_device(ring)
  call davit_comm_create(comm, ring)
  call davit_halo_create(halo, comm, width=[1])
  call davit_stream_create(stream)
  call davit_stream_set(stream)
  call davit_stream_get(found)
  call expect(found == stream, 'the current stream is read back')

  call davit_alloc(u, [n + 1], lbounds=[0], zero=.true.)
  call davit_alloc(v, [2])
  call davit_fill(u(1:n), me + 1)
  call davit_halo_exchange(halo, u)
  call davit_allreduce(u(1:1), DAVIT_OP_SUM, comm)
  call davit_sendrecv(u(2:2), modulo(me + 1, ranks), 0, u(3:3), modulo(me - 1, ranks), 0, comm)
  call davit_copy(got, u)
  call expect(all(got(0:3) == [modulo(me - 1, ranks) + 1, ranks*(ranks + 1)/2, me + 1, got(0)]), &
              'MPI calls follow the current stream')

  call davit_fill(v, 1)
  call davit_graph_begin()
  call davit_alloc(scratch, [1])
  call davit_reduce(scratch(1), v, DAVIT_OP_SUM)
  call davit_copy(v(1), v(2))
  call davit_copy(v(2), scratch(1))
  call davit_free(scratch)
  call davit_copy(got(1:2), v, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_STATE, 'davit_copy: the stream records a graph')
  call davit_send(v, me, 0, comm, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_STATE, 'davit_send: the stream records a graph')
  call davit_allgather(u(1:ranks), comm, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_STATE, 'davit_allgather: the stream records a graph')
  call davit_resize(v, [3], stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_STATE, 'a resize')
  call davit_stream_destroy(stream, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_STATE, 'davit_graph_end')
  call davit_graph_end(graph, stream)
  do k = 1, 10
    call davit_graph_launch(graph)
  end do
  call davit_copy(got(1:2), v)
  call expect(all(got(1:2) == [89, 144]), 'ten launches are ten of the steps of Fibonacci')

  call davit_free(v)
  call davit_graph_launch(graph, stream=stream, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_POINTER, 'has been freed')
  call davit_graph_destroy(graph)
  call expect(davit_is_null(graph), 'a destroyed graph is null')
  call davit_free(u)
  call davit_stream_set()
  call davit_stream_get(found)
  call expect(davit_is_null(found), 'no stream ends the current one')
  call davit_stream_destroy(stream)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call conclude()
  call MPI_Finalize()
end program solver
