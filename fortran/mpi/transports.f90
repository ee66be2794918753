! The way to a rank, as communicators and plans report it.
module davit_transports_m
  use davit_mpi_constants_m, only: DAVIT_TRANSPORT_NONE
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_transport_name, c_rank_query, ask_transport, finish_query

  type, public :: davit_transport_info
    character(:), allocatable :: reason
    integer(c_int) :: transport = DAVIT_TRANSPORT_NONE
    logical(c_bool) :: queued = .false.
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_transport_info

  type, bind(C), public :: c_transport_info
    integer(c_size_t) :: size
    type(c_ptr) :: reason
    integer(c_int) :: transport
    type(c_ptr) :: obstacle
    logical(c_bool) :: queued
  end type c_transport_info

  abstract interface
    integer(c_int) function c_rank_query(info, handle, rank) bind(C)
      import
      implicit none (type, external)
      type(c_transport_info), intent(inout) :: info
      integer(c_intptr_t), value, intent(in) :: handle
      integer(c_int), value, intent(in) :: rank
    end function c_rank_query
  end interface

  procedure(c_name_of), bind(C, name="davit_transport_name") :: c_transport_name

contains

  function davit_transport_name(transport) result(name)
    integer(c_int), intent(in) :: transport
    character(:), allocatable :: name

    call get_text(name, c_transport_name(transport))
  end function davit_transport_name

  subroutine ask_transport(c_query, info, handle, rank, stat, errmsg)
    procedure(c_rank_query) :: c_query
    type(davit_transport_info), intent(inout) :: info
    integer(c_intptr_t), intent(in) :: handle
    integer(c_int), intent(in) :: rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_transport_info) :: found
    integer(c_int) :: status

    found%size = c_sizeof(found)
    status = c_query(found, handle, rank)
    call finish_query(info, found, status, stat, errmsg)
  end subroutine ask_transport

  subroutine finish_query(info, found, status, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(c_transport_info), intent(in) :: found
    integer(c_int), intent(in) :: status
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: obstacle

    if (status == DAVIT_SUCCESS) then
      info%transport = found%transport
      info%queued = found%queued
      call get_text(info%reason, found%reason)
      call get_text(obstacle, found%obstacle)
      if (len(obstacle) > 0) info%reason = info%reason//"; "//obstacle
    end if
    call finish(status, stat, errmsg)
  end subroutine finish_query

end module davit_transports_m
