! The constants of davit.h. A test compares the two.
module davit_constants_m
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none (type, external)
  private

  integer(c_int), parameter, public :: DAVIT_VERSION_MAJOR = 0
  integer(c_int), parameter, public :: DAVIT_VERSION_MINOR = 2
  integer(c_int), parameter, public :: DAVIT_VERSION_PATCH = 1
  integer(c_int), parameter, public :: DAVIT_MAX_RANK = 15
  integer(c_int), parameter, public :: DAVIT_LOCATION_RANK = 7

  integer(c_int), parameter, public :: DAVIT_SUCCESS = 0
  integer(c_int), parameter, public :: DAVIT_ERROR_ARGUMENT = 1
  integer(c_int), parameter, public :: DAVIT_ERROR_HANDLE = 2
  integer(c_int), parameter, public :: DAVIT_ERROR_POINTER = 3
  integer(c_int), parameter, public :: DAVIT_ERROR_BOUNDS = 4
  integer(c_int), parameter, public :: DAVIT_ERROR_SHAPE = 5
  integer(c_int), parameter, public :: DAVIT_ERROR_TYPE = 6
  integer(c_int), parameter, public :: DAVIT_ERROR_OVERFLOW = 7
  integer(c_int), parameter, public :: DAVIT_ERROR_OUT_OF_MEMORY = 8
  integer(c_int), parameter, public :: DAVIT_ERROR_DEVICE = 9
  integer(c_int), parameter, public :: DAVIT_ERROR_SETTING = 10
  integer(c_int), parameter, public :: DAVIT_ERROR_BACKEND = 11
  integer(c_int), parameter, public :: DAVIT_ERROR_UNSUPPORTED = 12
  integer(c_int), parameter, public :: DAVIT_ERROR_STATE = 13
  integer(c_int), parameter, public :: DAVIT_ERROR_COMPILE = 14
  integer(c_int), parameter, public :: DAVIT_ERROR_NOT_FOUND = 15
  integer(c_int), parameter, public :: DAVIT_ERROR_RUNTIME = 16
  integer(c_int), parameter, public :: DAVIT_ERROR_SYSTEM = 17
  integer(c_int), parameter, public :: DAVIT_ERROR_MPI = 18
  integer(c_int), parameter, public :: DAVIT_ERROR_TRUNCATED = 19
  integer(c_int), parameter, public :: DAVIT_ERROR_MISMATCH = 20
  integer(c_int), parameter, public :: DAVIT_ERROR_REMOTE = 21

  integer(c_int), parameter, public :: DAVIT_MEMORY_DEVICE = 0
  integer(c_int), parameter, public :: DAVIT_MEMORY_PINNED = 1
  integer(c_int), parameter, public :: DAVIT_MEMORY_HOST = 2
  integer(c_int), parameter, public :: DAVIT_MEMORY_MANAGED = 3
  integer(c_int), parameter, public :: DAVIT_MEMORY_WRITE_COMBINED = 4

  integer(c_int), parameter, public :: DAVIT_TYPE_OPAQUE = 0
  integer(c_int), parameter, public :: DAVIT_TYPE_INT8 = 1
  integer(c_int), parameter, public :: DAVIT_TYPE_INT16 = 2
  integer(c_int), parameter, public :: DAVIT_TYPE_INT32 = 3
  integer(c_int), parameter, public :: DAVIT_TYPE_INT64 = 4
  integer(c_int), parameter, public :: DAVIT_TYPE_UINT8 = 5
  integer(c_int), parameter, public :: DAVIT_TYPE_UINT16 = 6
  integer(c_int), parameter, public :: DAVIT_TYPE_UINT32 = 7
  integer(c_int), parameter, public :: DAVIT_TYPE_UINT64 = 8
  integer(c_int), parameter, public :: DAVIT_TYPE_FLOAT = 9
  integer(c_int), parameter, public :: DAVIT_TYPE_DOUBLE = 10
  integer(c_int), parameter, public :: DAVIT_TYPE_COMPLEX_FLOAT = 11
  integer(c_int), parameter, public :: DAVIT_TYPE_COMPLEX_DOUBLE = 12

  integer(c_int), parameter, public :: DAVIT_OP_SUM = 0
  integer(c_int), parameter, public :: DAVIT_OP_PRODUCT = 1
  integer(c_int), parameter, public :: DAVIT_OP_MIN = 2
  integer(c_int), parameter, public :: DAVIT_OP_MAX = 3
  integer(c_int), parameter, public :: DAVIT_OP_MAX_ABS = 4
  integer(c_int), parameter, public :: DAVIT_OP_REPLACE = 5
  integer(c_int), parameter, public :: DAVIT_OP_AND = 6
  integer(c_int), parameter, public :: DAVIT_OP_OR = 7
  integer(c_int), parameter, public :: DAVIT_OP_MINLOC = 8
  integer(c_int), parameter, public :: DAVIT_OP_MAXLOC = 9
  integer(c_int), parameter, public :: DAVIT_OP_EXACT_SUM = 10

  integer(c_int), parameter, public :: DAVIT_ADDRESS_CLAMP = 0
  integer(c_int), parameter, public :: DAVIT_ADDRESS_WRAP = 1
  integer(c_int), parameter, public :: DAVIT_ADDRESS_MIRROR = 2
  integer(c_int), parameter, public :: DAVIT_ADDRESS_BORDER = 3

  integer(c_int), parameter, public :: DAVIT_FILTER_NEAREST = 0
  integer(c_int), parameter, public :: DAVIT_FILTER_LINEAR = 1

  integer(c_int), parameter, public :: DAVIT_DIRECTION_HOST_TO_HOST = 0
  integer(c_int), parameter, public :: DAVIT_DIRECTION_HOST_TO_DEVICE = 1
  integer(c_int), parameter, public :: DAVIT_DIRECTION_DEVICE_TO_HOST = 2
  integer(c_int), parameter, public :: DAVIT_DIRECTION_DEVICE_TO_DEVICE = 3
  integer(c_int), parameter, public :: DAVIT_DIRECTION_PEER = 4
end module davit_constants_m
