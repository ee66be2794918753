! Events and timers.
module davit_events_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_event_create, davit_event_destroy, davit_event_native, davit_event_record
  public :: davit_event_sync, davit_event_query, davit_event_elapsed
  public :: davit_timer_create, davit_timer_destroy, davit_timer_tic, davit_timer_toc

  type, bind(C) :: c_event_options
    integer(c_size_t) :: size
    logical(c_bool) :: timing
  end type c_event_options

  abstract interface
    integer(c_int) function c_measure(seconds, first, second) bind(C)
      import
      implicit none (type, external)
      real(c_double), intent(inout) :: seconds
      integer(c_intptr_t), value, intent(in) :: first, second
    end function c_measure
  end interface

  procedure(c_on_handle), bind(C, name="davit_event_destroy") :: c_event_destroy
  procedure(c_native_of), bind(C, name="davit_event_native") :: c_event_native
  procedure(c_on_two_handles), bind(C, name="davit_event_record") :: c_event_record
  procedure(c_on_handle), bind(C, name="davit_event_sync") :: c_event_sync
  procedure(c_is_done), bind(C, name="davit_event_query") :: c_event_query
  procedure(c_measure), bind(C, name="davit_event_elapsed") :: c_event_elapsed
  procedure(c_on_handle), bind(C, name="davit_timer_destroy") :: c_timer_destroy
  procedure(c_on_two_handles), bind(C, name="davit_timer_tic") :: c_timer_tic
  procedure(c_measure), bind(C, name="davit_timer_toc") :: c_timer_toc

  interface
    integer(c_int) function c_event_create(event, options) bind(C, name="davit_event_create")
      import
      implicit none (type, external)
      type(davit_event), intent(inout) :: event
      type(c_event_options), intent(in) :: options
    end function c_event_create

    integer(c_int) function c_timer_create(timer) bind(C, name="davit_timer_create")
      import
      implicit none (type, external)
      type(davit_timer), intent(inout) :: timer
    end function c_timer_create
  end interface

  interface davit_event_create
    module procedure davit_event_create, create_wide
  end interface davit_event_create

  interface davit_event_query
    module procedure davit_event_query, query_wide
  end interface davit_event_query

contains

  subroutine davit_event_create(event, timing, stat, errmsg)
    type(davit_event), intent(inout) :: event
    logical(NARROW), intent(in), optional :: timing
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_event_options) :: options

    options = c_event_options(c_sizeof(options), is_set(timing))
    call finish(c_event_create(event, options), stat, errmsg)
  end subroutine davit_event_create

  subroutine create_wide(event, timing, stat, errmsg)
    type(davit_event), intent(inout) :: event
    logical(WIDE), intent(in) :: timing
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call davit_event_create(event, logical(timing, NARROW), stat, errmsg)
  end subroutine create_wide

  subroutine davit_event_destroy(event, stat, errmsg)
    type(davit_event), intent(inout) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_event_destroy, event%handle, stat, errmsg)
  end subroutine davit_event_destroy

  subroutine davit_event_native(native, event, stat, errmsg)
    type(c_ptr), intent(inout) :: native
    type(davit_event), intent(in) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_event_native(native, event%handle), stat, errmsg)
  end subroutine davit_event_native

  subroutine davit_event_record(event, stream, stat, errmsg)
    type(davit_event), intent(in) :: event
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_event_record(event%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_event_record

  subroutine davit_event_sync(event, stat, errmsg)
    type(davit_event), intent(in) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_event_sync(event%handle), stat, errmsg)
  end subroutine davit_event_sync

  subroutine davit_event_query(done, event, stat, errmsg)
    logical(NARROW), intent(inout) :: done
    type(davit_event), intent(in) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask(c_event_query, done, event%handle, stat, errmsg)
  end subroutine davit_event_query

  subroutine query_wide(done, event, stat, errmsg)
    logical(WIDE), intent(inout) :: done
    type(davit_event), intent(in) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(NARROW) :: answer

    answer = done
    call davit_event_query(answer, event, stat, errmsg)
    done = answer
  end subroutine query_wide

  subroutine davit_event_elapsed(seconds, start, stop, stat, errmsg)
    real(c_double), intent(inout) :: seconds
    type(davit_event), intent(in) :: start, stop
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_event_elapsed(seconds, start%handle, stop%handle), stat, errmsg)
  end subroutine davit_event_elapsed

  subroutine davit_timer_create(timer, stat, errmsg)
    type(davit_timer), intent(inout) :: timer
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_timer_create(timer), stat, errmsg)
  end subroutine davit_timer_create

  subroutine davit_timer_destroy(timer, stat, errmsg)
    type(davit_timer), intent(inout) :: timer
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_timer_destroy, timer%handle, stat, errmsg)
  end subroutine davit_timer_destroy

  subroutine davit_timer_tic(timer, stream, stat, errmsg)
    type(davit_timer), intent(in) :: timer
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_timer_tic(timer%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_timer_tic

  subroutine davit_timer_toc(seconds, timer, stream, stat, errmsg)
    real(c_double), intent(inout) :: seconds
    type(davit_timer), intent(in) :: timer
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_timer_toc(seconds, timer%handle, handle_of(stream)), stat, errmsg)
  end subroutine davit_timer_toc

end module davit_events_m
