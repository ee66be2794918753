#include "davit_comm.h"

#include "mpi/private.h" /* for the looped communicator only */

davit_comm bench_comm;
static struct comm_kind made;

void bench_comm_create(MPI_Comm mpi_comm, struct comm_kind kind)
{
    const davit_comm_options how = {.size = sizeof how, .queued = kind.queued};
    made = kind;
    if (kind.transport != DAVIT_TRANSPORT_NONE)
        TRY(davit_setting_set("TRANSPORT", davit_transport_name(kind.transport)));
    if (kind.looped)
        TRY(davit__comm_create_looped(&bench_comm, mpi_comm, &how));
    else
        TRY(davit_comm_create_with(&bench_comm, mpi_comm, &how));
    if (kind.transport != DAVIT_TRANSPORT_NONE)
        TRY(davit_setting_set("TRANSPORT", NULL));
}

void bench_comm_destroy(const davit_transport_info *way)
{
    const char *name = davit_transport_name(way->transport);
    if (made.transport != DAVIT_TRANSPORT_NONE && way->transport != made.transport)
        fail("asked for the %s transport and got %s", davit_transport_name(made.transport), name);
    if (made.looped && way->transport == DAVIT_TRANSPORT_LOCAL)
        fail("the data was not looped back");
    if (way->transport != DAVIT_TRANSPORT_NONE)
        note("%s transport", name);
    if (made.queued && !way->queued)
        note("not queued (%s)", way->obstacle);
    TRY(davit_comm_destroy(bench_comm));
}
