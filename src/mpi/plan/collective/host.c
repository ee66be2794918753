/* The route through MPI's own collectives, on host memory. */
#include "mpi/plan/collective/collective.h"
#include "mpi/plan/collective/combine.h"
#include <limits.h>
#include <string.h>

/* Staging. */

/* Where MPI_IN_PLACE expects this rank's own data, if `packed` holds dst. NULL if it has none. */
static char *own_place(const dvt_call *call, char *packed)
{
    const dvt_kind kind = call->terms.kind;

    if (kind == DVT_REDUCE && call->terms.root != 0)
        return NULL; /* MPICH 4.0 would read from the address MPI_IN_PLACE */
    if (!packed || dvt_kind_reduces(kind))
        return packed;
    if (kind != DVT_GATHER && kind != DVT_ALLGATHER)
        return NULL;
    return packed + call->dst.blocks[call->comm->rank].at * call->terms.element_size;
}

static bool is_in_place(const dvt_call *call)
{
    const char *place = own_place(call, dvt_payload_packed(&call->dst));

    return place && place == dvt_payload_packed(&call->src);
}

/* MPI must not read what it also writes, unless it is told to work in place. */
static bool needs_staging(const dvt_call *call, const dvt_payload *payload)
{
    if (!dvt_payload_packed(payload))
        return dvt_payload_bytes(payload) > 0;
    return !payload->written && dvt_payloads_overlap(payload, &call->dst) && !is_in_place(call);
}

static uint32_t needs_of(const dvt_call *call, const dvt_payload *payload)
{
    return (dvt_payload_on_device(payload) ? DVT_NEEDS_DEVICE : 0U) |
           (needs_staging(call, payload) ? DVT_NEEDS_STAGING : 0U) |
           (dvt_payload_bytes(payload) > INT_MAX ? DVT_NEEDS_64_BITS : 0U);
}

uint8_t dvt_call_needs(const dvt_call *call)
{
    return (uint8_t)(needs_of(call, &call->dst) | needs_of(call, &call->src) |
                     (is_in_place(call) ? DVT_NEEDS_IN_PLACE : 0U));
}

static davit_status stage(char **packed, const dvt_call *call, dvt_payload *payload)
{
    if (call->agreement.flags & DVT_NEEDS_STAGING && needs_staging(call, payload))
        DVT_TRY(dvt_payload_stage(
            payload, dvt_payload_on_device(payload) ? DAVIT_MEMORY_PINNED : DAVIT_MEMORY_HOST,
            davit__stream_device(call->order.stream), &call->order));
    *packed = payload->buffer.data ? payload->buffer.data : dvt_payload_packed(payload);
    return DAVIT_SUCCESS;
}

/* Provides host memory with the packed blocks of each payload, or NULL for an empty one. `src` may
 * become MPI_IN_PLACE. */
static davit_status stage_both(char **dst, char **src, dvt_call *call)
{
    const uint32_t needs = call->agreement.flags;
    davit_status status = stage(dst, call, &call->dst);

    if (status == DAVIT_SUCCESS)
        status = stage(src, call, &call->src);
    DVT_TRY(needs & DVT_NEEDS_STAGING
                ? dvt_agree_in(call->comm, "a collective call", status, NULL, 0)
                : status);

    /* MPI takes MPI_IN_PLACE from all ranks that receive, or from none. */
    char *place = needs & DVT_NEEDS_IN_PLACE ? own_place(call, *dst) : NULL;
    if (place && *src && *src != place)
        memcpy(place, *src, dvt_payload_bytes(&call->src));
    if (place)
        *src = MPI_IN_PLACE;
    return DAVIT_SUCCESS;
}

/* Reductions. */

void dvt_combine_alone(void *total, const dvt_call *call)
{
    const dvt_comm *comm = call->comm;
    const dvt_kind kind = call->terms.kind;
    const bool alone = dvt_kind_scans(kind) ? comm->rank == (kind == DVT_EXSCAN) : comm->size == 1;

    if (kind == DVT_EXSCAN && comm->rank == 0)
        dvt_combine_nothing(total, (size_t)call->agreement.largest,
                            (int)dvt_combined_type(&call->terms), (int)call->terms.op);
    else if (alone && call->terms.op == DAVIT_OP_MAX_ABS)
        dvt_combine_bytes(total, total, (size_t)call->agreement.largest, (int)call->terms.type,
                          DAVIT_OP_MAX_ABS);
}

static MPI_Datatype mpi_type_of(int type)
{
    const MPI_Datatype types[] = {
        MPI_BYTE,    MPI_INT8_T,          MPI_INT16_T,         MPI_INT32_T,  MPI_INT64_T,
        MPI_UINT8_T, MPI_UINT16_T,        MPI_UINT32_T,        MPI_UINT64_T, MPI_FLOAT,
        MPI_DOUBLE,  MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};

    return types[type];
}

static void combine(void *total, const void *other, int count, MPI_Datatype mpi_type, int op)
{
    int type = DAVIT_TYPE_INT8;
    int size = 0;

    while (type < DAVIT_TYPE_COMPLEX_DOUBLE && mpi_type_of(type) != mpi_type)
        type++;
    MPI_Type_size(mpi_type, &size);
    dvt_combine_bytes(total, other, (size_t)count * (size_t)size, type, op);
}

#define MPI_OPERATION(name, op)                                                \
    static void name(void *other, void *total, int *count, MPI_Datatype *type) \
    {                                                                          \
        combine(total, other, *count, *type, op);                              \
    }
// NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature
MPI_OPERATION(sum, DAVIT_OP_SUM)
MPI_OPERATION(product, DAVIT_OP_PRODUCT)
MPI_OPERATION(minimum, DAVIT_OP_MIN)
MPI_OPERATION(maximum, DAVIT_OP_MAX)
MPI_OPERATION(magnitude, DAVIT_OP_MAX_ABS)
MPI_OPERATION(minloc, DAVIT_OP_MINLOC)
MPI_OPERATION(maxloc, DAVIT_OP_MAXLOC)
MPI_OPERATION(exact_sum, DAVIT_OP_EXACT_SUM)
// NOLINTEND(readability-non-const-parameter)

MPI_User_function *const dvt_operations[] = {
    sum,     product, minimum, maximum, magnitude, dvt_combine_copies,
    minimum, maximum, minloc,  maxloc,  exact_sum};

static davit_status reduce_portion(void *to, const void *from, int count, MPI_Datatype type,
                                   const dvt_call *call)
{
    MPI_Op op = dvt_collectives_of(call->comm)->ops[call->terms.op];
    MPI_Comm mpi = call->comm->mpi;

    switch (call->terms.kind) {
    case DVT_REDUCE:
        return DVT_MPI(MPI_Reduce, from, to, count, type, op, call->terms.root, mpi);
    case DVT_SCAN:
        return DVT_MPI(MPI_Scan, from, to, count, type, op, mpi);
    case DVT_EXSCAN:
        return DVT_MPI(MPI_Exscan, from, to, count, type, op, mpi);
    default:
        return DVT_MPI(MPI_Allreduce, from, to, count, type, op, mpi);
    }
}

/* `src` may be MPI_IN_PLACE, and `dst` NULL where the result does not go. */
static davit_status reduce(char *dst, const char *src, const dvt_call *call)
{
    const int64_t size = call->terms.element_size;
    const int64_t most = DVT_PORTION_BYTES / size;
    const bool records = dvt_record_size(call->terms.op) > 0;
    MPI_Datatype type = mpi_type_of((int)call->terms.type);
    davit_status status = DAVIT_SUCCESS;

    if (records) { /* which MPI must not cut */
        DVT_TRY(DVT_MPI(MPI_Type_contiguous, (int)size, MPI_BYTE, &type));
        status = DVT_MPI(MPI_Type_commit, &type);
    }
    for (int64_t at = 0; at < call->terms.count && status == DAVIT_SUCCESS; at += most)
        status = reduce_portion(dst ? dst + at * size : NULL,
                                src == MPI_IN_PLACE ? src : src + at * size,
                                (int)dvt_fewer(call->terms.count - at, most), type, call);
    if (records)
        MPI_Type_free(&type);
    if (status == DAVIT_SUCCESS)
        dvt_combine_alone(dst, call);
    return status;
}

/* The other calls. */

static davit_status broadcast(char *data, const dvt_terms *terms, const dvt_comm *comm)
{
    const int64_t bytes = terms->count * terms->element_size;

    for (int64_t at = 0; at < bytes; at += DVT_PORTION_BYTES)
        DVT_TRY(DVT_MPI(MPI_Bcast, data + at, (int)dvt_fewer(bytes - at, DVT_PORTION_BYTES),
                        MPI_BYTE, terms->root, comm->mpi));
    return DAVIT_SUCCESS;
}

/* A payload as MPI takes it, in bytes. */
typedef struct mpi_payload {
    void *data;
    int bytes; /* of a payload with one block */
    const int *counts, *displacements;
} mpi_payload;

static mpi_payload describe(dvt_payload *payload, void *packed)
{
    const int64_t size = (int64_t)payload->view.element_size;
    int *lists = payload->mpi_lists;

    for (int peer = 0; lists && peer < payload->block_count; peer++) {
        lists[peer] = (int)(payload->blocks[peer].count * size);
        lists[payload->block_count + peer] = (int)(payload->blocks[peer].at * size);
    }
    /* An MPI may refuse two equal addresses, even of empty buffers. */
    return (mpi_payload){packed ? packed : payload, (int)dvt_payload_bytes(payload), lists,
                         lists ? lists + payload->block_count : NULL};
}

static davit_status move_even(const mpi_payload *dst, const mpi_payload *src,
                              const dvt_terms *terms, MPI_Comm mpi)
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

static davit_status move_varied(const mpi_payload *dst, const mpi_payload *src,
                                const dvt_terms *terms, MPI_Comm mpi)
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
    const dvt_terms *terms = &call->terms;
    const mpi_payload src = describe(&call->src, from);
    mpi_payload dst = describe(&call->dst, to);

    if (terms->kind == DVT_SCATTER && !call->dst.block_count)
        dst.data = MPI_IN_PLACE;
    return (terms->varied ? move_varied : move_even)(&dst, &src, terms, call->comm->mpi);
}

davit_status dvt_call_by_mpi(dvt_call *call)
{
    char *dst = NULL;
    char *src = NULL;

    DVT_TRY(stage_both(&dst, &src, call));
    if (dvt_kind_reduces(call->terms.kind))
        DVT_TRY(reduce(dst, src, call));
    else if (call->terms.kind == DVT_BROADCAST)
        DVT_TRY(broadcast(src ? src : dst, &call->terms, call->comm));
    else
        DVT_TRY(move_blocks(call, dst, src));
    return dvt_payload_deliver(&call->dst, &call->order);
}
