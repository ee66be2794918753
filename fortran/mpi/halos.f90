! Halo exchanges. The dimensions of a field count from 1, and lists of type(*) hold integers
! of any kind.
module davit_halos_m
  use davit_comm_handle_m
  use davit_halo_handle_m
  use davit_transports_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_halo_create, davit_halo_exchange, davit_halo_start, davit_halo_finish
  public :: davit_halo_query, davit_halo_destroy

  procedure(c_on_two_handles), bind(C, name="davit_halo_finish") :: c_halo_finish
  procedure(c_on_handle), bind(C, name="davit_halo_destroy") :: c_halo_destroy

  interface
    ! neighbours(1, k) is the rank below on axis k, and neighbours(2, k) the rank above. The last
    ! three options are logicals.
    subroutine davit_halo_create(halo, comm, width, upper_width, field_axes, neighbours, block, &
        faces_only, along_walls, as_float, stat, errmsg) bind(C, name="davit_fortran_halo_create")
      import
      implicit none (type, external)
      type(davit_halo), intent(inout) :: halo
      type(davit_comm), intent(in) :: comm
      type(*), intent(in) :: width(:)
      type(*), intent(in), optional :: upper_width(:), field_axes(:), neighbours(:,:), block(:)
      type(*), intent(in), optional :: faces_only(..), along_walls(..), as_float(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_halo_create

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
      type(*), intent(in), optional :: depth(:), upper_depth(:), shared(:,:), field_axes(:,:)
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
      type(*), intent(in), optional :: depth(:), upper_depth(:), shared(:,:), field_axes(:,:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_halo_start

    integer(c_int) function c_halo_query(info, halo, offset) &
        bind(C, name="davit__fortran_halo_query")
      import
      implicit none (type, external)
      type(c_transport_info), intent(inout) :: info
      integer(c_intptr_t), value, intent(in) :: halo
      type(*), intent(in) :: offset(:)
    end function c_halo_query
  end interface

contains

  subroutine davit_halo_finish(halo, stream, stat, errmsg)
    type(davit_halo), intent(in) :: halo
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_halo_finish(halo%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_halo_finish

  subroutine davit_halo_query(info, halo, offset, stat, errmsg)
    type(davit_transport_info), intent(inout) :: info
    type(davit_halo), intent(in) :: halo
    type(*), intent(in) :: offset(:)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_transport_info) :: found
    integer(c_int) :: status

    found%size = c_sizeof(found)
    status = c_halo_query(found, halo%handle, offset)
    call finish_query(info, found, status, stat, errmsg)
  end subroutine davit_halo_query

  subroutine davit_halo_destroy(halo, stat, errmsg)
    type(davit_halo), intent(inout) :: halo
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_halo_destroy, halo%handle, stat, errmsg)
  end subroutine davit_halo_destroy

end module davit_halos_m
