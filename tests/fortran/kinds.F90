! Pointers to every type and kind.
program kinds
  use support
  implicit none (type, external)

#define SAME ==
#define FIRST 3
#define SECOND -7
#define ELEMENT integer(int8)
#define TYPE_NAME "integer(int8)"
#include "tests/fortran/kind.inc"
#define ELEMENT integer(int16)
#define TYPE_NAME "integer(int16)"
#include "tests/fortran/kind.inc"
#define ELEMENT integer(int32)
#define TYPE_NAME "integer(int32)"
#include "tests/fortran/kind.inc"
#define ELEMENT integer(int64)
#define TYPE_NAME "integer(int64)"
#include "tests/fortran/kind.inc"
#define ELEMENT real(real32)
#define TYPE_NAME "real(real32)"
#include "tests/fortran/kind.inc"
#define ELEMENT real(real64)
#define TYPE_NAME "real(real64)"
#include "tests/fortran/kind.inc"
#define ELEMENT real(c_long_double)
#define TYPE_NAME "real(c_long_double)"
#include "tests/fortran/kind.inc"
#undef FIRST
#undef SECOND

#define FIRST (1, 2)
#define SECOND (1, -4)
#define ELEMENT complex(real32)
#define TYPE_NAME "complex(real32)"
#include "tests/fortran/kind.inc"
#define ELEMENT complex(real64)
#define TYPE_NAME "complex(real64)"
#include "tests/fortran/kind.inc"
#define ELEMENT complex(c_long_double_complex)
#define TYPE_NAME "complex(c_long_double_complex)"
#include "tests/fortran/kind.inc"
#undef FIRST
#undef SECOND
#undef SAME

#define SAME .eqv.
#define FIRST .true.
#define SECOND .false.
#define ELEMENT logical
#define TYPE_NAME "logical"
#include "tests/fortran/kind.inc"
#define ELEMENT logical(c_bool)
#define TYPE_NAME "logical(c_bool)"
#include "tests/fortran/kind.inc"
#define ELEMENT logical(2)
#define TYPE_NAME "logical(2)"
#include "tests/fortran/kind.inc"
#define ELEMENT logical(8)
#define TYPE_NAME "logical(8)"
#include "tests/fortran/kind.inc"

  call conclude()
end program kinds
