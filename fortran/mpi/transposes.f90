! Transposes. Axes, and the cells of a pencil's box, count from 1.
module davit_transposes_m
  use davit_comm_handle_m
  use davit_rank_query_m
  use davit_transpose_handle_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_box_init_pencil, davit_transpose_create, davit_transpose_exchange
  public :: davit_transpose_start, davit_transpose_finish, davit_transpose_query
  public :: davit_transpose_destroy

  type, bind(C), public :: davit_box
    integer(c_int64_t) :: first(3) = 1, extent(3) = 0
  end type davit_box

  type, bind(C) :: c_transpose_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: from_axes = c_null_ptr, to_axes = c_null_ptr
  end type c_transpose_options

  interface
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

  interface
    integer(c_int) function c_box_init_pencil(box, global, axis, grid, rank) &
        bind(C, name="davit_box_init_pencil")
      import
      implicit none (type, external)
      type(davit_box), intent(inout) :: box
      integer(c_int64_t), intent(in) :: global(3)
      integer(c_int), value, intent(in) :: axis, rank
      integer(c_int), intent(in) :: grid(2)
    end function c_box_init_pencil

    integer(c_int) function c_transpose_create(transpose, comm, from, to, options) &
        bind(C, name="davit_transpose_create")
      import
      implicit none (type, external)
      type(davit_transpose), intent(inout) :: transpose
      integer(c_intptr_t), value, intent(in) :: comm
      type(davit_box), intent(in) :: from, to
      type(c_transpose_options), intent(in) :: options
    end function c_transpose_create
  end interface

contains

  subroutine davit_box_init_pencil(box, global, axis, grid, rank, stat, errmsg)
    type(davit_box), intent(inout) :: box
    integer(c_int), intent(in) :: global(:), axis, grid(:), rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    if (size(global) /= 3 .or. size(grid) /= 2) then
      status = refuse('davit_box_init_pencil', DAVIT_ERROR_SHAPE, &
                      'global must have 3 elements, and grid 2')
    else
      status = c_box_init_pencil(box, int(global, c_int64_t), max(axis, -huge(axis)) - 1, &
                                 grid, rank)
      if (status == DAVIT_SUCCESS) box%first = box%first + 1
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_box_init_pencil

  subroutine davit_transpose_create(transpose, comm, from, to, from_axes, to_axes, stat, errmsg)
    type(davit_transpose), intent(inout) :: transpose
    type(davit_comm), intent(in) :: comm
    type(davit_box), intent(in) :: from, to
    integer(c_int), intent(in), optional :: from_axes(:), to_axes(:)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int), target :: c_from(3), c_to(3)
    type(c_transpose_options) :: options
    integer(c_int) :: status

    c_from = [0, 1, 2]
    c_to = [0, 1, 2]
    if (present(from_axes)) c_from = from_zero(from_axes)
    if (present(to_axes)) c_to = from_zero(to_axes)
    options = c_transpose_options(c_sizeof(options), c_loc(c_from), c_loc(c_to))
    status = c_transpose_create(transpose, comm%handle, from, to, options)
    if (any(c_from < 0) .or. any(c_to < 0)) then
      status = refuse('davit_transpose_create', DAVIT_ERROR_ARGUMENT, &
                      'from_axes and to_axes must each name 3 dimensions, counted from 1')
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_transpose_create

  ! A bad list becomes one that C refuses, so that the other ranks fail too.
  pure function from_zero(axes)
    integer(c_int), intent(in) :: axes(:)
    integer(c_int) :: from_zero(3)

    from_zero = -1
    if (size(axes) == 3) from_zero = max(axes, 0) - 1
  end function from_zero

  subroutine davit_transpose_finish(transpose, stream, stat, errmsg)
    type(davit_transpose), intent(in) :: transpose
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_transpose_finish(transpose%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_transpose_finish

  subroutine davit_transpose_query(transport, transpose, rank, reason, stat, errmsg)
    integer(c_int), intent(inout) :: transport
    type(davit_transpose), intent(in) :: transpose
    integer(c_int), intent(in) :: rank
    character(:), allocatable, intent(inout), optional :: reason
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: text
    integer(c_int) :: status

    status = c_transpose_query(transport, text, transpose%handle, rank)
    if (status == DAVIT_SUCCESS .and. present(reason)) call get_text(reason, text)
    call finish(status, stat, errmsg)
  end subroutine davit_transpose_query

  subroutine davit_transpose_destroy(transpose, stat, errmsg)
    type(davit_transpose), intent(inout) :: transpose
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_transpose_destroy, transpose%handle, stat, errmsg)
  end subroutine davit_transpose_destroy

end module davit_transposes_m
