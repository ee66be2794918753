! Copies, fills and reductions. On the check back end, a temporary of a device array is fatal.
program copy
  use support
  implicit none (type, external)

  real(real64), pointer, contiguous :: u(:,:,:) => null()
  real(real64) :: h(0:4, -1:2, 3)
  integer :: k

  h = reshape([(k, k = 1, size(h))], shape(h))
  call davit_alloc(u, ubound(h), lbound(h))
  call davit_copy(u, h)

  call sections()
  call through_dummies(u(::2, :, 3:1:-1), u(1, 1, 1))
  call components()
  call views()
  call fills()
  call indexed()
  call reductions()
  call bad_arrays(h)
  call allocated_by_assignment()
  call bad_types()
  call davit_free(u)
  call conclude()

contains

  subroutine sections()
    real(real32) :: face(4,2)
    real(real64) :: got(5,4,3), one
    integer(int16) :: row(5)

    call davit_copy(face, u(3, 2:-1:-1, ::2))
    call expect(all(face == h(3, 2:-1:-1, ::2)), 'a reversed section, converted')
    call davit_copy(row(5:1:-1), u(:, 0, 2))
    call expect(all(row(5:1:-1) == h(:, 0, 2)), 'a reversed destination')
    call davit_copy(one, u(4, 2, 3))
    call expect(one == 60, 'one element')
    call davit_copy(u(0, :, :), u(1, :, :), scale=-1.0_real64)
    call davit_copy(u(2:4, :, :), u(1:3, :, :))
    call davit_copy(got, u)
    call expect(all(got(1, :, :) == -h(1, :, :)), 'scale=')
    call expect(all(got(3:5, :, :) == h(1:3, :, :)), 'overlapping sides')
    call davit_copy(u, 2*h - h)
  end subroutine sections

  subroutine through_dummies(section, element)
    real(real64), intent(in) :: section(:,:,:), element
    real(real64) :: got(3,4,3), one

    call davit_copy(got, section)
    call davit_copy(one, element)
    call expect(all(got == h(::2, :, 3:1:-1)) .and. one == h(1, 1, 1), 'dummy arguments')
  end subroutine through_dummies

  ! gfortran moves the pointer `cells` itself if it is given cells%mass with no subscript.
  subroutine components()
    type :: cell
      real(real64) :: mass
      real(real32) :: heat
      logical :: wet
    end type cell
    type(cell), pointer :: cells(:)
    type(cell) :: got(3)
    complex(real64), pointer :: z(:)
    complex(real64) :: whole(2)
    type(c_ptr) :: address

    address = c_null_ptr
    call davit_alloc(address, [3], mold=got, zero=.true.)
    call c_f_pointer(address, cells, [3])
    call davit_copy(cells(:)%mass, u(1:3, -1, 1))
    call davit_copy(cells(3:1:-1)%heat, cells(:)%mass)
    call davit_fill(cells(::2)%wet, [.true.])
    call davit_copy(got, cells)
    call expect(all(got%mass == [2, 3, 4] .and. got%heat == [4, 3, 2]), 'components')
    call expect(all(got%wet .eqv. [.true., .false., .true.]), 'a logical component')
    call davit_free(address)

    nullify (z)
    call davit_alloc(z, [2])
    call davit_fill(z, (1.0, 2.0))
    if (.not. is_ifx()) then
      call davit_copy(z(:)%im, [7, 8])
      call davit_copy(whole, z)
      call expect(all(whole == [(1, 7), (1, 8)]), 'the imaginary part')
    end if
    call davit_free(z)
  end subroutine components

  subroutine views()
    real(real64), target :: turned(4,5), first(5), second(3)
    type(davit_view) :: view, nothing

    view = davit_view(u(:, :, 2), order=[2, 1])
    call davit_copy(turned, view)
    call expect(all(turned == transpose(h(:, :, 2))), 'a transposing copy')
    call expect(c_associated(davit_loc(view), davit_loc(u(0, -1, 2))), 'the address of a view')
    call davit_copy_batch([davit_view(first), davit_view(second)], &
                          [davit_view(u(:, 1, 1)), davit_view(u(2, 2, :))])
    call expect(all(first == h(:, 1, 1)) .and. all(second == h(2, 2, :)), 'a batch')

    call davit_copy(turned, [davit_view(u(:, :, 2), order=[2, 2])], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'src is a bad davit_view: order(2) is 2')
    call davit_copy(turned, nothing, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'a davit_view of nothing')
    call davit_copy(turned, [view, view], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'a list of 2 views')
    call davit_copy_batch([view], [view, view], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'dst has 1 views, and src has 2')
  end subroutine views

  subroutine fills()
    integer(int32), pointer :: a(:)
    logical(c_bool), pointer :: mask(:)
    integer(int32), target :: got(4)
    logical(c_bool) :: flags(2)

    nullify (a, mask)
    call davit_alloc(a, [4])
    call davit_fill(a, real(size(u), real64)/8 + h(0, -1, 1) - 1)
    call davit_fill_bytes(a(2:3), 255)
    call davit_memset(davit_loc(a(3)), 1, 4_c_size_t)
    call davit_memcpy(c_loc(got), davit_loc(a), c_sizeof(got))
    call expect(all(got == [7, -1, 16843009, 7]), 'fills with numbers and bytes')
    call davit_fill_bytes(a, 256, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'from 0 to 255')
    call davit_fill(a, [1, 2], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'value must be a scalar')
    call davit_fill(a, u(1:1, 1, 1), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'value must be on the host')
    call davit_alloc(mask, [2], zero=.true.)
    call davit_fill(mask(2:), [.true.])
    call davit_copy(flags, mask)
    call expect(logical(flags(2) .and. .not. flags(1)), 'a logical fills another kind')
    call davit_free(mask)
    call davit_free(a)
  end subroutine fills

  subroutine indexed()
    real(real64), pointer :: a(:)
    real(real64) :: got(3)

    nullify (a)
    call davit_alloc(a, [3])
    call davit_gather(a, u, [60, 1, 7], base=1)
    call davit_scatter(a, [10, 20, 30], [3, 2, 3], op=DAVIT_OP_SUM)
    call davit_gather(got, a, [0, 1, 2], base=0)
    call expect(all(got == [60, 21, 47]), 'gather and scatter count from 1')
    call davit_gather(got, a, [0, 1, 2], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'davit_gather: ')
    call davit_free(a)
  end subroutine indexed

  subroutine reductions()
    real(real64) :: total
    integer :: most

    total = 0
    most = 0
    call davit_reduce(total, u(1:3, :, :), DAVIT_OP_SUM)
    call davit_reduce(most, u(:, :, 1), DAVIT_OP_MAX)
    call expect(total == sum(h(1:3, :, :)) .and. most == 20, 'reductions')
    call davit_dot(total, u(:, 0, 1), u(4:0:-1, 1, 2))
    call expect(total == dot_product(h(:, 0, 1), h(4:0:-1, 1, 2)), 'a dot product')
  end subroutine reductions

  subroutine bad_arrays(endless)
    ! allow(assumed-size)
    real(real64), intent(in) :: endless(5, *)
    real(real64), pointer, save :: null_pointer(:) => null()
    real(real64) :: got(5)
    character(12) :: short

    call davit_copy(u, endless, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'davit_copy: src is an assumed-size array')
    call davit_copy(null_pointer, got, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'dst is not allocated or associated')
    call davit_copy(got, u, stat=stat, errmsg=short)
    call expect(stat == DAVIT_ERROR_SHAPE .and. short == 'davit_copy: ', 'a short errmsg is cut')
    why = 'kept'
    call davit_copy(got, endless(:, 2), stat=stat, errmsg=why)
    call expect(stat == 0 .and. why == 'kept' .and. got(1) == 6, 'success leaves errmsg alone')
  end subroutine bad_arrays

  ! gfortran gives such an array strides of 0, and the sum was that of its first element.
  subroutine allocated_by_assignment()
    real(real64), allocatable, save :: implied(:,:), stated(:,:)
    real(real64) :: total

    implied = reshape(h, [5, 12])
    call davit_reduce(total, implied, DAVIT_OP_SUM, stat=stat, errmsg=why)
    if (stat == DAVIT_SUCCESS) then
      call expect(total == sum(h), 'the sum of an array that an assignment allocated')
    else
      call expect_error(DAVIT_ERROR_SHAPE, 'give it an allocate statement first')
    end if
    allocate (stated(5, 12))
    stated = reshape(h, [5, 12])
    call davit_reduce(total, stated, DAVIT_OP_SUM)
    call expect(total == sum(h), 'the sum after an allocate statement')
  end subroutine allocated_by_assignment

  subroutine bad_types()
    logical :: flags(2)
    real(c_long_double) :: wide(2)
    character(4) :: words(2)

    flags = .true.
    wide = 0
    if (.not. is_ifx()) then
      call davit_copy(u(1:2, 1, 1), flags, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_TYPE, 'cannot convert a logical of 4 bytes to ')
      call davit_fill(flags, 1, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_TYPE, 'davit_fill: cannot convert')
    end if
    call davit_copy(words, flags, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'to a string of 4 bytes')
    call davit_copy(u(1:2, 1, 1), wide, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'a kind that devices lack')
    call davit_copy(words, ['abcd', 'efgh'])
    call expect(words(2) == 'efgh', 'strings of one length')
  end subroutine bad_types

end program copy
