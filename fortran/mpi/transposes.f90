! Transposes. Axes, and the cells of a pencil's box, count from 1, and lists of type(*) hold
! integers of any kind.
module davit_transposes_m
  use davit_comm_handle_m
  use davit_transports_m
  use davit_transpose_handle_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_box_init_pencil, davit_transpose_create, davit_transpose_exchange
  public :: davit_transpose_start, davit_transpose_finish, davit_transpose_query
  public :: davit_transpose_destroy
  public :: davit_box_init_pencil_split, davit_transpose_workspace_set
  public :: davit_transpose_workspace_query

  type, bind(C), public :: davit_box
    integer(c_int64_t) :: first(3) = 1, extent(3) = 0
  end type davit_box

  interface
    subroutine davit_box_init_pencil(box, global, axis, grid, rank, stat, errmsg) &
        bind(C, name="davit_fortran_box_init_pencil")
      import
      implicit none (type, external)
      type(davit_box), intent(inout) :: box
      type(*), intent(in) :: global(:), grid(:)
      integer(c_int), value, intent(in) :: axis, rank
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_box_init_pencil

    subroutine davit_box_init_pencil_split(box, global, axis, grid, rank, split, stat, errmsg) &
        bind(C, name="davit_fortran_box_init_pencil_split")
      import
      implicit none (type, external)
      type(davit_box), intent(inout) :: box
      type(*), intent(in) :: global(:), grid(:)
      integer(c_int), value, intent(in) :: axis, rank, split
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_box_init_pencil_split

    subroutine davit_transpose_workspace_query(cells, transpose, stat, errmsg) &
        bind(C, name="davit_fortran_transpose_workspace_query")
      import
      implicit none (type, external)
      integer(c_int64_t), intent(inout) :: cells
      type(davit_transpose), intent(in) :: transpose
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_transpose_workspace_query

    ! The workspace is a pointer or a target, since the plan keeps its address.
    subroutine davit_transpose_workspace_set(transpose, workspace, stat, errmsg) &
        bind(C, name="davit_fortran_transpose_workspace_set")
      import
      implicit none (type, external)
      type(davit_transpose), intent(in) :: transpose
      type(*), intent(inout), target, optional :: workspace(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_transpose_workspace_set

    subroutine davit_transpose_create(transpose, comm, from, to, from_axes, to_axes, stat, errmsg) &
        bind(C, name="davit_fortran_transpose_create")
      import
      implicit none (type, external)
      type(davit_transpose), intent(inout) :: transpose
      type(davit_comm), intent(in) :: comm
      type(davit_box), intent(in) :: from, to
      type(*), intent(in), optional :: from_axes(:), to_axes(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_transpose_create

    subroutine davit_transpose_exchange(transpose, dst, src, flow, stream, stat, errmsg) &
        bind(C, name="davit_fortran_transpose_exchange")
      import
      implicit none (type, external)
      type(davit_transpose), intent(in) :: transpose
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), target :: src(..)
      integer(c_int), value, intent(in) :: flow
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_transpose_exchange

    subroutine davit_transpose_start(transpose, dst, src, flow, stream, stat, errmsg) &
        bind(C, name="davit_fortran_transpose_start")
      import
      implicit none (type, external)
      type(davit_transpose), intent(in) :: transpose
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), target :: src(..)
      integer(c_int), value, intent(in) :: flow
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_transpose_start
  end interface

  procedure(c_on_two_handles), bind(C, name="davit_transpose_finish") :: c_transpose_finish
  procedure(c_on_handle), bind(C, name="davit_transpose_destroy") :: c_transpose_destroy
  procedure(c_rank_query), bind(C, name="davit_transpose_query") :: c_transpose_query

contains

  subroutine davit_transpose_finish(transpose, stream, stat, errmsg)
    type(davit_transpose), intent(in) :: transpose
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_transpose_finish(transpose%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_transpose_finish

  subroutine davit_transpose_query(info, transpose, rank, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(davit_transpose), intent(in) :: transpose
    integer(c_int), intent(in) :: rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask_transport(c_transpose_query, info, transpose%handle, rank, stat, errmsg)
  end subroutine davit_transpose_query

  subroutine davit_transpose_destroy(transpose, stat, errmsg)
    type(davit_transpose), intent(inout) :: transpose
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_transpose_destroy, transpose%handle, stat, errmsg)
  end subroutine davit_transpose_destroy

end module davit_transposes_m
