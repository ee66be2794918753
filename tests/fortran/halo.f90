! Halo exchanges around a ring of ranks. A cell holds its place in the ring.
program halo
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)

  integer, parameter :: n = 4
  type(MPI_Comm) :: ring
  type(davit_comm) :: comm
  type(davit_halo) :: plan
  real(real64), pointer :: a(:,:) => null()
  integer :: me, ranks, place(-1:n+3), i

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring)
  call MPI_Comm_rank(ring, me)
  call davit_mpi_select_device(ring)
  call davit_comm_create(comm, ring)
  place = [(modulo(me*n + i - 1, ranks*n), i = -1, n + 3)]
  call davit_alloc(a, [n + 3, 20], lbounds=[-1, 1])

  call davit_halo_create(plan, comm, [2])
  call plain_fields()
  call listed_fields()
  call exchange_options()
  call pitched_fields()
  call bad_exchanges()
  call davit_halo_destroy(plan)
  call expect(davit_is_null(plan), 'destroy nulls a halo')
  call plan_options()
  call bad_plans()

  call davit_free(a)
  call davit_comm_destroy(comm)
  call MPI_Finalize()
  call conclude()

contains

  subroutine reset()
    call davit_fill(a, -1)
    call davit_copy(a(1:n, :), spread(place(1:n), 2, 20))
  end subroutine reset

  ! Whether a column of `a` is right from row `first` to row `last`, and untouched elsewhere.
  logical function filled(column, first, last)
    integer, intent(in) :: column, first, last
    integer :: got(-1:n+3), wanted(-1:n+3)

    call davit_copy(got, a(:, column))
    wanted = -1
    wanted(first:last) = place(first:last)
    filled = all(got == wanted)
  end function filled

  subroutine plain_fields()
    type(davit_transport_info) :: way
    integer :: on_host(-1:n+2)

    call reset()
    on_host = -1
    on_host(1:n) = place(1:n)
    call davit_halo_exchange(plan, a(:n+2, 1), on_host, a(:n+2, 20:3:-17))
    call expect(all(on_host == place(:n+2)), 'a field on the host')
    call expect(all([filled(1, -1, n + 2), filled(2, 1, n), filled(3, -1, n + 2)]), 'sections')
    call davit_halo_query(way, plan, [1_int64])
    call expect(way%transport == DAVIT_TRANSPORT_LOCAL .eqv. ranks == 1, 'the transport')
    call expect(way%reason /= '', 'its reason')
  end subroutine plain_fields

  subroutine listed_fields()
    type(davit_view) :: views(20)
    integer :: k

    call reset()
    do k = 1, 20
      views(k) = davit_view(a(:n+2, k))
    end do
    call davit_halo_start(plan, fields=views)
    call davit_halo_finish(plan)
    call expect(all([(filled(k, -1, n + 2), k = 1, 20)]), '20 fields, in two halves')
  end subroutine listed_fields

  subroutine exchange_options()
    type(davit_view) :: turned

    call reset()
    call davit_halo_exchange(plan, a(:n+2, 1), depth=[1_int64], upper_depth=[0_int8])
    call expect(filled(1, 0, n), 'depths')
    call davit_fill(a(n + 1, 2), place(n + 1))
    turned = davit_view(a(:n+2, 3:4), order=[2, 1])
    call davit_halo_exchange(plan, a(:, 2), turned, shared=reshape([1_int8, 0_int8], [1, 2]), &
                             field_axes=reshape([1_int64, 2_int64], [1, 2]))
    call expect(filled(2, -1, n + 3), 'a staggered field')
    call expect(filled(4, -1, n + 2), 'field_axes counts from 1')
  end subroutine exchange_options

  subroutine pitched_fields()
    real(real64), pointer, save :: u(:,:) => null(), v(:,:) => null()
    integer :: got(-1:n+2)

    call davit_alloc(u, [n + 2, 2], lbounds=[-1, 1], zero=.true., pitched=.true.)
    call davit_copy(u(1:n, 2), place(1:n))
    call davit_clone(v, u)
    call davit_halo_exchange(plan, u, v)
    call davit_copy(got, u(:n+2, 2))
    call expect(all(got == place(:n+2)), 'a pitched field')
    call davit_copy(got, v(:n+2, 2))
    call expect(all(got == place(:n+2)), 'its clone')

    ! Columns of another length have no padding.
    call davit_resize(v, [62, 4], zero=.true.)
    call davit_fill(v(29:30, :), 0)
    call davit_fill(v(1:2, :), 7)
    call davit_halo_exchange(plan, v(:30, 1))
    call davit_copy(got(1:2), v(29:30, 1))
    call expect(all(got(1:2) == 7), 'a resized field')
    call davit_free(u)
    call davit_free(v)
  end subroutine pitched_fields

  subroutine bad_exchanges()
    real(real64), pointer, save :: lost(:) => null()
    type(davit_transport_info) :: way

    if (sees_null_arguments()) then
      call davit_halo_exchange(plan, a, lost, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_POINTER, 'field 2 is not allocated or associated')
    end if
    call davit_halo_exchange(plan, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'field 1 is absent')
    call davit_halo_exchange(plan, a, fields=[davit_view(a)], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'not both')
    call davit_halo_exchange(plan, a, shared=reshape([1, 0], [1, 2]), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'shared is 1 by 2, and must be 1 by 1')
    call davit_halo_exchange(plan, a(:n+2, 1), a(:, 2), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'fields 1 and 2 have blocks of 4 and 5 cells')
    call davit_halo_exchange(plan, a(:, 1:2), a(:, 2:3), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'fields 1 and 2 of 2 overlap')
    call davit_halo_query(way, plan, [1, 0], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'davit_halo_query: offset has 2 elements, and needs 1')

    ! A fault on the first rank alone reaches its neighbours.
    call davit_halo_exchange(plan, a(:n+2, :), depth=[(1, i = 1, merge(2, 1, me == 0))], &
                             stat=stat, errmsg=why)
    if (me == 0) then
      call expect_error(DAVIT_ERROR_SHAPE, 'depth has 2 elements, and needs 1')
    else if (me == 1 .or. me == ranks - 1) then
      call expect_error(DAVIT_ERROR_REMOTE, 'davit_halo_exchange: ')
    end if
    call plain_fields()
  end subroutine bad_exchanges

  subroutine plan_options()
    type(davit_view) :: turned
    real(real64) :: got

    call reset()
    call davit_halo_create(plan, comm, [2_int64], upper_width=[1_int8], field_axes=[2], &
                           block=[int(n, int64)], &
                           neighbours=reshape(modulo(me + [-1, 1], ranks), [2, 1]), &
                           faces_only=.true., along_walls=.true., as_float=.true.)
    call davit_fill(a(1:n, 2), 0.1_real64)
    turned = davit_view(a, order=[2, 1])
    call davit_halo_exchange(plan, turned)
    call expect(filled(1, -1, n + 1), 'a padded field, with widths by side')
    call davit_copy(got, a(0, 2))
    call expect(got == 0.1_real32, 'as_float')
    call davit_halo_destroy(plan)
  end subroutine plan_options

  subroutine bad_plans()
    call davit_halo_create(plan, comm, [1], block=[(n, i = 1, merge(2, 1, me == 0))], &
                           stat=stat, errmsg=why)
    call expect_error(merge(DAVIT_ERROR_SHAPE, DAVIT_ERROR_ARGUMENT, me == 0), 'block has 2')
    call expect(davit_is_null(plan), 'every rank fails')
    call davit_halo_create(plan, comm, [2_int64**32 + 1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'width holds 4294967297')
    call davit_halo_create(plan, comm, [1], field_axes=[0], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'field_axes holds 0, which is less than 1')
    call davit_halo_create(plan, comm, [1], neighbours=reshape([0, 0], [1, 2]), &
                           stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'neighbours is 1 by 2, and must be 2 by 1')
    call davit_halo_create(plan, comm, [1], neighbours=reshape([0_int64, 2_int64**32], [2, 1]), &
                           stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'neighbours holds 4294967296')
  end subroutine bad_plans

end program halo
