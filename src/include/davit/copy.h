/* Copies and fills. Part of davit.h. */
#ifndef DAVIT_COPY_H
#define DAVIT_COPY_H

#include "stream.h"
#include "view.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Fortran's dst = src, wherever the two live. Shapes must agree once extents of 1 are dropped, or
 * one side has rank 1 and the same count. Numbers are converted, and overlapping sides give the
 * assignment's result.
 * Errors: DAVIT_ERROR_SHAPE, DAVIT_ERROR_TYPE, DAVIT_ERROR_BOUNDS, DAVIT_ERROR_POINTER,
 * DAVIT_ERROR_OVERFLOW. */
davit_status davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream);

/* dst[k] = src[k] for `count` pairs, as one kernel where the memory allows. No pair may write what
 * another pair reads or writes. Errors: as davit_copy(); a bad pair means that nothing is done. */
davit_status davit_copy_batch(const davit_view *dst, const davit_view *src, size_t count,
                              davit_stream stream);

/* davit_copy() of contiguous bytes. */
davit_status davit_memcpy(void *dst, const void *src, size_t bytes, davit_stream stream);

/* Sets every element of `dst` to the number of that type at `value` on the host, converted.
 * An opaque value has the size of dst's elements. Errors: as davit_copy(). */
davit_status davit_fill(const davit_view *dst, const void *value, davit_type type,
                        davit_stream stream);

/* Sets contiguous bytes. Errors: as davit_copy(). */
davit_status davit_memset(void *dst, unsigned char value, size_t bytes, davit_stream stream);

#ifdef __cplusplus
}
#endif

#endif
