! Variables in device or constant memory. Their elements count from 1.
module davit_symbols_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_symbol_get, davit_symbol_adopt, davit_symbol_destroy, davit_symbol_query
  public :: davit_symbol_write, davit_symbol_read

  procedure(c_on_handle), bind(C, name="davit_symbol_destroy") :: c_symbol_destroy

  interface
    subroutine davit_symbol_write(symbol, src, first, stream, stat, errmsg) &
        bind(C, name="davit_fortran_symbol_write")
      import
      implicit none (type, external)
      type(davit_symbol), intent(in) :: symbol
      type(*), intent(in), target :: src(..)
      integer(c_int), intent(in), optional :: first
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_symbol_write

    subroutine davit_symbol_read(dst, symbol, first, stream, stat, errmsg) &
        bind(C, name="davit_fortran_symbol_read")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(davit_symbol), intent(in) :: symbol
      integer(c_int), intent(in), optional :: first
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_symbol_read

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

    integer(c_int) function c_symbol_query(address, bytes, symbol) &
        bind(C, name="davit_symbol_query")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout), optional :: address
      integer(c_size_t), intent(inout), optional :: bytes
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

  subroutine davit_symbol_query(symbol, address, bytes, stat, errmsg)
    type(c_ptr), intent(inout), optional :: address
    integer(c_size_t), intent(inout), optional :: bytes
    type(davit_symbol), intent(in) :: symbol
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_symbol_query(address, bytes, symbol%handle), stat, errmsg)
  end subroutine davit_symbol_query

end module davit_symbols_m
