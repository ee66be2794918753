! Modules, launches, symbols and textures.
program launch
  use support
  implicit none (type, external)

  character(*), parameter :: source(*) = [character(92) :: &
    '#include <davit_kernel.h>', &
    'DAVIT_CONSTANT(double, weights)[4] = {1, 2, 3, 4};', &
    'DAVIT_KERNEL(number, over(i, j), out(int, 2, a))', &
    '{ DAVIT_AT(a, i, j) = SCALE * i + j + SHIFT; }', &
    'DAVIT_KERNEL(lower, over(i), in(int, 2, a), sum(int, first), sum(int, second))', &
    '{ DAVIT_SUM(first, DAVIT_LBOUND(a, 1)); DAVIT_SUM(second, DAVIT_LBOUND(a, 2)); }', &
    'DAVIT_KERNEL(mix, over(i), out(double, 1, y), in(float, 1, x), in(davit_logical, 1, mask),', &
    '    value(double, a), value(davit_complex_double, z), value(bool, on), value(bool, off))', &
    '{ DAVIT_AT(y, i) = DAVIT_AT(mask, i) && on && !off ? a * DAVIT_AT(x, i) : cimag(z); }', &
    'DAVIT_KERNEL(many, over(i), out(int, 1, a),', &
    '    value(int, p1), value(int, p2), value(int, p3), value(int, p4),', &
    '    value(int, p5), value(int, p6), value(int, p7), value(int, p8),', &
    '    value(int, p9), value(int, p10), value(int, p11), value(int, p12),', &
    '    value(int, p13), value(int, p14), value(int, p15), value(int, p16),', &
    '    value(int, p17), value(int, p18), value(int, p19), value(int, p20),', &
    '    value(int, p21), value(int, p22), value(int, p23), value(int, p24),', &
    '    value(int, p25), value(int, p26), value(int, p27), value(int, p28),', &
    '    value(int, p29), value(int, p30), value(int, p31))', &
    '{', &
    '    const int p[] = {p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13,', &
    '        p14, p15, p16, p17, p18, p19, p20, p21, p22, p23, p24, p25, p26,', &
    '        p27, p28, p29, p30, p31};', &
    '    DAVIT_AT(a, i) = p[i - 1];', &
    '}', &
    'DAVIT_KERNEL(survey, over(i, j), in(double, 2, h), exact_sum(mass), maxloc(peak))', &
    '{ DAVIT_EXACT_SUM(mass, DAVIT_AT(h, i, j));', &
    '  DAVIT_MAXLOC(peak, DAVIT_AT(h, i, j), i, j); }', &
    'DAVIT_KERNEL(weigh, over(i), sum(double, total)) { DAVIT_SUM(total, weights[i - 1]); }', &
    'DAVIT_KERNEL(fetch, over(i), texture(double, 1, t), sum(double, total))', &
    '{ DAVIT_SUM(total, davit_fetch(t, i)); }', &
    'DAVIT_KERNEL(sample, over(i), texture(float, 2, t), value(float, x), value(float, y),', &
    '    sum(double, got)) { DAVIT_SUM(got, davit_sample_2d(t, x, y)); }']
  type(davit_module) :: kernels

  call davit_module_create(kernels, source, defines=['SCALE=100', '         ', 'SHIFT=0  '], &
                           name='tests', fuse=.true.)
  call bounds()
  call arguments()
  call many_arguments()
  call totals()
  call bad_launches()
  call symbols()
  call textures()
  call davit_module_destroy(kernels)
  call expect(davit_is_null(kernels), 'destroy nulls a module')
  call bad_modules()
  call conclude()

