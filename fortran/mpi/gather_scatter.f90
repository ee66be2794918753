! Gather-scatter. Entries count from 1, and integer arguments of type(*) may have any kind.
module davit_gs_m
  use davit_comm_handle_m
  use davit_gs_handle_m
  use davit_transports_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_gs_create, davit_gs_create_lists, davit_gs_exchange, davit_gs_start
  public :: davit_gs_finish, davit_gs_query, davit_gs_destroy

  interface
    ! Takes up to 16 fields, or any number as views.
    subroutine davit_gs_exchange(gs, flow, op, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, stat, errmsg) bind(C, name="davit_fortran_gs_exchange")
      import
      implicit none (type, external)
      type(davit_gs), intent(in) :: gs
      integer(c_int), value, intent(in) :: flow, op
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gs_exchange

    subroutine davit_gs_start(gs, flow, op, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, stat, errmsg) bind(C, name="davit_fortran_gs_start")
      import
      implicit none (type, external)
      type(davit_gs), intent(in) :: gs
      integer(c_int), value, intent(in) :: flow, op
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gs_start
  end interface

  procedure(c_on_two_handles), bind(C, name="davit_gs_finish") :: c_gs_finish
  procedure(c_on_handle), bind(C, name="davit_gs_destroy") :: c_gs_destroy
  procedure(c_rank_query), bind(C, name="davit_gs_query") :: c_gs_query

  interface
    ! `owned` holds logicals, one for each id; `components_first` is a logical.
    subroutine davit_gs_create(gs, comm, ids, owned, components_first, stat, errmsg) &
        bind(C, name="davit_fortran_gs_create")
      import
      implicit none (type, external)
      type(davit_gs), intent(inout) :: gs
      type(davit_comm), intent(in) :: comm
      type(*), intent(in) :: ids(..)
      type(*), intent(in), optional :: owned(..), components_first(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gs_create

    ! Without recv_counts and recv, the lists are mutual. Without base, fields must count from 1.
    subroutine davit_gs_create_lists(gs, comm, entries, ranks, send_counts, send, recv_counts, &
        recv, base, components_first, stat, errmsg) bind(C, name="davit_fortran_gs_create_lists")
      import
      implicit none (type, external)
      type(davit_gs), intent(inout) :: gs
      type(davit_comm), intent(in) :: comm
      type(*), intent(in) :: entries(..), ranks(:), send_counts(:), send(..)
      type(*), intent(in), optional :: recv_counts(:), recv(..), base(..)
      type(*), intent(in), optional :: components_first(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gs_create_lists
  end interface

contains

  subroutine davit_gs_finish(gs, stream, stat, errmsg)
    type(davit_gs), intent(in) :: gs
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_gs_finish(gs%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_gs_finish

  subroutine davit_gs_query(info, gs, rank, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(davit_gs), intent(in) :: gs
    integer(c_int), intent(in) :: rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask_transport(c_gs_query, info, gs%handle, rank, stat, errmsg)
  end subroutine davit_gs_query

  subroutine davit_gs_destroy(gs, stat, errmsg)
    type(davit_gs), intent(inout) :: gs
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_gs_destroy, gs%handle, stat, errmsg)
  end subroutine davit_gs_destroy

end module davit_gs_m
