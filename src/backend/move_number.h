/* What happens to one number: conversion, scaling, combining, and the meaning of an index.
 *
 * The CPU and the kernels compile this same text, which is why all back ends give the same bits.
 * Where hardware differs (NaNs, reals out of an integer's range), the result is spelled out.
 */
#ifndef DVT_BACKEND_MOVE_NUMBER_H
#define DVT_BACKEND_MOVE_NUMBER_H

#include "davit/copy.h"
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Davit needs a little-endian processor"
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define DVT_INLINE static __device__ __forceinline__
#else
#define DVT_INLINE static inline __attribute__((always_inline))
#endif

/* The bytes of a number or a unit, from the low end. Those beyond its size mean nothing. */
typedef struct dvt_bits {
    uint64_t lo, hi;
} dvt_bits;

#define DVT_SIGN_BIT UINT64_C(0x8000000000000000)
#define DVT_INFINITY UINT64_C(0x7ff0000000000000)
#define DVT_QUIET_NAN UINT64_C(0x7ff8000000000000)

DVT_INLINE dvt_bits dvt_bits_of(uint64_t lo, uint64_t hi)
{
    const dvt_bits bits = {lo, hi};
    return bits;
}

DVT_INLINE bool dvt_is_integer(int type)
{
    return type >= DAVIT_TYPE_INT8 && type <= DAVIT_TYPE_UINT64;
}

DVT_INLINE bool dvt_is_signed(int integer_type)
{
    return integer_type <= DAVIT_TYPE_INT64;
}

DVT_INLINE bool dvt_is_complex(int type)
{
    return type >= DAVIT_TYPE_COMPLEX_FLOAT;
}

DVT_INLINE bool dvt_is_single(int type)
{
    return type == DAVIT_TYPE_FLOAT || type == DAVIT_TYPE_COMPLEX_FLOAT;
}

DVT_INLINE int dvt_integer_size(int integer_type)
{
    return 1 << ((integer_type - DAVIT_TYPE_INT8) & 3);
}

DVT_INLINE int dvt_number_size(int type)
{
    if (dvt_is_integer(type))
        return dvt_integer_size(type);
    return (dvt_is_single(type) ? 4 : 8) * (dvt_is_complex(type) ? 2 : 1);
}

/* Reals and their bits. */

#define DVT_REINTERPRET(name, to, from)               \
    DVT_INLINE to name(from value)                    \
    {                                                 \
        to same;                                      \
        __builtin_memcpy(&same, &value, sizeof same); \
        return same;                                  \
    }
DVT_REINTERPRET(dvt_as_double, double, uint64_t)
DVT_REINTERPRET(dvt_as_float, float, uint32_t)
DVT_REINTERPRET(dvt_double_bits, uint64_t, double)
DVT_REINTERPRET(dvt_float_bits, uint32_t, float)

DVT_INLINE bool dvt_is_nan(uint64_t real)
{
    return (real & ~DVT_SIGN_BIT) > DVT_INFINITY;
}

/* The result of arithmetic, whose NaNs differ from one processor to the next. */
DVT_INLINE uint64_t dvt_result_bits(double result)
{
    const uint64_t bits = dvt_double_bits(result);
    return dvt_is_nan(bits) ? DVT_QUIET_NAN : bits;
}

/* In both directions a NaN becomes quiet, and keeps its sign and the top of its payload. */
DVT_INLINE uint64_t dvt_narrow(uint64_t real)
{
    const uint32_t nan =
        (uint32_t)(real >> 63 << 31) | 0x7fc00000U | ((uint32_t)(real >> 29) << 1 >> 1);
    return dvt_is_nan(real) ? nan : dvt_float_bits((float)dvt_as_double(real));
}

DVT_INLINE uint64_t dvt_widen(uint32_t real)
{
    const uint64_t nan = (uint64_t)(real >> 31) << 63 | DVT_QUIET_NAN | (uint64_t)real << 29;
    return real << 1 > 0xff000000U ? nan : dvt_double_bits((double)dvt_as_float(real));
}

/* Conversion. */

DVT_INLINE uint64_t dvt_extend(uint64_t bits, int integer_type)
{
    const int spare = 64 - 8 * dvt_integer_size(integer_type);
    return dvt_is_signed(integer_type) ? (uint64_t)((int64_t)(bits << spare) >> spare)
                                       : bits << spare >> spare;
}

