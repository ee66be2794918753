! Halo exchanges. The dimensions of a field count from 1.
module davit_halos_m
  use davit_comm_handle_m
  use davit_halo_handle_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_halo_create, davit_halo_exchange, davit_halo_start, davit_halo_finish
  public :: davit_halo_query, davit_halo_destroy

  type, bind(C) :: c_halo_options
    integer(c_size_t) :: size = 0
    type(c_ptr) :: upper_width = c_null_ptr, field_axes = c_null_ptr, neighbours = c_null_ptr
    type(c_ptr) :: block = c_null_ptr
    logical(c_bool) :: faces_only = .false., along_walls = .false., as_float = .false.
  end type c_halo_options

  procedure(c_on_two_handles), bind(C, name="davit_halo_finish") :: c_halo_finish
  procedure(c_on_handle), bind(C, name="davit_halo_destroy") :: c_halo_destroy
  procedure(c_on_handle), bind(C, name="davit__halo_axes") :: c_halo_axes

  interface
    ! Takes up to 16 fields, or any number as views. The tables have a column for each field.
    subroutine davit_halo_exchange(halo, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, depth, upper_depth, shared, field_axes, stat, errmsg) &
        bind(C, name="davit_fortran_halo_exchange")
      import
      implicit none (type, external)
      type(davit_halo), intent(in) :: halo
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(in), optional :: depth(:), upper_depth(:)
      integer(c_int), intent(in), optional :: shared(:,:), field_axes(:,:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_halo_exchange

    subroutine davit_halo_start(halo, &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, &
        stream, fields, depth, upper_depth, shared, field_axes, stat, errmsg) &
        bind(C, name="davit_fortran_halo_start")
      import
      implicit none (type, external)
      type(davit_halo), intent(in) :: halo
      type(*), dimension(..), intent(inout), target, optional :: &
        f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16
      type(davit_stream), intent(in), optional :: stream
      type(davit_view), intent(in), optional :: fields(:)
      integer(c_int), intent(in), optional :: depth(:), upper_depth(:)
      integer(c_int), intent(in), optional :: shared(:,:), field_axes(:,:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_halo_start

    integer(c_int) function c_halo_create(halo, comm, axes, width, options) &
        bind(C, name="davit_halo_create")
      import
      implicit none (type, external)
      type(davit_halo), intent(inout) :: halo
      integer(c_intptr_t), value, intent(in) :: comm
      integer(c_int), value, intent(in) :: axes
      integer(c_int), intent(in) :: width(axes)
      type(c_halo_options), intent(in) :: options
    end function c_halo_create

    integer(c_int) function c_halo_query(transport, reason, halo, offset) &
        bind(C, name="davit_halo_query")
      import
      implicit none (type, external)
      integer(c_int), intent(inout) :: transport
      type(c_ptr), intent(out) :: reason
      integer(c_intptr_t), value, intent(in) :: halo
      integer(c_int), intent(in) :: offset(*)
    end function c_halo_query
  end interface

contains

  ! neighbours(1, k) is the rank below on axis k, and neighbours(2, k) the rank above.
  subroutine davit_halo_create(halo, comm, width, upper_width, field_axes, neighbours, block, &
      faces_only, along_walls, as_float, stat, errmsg)
    type(davit_halo), intent(inout) :: halo
    type(davit_comm), intent(in) :: comm
    integer(c_int), intent(in) :: width(:)
    integer(c_int), intent(in), optional :: upper_width(:), field_axes(:), neighbours(:,:), block(:)
    logical, intent(in), optional :: faces_only, along_walls, as_float
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int), target :: c_upper(3), c_axes(3), c_neighbours(2,3)
    integer(c_int64_t), target :: c_block(3)
    type(c_halo_options) :: options
    character(80) :: fault
    integer(c_int) :: axes, status

    axes = size(width)
    fault = ''
    options = c_halo_options(size=c_sizeof(options), faces_only=is_set(faces_only), &
                             along_walls=is_set(along_walls), as_float=is_set(as_float))
    if (fits(upper_width, 'upper_width')) then
      c_upper(:axes) = upper_width
      options%upper_width = c_loc(c_upper)
    end if
    if (fits(field_axes, 'field_axes')) then
      if (any(field_axes < 1)) fault = 'field_axes counts dimensions from 1'
      c_axes(:axes) = max(field_axes, 1) - 1
      options%field_axes = c_loc(c_axes)
    end if
    if (fits(block, 'block')) then
      c_block(:axes) = block
      options%block = c_loc(c_block)
    end if
    if (present(neighbours) .and. axes <= 3) then
      if (any(shape(neighbours) /= [2, axes])) fault = 'neighbours must be 2 by size(width)'
      if (fault == '') c_neighbours(:,:axes) = neighbours
      options%neighbours = c_loc(c_neighbours)
    end if

    ! A rank with a fault still joins the call, with no axes, so that the others fail too.
    status = c_halo_create(halo, comm%handle, merge(axes, 0_c_int, fault == ''), width, options)
    if (fault /= '') status = refuse('davit_halo_create', DAVIT_ERROR_ARGUMENT, trim(fault))
    call finish(status, stat, errmsg)

  contains

    logical function fits(list, name)
      integer(c_int), intent(in), optional :: list(:)
      character(*), intent(in) :: name

      fits = present(list) .and. axes <= 3
      if (.not. fits) return
      fits = size(list) == axes
      if (.not. fits) fault = name // ' must have as many elements as width'
    end function fits

  end subroutine davit_halo_create

  subroutine davit_halo_finish(halo, stream, stat, errmsg)
    type(davit_halo), intent(in) :: halo
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_halo_finish(halo%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_halo_finish

  subroutine davit_halo_query(transport, halo, offset, reason, stat, errmsg)
    integer(c_int), intent(inout) :: transport
    type(davit_halo), intent(in) :: halo
    integer(c_int), intent(in) :: offset(:)
    character(:), allocatable, intent(inout), optional :: reason
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: text
    integer(c_int) :: axes, status

    axes = c_halo_axes(halo%handle)
    if (axes /= 0 .and. axes /= size(offset)) then
      status = refuse('davit_halo_query', DAVIT_ERROR_SHAPE, &
                      'offset must have one element for each axis of the halo')
    else
      status = c_halo_query(transport, text, halo%handle, offset)
      if (status == DAVIT_SUCCESS .and. present(reason)) call get_text(reason, text)
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_halo_query

  subroutine davit_halo_destroy(halo, stat, errmsg)
    type(davit_halo), intent(inout) :: halo
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_halo_destroy, halo%handle, stat, errmsg)
  end subroutine davit_halo_destroy

end module davit_halos_m
