! The body of the module that declares positions as INDEX_TYPE, and whose C entries end in SUFFIX.
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_gather, davit_scatter, davit_symbol_write, davit_symbol_read

  ! The op is DAVIT_OP_REPLACE, and the base is the indexed array's lower bound, unless given.
  interface davit_gather
    subroutine specific_gather(dst, src, index, op, base, stream, stat, errmsg) &
        bind(C, name="davit_fortran_gather_" // SUFFIX)
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), target :: src(..), index(..)
      integer(c_int), intent(in), optional :: op
      INDEX_TYPE :: base
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine specific_gather
  end interface davit_gather

  interface davit_scatter
    subroutine specific_scatter(dst, src, index, op, base, stream, stat, errmsg) &
        bind(C, name="davit_fortran_scatter_" // SUFFIX)
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), target :: src(..), index(..)
      integer(c_int), intent(in), optional :: op
      INDEX_TYPE :: base
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine specific_scatter
  end interface davit_scatter

  ! The elements of a symbol count from 1.
  interface davit_symbol_write
    subroutine specific_symbol_write(symbol, src, first, stream, stat, errmsg) &
        bind(C, name="davit_fortran_symbol_write_" // SUFFIX)
      import
      implicit none (type, external)
      type(davit_symbol), intent(in) :: symbol
      type(*), intent(in), target :: src(..)
      INDEX_TYPE :: first
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine specific_symbol_write
  end interface davit_symbol_write

  interface davit_symbol_read
    subroutine specific_symbol_read(dst, symbol, first, stream, stat, errmsg) &
        bind(C, name="davit_fortran_symbol_read_" // SUFFIX)
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(davit_symbol), intent(in) :: symbol
      INDEX_TYPE :: first
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine specific_symbol_read
  end interface davit_symbol_read

#undef INDEX_TYPE
#undef SUFFIX
