! The README's program: each rank fills its block of a periodic grid, and then its ghosts.
program ghosts
  use mpi_f08
  use davit_mpi
  implicit none (type, external)

  type(davit_comm) :: comm
  type(davit_halo) :: halo
  real, pointer :: u(:,:) => null()
  real :: row(0:9)
  type(MPI_Comm) :: cart
  integer :: ranks

  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Cart_create(MPI_COMM_WORLD, 2, [1, ranks], [.true., .true.], .false., cart)

  call davit_mpi_select_device(cart)                         ! a GPU for each rank
  call davit_comm_create(comm, cart)                         ! cart is from MPI_Cart_create
  call davit_halo_create(halo, comm, width=[1, 1])
  call davit_alloc(u, [9, 9], lbounds=[0, 0], zero=.true.)   ! u(0:9, 0:9), on the GPU
  call davit_fill(u(1:8, 1:8), 1.5)                          ! any section will do
  call davit_halo_exchange(halo, u)                          ! faces and corners
  call davit_copy(row, u(0, :))                              ! row = u(0, :)

  if (any(row /= 1.5)) error stop 'a ghost is wrong'
  print '(a,10f4.1)', 'ghosts:', row
  call davit_free(u)
  call davit_halo_destroy(halo)
  call davit_comm_destroy(comm)
  call davit_finalize()
  call MPI_Finalize()
end program ghosts
