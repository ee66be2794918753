! What the heat solver prints. Every rank calls these, and the first one writes.
module heat_report
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, output_unit, real64
  use mpi_f08
  use davit
  use davit_mpi
  implicit none (type, external)
  private
  public :: print_setup, print_progress, print_results

  real(real64), parameter :: progress_seconds = 2
  real(real64) :: next_progress = progress_seconds
  logical :: first_rank = .false.

contains

  subroutine print_setup(n, steps, dims, halo, cart)
    integer, intent(in) :: n, steps, dims(3)
    type(davit_halo), intent(in) :: halo
    type(MPI_Comm), intent(in) :: cart
    type(davit_device_info) :: device
    character(:), allocatable :: backend, used
    integer :: me

    call MPI_Comm_rank(cart, me)
    first_rank = me == 0
    call davit_backend_name(backend)
    call davit_device_query(device)
    used = transports(halo, cart)
    if (first_rank) then
      print '(a,i0,a,i0,a)', 'grid        ', n, '^3 cells, ', steps, ' steps'
      print '(a,i0,2(" x ",i0))', 'ranks       ', dims
      print '(2a)', 'back end    ', backend
      print '(2a)', 'device      ', device%name
      print '(2a)', 'transport   ', used
      flush (output_unit)
    end if
    call MPI_Barrier(cart)
  end subroutine print_setup

  ! The names of those that any rank uses.
  function transports(halo, cart) result(names)
    type(davit_halo), intent(in) :: halo
    type(MPI_Comm), intent(in) :: cart
    character(:), allocatable :: names
    integer :: used, transport, axis, side

    used = 0
    do axis = 1, 3
      do side = -1, 1, 2
        call davit_halo_query(transport, halo, merge(side, 0, [1, 2, 3] == axis))
        used = ibset(used, transport)
      end do
    end do
    call MPI_Allreduce(MPI_IN_PLACE, used, 1, MPI_INTEGER, MPI_BOR, cart)
    names = ''
    do transport = 0, bit_size(used) - 1
      if (btest(used, transport)) names = names // ', ' // davit_transport_name(transport)
    end do
    names = names(3:)
  end function transports

  subroutine print_progress(step, steps, seconds)
    integer, intent(in) :: step, steps
    real(real64), intent(in) :: seconds

    if (.not. first_rank .or. seconds < next_progress) return
    print '(a,i0,a,i0,a,i0,a)', 'step        ', step, ' of ', steps, ', ', &
      nint(seconds*(steps - step)/step, int64), ' s left'
    flush (output_unit)
    next_progress = seconds + progress_seconds
  end subroutine print_progress

  subroutine print_results(u, lo, hi, halo, cart, step_time, error, limit)
    real(real64), intent(inout) :: u(:,:,:)
    integer, intent(in) :: lo(3), hi(3)
    type(davit_halo), intent(in) :: halo
    type(MPI_Comm), intent(in) :: cart
    real(real64), intent(in) :: step_time, error, limit
    real(real64) :: times(2)
    integer(int64) :: bits

    times = [step_time, exchange_time(u, halo, cart)]
    call MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE_PRECISION, MPI_MAX, cart)
    bits = digest(u, lo, hi, cart)
    if (.not. first_rank) return
    print '(3a)', 'time a step ', milliseconds(times(1))
    print '(3a,i0,a)', 'halo        ', milliseconds(times(2)), ', ', &
      nint(100*times(2)/times(1)), '% of a step'
    print '(a,z10.10)', 'digest      ', bits
    print '(a,es10.4,a,es10.4,a)', 'error       ', error, ' (limit ', limit, ')'
    flush (output_unit)
    if (.not. error <= limit) write (error_unit, '(a)') 'heat: the error is too large'
  end subroutine print_results

  function milliseconds(seconds) result(text)
    real(real64), intent(in) :: seconds
    character(:), allocatable :: text
    character(20) :: digits

    write (digits, '(f20.3)') 1000*seconds
    text = trim(adjustl(digits)) // ' ms'
  end function milliseconds

  ! Timed alone: inside a step, an exchange also waits for the neighbours' stencils.
  real(real64) function exchange_time(u, halo, cart)
    real(real64), intent(inout) :: u(:,:,:)
    type(davit_halo), intent(in) :: halo
    type(MPI_Comm), intent(in) :: cart
    integer, parameter :: repeats = 20
    real(real64) :: began
    integer :: k

    call MPI_Barrier(cart)
    began = MPI_Wtime()
    do k = 1, repeats
      call davit_halo_exchange(halo, u)
    end do
    exchange_time = (MPI_Wtime() - began)/repeats
  end function exchange_time

  ! A sum of hashes of each cell's bits and place: the same field gives the same digest however it
  ! is divided among ranks.
  integer(int64) function digest(u, lo, hi, cart)
    real(real64), intent(in) :: u(:,:,:)
    integer, intent(in) :: lo(3), hi(3)
    type(MPI_Comm), intent(in) :: cart
    character(*), parameter :: source(*) = [character(88) :: &
      '#include <davit_kernel.h>', &
      'DAVIT_FUNCTION uint64_t mix(uint64_t x)', &
      '{', &
      '    x *= 0x9e3779b97f4a7c15u;', &
      '    return x ^ (x >> 32);', &
      '}', &
      'DAVIT_KERNEL(digest, over(i, j, k), in(double, 3, u), sum(uint64_t, total))', &
      '{', &
      '    const union { double value; uint64_t bits; } cell = {DAVIT_AT(u, i, j, k)};', &
      '    const uint64_t place = mix(i + (j << 20) + (k << 40));', &
      '    DAVIT_SUM(total, mix(mix(cell.bits ^ place)));', &
      '}']
    integer(int64), parameter :: kept = 2_int64**40 - 1
    type(davit_module) :: kernels
    type(davit_kernel) :: kernel

    call davit_module_create(kernels, source, name='digest')
    call davit_kernel_get(kernel, kernels, 'digest')
    call davit_launch(kernel, hi, u, digest, lbounds=lo)
    call davit_module_destroy(kernels)
    digest = iand(digest, kept)
    call MPI_Allreduce(MPI_IN_PLACE, digest, 1, MPI_INTEGER8, MPI_SUM, cart)
    digest = iand(digest, kept)
  end function digest

end module heat_report
