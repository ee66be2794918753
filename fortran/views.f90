! Describing arrays. Davit takes arrays and their sections as they are; a view is for the rest.
! The array has no intent: it may be an expression, or be written through the result.
module davit_views_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_view, davit_loc

  ! Stands for an array wherever Davit takes one, and owns nothing. c/view.c has the layout.
  type, bind(C) :: davit_view
    integer(c_int64_t), private :: mark = 7234316346693023076_c_int64_t
    integer(c_int64_t), private :: words(74) = 0
  end type davit_view

  ! Dimension k of the view is dimension order(k) of the array, and a kernel counts it from
  ! lbounds(k). A bad argument fails the call that is given the view.
  interface davit_view
    function make_view(array, lbounds, order) result(view) bind(C, name="davit_fortran_view")
      import
      implicit none (type, external)
      ! allow(missing-intent)
      type(*), target :: array(..)
      type(*), intent(in), optional :: lbounds(:), order(:)
      type(davit_view) :: view
    end function make_view
  end interface davit_view

  interface
    ! The address of the first element, or c_null_ptr for a pointer that is not associated.
    type(c_ptr) function davit_loc(array) bind(C, name="davit_fortran_loc")
      import
      implicit none (type, external)
      ! allow(missing-intent)
      type(*), target, optional :: array(..)
    end function davit_loc
  end interface

end module davit_views_m
