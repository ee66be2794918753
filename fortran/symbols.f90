! Variables in device or constant memory. indexed.inc has the calls that copy them.
module davit_symbols_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_symbol_get, davit_symbol_adopt, davit_symbol_destroy, davit_symbol_query

  type, bind(C), public :: davit_symbol_info
    integer(c_size_t), private :: size = 0
    type(c_ptr) :: address = c_null_ptr
    integer(c_size_t) :: bytes = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_symbol_info

  procedure(c_on_handle), bind(C, name="davit_symbol_destroy") :: c_symbol_destroy

  interface
    integer(c_int) function c_symbol_get(symbol, module, name) bind(C, name="davit_symbol_get")
      import
      implicit none (type, external)
      type(davit_symbol), intent(inout) :: symbol
      integer(c_intptr_t), value, intent(in) :: module
      character(kind=c_char), intent(in) :: name(*)
    end function c_symbol_get

    integer(c_int) function c_symbol_adopt(symbol, address, bytes) &
        bind(C, name="davit_symbol_adopt")
      import
      implicit none (type, external)
      type(davit_symbol), intent(inout) :: symbol
      type(c_ptr), value, intent(in) :: address
      integer(c_size_t), value, intent(in) :: bytes
    end function c_symbol_adopt

    integer(c_int) function c_symbol_query(info, symbol) bind(C, name="davit_symbol_query")
      import
      implicit none (type, external)
      type(davit_symbol_info), intent(inout) :: info
      integer(c_intptr_t), value, intent(in) :: symbol
    end function c_symbol_query
  end interface

contains

  subroutine davit_symbol_get(symbol, module, name, stat, errmsg)
    type(davit_symbol), intent(inout) :: symbol
    type(davit_module), intent(in) :: module
    character(*), intent(in) :: name
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_symbol_get(symbol, module%handle, terminated(name)), stat, errmsg)
  end subroutine davit_symbol_get

  subroutine davit_symbol_adopt(symbol, address, bytes, stat, errmsg)
    type(davit_symbol), intent(inout) :: symbol
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_symbol_adopt(symbol, address, bytes), stat, errmsg)
  end subroutine davit_symbol_adopt

  subroutine davit_symbol_destroy(symbol, stat, errmsg)
    type(davit_symbol), intent(inout) :: symbol
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_symbol_destroy, symbol%handle, stat, errmsg)
  end subroutine davit_symbol_destroy

  subroutine davit_symbol_query(info, symbol, stat, errmsg)
    type(davit_symbol_info), intent(inout) :: info
    type(davit_symbol), intent(in) :: symbol
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_symbol_query(info, symbol%handle), stat, errmsg)
  end subroutine davit_symbol_query

end module davit_symbols_m
