! The body of the module that fills with one type, ELEMENT, whose C entry ends in SUFFIX.
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_fill

  interface davit_fill
    subroutine fill_number(dst, value, stream, stat, errmsg) &
        bind(C, name="davit_fortran_fill_" // SUFFIX)
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      ELEMENT, intent(in) :: value
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine fill_number
  end interface davit_fill

#undef ELEMENT
#undef SUFFIX
