! Modules of kernels.
module davit_modules_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_module_create, davit_module_load, davit_module_load_code, davit_module_log
  public :: davit_module_destroy, davit_kernel_get

  type, bind(C) :: c_module_options
    integer(c_size_t) :: size
    type(c_ptr) :: name, defines, include_paths
    logical(c_bool) :: fuse
  end type c_module_options

  ! Strings as C lists them: each ends in a null, and so do their addresses.
  type :: text_list
    character(kind=c_char), allocatable :: letters(:,:)
    type(c_ptr), allocatable :: addresses(:)
  end type text_list

  ! The source is one string, or an array of its lines.
  interface davit_module_create
    module procedure create_from_text, create_from_lines, from_text_wide, from_lines_wide
  end interface davit_module_create

  abstract interface
    integer(c_int) function c_make_module(module, text, options) bind(C)
      import
      implicit none (type, external)
      type(davit_module), intent(inout) :: module
      character(kind=c_char), intent(in) :: text(*)
      type(c_module_options), intent(in) :: options
    end function c_make_module
  end interface

  procedure(c_make_module), bind(C, name="davit_module_create") :: c_module_create
  procedure(c_make_module), bind(C, name="davit_module_load") :: c_module_load
  procedure(c_on_handle), bind(C, name="davit_module_destroy") :: c_module_destroy
  procedure(c_text), bind(C, name="davit_module_log") :: c_module_log

  interface
    subroutine davit_module_load_code(module, code, stat, errmsg) &
        bind(C, name="davit_fortran_module_load_code")
      import
      implicit none (type, external)
      type(davit_module), intent(inout) :: module
      type(*), intent(in) :: code(..)
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_module_load_code

    integer(c_int) function c_kernel_get(kernel, module, name) bind(C, name="davit_kernel_get")
      import
      implicit none (type, external)
      type(davit_kernel), intent(inout) :: kernel
      integer(c_intptr_t), value, intent(in) :: module
      character(kind=c_char), intent(in) :: name(*)
    end function c_kernel_get
  end interface

  interface davit_module_load
    module procedure davit_module_load, load_wide
  end interface davit_module_load

contains

  ! Blank strings are left out.
  type(c_ptr) function listed(list, texts)
    type(text_list), intent(out), target :: list
    character(*), intent(in), optional :: texts(:)
    integer :: k, count, length

    listed = c_null_ptr
    if (.not. present(texts)) return
    allocate (list%letters(len(texts) + 1, size(texts)), source=c_null_char)
    allocate (list%addresses(size(texts) + 1))
    count = 0
    do k = 1, size(texts)
      if (texts(k) == '') cycle
      count = count + 1
      length = len_trim(texts(k))
      list%letters(:length, count) = transfer(texts(k), c_null_char, length)
      list%addresses(count) = c_loc(list%letters(1, count))
    end do
    list%addresses(count + 1) = c_null_ptr
    listed = c_loc(list%addresses)
  end function listed

  integer(c_int) function make(c_make, module, text, name, defines, include_paths, fuse)
    procedure(c_make_module) :: c_make
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: text
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(NARROW), intent(in), optional :: fuse
    character(kind=c_char, len=:), allocatable, target :: c_name
    type(text_list), target :: c_defines, c_paths
    type(c_module_options) :: options

    options%size = c_sizeof(options)
    options%name = c_null_ptr
    if (present(name)) then
      c_name = terminated(name)
      options%name = c_loc(c_name)
    end if
    options%defines = listed(c_defines, defines)
    options%include_paths = listed(c_paths, include_paths)
    options%fuse = is_set(fuse)
    make = c_make(module, trim(text) // c_null_char, options)
  end function make

  subroutine create_from_text(module, source, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: source
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(NARROW), intent(in), optional :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(make(c_module_create, module, source, name, defines, include_paths, fuse), &
                stat, errmsg)
  end subroutine create_from_text

  subroutine from_text_wide(module, source, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: source
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(WIDE), intent(in) :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_from_text(module, source, name, defines, include_paths, logical(fuse, NARROW), &
                          stat, errmsg)
  end subroutine from_text_wide

  subroutine create_from_lines(module, source, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: source(:)
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(NARROW), intent(in), optional :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: text
    integer :: k

    text = ''
    do k = 1, size(source)
      text = text // trim(source(k)) // c_new_line
    end do
    call create_from_text(module, text, name, defines, include_paths, fuse, stat, errmsg)
  end subroutine create_from_lines

  subroutine from_lines_wide(module, source, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: source(:)
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(WIDE), intent(in) :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call create_from_lines(module, source, name, defines, include_paths, logical(fuse, NARROW), &
                           stat, errmsg)
  end subroutine from_lines_wide

  subroutine davit_module_load(module, path, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: path
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(NARROW), intent(in), optional :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(make(c_module_load, module, path, name, defines, include_paths, fuse), &
                stat, errmsg)
  end subroutine davit_module_load

  subroutine load_wide(module, path, name, defines, include_paths, fuse, stat, errmsg)
    type(davit_module), intent(inout) :: module
    character(*), intent(in) :: path
    character(*), intent(in), optional :: name, defines(:), include_paths(:)
    logical(WIDE), intent(in) :: fuse
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call davit_module_load(module, path, name, defines, include_paths, logical(fuse, NARROW), &
                           stat, errmsg)
  end subroutine load_wide

  function davit_module_log() result(log)
    character(:), allocatable :: log

    call get_text(log, c_module_log())
  end function davit_module_log

  subroutine davit_module_destroy(module, stat, errmsg)
    type(davit_module), intent(inout) :: module
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_module_destroy, module%handle, stat, errmsg)
  end subroutine davit_module_destroy

  subroutine davit_kernel_get(kernel, module, name, stat, errmsg)
    type(davit_kernel), intent(inout) :: kernel
    type(davit_module), intent(in) :: module
    character(*), intent(in) :: name
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_kernel_get(kernel, module%handle, terminated(name)), stat, errmsg)
  end subroutine davit_kernel_get

end module davit_modules_m
