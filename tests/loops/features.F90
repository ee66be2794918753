! Every result is exact, so this prints the same with the tool and without, on every back end.
#define TWICE(x) (2*(x))
module loops_features
  use davit
  use loops_kinds, only: wp
  use loops_physics, eos => pressure
  implicit none (type, external)
  public

  integer, parameter :: nx = 5, ny = 4, nvar = WIDTH, id_rho = 1
  real(wp), parameter :: identity(3, 3) = reshape([1, 0, 0, 0, 1, 0, 0, 2, 1], [3, 3])
  real(wp), pointer, contiguous :: u(:,:) => null(), v(:,:) => null(), w(:,:,:) => null()

  type :: field
    real(wp), pointer :: f(:,:) => null()
  end type field

  type :: particle
    real(wp) :: mass, x(0:2)
  end type particle

contains

  subroutine restart()
    integer :: i

    call davit_copy(u, reshape([(real(mod(i*i, 17), wp), i = 1, size(u))], shape(u)))
    call davit_fill(v, -1)
    call davit_copy(w, reshape([(real(mod(7*i, 11), wp), i = 1, size(w))], shape(w)))
  end subroutine restart

  subroutine show(what)
    character(*), intent(in) :: what
    real(wp) :: a(size(u, 1), size(u, 2)), b(size(u, 1), size(u, 2)), c(nx, ny, nvar)

    call davit_copy(a, u)
    call davit_copy(b, v)
    call davit_copy(c, w)
    print '(a,*(/,10f12.4))', what, a, b, c
    call restart()
  end subroutine show

  subroutine one_array_twice(old, new, flat)
    real(wp), pointer, intent(in) :: old(:,:)
    real(wp), target, intent(inout) :: new(0:, :)
    real(wp), intent(inout) :: flat(nx, 2, 2*nvar)
    integer :: i, j

    !$davit loop
    do i = 1, nx
      do j = 1, 2
        new(i, j) = TWICE(old(i - 1, j + 20))
        flat(i, j, 3) = old(i - 1, j + 20) + flat(i, j, 1)
      end do
    end do
  end subroutine one_array_twice

  subroutine routines()
    real(wp) :: f(nvar), fastest, most
    integer :: i, j

    most = 0
    !$davit loop private(f) reduction(max: most)
    do j = 1, ny
      do i = 1, nx
        call fluxes(nvar, w(i, j, :), fastest=fastest, f=f)
        w(i, j, :) = cross(f, matmul(identity, w(i, j, :))) + eos(f, 2.0_wp, 1.0_wp)
        v(i, j) = slope(u, i, j) + w(i, j, id_rho) + local(fastest)
        most = max(most, fastest)
      end do
    end do
    print *, most, i, j

  contains

    real(wp) function local(x)
      !$davit routine
      real(wp), value :: x

      x = x + nx
      local = x
    end function local

  end subroutine routines

  subroutine sections(mode, n, extra, factor)
    character(*), intent(in) :: mode
    integer, intent(in) :: n(3)
    real(wp), intent(in), optional :: extra(:), factor
    real(wp), allocatable :: never(:,:)
    real(wp) :: column(n(3)), t
    integer :: i, k

    !$davit loop private(column)
    do i = 1, n(1)
      column = [(u(i, k)*k, k = 1, n(3))]
      associate (row => w(i, 2:, 2), last => column(n(3)))
        row(1) = last + size(row) + sum(sum(w(i, :2, 1:3:2), dim=2))
        row(2:) = row(:2)
      end associate
      if (present(extra)) t = extra(i)
      if (present(extra)) v(i, 1) = t + size(extra)
      if (present(factor)) v(i, 2) = factor
      if (allocated(never)) v(i, 2) = never(i, 1)
      select case (trim(mode))
      case ('count')
        v(i, 3) = count(column > 9) + maxloc(column, dim=1)
      case default
        v(i, 3) = merge(1, 0, all(column >= 0)) + minval(column, mask=column > 4)
      end select
    end do
  end subroutine sections

  subroutine components(q, p)
    type(field), intent(in) :: q(0:)
    type(particle), intent(inout) :: p(:)
    integer :: i, j, m

    !$davit loop collapse(2)
    do j = 1, ny
      do i = 1, nx
        do m = 1, ubound(q, 1)
          q(m)%f(i, j) = q(m)%f(i, j) + m*q(0)%f(i, j)
        end do
      end do
    end do
    !$davit loop
    do i = 1, size(p)
      do m = 0, 2
        p(i)%x(m) = p(i)%mass*m + q(1)%f(i, 1)
      end do
    end do
  end subroutine components

  subroutine triangle(total, stream)
    real(wp), intent(inout) :: total
    type(davit_stream), intent(in) :: stream
    integer :: i, j

    !$davit loop stream(stream) reduction(+: total)
    rows: do j = 1, ny
      do i = j, nx
        if (u(i, j) > 14) cycle rows
        v(i, j) = u(i, j)
        total = total + v(i, j)
      end do
    end do rows
    call davit_stream_sync(stream)
  end subroutine triangle

  subroutine inner_loops(none)
    integer, intent(in) :: none
    integer :: i, j, k

    !$davit loop
    do j = 1, ny
      do i = 1, nx
        do k = 1, nvar
          v(i, j) = 2*v(i, j) + w(i, j, k)
        end do
      end do
    end do
    print *, j, (j, j = 1, 2)
    !$davit loop
    do j = 1, none
      do i = 1, nx/none
        v(i, j) = 0
      end do
    end do
    !$davit loop
    do i = 1, nx
      u(i, :) = element(i, [4, 3, 2, 1])
    end do
  end subroutine inner_loops

  elemental real(wp) function element(i, j)
    !$davit routine
    integer, intent(in) :: i, j

    element = u(i, j)
  end function element

