! Davit under MPI: all of module davit, with messages, collectives and exchange plans. The
! contracts are those of davit_mpi.h.
module davit_mpi
  use davit
  use davit_collectives_m
  use davit_comm_handle_m
  use davit_comms_m
  use davit_gs_handle_m
  use davit_gs_m
  use davit_halo_handle_m
  use davit_halos_m
  use davit_messages_m
  use davit_migration_handle_m
  use davit_migrations_m
  use davit_mpi_constants_m
  use davit_request_handle_m
  use davit_requests_m
  use davit_transports_m, only: davit_transport_info, davit_transport_name
  use davit_transpose_handle_m
  use davit_transposes_m
  implicit none (type, external)
  public
end module davit_mpi
