! The last rank fails without stat=, while the others wait for it. stop_mpi.sh runs it.
program stop_mpi
  use mpi_f08
  use davit
  use davit_mpi
  implicit none (type, external)

  integer :: me, ranks

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  if (me == ranks - 1) then
    print '(a)', 'before'
    call davit_device_set(-1)
  end if
  call MPI_Barrier(MPI_COMM_WORLD)
  print '(a)', 'after'
  call MPI_Finalize()
end program stop_mpi
