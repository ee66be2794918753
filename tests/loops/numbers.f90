! One loop with every macro of the kernels' headers, for compilers that cannot run it here.
program numbers
  use davit
  use loops_kinds
  use loops_physics
  implicit none (type, external)

  type :: field
    real(wp), pointer :: f(:,:) => null()
  end type field
  type(field) :: q(2)
  complex(wp), pointer :: z(:) => null()
  real(wp) :: t(3), m(3, 3) = 1, x, total
  real(sp) :: s
  complex(sp) :: c
  integer(1) :: tiny_one
  integer :: i, k, n
  logical :: found

  call davit_alloc(z, [4], zero=.true.)
  call davit_alloc(q(1)%f, [4, 3], zero=.true.)
  call davit_alloc(q(2)%f, [4, 3], zero=.true.)
  total = 0
  found = .false.
  !$davit loop private(t) reduction(+: total) reduction(.or.: found)
  do i = 1, 4, 2
    s = 0.1*i
    tiny_one = ishft(not(int(i, 1)), -2) + ibits(1_1, 0, 2)
    n = popcnt(i) + leadz(i) + trailz(i) + shifta(i, 1) + 2**(-i) + nint(s) + exponent(s)
    c%re = s**2 + s**1.5 + s**n + fraction(s) + scale(s, 2) + dim(s, 1.0) + atan(s, 2.0)
    c%im = real(z(i)) + modulo(s, 2.0) + sign(s, -s) + gamma(s + 1) + tiny_one
    z(i) = sqrt(c)/(c + 2) + exp(c)**2 + log(c + 2)**c + tanh(c) + sin(z(i))*cos(s) + 2**c
    do k = 1, 2
      call fluxes(3, q(k)%f(i, :), t, x)
      t = cross(matmul(m, t), [x, 1e300_wp*0, slope(q(k)%f, i - 1, 1)])
      q(k)%f(i, 2:) = q(k)%f(i, :2) + pressure(t(:2), 1.0_wp, x)
    end do
    x = norm2(t) + maxval(t) + minloc(t, 1) + dot_product(z(i:i), z(i:i)) + product(m)
    total = total + x
    found = found .or. any(t > 1) .or. isnan(x)
  end do
  call davit_free(q(1)%f)
  call davit_free(q(2)%f)
  call davit_free(z)
end program numbers
