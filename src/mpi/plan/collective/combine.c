/* Combining on the host, by the rules of the kernels. */
#include "mpi/plan/collective/combine.h"
#include "backend/host/move_access.h"
#include "backend/host/move_record.h"

/* Which NaN arithmetic gives depends on the order of its operands. */
DVT_INLINE dvt_bits one_nan(dvt_bits x, int wide)
{
    if (dvt_is_integer(wide))
        return x;
    return dvt_bits_of(dvt_result_bits(dvt_as_double(x.lo)), dvt_result_bits(dvt_as_double(x.hi)));
}

static void combine_each(char *total, const char *other, int64_t count, int type, int op)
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

/* The same for numbers of 4 and 8 bytes, in vectors that every processor has. They are compared by
 * their bits, so that neither a NaN traps nor a subnormal number counts as zero. */

#define VECTOR_OF(type) type __attribute__((vector_size(16)))
typedef VECTOR_OF(uint64_t) vector;
typedef VECTOR_OF(uint32_t) halves;

DVT_INLINE bool is_long(int type)
{
    return dvt_number_size(type) == 8;
}

DVT_INLINE vector repeat(uint64_t if_long, uint32_t if_short, int type)
{
    const uint64_t word = is_long(type) ? if_long : (uint64_t)if_short << 32 | if_short;

    return (vector){word, word};
}

DVT_INLINE vector minus(vector a, vector b, int type)
{
    return is_long(type) ? a - b : (vector)((halves)a - (halves)b);
}

DVT_INLINE vector spread_sign(vector x, int type)
{
    return is_long(type) ? (vector)((VECTOR_OF(int64_t))x >> 63)
                         : (vector)((VECTOR_OF(int32_t))x >> 31);
}

DVT_INLINE vector choose(vector mask, vector set, vector clear)
{
    return clear ^ (mask & (set ^ clear));
}

DVT_INLINE vector magnitude(vector reals, int type)
{
    return reals & repeat(INT64_MAX, INT32_MAX, type);
}

DVT_INLINE vector negative_if_nan(vector reals, int type)
{
    return minus(repeat(DVT_INFINITY, 0x7f800000, type), magnitude(reals, type), type);
}

DVT_INLINE vector negative_if_less(vector a, vector b, int type)
{
    if (!dvt_is_integer(type))
        return a ^ (~(a ^ b) & minus(a, b, type));
    return choose(a ^ b, dvt_is_signed(type) ? a : b, minus(a, b, type));
}

#define ARITHMETIC(type, a, b, op)                                              \
    (vector)((op) == DAVIT_OP_SUM ? (VECTOR_OF(type))(a) + (VECTOR_OF(type))(b) \
                                  : (VECTOR_OF(type))(a) * (VECTOR_OF(type))(b))

/* A result that must be a NaN is any NaN. */
DVT_INLINE vector combine_vectors(vector a, vector b, int type, int op)
{
    const bool real = !dvt_is_integer(type);

    if (op == DAVIT_OP_SUM || op == DAVIT_OP_PRODUCT) {
        if (real)
            return is_long(type) ? ARITHMETIC(double, a, b, op) : ARITHMETIC(float, a, b, op);
        return is_long(type) ? ARITHMETIC(uint64_t, a, b, op) : ARITHMETIC(uint32_t, a, b, op);
    }
    if (op == DAVIT_OP_MAX_ABS) {
        a = magnitude(a, type);
        b = magnitude(b, type);
        return choose(spread_sign(minus(a, b, type), type), b, a); /* NaNs are the largest */
    }
    const vector less = spread_sign(negative_if_less(a, b, type), type);
    const vector kept = op == DAVIT_OP_MIN ? choose(less, a, b) : choose(less, b, a);
    return real ? kept | spread_sign(negative_if_nan(a, type) | negative_if_nan(b, type), type)
                : kept;
}

DVT_INLINE void combine_as(char *total, const char *other, int64_t count, int type, int op)
{
    const size_t size = (size_t)dvt_number_size(type);
    const int64_t rest = count % (int64_t)(sizeof(vector) / size);
    const size_t bytes = (size_t)(count - rest) * size;
    vector nans = {0};

    for (size_t at = 0; at < bytes; at += sizeof(vector)) {
        vector a;
        vector b;
        memcpy(&a, other + at, sizeof a);
        memcpy(&b, total + at, sizeof b);
        b = combine_vectors(a, b, type, op);
        memcpy(total + at, &b, sizeof b);
        if (!dvt_is_integer(type))
            nans |= negative_if_nan(b, type);
    }
    nans = spread_sign(nans, type);
    if (nans[0] | nans[1]) /* this leaves each number as it is, and makes all NaNs one */
        combine_each(total, total, count - rest, type, DAVIT_OP_MAX);
    if (rest > 0)
        combine_each(total + bytes, other + bytes, rest, type, op);
}

/* Each type and operation gets a loop of its own, by inlining the general one with constants. */
DVT_INLINE void combine_type(char *total, const char *other, int64_t count, int type, int op)
{
    if (op == DAVIT_OP_SUM)
        combine_as(total, other, count, type, DAVIT_OP_SUM);
    else if (op == DAVIT_OP_PRODUCT)
        combine_as(total, other, count, type, DAVIT_OP_PRODUCT);
    else if (op == DAVIT_OP_MIN)
        combine_as(total, other, count, type, DAVIT_OP_MIN);
    else if (op == DAVIT_OP_MAX)
        combine_as(total, other, count, type, DAVIT_OP_MAX);
    else if (!dvt_is_integer(type))
        combine_as(total, other, count, type, DAVIT_OP_MAX_ABS);
    else
        combine_each(total, other, count, type, op);
}

static void combine_records(char *total, const char *other, size_t bytes, int op)
{
    const size_t size = (size_t)dvt_record_size(op);

    for (size_t at = 0; at + size <= bytes; at += size) {
        dvt_total both;

        dvt_total_start(&both, op);
        dvt_total_add(&both, total + at, op);
        dvt_total_add(&both, other + at, op);
        dvt_total_store(total + at, &both, op);
    }
}

void dvt_combine_nothing(void *total, size_t bytes, int type, int op)
{
    const size_t size = (size_t)(dvt_record_size(op) ? dvt_record_size(op) : dvt_number_size(type));
    const dvt_bits number = dvt_convert(dvt_neutral(type, op), type, dvt_total_type(type, op));
    dvt_total record;

    dvt_total_start(&record, op);
    for (size_t at = 0; at < bytes; at += size)
        memcpy((char *)total + at, dvt_record_size(op) ? (const void *)&record : &number, size);
}

void dvt_combine_bytes(void *total, const void *other, size_t bytes, int type, int op)
{
    if (dvt_record_size(op)) {
        combine_records(total, other, bytes, op);
        return;
    }
    op = dvt_op_lowered(op);
    if (dvt_is_complex(type) && op == DAVIT_OP_SUM)
        type = type == DAVIT_TYPE_COMPLEX_FLOAT ? DAVIT_TYPE_FLOAT : DAVIT_TYPE_DOUBLE;

    const int64_t count = (int64_t)bytes / dvt_number_size(type);
    if (type == DAVIT_TYPE_DOUBLE)
        combine_type(total, other, count, DAVIT_TYPE_DOUBLE, op);
    else if (type == DAVIT_TYPE_FLOAT)
        combine_type(total, other, count, DAVIT_TYPE_FLOAT, op);
    else if (type == DAVIT_TYPE_INT32)
        combine_type(total, other, count, DAVIT_TYPE_INT32, op);
    else if (type == DAVIT_TYPE_INT64)
        combine_type(total, other, count, DAVIT_TYPE_INT64, op);
    else if (type == DAVIT_TYPE_UINT32)
        combine_type(total, other, count, DAVIT_TYPE_UINT32, op);
    else if (type == DAVIT_TYPE_UINT64)
        combine_type(total, other, count, DAVIT_TYPE_UINT64, op);
    else
        combine_each(total, other, count, type, op);
}
