! The body of the module for pointers to one type, ELEMENT, whose C entries end in SUFFIX. With
! WRAPPED, the procedures call those of that module instead; pointers.F90 says why.
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_alloc, davit_free, davit_clone, davit_resize
  public :: davit_mirror_alloc, davit_mirror_free, davit_mirror_find

  interface davit_alloc
    procedure :: alloc_array
  end interface davit_alloc

  interface davit_free
    procedure :: free_array
  end interface davit_free

  interface davit_clone
    procedure :: clone_array
  end interface davit_clone

  interface davit_resize
    procedure :: resize_array
  end interface davit_resize

  interface davit_mirror_alloc
    procedure :: alloc_pair
  end interface davit_mirror_alloc

  interface davit_mirror_free
    procedure :: free_pair
  end interface davit_mirror_free

  interface davit_mirror_find
    procedure :: find_twin
  end interface davit_mirror_find

#ifdef WRAPPED
#define BINDING(stem)
contains
#else
#define BINDING(stem) bind(C, name=stem // SUFFIX)
  interface
#endif

    subroutine alloc_array(array, ubounds, lbounds, memory, label, zero, stream, pitched, &
        stat, errmsg) BINDING("davit_fortran_alloc_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_alloc
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: array(..)
      type(*), intent(in), optional :: ubounds(:), lbounds(:)
      integer(c_int), intent(in), optional :: memory
      character(kind=c_char, len=*), intent(in), optional :: label
      type(*), intent(in), optional :: zero(..), pitched(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      character(64) :: text
      integer(c_int) :: status

      text = ''
      if (present(label)) text = label
      call direct(array, ubounds, lbounds, memory, text, zero, stream, pitched, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine alloc_array

    subroutine free_array(array, stream, stat, errmsg) BINDING("davit_fortran_free_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_free
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: array(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      integer(c_int) :: status

      call direct(array, stream, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine free_array

    subroutine clone_array(copy, source, stream, &
        stat, errmsg) BINDING("davit_fortran_clone_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_clone
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: copy(..)
      type(*), intent(in), target :: source(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      integer(c_int) :: status

      call direct(copy, source, stream, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine clone_array

    subroutine resize_array(array, ubounds, lbounds, zero, stream, &
        stat, errmsg) BINDING("davit_fortran_resize_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_resize
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: array(..)
      type(*), intent(in) :: ubounds(:)
      type(*), intent(in), optional :: lbounds(:), zero(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      integer(c_int) :: status

      call direct(array, ubounds, lbounds, zero, stream, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine resize_array

    subroutine alloc_pair(host, ubounds, lbounds, memory, label, zero, stream, &
        stat, errmsg) BINDING("davit_fortran_mirror_alloc_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_mirror_alloc
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: host(..)
      type(*), intent(in), optional :: ubounds(:), lbounds(:)
      integer(c_int), intent(in), optional :: memory
      character(kind=c_char, len=*), intent(in), optional :: label
      type(*), intent(in), optional :: zero(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      character(64) :: text
      integer(c_int) :: status

      text = ''
      if (present(label)) text = label
      call direct(host, ubounds, lbounds, memory, text, zero, stream, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine alloc_pair

    subroutine free_pair(host, stream, stat, errmsg) BINDING("davit_fortran_mirror_free_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_mirror_free
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: host(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      integer(c_int) :: status

      call direct(host, stream, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine free_pair

    subroutine find_twin(twin, host, lbounds, &
        stat, errmsg) BINDING("davit_fortran_mirror_find_")
      use davit_calls_m
#ifdef WRAPPED
      use WRAPPED, only: direct => davit_mirror_find
#endif
      implicit none (type, external)
      ELEMENT, pointer, intent(inout) :: twin(..)
      type(*), intent(in), target :: host(..)
      type(*), intent(in), optional :: lbounds(:)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
#ifdef WRAPPED
      integer(c_int) :: status

      call direct(twin, host, lbounds, status)
      call finish(status, stat, errmsg)
#endif
    end subroutine find_twin

#ifndef WRAPPED
  end interface
#endif

#undef BINDING
#undef ELEMENT
#undef SUFFIX
#undef WRAPPED
