! The kernel of stencil.h as a marked loop, with the same operations in the same order.
module bench_loops
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  implicit none (type, external)
  private
  public :: bench_loops_stencil

contains

  subroutine bench_loops_stencil(n, dt, density, volume, pressure, viscosity, x_area, y_area, &
      u_old, v_old, u_new, v_new) bind(C)
    integer(c_int), value, intent(in) :: n
    real(c_double), value, intent(in) :: dt
    real(c_double), dimension(0:n, 0:n), intent(in) :: density, volume, pressure, viscosity, &
      x_area, y_area, u_old, v_old
    real(c_double), dimension(0:n, 0:n), intent(inout) :: u_new, v_new
    real(c_double) :: mass, kick, sw, se, nw, ne
    integer :: i, j

    !$davit loop
    do j = 1, n - 1
      do i = 1, n - 1
        mass = density(i-1, j-1)*volume(i-1, j-1) + density(i, j-1)*volume(i, j-1) + &
               density(i-1, j)*volume(i-1, j) + density(i, j)*volume(i, j)
        kick = 2*dt/mass
        sw = pressure(i-1, j-1) + viscosity(i-1, j-1)
        se = pressure(i, j-1) + viscosity(i, j-1)
        nw = pressure(i-1, j) + viscosity(i-1, j)
        ne = pressure(i, j) + viscosity(i, j)
        u_new(i, j) = u_old(i, j) - kick*(x_area(i, j)*(ne - nw) + x_area(i, j-1)*(se - sw))
        v_new(i, j) = v_old(i, j) - kick*(y_area(i, j)*(ne - se) + y_area(i-1, j)*(nw - sw))
      end do
    end do
  end subroutine bench_loops_stencil

end module bench_loops
