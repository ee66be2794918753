! Pitched, cloned and resized arrays, mirrors, pinning, prefetching, and the memory report.
program mirror
  use support
  implicit none (type, external)

  call pitches()
  call clones()
  call resizes()
  call by_address()
  call mirrors()
  call pins()
  call report()
  call conclude()

contains

  subroutine pitches()
    real(real64), pointer, contiguous :: a(:,:,:)
    integer :: got(5,2,3), k

    nullify (a)
    call davit_alloc(a, [4, 2, 3], lbounds=[0, 1, 1], pitched=.true.)
    call expect(all(lbound(a) == [0, 1, 1] .and. shape(a) == [32, 2, 3]), 'a padded first extent')
    call expect(bytes_of(davit_loc(a)) == 6*256, 'columns of 256 bytes')
    call davit_copy(a(:4, :, :), [(k, k = 1, 30)])
    call davit_copy(got, a(:4, :, :))
    call expect(all(got == reshape([(k, k = 1, 30)], shape(got))), 'a pitched array')
    call davit_free(a)
  end subroutine pitches

  subroutine clones()
    integer, pointer :: a(:), twin(:), square(:,:)
    real, pointer :: other(:)
    integer :: got(3)

    nullify (a, twin, square, other)
    call davit_alloc(a, [0], lbounds=[-2])
    call davit_copy(a, [1, 2, 3])
    call davit_clone(twin, a)
    call davit_fill(a, 0)
    call davit_copy(got, twin)
    call expect(lbound(twin, 1) == -2 .and. all(got == [1, 2, 3]), 'a clone')
    call davit_free(twin)
    call davit_clone(twin, a(:-1), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'davit_clone: source is not the whole')
    call davit_clone(other, a, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'differ in type or kind')
    call davit_clone(square, a, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'the pointer has rank 2')
    call davit_free(a)
  end subroutine clones

  subroutine resizes()
    integer, pointer :: a(:,:)
    logical, pointer :: flags(:), more(:)
    character(:), allocatable :: text
    integer :: got(3,2)

    nullify (a, flags, more)
    call davit_alloc(a, [1, 3], lbounds=[0, 1], label='kept')
    call davit_copy(a, [1, 2, 3, 4, 5, 6])
    call davit_resize(a, [2, 2], zero=.true.)
    call davit_copy(got, a)
    call expect(all(lbound(a) == [0, 1]), 'a resize keeps the lower bounds')
    call expect(all(got == reshape([1, 2, 0, 3, 4, 0], [3, 2])), 'elements keep their indices')
    call davit_resize(a, [1, 3], lbounds=[-1, 2], zero=.true.)
    call davit_copy(got, a)
    call expect(all(got == reshape([0, 3, 4, 0, 0, 0], [3, 2])), 'new lower bounds')
    call davit_resize(a, [2**26, 2**26], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_OUT_OF_MEMORY, 'davit_resize: ')
    call davit_copy(got, a)
    call expect(got(3, 1) == 4, 'a failed resize keeps the array')
    call davit_resize(a, [-5, 9])
    call davit_resize(a, [0, 2])
    call davit_memory_report(text)
    call expect(index(text, 'kept') > 0 .and. size(a) == 2, 'the label stays, through size 0')
    call davit_free(a)

    call davit_alloc(flags, [1], memory=DAVIT_MEMORY_PINNED)
    flags = .true.
    call davit_resize(flags, [2], zero=.true.)
    call davit_clone(more, flags)
    call expect(all(more .eqv. [.true., .false.]), 'default logicals, which stay pinned')
    call davit_free(flags)
    call davit_free(more)
  end subroutine resizes

  subroutine by_address()
    type(c_ptr) :: first, second
    integer(int8), target :: got(4)

    call davit_alloc(first, [4])
    call davit_memset(first, 5, 4_c_size_t)
    call davit_clone(second, first)
    call davit_resize(second, 9_c_size_t)
    call davit_memcpy(c_loc(got), second, 4_c_size_t)
    call expect(bytes_of(second) == 9 .and. all(got == 5), 'a clone and a resize of bytes')
    call davit_free(first)
    call davit_free(second)
  end subroutine by_address

  subroutine mirrors()
    real(real64), allocatable :: u(:,:)
    real(real64), pointer :: twin(:,:), row(:)
    real(real64) :: got(2)
    integer :: k

    nullify (twin, row)
    allocate (u(0:2, -1:0), source=reshape([(real(k, real64), k = 1, 6)], [3, 2]))
    call davit_mirror_create(u, lbounds=lbound(u), label='u')
    call davit_mirror_find(twin, u)
    call expect(all(lbound(twin) == [0, -1]), 'a twin keeps its bounds')
    call expect(memory_of(davit_loc(twin)) == DAVIT_MEMORY_DEVICE, 'a twin is on the device')
    u(1, :) = [20, 50]
    call davit_mirror_upload(u(1, 0))
    call davit_mirror_find(row, u(1, 0:-1:-1), lbounds=[7])
    call davit_copy(got, row)
    call expect(lbound(row, 1) == 7 .and. all(got == [50, 2]), 'the twin of a reversed section')
    call davit_copy(got, [davit_mirror(u(2, :))])
    call expect(all(got == [3, 6]), 'a twin as a view')
    call davit_fill(twin, 0)
    call davit_mirror_download(u(:, -1))
    call expect(all(u(:, -1) == 0 .and. u(:, 0) == [4, 50, 6]), 'a section comes back')
    call davit_mirror_destroy(u)
    call davit_copy(got, [davit_mirror(u(2, :))], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_NOT_FOUND, 'has no twin')
  end subroutine mirrors

  subroutine pins()
    real(real64), allocatable :: own(:)
    real(real64), pointer :: managed(:)

    allocate (own(4096), source=1.0_real64)
    call davit_pin(own)
    call expect(memory_of(davit_loc(own(9))) == DAVIT_MEMORY_PINNED, 'a pinned array')
    call davit_unpin(own)
    call expect(memory_of(davit_loc(own(9))) == DAVIT_MEMORY_HOST, 'an unpinned array')
    call davit_pin(own(::2), stat, why)
    call expect_error(DAVIT_ERROR_SHAPE, 'array is not contiguous')

    nullify (managed)
    call davit_alloc(managed, [100], memory=DAVIT_MEMORY_MANAGED)
    managed = 2
    call davit_prefetch(managed(100:1:-3))
    call davit_prefetch(managed, to=DAVIT_MEMORY_HOST)
    call expect(all(managed == 2), 'managed memory, there and back')
    call davit_prefetch(own, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'davit_prefetch: ')
    call davit_free(managed)
  end subroutine pins

  subroutine report()
    type(c_ptr) :: leaks(60)
    character(:), allocatable :: text
    character(40) :: label
    integer :: k

    call davit_memory_report(text)
    call expect(text == '', 'nothing has leaked so far: ' // text)
    do k = 1, size(leaks)
      write (label, '(a,i0)') 'a label of some length, number ', k
      call davit_alloc(leaks(k), [k], label=label)
    end do
    call davit_memory_report(text)
    call expect(index(text, 'number 17') > 0 .and. index(text, 'number 60') > 0, 'a long report')
    do k = 1, size(leaks)
      call davit_free(leaks(k))
    end do
  end subroutine report

end program mirror
