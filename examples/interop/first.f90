! The shortest program with OpenACC. Build it as loop.F90.
program first
  use davit
  implicit none (type, external)
  real :: u(1000) = 0

  call davit_interop_init()
  !$acc data copy(u)
  call davit_fill(u, 1.0)   ! fills the device copy
  !$acc end data
  if (any(u /= 1)) error stop 'u is wrong'
  call davit_finalize()
end program first
