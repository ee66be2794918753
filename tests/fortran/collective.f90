! Collective operations. In the v forms, rank r has r + 1 elements.
program collective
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
