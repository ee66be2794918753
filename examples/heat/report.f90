! What the heat solver prints. Every rank calls these, and the first one writes.
module heat_report
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, output_unit, real64
  use mpi_f08
  use davit_mpi
  use heat_diffusion, only: diffuse
  implicit none (type, external)
  private
  public :: print_setup, print_progress, print_times, print_results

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
    type(davit_transport_info) :: way
    integer :: used, transport, axis, side

    used = 0
    do axis = 1, 3
      do side = -1, 1, 2
        call davit_halo_query(way, halo, merge(side, 0, [1, 2, 3] == axis))
        used = ibset(used, way%transport)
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

  ! A step's parts are timed alone: inside a step, an exchange also waits for the neighbours'
  ! stencils. The copy reads and writes as many cells as the stencil. This overwrites `next`.
  subroutine print_times(step_time, next, u, lo, hi, halo, cart)
    real(real64), intent(in) :: step_time
    real(real64), pointer, contiguous, intent(in) :: next(:,:,:), u(:,:,:)
    integer, intent(in) :: lo(3), hi(3)
    type(davit_halo), intent(in) :: halo
    type(MPI_Comm), intent(in) :: cart
    integer, parameter :: exchange = 1, stencil = 2, copy = 3, whole = 4, repeats = 20
    real(real64), pointer :: from(:), to(:)
    real(real64) :: times(whole), began
    integer(int64) :: cells
    integer :: part, k

    cells = product(int(hi - lo + 1, int64))
    from(1:cells) => u
    to(1:cells) => next
    do part = exchange, copy
      call MPI_Barrier(cart)
      began = MPI_Wtime()
      do k = 1, repeats
        if (part == exchange) call davit_halo_exchange(halo, u)
        if (part == stencil) call diffuse(next, u, lo, hi)
        if (part == copy) call davit_copy(to, from)
      end do
      call davit_device_sync()
      times(part) = (MPI_Wtime() - began)/repeats
    end do
    times(whole) = step_time
    call MPI_Allreduce(MPI_IN_PLACE, times, whole, MPI_DOUBLE_PRECISION, MPI_MAX, cart)
    if (.not. first_rank) return
    print '(3a)', 'time a step ', milliseconds(times(whole))
    print '(3a,i0,a)', 'halo        ', milliseconds(times(exchange)), ', ', &
      nint(100*times(exchange)/times(whole)), '% of a step'
    print '(3a,i0,a,i0,a)', 'stencil     ', milliseconds(times(stencil)), ', ', &
      nint(16e-9_real64*cells/times(stencil)), ' GB/s a rank, ', &
      nint(100*times(copy)/times(stencil)), '% of a contiguous copy''s bandwidth'
  end subroutine print_times

  subroutine print_results(u, lo, hi, cart, error, limit)
    real(real64), intent(in) :: u(:,:,:), error, limit
    integer, intent(in) :: lo(3), hi(3)
    type(MPI_Comm), intent(in) :: cart
    integer(int64) :: bits

    bits = digest(u, lo, hi, cart)
    if (.not. first_rank) return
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

  ! A sum of hashes of each cell's bits and place: the same field gives the same digest however it
  ! is divided among ranks.
  integer(int64) function digest(u, lo, hi, cart)
    integer, intent(in) :: lo(3), hi(3)
    real(real64), intent(in) :: u(lo(1)-1:, lo(2)-1:, lo(3)-1:)
    type(MPI_Comm), intent(in) :: cart
    integer(int64), parameter :: kept = 2_int64**40 - 1
    integer(int64) :: bits, place
    integer :: i, j, k

    digest = 0
    !$davit loop reduction(+: digest)
    do k = lo(3), hi(3)
      do j = lo(2), hi(2)
        do i = lo(1), hi(1)
          bits = int(scale(fraction(u(i, j, k)), digits(u)), int64)
          place = mixed(mixed(mixed(int(i, int64)) + j) + k)
          digest = digest + mixed(mixed(place + bits) + exponent(u(i, j, k)))
        end do
      end do
    end do
    digest = iand(digest, kept)
    call MPI_Allreduce(MPI_IN_PLACE, digest, 1, MPI_INTEGER8, MPI_SUM, cart)
    digest = iand(digest, kept)
  end function digest

  ! Below 2**29, so that the sum over a rank's cells does not overflow.
  pure integer(int64) function mixed(n)
    !$davit routine
    integer(int64), intent(in) :: n
    integer(int64), parameter :: prime = 2_int64**29 - 3

    mixed = modulo(modulo(n, prime)*123456791, prime)
    mixed = ieor(mixed, shiftr(mixed, 15))
  end function mixed

end module heat_report