contains

  function kernel(name)
    character(*), intent(in) :: name
    type(davit_kernel) :: kernel

    call davit_kernel_get(kernel, kernels, name)
  end function kernel

  subroutine totals()
    real(real64), parameter :: large = 1e30_real64
    real(real64), pointer, save :: h(:,:) => null()
    type(davit_exact_sum) :: mass
    type(davit_location) :: peak

    call davit_alloc(h, [2, 2], lbounds=[0, 1])
    call davit_copy(h, reshape([real(real64) :: 1, -large, large, large, 2, -large], [3, 2]))
    call davit_launch(kernel('survey'), [2, 2], h, mass, peak, lbounds=[0, 1])
    call expect(mass%value == 3, 'an exact sum')
    call expect(peak%value == large .and. all(peak%index(:2) == [2, 1]), 'the first maximum')
    call davit_free(h)
  end subroutine totals

  subroutine bounds()
    integer, pointer :: a(:,:)
    integer :: got(-1:2, 5:7), seen(2), i, j
    type(davit_view) :: view

    nullify (a)
    call davit_alloc(a, [2, 7], lbounds=[-1, 5], zero=.true.)
    call davit_launch(kernel('number'), [2_int64, 6_int64], a, lbounds=[-1, 5], threads=[2, 2])
    call davit_launch(kernel('number'), [2, 1], a(2:0:-2, 7:))
    call davit_copy(got, a)
    call expect(all(got(:, :6) == reshape([((100*i + j, i = -1, 2), j = 5, 6)], [4, 2])), 'a range')
    call expect(all(got(:, 7) == [0, 201, 0, 101]), 'a reversed section counts from 1')

    call davit_launch(kernel('lower'), [1], a, seen(1), seen(2))
    call expect(all(seen == [-1, 5]), 'a whole allocation keeps its bounds')
    call davit_launch(kernel('lower'), [1], a(:, :6), seen(1), seen(2), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'could count from -1')
    view = davit_view(a(0:, :), lbounds=[0, -9])
    call davit_launch(kernel('lower'), [1], view, seen(1), seen(2))
    call expect(all(seen == [0, -9]), 'a view states its bounds')
    call davit_launch(kernel('lower'), [1], [davit_view(a, order=[2, 1])], seen(1), seen(2))
    call expect(all(seen == [5, -1]), 'bounds follow their dimensions')

    call davit_launch_grid(kernel('lower'), [3], [4], a, seen(1), seen(2))
    call expect(all(seen == 12*[-1, 5]), 'a grid of 3 blocks of 4 threads')
    call davit_free(a)
  end subroutine bounds

  subroutine arguments()
    real(real64), pointer :: y(:)
    real(real32), pointer :: x(:)
    logical, pointer :: mask(:)
    real(real64) :: got(3)
    type(davit_stream) :: stream

    nullify (x, y, mask)
    call davit_alloc(x, [3])
    call davit_alloc(y, [3])
    call davit_alloc(mask, [3])
    call davit_copy(x, [1, 2, 3])
    call davit_copy(mask, [.true., .false., .true.])
    call davit_stream_create(stream)
    call davit_launch(kernel('mix'), [3], y, x, mask, 10, (0.0_real64, -4.0_real64), .true., &
                      .false._c_bool, stream=stream)
    call davit_copy(got, y, stream)
    call expect(all(got == [10, -4, 30]), 'arrays, scalars and logicals')
    call davit_launch(kernel('mix'), [3], y, x, mask, y(1), (0.0_real64, 1.0_real64), .true., &
                      .false., stream=stream)
    call davit_launch(kernel('mix'), [3], y, x, mask, y(3:3), (0.0_real64, 2.0_real64), .true., &
                      .false., stream=stream)
    call davit_copy(got, y, stream)
    call expect(all(got == [30, 2, 90]), 'an element of device memory is a scalar')
    call davit_stream_destroy(stream)
    call davit_free(x)
    call davit_free(y)
    call davit_free(mask)
  end subroutine arguments

  subroutine many_arguments()
    integer, pointer :: a(:)
    integer :: got(31), k

    nullify (a)
    call davit_alloc(a, [31])
    call davit_launch(kernel('many'), [31], a, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, &
                      16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31)
    call davit_copy(got, a)
    call expect(all(got == [(k, k = 1, 31)]), '32 arguments')
    call davit_free(a)
  end subroutine many_arguments

  subroutine bad_launches()
    integer, pointer :: a(:,:)
    integer :: seen(2), n

    nullify (a)
    call davit_alloc(a, [2, 2])
    call davit_free(a)
    call davit_launch(kernel('lower'), [1], a, seen(1), seen(2), stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'davit_launch: argument 1 is')
    call davit_alloc(a, [2, 2])
    call davit_launch(kernel('number'), [1, 1, 1, 1], a, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'ubounds has 4 elements')
    call davit_launch(kernel('number'), [1, 1], a, lbounds=[1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'lbounds has 1 elements')
    call davit_launch(kernel('number'), [1, 1], a, 1.0_c_long_double, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'argument 2 has a kind')
    call davit_launch(kernel('number'), [1, 1], a, shared_bytes=-1, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'shared_bytes is -1')

    ! Some compilers pass an expression wrongly, which must be an error and not a crash.
    n = size(a)
    call davit_launch(kernel('many'), [1], a(:, 1), n + 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, &
                      14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, &
                      stat=stat, errmsg=why)
    if (stat == DAVIT_SUCCESS) then
      call davit_copy(n, a(1, 1))
      call expect(n == 5, 'an expression')
    else
      call expect_error(DAVIT_ERROR_POINTER, 'can only pass through a variable')
    end if
    call davit_free(a)
  end subroutine bad_launches

  subroutine symbols()
    type(davit_symbol) :: weights, alias
    type(davit_symbol_info) :: info
    real(real64) :: got(2), total

    call davit_symbol_get(weights, kernels, 'weights')
    call davit_symbol_write(weights, [30, 40], first=3)
    call davit_launch(kernel('weigh'), [4], total)
    call davit_symbol_read(got, weights, first=2_int64)
    call expect(total == 73 .and. all(got == [2, 30]), 'the elements of a symbol count from 1')
    call davit_symbol_query(info, weights)
    call davit_symbol_adopt(alias, info%address, info%bytes)
    call davit_symbol_read(got, alias)
    call expect(info%bytes == 32 .and. all(got == [1, 2]), 'an adopted symbol')
    call davit_symbol_destroy(alias)
    call davit_symbol_read(got, weights, first=0, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'elements count from 1')
    call davit_symbol_write(weights, got, first=2_int64**32 + 1, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_BOUNDS, 'davit_symbol_write: ')
    call davit_symbol_destroy(weights, stat, why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_symbol_destroy: ')
    call expect(davit_is_null(alias) .and. .not. davit_is_null(weights), 'a live handle stays')
  end subroutine symbols

  subroutine textures()
    real(real32), parameter :: table(2,2) = reshape([1, 2, 5, 6], [2, 2])
    real(real64), pointer :: line(:)
    type(davit_texture) :: texture
    type(davit_texture_data) :: data
    type(davit_texture_info) :: info
    real(real64) :: got

    call davit_texture_create(texture, table, address=[DAVIT_ADDRESS_WRAP, DAVIT_ADDRESS_CLAMP], &
                              filter=DAVIT_FILTER_LINEAR, normalized=.true.)
    call davit_launch(kernel('sample'), [1], texture, 1.5_real32, 1.25_real32, got)
    call expect(got == 5.5, 'a mode for each dimension, filtered')
    call davit_texture_update(texture, table(:, 2:1:-1))
    call davit_launch(kernel('sample'), [1], texture, 1.5_real32, 1.25_real32, got)
    call expect(got == 1.5, 'an updated texture')
    call davit_texture_bind(data, texture, DAVIT_TYPE_FLOAT, 2)
    call davit_texture_bind(data, texture, DAVIT_TYPE_DOUBLE, 2, stat, why)
    call expect_error(DAVIT_ERROR_TYPE, 'davit_texture_bind: ')
    info%hardware = .true.
    call davit_texture_query(info, texture)
    call expect(info%type == DAVIT_TYPE_FLOAT .and. info%rank == 2 .and. info%device == 0 .and. &
                all(info%extent == [2, 2, 1]), 'what a texture is')
    if (on_backend('host')) call expect(logical(.not. info%hardware), 'the CPU has no units')
    call davit_texture_destroy(texture)

    call davit_texture_create(texture, table, address=DAVIT_ADDRESS_BORDER)
    call davit_launch(kernel('sample'), [1], texture, 0.5_real32, 2.5_real32, got)
    call expect(got == 0, 'one mode for all dimensions')
    call davit_texture_destroy(texture)
    call davit_texture_create(texture, table, address=[0, 0, 0], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'one for each of 2 dimensions')

    nullify (line)
    call davit_alloc(line, [3])
    call davit_texture_adopt(texture, line)
    call davit_copy(line, [1, 20, 300])
    call davit_launch(kernel('fetch'), [2], texture, got, lbounds=[0])
    call expect(got == 321, 'a texture that reads an array in place')
    call davit_texture_destroy(texture)
    call davit_free(line)
  end subroutine textures

  subroutine bad_modules()
    integer(int8) :: code(64)

    call davit_module_create(kernels, '#error no good' // c_new_line, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_COMPILE, 'no good')
    call expect(index(davit_module_log(), 'no good') > 0, 'the log')
    call davit_module_load(kernels, 'no such file  ', stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_NOT_FOUND, 'no such file')
    code = 1
    call davit_module_load_code(kernels, code, stat, why)
    call expect_error(DAVIT_ERROR_COMPILE, 'davit_module_load_code: ')
    call davit_module_load_code(kernels, code(::2), stat, why)
    call expect_error(DAVIT_ERROR_SHAPE, 'code is not contiguous')
  end subroutine bad_modules

end program launch
