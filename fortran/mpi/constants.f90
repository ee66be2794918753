! The constants of davit_mpi.h. A test compares the two.
module davit_mpi_constants_m
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none (type, external)
  private

  integer(c_int), parameter, public :: DAVIT_TRANSPORT_NONE = 0
  integer(c_int), parameter, public :: DAVIT_TRANSPORT_LOCAL = 1
  integer(c_int), parameter, public :: DAVIT_TRANSPORT_STAGED = 2
  integer(c_int), parameter, public :: DAVIT_TRANSPORT_IPC = 3
  integer(c_int), parameter, public :: DAVIT_TRANSPORT_AWARE = 4
  integer(c_int), parameter, public :: DAVIT_TRANSPORT_CCL = 5

  integer(c_int), parameter, public :: DAVIT_FLOW_FORWARD = 0
  integer(c_int), parameter, public :: DAVIT_FLOW_REVERSE = 1
  integer(c_int), parameter, public :: DAVIT_FLOW_BOTH = 2

  integer(c_int), parameter, public :: DAVIT_STAGGER_NONE = 0
  integer(c_int), parameter, public :: DAVIT_STAGGER_BOTH = 1
  integer(c_int), parameter, public :: DAVIT_STAGGER_LOWER = 2
  integer(c_int), parameter, public :: DAVIT_STAGGER_UPPER = 3

  integer(c_int), parameter, public :: DAVIT_WALL_KEEP = 0
  integer(c_int), parameter, public :: DAVIT_WALL_CONSTANT = 1
  integer(c_int), parameter, public :: DAVIT_WALL_COPY = 2
  integer(c_int), parameter, public :: DAVIT_WALL_EVEN = 3
  integer(c_int), parameter, public :: DAVIT_WALL_ODD = 4

  integer(c_int), parameter, public :: DAVIT_SPLIT_LONG_FIRST = 0
  integer(c_int), parameter, public :: DAVIT_SPLIT_LONG_LAST = 1
end module davit_mpi_constants_m
