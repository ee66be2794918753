/* What MPI's own collectives need of a call's cargoes, and the host memory that they get. */
#include "mpi/collective/collective.h"
#include <limits.h>
#include <string.h>

/* Where MPI_IN_PLACE expects this rank's own data, if `packed` holds dst. NULL if it has none. */
static char *own_place(const dvt_call *call, char *packed)
{
    const int kind = call->ballot.terms.kind;

    if (kind == DVT_REDUCE && call->ballot.terms.root != 0)
        return NULL; /* MPICH 4.0 would read from the address MPI_IN_PLACE */
    if (!packed || dvt_kind_reduces(kind))
        return packed;
    if (kind != DVT_GATHER && kind != DVT_ALLGATHER)
        return NULL;
    return packed + call->dst.blocks[call->comm->rank].at * call->ballot.terms.element_size;
}

static bool is_in_place(const dvt_call *call)
{
    const char *place = own_place(call, dvt_cargo_packed(&call->dst));

    return place && place == dvt_cargo_packed(&call->src);
}

/* MPI must not read what it also writes, unless it is told to work in place. */
static bool needs_staging(const dvt_call *call, const dvt_cargo *cargo)
{
    if (!dvt_cargo_packed(cargo))
        return dvt_cargo_bytes(cargo) > 0;
    return !cargo->written && dvt_cargoes_overlap(cargo, &call->dst) && !is_in_place(call);
}

static uint32_t needs_of(const dvt_call *call, const dvt_cargo *cargo)
{
    return (dvt_cargo_on_device(cargo) ? DVT_NEEDS_DEVICE : 0U) |
           (needs_staging(call, cargo) ? DVT_NEEDS_STAGING : 0U) |
           (dvt_cargo_bytes(cargo) > INT_MAX ? DVT_NEEDS_64_BITS : 0U);
}

uint32_t dvt_call_needs(const dvt_call *call)
{
    return needs_of(call, &call->dst) | needs_of(call, &call->src) |
           (is_in_place(call) ? DVT_NEEDS_IN_PLACE : 0U);
}

static davit_status stage(char **packed, const dvt_call *call, dvt_cargo *cargo)
{
    if (call->ballot.needs & DVT_NEEDS_STAGING && needs_staging(call, cargo))
        DVT_TRY(dvt_cargo_stage(
            cargo, dvt_cargo_on_device(cargo) ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST,
            davit__stream_device(call->order.stream), &call->order));
    *packed = cargo->buffer.data ? cargo->buffer.data : dvt_cargo_packed(cargo);
    return DAVIT_SUCCESS;
}

davit_status dvt_call_stage(char **dst, char **src, dvt_call *call)
{
    const uint32_t needs = call->ballot.needs;
    davit_status status = stage(dst, call, &call->dst);

    if (status == DAVIT_SUCCESS)
        status = stage(src, call, &call->src);
    DVT_TRY(needs & DVT_NEEDS_STAGING ? dvt_vote_on(call->comm, status) : status);

    /* MPI takes MPI_IN_PLACE from all ranks that receive, or from none. */
    char *place = needs & DVT_NEEDS_IN_PLACE ? own_place(call, *dst) : NULL;
    if (place && *src && *src != place)
        memcpy(place, *src, dvt_cargo_bytes(&call->src));
    if (place)
        *src = MPI_IN_PLACE;
    return DAVIT_SUCCESS;
}
