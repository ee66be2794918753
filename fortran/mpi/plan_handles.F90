! The handles of gather-scatter and transpose plans.

module davit_gs_handle_m
#define HANDLE davit_gs
#include "fortran/handle.inc"
#undef HANDLE
end module davit_gs_handle_m

module davit_transpose_handle_m
#define HANDLE davit_transpose
#include "fortran/handle.inc"
#undef HANDLE
end module davit_transpose_handle_m
