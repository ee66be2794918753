! Collective operations. An argument that is absent is C's NULL, and offsets count from 0, as MPI's.
module davit_collectives_m
  use davit_comm_handle_m
  use davit_request_handle_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_allreduce

  interface
    ! In place, unless src is given.
    subroutine davit_allreduce(dst, op, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_allreduce")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: op
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_allreduce

  end interface

end module davit_collectives_m
