/* Broadcasts, gathers, scatters and all-to-alls. */
#include "core/trace.h"
#include "mpi/collective/collective.h"

/* The engine links every pair of ranks. Across nodes and beyond this many, only an all-to-all has
 * data for enough of them. */
enum { MOST_LINKED_RANKS = 64 };

static bool engine_pays(const dvt_ballot *ballot, const dvt_comm *comm)
{
    const int kind = ballot->terms.kind;

    if (ballot->needs & DVT_NEEDS_64_BITS && kind != DVT_BROADCAST)
        return true;
    if (!(ballot->needs & DVT_NEEDS_DEVICE) || ballot->largest < DVT_ENGINE_BYTES)
        return false;
    if (comm->node_size == comm->size || kind == DVT_ALLTOALL)
        return true;
    /* The root of a broadcast would put a copy for each rank on the network. */
    return kind != DVT_BROADCAST && comm->size <= MOST_LINKED_RANKS;
}

static davit_status broadcast(char *data, const dvt_terms *terms, const dvt_comm *comm)
{
    const int64_t bytes = terms->count * terms->element_size;

    for (int64_t at = 0; at < bytes; at += DVT_PORTION_BYTES)
        DVT_TRY(DVT_MPI(MPI_Bcast, data + at, (int)dvt_fewer(bytes - at, DVT_PORTION_BYTES),
                        MPI_BYTE, terms->root, comm->mpi));
    return DAVIT_SUCCESS;
}

/* A cargo as MPI takes it, in bytes. */
typedef struct mpi_cargo {
    void *data;
    int bytes; /* of a cargo with one block */
    const int *counts, *displacements;
} mpi_cargo;

static mpi_cargo describe(dvt_cargo *cargo, void *packed)
{
    const int64_t size = (int64_t)cargo->view.element_size;
    int *lists = cargo->mpi_lists;

    for (int peer = 0; lists && peer < cargo->block_count; peer++) {
        lists[peer] = (int)(cargo->blocks[peer].count * size);
        lists[cargo->block_count + peer] = (int)(cargo->blocks[peer].at * size);
    }
    /* An MPI may refuse two equal addresses, even of empty buffers. */
    return (mpi_cargo){packed ? packed : cargo, (int)dvt_cargo_bytes(cargo), lists,
                       lists ? lists + cargo->block_count : NULL};
}

static davit_status move_even(const mpi_cargo *dst, const mpi_cargo *src, const dvt_terms *terms,
                              MPI_Comm mpi)
{
    const int bytes = (int)(terms->count * terms->element_size);

    switch (terms->kind) {
    case DVT_GATHER:
        return DVT_MPI(MPI_Gather, src->data, bytes, MPI_BYTE, dst->data, bytes, MPI_BYTE,
                       terms->root, mpi);
    case DVT_SCATTER:
        return DVT_MPI(MPI_Scatter, src->data, bytes, MPI_BYTE, dst->data, bytes, MPI_BYTE,
                       terms->root, mpi);
    case DVT_ALLGATHER:
        return DVT_MPI(MPI_Allgather, src->data, bytes, MPI_BYTE, dst->data, bytes, MPI_BYTE, mpi);
    default:
        return DVT_MPI(MPI_Alltoall, src->data, bytes, MPI_BYTE, dst->data, bytes, MPI_BYTE, mpi);
    }
}

static davit_status move_varied(const mpi_cargo *dst, const mpi_cargo *src, const dvt_terms *terms,
                                MPI_Comm mpi)
{
    switch (terms->kind) {
    case DVT_GATHER:
        return DVT_MPI(MPI_Gatherv, src->data, src->bytes, MPI_BYTE, dst->data, dst->counts,
                       dst->displacements, MPI_BYTE, terms->root, mpi);
    case DVT_SCATTER:
        return DVT_MPI(MPI_Scatterv, src->data, src->counts, src->displacements, MPI_BYTE,
                       dst->data, dst->bytes, MPI_BYTE, terms->root, mpi);
    case DVT_ALLGATHER:
        return DVT_MPI(MPI_Allgatherv, src->data, src->bytes, MPI_BYTE, dst->data, dst->counts,
                       dst->displacements, MPI_BYTE, mpi);
    default:
        return DVT_MPI(MPI_Alltoallv, src->data, src->counts, src->displacements, MPI_BYTE,
                       dst->data, dst->counts, dst->displacements, MPI_BYTE, mpi);
    }
}

static davit_status move_blocks(dvt_call *call, char *to, char *from)
{
    const dvt_terms *terms = &call->ballot.terms;
    const mpi_cargo src = describe(&call->src, from);
    mpi_cargo dst = describe(&call->dst, to);

    if (terms->kind == DVT_SCATTER && !call->dst.block_count)
        dst.data = MPI_IN_PLACE;
    return (terms->varied ? move_varied : move_even)(&dst, &src, terms, call->comm->mpi);
}

static davit_status move_by_mpi(dvt_call *call)
{
    const dvt_terms *terms = &call->ballot.terms;
    char *dst = NULL;
    char *src = NULL;

    DVT_TRY(dvt_call_stage(&dst, &src, call));
    DVT_TRY(terms->kind == DVT_BROADCAST ? broadcast(src ? src : dst, terms, call->comm)
                                         : move_blocks(call, dst, src));
    return dvt_cargo_deliver(&call->dst, &call->order);
}

davit_status dvt_call_move(dvt_call *call)
{
    const bool by_engine = engine_pays(&call->ballot, call->comm);
    dvt_group group;

    DVT_LOG(MPI, "a collective call: %zu bytes out and %zu in, by %s", dvt_cargo_bytes(&call->src),
            dvt_cargo_bytes(&call->dst), by_engine ? "each rank's transport" : "MPI on the host");
    if (!by_engine)
        return move_by_mpi(call);
    DVT_TRY(dvt_group_find(&group, call->comm));
    return dvt_group_exchange(&group, &call->dst, &call->src, &call->order);
}
