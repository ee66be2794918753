/* Reductions over all ranks, through host buffers. */
#include "mpi/comm.h"

static davit_status check(int64_t *count, const davit_view *dst, const davit_view *src, davit_op op)
{
    int64_t given = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_NEED(dst);
    DVT_TRY(davit__view_check(count, &low, &high, dst, "dst"));
    DVT_TRY(davit__view_check(&given, &low, &high, src, "src"));
    if ((unsigned)op > DAVIT_OP_MAX_ABS)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "op is %d, which is no reduction", (int)op);
    if (dst->type == DAVIT_TYPE_OPAQUE ||
        (dst->type >= DAVIT_TYPE_COMPLEX_FLOAT && op > DAVIT_OP_PRODUCT))
        return davit__fail(DAVIT_ERROR_TYPE, "type %s does not take this op",
                           davit__type_name(dst->type));
    if (given != *count)
        return davit__fail(DAVIT_ERROR_SHAPE, "dst and src have different counts");
    return DAVIT_SUCCESS;
}

static davit_status combine(char *data, int64_t count, const davit_view *like, davit_op op,
                            const dvt_comm *comm)
{
    const MPI_Datatype types[] = {
        MPI_BYTE,    MPI_INT8_T,          MPI_INT16_T,         MPI_INT32_T,  MPI_INT64_T,
        MPI_UINT8_T, MPI_UINT16_T,        MPI_UINT32_T,        MPI_UINT64_T, MPI_FLOAT,
        MPI_DOUBLE,  MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    const int64_t most = 1 << 24;

    for (int64_t at = 0; at < count; at += most)
        DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, data + at * (int64_t)like->element_size,
                        (int)(count - at < most ? count - at : most), types[like->type], ops[op],
                        comm->mpi));
    return DAVIT_SUCCESS;
}

static davit_status allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                              davit_comm handle, davit_stream stream)
{
    dvt_comm *comm = NULL;
    davit_view line = {0};
    int64_t count = 0;
    char *data = NULL;

    DVT_TRY(dvt_comm_find(&comm, handle));
    davit_status status = check(&count, dst, src, op);
    if (status == DAVIT_SUCCESS && op == DAVIT_OP_MAX_ABS)
        status = davit__fail(DAVIT_ERROR_UNSUPPORTED, "op is DAVIT_OP_MAX_ABS");
    if (status == DAVIT_SUCCESS &&
        !(data = davit__heap_alloc((size_t)count + 1, dst->element_size)))
        status = DAVIT_ERROR_OUT_OF_MEMORY;
    if (status == DAVIT_SUCCESS)
        status = davit_view_init(&line, data, dst->type, 1, &count);
    if (status == DAVIT_SUCCESS)
        status = davit_copy(&line, src, stream);

    const dvt_term terms[] = {{"the count", count}, {"the type", line.type}, {"the op", op}};
    status = dvt_agree(comm, status, terms, 3);
    if (status == DAVIT_SUCCESS)
        status = combine(data, count, &line, op, comm);
    if (status == DAVIT_SUCCESS)
        status = davit_copy(dst, &line, stream);
    davit__heap_free(data);
    return status;
}

davit_status davit_allreduce(const davit_view *dst, const davit_view *src, davit_op op,
                             davit_comm comm, davit_stream stream)
{
    return DVT_CALL(allreduce(dst, src ? src : dst, op, comm, stream), "op=%d, comm=%p, stream=%p",
                    (int)op, (void *)comm, (void *)stream);
}

davit_status dvt_collectives_open(dvt_comm *comm);
davit_status dvt_collectives_open(dvt_comm *comm)
{
    (void)comm;
    return DAVIT_SUCCESS;
}

void dvt_collectives_advance(const dvt_comm *comm);
void dvt_collectives_advance(const dvt_comm *comm)
{
    (void)comm;
}
