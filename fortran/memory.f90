! Memory by its address, pools, and sharing with other processes.
module davit_memory_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_alloc, davit_free, davit_clone, davit_resize
  public :: davit_pointer_query, davit_pool_query, davit_pool_trim, davit_memory_report
  public :: davit_ipc_export, davit_ipc_release, davit_ipc_import, davit_ipc_close

  type, bind(C), public :: davit_pointer_info
    integer(c_size_t), private :: size = 0
    integer(c_int) :: memory = DAVIT_MEMORY_HOST, device = -1
    logical(c_bool) :: owned = .false.
    type(c_ptr) :: base = c_null_ptr
    integer(c_size_t) :: bytes = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_pointer_info

  type, bind(C), public :: davit_pool_info
    integer(c_size_t), private :: size = 0
    integer(c_size_t) :: used_bytes = 0, peak_used_bytes = 0
    integer(c_size_t) :: reserved_bytes = 0, peak_reserved_bytes = 0
    integer(c_size_t) :: allocations = 0, slabs = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_pool_info

  type, bind(C), public :: davit_ipc_handle
    integer(c_int64_t) :: words(16) = 0
  end type davit_ipc_handle

  ! For derived types, with c_f_pointer. The elements are like `mold`, or else bytes.
  interface davit_alloc
    subroutine alloc_address(address, ubounds, lbounds, memory, label, zero, stream, mold, &
        stat, errmsg) bind(C, name="davit_fortran_alloc_address")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout) :: address
      type(*), intent(in) :: ubounds(:)
      type(*), intent(in), optional :: lbounds(:)
      integer(c_int), intent(in), optional :: memory
      character(kind=c_char, len=*), intent(in), optional :: label
      type(*), intent(in), optional :: zero(..)
      type(davit_stream), intent(in), optional :: stream
      type(*), intent(in), optional :: mold(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine alloc_address
  end interface davit_alloc

  interface davit_free
    module procedure free_address
  end interface davit_free

  interface davit_clone
    module procedure clone_address
  end interface davit_clone

  interface davit_resize
    module procedure resize_address
  end interface davit_resize

  interface
    integer(c_int) function c_clone(copy, source, stream) bind(C, name="davit_clone")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout) :: copy
      type(c_ptr), value, intent(in) :: source
      integer(c_intptr_t), value, intent(in) :: stream
    end function c_clone

    integer(c_int) function c_resize(address, bytes, stream) bind(C, name="davit_resize")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout) :: address
      integer(c_size_t), value, intent(in) :: bytes
      integer(c_intptr_t), value, intent(in) :: stream
    end function c_resize

    integer(c_int) function c_memory_report(text, size) bind(C, name="davit_memory_report")
      import
      implicit none (type, external)
      character(kind=c_char), intent(out) :: text(*)
      integer(c_size_t), value, intent(in) :: size
    end function c_memory_report

    integer(c_int) function c_free(address, stream) bind(C, name="davit_free")
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: address
      integer(c_intptr_t), value, intent(in) :: stream
    end function c_free

    integer(c_int) function c_pointer_query(info, address) bind(C, name="davit_pointer_query")
      import
      implicit none (type, external)
      type(davit_pointer_info), intent(inout) :: info
      type(c_ptr), value, intent(in) :: address
    end function c_pointer_query

    integer(c_int) function c_pool_query(info, memory) bind(C, name="davit_pool_query")
      import
      implicit none (type, external)
      type(davit_pool_info), intent(inout) :: info
      integer(c_int), value, intent(in) :: memory
    end function c_pool_query

    integer(c_int) function c_pool_trim(memory, keep_bytes) bind(C, name="davit_pool_trim")
      import
      implicit none (type, external)
      integer(c_int), value, intent(in) :: memory
      integer(c_size_t), value, intent(in) :: keep_bytes
    end function c_pool_trim

    integer(c_int) function c_ipc_export(handle, address) bind(C, name="davit_ipc_export")
      import
      implicit none (type, external)
      type(davit_ipc_handle), intent(inout) :: handle
      type(c_ptr), value, intent(in) :: address
    end function c_ipc_export

    integer(c_int) function c_ipc_release(handle) bind(C, name="davit_ipc_release")
      import
      implicit none (type, external)
      type(davit_ipc_handle), intent(in) :: handle
    end function c_ipc_release

    integer(c_int) function c_ipc_import(address, handle) bind(C, name="davit_ipc_import")
      import
      implicit none (type, external)
      type(c_ptr), intent(inout) :: address
      type(davit_ipc_handle), intent(in) :: handle
    end function c_ipc_import

    integer(c_int) function c_ipc_close(address) bind(C, name="davit_ipc_close")
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: address
    end function c_ipc_close
  end interface

