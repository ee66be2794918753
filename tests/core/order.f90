! Overlap, order and lifetime, as a Fortran program meets them.
program order
  use support
  implicit none (type, external)
  integer, parameter :: n = 5000000
  real(real64), pointer :: u(:) => null(), v(:) => null(), rows(:,:) => null()
  real(real64), allocatable :: own(:)
  integer, pointer :: places(:) => null()
  type(davit_stream) :: stream
  real(real64) :: total

  call davit_setting_set('LEAKS', 'off')
  call davit_stream_create(stream)
  call davit_alloc(u, [n], zero=.true.)
  call davit_alloc(v, [4], zero=.true.)
  call davit_alloc(places, [4])

  call davit_copy_batch([davit_view(u(1:4)), davit_view(v)], [davit_view(v), davit_view(u(4:7))], &
                        stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_ARGUMENT, 'a batch has no order')

  call davit_fill(v, 1, stream=stream)
  call davit_reduce(total, v, DAVIT_OP_SUM)
  call expect(nint(total) == 4, 'a reduction follows a queued fill')

  call davit_copy(places, [0, 1, 2, 3])
  call davit_scatter(u, v, places, base=1, stream=stream)
  call davit_stream_sync(stream, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_BOUNDS, 'index 0')

  call davit_alloc(rows, [30, 2], pitched=.true.)
  call davit_fill(rows, 1)
  call davit_reduce(total, rows, DAVIT_OP_SUM)
  call expect(nint(total) == 60, 'padding is not added')
  call davit_resize(rows, [32, 3], stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_SHAPE, 'may or may not include its padding')
  call davit_resize(rows, [30, 3])
  call davit_resize(rows, [32, 3])
  call davit_fill(rows, 1)
  call davit_reduce(total, rows, DAVIT_OP_SUM)
  call expect(nint(total) == 96, 'a resized array has no padding')

  allocate (own(n), source=1.0_real64)
  call davit_pin(own)
  deallocate (own)
  allocate (own(n), source=2.0_real64)
  call davit_copy(u, own)
  call davit_reduce(total, u, DAVIT_OP_SUM)
  call expect(nint(total) == 2 * n, 'a new array at a pinned address has its own data')

  call davit_finalize()
  call davit_copy(own(1:4), v, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_POINTER, 'freed by davit_finalize')
  deallocate (own)
  call conclude()
end program order
