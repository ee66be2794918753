! Pointers of every rank. Each has 4 elements, the first of which is at -1.
program ranks
  use support
  implicit none (type, external)

  integer, pointer :: a0
  integer, pointer :: a1(:)
  integer, pointer :: a2(:,:)
  integer, pointer :: a3(:,:,:)
  integer, pointer :: a4(:,:,:,:)
  integer, pointer :: a5(:,:,:,:,:)
  integer, pointer :: a6(:,:,:,:,:,:)
  integer, pointer :: a7(:,:,:,:,:,:,:)
  integer, pointer :: a8(:,:,:,:,:,:,:,:)
  integer, pointer :: a9(:,:,:,:,:,:,:,:,:)
  integer, pointer :: a10(:,:,:,:,:,:,:,:,:,:)
  integer, pointer :: a11(:,:,:,:,:,:,:,:,:,:,:)
  integer, pointer :: a12(:,:,:,:,:,:,:,:,:,:,:,:)
  integer, pointer :: a13(:,:,:,:,:,:,:,:,:,:,:,:,:)
  integer, pointer :: a14(:,:,:,:,:,:,:,:,:,:,:,:,:,:)
  integer, pointer :: a15(:,:,:,:,:,:,:,:,:,:,:,:,:,:,:)
  integer :: got(4), k

  nullify (a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15)
  call davit_alloc(a0)
  call davit_fill(a0, 5)
  call davit_copy(k, a0)
  call expect(k == 5, 'rank 0')
  call davit_free(a0)
  call expect(.not. associated(a0), 'rank 0 is nullified')

#define TRY(a, r) \
  call davit_alloc(a, upper(r), lower(r)); call check(r, lbound(a), ubound(a))
#define COPY(a, r) \
  call davit_copy(a, [1, 2, 3, r]); call davit_copy(got, a); call arrived(r); call davit_free(a)

  TRY(a1, 1)
  COPY(a1, 1)
  TRY(a2, 2)
  COPY(a2, 2)
  TRY(a3, 3)
  COPY(a3, 3)
  TRY(a4, 4)
  COPY(a4, 4)
  TRY(a5, 5)
  COPY(a5, 5)
  TRY(a6, 6)
  COPY(a6, 6)
  TRY(a7, 7)
  COPY(a7, 7)
  TRY(a8, 8)
  COPY(a8, 8)
  TRY(a9, 9)
  COPY(a9, 9)
  TRY(a10, 10)
  COPY(a10, 10)
  TRY(a11, 11)
  COPY(a11, 11)
  TRY(a12, 12)
  COPY(a12, 12)
  TRY(a13, 13)
  COPY(a13, 13)
  TRY(a14, 14)
  COPY(a14, 14)
  TRY(a15, 15)
  COPY(a15, 15)
  call conclude()

contains

  function lower(rank)
    integer, intent(in) :: rank
    integer :: lower(rank)

    lower = [(k - 2, k = 1, rank)]
  end function lower

  function upper(rank)
    integer, intent(in) :: rank
    integer :: upper(rank)

    upper = lower(rank)
    upper(1) = upper(1) + 1
    upper(rank) = upper(rank) + merge(2, 1, rank == 1)
  end function upper

  subroutine check(rank, lbounds, ubounds)
    integer, intent(in) :: rank, lbounds(:), ubounds(:)

    write (why, '(a,i0)') 'bounds of rank ', rank
    call expect(all(lbounds == lower(rank)) .and. all(ubounds == upper(rank)), trim(why))
  end subroutine check

  subroutine arrived(rank)
    integer, intent(in) :: rank

    write (why, '(a,i0)') 'values of rank ', rank
    call expect(all(got == [1, 2, 3, rank]), trim(why))
  end subroutine arrived

end program ranks
