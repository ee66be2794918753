! Gather-scatter around a ring of ranks, and transposes between slabs.
program plans
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)

  type(davit_comm) :: comm
  type(davit_gs) :: gs
  type(davit_transpose) :: turn
  integer :: me, ranks, left, right

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  call from_ids()
  call from_lists()
  call lists_and_bounds()
  call bad_gather_scatters()
  call transposes()
  call bad_transposes()
  call in_place()
  call particles()
  call probes()
  call davit_comm_destroy(comm)
  call MPI_Finalize()
  call conclude()

contains

  ! Two elements of two nodes: the first node is the left rank's last.
  function ring_ids() result(ids)
    integer(int64) :: ids(2,2)

    ids = reshape([2*me, 2*me + 1, 2*me + 1, 2*right], [2, 2]) + 2_int64**40
  end function ring_ids

  subroutine from_ids()
    real(real64), pointer :: u(:,:,:)
    real(real64) :: got(3,2,2)
    integer, target :: tags(4)
    type(davit_transport_info) :: way

    nullify (u)
    call davit_alloc(u, [3, 2, 2])
    call davit_gs_create(gs, comm, ring_ids(), owned=[.true., .false., .true., .false.], &
                         components_first=.true.)
    call davit_fill(u, me + 1)
    call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, u(1:3:2,:,:))
    call davit_copy(got, u)
    call expect(all(pack(got(3,:,:), .true.) == me + 2 + [left, me, me, right]), 'sums')
    call expect(all(got(1,:,:) == got(3,:,:)) .and. all(got(2,:,:) == me + 1), 'a section')

    tags = 10*me + [1, 2, 3, 4]
    call davit_fill(u, me)
    call davit_gs_start(gs, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, &
                        fields=[davit_view(tags), davit_view(u)])
    call davit_gs_finish(gs)
    call davit_copy(got, u)
    call expect(all(tags == [10*me + [1, 3, 3], 10*right + 1]), 'owners overwrite their ghosts')
    call expect(all(got(:,2,2) == right), 'a second field')
    call davit_gs_query(way, gs, right)
    call expect(way%transport /= DAVIT_TRANSPORT_NONE .and. len(way%reason) > 0, 'the query')
    call davit_gs_destroy(gs)
    call expect(davit_is_null(gs), 'destroy nulls a plan')
    call davit_free(u)
  end subroutine from_ids

  subroutine from_lists()
    integer :: a(3), b(3), everyone(ranks), k

    everyone = [(k, k = 0, ranks - 1)]
    call davit_gs_create_lists(gs, comm, 3, everyone, merge(2, 0, everyone == right), [1, 1], &
                               merge(2, 0, everyone == left), [2, 3])
    a = [100, 1, 2] + me
    call davit_gs_exchange(gs, DAVIT_FLOW_REVERSE, DAVIT_OP_SUM, a)
    call expect(all(a == [103 + 2*right, 1, 2] + me), 'ghosts add to their owner')
    call davit_gs_destroy(gs)

    call davit_gs_create_lists(gs, comm, 3_int64, pack(everyone, everyone /= me), &
                               [(1, k = 2, ranks)], [(2_int16, k = 2, ranks)], base=0)
    a = me
    b = 2*a
    call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_MAX, a, b)
    call expect(all(a == [me, me, ranks - 1]), 'mutual lists from 0')
    call expect(all(b == 2*a), 'a second field')
    call davit_gs_destroy(gs)
  end subroutine from_lists

  ! Lists without a base count from 1, so their fields must too.
  subroutine lists_and_bounds()
    integer, pointer :: u(:), pairs(:,:)
    integer :: got(0:2)

    nullify (u, pairs)
    call davit_alloc(u, [2], lbounds=[0])
    call davit_alloc(pairs, [3, 1], lbounds=[1, 0], zero=.true.)
    call davit_copy(u, [10, 11, 12])
    call davit_gs_create_lists(gs, comm, 3, [me], [1], [1], [1], [2])
    call davit_gs_exchange(gs, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, pairs)
    call davit_gs_exchange(gs, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, pairs, u, &
                           stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'field 2 has the lower bound 0 in dimension 1')
    call davit_gs_start(gs, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, fields=[davit_view(u)], &
                        stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'give davit_gs_create_lists base=')
    call davit_gs_destroy(gs)

    call davit_gs_create_lists(gs, comm, 3, [me], [1], [1], [1], [2], base=0)
    call davit_gs_exchange(gs, DAVIT_FLOW_FORWARD, DAVIT_OP_REPLACE, u)
    call davit_copy(got, u)
    call expect(all(got == [10, 11, 11]), 'lists with a base')
    call davit_gs_destroy(gs)
    call davit_free(pairs)
    call davit_free(u)
  end subroutine lists_and_bounds

  subroutine bad_gather_scatters()
    real(real64), pointer :: missing(:)
    integer :: k

    call davit_gs_create(gs, comm, [me], owned=[(.true., k = 1, merge(2, 1, me == 0))], &
                         stat=stat, errmsg=why)
    if (me == 0) call expect_error(DAVIT_ERROR_SHAPE, 'owned has 2 elements, and needs 1')
    call expect(stat /= DAVIT_SUCCESS .and. davit_is_null(gs), 'every rank fails')
    call davit_gs_create_lists(gs, comm, 3, [me], [1], [merge(0, 1, me == 0)], &
                               stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'on rank 0: the index 0')
    call davit_gs_create_lists(gs, comm, 3.0, [me], [1], [1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'entries must be integer')
    call davit_gs_create_lists(gs, comm, 3, [me], [1], [1], recv=[1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'or neither')
    nullify (missing)
    call davit_gs_create(gs, comm, ring_ids())
    call davit_gs_exchange(gs, DAVIT_FLOW_BOTH, DAVIT_OP_SUM, missing, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'not allocated')
    call davit_gs_destroy(gs)
  end subroutine bad_gather_scatters

  subroutine transposes()
    type(davit_box) :: x, y
    real(real64), pointer :: u(:,:,:), v(:,:,:)
    real(real64) :: whole(5,4,3)
    real(real64), allocatable :: got(:,:,:), own(:,:,:)
    type(davit_transport_info) :: way
    integer :: k

    nullify (u, v)
    whole = reshape([(k, k = 1, size(whole))], shape(whole))
    call davit_box_init_pencil(x, shape(whole), 1, [ranks, 1], me)
    call davit_box_init_pencil(y, shape(whole), 2, [ranks, 1], me)
    call davit_transpose_create(turn, comm, x, y, to_axes=[2_int8, 1_int8, 3_int8])
    call davit_alloc(u, x%extent)
    call davit_alloc(v, [y%extent(2), y%extent(1), y%extent(3)])
    allocate (own, source=whole(:, x%first(2):x%first(2) + x%extent(2) - 1, :))
    call davit_copy(u, own)
    call davit_transpose_exchange(turn, v, u, DAVIT_FLOW_FORWARD)
    allocate (got(4, y%extent(1), 3))
    call davit_copy(got, v)
    do k = 1, size(got, 2)
      call expect(all(got(:,k,:) == whole(y%first(1) + k - 1, :, :)), 'y comes first')
    end do

    got = -own
    call davit_transpose_start(turn, got, v, DAVIT_FLOW_REVERSE)
    call davit_transpose_finish(turn)
    call expect(all(got == own), 'and back, to the host')
    call davit_transpose_query(way, turn, me)
    call expect(way%transport == DAVIT_TRANSPORT_LOCAL, 'the query')
    call davit_transpose_destroy(turn)
    call davit_free(v)
    call davit_free(u)
  end subroutine transposes

  subroutine bad_transposes()
    type(davit_box) :: box

    call davit_box_init_pencil(box, [2_int64**33, 1_int64, 1_int64], 2, [2, 1], 1)
    call expect(box%first(1) == 2_int64**32 + 1 .and. box%extent(1) == 2_int64**32, 'a long axis')
    call davit_box_init_pencil(box, [4, 4, 4], 0, [1, 1], 0, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'axis is 0')
    call davit_box_init_pencil(box, [4, 4], 1, [1, 1], 0, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'global has 2 elements, and needs 3')
    call davit_transpose_create(turn, comm, box, box, to_axes=[merge(0, 1, me == 0), 2, 3], &
                                stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'to_axes holds 0')
    call expect(stat == DAVIT_ERROR_ARGUMENT .and. davit_is_null(turn), 'every rank fails')
  end subroutine bad_transposes

  subroutine in_place()
    type(davit_box) :: x, y
    real, pointer, contiguous :: store(:), work(:), a(:,:,:), b(:,:,:)
    real, allocatable :: whole(:,:,:), got(:,:,:)
    integer(int64) :: cells
    integer :: n, i

    n = 2*ranks + 1
    allocate (whole, source=reshape([(real(i), i=1, n*n)], [n, n, 1]))
    call davit_box_init_pencil_split(x, [n, n, 1], 1, [ranks, 1], me, DAVIT_SPLIT_LONG_LAST)
    call davit_box_init_pencil_split(y, [n, n, 1], 2, [ranks, 1], me, DAVIT_SPLIT_LONG_LAST)
    call expect(x%first(2) == 2*me + 1, 'the last part is the long one')
    call davit_transpose_create(turn, comm, x, y)
    cells = 0
    call davit_transpose_workspace_query(cells, turn)
    call expect(cells == x%extent(2)**2, 'the cells that stay')
    nullify (store, work)
    call davit_alloc(store, [3*n])
    call davit_alloc(work, [cells])
    call davit_transpose_workspace_set(turn, work)
    a(1:n, 1:x%extent(2), 1:1) => store
    b(1:y%extent(1), 1:n, 1:1) => store
    call davit_copy(a, whole(:, 2*me + 1:2*me + x%extent(2), :))
    call davit_transpose_exchange(turn, b, a, DAVIT_FLOW_FORWARD)
    allocate (got(y%extent(1), n, 1))
    call davit_copy(got, b)
    call expect(all(nint(got) == nint(whole(2*me + 1:2*me + y%extent(1), :, :))), 'in place')
    call davit_transpose_workspace_set(turn)
    call davit_transpose_destroy(turn)
    call davit_free(work)
    call davit_free(store)
  end subroutine in_place

  ! Of each rank's two particles, the first goes to rank 0, whose arrays are then too short.
  subroutine particles()
    type(davit_migration) :: migration
    type(davit_transport_info) :: way
    integer, pointer :: id(:), to(:), x(:,:)
    integer :: count, ids(ranks + 1), xs(ranks + 1, 2), i
    integer(int64) :: length

    nullify (id, to, x)
    call davit_alloc(id, [2])
    call davit_alloc(to, [2])
    call davit_alloc(x, [2, 2])
    call davit_copy(id, [me, 100 + me])
    call davit_copy(x, reshape([me, 100 + me, -me, -100 - me], [2, 2]))
    call davit_copy(to, [0, me])
    call davit_migration_create(migration, comm, [0])
    call davit_migration_query(way, migration, 0)
    call expect(way%transport /= DAVIT_TRANSPORT_NONE .and. &
                (way%transport == DAVIT_TRANSPORT_LOCAL .eqv. me == 0), 'the query')
    count = 2
    call davit_migration_exchange(migration, count, to, id, x, stat=stat, errmsg=why)
    if (me == 0 .and. ranks > 1) then
      call expect_error(DAVIT_ERROR_TRUNCATED, 'davit_migration_collect')
      length = 0
      call davit_migration_needed(length, migration)
      call expect(length == ranks + 1, 'the length that is needed')
      call davit_resize(id, [length])
      call davit_resize(x, [length, 2_int64])
      call davit_migration_collect(migration, count, id, x)
    end if
    call expect(count == merge(ranks + 1, 1, me == 0), 'the new count')
    call davit_copy(ids(:count), id(:count))
    call davit_copy(xs(:count, :), x(:count, :))
    if (me == 0) call expect(all(ids == [0, 100, (i, i=1, ranks - 1)]), 'arrivals are in order')
    if (me > 0) call expect(ids(1) == 100 + me, 'the last particle fills the hole')
    call expect(all(xs(:count, 1) == ids(:count) .and. xs(:count, 2) == -ids(:count)), 'components')
    call davit_migration_destroy(migration)
    call davit_free(x)
    call davit_free(to)
    call davit_free(id)
  end subroutine particles

  subroutine probes()
    type(davit_message_info) :: info
    integer, allocatable :: got(:)
    logical :: found
    integer :: i

    call davit_send([(i, i=0, me)], right, 7, comm)
    call davit_probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, info)
    call expect(info%source == left .and. info%tag == 7 .and. info%count == left + 1, 'a probe')
    found = .false.
    call davit_iprobe(found, left, 7, comm)
    call expect(found, 'the message stays')
    allocate (got(info%count))
    call davit_recv(got, info%source, info%tag, comm)
    call davit_iprobe(found, left, 7, comm)
    call expect(.not. found .and. got(left + 1) == left, 'the receive takes it')
  end subroutine probes

end program plans