DVT_INLINE uint64_t dvt_integer_max(int integer_type)
{
    return UINT64_MAX >> (64 - 8 * dvt_integer_size(integer_type) + dvt_is_signed(integer_type));
}

DVT_INLINE uint64_t dvt_saturate(uint64_t real, int integer_type)
{
    const uint64_t max = dvt_integer_max(integer_type);
    const double beyond =
        2.0 * (double)((max >> 1) + 1); /* max + 1, which a double holds exactly */
    const double value = dvt_as_double(real);

    if (dvt_is_nan(real))
        return 0;
    if (value >= beyond)
        return max;
    if (dvt_is_signed(integer_type))
        return value <= -beyond ? ~max : (uint64_t)(int64_t)value;
    return value <= 0 ? 0 : (uint64_t)value;
}

/* An integer goes straight to a float: by way of a double it would be rounded twice. */
DVT_INLINE uint64_t dvt_convert_integer(uint64_t bits, int to, int from)
{
    const uint64_t n = dvt_extend(bits, from);

    if (dvt_is_integer(to))
        return n;
    if (dvt_is_single(to))
        return dvt_float_bits(dvt_is_signed(from) ? (float)(int64_t)n : (float)n);
    return dvt_double_bits(dvt_is_signed(from) ? (double)(int64_t)n : (double)n);
}

DVT_INLINE dvt_bits dvt_convert(dvt_bits x, int to, int from)
{
    if (dvt_is_integer(from))
        return dvt_bits_of(dvt_convert_integer(x.lo, to, from), 0);

    const bool single = dvt_is_single(from);
    uint64_t re = single ? (uint32_t)x.lo : x.lo;
    uint64_t im = !dvt_is_complex(from) ? 0 : single ? x.lo >> 32 : x.hi;

    if (single != dvt_is_single(to)) {
        re = single ? dvt_widen((uint32_t)re) : dvt_narrow(re);
        im = single ? dvt_widen((uint32_t)im) : dvt_narrow(im);
    }
    if (dvt_is_integer(to))
        return dvt_bits_of(dvt_saturate(re, to), 0);
    return dvt_is_single(to) ? dvt_bits_of(re | im << 32, 0) : dvt_bits_of(re, im);
}

DVT_INLINE dvt_bits dvt_convert_scaled(dvt_bits x, int to, int from, double factor)
{
    if (factor != 1) {
        if (dvt_is_integer(to) && dvt_is_integer(from) && factor > -9e18 && factor < 9e18 &&
            factor == (double)(int64_t)factor)
            return dvt_bits_of(dvt_extend(x.lo, from) * (uint64_t)(int64_t)factor, 0);
        x = dvt_convert(x, DAVIT_TYPE_COMPLEX_DOUBLE, from);
        x.lo = dvt_result_bits(dvt_as_double(x.lo) * factor);
        x.hi = dvt_is_complex(from) ? dvt_result_bits(dvt_as_double(x.hi) * factor) : 0;
        from = DAVIT_TYPE_COMPLEX_DOUBLE;
    }
    return dvt_convert(x, to, from);
}

/* Combining, which is done in the widest type of each family. */

DVT_INLINE int dvt_wide_type(int type)
{
    if (dvt_is_integer(type))
        return dvt_is_signed(type) ? DAVIT_TYPE_INT64 : DAVIT_TYPE_UINT64;
    return dvt_is_complex(type) ? DAVIT_TYPE_COMPLEX_DOUBLE : DAVIT_TYPE_DOUBLE;
}

DVT_INLINE dvt_bits dvt_to_wide(dvt_bits x, int type)
{
    if (dvt_is_integer(type))
        return dvt_bits_of(dvt_extend(x.lo, type), 0);
    return dvt_convert(x, DAVIT_TYPE_COMPLEX_DOUBLE, type);
}

/* An unsigned number that sorts as this one does. It puts -0 below +0. */
DVT_INLINE uint64_t dvt_sort_key(uint64_t bits, int wide)
{
    if (wide == DAVIT_TYPE_UINT64)
        return bits;
    return wide == DAVIT_TYPE_DOUBLE && (bits & DVT_SIGN_BIT) ? ~bits : bits ^ DVT_SIGN_BIT;
}

