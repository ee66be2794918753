/* Copies, fills, indexed copies and reductions. Part of davit.h.
 *
 * With a stream, a call that involves pageable memory may wait for the stream's earlier work.
 *
 * The stream may belong to any device. Work that has to run on another one runs on that device's
 * default stream, ordered within the caller's by events. */
#ifndef DAVIT_COPY_H
#define DAVIT_COPY_H

#include "stream.h"
#include "total.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How two values become one. Each call says which of these it takes. */
typedef enum davit_op {
    DAVIT_OP_SUM = 0,
    DAVIT_OP_PRODUCT = 1,
    DAVIT_OP_MIN = 2, /* in a reduction, -0 counts as less than +0 */
    DAVIT_OP_MAX = 3,
    DAVIT_OP_MAX_ABS = 4, /* the largest magnitude */
    DAVIT_OP_REPLACE = 5, /* the new value */
    /* For logicals: integers, or opaque elements of 1, 2, 4 or 8 bytes. All but 0 are true. */
    DAVIT_OP_AND = 6,
    DAVIT_OP_OR = 7,
    DAVIT_OP_MINLOC = 8,    /* gives and combines a davit_location */
    DAVIT_OP_MAXLOC = 9,    /* likewise */
    DAVIT_OP_EXACT_SUM = 10 /* gives and combines a davit_exact_sum */
} davit_op;

/* Fortran's dst = src, wherever the two live. Shapes must agree once extents of 1 are dropped, or
 * one side has rank 1 and the same count. Numbers are converted, and overlapping sides give the
 * assignment's result. The elements of `dst` must not overlap each other.
 *
 * The elements of `src` may repeat, as with a stride of 0. Bytes between elements are never
 * written, and no alignment is needed. Every back end converts to the same bits:
 * - A real that becomes an integer truncates and saturates, and a NaN gives 0. Integers wrap.
 * - A number that becomes a real rounds to nearest, once. A NaN that changes precision becomes
 *   quiet, and keeps its sign and the top of its payload.
 * - A complex number gives its real part, and a number that becomes complex gets an imaginary 0.
 * - An opaque element copies only to one of its own size.
 * Errors: DAVIT_ERROR_SHAPE, DAVIT_ERROR_TYPE, DAVIT_ERROR_BOUNDS, DAVIT_ERROR_POINTER,
 * DAVIT_ERROR_OVERFLOW. */
davit_status davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream);

/* dst = scale * src, for numbers. The product is taken in double precision and then converted;
 * between integer types a whole scale below 9e18 multiplies exactly, and wraps. A scale of 1 is a
 * plain copy.
 * Errors: as davit_copy(). */
davit_status davit_copy_scaled(const davit_view *dst, const davit_view *src, double scale,
                               davit_stream stream);

/* dst[k] = src[k] for `count` pairs, as one kernel where the memory allows. The pairs have no
 * order. Errors: as davit_copy(); DAVIT_ERROR_ARGUMENT if a pair writes what another reads or
 * writes. A bad pair means that nothing is done. */
davit_status davit_copy_batch(const davit_view *dst, const davit_view *src, int count,
                              davit_stream stream);

/* davit_copy() of contiguous bytes. Errors: as davit_copy(). */
davit_status davit_memcpy(void *dst, const void *src, size_t bytes, davit_stream stream);

/* Sets every element of `dst` to the number of that type at `value` on the host, converted.
 * An opaque value has the size of dst's elements. The value is read before the call returns,
 * once any queued work on it is complete.
 * Errors: as davit_copy(). */
davit_status davit_fill(const davit_view *dst, const void *value, davit_type type,
                        davit_stream stream);

/* Sets every byte of every element of `dst`, whatever its type. Errors: as davit_copy(). */
davit_status davit_fill_bytes(const davit_view *dst, unsigned char value, davit_stream stream);

/* Sets contiguous bytes. Errors: as davit_copy(). */
davit_status davit_memset(void *dst, unsigned char value, size_t bytes, davit_stream stream);

/* dst(k) = dst(k) op src(index(k)), where op is DAVIT_OP_REPLACE, _SUM, _MIN or _MAX.
 *
 * The views may have any rank and live anywhere; their elements count in element order. `index`
 * holds integers of any type, as many as `dst` has elements, and the index `base` names the first
 * element: 0 as in C, 1 as in Fortran. Values are converted to dst's type before they are combined.
 * An entry whose index is out of range is skipped, and the others are done. A call with no stream
 * then returns DAVIT_ERROR_BOUNDS; of a queued call, the next wait for it does. `src` and `index`
 * may overlap `dst`, and are read first.
 *
 * The work runs where the indexed array lives. A view goes through a temporary if it is out of
 * reach there, needs converting or aligning, overlaps `dst`, or has no single stride.
 * Errors: as davit_copy(). */
davit_status davit_gather(const davit_view *dst, const davit_view *src, const davit_view *index,
                          int64_t base, davit_op op, davit_stream stream);

/* dst(index(k)) = dst(index(k)) op src(k), with as many indices as `src` has elements, and
 * otherwise as davit_gather(). Every value of a repeated index is combined, in no fixed order;
 * DAVIT_OP_REPLACE keeps one of them. Errors: as davit_gather(). */
davit_status davit_scatter(const davit_view *dst, const davit_view *src, const davit_view *index,
                           int64_t base, davit_op op, davit_stream stream);

/* Combines all elements of `src`, by any op but DAVIT_OP_REPLACE, into `result`: a view of one
 * number of any type, anywhere. Reals are combined in double precision and integers in 64 bits.
 * The same layout in the same kind of memory gives the same bits in every run. A NaN gives NaN, and
 * no elements give the op's neutral value. Complex numbers have no minimum or maximum. An axis that
 * runs to the pitch of davit_alloc_pitched() ends where the padding begins.
 *
 * DAVIT_OP_AND and _OR give 0 or 1, in a number or a logical.
 * DAVIT_OP_EXACT_SUM takes reals or exact sums, and gives a davit_exact_sum, or its value.
 * DAVIT_OP_MINLOC and _MAXLOC take reals or integers of up to 32 bits, with a rank of up to
 * DAVIT_LOCATION_RANK, or locations. They give a davit_location, whose indices count from 0.
 * Errors: as davit_copy(). */
davit_status davit_reduce(const davit_view *result, const davit_view *src, davit_op op,
                          davit_stream stream);

/* davit_reduce() by DAVIT_OP_MINLOC or _MAXLOC, where the indices of axis k count from lbounds[k],
 * or from 0 if that is NULL. With those of a global grid, ranks can combine their results. */
davit_status davit_reduce_location(const davit_view *result, const davit_view *src,
                                   const int64_t *lbounds, davit_op op, davit_stream stream);

/* davit_reduce() of each line of `src` along `axis`, by any op that gives a number or a logical.
 * `result` has the shape of the other axes, as in davit_copy(), and may overlap `src`. The order of
 * a line's terms depends on its length alone, so every layout and back end gives the same number.
 *
 * A line of up to 256 terms is combined from first to last. The call borrows 8 bytes for each
 * result, or 16 if it is complex, and as much for every 32 terms of a longer line.
 * Errors: as davit_copy(). */
davit_status davit_reduce_along(const davit_view *result, const davit_view *src, int axis,
                                davit_op op, davit_stream stream);

/* The sum of conjg(a) * b, for views of one type whose shapes agree as in davit_copy(), and
 * otherwise as davit_reduce(). Errors: as davit_copy(). */
davit_status davit_dot(const davit_view *result, const davit_view *a, const davit_view *b,
                       davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif
