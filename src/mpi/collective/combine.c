/* Combining on the host, by the rules of the kernels. */
#include "mpi/collective/combine.h"
#include "backend/host/move_access.h"

/* Which NaN arithmetic gives depends on the order of its operands. */
DVT_INLINE dvt_bits one_nan(dvt_bits x, int wide)
{
    if (dvt_is_integer(wide))
        return x;
    return dvt_bits_of(dvt_result_bits(dvt_as_double(x.lo)), dvt_result_bits(dvt_as_double(x.hi)));
}

DVT_INLINE void combine_as(char *total, const char *other, int64_t count, int type, int op)
{
    const size_t size = (size_t)dvt_number_size(type);
    const int wide = dvt_total_type(type, op);

    for (size_t at = 0; at < (size_t)count * size; at += size) {
        const dvt_bits a = dvt_host_load(other + at, size);
        const dvt_bits b = dvt_host_load(total + at, size);
        const dvt_bits both = dvt_combine(dvt_number_term(a, a, type, op, false),
                                          dvt_number_term(b, b, type, op, false), op, wide);

        dvt_host_store(total + at, dvt_convert(one_nan(both, wide), type, wide), size);
    }
}

/* The common cases get loops of their own, by inlining the general one with constants. */
void dvt_combine_into(void *total, const void *other, int64_t count, int type, int op)
{
    if (type == DAVIT_TYPE_DOUBLE && op == DAVIT_OP_SUM)
        combine_as(total, other, count, DAVIT_TYPE_DOUBLE, DAVIT_OP_SUM);
    else if (type == DAVIT_TYPE_FLOAT && op == DAVIT_OP_SUM)
        combine_as(total, other, count, DAVIT_TYPE_FLOAT, DAVIT_OP_SUM);
    else if (type == DAVIT_TYPE_DOUBLE)
        combine_as(total, other, count, DAVIT_TYPE_DOUBLE, op);
    else
        combine_as(total, other, count, type, op);
}
