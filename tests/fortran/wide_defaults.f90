! A caller whose default integers, reals and logicals have 8 bytes.
program wide_defaults
  use support
  implicit none (type, external)

  real, pointer :: a(:,:) => null()
  logical, pointer :: mask(:) => null()
  integer :: whole(3)
  logical :: flags(2)

  if (storage_size(a) /= 64 .or. storage_size(whole) /= 64) then
    print '(a)', 'the compiler does not take -fdefault-real-8 and -fdefault-integer-8'
    stop 77, quiet=.true.
  end if
  call davit_alloc(a, [1, 3], lbounds=[-1, 2], zero=.true., memory=DAVIT_MEMORY_DEVICE)
  call expect(logical(all(lbound(a) == [-1, 2]) .and. bytes_of(davit_loc(a)) == 48, 4), 'bounds')
  call davit_fill(a(0:, 3), 2.0**40 + 1)
  call davit_copy(whole, a(:, 3))
  call expect(logical(all(whole == [0, 2**40 + 1, 2**40 + 1]), 4), 'numbers')
  call davit_alloc(mask, [2], zero=.true.)
  call davit_fill(mask(2:), [.true.])
  call davit_copy(flags, mask)
  call expect(logical(flags(2) .and. .not. flags(1), 4), 'logicals')
  call davit_free(a)
  call davit_free(mask)
  call conclude()
end program wide_defaults
