! An equation of state, looked up in a table: the pressure of a gas and its radiation.
!
! gfortran table.f90 $(pkg-config --cflags --libs davit-fortran) -o table && ./table
program table
  use, intrinsic :: iso_fortran_env, only: real64
  use davit
  implicit none (type, external)

  ! Node n of the table, counted from 0, is the centre of its element, at the coordinate n + 0.5.
  character(*), parameter :: source(*) = [character(92) :: &
    '#include <davit_kernel.h>', &
    '', &
    'DAVIT_KERNEL(look_up, over(i), out(double, 1, p, lbounds(1)),', &
    '             in(double, 1, rho, lbounds(1)), in(double, 1, t, lbounds(1)),', &
    '             texture(double, 2, eos), value(double, first), value(double, step))', &
    '{', &
    '    const double x = (log(DAVIT_AT(rho, i)) - first) / step + 0.5;', &
    '    const double y = (log(DAVIT_AT(t, i)) - first) / step + 0.5;', &
    '    DAVIT_AT(p, i) = exp(davit_sample_2d(eos, x, y));', &
    '}']

  ! The table holds log(p) at even steps of log(rho) and log(t), from -3 to 3.
  integer, parameter :: nodes = 241, cells = 100000
  real(real64), parameter :: first = -3, step = -2*first/(nodes - 1)

  ! Interpolation errs by step**2/8 times the second derivatives, which are at most 1/4 and 9/4.
  real(real64), parameter :: limit = exp(step**2/8*2.5_real64) - 1

  real(real64), pointer, contiguous :: p(:) => null(), rho(:) => null(), t(:) => null()
  real(real64), allocatable :: axis(:), log_p(:,:), state(:,:), got(:)
  type(davit_module) :: kernels
  type(davit_kernel) :: look_up
  type(davit_texture) :: eos
  real(real64) :: error
  integer :: n

  allocate(axis(nodes), log_p(nodes, nodes), state(cells, 2), got(cells))
  axis(:) = [(exp(first + n*step), n = 0, nodes - 1)]
  do n = 1, nodes
    log_p(:, n) = log(pressure(axis, axis(n)))
  end do
  call davit_texture_create(eos, log_p, filter=DAVIT_FILTER_LINEAR)

  call random_number(state)
  state(:,:) = exp(first*(1 - 2*state))
  call davit_alloc(p, [cells])
  call davit_alloc(rho, [cells])
  call davit_alloc(t, [cells])
  call davit_copy(rho, state(:, 1))
  call davit_copy(t, state(:, 2))

  call davit_module_create(kernels, source, name='table')
  call davit_kernel_get(look_up, kernels, 'look_up')
  call davit_launch(look_up, [cells], p, rho, t, eos, first, step)
  call davit_copy(got, p)

  got(:) = abs(got/pressure(state(:, 1), state(:, 2)) - 1)
  error = maxval(got)
  print '(a,i0,a,es8.2,a,es8.2)', 'table: ', cells, ' look-ups, largest relative error ', error, &
    ', limit ', limit

  call davit_module_destroy(kernels)
  call davit_texture_destroy(eos)
  call davit_free(t)
  call davit_free(rho)
  call davit_free(p)
  call davit_finalize()
  if (.not. all(got <= limit)) error stop 'table: the error is above its limit'
  deallocate(axis, log_p, state, got)

contains

  elemental real(real64) function pressure(density, temperature)
    real(real64), intent(in) :: density, temperature

    pressure = density*temperature + temperature**4/3
  end function pressure

end program table
