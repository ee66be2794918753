! The copies that take the position of an element, in 4 or 8 bytes. Each width has procedures of its
! own, since gfortran 16 cannot pass `k + 1` to an argument that takes any type.

module davit_indexed_i4_m
#define INDEX_TYPE integer(c_int32_t), intent(in), optional
#define SUFFIX "i4"
#include "fortran/indexed.inc"
end module davit_indexed_i4_m

module davit_indexed_i8_m
#define INDEX_TYPE integer(c_int64_t), intent(in)
#define SUFFIX "i8"
#include "fortran/indexed.inc"
end module davit_indexed_i8_m
