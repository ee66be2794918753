! The one rule for lower bounds, in every call that takes indices, and kernels that declare them.
program bounds
  use support
  implicit none (type, external)

  character(*), parameter :: source(*) = [character(92) :: &
    '#include <davit_kernel.h>', &
    'DAVIT_KERNEL(lower, over(i), in(double, 2, a), sum(int, first), sum(int, second))', &
    '{ DAVIT_SUM(first, DAVIT_LBOUND(a, 1)); DAVIT_SUM(second, DAVIT_LBOUND(a, 2)); }', &
    'DAVIT_KERNEL(number, over(i, j), inout(double, 2, a, lbounds(0, j0)), value(int, j0))', &
    '{ DAVIT_AT(a, i, j) = 100 * i + j; }']
  ! What seen() gives for a launch that was refused.
  integer, parameter :: refused(2) = -99
  type(davit_module) :: kernels
  type(davit_kernel) :: lower, number

  call davit_module_create(kernels, source)
  call davit_kernel_get(lower, kernels, 'lower')
  call davit_kernel_get(number, kernels, 'number')
  call parts()
  call every_start()
  call declared()
  call indexed()
  call unstated_mirrors()
  call mirrored_sections()
  call pairs()
  call davit_module_destroy(kernels)
  call conclude()

