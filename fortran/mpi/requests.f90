! Ending requests. One that is released becomes null.
module davit_requests_m
  use davit_request_handle_m
  use davit_calls_m
  implicit none (type, external)
  private
  public :: davit_wait, davit_test, davit_wait_all, davit_test_all, davit_wait_any, davit_test_any

  type, bind(C), public :: davit_message_info
    integer(c_size_t), private :: size = 0
    integer(c_int) :: source = 0, tag = 0
    integer(c_int64_t) :: count = 0
    integer(c_int) :: transport = 0
    integer(c_int64_t), private :: spare(SPARE_WORDS) = 0
  end type davit_message_info

  interface
    integer(c_int) function c_wait(request, info) bind(C, name="davit_wait")
      import
      implicit none (type, external)
      integer(c_intptr_t), value, intent(in) :: request
      type(davit_message_info), intent(inout), optional :: info
    end function c_wait

    integer(c_int) function c_test(done, request, info) bind(C, name="davit_test")
      import
      implicit none (type, external)
      logical(c_bool), intent(inout) :: done
      integer(c_intptr_t), value, intent(in) :: request
      type(davit_message_info), intent(inout), optional :: info
    end function c_test

    integer(c_int) function c_wait_all(requests, count, infos, statuses) &
        bind(C, name="davit_wait_all")
      import
      implicit none (type, external)
      type(davit_request), intent(inout) :: requests(*)
      integer(c_int), value, intent(in) :: count
      type(davit_message_info), intent(inout), optional :: infos(*)
      integer(c_int), intent(inout), optional :: statuses(*)
    end function c_wait_all

    integer(c_int) function c_test_all(done, requests, count, infos, statuses) &
        bind(C, name="davit_test_all")
      import
      implicit none (type, external)
      logical(c_bool), intent(inout) :: done
      type(davit_request), intent(inout) :: requests(*)
      integer(c_int), value, intent(in) :: count
      type(davit_message_info), intent(inout), optional :: infos(*)
      integer(c_int), intent(inout), optional :: statuses(*)
    end function c_test_all

    integer(c_int) function c_wait_any(index, requests, count, info) bind(C, name="davit_wait_any")
      import
      implicit none (type, external)
      integer(c_int), intent(inout) :: index
      type(davit_request), intent(inout) :: requests(*)
      integer(c_int), value, intent(in) :: count
      type(davit_message_info), intent(inout), optional :: info
    end function c_wait_any

    integer(c_int) function c_test_any(done, index, requests, count, info) &
        bind(C, name="davit_test_any")
      import
      implicit none (type, external)
      logical(c_bool), intent(inout) :: done
      integer(c_int), intent(inout) :: index
      type(davit_request), intent(inout) :: requests(*)
      integer(c_int), value, intent(in) :: count
      type(davit_message_info), intent(inout), optional :: info
    end function c_test_any
  end interface

  interface davit_test
    module procedure davit_test, test_wide
  end interface davit_test

  interface davit_test_all
    module procedure davit_test_all, test_all_wide
  end interface davit_test_all

  interface davit_test_any
    module procedure davit_test_any, test_any_wide
  end interface davit_test_any

