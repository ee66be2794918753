! Communicators and messages, with the types of mpi_f08.
program message
  use mpi_f08
  use davit_mpi
  use support
  implicit none (type, external)

  type(davit_comm) :: comm
  real(real64), pointer :: v(:) => null()
  integer :: me, ranks, left, right

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  call davit_mpi_select_device(MPI_COMM_WORLD)
  call davit_comm_create(comm, MPI_COMM_WORLD)
  call davit_alloc(v, [8], zero=.true.)

  call transports()
  call sections()
  call expressions()
  call both_ways()
  call many_requests()
  call nobody()
  call bad_messages()

  call davit_free(v)
  call davit_comm_destroy(comm)
  call expect(davit_is_null(comm), 'destroy nulls a communicator')
  call MPI_Finalize()
  call conclude()

contains

  subroutine transports()
    type(davit_transport_info) :: way

    call davit_comm_query(way, comm, me)
    call expect(way%transport == DAVIT_TRANSPORT_LOCAL .and. way%reason /= '', 'to oneself')
    call expect(davit_transport_name(way%transport) == 'local', 'the name of a transport')
  end subroutine transports

  subroutine sections()
    type(davit_request) :: request
    type(davit_message_info) :: info
    real(real64) :: got(8)

    call davit_copy(v(1::2), 10*me + [1, 2, 3, 4])
    call davit_irecv(v(8:2:-2), MPI_ANY_SOURCE, MPI_ANY_TAG, comm, request)
    call davit_send(v(1:5:2), right, 7, comm)
    call davit_wait(request, info)
    call expect(davit_is_null(request), 'a wait nulls its request')
    call expect(info%source == left .and. info%tag == 7 .and. info%count == 3, 'wildcards')
    call davit_copy(got, v)
    call expect(all(got(8:4:-2) == 10*left + [1, 2, 3]) .and. got(2) == 0, 'strided messages')
    call MPI_Barrier(MPI_COMM_WORLD)
  end subroutine sections

  ! The second temporary takes the place of the first before either message is received.
  subroutine expressions()
    type(davit_request) :: requests(2)
    integer, allocatable :: ones(:), got(:)
    integer :: k

    allocate (ones(100000), got(100000), source=1)
    do k = 1, 2
      call davit_isend(k*ones + me, right, k, comm, requests(k))
    end do
    do k = 1, 2
      call davit_recv(got, left, k, comm)
      call expect(all(got == k + left), 'an expression outlives davit_isend')
    end do
    call davit_wait(requests(1))
    call davit_wait(requests(2))
  end subroutine expressions

  subroutine both_ways()
    type(davit_request) :: request
    type(davit_message_info) :: info
    integer, asynchronous :: got
    logical :: done

    call davit_sendrecv(me, right, 3, got, left, 3, comm, info)
    call expect(got == left .and. info%transport /= DAVIT_TRANSPORT_NONE, 'sendrecv')
    call davit_isendrecv(me, left, 4, got, right, 4, comm, request)
    done = .false.
    do while (.not. done)
      call davit_test(done, request, info)
    end do
    call expect(got == right .and. info%tag == 4 .and. davit_is_null(request), 'isendrecv')
  end subroutine both_ways

  subroutine many_requests()
    type(davit_request) :: requests(5)
    type(davit_message_info) :: infos(3)
    integer, asynchronous :: got(5)
    integer :: statuses(3), k, index
    logical :: done

    do k = 1, 5
      call davit_irecv(got(k), left, 10 + k, comm, requests(k))
    end do
    call davit_test_any(done, index, requests)
    call expect(.not. done .and. index == 0, 'nothing has arrived')
    call MPI_Barrier(MPI_COMM_WORLD)
    call davit_send(2, right, 12, comm)
    call davit_wait_any(index, requests)
    call expect(index == 2 .and. davit_is_null(requests(2)), 'requests count from 1')
    call davit_test_all(done, requests)
    call expect(.not. done, 'not all have arrived')
    call davit_wait_all(requests, infos, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'an element for each request')
    call MPI_Barrier(MPI_COMM_WORLD)
    do k = 1, 5
      if (k /= 2) call davit_send(k, right, 10 + k, comm)
    end do
    statuses = -1
    call davit_wait_all(requests(::2), infos(3:1:-1), statuses)
    call expect(all(infos%tag == [15, 13, 11]) .and. all(statuses == 0), 'sections of requests')
    call davit_wait_all(requests)
    call davit_wait_any(index, requests)
    call expect(index == 0 .and. all(got == [1, 2, 3, 4, 5]), 'all requests have ended')
  end subroutine many_requests

  subroutine nobody()
    type(davit_message_info) :: info

    call davit_send(v, MPI_PROC_NULL, 0, comm)
    call davit_recv(v, MPI_PROC_NULL, 0, comm, info)
    call expect(info%source == MPI_PROC_NULL .and. info%count == 0, 'MPI_PROC_NULL')
  end subroutine nobody

  subroutine bad_messages()
    type(davit_request) :: request
    type(davit_view) :: nothing

    call davit_send(nothing, right, 8, comm, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_send: the data to send is a davit_view of')
    call davit_recv(v, left, 8, comm, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_REMOTE, 'davit_recv: ')
    call davit_send(v, ranks, 0, comm, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_send: ')
    call davit_irecv(v(1:2), left, 9, comm, request)
    call davit_send(v(3:8), right, 9, comm)
    call davit_comm_destroy(comm, stat, why)
    call expect_error(DAVIT_ERROR_STATE, 'davit_comm_destroy: ')
    call davit_wait(request, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TRUNCATED, 'davit_wait: ')
    call expect(davit_is_null(request), 'a failed wait nulls its request')
  end subroutine bad_messages

end program message