DVT_INLINE dvt_bits dvt_multiply(dvt_bits a, dvt_bits b, int wide)
{
    const double ar = dvt_as_double(a.lo);
    const double ai = dvt_as_double(a.hi);
    const double br = dvt_as_double(b.lo);
    const double bi = dvt_as_double(b.hi);

    if (dvt_is_integer(wide))
        return dvt_bits_of(a.lo * b.lo, 0);
    if (wide == DAVIT_TYPE_DOUBLE)
        return dvt_bits_of(dvt_double_bits(ar * br), 0);
    return dvt_bits_of(dvt_double_bits(ar * br - ai * bi), dvt_double_bits(ar * bi + ai * br));
}

DVT_INLINE dvt_bits dvt_add(dvt_bits a, dvt_bits b, int wide)
{
    if (dvt_is_integer(wide))
        return dvt_bits_of(a.lo + b.lo, 0);
    a.lo = dvt_double_bits(dvt_as_double(a.lo) + dvt_as_double(b.lo));
    a.hi = dvt_is_complex(wide) ? dvt_double_bits(dvt_as_double(a.hi) + dvt_as_double(b.hi)) : 0;
    return a;
}

/* DAVIT_OP_MAX_ABS is a maximum here: dvt_number_term() has taken the magnitudes. */
DVT_INLINE dvt_bits dvt_combine(dvt_bits a, dvt_bits b, int op, int wide)
{
    if (op == DAVIT_OP_SUM)
        return dvt_add(a, b, wide);
    if (op == DAVIT_OP_PRODUCT)
        return dvt_multiply(a, b, wide);
    if (wide == DAVIT_TYPE_DOUBLE && (dvt_is_nan(a.lo) || dvt_is_nan(b.lo)))
        return dvt_bits_of(DVT_QUIET_NAN, 0);

    const bool less = dvt_sort_key(a.lo, wide) < dvt_sort_key(b.lo, wide);
    return dvt_bits_of(less == (op == DAVIT_OP_MIN) ? a.lo : b.lo, 0);
}

/* The same for two numbers of any one type. */
DVT_INLINE dvt_bits dvt_update(dvt_bits old, dvt_bits x, int op, int type)
{
    const int wide = dvt_wide_type(type);
    return dvt_convert(dvt_combine(dvt_to_wide(old, type), dvt_to_wide(x, type), op, wide), type,
                       wide);
}

/* Reductions. */

DVT_INLINE bool dvt_op_is_logical(int op)
{
    return op == DAVIT_OP_AND || op == DAVIT_OP_OR;
}

/* Logicals combine as unsigned integers, which keeps whatever a compiler takes for true. */
DVT_INLINE int dvt_op_lowered(int op)
{
    return op == DAVIT_OP_AND ? (int)DAVIT_OP_MIN : op == DAVIT_OP_OR ? (int)DAVIT_OP_MAX : op;
}

/* The bytes of the struct that an op gives, or 0 if it gives a number. */
DVT_INLINE int dvt_record_size(int op)
{
    if (op == DAVIT_OP_EXACT_SUM)
        return (int)sizeof(davit_exact_sum);
    return op == DAVIT_OP_MINLOC || op == DAVIT_OP_MAXLOC ? (int)sizeof(davit_location) : 0;
}

DVT_INLINE int dvt_total_type(int type, int op)
{
    if (op == DAVIT_OP_MAX_ABS)
        return dvt_is_integer(type) ? DAVIT_TYPE_UINT64 : DAVIT_TYPE_DOUBLE;
    return dvt_wide_type(type);
}

/* The total of no numbers of this type. */
DVT_INLINE dvt_bits dvt_neutral(int type, int op)
{
    const bool integer = dvt_is_integer(type);

    if (op == DAVIT_OP_PRODUCT || op == DAVIT_OP_AND)
        return dvt_bits_of(integer ? 1 : dvt_double_bits(1), 0);
    if (op == DAVIT_OP_MIN)
        return dvt_bits_of(integer ? dvt_integer_max(type) : DVT_INFINITY, 0);
    if (op == DAVIT_OP_MAX && !integer)
        return dvt_bits_of(DVT_INFINITY | DVT_SIGN_BIT, 0);
    return dvt_bits_of(op == DAVIT_OP_MAX && dvt_is_signed(type) ? ~dvt_integer_max(type) : 0, 0);
}

