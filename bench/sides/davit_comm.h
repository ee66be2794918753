/* The communicator of Davit's side. One exists at a time. */
#ifndef BENCH_DAVIT_COMM_H
#define BENCH_DAVIT_COMM_H

#include "davit_side.h"

#include <davit_mpi.h>

struct comm_kind {
    davit_transport transport; /* DAVIT_TRANSPORT_NONE lets Davit choose */
    bool queued;
    bool looped; /* a lone rank reaches itself as it would a neighbour */
};

extern davit_comm bench_comm;

void bench_comm_create(MPI_Comm mpi_comm, struct comm_kind kind);

/* `way` is what the case's data took, asked afterwards in case a call fell back. It goes into the
 * note, and fails the task if it is not what the case is about. */
void bench_comm_destroy(const davit_transport_info *way);

#endif
