! Halo exchanges. The dimensions of a field count from 1, and lists of type(*) hold integers
! of any kind.
module davit_halos_m
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_int8_t
  use davit_comm_handle_m
  use davit_halo_handle_m
  use davit_transports_m
  use davit_transposes_m, only: davit_box
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_halo_create, davit_halo_exchange, davit_halo_start, davit_halo_finish
  public :: davit_halo_query, davit_halo_destroy
  public :: davit_halo_create_on_grid, davit_halo_accumulate, davit_halo_start_accumulate

  ! walls(1, k) is the lower wall of axis k, and walls(2, k) the upper. Components count from 1.
  type, bind(C), public :: davit_halo_field
    integer(c_int) :: stagger(3) = 0, axes(3) = [1, 2, 3], walls(2, 3) = 0
    real(c_double) :: values(2, 3) = 0
    integer(c_int) :: vector = 0, component = 0
    logical(c_bool) :: keeps_sign = .false., padded = .false.
    integer(c_int8_t), private :: reserved(22) = 0
  end type davit_halo_field

  type, bind(C), public :: davit_halo_seam
    type(davit_box) :: faces(2)
    integer(c_int) :: panels(2) = 1, axes(3) = [1, 2, 3], shared = 0
    integer(c_int8_t), private :: reserved(8) = 0
  end type davit_halo_seam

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

    ! periodic, faces_only and as_float are logicals.
    subroutine davit_halo_create_on_grid(halo, comm, width, panels, blocks, fields, block_panels, &
        periodic, seams, upper_width, faces_only, as_float, stat, errmsg) &
        bind(C, name="davit_fortran_halo_create_on_grid")
      import
      implicit none (type, external)
      type(davit_halo), intent(inout) :: halo
      type(davit_comm), intent(in) :: comm
      type(*), intent(in) :: width(:)
      type(davit_box), intent(in) :: panels(:), blocks(:)
      type(davit_halo_field), intent(in) :: fields(:)
      type(*), intent(in), optional :: block_panels(:), periodic(:), upper_width(:)
      type(davit_halo_seam), intent(in), optional :: seams(:)
      type(*), intent(in), optional :: faces_only(..), as_float(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_halo_create_on_grid

    ! Takes up to 16 fields, or any number as views. The tables have a column for each field.
#define HALO_CALL davit_halo_exchange
#define HALO_LABEL "davit_fortran_halo_exchange"
#include "fortran/mpi/halo_exchange.inc"

#define HALO_CALL davit_halo_start
#define HALO_LABEL "davit_fortran_halo_start"
#include "fortran/mpi/halo_exchange.inc"

#define HALO_CALL davit_halo_accumulate
#define HALO_LABEL "davit_fortran_halo_accumulate"
#include "fortran/mpi/halo_exchange.inc"

#define HALO_CALL davit_halo_start_accumulate
#define HALO_LABEL "davit_fortran_halo_start_accumulate"
#include "fortran/mpi/halo_exchange.inc"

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
