! Jacobi's iteration on a square with one warm side, on the GPU if there is one.
program relax
  use davit
  implicit none (type, external)

  integer, parameter :: dp = kind(1.0d0), n = 32
  real(dp), pointer :: u(:,:) => null(), next(:,:) => null()
  real(dp) :: change
  integer :: i, j, step

  call davit_alloc(u, [n+1, n+1], lbounds=[0, 0], zero=.true.)   ! u(0:n+1, 0:n+1), on the GPU
  call davit_alloc(next, [n, n])
  call davit_fill(u(0, :), 1)
  do step = 1, 100
    change = 0
    !$davit loop reduction(max: change)
    do j = 1, n
      do i = 1, n
        next(i, j) = 0.25_dp*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
        change = max(change, abs(next(i, j) - u(i, j)))
      end do
    end do
    !$davit loop
    u(1:n, 1:n) = next
  end do
  print '(a,f10.8)', 'change ', change
  call davit_free(next)
  call davit_free(u)
  call davit_finalize()
end program relax