contains

  subroutine prepare(info)
    type(davit_message_info), intent(inout), optional :: info

    if (present(info)) info%size = c_sizeof(info)
  end subroutine prepare

  integer(c_int) function prepare_all(procedure, count, infos, statuses) result(status)
    character(*), intent(in) :: procedure
    integer, intent(in) :: count
    type(davit_message_info), intent(inout), optional :: infos(:)
    integer(c_int), intent(in), optional :: statuses(:)
    logical :: short

    short = .false.
    if (present(statuses)) short = size(statuses) < count
    if (present(infos)) then
      short = short .or. size(infos) < count
      if (size(infos) > 0) call prepare(infos(1))
    end if
    status = DAVIT_SUCCESS
    if (short) status = refuse(procedure, DAVIT_ERROR_SHAPE, &
                               'infos and statuses need an element for each request')
  end function prepare_all

  subroutine davit_wait(request, info, stat, errmsg)
    type(davit_request), intent(inout) :: request
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    call prepare(info)
    status = c_wait(request%handle, info)
    request%handle = 0
    call finish(status, stat, errmsg)
  end subroutine davit_wait

  subroutine davit_test(done, request, info, stat, errmsg)
    logical(NARROW), intent(out) :: done
    type(davit_request), intent(inout) :: request
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(c_bool) :: released
    integer(c_int) :: status

    released = .false.
    call prepare(info)
    status = c_test(released, request%handle, info)
    done = released
    if (done) request%handle = 0
    call finish(status, stat, errmsg)
  end subroutine davit_test

  subroutine test_wide(done, request, info, stat, errmsg)
    logical(WIDE), intent(out) :: done
    type(davit_request), intent(inout) :: request
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(NARROW) :: answer

    call davit_test(answer, request, info, stat, errmsg)
    done = answer
  end subroutine test_wide

  subroutine davit_wait_all(requests, infos, statuses, stat, errmsg)
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: infos(:)
    integer(c_int), intent(inout), optional :: statuses(:)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status

    status = prepare_all('davit_wait_all', size(requests), infos, statuses)
    if (status == DAVIT_SUCCESS) then
      status = c_wait_all(requests, size(requests, kind=c_int), infos, statuses)
    end if
    call finish(status, stat, errmsg)
  end subroutine davit_wait_all

  subroutine davit_test_all(done, requests, infos, statuses, stat, errmsg)
    logical(NARROW), intent(out) :: done
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: infos(:)
    integer(c_int), intent(inout), optional :: statuses(:)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(c_bool) :: released
    integer(c_int) :: status

    released = .false.
    status = prepare_all('davit_test_all', size(requests), infos, statuses)
    if (status == DAVIT_SUCCESS) then
      status = c_test_all(released, requests, size(requests, kind=c_int), infos, statuses)
    end if
    done = released
    call finish(status, stat, errmsg)
  end subroutine davit_test_all

  subroutine test_all_wide(done, requests, infos, statuses, stat, errmsg)
    logical(WIDE), intent(out) :: done
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: infos(:)
    integer(c_int), intent(inout), optional :: statuses(:)
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(NARROW) :: answer

    call davit_test_all(answer, requests, infos, statuses, stat, errmsg)
    done = answer
  end subroutine test_all_wide

  ! In this and the next, the index counts from 1, and is 0 if no request ended.
  subroutine davit_wait_any(index, requests, info, stat, errmsg)
    integer(c_int), intent(out) :: index
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: count, offset
    integer(c_int) :: status

    count = size(requests)
    offset = count
    call prepare(info)
    status = c_wait_any(offset, requests, count, info)
    index = modulo(offset + 1, count + 1)
    call finish(status, stat, errmsg)
  end subroutine davit_wait_any

  subroutine davit_test_any(done, index, requests, info, stat, errmsg)
    logical(NARROW), intent(out) :: done
    integer(c_int), intent(out) :: index
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(c_bool) :: ended
    integer(c_int) :: count, offset
    integer(c_int) :: status

    ended = .false.
    count = size(requests)
    offset = count
    call prepare(info)
    status = c_test_any(ended, offset, requests, count, info)
    done = ended
    index = modulo(offset + 1, count + 1)
    call finish(status, stat, errmsg)
  end subroutine davit_test_any

  subroutine test_any_wide(done, index, requests, info, stat, errmsg)
    logical(WIDE), intent(out) :: done
    integer(c_int), intent(out) :: index
    type(davit_request), intent(inout) :: requests(:)
    type(davit_message_info), intent(inout), optional :: info
    integer(c_int), intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical(NARROW) :: answer

    call davit_test_any(answer, index, requests, info, stat, errmsg)
    done = answer
  end subroutine test_any_wide

end module davit_requests_m
