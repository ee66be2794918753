! Devices, and access between them. Devices are numbered from 0, as in C and the vendors' tools.
module davit_devices_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_device_count, davit_device_set, davit_device_get, davit_device_sync
  public :: davit_device_query, davit_device_query_memory
  public :: davit_peer_query, davit_peer_enable, davit_peer_disable

  type, public :: davit_device_info
    character(:), allocatable :: name, architecture, bus_id
    integer(c_int64_t) :: memory_bytes = 0, clock_hz = 0, memory_clock_hz = 0, peak_bandwidth = 0
    integer(c_int64_t) :: cache_bytes = 0, shared_bytes = 0, processors = 0, warp_size = 0
    integer(c_int64_t) :: max_block_threads = 0, max_block(3) = 0, max_grid(3) = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_device_info

  type, bind(C), public :: davit_peer_info
    integer(c_size_t), private :: size = 0
    logical(c_bool) :: possible = .false., enabled = .false.
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_peer_info

  type, bind(C) :: c_device_info
    integer(c_size_t) :: size
    character(kind=c_char) :: name(256), architecture(64)
    integer(c_int64_t) :: memory_bytes, clock_hz, memory_clock_hz, peak_bandwidth
    integer(c_int64_t) :: cache_bytes, shared_bytes, processors, warp_size
    integer(c_int64_t) :: max_block_threads, max_block(3), max_grid(3)
    character(kind=c_char) :: bus_id(32)
  end type c_device_info

  abstract interface
    integer(c_int) function c_get_number(number) bind(C)
      import
      implicit none (type, external)
      integer(c_int), intent(inout) :: number
    end function c_get_number

    integer(c_int) function c_on_peers(device, peer) bind(C)
      import
      implicit none (type, external)
      integer(c_int), value, intent(in) :: device, peer
    end function c_on_peers
  end interface

  procedure(c_get_number), bind(C, name="davit_device_count") :: c_device_count
  procedure(c_get_number), bind(C, name="davit_device_get") :: c_device_get
  procedure(c_action), bind(C, name="davit_device_sync") :: c_device_sync
  procedure(c_on_peers), bind(C, name="davit_peer_enable") :: c_peer_enable
  procedure(c_on_peers), bind(C, name="davit_peer_disable") :: c_peer_disable

  interface
    integer(c_int) function c_device_set(device) bind(C, name="davit_device_set")
      import
      implicit none (type, external)
      integer(c_int), value, intent(in) :: device
    end function c_device_set

    integer(c_int) function c_device_query(info, device) bind(C, name="davit_device_query")
      import
      implicit none (type, external)
      type(c_device_info), intent(inout) :: info
      integer(c_int), value, intent(in) :: device
    end function c_device_query

    integer(c_int) function c_query_memory(free_bytes, total_bytes, device) &
        bind(C, name="davit_device_query_memory")
      import
      implicit none (type, external)
      integer(c_size_t), intent(inout), optional :: free_bytes, total_bytes
      integer(c_int), value, intent(in) :: device
    end function c_query_memory

    integer(c_int) function c_peer_query(info, device, peer) bind(C, name="davit_peer_query")
      import
      implicit none (type, external)
      type(davit_peer_info), intent(inout) :: info
      integer(c_int), value, intent(in) :: device, peer
    end function c_peer_query
  end interface

contains

  subroutine davit_device_count(count, stat, errmsg)
    integer(c_int), intent(inout) :: count
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_device_count(count), stat, errmsg)
  end subroutine davit_device_count

  subroutine davit_device_set(device, stat, errmsg)
    integer(c_int), intent(in) :: device
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_device_set(device), stat, errmsg)
  end subroutine davit_device_set

  subroutine davit_device_get(device, stat, errmsg)
    integer(c_int), intent(inout) :: device
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_device_get(device), stat, errmsg)
  end subroutine davit_device_get

  subroutine davit_device_sync(stat, errmsg)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_device_sync(), stat, errmsg)
  end subroutine davit_device_sync

  integer(c_int) function choose(chosen, device) result(status)
    integer(c_int), intent(out) :: chosen
    integer(c_int), intent(in), optional :: device

    chosen = given_or(device, 0_c_int)
    status = DAVIT_SUCCESS
    if (.not. present(device)) status = c_device_get(chosen)
  end function choose

  ! Without a device, this and the next describe the current one.
  subroutine davit_device_query(info, device, stat, errmsg)
    type(davit_device_info), intent(inout) :: info
    integer(c_int), intent(in), optional :: device
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_device_info), target :: c
    integer(c_int) :: status, chosen

    c%size = c_sizeof(c)
    status = choose(chosen, device)
    if (status == DAVIT_SUCCESS) status = c_device_query(c, chosen)
    if (status == DAVIT_SUCCESS) then
      call get_text(info%name, c_loc(c%name))
      call get_text(info%architecture, c_loc(c%architecture))
      call get_text(info%bus_id, c_loc(c%bus_id))
      info%memory_bytes = c%memory_bytes
      info%clock_hz = c%clock_hz
      info%memory_clock_hz = c%memory_clock_hz
      info%peak_bandwidth = c%peak_bandwidth
      info%cache_bytes = c%cache_bytes
      info%shared_bytes = c%shared_bytes
      info%processors = c%processors
      info%warp_size = c%warp_size
      info%max_block_threads = c%max_block_threads
      info%max_block = c%max_block
      info%max_grid = c%max_grid
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_device_query

  subroutine davit_device_query_memory(free_bytes, total_bytes, device, stat, errmsg)
    integer(c_size_t), intent(inout), optional :: free_bytes, total_bytes
    integer(c_int), intent(in), optional :: device
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status, chosen

    status = choose(chosen, device)
    if (status == DAVIT_SUCCESS) status = c_query_memory(free_bytes, total_bytes, chosen)
    call finish(status, stat, errmsg)
  end subroutine davit_device_query_memory

  subroutine davit_peer_query(info, device, peer, stat, errmsg)
    type(davit_peer_info), intent(inout) :: info
    integer(c_int), intent(in) :: device, peer
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    info%size = c_sizeof(info)
    call finish(c_peer_query(info, device, peer), stat, errmsg)
  end subroutine davit_peer_query

  subroutine davit_peer_enable(device, peer, stat, errmsg)
    integer(c_int), intent(in) :: device, peer
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_peer_enable(device, peer), stat, errmsg)
  end subroutine davit_peer_enable

  subroutine davit_peer_disable(device, peer, stat, errmsg)
    integer(c_int), intent(in) :: device, peer
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    call finish(c_peer_disable(device, peer), stat, errmsg)
  end subroutine davit_peer_disable

end module davit_devices_m
