! Textures: tables that kernels read by index or by coordinate.
module davit_textures_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_texture_create, davit_texture_adopt, davit_texture_update, davit_texture_destroy
  public :: davit_texture_query, davit_texture_bind

  type, bind(C), public :: davit_texture_info
    integer(c_size_t), private :: size = 0
    integer(c_int) :: type = DAVIT_TYPE_OPAQUE, rank = 0
    integer(c_int64_t) :: extent(3) = 0
    integer(c_int) :: device = -1
    logical(c_bool) :: hardware = .false.
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_texture_info

  ! The parameter of a kernel that is launched natively.
  type, bind(C), public :: davit_texture_data
    integer(c_int64_t), private :: words(6) = 0
  end type davit_texture_data

  procedure(c_on_handle), bind(C, name="davit_texture_destroy") :: c_texture_destroy

  interface
    ! The address mode is one for all dimensions, or one for each.
    subroutine davit_texture_create(texture, src, address, filter, normalized, stat, errmsg) &
        bind(C, name="davit_fortran_texture_create")
      import
      implicit none (type, external)
      type(davit_texture), intent(inout) :: texture
      type(*), intent(in) :: src(..)
      integer(c_int), intent(in), optional :: address(..), filter
      type(*), intent(in), optional :: normalized(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_texture_create

    ! The intent makes an expression, which would not outlive the texture, a compile error.
    subroutine davit_texture_adopt(texture, data, stat, errmsg) &
        bind(C, name="davit_fortran_texture_adopt")
      import
      implicit none (type, external)
      type(davit_texture), intent(inout) :: texture
      type(*), intent(inout), target :: data(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_texture_adopt

    subroutine davit_texture_update(texture, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_texture_update")
      import
      implicit none (type, external)
      type(davit_texture), intent(in) :: texture
      type(*), intent(in), target :: src(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_texture_update

    integer(c_int) function c_texture_query(info, texture) bind(C, name="davit_texture_query")
      import
      implicit none (type, external)
      type(davit_texture_info), intent(inout) :: info
      integer(c_intptr_t), value, intent(in) :: texture
    end function c_texture_query

    integer(c_int) function c_texture_bind(data, texture, type, rank) &
        bind(C, name="davit_texture_bind")
      import
      implicit none (type, external)
      type(davit_texture_data), intent(inout) :: data
      integer(c_intptr_t), value, intent(in) :: texture
      integer(c_int), value, intent(in) :: type, rank
    end function c_texture_bind
  end interface

contains

  subroutine davit_texture_destroy(texture, stat, errmsg)
    type(davit_texture), intent(inout) :: texture
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_texture_destroy, texture%handle, stat, errmsg)
  end subroutine davit_texture_destroy

  subroutine davit_texture_query(info, texture, stat, errmsg)
    type(davit_texture_info), intent(inout) :: info
    type(davit_texture), intent(in) :: texture
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_texture_query(info, texture%handle), stat, errmsg)
  end subroutine davit_texture_query

  subroutine davit_texture_bind(data, texture, type, rank, stat, errmsg)
    type(davit_texture_data), intent(inout) :: data
    type(davit_texture), intent(in) :: texture
    integer(c_int), intent(in) :: type, rank
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_texture_bind(data, texture%handle, type, rank), stat, errmsg)
  end subroutine davit_texture_bind

end module davit_textures_m
