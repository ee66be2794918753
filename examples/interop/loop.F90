! A kernel in plain Fortran on Davit's arrays. Build it with OpenMP or with OpenACC:
!
! gfortran -fopenmp $OFFLOAD loop.F90 $(pkg-config --cflags --libs davit-fortran)
! gfortran -fopenacc $OFFLOAD loop.F90 $(pkg-config --cflags --libs davit-fortran)
!
! docs/interop.md gives the flags in $OFFLOAD.
program loop
  use, intrinsic :: iso_fortran_env, only: real64
  use davit
  implicit none (type, external)

  integer, parameter :: nx = 96, ny = 64
  real(real64), pointer, contiguous :: u(:,:) => null(), lu(:,:) => null()   ! on the device
  real(real64) :: start(0:nx + 1, 0:ny + 1), exact(nx, ny), answer(nx, ny)
  real(real64) :: total, largest
  integer :: x, y

  call davit_interop_init()

  ! The five-point stencil is exact for a cubic.
  start = reshape([((x**3 + 2*y**3, x = 0, nx + 1), y = 0, ny + 1)], shape(start))
  exact = reshape([((6*x + 12*y, x = 1, nx), y = 1, ny)], shape(exact))

  ! With no stream= and no nowait or async, each step is complete before the next one starts.
  call davit_alloc(u, [nx + 1, ny + 1], lbounds=[0, 0])
  call davit_alloc(lu, [nx, ny], zero=.true.)
  call davit_copy(u, start)
  call laplacian(lu, u, nx, ny)
  call davit_copy(answer, lu)
  if (any(answer /= exact)) error stop 'the Laplacian is wrong'

  call norms(total, largest, lu, nx*ny, 1.5_real64)
  if (abs(total/sum(exact**1.5_real64) - 1) > 1e-12_real64) error stop 'the sum is wrong'
  if (largest /= maxval(exact)) error stop 'the maximum is wrong'

  call davit_free(lu)
  call davit_free(u)
  call davit_finalize()
  print '(a)', 'The Laplacian and its norms are right'

contains

  ! has_device_addr and deviceptr say that the arrays are on the device already.
  subroutine laplacian(b, a, m, n)
    integer, value, intent(in) :: m, n
    real(real64), intent(out) :: b(m, n)
    real(real64), intent(in) :: a(0:m + 1, 0:n + 1)
    integer :: i, j

    !$omp target teams distribute parallel do simd collapse(2) has_device_addr(a, b)
    !$acc parallel loop collapse(2) deviceptr(a, b)
    do j = 1, n
      do i = 1, m
        b(i, j) = a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1) - 4*a(i, j)
      end do
    end do
  end subroutine laplacian

  ! On the device, the power needs -lm, and two reductions in one loop need -latomic.
  subroutine norms(powers, most, a, n, p)
    real(real64), intent(out) :: powers, most
    integer, value, intent(in) :: n
    real(real64), intent(in) :: a(n)
    real(real64), value, intent(in) :: p
    real(real64) :: s, m
    integer :: i

    s = 0
    m = 0
    !$omp target teams distribute parallel do has_device_addr(a) map(tofrom: s, m) &
    !$omp   reduction(+: s) reduction(max: m)
    !$acc parallel loop deviceptr(a) copy(s, m) reduction(+: s) reduction(max: m)
    do i = 1, n
      s = s + a(i)**p
      m = max(m, a(i))
    end do
    powers = s
    most = m
  end subroutine norms

end program loop
