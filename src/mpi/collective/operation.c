/* MPI's reductions. They get Davit's operations instead of their own, so that NaNs, signed zeros
 * and overflows mean what they mean on a device. */
#include "mpi/collective/collective.h"
#include "mpi/collective/combine.h"

void dvt_combine_alone(void *total, const dvt_terms *terms, const dvt_comm *comm)
{
    if (comm->size == 1 && terms->op == DAVIT_OP_MAX_ABS)
        dvt_combine_into(total, total, terms->count, (int)terms->type, terms->op);
}

static MPI_Datatype mpi_type_of(int type)
{
    const MPI_Datatype types[] = {
        MPI_BYTE,    MPI_INT8_T,          MPI_INT16_T,         MPI_INT32_T,  MPI_INT64_T,
        MPI_UINT8_T, MPI_UINT16_T,        MPI_UINT32_T,        MPI_UINT64_T, MPI_FLOAT,
        MPI_DOUBLE,  MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};

    return types[type];
}

static int type_of(MPI_Datatype mpi_type)
{
    int type = DAVIT_TYPE_INT8;

    while (type < DAVIT_TYPE_COMPLEX_DOUBLE && mpi_type_of(type) != mpi_type)
        type++;
    return type;
}

#define MPI_OPERATION(name, op)                                                \
    static void name(void *other, void *total, int *count, MPI_Datatype *type) \
    {                                                                          \
        dvt_combine_into(total, other, *count, type_of(*type), op);            \
    }
// NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature
MPI_OPERATION(sum, DAVIT_OP_SUM)
MPI_OPERATION(product, DAVIT_OP_PRODUCT)
MPI_OPERATION(minimum, DAVIT_OP_MIN)
MPI_OPERATION(maximum, DAVIT_OP_MAX)
MPI_OPERATION(magnitude, DAVIT_OP_MAX_ABS)
// NOLINTEND(readability-non-const-parameter)

davit_status dvt_ops_create(MPI_Op ops[DVT_REDUCTIONS])
{
    MPI_User_function *const functions[] = {sum, product, minimum, maximum, magnitude};

    for (int op = 0; op < DVT_REDUCTIONS; op++)
        DVT_TRY(DVT_MPI(MPI_Op_create, functions[op], true, &ops[op]));
    return DAVIT_SUCCESS;
}

int64_t dvt_portions(const dvt_terms *terms)
{
    return (terms->count * terms->element_size + DVT_PORTION_BYTES - 1) / DVT_PORTION_BYTES;
}

static int count_at(int64_t offset, const dvt_terms *terms)
{
    return (int)(dvt_fewer(terms->count * terms->element_size - offset, DVT_PORTION_BYTES) /
                 terms->element_size);
}

int dvt_portion_start(MPI_Request *request, char *data, int64_t portion, const dvt_terms *terms,
                      const dvt_comm *comm)
{
    const dvt_collectives *state = dvt_collectives_of(comm);
    const int64_t at = portion * DVT_PORTION_BYTES;

    return MPI_Iallreduce(MPI_IN_PLACE, data + at, count_at(at, terms),
                          mpi_type_of((int)terms->type), state->ops[terms->op], state->mpi,
                          request);
}

davit_status dvt_reduce_by_mpi(char *dst, const char *src, const dvt_terms *terms,
                               const dvt_comm *comm)
{
    MPI_Datatype type = mpi_type_of((int)terms->type);
    MPI_Op op = dvt_collectives_of(comm)->ops[terms->op];

    for (int64_t at = 0; at < terms->count * terms->element_size; at += DVT_PORTION_BYTES) {
        const void *from = src == MPI_IN_PLACE ? src : src + at;
        void *to = dst ? dst + at : NULL;
        const int count = count_at(at, terms);

        DVT_TRY(terms->kind == DVT_REDUCE
                    ? DVT_MPI(MPI_Reduce, from, to, count, type, op, terms->root, comm->mpi)
                    : DVT_MPI(MPI_Allreduce, from, to, count, type, op, comm->mpi));
    }
    return DAVIT_SUCCESS;
}
