! Named ranges and counters.
module davit_traces_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_trace_begin, davit_trace_end, davit_counter_query, davit_counter_reset

  type, bind(C), public :: davit_counter_info
    integer(c_size_t), private :: size = 0
    integer(c_int64_t) :: copies = 0, bytes = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_counter_info

  procedure(c_action), bind(C, name="davit_trace_end") :: c_trace_end
  procedure(c_action), bind(C, name="davit_counter_reset") :: c_counter_reset

  interface
    integer(c_int) function c_trace_begin(name) bind(C, name="davit_trace_begin")
      import
      implicit none (type, external)
      character(kind=c_char), intent(in) :: name(*)
    end function c_trace_begin

    integer(c_int) function c_counter_query(info, direction) bind(C, name="davit_counter_query")
      import
      implicit none (type, external)
      type(davit_counter_info), intent(inout) :: info
      integer(c_int), value, intent(in) :: direction
    end function c_counter_query
  end interface

contains

  subroutine davit_trace_begin(name, stat, errmsg)
    character(*), intent(in) :: name
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_trace_begin(terminated(name)), stat, errmsg)
  end subroutine davit_trace_begin

  subroutine davit_trace_end(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_trace_end(), stat, errmsg)
  end subroutine davit_trace_end

  subroutine davit_counter_query(info, direction, stat, errmsg)
    type(davit_counter_info), intent(inout) :: info
    integer(c_int), intent(in) :: direction
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_counter_query(info, direction), stat, errmsg)
  end subroutine davit_counter_query

  subroutine davit_counter_reset(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_counter_reset(), stat, errmsg)
  end subroutine davit_counter_reset

end module davit_traces_m
