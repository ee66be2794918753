! Marked routines for the loops of other files.
module loops_kinds
  implicit none (type, external)
  private
  integer, parameter, public :: wp = kind(1.0d0), sp = kind(1.0)
end module loops_kinds

module loops_physics
  use loops_kinds, only: rk => wp
  implicit none (type, external)
  private
  public :: pressure, fluxes, cross, slope, set_gas

  real(rk), parameter :: half = 0.5_rk
  real(rk) :: gamma = 1.5_rk, signs(0:2) = [1, -1, 2]

contains

  subroutine set_gas(ratio)
    real(rk), intent(in) :: ratio

    gamma = ratio
  end subroutine set_gas

  elemental function kinetic(rho, v) result(energy)
    !$davit routine
    real(rk), intent(in) :: rho, v
    real(kind(rho)) :: energy

    energy = half*rho*v**2
  end function kinetic

  !$davit routine
  elemental real(rk) function pressure(e, rho, v)
    real(rk), intent(in) :: e, rho, v

    pressure = (gamma - 1)*(e - kinetic(rho, v))
  end function pressure

  pure subroutine fluxes(n, q, f, fastest)
    !$davit routine
    integer, intent(in) :: n
    real(rk), intent(in) :: q(0:n-1)
    real(rk), intent(out) :: f(:), fastest
    real(rk) :: doubled(3)
    integer :: k

    doubled = 2*signs
    fastest = 0
    do k = 1, size(f)
      f(k) = q(k-1)*doubled(k)
      if (abs(f(k)) > fastest) fastest = abs(f(k))
    end do
  end subroutine fluxes

  pure function cross(a, b) result(c)
    !$davit routine
    real(rk), intent(in) :: a(3), b(3)
    real(rk) :: c(3)

    c = [a(2)*b(3) - a(3)*b(2), a(3)*b(1) - a(1)*b(3), a(1)*b(2) - a(2)*b(1)]
  end function cross

  pure real(rk) function slope(u, i, j)
    !$davit routine
    real(rk), intent(in) :: u(0:, :)
    integer, intent(in) :: i, j

    slope = 0
    if (i == lbound(u, 1) .or. i == ubound(u, 1)) return
    slope = half*(u(i+1, j) - u(i-1, j))
  end function slope

end module loops_physics
