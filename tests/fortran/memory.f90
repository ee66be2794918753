! Allocation's keywords and errors, pools, and sharing.
program memory
  use, intrinsic :: iso_c_binding
  use support
  implicit none (type, external)

  call keywords()
  call empty_arrays()
  call derived_types()
  call large_sizes()
  call bad_allocations()
  call pools()
  if (.not. on_backend('host')) call sharing()
  call conclude()

contains

  subroutine keywords()
    real(real64), pointer :: a(:), pinned(:)
    type(davit_stream) :: stream
    real(real64) :: got(5)

    nullify (a, pinned)
    call davit_stream_create(stream)
    call davit_alloc(a, [5], stream=stream)
    call davit_fill(a, 9, stream)
    call davit_free(a, stream)
    call davit_alloc(a, [2_int64**40 + 4], lbounds=[2_int64**40], zero=.true., stream=stream)
    call expect(lbound(a, 1, int64) == 2_int64**40 .and. size(a) == 5, 'bounds past 32 bits')
    call davit_copy(got, a, stream)
    call expect(all(got == 0), 'zero=')
    call expect(memory_of(davit_loc(a)) == DAVIT_MEMORY_DEVICE, 'the default is device memory')
    call davit_alloc(pinned, [3_int16], lbounds=[0_int64], memory=DAVIT_MEMORY_PINNED)
    call expect(memory_of(davit_loc(pinned)) == DAVIT_MEMORY_PINNED, 'memory=')
    call expect(c_associated(davit_loc(pinned(2:)), c_loc(pinned(2))), 'the address of a section')
    call expect(memory_of(davit_loc(got)) == DAVIT_MEMORY_HOST, 'an ordinary array')
    call davit_free(pinned)
    call expect(.not. c_associated(davit_loc(pinned)), 'the address of a null pointer')
    call davit_free(pinned)
    call davit_free(a, stream=stream)
    call davit_stream_destroy(stream)
  end subroutine keywords

  subroutine empty_arrays()
    real, pointer :: a(:,:)
    real :: none(3,0)

    nullify (a)
    call davit_alloc(a, [3, -5])
    call expect(associated(a) .and. all(shape(a) == [3, 0]), 'an upper bound below the lower')
    call davit_copy(none, a)
    call davit_copy(a, [real ::])
    call davit_copy(a(1, 5:3), none(1, :))
    call davit_free(a)
  end subroutine empty_arrays

  subroutine derived_types()
    type, bind(C) :: particle
      real(c_double) :: x
      integer(c_int) :: id
    end type particle
    type(particle), pointer :: p(:)
    type(particle) :: got(4)
    type(c_ptr) :: address

    address = c_null_ptr
    call davit_alloc(address, [4], mold=got, label='particles')
    call expect(bytes_of(address) == c_sizeof(got), 'mold= gives the size of an element')
    call c_f_pointer(address, p, [4])
    call davit_fill(p, [particle(0.5_c_double, 1)])
    call davit_copy(p(4:1:-2)%id, [40, 20])
    call davit_copy(got, p)
    call expect(all(got%x == 0.5) .and. all(got%id == [1, 20, 1, 40]), 'derived types')
    call davit_free(address)
    call expect(.not. c_associated(address), 'free nulls an address')
    call davit_alloc(address, [100])
    call expect(bytes_of(address) == 100, 'without a mold, the elements are bytes')
    call davit_free(address)
  end subroutine derived_types

  ! A device may not have that much, and must then have been asked for it.
  subroutine large_sizes()
    real(real64), pointer :: a(:,:,:)

    nullify (a)
    call davit_alloc(a, [1024, 9600, 120], stat=stat, errmsg=why)
    if (stat == DAVIT_SUCCESS) then
      call expect(bytes_of(davit_loc(a)) == 9437184000_int64, 'a size past 32 bits')
      call davit_free(a)
      call davit_pool_trim()
    else
      call expect_error(DAVIT_ERROR_OUT_OF_MEMORY, '9437184000')
    end if
    call davit_alloc(a, [huge(1), huge(1), huge(1)], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_OVERFLOW, 'count of elements')
    call davit_alloc(a, [huge(1), huge(1), 1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_OVERFLOW, 'davit_alloc: ')
    call davit_alloc(a, [huge(1_int64), 1_int64, 1_int64], [-1, 1, 1], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_OVERFLOW, 'the extent of -1:')
    call expect(.not. associated(a), 'a failure leaves the pointer alone')
  end subroutine large_sizes

  subroutine bad_allocations()
    real, pointer :: a(:,:), part(:,:)
    real, target :: ordinary(2,2)
    type(c_ptr) :: address
    integer :: k

    nullify (a)
    call davit_alloc(a, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'rank 2 needs ubounds')
    call davit_alloc(a, [2, 2], lbounds=[0], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'lbounds has 1 elements')
    call davit_alloc(a, [2.0, 2.0], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'ubounds must be integers')
    call davit_alloc(a, [2, 2], zero=-1, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_TYPE, 'zero must be a scalar logical')
    call davit_alloc(a, [2, 2], memory=99, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, '99')
    address = c_null_ptr
    call davit_alloc(address, [(1, k = 1, 16)], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'the highest rank is 15')

    part => ordinary
    call davit_free(part, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'davit_free: ')
    call davit_alloc(a, [2, 2], label='pressure   ')
    part => a(:, 2:)
    call davit_free(part, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_POINTER, 'allocation pressure of')
    call expect(associated(part), 'a failed free leaves the pointer alone')
    call davit_free(a)
  end subroutine bad_allocations

  subroutine pools()
    real(real64), pointer :: a(:)
    type(davit_pool_info) :: info
    type(davit_pointer_info) :: about

    nullify (a)
    call davit_alloc(a, [1000], memory=DAVIT_MEMORY_PINNED)
    call davit_pointer_query(about, davit_loc(a(7)))
    call expect(about%owned .and. about%device == -1 .and. about%bytes == 8000 .and. &
                c_associated(about%base, c_loc(a)), 'what a pointer is')
    call davit_free(a)
    call davit_alloc(a, [1000])
    call davit_pool_query(info)
    call expect(info%allocations == 1 .and. info%used_bytes >= 8000 .and. info%slabs >= 1 .and. &
                info%reserved_bytes >= info%used_bytes, 'a pool in use')
    call davit_free(a)
    call davit_pool_trim(DAVIT_MEMORY_DEVICE, keep_bytes=0_c_size_t)
    call davit_pool_query(info, DAVIT_MEMORY_DEVICE)
    call expect(info%reserved_bytes == 0 .and. info%peak_used_bytes >= 8000, 'a trimmed pool')
    call davit_pool_trim(keep_bytes=-1_c_size_t, stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_ARGUMENT, 'davit_pool_trim: keep_bytes is negative')
  end subroutine pools

  subroutine sharing()
    integer, pointer :: a(:)
    type(davit_ipc_handle) :: handle
    type(c_ptr) :: mapped

    nullify (a)
    mapped = c_null_ptr
    call davit_alloc(a, [8])
    call davit_ipc_export(handle, davit_loc(a(3)))
    call davit_ipc_import(mapped, handle)
    call expect(c_associated(mapped, davit_loc(a(3))), 'an exporter imports its own pointer')
    call davit_ipc_close(mapped)
    call expect(.not. c_associated(mapped), 'close nulls the address')
    call davit_ipc_release(handle)
    call davit_ipc_release(handle, stat, why)
    call expect_error(DAVIT_ERROR_HANDLE, 'davit_ipc_release: ')
    call davit_free(a)
  end subroutine sharing

end program memory
