! Messages between two ranks.
module davit_messages_m
  use davit_comm_handle_m
  use davit_request_handle_m
  use davit_requests_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_send, davit_recv, davit_isend, davit_irecv, davit_sendrecv, davit_isendrecv
  public :: davit_probe, davit_iprobe

  interface
    subroutine davit_send(data, dest, tag, comm, stream, stat, errmsg) &
        bind(C, name="davit_fortran_send")
      import
      implicit none (type, external)
      type(*), intent(in) :: data(..)
      integer(c_int), value, intent(in) :: dest, tag
      type(davit_comm), intent(in) :: comm
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_send

    subroutine davit_recv(data, source, tag, comm, info, stream, stat, errmsg) &
        bind(C, name="davit_fortran_recv")
      import
      implicit none (type, external)
      type(*), intent(inout), target :: data(..)
      integer(c_int), value, intent(in) :: source, tag
      type(davit_comm), intent(in) :: comm
      type(davit_message_info), intent(inout), optional :: info
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_recv

    ! An expression is safe here: its temporary is pageable, and so is consumed before the return.
    subroutine davit_isend(data, dest, tag, comm, request, stream, stat, errmsg) &
        bind(C, name="davit_fortran_isend")
      import
      implicit none (type, external)
      type(*), intent(in), target :: data(..)
      integer(c_int), value, intent(in) :: dest, tag
      type(davit_comm), intent(in) :: comm
      type(davit_request), intent(inout) :: request
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_isend

    ! The intent makes an expression or a vector subscript a compile error.
    subroutine davit_irecv(data, source, tag, comm, request, stream, stat, errmsg) &
        bind(C, name="davit_fortran_irecv")
      import
      implicit none (type, external)
      type(*), intent(inout), target, asynchronous :: data(..)
      integer(c_int), value, intent(in) :: source, tag
      type(davit_comm), intent(in) :: comm
      type(davit_request), intent(inout) :: request
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_irecv

    subroutine davit_probe(source, tag, comm, info, stat, errmsg) &
        bind(C, name="davit_fortran_probe")
      import
      implicit none (type, external)
      integer(c_int), value, intent(in) :: source, tag
      type(davit_comm), intent(in) :: comm
      type(davit_message_info), intent(inout), optional :: info
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_probe

    ! `found` is a logical of any kind.
    subroutine davit_iprobe(found, source, tag, comm, info, stat, errmsg) &
        bind(C, name="davit_fortran_iprobe")
      import
      implicit none (type, external)
      type(*), intent(inout) :: found(..)
      integer(c_int), value, intent(in) :: source, tag
      type(davit_comm), intent(in) :: comm
      type(davit_message_info), intent(inout), optional :: info
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_iprobe

    subroutine davit_sendrecv(send_data, dest, send_tag, recv_data, source, recv_tag, comm, &
        info, stream, stat, errmsg) bind(C, name="davit_fortran_sendrecv")
      import
      implicit none (type, external)
      type(*), intent(in) :: send_data(..)
      type(*), intent(inout), target :: recv_data(..)
      integer(c_int), value, intent(in) :: dest, send_tag, source, recv_tag
      type(davit_comm), intent(in) :: comm
      type(davit_message_info), intent(inout), optional :: info
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_sendrecv

    subroutine davit_isendrecv(send_data, dest, send_tag, recv_data, source, recv_tag, comm, &
        request, stream, stat, errmsg) bind(C, name="davit_fortran_isendrecv")
      import
      implicit none (type, external)
      type(*), intent(in), target :: send_data(..)
      type(*), intent(inout), target, asynchronous :: recv_data(..)
      integer(c_int), value, intent(in) :: dest, send_tag, source, recv_tag
      type(davit_comm), intent(in) :: comm
      type(davit_request), intent(inout) :: request
      type(davit_stream), intent(in), optional :: stream
      integer(c_int), intent(out), optional :: stat
      character(kind=c_char, len=*), intent(inout), optional :: errmsg
    end subroutine davit_isendrecv
  end interface

end module davit_messages_m
