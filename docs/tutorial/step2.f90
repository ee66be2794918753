! Step 2: the loops are marked, and only the edges visit the host.
program step2
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use davit_mpi
  implicit none (type, external)

  integer, parameter :: n = 48, steps = 100
  real(real64), parameter :: r = 0.125_real64
  real(real64), pointer, contiguous :: u(:,:) => null(), next(:,:) => null()
  real(real64) :: peak
  type(MPI_Comm) :: cart
  integer :: ranks, me, left, right, m, i, j, t

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, ranks], [.true., .true.], .false., cart)
  call MPI_Comm_rank(cart, me)
  call MPI_Cart_shift(cart, 1, 1, left, right)
  m = (me + 1)*n/ranks - me*n/ranks

  call davit_mpi_select_device(cart)
  call davit_mirror_alloc(u, [n+1, m+1], lbounds=[0, 0], label='u', zero=.true.)
  call davit_mirror_alloc(next, [n+1, m+1], lbounds=[0, 0], label='next', zero=.true.)
  if (me == 0) u(1, 1) = 1
  call davit_mirror_upload(u)

  do t = 1, steps
    !$davit loop
    u(0, 1:m) = u(n, 1:m)
    !$davit loop
    u(n+1, 1:m) = u(1, 1:m)
    call davit_mirror_download(u(1:n, 1))
    call davit_mirror_download(u(1:n, m))
    call swap_columns()
    call davit_mirror_upload(u(1:n, 0))
    call davit_mirror_upload(u(1:n, m+1))
    !$davit loop
    do j = 1, m
      do i = 1, n
        next(i, j) = u(i, j) + r*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1) - 4*u(i, j))
      end do
    end do
    !$davit loop
    u(1:n, 1:m) = next(1:n, 1:m)
  end do

  call davit_reduce(peak, [davit_mirror(u(1:n, 1:m))], DAVIT_OP_MAX)
  call MPI_Allreduce(MPI_IN_PLACE, peak, 1, MPI_DOUBLE_PRECISION, MPI_MAX, cart)
  if (me == 0) print '(a,f14.12)', 'peak ', peak
  call davit_mirror_free(next)
  call davit_mirror_free(u)
  call davit_finalize()
  call MPI_Finalize()

contains

  subroutine swap_columns()
    call MPI_Sendrecv(u(1:n, m), n, MPI_DOUBLE_PRECISION, right, 0, &
                      u(1:n, 0), n, MPI_DOUBLE_PRECISION, left, 0, cart, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(u(1:n, 1), n, MPI_DOUBLE_PRECISION, left, 1, &
                      u(1:n, m+1), n, MPI_DOUBLE_PRECISION, right, 1, cart, MPI_STATUS_IGNORE)
  end subroutine swap_columns

end program step2
