/* Views: typed, strided descriptions of memory. Part of davit.h. */
#ifndef DAVIT_VIEW_H
#define DAVIT_VIEW_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DAVIT_MAX_RANK 15

/* Keeps GCC from warning of a view of memory that has no value yet. */
#if defined(__GNUC__) && __GNUC__ >= 11 && !defined(DAVIT__DEFINING_VIEWS) && \
    !defined(__NVCC__) && !defined(__NVCOMPILER)
#define DAVIT__DATA_NOT_READ __attribute__((__access__(__none__, 2)))
#else
#define DAVIT__DATA_NOT_READ
#endif

typedef enum davit_type {
    DAVIT_TYPE_OPAQUE = 0, /* bytes of any size, which copy only to the same size */
    DAVIT_TYPE_INT8 = 1,
    DAVIT_TYPE_INT16 = 2,
    DAVIT_TYPE_INT32 = 3,
    DAVIT_TYPE_INT64 = 4,
    DAVIT_TYPE_UINT8 = 5,
    DAVIT_TYPE_UINT16 = 6,
    DAVIT_TYPE_UINT32 = 7,
    DAVIT_TYPE_UINT64 = 8,
    DAVIT_TYPE_FLOAT = 9,
    DAVIT_TYPE_DOUBLE = 10,
    DAVIT_TYPE_COMPLEX_FLOAT = 11,
    DAVIT_TYPE_COMPLEX_DOUBLE = 12
} davit_type;

/* A view owns nothing, and may be filled in by hand. Element (i0, i1, ...), counted from 0, lies
 * at data + i0 * stride[0] + i1 * stride[1] + ... Axis 0 varies fastest in element order, as in
 * Fortran. Rank 0 is one element. */
typedef struct davit_view {
    void *data;
    davit_type type;
    int rank;
    size_t element_size; /* in bytes */
    int64_t extent[DAVIT_MAX_RANK];
    int64_t stride[DAVIT_MAX_RANK]; /* in bytes, of either sign */
} davit_view;

/* Describes a contiguous array of numbers. Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_view_init(davit_view *view, const void *data, davit_type type, int rank,
                             const int64_t *extent) DAVIT__DATA_NOT_READ;

/* Describes a contiguous array of opaque elements. Errors: DAVIT_ERROR_OVERFLOW. */
davit_status davit_view_init_opaque(davit_view *view, const void *data, size_t element_size,
                                    int rank, const int64_t *extent) DAVIT__DATA_NOT_READ;

/* Narrows one axis of `whole` to the `count` indices first, first + step, ... The step may be
 * negative, and `part` may be `whole`. Errors: DAVIT_ERROR_BOUNDS. */
davit_status davit_view_slice(davit_view *part, const davit_view *whole, int axis, int64_t first,
                              int64_t count, int64_t step);

/* Reorders the axes: axis k of `permuted` is axis order[k] of `view`. The two may be the same. */
davit_status davit_view_permute(davit_view *permuted, const davit_view *view, const int *order);

#ifdef __cplusplus
}
#endif

#endif