/* |re + i im| from the parts' magnitudes, with no overflow on the way and no need of libm. */
DVT_INLINE uint64_t dvt_modulus(uint64_t re, uint64_t im)
{
    const uint64_t large = re > im ? re : im;

    if (large == 0 || large >= DVT_INFINITY)
        return large;

    const double ratio = dvt_as_double(re > im ? im : re) / dvt_as_double(large);
    const double square = 1 + ratio * ratio;
    double root = 0.5 * (1 + square);

    for (int step = 0; step < 4; step++) /* Newton's, from an error of at most 6% */
        root = 0.5 * (root + square / root);
    return dvt_double_bits(dvt_as_double(large) * root);
}

/* What the number `x` brings to a total; for a dot product, with its partner `y`. */
DVT_INLINE dvt_bits dvt_number_term(dvt_bits x, dvt_bits y, int type, int op, bool dot)
{
    x = dvt_to_wide(x, type);
    if (dot)
        return dvt_multiply(dvt_bits_of(x.lo, x.hi ^ DVT_SIGN_BIT), dvt_to_wide(y, type),
                            dvt_wide_type(type));
    if (op != DAVIT_OP_MAX_ABS)
        return x;
    if (dvt_is_integer(type))
        return dvt_bits_of(dvt_is_signed(type) && (x.lo & DVT_SIGN_BIT) ? 0 - x.lo : x.lo, 0);
    x.lo &= ~DVT_SIGN_BIT;
    return dvt_bits_of(dvt_is_complex(type) ? dvt_modulus(x.lo, x.hi & ~DVT_SIGN_BIT) : x.lo, 0);
}

/* Combines contiguous arrays, element by element and in their order. `dst` may be one of them, and
 * otherwise overlaps none. All are aligned to the size of a number, or to 8 bytes for the records
 * of an op that has them. The op is not logical. */
typedef struct dvt_folding {
    char *dst;
    const char *const *parts; /* the list is where the arrays are */
    const uint32_t *skip;     /* NULL, or a word that says to do nothing unless it is 0 */
    int64_t count;            /* of elements in a part; at least 1 */
    int32_t part_count;
    int32_t type;
    int32_t op;
    int32_t wide; /* all are aligned to 16 bytes */
} dvt_folding;

DVT_INLINE int dvt_fold_size(const dvt_folding *job)
{
    return dvt_record_size(job->op) ? dvt_record_size(job->op) : dvt_number_size(job->type);
}

/* Indexing. */

/* Entry k of `list` is combined with, or into, the element of `array` that index k names. The three
 * have one stride each and do not overlap what is written. Addresses and strides are multiples of
 * `unit`, and those of the indices are multiples of their size. */
typedef struct dvt_indexing {
    char *array;
    char *list;
    const char *index;
    int64_t array_stride, list_stride, index_stride;
    int64_t extent; /* of the array */
    int64_t count;  /* of the list and the indices */
    int64_t base;
    int64_t size;    /* of an element, in both array and list */
    int64_t *claims; /* a word for each element, where threads could tear one; else NULL */
    int64_t *stray;  /* NULL, or the words below, which tell of an index that was out of range */
    int32_t unit;    /* a power of two up to 16; at least a whole real or integer */
    int32_t type, index_type;
    int32_t op;
    int32_t scatter; /* whether the array is written */
} dvt_indexing;

enum { DVT_STRAY_FOUND, DVT_STRAY_INDEX, DVT_STRAY_EXTENT, DVT_STRAY_BASE, DVT_STRAY_WORDS };
enum { DVT_STRAY_IN_GATHER = 1, DVT_STRAY_IN_SCATTER }; /* what the first of them gets */

/* The element that an index names, counted from 0, or -1 once it is noted as a stray. */
DVT_INLINE int64_t dvt_position(const dvt_indexing *job, uint64_t bits)
{
    const int64_t index = (int64_t)dvt_extend(bits, job->index_type);
    const uint64_t position = (uint64_t)index - (uint64_t)job->base;

    if (index >= job->base && position < (uint64_t)job->extent &&
        (index >= 0 || dvt_is_signed(job->index_type)))
        return (int64_t)position;
    if (job->stray) {
        job->stray[DVT_STRAY_INDEX] = index;
        job->stray[DVT_STRAY_EXTENT] = job->extent;
        job->stray[DVT_STRAY_BASE] = job->base;
        job->stray[DVT_STRAY_FOUND] = job->scatter ? DVT_STRAY_IN_SCATTER : DVT_STRAY_IN_GATHER;
    }
    return -1;
}

#endif
