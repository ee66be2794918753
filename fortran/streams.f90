! Streams.
module davit_streams_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_stream_create, davit_stream_adopt, davit_stream_destroy, davit_stream_native
  public :: davit_stream_sync, davit_stream_query, davit_stream_wait, davit_stream_call
  public :: davit_stream_set, davit_stream_get, davit_callback

  ! Queues on the vendor's default stream. No stream, given or current, also waits.
  type(davit_stream), parameter, public :: DAVIT_STREAM_DEFAULT = davit_stream(1_c_intptr_t)

  type, bind(C) :: c_stream_options
    integer(c_size_t) :: size
    integer(c_int) :: priority
    logical(c_bool) :: blocking
  end type c_stream_options

  abstract interface
    subroutine davit_callback(data) bind(C)
      import
      implicit none (type, external)
      type(c_ptr), value, intent(in) :: data
    end subroutine davit_callback
  end interface

  procedure(c_on_handle), bind(C, name="davit_stream_destroy") :: c_stream_destroy
  procedure(c_on_handle), bind(C, name="davit_stream_sync") :: c_stream_sync
  procedure(c_on_handle), bind(C, name="davit_stream_set") :: c_stream_set
  procedure(c_native_of), bind(C, name="davit_stream_native") :: c_stream_native
  procedure(c_is_done), bind(C, name="davit_stream_query") :: c_stream_query
  procedure(c_on_two_handles), bind(C, name="davit_stream_wait") :: c_stream_wait

  interface
    integer(c_int) function c_stream_create(stream, options) bind(C, name="davit_stream_create")
      import
      implicit none (type, external)
      type(davit_stream), intent(inout) :: stream
      type(c_stream_options), intent(in) :: options
    end function c_stream_create

    integer(c_int) function c_stream_adopt(stream, native) bind(C, name="davit_stream_adopt")
      import
      implicit none (type, external)
      type(davit_stream), intent(inout) :: stream
      type(c_ptr), value, intent(in) :: native
    end function c_stream_adopt

    integer(c_int) function c_stream_get(stream) bind(C, name="davit_stream_get")
      import
      implicit none (type, external)
      type(davit_stream), intent(inout) :: stream
    end function c_stream_get

    integer(c_int) function c_stream_call(stream, callback, data) bind(C, name="davit_stream_call")
      import
      implicit none (type, external)
      integer(c_intptr_t), value, intent(in) :: stream
      type(c_funptr), value, intent(in) :: callback
      type(c_ptr), value, intent(in) :: data
    end function c_stream_call
  end interface

  interface davit_stream_create
    module procedure davit_stream_create, create_wide
  end interface davit_stream_create

  interface davit_stream_query
    module procedure davit_stream_query, query_wide
  end interface davit_stream_query

contains

  subroutine davit_stream_create(stream, priority, blocking, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    integer(c_int), intent(in), optional :: priority
    logical(NARROW), intent(in), optional :: blocking
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_stream_options) :: options

    options = c_stream_options(c_sizeof(options), given_or(priority, 0_c_int), is_set(blocking))
    call finish(c_stream_create(stream, options), stat, errmsg)
  end subroutine davit_stream_create

  subroutine create_wide(stream, priority, blocking, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    integer(c_int), intent(in), optional :: priority
    logical(WIDE), intent(in) :: blocking
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call davit_stream_create(stream, priority, logical(blocking, NARROW), stat, errmsg)
  end subroutine create_wide

  subroutine davit_stream_adopt(stream, native, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    type(c_ptr), intent(in) :: native
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_adopt(stream, native), stat, errmsg)
  end subroutine davit_stream_adopt

  subroutine davit_stream_destroy(stream, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call destroy(c_stream_destroy, stream%handle, stat, errmsg)
  end subroutine davit_stream_destroy

  ! Without a stream, or with a null one, the thread has no current stream any more.
  subroutine davit_stream_set(stream, stat, errmsg)
    type(davit_stream), intent(in), optional :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_set(handle_of(stream)), stat, errmsg)
  end subroutine davit_stream_set

  subroutine davit_stream_get(stream, stat, errmsg)
    type(davit_stream), intent(inout) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_get(stream), stat, errmsg)
  end subroutine davit_stream_get

  subroutine davit_stream_native(native, stream, stat, errmsg)
    type(c_ptr), intent(inout) :: native
    type(davit_stream), intent(in) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_native(native, stream%handle), stat, errmsg)
  end subroutine davit_stream_native

  subroutine davit_stream_sync(stream, stat, errmsg)
    type(davit_stream), intent(in) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_sync(stream%handle), stat, errmsg)
  end subroutine davit_stream_sync

  subroutine davit_stream_query(done, stream, stat, errmsg)
    logical(NARROW), intent(inout) :: done
    type(davit_stream), intent(in) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call ask(c_stream_query, done, stream%handle, stat, errmsg)
  end subroutine davit_stream_query

  subroutine query_wide(done, stream, stat, errmsg)
    logical(WIDE), intent(inout) :: done
    type(davit_stream), intent(in) :: stream
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(NARROW) :: answer

    answer = done
    call davit_stream_query(answer, stream, stat, errmsg)
    done = answer
  end subroutine query_wide

  subroutine davit_stream_wait(stream, event, stat, errmsg)
    type(davit_stream), intent(in) :: stream
    type(davit_event), intent(in) :: event
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_stream_wait(stream%handle, event%handle), stat, errmsg)
  end subroutine davit_stream_wait

  subroutine davit_stream_call(stream, callback, data, stat, errmsg)
    type(davit_stream), intent(in) :: stream
    procedure(davit_callback) :: callback
    type(c_ptr), intent(in), optional :: data
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: address

    address = c_null_ptr
    if (present(data)) address = data
    call finish(c_stream_call(stream%handle, c_funloc(callback), address), stat, errmsg)
  end subroutine davit_stream_call

end module davit_streams_m
