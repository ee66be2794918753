! The handles of module davit.

module davit_stream_handle_m
#define HANDLE davit_stream
#include "fortran/handle.inc"
#undef HANDLE
end module davit_stream_handle_m

module davit_event_handle_m
#define HANDLE davit_event
#include "fortran/handle.inc"
#undef HANDLE
end module davit_event_handle_m

module davit_timer_handle_m
#define HANDLE davit_timer
#include "fortran/handle.inc"
#undef HANDLE
end module davit_timer_handle_m

module davit_graph_handle_m
#define HANDLE davit_graph
#include "fortran/handle.inc"
#undef HANDLE
end module davit_graph_handle_m

module davit_module_handle_m
#define HANDLE davit_module
#include "fortran/handle.inc"
#undef HANDLE
end module davit_module_handle_m

module davit_kernel_handle_m
#define HANDLE davit_kernel
#include "fortran/handle.inc"
#undef HANDLE
end module davit_kernel_handle_m

module davit_symbol_handle_m
#define HANDLE davit_symbol
#include "fortran/handle.inc"
#undef HANDLE
end module davit_symbol_handle_m

module davit_texture_handle_m
#define HANDLE davit_texture
#include "fortran/handle.inc"
#undef HANDLE
end module davit_texture_handle_m

module davit_handles_m
  use davit_stream_handle_m
  use davit_event_handle_m
  use davit_timer_handle_m
  use davit_graph_handle_m
  use davit_module_handle_m
  use davit_kernel_handle_m
  use davit_symbol_handle_m
  use davit_texture_handle_m
  implicit none (type, external)
  public
end module davit_handles_m
