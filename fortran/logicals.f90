! The standard gives C no type codes for logicals, so C is shown one of each kind.
module davit_logicals_m
  use, intrinsic :: iso_c_binding, only: c_bool
  use, intrinsic :: iso_fortran_env, only: int16, int32, int64
  implicit none (type, external)
  private
  public :: show_logicals

  interface
    subroutine learn(sample) bind(C, name="davit__fortran_learn_logical")
      implicit none (type, external)
      type(*), intent(in) :: sample(..)
    end subroutine learn
  end interface

contains

  subroutine show_logicals() bind(C, name="davit__fortran_show_logicals")
    logical(c_bool) :: of1(1)
    logical(int16) :: of2(1)
    logical(int32) :: of4(1)
    logical(int64) :: of8(1)

    of1 = .true.
    of2 = .true.
    of4 = .true.
    of8 = .true.
    call learn(of1)
    call learn(of2)
    call learn(of4)
    call learn(of8)
  end subroutine show_logicals

end module davit_logicals_m
