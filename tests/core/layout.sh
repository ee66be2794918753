#!/bin/sh
# The public structs can grow, or else keep their size. A field that a later version put into the
# padding at a struct's end would be misread from an older caller, whose sizeof is the same.
# shellcheck disable=SC2086 # compilers and flags hold several words
set -eu
compile=$CC
[ -n "$MPI_MISSING" ] || [ -z "$MPICC" ] || compile="$MPICC -DWITH_MPI"

$compile -x c -std=c11 -fsyntax-only -I"${top_srcdir:?}/src/include" - <<'END'
#define CAN_GROW(type, last)                                                        \
    _Static_assert(offsetof(type, size) == 0 &&                                     \
                       offsetof(type, last) + sizeof((type *)0)->last == sizeof(type), \
                   #type " must begin with size, and end with " #last " and no padding")
#define KEEPS(type, bytes) _Static_assert(sizeof(type) == (bytes), #type " must not change")

#include <davit.h>
CAN_GROW(davit_alloc_options, reserved);
CAN_GROW(davit_counter_info, bytes);
CAN_GROW(davit_device_info, bus_id);
CAN_GROW(davit_event_options, reserved);
CAN_GROW(davit_grid, shared_bytes);
CAN_GROW(davit_module_options, reserved);
CAN_GROW(davit_peer_info, reserved);
CAN_GROW(davit_pointer_info, bytes);
CAN_GROW(davit_pool_info, slabs);
CAN_GROW(davit_stream_options, reserved);
CAN_GROW(davit_symbol_info, bytes);
CAN_GROW(davit_texture_info, reserved);
CAN_GROW(davit_texture_options, reserved);
KEEPS(davit_arg, 16);
KEEPS(davit_ipc_handle, 128);
KEEPS(davit_range, 56);
KEEPS(davit_texture_data, 48);
KEEPS(davit_view, 264);

#ifdef WITH_MPI
#include <davit_mpi.h>
CAN_GROW(davit_comm_options, reserved);
CAN_GROW(davit_gs_options, owned);
CAN_GROW(davit_halo_exchange_options, field_axes);
CAN_GROW(davit_halo_grid, block_count);
CAN_GROW(davit_halo_options, reserved);
CAN_GROW(davit_message_info, reserved);
CAN_GROW(davit_migration_options, reserved);
CAN_GROW(davit_transport_info, reserved_too);
CAN_GROW(davit_transpose_options, to_axes);
KEEPS(davit_box, 48);
KEEPS(davit_gs_lists, 272);
KEEPS(davit_halo_field, 128);
KEEPS(davit_halo_seam, 128);
#endif
END
