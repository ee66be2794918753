! Marked loops and kernels on arrays that the imitation has mapped. The host copies are -1.
program kernels
  use support
  implicit none (type, external)

  interface
    subroutine imitate(acc_devices, omp_devices) bind(C)
      import
      implicit none (type, external)
      integer(c_int), value, intent(in) :: acc_devices, omp_devices
    end subroutine imitate

    type(c_ptr) function imitation_map(host, bytes) bind(C)
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: host
      integer(c_size_t), value, intent(in) :: bytes
    end function imitation_map

    subroutine imitation_unmap(host) bind(C)
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: host
    end subroutine imitation_unmap
  end interface

  character(*), parameter :: source(*) = [character(64) :: '#include <davit_kernel.h>', &
    'DAVIT_KERNEL(pick, over(i), in(int, 1, a), sum(int, total))', &
    '{ DAVIT_SUM(total, DAVIT_AT(a, i)); }']
  integer, parameter :: n = 20
  integer, target, save :: u(-2:n), weights(2), factor
  integer :: i, total, shift
  type(davit_module) :: module
  type(davit_kernel) :: pick
  type(c_ptr) :: device

  call imitate(64, 0)
  call davit_interop_init()
  u = [(i, i = -2, n)]
  weights = [100, 1000]
  factor = 2
  device = imitation_map(c_loc(u), c_sizeof(u))
  device = imitation_map(c_loc(weights), c_sizeof(weights))
  device = imitation_map(c_loc(factor), c_sizeof(factor))
  u = -1
  weights = -1
  factor = -1
  shift = 5
  total = 0

  ! Small arrays and scalars would otherwise go with the launch, from the host.
  !$davit loop reduction(+: total)
  do i = 1, n
    u(i) = factor*u(i) + weights(2) + shift
    total = total + u(i)
  end do
  call expect(total == n*(n + 1) + 1005*n, 'a marked loop takes the device copies')

  call davit_module_create(module, source)
  call davit_kernel_get(pick, module, 'pick')
  call davit_launch(pick, [1], u, total, stat=stat, errmsg=why)
  call expect_error(DAVIT_ERROR_BOUNDS, 'lbounds=lbound(array)')
  call davit_launch(pick, [1], davit_view(u, lbounds=lbound(u)), total)
  call expect(total == 1007, 'a kernel counts from the bounds that were stated')
  call davit_launch(pick, [2], davit_interop_find(u, lbounds=lbound(u)), total)
  call expect(total == 1007 + 1009, 'so it does in the device copy')
  call davit_module_destroy(module)

  call expect(all(u == -1), 'the host copy stays')
  call imitation_unmap(c_loc(u))
  call imitation_unmap(c_loc(weights))
  call imitation_unmap(c_loc(factor))
  call expect(u(0) == 0 .and. u(n) == 2*n + 1005, 'the device copy was written')
  call conclude()
end program kernels
