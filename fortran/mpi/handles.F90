! The handles of module davit_mpi.

module davit_comm_handle_m
#define HANDLE davit_comm
#include "fortran/handle.inc"
#undef HANDLE
end module davit_comm_handle_m

module davit_request_handle_m
#define HANDLE davit_request
#include "fortran/handle.inc"
#undef HANDLE
end module davit_request_handle_m

module davit_halo_handle_m
#define HANDLE davit_halo
#include "fortran/handle.inc"
#undef HANDLE
end module davit_halo_handle_m

module davit_gs_handle_m
#define HANDLE davit_gs
#include "fortran/handle.inc"
#undef HANDLE
end module davit_gs_handle_m

module davit_migration_handle_m
#define HANDLE davit_migration
#include "fortran/handle.inc"
#undef HANDLE
end module davit_migration_handle_m

module davit_transpose_handle_m
#define HANDLE davit_transpose
#include "fortran/handle.inc"
#undef HANDLE
end module davit_transpose_handle_m
