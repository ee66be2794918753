! Users' own arrays: device twins of them, pinning, and prefetching. An intent of inout keeps out
! expressions, whose temporaries would not last.
module davit_mirrors_m
  use davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_mirror_create, davit_mirror, davit_mirror_upload, davit_mirror_download
  public :: davit_mirror_destroy, davit_pin, davit_unpin, davit_prefetch

  interface
    ! The whole twin has these lower bounds. Without them, a call that needs its bounds fails.
    subroutine davit_mirror_create(host, lbounds, label, zero, stream, stat, errmsg) &
        bind(C, name="davit_fortran_mirror_create")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: host(..)
      type(*), intent(in), optional :: lbounds(:), zero(..)
      character(kind=c_char, len=*), intent(in), optional :: label
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_mirror_create

    ! The twin of an array or a section, as a view.
    function davit_mirror(host, lbounds) result(twin) bind(C, name="davit_fortran_mirror")
      import
      implicit none (type, external)
      type(*), intent(in), target :: host(..)
      type(*), intent(in), optional :: lbounds(:)
      type(davit_view) :: twin
    end function davit_mirror

    subroutine davit_mirror_download(host, stream, stat, errmsg) &
        bind(C, name="davit_fortran_mirror_download")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: host(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_mirror_download

    subroutine davit_mirror_upload(host, stream, stat, errmsg) &
        bind(C, name="davit_fortran_mirror_upload")
      import
      implicit none (type, external)
      type(*), intent(in), target :: host(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_mirror_upload

    subroutine davit_mirror_destroy(host, stream, stat, errmsg) &
        bind(C, name="davit_fortran_mirror_destroy")
      import
      implicit none (type, external)
      type(*), intent(in), target :: host(..)
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_mirror_destroy

    subroutine davit_pin(array, stat, errmsg) &
        bind(C, name="davit_fortran_pin")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: array(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_pin

    subroutine davit_unpin(array, stat, errmsg) &
        bind(C, name="davit_fortran_unpin")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: array(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_unpin

    ! To the device, unless `to` is DAVIT_MEMORY_HOST.
    subroutine davit_prefetch(array, to, stream, stat, errmsg) &
        bind(C, name="davit_fortran_prefetch")
      import
      implicit none (type, external)
      type(*), intent(in), target :: array(..)
      integer(c_int), intent(in), optional :: to
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_prefetch
  end interface

end module davit_mirrors_m
