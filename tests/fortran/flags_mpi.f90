! A caller of davit_mpi whose default integers, reals and logicals have 8 bytes.
program flags_mpi
  use mpi_f08
  use support
  use davit_mpi
  implicit none (type, external)

  real, parameter :: big = 2.0**40
  real, pointer :: u(:) => null()
  real, allocatable :: everyones(:)
  real :: got(0:3)
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  integer(c_int) :: me, ranks, below, above
  type(davit_request) :: requests(1)
  integer(c_int) :: which
  logical :: done(3)
  integer :: k

  if (storage_size(big) /= 64 .or. storage_size(k) /= 64) then
    print '(a)', 'the compiler does not take the flags of this test'
    stop 77, quiet=.true.
  end if
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  below = modulo(me - 1_c_int, ranks)
  above = modulo(me + 1_c_int, ranks)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  call davit_alloc(u, [3], lbounds=[0])
  call davit_fill(u, big + me)

  call davit_halo_create(halo, comm, [1], neighbours=reshape([below, above], [2, 1]))
  call davit_halo_exchange(halo, u, depth=[1])
  call davit_copy(got, u)
  call expect(logical(all(got == big + [below, me, me, above]), 4), 'a halo')

  allocate (everyones(ranks))
  call davit_allgatherv(everyones, counts=[(1, k = 1, ranks)], &
                        offsets=[(ranks - k, k = 1, ranks)], src=u(1:1), comm=comm)
  call expect(logical(all(everyones == [(big + ranks - k, k = 1, ranks)]), 4), 'counts and offsets')

  done = .false.
  call davit_iallreduce(u, DAVIT_OP_MAX, comm, requests(1))
  do while (.not. done(1))
    call davit_test(done(1), requests(1))
  end do
  call davit_test_all(done(2), requests)
  call davit_test_any(done(3), which, requests)
  call expect(logical(all(done), 4), 'wide logicals as answers')

  deallocate (everyones)
  call davit_free(u)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call conclude()
  call MPI_Finalize()
end program flags_mpi
