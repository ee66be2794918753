! The body of the module of one type of handle, whose name is HANDLE.
  use, intrinsic :: iso_c_binding, only: c_intptr_t
  implicit none (type, external)
  private
  public :: davit_is_null, operator(==), operator(/=)

  ! Null until it is created, and again once it is destroyed. C's handle is the only component.
  type, bind(C), public :: HANDLE
    integer(c_intptr_t) :: handle = 0
  end type HANDLE

  interface davit_is_null
    module procedure is_null
  end interface davit_is_null

  interface operator(==)
    module procedure same
  end interface operator(==)

  interface operator(/=)
    module procedure different
  end interface operator(/=)

contains

  elemental logical function is_null(handle)
    type(HANDLE), intent(in) :: handle

    is_null = handle%handle == 0
  end function is_null

  elemental logical function same(a, b)
    type(HANDLE), intent(in) :: a, b

    same = a%handle == b%handle
  end function same

  elemental logical function different(a, b)
    type(HANDLE), intent(in) :: a, b

    different = a%handle /= b%handle
  end function different
