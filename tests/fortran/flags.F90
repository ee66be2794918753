! A caller built with other flags than the library. REALS and INTEGERS are the bits that they give.
program flags
  use, intrinsic :: iso_fortran_env, only: compiler_options
  use support
  implicit none (type, external)

  ! The largest whole number that default reals and integers both hold, to catch a narrow read.
  integer, parameter :: big = 2**(min(digits(1.0), digits(1)) - 1) + 1

  if (storage_size(1.0) /= REALS .or. storage_size(1) /= INTEGERS) call skip()
#ifdef CHECKED
  if (index(compiler_options(), '-fcheck=all') == 0) call skip()
#endif
  call numbers()
  call logicals()
  call indices()
  call launches()
  call masks()
  call options()
  call double_precision()
  call conclude()

contains

  subroutine skip()
    print '(a)', 'the compiler does not take the flags of this test'
    stop 77, quiet=.true.
  end subroutine skip

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    call expect(logical(holds, 4), what)
  end subroutine check

  subroutine numbers()
    real, pointer :: a(:,:)
    complex, pointer :: z(:)
    integer :: whole(3)
    complex :: pair(2)
    real :: total

    nullify (a, z)
    call davit_alloc(a, [1, 3], lbounds=[-1, 2], zero=.true., memory=DAVIT_MEMORY_DEVICE)
    call check(all(lbound(a) == [-1, 2]) .and. 8*bytes_of(davit_loc(a)) == 6*REALS, 'bounds')
    call davit_fill(a(0:, 3), real(big))
    call davit_copy(whole, a(:, 3))
    call check(all(whole == [0, big, big]), 'reals to integers')
    call davit_resize(a, [0, 4], zero=.true.)
    call davit_reduce(total, a, DAVIT_OP_SUM)
    call check(total == big, 'a sum after a resize')
    call davit_alloc(z, [2])
    call davit_fill(z, (0.1, -0.3))
    call davit_copy(pair, z)
    call check(all(pair == (0.1, -0.3)), 'complexes')
    call davit_free(z)
    call davit_free(a)
  end subroutine numbers

  subroutine logicals()
    logical, pointer :: mask(:)
    logical :: got(2)

    nullify (mask)
    call davit_alloc(mask, [2], zero=.true.)
    call davit_fill(mask(2:), [.true.])
    call davit_copy(got, mask)
    call check(got(2) .and. .not. got(1), 'logicals')
    call davit_free(mask)
  end subroutine logicals

  subroutine indices()
    integer, pointer :: a(:,:)
    integer, target :: got(3, 2)
    type(davit_view) :: turned

    nullify (a)
    call davit_alloc(a, [2, 3])
    call davit_copy(a, [1, 2, 3, 4, 5, big])
    turned = davit_view(a, order=[2, 1])
    call davit_copy(got, turned)
    call check(all(got == reshape([1, 3, 5, 2, 4, big], [3, 2])), 'an order of dimensions')
    call davit_gather(got(:, 1), a(2, :), [3, 1, 2])
    call check(all(got(:, 1) == [big, 2, 4]), 'a gather')
    call davit_scatter(got(:, 1), a(2, :), big + [2, 0, 1], base=big)
    call check(all(got(:, 1) == [4, big, 2]), 'a scatter from a large base')
    call davit_free(a)
  end subroutine indices

  ! A kernel's types are fixed: scalars are converted to them, and other arrays are refused.
  subroutine launches()
    character(*), parameter :: source(*) = [character(92) :: &
      '#include <davit_kernel.h>', &
      'DAVIT_KERNEL(line, over(i), out(float, 1, y), value(float, a), value(int, b),', &
      '    value(bool, on), sum(double, total))', &
      '{ DAVIT_AT(y, i) = on ? a * i + b : 0; DAVIT_SUM(total, DAVIT_AT(y, i)); }']
    type(davit_module) :: kernels
    type(davit_kernel) :: line
    real(real32), pointer :: fixed(:)
    real, pointer :: plain(:)
    real(real64) :: total

    nullify (fixed, plain)
    call davit_module_create(kernels, source)
    call davit_kernel_get(line, kernels, 'line')
    call davit_alloc(fixed, [2], lbounds=[-1])
    call davit_alloc(plain, [2], lbounds=[-1])
    call davit_launch(line, [2], fixed, 0.5, 10, .true., total, lbounds=[-1], threads=[2])
    call check(total == 41, 'scalars of a launch')
    call davit_launch(line, [1], fixed, 0.1_real64, 0, .true., total)
    call check(total == real(0.1_real64, real32), 'a double is rounded to a float')
    if (.not. is_ifx()) then
      call davit_launch(line, [1], fixed, 0.5, .true., .true., total, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_TYPE, 'a logical scalar is a value(bool, ...)')
    end if
    total = 0
    call davit_launch(line, [2], plain, 0.5, 10, .true., total, stat=stat, errmsg=why)
    if (REALS == 32) call check(stat == DAVIT_SUCCESS .and. total == 21.5, 'an array of floats')
    if (REALS /= 32) call expect_error(DAVIT_ERROR_TYPE, 'float')
    call davit_free(plain)
    call davit_free(fixed)
    call davit_module_destroy(kernels)
  end subroutine launches

  ! A davit_logical has 4 bytes, whatever the caller's logicals have.
  subroutine masks()
    character(*), parameter :: source(*) = [character(92) :: &
      '#include <davit_kernel.h>', &
      'DAVIT_CONSTANT(davit_logical, flip)[3];', &
      'DAVIT_KERNEL(differ, over(i), out(davit_logical, 1, y), in(davit_logical, 1, x))', &
      '{ DAVIT_AT(y, i) = DAVIT_AT(x, i) != flip[i - 1]; }']
    type(davit_module) :: kernels
    type(davit_kernel) :: differ
    type(davit_symbol) :: flip
    logical, pointer :: x(:), y(:)
    logical :: got(3)

    nullify (x, y)
    call davit_module_create(kernels, source, fuse=.false.)
    call davit_kernel_get(differ, kernels, 'differ')
    call davit_symbol_get(flip, kernels, 'flip')
    call davit_alloc(x, [3])
    call davit_alloc(y, [3])
    call davit_memset(davit_loc(y), 255_c_int, bytes_of(davit_loc(y)))
    call davit_copy(x, [.true., .false., .true.])
    if (is_ifx() .and. INTEGERS == 64) then  ! they might be integers, which must not be cut
      call davit_launch(differ, [3], y, x, stat=stat, errmsg=why)
      call expect_error(DAVIT_ERROR_TYPE, 'the kernel takes int32')
    else
      call davit_symbol_write(flip, [.true., .true., .false.])
      call davit_launch(differ, [3], y, x)
      call davit_copy(got, y)
      call check(all(transfer(got, [0]) == [0, 1, 1]), 'arrays of logicals in a kernel')
      got = [.false., .false., .true.]
      call davit_symbol_read(got, flip)
      call check(all(transfer(got, [0]) == [1, 1, 0]), 'logicals in a symbol')
    end if
    call davit_free(y)
    call davit_free(x)
    call davit_module_destroy(kernels)
  end subroutine masks

  subroutine options()
    type(davit_module) :: kernels
    type(davit_stream) :: stream
    type(davit_event) :: event
    real(c_double) :: seconds
    logical :: done(2)

    call davit_stream_create(stream, blocking=.false.)
    call davit_event_create(event, timing=.true.)
    call davit_event_record(event, stream)
    call davit_stream_sync(stream)
    done = .false.
    call davit_stream_query(done(1), stream)
    call davit_event_query(done(2), event)
    call davit_event_elapsed(seconds, event, event, stat=stat)
    call check(all(done) .and. stat == DAVIT_SUCCESS, 'logicals as options and as answers')
    call davit_event_destroy(event)
    call davit_stream_destroy(stream)
    call davit_module_load(kernels, 'no such file', fuse=.true., stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_NOT_FOUND, 'no such file')
    call davit_module_create(kernels, '#error no good', fuse=.true., stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_COMPILE, 'no good')
  end subroutine options

  ! -fdefault-real-8 gives double precision 16 bytes, which no device has.
  subroutine double_precision()
    real(real64), pointer :: a(:)
    real(kind(1.0d0)) :: tenth(2)
    real(real64) :: got(2)

    nullify (a)
    tenth = 0.1_real64
    call davit_alloc(a, [2], zero=.true.)
    call davit_copy(a, tenth, stat=stat, errmsg=why)
    call davit_copy(got, a)
    if (storage_size(tenth) == 64) then
      call check(all(got == tenth), 'double precision')
    else
      call check(stat == DAVIT_ERROR_TYPE .and. all(got == 0), 'reals of 16 bytes are refused')
    end if
    call davit_free(a)
  end subroutine double_precision

end program flags
