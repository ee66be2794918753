! Halo exchanges on an array that OpenMP or OpenACC owns. Build it with either:
!
! mpifort -fopenmp $OFFLOAD halo.F90 $(pkg-config --cflags --libs davit-mpi-fortran)
! mpifort -fopenacc $OFFLOAD halo.F90 $(pkg-config --cflags --libs davit-mpi-fortran)
!
! docs/interop.md gives the flags in $OFFLOAD.
program halo_of_directives
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use davit
  use davit_mpi
  implicit none (type, external)

  integer, parameter :: n = 24, steps = 35   ! each rank has n by n cells of a periodic grid
  real(real64), allocatable :: u(:,:), next(:,:)
  type(MPI_Comm) :: cart
  type(davit_comm) :: comm
  type(davit_halo) :: halo
  integer :: ranks, me, dims(2), at(2), step, i, j

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  dims = 0
  call MPI_Dims_create(ranks, 2, dims)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, dims, [.true., .true.], .false., cart)
  call MPI_Comm_rank(cart, me)
  call MPI_Cart_coords(cart, me, 2, at)

  call davit_mpi_select_device(cart)
  call davit_interop_init()
  call davit_comm_create(comm, cart)
  call davit_halo_create(halo, comm, width=[1, 1])

  allocate (u(0:n + 1, 0:n + 1), next(n, n), source=-1.0_real64)
  u(1:n, 1:n) = pattern(moved=0)

  !$omp target data map(tofrom: u) map(alloc: next)
  !$acc data copy(u) create(next)
  do step = 1, steps
    call davit_halo_exchange(halo, u)

    ! Every value moves one cell along a diagonal, so corners count too.
    !$omp target teams distribute parallel do simd collapse(2)
    !$acc parallel loop collapse(2) present(u, next)
    do j = 1, n
      do i = 1, n
        next(i, j) = u(i - 1, j + 1)
      end do
    end do
    !$omp target teams distribute parallel do simd collapse(2)
    !$acc parallel loop collapse(2) present(u, next)
    do j = 1, n
      do i = 1, n
        u(i, j) = next(i, j)
      end do
    end do
  end do
  !$acc end data
  !$omp end target data

  if (any(u(1:n, 1:n) /= pattern(moved=steps))) error stop 'the field is wrong'
  print '(a, i0, a)', 'Rank ', me, ' is right'
  deallocate (u, next)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()

contains

  ! This rank's cells after that many moves. Each value names the cell where it started.
  function pattern(moved) result(cells)
    integer, intent(in) :: moved
    real(real64) :: cells(n, n)
    integer :: x, y

    do concurrent (x = 1:n, y = 1:n)
      cells(x, y) = modulo(at(1)*n + x - moved, dims(1)*n) + &
        modulo(at(2)*n + y + moved, dims(2)*n)*dims(1)*n
    end do
  end function pattern

end program halo_of_directives
