! Davit under MPI: messages, collectives and halo exchanges. The contracts are those of davit_mpi.h.
module davit_mpi
  use davit_collectives_m
  use davit_comm_handle_m
  use davit_comms_m
  use davit_gs_handle_m
  use davit_gs_m
  use davit_halo_handle_m
  use davit_halos_m
  use davit_messages_m
  use davit_mpi_constants_m
  use davit_request_handle_m
  use davit_requests_m
  use davit_transpose_handle_m
  use davit_transposes_m
  implicit none (type, external)
  public
end module davit_mpi
