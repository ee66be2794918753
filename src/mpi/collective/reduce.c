/* Reductions that are too large for a ballot. */
#include "core/trace.h"
#include "mpi/collective/tree.h"

static davit_status reduce_on_host(dvt_call *call)
{
    const dvt_terms *terms = &call->ballot.terms;
    char *dst = NULL;
    char *src = NULL;

    DVT_TRY(dvt_call_stage(&dst, &src, call));
    DVT_TRY(dvt_reduce_by_mpi(dst, src, terms, call->comm));
    dvt_combine_alone(dst, terms, call->comm);
    return dvt_cargo_deliver(&call->dst, &call->order);
}

davit_status dvt_call_reduce(dvt_call *call)
{
    const bool on_devices =
        call->ballot.needs & DVT_NEEDS_DEVICE && call->ballot.largest >= DVT_ENGINE_BYTES;

    DVT_LOG(MPI, "a reduction: %zu bytes, %s", dvt_cargo_bytes(&call->src),
            on_devices ? "on the devices" : "by MPI on the host");
    return on_devices ? dvt_tree_run(call, DAVIT_SUCCESS, false) : reduce_on_host(call);
}
