! The heat solver's stencil.
module heat_diffusion
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none (type, external)
  private
  public :: diffuse

  real(real64), parameter, public :: r = 0.125_real64   ! dt/dx**2, which is stable up to 1/6

contains

  ! One step on the cells first:last. The pointers bring their bounds along.
  subroutine diffuse(next, u, first, last)
    real(real64), pointer, contiguous, intent(in) :: next(:,:,:), u(:,:,:)
    integer, intent(in) :: first(3), last(3)
    real(real64) :: around
    integer :: i, j, k

    !$davit loop
    do k = first(3), last(3)
      do j = first(2), last(2)
        do i = first(1), last(1)
          around = u(i-1, j, k) + u(i+1, j, k) + u(i, j-1, k) + u(i, j+1, k) + &
                   u(i, j, k-1) + u(i, j, k+1)
          next(i, j, k) = u(i, j, k) + r*(around - 6*u(i, j, k))
        end do
      end do
    end do
  end subroutine diffuse

end module heat_diffusion
