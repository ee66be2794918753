! Collective operations. In the v forms, rank r has r + 1 elements.
program collective
  use, intrinsic :: iso_fortran_env, only: int8, int64
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)

  type(davit_comm) :: comm
  integer, pointer :: v(:) => null()
  integer, allocatable :: counts(:), ragged(:), each(:)
  integer :: me, ranks, last, total, r, k

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  last = ranks - 1
  allocate (each, source=[(r, r = 0, last)])
  allocate (counts, source=each + 1)
  allocate (ragged, source=[((r, k = 0, r), r = 0, last)])
  total = size(ragged)
  call davit_alloc(v, [2*total + ranks*ranks])

  call reductions()
  call totals()
  call equal_blocks()
  call uneven_blocks()
  call one_bad_rank()

  call davit_free(v)
  call davit_comm_destroy(comm)
  call MPI_Finalize()
  deallocate (each, counts, ragged)
  call conclude()

contains

  subroutine expect_values(section, wanted, what)
    integer, intent(in) :: section(:), wanted(:)
    character(*), intent(in) :: what
    integer :: got(size(section))

    call davit_copy(got, section)
    call expect(all(got == wanted), what)
    call davit_fill(v, -1)
  end subroutine expect_values

  subroutine reductions()
    type(davit_request) :: request
    real(real64), asynchronous :: one
    integer :: most

    call davit_fill(v, me)
    call davit_allreduce(v(3:1:-2), DAVIT_OP_SUM, comm)
    call expect_values(v(1:3), [sum(each), me, sum(each)], 'the sum of the ranks, in place')
    one = 1
    call davit_iallreduce(one, DAVIT_OP_SUM, comm, request)
    call davit_wait(request)
    call expect(one == ranks, 'a sum that does not block')
    most = -1
    call davit_reduce_to(most, DAVIT_OP_MAX, 0, comm, src=me)
    call expect(most == merge(last, -1, me == 0), 'a reduction to the root')
    call davit_broadcast(most, 0, comm)
    call expect(most == last, 'a broadcast')
  end subroutine reductions

  subroutine totals()
    real(real64), pointer, save :: u(:, :) => null()
    real(real64) :: host(3, 2), columns(2)
    type(davit_exact_sum) :: mass
    type(davit_location) :: peak
    type(davit_view) :: part
    logical(int8) :: small(2)
    logical(int64) :: large
    logical :: flag
    integer :: offset

    host = reshape([1e30_real64, 1.0_real64, -1e30_real64, 2.0_real64, 1e30_real64, -1e30_real64], &
      [3, 2])
    call davit_alloc(u, [3, 2])
    call davit_copy(u, host)
    call davit_reduce(mass, u, DAVIT_OP_EXACT_SUM)
    call davit_allreduce(mass, DAVIT_OP_EXACT_SUM, comm)
    call expect(mass%value == 3*ranks, 'an exact sum')
    call davit_reduce(peak, u, DAVIT_OP_MINLOC)
    call expect(all(peak%index(:2) == minloc(host)), 'a location counts from 1')
    part = davit_view(u, lbounds=[0, 2*(last - me) + 5])
    call davit_reduce(peak, part, DAVIT_OP_MAXLOC)
    call davit_allreduce(peak, DAVIT_OP_MAXLOC, comm)
    call expect(peak%value == host(1, 1) .and. all(peak%index(:2) == [0, 5]), 'the first maximum')
    call davit_reduce_along(columns, u, 1, DAVIT_OP_MIN)
    call expect(all(columns == minval(host, dim=1)), 'a reduction along a dimension')
    call davit_reduce_along(columns, u, 2, DAVIT_OP_MIN, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'without that axis')
    call davit_free(u)

    small = [.true., me == last]
    call davit_reduce(large, small, DAVIT_OP_AND)
    call expect(logical(large .eqv. me == last), 'all of some logicals')
    call davit_allreduce(large, DAVIT_OP_OR, comm)
    call davit_allreduce(small, DAVIT_OP_AND, comm)
    call davit_reduce(flag, small, DAVIT_OP_AND)
    call expect(logical(large) .and. (flag .eqv. ranks == 1), 'logicals over the ranks')
    call davit_exscan(offset, DAVIT_OP_SUM, comm, src=counts(me + 1))
    call expect(offset == sum(counts(:me)), 'a prefix sum')
    call davit_scan(offset, DAVIT_OP_SUM, comm, src=counts(me + 1))
    call expect(offset == sum(counts(:me + 1)), 'an inclusive one')
  end subroutine totals

  subroutine equal_blocks()
    integer, pointer, save :: nothing(:) => null()
    integer :: got

    call davit_allgather(v(:ranks), comm, me)
    call expect_values(v(:ranks), each, 'allgather')
    if (me == last) then
      call davit_gather_to(v(ranks:1:-1), last, comm, me)
      call expect_values(v(ranks:1:-1), each, 'gather')
    else
      call davit_gather_to(nothing, last, comm, me)
    end if
    if (me == last) call davit_scatter_from(got, last, comm, 10*each)
    if (me /= last) call davit_scatter_from(got, last, comm, nothing)
    call expect(got == 10*me, 'scatter')
    call davit_copy(v(:ranks), 10*me + each)
    call davit_alltoall(v(:ranks), comm)
    call expect_values(v(:ranks), 10*each + me, 'all to all, in place')
  end subroutine equal_blocks

  subroutine uneven_blocks()
    call davit_allgatherv(v(:total), counts, comm, [(me, k = 0, me)])
    call expect_values(v(:total), ragged, 'allgatherv')
    call davit_gatherv_to(v, int(counts, int64), 0, comm, [(me, k = 0, me)], each*(each + 1)/2 + 1)
    if (me == 0) call expect_values(v(:total + 1), [-1, ragged], 'offsets count from 0')
    call davit_scatterv_from(v(:me + 1), counts, 0, comm, ragged)
    call expect_values(v(:me + 1), [(me, k = 0, me)], 'scatterv')
    call davit_alltoallv(v(:total), counts, comm, [(me, k = 1, (me + 1)*ranks)], &
                         [(me + 1, k = 1, ranks)])
    call expect_values(v(:total), ragged, 'alltoallv')
  end subroutine uneven_blocks

  subroutine one_bad_rank()
    integer, pointer, save :: lost(:) => null()

    if (sees_null_arguments()) then
      call davit_allreduce(v(1), DAVIT_OP_SUM, comm, src=lost, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_POINTER, 'src is not allocated or associated')
    end if
    call davit_allgatherv(v(:total), [counts, (0, k = me, 0)], comm, stat=stat, errmsg=why)
    if (me == 0) call expect_error(DAVIT_ERROR_SHAPE, 'davit_allgatherv: counts has ')
    call expect(stat /= DAVIT_SUCCESS, 'every rank fails')
    call reductions()
  end subroutine one_bad_rank

end program collective
