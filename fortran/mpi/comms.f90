! Communicators, from the types of mpi_f08 or the integers of mpi.
module davit_comms_m
  use mpi_f08, only: f08_comm => MPI_Comm
  use davit_comm_handle_m
  use davit_transports_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_mpi_select_device, davit_comm_create, davit_comm_query, davit_comm_destroy

  interface davit_mpi_select_device
    subroutine select_by_integer(mpi_comm, stat, errmsg) &
        bind(C, name="davit_fortran_mpi_select_device")
      import
      implicit none (type, external)
      integer(c_int), intent(in) :: mpi_comm
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine select_by_integer

    module procedure select_by_type
  end interface davit_mpi_select_device

  interface davit_comm_create
    subroutine create_from_integer(comm, mpi_comm, stat, errmsg) &
        bind(C, name="davit_fortran_comm_create")
      import
      implicit none (type, external)
      type(davit_comm), intent(inout) :: comm
      integer(c_int), intent(in) :: mpi_comm
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine create_from_integer

    module procedure create_from_type, queue_from_integer, queue_from_type
    module procedure queue_wide_from_integer, queue_wide_from_type
  end interface davit_comm_create

  interface
    subroutine create_with(comm, mpi_comm, queued, stat, errmsg) &
        bind(C, name="davit_fortran_comm_create_with")
      import
      implicit none (type, external)
      type(davit_comm), intent(inout) :: comm
      integer(c_int), intent(in) :: mpi_comm
      logical(c_bool), value, intent(in) :: queued
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine create_with
  end interface

  procedure(c_on_handle), bind(C, name="davit_comm_destroy") :: c_comm_destroy
  procedure(c_rank_query), bind(C, name="davit_comm_query") :: c_comm_query

contains

  subroutine select_by_type(mpi_comm, stat, errmsg)
    type(f08_comm), intent(in) :: mpi_comm
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    call select_by_integer(int(mpi_comm%MPI_VAL, c_int), status)
    call finish(status, stat, errmsg)
  end subroutine select_by_type

  subroutine create_from_type(comm, mpi_comm, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    type(f08_comm), intent(in) :: mpi_comm
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    call create_from_integer(comm, int(mpi_comm%MPI_VAL, c_int), status)
    call finish(status, stat, errmsg)
  end subroutine create_from_type

  subroutine queue_from_integer(comm, mpi_comm, queued, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    integer(c_int), intent(in) :: mpi_comm
    logical(NARROW), intent(in) :: queued
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    call create_with(comm, mpi_comm, logical(queued, c_bool), status)
    call finish(status, stat, errmsg)
  end subroutine queue_from_integer

  subroutine queue_from_type(comm, mpi_comm, queued, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    type(f08_comm), intent(in) :: mpi_comm
    logical(NARROW), intent(in) :: queued
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call queue_from_integer(comm, int(mpi_comm%MPI_VAL, c_int), queued, stat, errmsg)
  end subroutine queue_from_type

  subroutine queue_wide_from_integer(comm, mpi_comm, queued, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    integer(c_int), intent(in) :: mpi_comm
    logical(WIDE), intent(in) :: queued
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call queue_from_integer(comm, mpi_comm, logical(queued, NARROW), stat, errmsg)
  end subroutine queue_wide_from_integer

  subroutine queue_wide_from_type(comm, mpi_comm, queued, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    type(f08_comm), intent(in) :: mpi_comm
    logical(WIDE), intent(in) :: queued
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call queue_from_type(comm, mpi_comm, logical(queued, NARROW), stat, errmsg)
  end subroutine queue_wide_from_type

  subroutine davit_comm_query(info, comm, rank, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(davit_comm), intent(in) :: comm
    integer(c_int), intent(in) :: rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask_transport(c_comm_query, info, comm%handle, rank, stat, errmsg)
  end subroutine davit_comm_query

  subroutine davit_comm_destroy(comm, stat, errmsg)
    type(davit_comm), intent(inout) :: comm
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_comm_destroy, comm%handle, stat, errmsg)
  end subroutine davit_comm_destroy

end module davit_comms_m
