! Davit: GPU memory, copies and kernels. The contracts are those of davit.h.
module davit
  use davit_constants_m
  use davit_copies_m
  use davit_devices_m
  use davit_events_m
  use davit_fills_m
  use davit_graphs_m
  use davit_handles_m
  use davit_indexed_i4_m
  use davit_indexed_i8_m
  use davit_interop_m
  use davit_launches_m
  use davit_memory_m
  use davit_mirrors_m
  use davit_modules_m
  use davit_pointers_m
  use davit_reductions_m
  use davit_runtime_m
  use davit_streams_m
  use davit_symbols_m
  use davit_textures_m
  use davit_traces_m
  use davit_views_m
  implicit none (type, external)
  public
end module davit
