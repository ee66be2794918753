! Collective operations. An argument that is absent is C's NULL, and offsets count from 0, as MPI's.
! What only the root needs is optional, so that other ranks may leave it unallocated.
module davit_collectives_m
  use davit_comm_handle_m
  use davit_request_handle_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_broadcast, davit_allreduce, davit_iallreduce, davit_reduce_to, davit_gather_to
  public :: davit_gatherv_to, davit_scatter_from, davit_scatterv_from, davit_allgather
  public :: davit_allgatherv, davit_alltoall, davit_alltoallv, davit_scan, davit_exscan

  interface
    subroutine davit_broadcast(data, root, comm, stream, stat, errmsg) &
        bind(C, name="davit_fortran_broadcast")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: data(..)
      integer(c_int), value, intent(in) :: root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_broadcast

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

    subroutine davit_iallreduce(dst, op, comm, request, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_iallreduce")
      import
      implicit none (type, external)
      type(*), intent(inout), target, asynchronous :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: op
      type(davit_comm), intent(in) :: comm
      type(davit_request), intent(inout) :: request
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_iallreduce

    subroutine davit_reduce_to(dst, op, root, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_reduce_to")
      import
      implicit none (type, external)
      type(*), intent(inout), target, optional :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: op, root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_reduce_to

    subroutine davit_scan(dst, op, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_scan")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: op
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_scan

    subroutine davit_exscan(dst, op, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_exscan")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: op
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_exscan

    subroutine davit_gather_to(dst, root, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_gather_to")
      import
      implicit none (type, external)
      type(*), intent(inout), target, optional :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gather_to

    subroutine davit_gatherv_to(dst, counts, root, comm, src, offsets, stream, stat, errmsg) &
        bind(C, name="davit_fortran_gatherv_to")
      import
      implicit none (type, external)
      type(*), intent(inout), target, optional :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(*), intent(in), optional :: counts(:), offsets(:)
      integer(c_int), value, intent(in) :: root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_gatherv_to

    subroutine davit_scatter_from(dst, root, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_scatter_from")
      import
      implicit none (type, external)
      type(*), intent(inout), target, optional :: dst(..)
      type(*), intent(in), optional :: src(..)
      integer(c_int), value, intent(in) :: root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_scatter_from

    subroutine davit_scatterv_from(dst, counts, root, comm, src, offsets, stream, stat, errmsg) &
        bind(C, name="davit_fortran_scatterv_from")
      import
      implicit none (type, external)
      type(*), intent(inout), target, optional :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(*), intent(in), optional :: counts(:), offsets(:)
      integer(c_int), value, intent(in) :: root
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_scatterv_from

    subroutine davit_allgather(dst, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_allgather")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_allgather

    subroutine davit_allgatherv(dst, counts, comm, src, offsets, stream, stat, errmsg) &
        bind(C, name="davit_fortran_allgatherv")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(*), intent(in), optional :: counts(:), offsets(:)
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_allgatherv

    subroutine davit_alltoall(dst, comm, src, stream, stat, errmsg) &
        bind(C, name="davit_fortran_alltoall")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_alltoall

    subroutine davit_alltoallv(dst, dst_counts, comm, src, src_counts, dst_offsets, src_offsets, &
        stream, stat, errmsg) &
        bind(C, name="davit_fortran_alltoallv")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: dst(..)
      type(*), intent(in), optional :: src(..)
      type(*), intent(in), optional :: dst_counts(:), dst_offsets(:), src_counts(:), src_offsets(:)
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_alltoallv
  end interface

end module davit_collectives_m