contains

  subroutine free_address(address, stream, stat, errmsg)
    type(c_ptr), intent(inout) :: address
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_free(address, handle_of(stream))
    if (status == DAVIT_SUCCESS) address = c_null_ptr
    call finish(status, stat, errmsg)
  end subroutine free_address

  subroutine clone_address(copy, source, stream, stat, errmsg)
    type(c_ptr), intent(inout) :: copy
    type(c_ptr), intent(in) :: source
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_clone(copy, source, handle_of(stream)), stat, errmsg)
  end subroutine clone_address

  subroutine resize_address(address, bytes, stream, stat, errmsg)
    type(c_ptr), intent(inout) :: address
    integer(c_size_t), intent(in) :: bytes
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_resize(address, bytes, handle_of(stream)), stat, errmsg)
  end subroutine resize_address

  subroutine davit_memory_report(text, stat, errmsg)
    character(:), allocatable, intent(inout) :: text
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: buffer
    integer(c_int) :: status

    buffer = repeat(' ', 1024)
    do
      status = c_memory_report(buffer, len(buffer, c_size_t))
      if (status /= DAVIT_ERROR_TRUNCATED) exit
      buffer = repeat(' ', 2*len(buffer, c_size_t))
    end do
    if (status == DAVIT_SUCCESS) text = buffer(:index(buffer, c_null_char) - 1)
    call finish(status, stat, errmsg)
  end subroutine davit_memory_report

  subroutine davit_pointer_query(info, address, stat, errmsg)
    type(davit_pointer_info), intent(inout) :: info
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_pointer_query(info, address), stat, errmsg)
  end subroutine davit_pointer_query

  subroutine davit_pool_query(info, memory, stat, errmsg)
    type(davit_pool_info), intent(inout) :: info
    integer(c_int), intent(in), optional :: memory
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_pool_query(info, given_or(memory, DAVIT_MEMORY_DEVICE)), stat, errmsg)
  end subroutine davit_pool_query

  subroutine davit_pool_trim(memory, keep_bytes, stat, errmsg)
    integer(c_int), intent(in), optional :: memory
    integer(c_size_t), intent(in), optional :: keep_bytes
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_size_t) :: keep
    integer(c_int) :: status

    keep = 0
    if (present(keep_bytes)) keep = keep_bytes
    if (keep < 0) then
      status = refuse('davit_pool_trim', DAVIT_ERROR_ARGUMENT, 'keep_bytes is negative')
    else
      status = c_pool_trim(given_or(memory, DAVIT_MEMORY_DEVICE), keep)
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_pool_trim

  subroutine davit_ipc_export(handle, address, stat, errmsg)
    type(davit_ipc_handle), intent(inout) :: handle
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_ipc_export(handle, address), stat, errmsg)
  end subroutine davit_ipc_export

  subroutine davit_ipc_release(handle, stat, errmsg)
    type(davit_ipc_handle), intent(in) :: handle
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_ipc_release(handle), stat, errmsg)
  end subroutine davit_ipc_release

  subroutine davit_ipc_import(address, handle, stat, errmsg)
    type(c_ptr), intent(inout) :: address
    type(davit_ipc_handle), intent(in) :: handle
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_ipc_import(address, handle), stat, errmsg)
  end subroutine davit_ipc_import

  subroutine davit_ipc_close(address, stat, errmsg)
    type(c_ptr), intent(inout) :: address
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = c_ipc_close(address)
    if (status == DAVIT_SUCCESS) address = c_null_ptr
    call finish(status, stat, errmsg)
  end subroutine davit_ipc_close

end module davit_memory_m