contains

  ! The lower bounds that a kernel is given.
  function seen(view)
    type(davit_view), intent(in) :: view
    integer :: seen(2)

    call davit_launch(lower, [1], view, seen(1), seen(2), stat=stat, errmsg=why)
    if (stat == DAVIT_ERROR_BOUNDS) seen = refused
  end function seen

  subroutine parts()
    real(real64), pointer :: q(:,:), flat(:,:)
    complex(real64), pointer :: z(:,:)
    integer :: got(2)

    nullify (q, z, flat)
    call davit_alloc(q, [5, 3], lbounds=[0, 1])
    call expect(all(seen(davit_view(q(:, 1:3))) == [0, 1]), 'a section that is the whole')
    call davit_launch(lower, [1], q(:, 1:2), got(1), got(2), stat=stat, errmsg=why)
    call expect(index(why, 'lbounds(...)') > 0 .and. index(why, 'davit_view') > 0, 'the cures')
    call expect_error(DAVIT_ERROR_BOUNDS, 'kernel "lower": argument 1 (a) is a part of an ' // &
                      'array, and its dimension 1 could count from 0')
    call expect(all(seen(davit_view(q(1:4, 1:2))) == 1), 'the interior')
    call expect(all(seen(davit_view(q(:, 1:2), lbounds=[0, 1])) == [0, 1]), 'stated bounds')
    call expect(all(seen(davit_view(q(:, 1:2), order=[2, 1])) == refused), 'a turned part')
    call expect_error(DAVIT_ERROR_BOUNDS, 'its dimension 2 could count from 0')
    call expect(all(seen(davit_view(q(5:0:-1, :))) == 1), 'a reversed array')
    call expect(all(seen(davit_view(q(:, 2:1))) == 1), 'a part without elements')
    call davit_free(q)

    call davit_alloc(z, [2, 2], lbounds=[0, -1])
    if (.not. is_ifx()) then
      call expect(all(seen(davit_view(z(:, :)%re)) == [0, -1]), 'the first component of a whole')
      call expect(all(seen(davit_view(z(:, :)%im)) == [0, -1]), 'the second component of a whole')
    end if
    call davit_free(z)

    call davit_alloc(flat, [0, 4], lbounds=[0, 1])
    call expect(all(seen(davit_view(flat(:, 1:2))) == refused), 'a dimension of one element')
    call davit_free(flat)
  end subroutine parts

  ! Planes of u, across each dimension, that begin at every index and go either way.
  subroutine every_start()
    integer, parameter :: lo(3) = [-1, 1, 3], hi(3) = [3, 3, 5]
    real(real64), pointer :: u(:,:,:)
    logical :: doubt(3)
    integer :: i, j, k, s, last(3)

    nullify (u)
    call davit_alloc(u, hi, lbounds=lo)
    do k = lo(3), hi(3)
      do j = lo(2), hi(2)
        do i = lo(1), hi(1)
          s = merge(2, -1, modulo(i + j + k, 2) == 0)
          last = merge(hi, lo, s > 0)
          doubt = [i < 1, .false., k == 3]
          call plane(davit_view(u(i:last(1):s, j:last(2):s, k)), doubt(1) .or. doubt(2))
          call plane(davit_view(u(i:last(1):s, j, k:)), doubt(1) .or. doubt(3))
          call plane(davit_view(u(i, j:, k:last(3):s)), doubt(2) .or. doubt(3))
        end do
      end do
    end do
    call davit_free(u)
  end subroutine every_start

  subroutine plane(view, doubt)
    type(davit_view), intent(in) :: view
    logical, intent(in) :: doubt

    call expect(all(seen(view) == merge(refused, 1, doubt)), 'a plane')
  end subroutine plane

  subroutine declared()
    real(real64), pointer :: q(:,:)
    real(real64) :: got(0:5, 3), wanted(0:5, 3)
    integer :: i, j, m

    nullify (q)
    call davit_alloc(q, [5, 3], lbounds=[0, 1])
    do m = 2, 3
      call davit_fill(q, 0)
      call davit_launch(number, [4, m], q(:, 1:m), 1)
      call davit_copy(got, q)
      wanted = 0
      wanted(1:4, :m) = reshape([((100*i + j, i = 1, 4), j = 1, m)], [4, m])
      call expect(all(got == wanted), 'declared bounds hold for a part and for the whole')
    end do
    call davit_launch(number, [0, 8], q, 7, lbounds=[0, 8])
    call davit_copy(got, q)
    call expect(got(0, 2) == 8, "they replace the allocation's")
    call davit_free(q)
  end subroutine declared

  subroutine indexed()
    integer, pointer :: u(:), square(:,:)
    integer :: got(2), whole(0:9), k

    nullify (u, square)
    call davit_alloc(u, [9], lbounds=[0])
    call davit_copy(u, [(k, k = 0, 9)])
    call davit_gather(got, u, [0, 7])
    call expect(all(got == [0, 7]), 'a gather counts as its source does')
    call davit_gather(got, u(1:8), [1, 8])
    call expect(all(got == [1, 8]), 'the interior counts from 1')
    call davit_gather(got, u(:8), [1, 8], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'where it begins, or from 1: give base=')
    call davit_gather(got, u(:8), [1, 8], base=1)
    call expect(all(got == [0, 7]), 'a stated base')
    call davit_gather(got, [davit_view(u(2:), lbounds=[2])], [2, 9])
    call expect(all(got == [2, 9]), 'a view states a base too')
    call davit_gather(u(:1), u, [5, 6])
    call davit_scatter(u, [-3, -9], [3, 9])
    call davit_scatter(u(:8), [1], [1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'davit_scatter: dst is a part')
    call davit_copy(whole, u)
    call expect(all(whole == [5, 6, 2, -3, 4, 5, 6, 7, 8, -9]), 'only the indexed side matters')
    call davit_free(u)

    call davit_alloc(square, [2, 1], lbounds=[1, 0])
    call davit_gather(got, square, [1, 2], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'src has the lower bound 0 in dimension 2')
    call davit_free(square)
  end subroutine indexed

  subroutine unstated_mirrors()
    real(real64), target :: h(0:2, 2)
    real(real64), pointer :: twin(:,:), pinned(:,:)
    real(real64) :: got(1)
    type(davit_view) :: view

    nullify (twin, pinned)
    h = 0
    call davit_mirror_create(h)
    call expect(all(seen(davit_mirror(h)) == refused), 'a mirror without bounds')
    call expect_error(DAVIT_ERROR_BOUNDS, 'give davit_mirror_create lbounds=lbound(array)')
    call expect(all(seen(davit_mirror(h(1:, :))) == refused), 'a part of it')
    call davit_gather(got, [davit_mirror(h(:, 1))], [1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'never stated')
    call davit_mirror_find(twin, h, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'never stated')
    call expect(all(seen(davit_mirror(h, lbounds=lbound(h))) == [0, 1]), 'bounds at the call')
    view = davit_view(h(:, 1:1), lbounds=[0, 4])
    call expect(all(seen(davit_mirror(view)) == [0, 4]), 'the twin of a view that states them')
    view = davit_mirror(h)
    call davit_launch(number, [1, 2], view, 1)
    call davit_mirror_download(h)
    call expect(all(h(1, :) == [101, 102]) .and. sum(h) == 203, 'a kernel that declares them')
    twin => h
    call davit_mirror_free(twin, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'free its twin with davit_mirror_destroy')
    call davit_mirror_destroy(h)

    call davit_alloc(pinned, [1, 1], lbounds=[-1, 0], memory=DAVIT_MEMORY_PINNED, zero=.true.)
    call davit_mirror_create(pinned)
    call expect(all(seen(davit_mirror(pinned)) == [-1, 0]), "an allocation's twin has its bounds")
    call davit_mirror_free(pinned)
  end subroutine unstated_mirrors

  subroutine mirrored_sections()
    real(real64), target :: h(-1:4, -1:4), line(0:3)
    real(real64) :: got(2)
    type(davit_view) :: view

    h = 7
    call davit_mirror_create(h(0:3, 3:0:-1), lbounds=[0, 0], zero=.true.)
    call expect(all(seen(davit_mirror(h(0:3, 3:0:-1))) == 0), 'a section keeps stated bounds')
    call expect(all(seen(davit_mirror(h(1:3, 2:0:-1))) == 1), 'its interior')
    call expect(all(seen(davit_mirror(h(1:3, 3:1:-1))) == refused), 'a part from its start')
    call davit_mirror_download(h(:, 1:2), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'have no twin')
    call davit_mirror_download(h(0:3, 1:2))
    call expect(count(h == 0) == 8 .and. count(h == 7) == 28, 'only what has a twin comes back')
    call davit_mirror_destroy(h(0:3, 0:3))

    line = [0, 1, 2, 3]
    view = davit_view(line, lbounds=[0])
    call davit_mirror_create(view)
    call davit_gather(got(1:1), line, [2])
    call davit_gather(got(2:2), [davit_mirror(line)], [2])
    call expect(all(got == 2), 'an array and its twin count alike')
    call davit_mirror_destroy(line)
  end subroutine mirrored_sections

  subroutine pairs()
    real(real64), pointer, contiguous :: h(:,:)
    logical, pointer :: flags(:)
    character(:), allocatable :: report
    type(davit_view) :: twin

    nullify (h, flags)
    call davit_mirror_alloc(h, [2, 2], lbounds=[0, 1], zero=.true., label='h')
    call expect(all(lbound(h) == [0, 1] .and. ubound(h) == 2) .and. all(h == 0), 'the host array')
    call expect(memory_of(davit_loc(h)) == DAVIT_MEMORY_HOST, 'it is pageable')
    twin = davit_mirror(h)
    call expect(all(seen(twin) == [0, 1]), 'its twin has its bounds')
    call davit_launch(number, [1, 1], twin, 1)
    call davit_mirror_download(h)
    call expect(h(1, 1) == 101 .and. sum(h) == 101, 'the twin started as zeros')
    call davit_free(h, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'davit_mirror_free frees the two together')
    call davit_resize(h, [3, 3], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'has a twin')
    call davit_mirror_free(h)
    call expect(.not. associated(h), 'freeing nullifies')

    call davit_mirror_alloc(h, [2, 2], memory=DAVIT_MEMORY_DEVICE, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_mirror_alloc: ')
    call davit_mirror_alloc(flags, [0], label='none')
    call expect(size(flags) == 0, 'no logicals')
    call davit_mirror_free(flags)
    call davit_memory_report(report)
    call expect(report == '', 'both halves are gone: ' // report)
  end subroutine pairs

end program bounds
