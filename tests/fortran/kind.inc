! Takes a pointer to ELEMENT to the device and back, with the values FIRST and SECOND.
  block
    ELEMENT, pointer :: loose(:,:)
    ELEMENT, pointer, contiguous :: tight(:)
    ELEMENT :: sent(2), got(3,2)

    sent(1) = FIRST
    sent(2) = SECOND
    nullify (loose, tight)
    call davit_alloc(loose, [1, 9], lbounds=[-1, 8], label='loose', zero=.true.)
    call davit_alloc(tight, [2_int64], stat=stat, errmsg=why)
    call expect(stat == 0 .and. size(tight) == 2, TYPE_NAME // ': a contiguous pointer')
    call expect(all(lbound(loose) == [-1, 8] .and. ubound(loose) == [1, 9]), TYPE_NAME // ': bounds')
    call expect(bytes_of(davit_loc(loose)) == 6*storage_size(got)/8, TYPE_NAME // ': bytes')
    call davit_copy(tight, sent)
    call davit_fill(loose, sent(1:1))
    call davit_copy(loose(0, 9:8:-1), tight)
    call davit_copy(got, loose)
    call expect(count(got(2,:) SAME sent(2:1:-1)) == 2 .and. count(got SAME sent(1)) == 5, &
                TYPE_NAME // ': values')
    call davit_alloc(tight, [2, 2], stat=stat, errmsg=why)
    call expect_error(DAVIT_ERROR_SHAPE, 'davit_alloc: ubounds has 2 elements, and needs 1')
    call davit_free(loose)
    call davit_free(tight)
    call expect(.not. (associated(loose) .or. associated(tight)), TYPE_NAME // ': free nullifies')
  end block
#undef ELEMENT
#undef TYPE_NAME
