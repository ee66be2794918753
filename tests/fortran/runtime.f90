! Settings, devices, streams, events, timers, ranges and counters.
module callbacks
  use, intrinsic :: iso_c_binding
  implicit none (type, external)
  private
  public :: increment

contains

  subroutine increment(data) bind(C)
    type(c_ptr), value, intent(in) :: data
    integer, pointer :: count

    call c_f_pointer(data, count)
    count = count + 1
  end subroutine increment

end module callbacks

program runtime
  use callbacks, only: increment
  use support
  implicit none (type, external)

  interface
    subroutine describe_device(text, size) bind(C)
      import :: c_char, c_size_t
      implicit none (type, external)
      character(kind=c_char), intent(out) :: text(*)
      integer(c_size_t), value, intent(in) :: size
    end subroutine describe_device
  end interface

  call texts()
  call davit_init()
  call devices()
  call handles()
  call streams()
  call times()
  call counters()
  call conclude()

contains

  subroutine texts()
    character(:), allocatable :: value
    character(20) :: version

    write (version, '(i0,2(".",i0))') DAVIT_VERSION_MAJOR, DAVIT_VERSION_MINOR, DAVIT_VERSION_PATCH
    call expect(davit_version() == version, 'the version')
    call expect(davit_status_name(DAVIT_ERROR_SHAPE) == 'DAVIT_ERROR_SHAPE', 'a status name')
    call davit_setting_set('cc_flags  ', repeat('x', 700) // '  ')
    call davit_setting_get(value, 'DAVIT_CC_FLAGS')
    call expect(len(value) == 700 .and. verify(value, 'x') == 0, 'a long setting')
    call davit_setting_set('cc_flags')
    call davit_setting_get(value, 'cc_flags')
    call expect(index(value, 'xxx') == 0, 'a setting that is taken back')
    call davit_setting_get(value, 'nonsense', stat, why)
    call expect(davit_last_error() == why, 'the last error is the errmsg')
    call expect_error(DAVIT_ERROR_SETTING, 'nonsense')
  end subroutine texts

  subroutine devices()
    type(davit_device_info) :: d
    character(1000) :: from_c, from_fortran
    integer(c_size_t) :: free, total
    integer :: count, current
    type(davit_peer_info) :: access

    call davit_device_query(d)
    call describe_device(from_c, len(from_c, c_size_t))
    from_c(index(from_c, c_null_char):) = ''
    write (from_fortran, '(5a,*(:,",",i0))') d%name, ',', d%architecture, ',', d%bus_id, &
      d%memory_bytes, d%clock_hz, d%memory_clock_hz, d%peak_bandwidth, d%cache_bytes, &
      d%shared_bytes, d%processors, d%warp_size, d%max_block_threads, d%max_block, d%max_grid
    call expect(from_fortran == from_c, trim(from_fortran) // ' is, from C, ' // trim(from_c))
    call davit_device_query_memory(free, total)
    call expect(free > 0 .and. free <= total, 'free and total memory')

    call davit_device_count(count)
    call davit_device_set(count - 1)
    call davit_device_get(current)
    call expect(current == count - 1, 'the current device')
    call davit_device_set(0)
    call davit_device_sync()
    call davit_device_query(d, count, stat, why)
    call expect_error(DAVIT_ERROR_DEVICE, 'davit_device_query: ')

    call davit_peer_query(access, 0, count - 1)
    if (.not. access%possible) return
    call davit_peer_enable(0, count - 1)
    call davit_peer_query(access, 0, count - 1)
    call expect(logical(access%enabled), 'peer access')
    call davit_peer_disable(0, count - 1)
    call davit_peer_query(access, 0, count - 1)
    call expect(access%enabled .eqv. count == 1, 'peer access is taken away')
  end subroutine devices

  subroutine handles()
    type(davit_stream) :: both(2), stale

    call expect(all(davit_is_null(both)), 'handles start null')
    call davit_stream_create(both(1))
    call davit_stream_create(both(2), priority=1, blocking=.true.)
    stale = both(1)
    call expect(stale == both(1) .and. stale /= both(2) .and. stale /= DAVIT_STREAM_DEFAULT, '==')
    call davit_stream_destroy(both(1))
    call expect(all(davit_is_null(both) .eqv. [.true., .false.]), 'destroy nulls a handle')
    call davit_stream_sync(stale, stat, why)
    call expect_error(DAVIT_ERROR_HANDLE, 'davit_stream_sync: ')
    call davit_stream_destroy(both(2))
  end subroutine handles

  subroutine streams()
    type(davit_stream) :: first, second, adopted
    type(davit_event) :: filled
    integer, pointer :: a(:), pinned(:)
    integer, target, volatile :: calls
    type(c_ptr) :: native, again
    logical :: done

    nullify (a, pinned)
    calls = 0
    call davit_alloc(a, [100], zero=.true.)
    call davit_alloc(pinned, [100], memory=DAVIT_MEMORY_PINNED)
    call davit_stream_create(first)
    call davit_stream_create(second)
    call davit_event_create(filled)
    call davit_fill(a, 7, first)
    call davit_event_record(filled, first)
    call davit_stream_wait(second, filled)
    call davit_copy(pinned, a, second)
    call davit_stream_call(second, increment, c_loc(calls))
    call davit_stream_sync(second)
    call expect(all(pinned == 7) .and. calls == 1, 'work in order across streams')
    call davit_stream_query(done, second)
    call expect(done, 'a stream is done after its wait')
    call davit_event_sync(filled)
    done = .false.
    call davit_event_query(done, filled)
    call expect(done, 'an event is done after its wait')
    call davit_fill(pinned, 8, DAVIT_STREAM_DEFAULT)
    call davit_stream_sync(DAVIT_STREAM_DEFAULT)
    call expect(all(pinned == 8), 'the default stream')

    call davit_event_native(native, filled)
    call davit_stream_native(native, first)
    call davit_stream_adopt(adopted, native)
    call davit_stream_native(again, adopted)
    call expect(transfer(native, 0_c_intptr_t) == transfer(again, 0_c_intptr_t), 'native handles')
    call davit_stream_destroy(adopted)
    call davit_event_destroy(filled)
    call expect(davit_is_null(filled), 'destroy nulls an event')
    call davit_stream_destroy(first)
    call davit_stream_destroy(second)
    call davit_free(a)
    call davit_free(pinned)
  end subroutine streams

  subroutine times()
    type(davit_event) :: start, stop
    type(davit_timer) :: timer
    real(real64) :: seconds

    call davit_event_create(start, timing=.true.)
    call davit_event_create(stop, timing=.true.)
    call davit_event_record(start)
    call davit_event_record(stop)
    seconds = -1
    call davit_event_elapsed(seconds, start, stop)
    call expect(seconds >= 0, 'the time between events')
    call davit_event_destroy(start)
    call davit_event_destroy(stop)

    call davit_timer_create(timer)
    call davit_timer_toc(seconds, timer, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_STATE, 'davit_timer_toc: ')
    call davit_timer_tic(timer)
    seconds = -1
    call davit_timer_toc(seconds, timer)
    call expect(seconds >= 0, 'a timer')
    call davit_timer_destroy(timer)
  end subroutine times

  subroutine counters()
    type(davit_counter_info) :: info
    real(real32), pointer :: a(:)

    nullify (a)
    call davit_alloc(a, [3])
    call davit_counter_reset()
    call davit_trace_begin('upload')
    call davit_copy(a, [1.0_real32, 2.0_real32, 3.0_real32])
    call davit_trace_end()
    call davit_counter_query(info, DAVIT_DIRECTION_HOST_TO_DEVICE)
    call expect(info%copies == 1 .and. info%bytes == 12, 'counters')
    call davit_trace_end(stat, why)
    call expect_error(DAVIT_ERROR_STATE, 'davit_trace_end: ')
    call davit_free(a)
  end subroutine counters

end program runtime
