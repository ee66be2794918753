! Davit with the integer handles of module mpi.
program old_mpi
  use mpi
  use davit_mpi
  use support
  implicit none (type, external)

  type(davit_comm) :: comm
  type(davit_request) :: request
  type(davit_message_info) :: info
  integer, pointer :: total(:)
  integer :: me, ranks, backward, got(1), ierror

  call davit_comm_create(comm, MPI_COMM_WORLD, stat, why)
  call expect_error(DAVIT_ERROR_MPI, 'call MPI_Init first')
  call MPI_Init(ierror)
  call davit_comm_create(comm, MPI_COMM_NULL, stat, why)
  call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_comm_create: ')

  ! Not MPI_COMM_WORLD, whose handle some MPIs know even unconverted.
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -me, backward, ierror)
  call MPI_Comm_rank(backward, me, ierror)
  call MPI_Comm_size(backward, ranks, ierror)
  call davit_mpi_select_device(backward)
  call davit_comm_create(comm, backward)

  nullify (total)
  call davit_alloc(total, [1])
  call davit_fill(total, me)
  call davit_allreduce(total, DAVIT_OP_SUM, comm)
  call davit_copy(got, total)
  call expect(got(1) == ranks*(ranks - 1)/2, 'the sum of the ranks, in place')
  call davit_free(total)

  call davit_irecv(got, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, request)
  call davit_send(me, modulo(me + 1, ranks), 5, comm)
  call davit_wait(request, info)
  call expect(got(1) == modulo(me - 1, ranks) .and. info%source == got(1), 'a ring')

  call davit_comm_destroy(comm)
  call MPI_Comm_free(backward, ierror)
  call MPI_Finalize(ierror)
  call conclude()
end program old_mpi