end module loops_features

program features
  use loops_features
  implicit none (type, external)

  external :: legacy
  type(field) :: q(0:2)
  type(particle), pointer :: p(:) => null()
  type(particle) :: start(nx)
  type(davit_stream) :: stream
  real(wp), pointer :: shifted(:,:) => null(), held(:) => null(), wide(:,:,:,:,:) => null()
  real(wp) :: total, got(2, 2, 3, 2, 2), two(2)
  integer :: i, j, k, l

  call davit_alloc(u, [nx + 1, ny], lbounds=[0, 1])
  call davit_alloc(v, [nx + 1, ny], lbounds=[0, 1])
  call davit_alloc(w, [nx, ny, nvar])
  call restart()

  shifted(-1:, 21:) => u
  call one_array_twice(shifted, u, w)
  call show('one array twice')
  shifted(-1:, 20:) => v
  call one_array_twice(shifted, u(:, ny:1:-1), w)
  call show('other bounds and strides')

  do i = 1, 2
    call routines()
    call show('routines')
    call set_gas(3.0_wp)
  end do

  call sections('count ', [nx, 0, 3])
  call show('sections')
  call sections('other', [nx, 0, 4], [1.0_wp, 2.0_wp, 3.0_wp, 4.0_wp, 5.0_wp], 7.0_wp)
  call show('optional arguments')

  q(0)%f => u
  q(1)%f => w(:, :, 3)
  q(2)%f => v
  call davit_alloc(held, [4*nx])
  call point_at(held)
  start = particle(2, 0)
  call davit_copy(p, start)
  call components(q, p)
  call davit_copy(start, p)
  print '(*(f8.1))', start
  call show('components')

  call davit_stream_create(stream)
  total = 100
  call triangle(total, stream)
  call davit_fill(held, 1000)
  call triangle(held(2), stream)
  call davit_copy(two, held(1:2))
  print *, total, two
  call show('a triangle, and a sum on the device')

  call inner_loops(command_argument_count())
  call show('inner loops that accumulate, or are not reached')

  call legacy(nx, ny, u, total)
  print *, total
  call show('fixed form')

  !$davit loop
  u(1:, :) = u(:nx, :) + eos(v(1:, :), u(2, 2), 2.0_wp)*size(u, 2)
  !$davit loop
  where (u > 8) v = u
  call show('assignments')

  call davit_alloc(wide, shape(got), zero=.true.)
  !$davit loop
  do concurrent (l = 1:2, k = 1:3, j = 1:2, i = 1:2, i + l > 2)
    wide(i, j, k, l, :) = i + 2*j + 4*k + 16*l
  end do
  !$davit loop
  wide = wide + wide(2:1:-1, :, 3:1:-1, :, :)/2
  call davit_copy(got, wide)
  print '(12f6.1)', got

  call davit_stream_destroy(stream)
  call davit_free(wide)
  call davit_free(held)
  call davit_free(w)
  call davit_free(v)
  call davit_free(u)
  call davit_finalize()
  print '(a)', 'end'

contains

  subroutine point_at(memory)
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
    real(wp), intent(in), target :: memory(:)

    call c_f_pointer(c_loc(memory), p, [nx])
  end subroutine point_at

end program features
