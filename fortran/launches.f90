! Launches. A kernel's arguments have no intent: each may be an expression, or be written.
module davit_launches_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_launch, davit_launch_grid

  interface
    ! The stream follows the arguments, so that one too many is a compile error.
    subroutine davit_launch(kernel, ubounds, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, &
        stream, lbounds, threads, shared_bytes, stat, errmsg) bind(C, name="davit_fortran_launch")
      import
      implicit none (type, external)
      type(davit_kernel), intent(in) :: kernel
      type(*), intent(in) :: ubounds(:)
      ! allow(missing-intent)
      type(*), dimension(..), target, optional :: &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
      type(davit_stream), intent(in), optional :: stream
      type(*), intent(in), optional :: lbounds(:), threads(:)
      integer(c_int), intent(in), optional :: shared_bytes
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_launch

    ! For plain kernels: the grid is as CUDA and HIP know it, and its threads count from 0.
    subroutine davit_launch_grid(kernel, blocks, threads, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, &
        stream, shared_bytes, stat, errmsg) bind(C, name="davit_fortran_launch_grid")
      import
      implicit none (type, external)
      type(davit_kernel), intent(in) :: kernel
      type(*), intent(in) :: blocks(:), threads(:)
      ! allow(missing-intent)
      type(*), dimension(..), target, optional :: &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(in), optional :: shared_bytes
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_launch_grid
  end interface

end module davit_launches_m
