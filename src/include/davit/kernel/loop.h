/* How a range is shared out. Part of davit_kernel.h; src/core/module/shape.c is the other side. */
#ifndef DAVIT_KERNEL_LOOP_H
#define DAVIT_KERNEL_LOOP_H

#include "numbers.h"

#define DAVIT__OVER_OF(field) DAVIT__IN.davit__over.field

/* clang-format off */
#if DAVIT_ON_GPU

#define DAVIT__IN davit__in

/* Gives a copy: a choice between two addresses would move all parameters to local memory. */
template <class T_> DAVIT__MEMBER T_ davit__fetch_value(const T_ *__restrict__ from)
{
    return *from;
}
#define DAVIT__FETCH(from) davit__fetch_value(from)

/* Blocks start in the order of their numbers. A launch that goes backwards begins where the one
 * before it has ended, with data that is still in the cache. */
#define DAVIT__MIRROR (0U - (unsigned)(DAVIT__OVER_OF(davit__key) / DAVIT__BACKWARDS))
#define DAVIT__PLACE(d) ((blockIdx.d ^ DAVIT__MIRROR) + (gridDim.d & DAVIT__MIRROR))

/* A thread takes one point, since a loop keeps each array's address in registers, and so halves the
 * threads that a kernel of ten arrays can have in flight. A thread walks a chunk of the last axis
 * only where that pays: with few arrays, it spreads the cost of the addresses and finds a stencil's
 * last plane in the cache; with results, it spreads the cost of combining them. In one dimension
 * the chunk is a block's. A range that is too wide for one grid takes several launches. */
#define DAVIT__THREAD(d) ((davit_index)DAVIT__PLACE(d) * blockDim.d + threadIdx.d)
#define DAVIT__ACROSS(at, axis, d)                                                                \
    const davit_index at = DAVIT__OVER_OF(lower)[axis] + DAVIT__THREAD(d);
#define DAVIT__INSIDE(axis, d) (DAVIT__THREAD(d) < DAVIT__OVER_OF(count)[axis])
#define DAVIT__WALK(at, axis, d, first, span, step)                                               \
    for (davit_index davit__n = davit__walks ? (first) : DAVIT__THREAD(d),                        \
                     at = DAVIT__OVER_OF(lower)[axis] + davit__n,                                 \
                     davit__rest = DAVIT__OVER_OF(count)[axis] - davit__n;                        \
         davit__rest > 0; davit__rest = 0)                                                        \
        _Pragma("unroll 1") /* unrolling slows a stencil down */                                  \
        for (int davit__left = davit__walks ? davit_min(davit__rest, (davit_index)(span)) : 1;    \
             davit__left > 0; davit__left -= (step), at += (step))
#define DAVIT__ROWS(at, axis, d)                                                                  \
    DAVIT__WALK(at, axis, d, DAVIT__THREAD(d) * DAVIT__OVER_OF(chunk)[axis],                      \
                DAVIT__OVER_OF(chunk)[axis], 1)
#define DAVIT__LOOP1                                                                              \
    DAVIT__WALK(davit__i, 0, x, DAVIT__PLACE(x) * DAVIT__OVER_OF(chunk)[0] + threadIdx.x,         \
                DAVIT__OVER_OF(chunk)[0] - threadIdx.x, (int)blockDim.x)
#define DAVIT__LOOP2                                                                              \
    DAVIT__ACROSS(davit__i, 0, x)                                                                 \
    if (DAVIT__INSIDE(0, x))                                                                      \
        DAVIT__ROWS(davit__j, 1, y)
#define DAVIT__LOOP3                                                                              \
    DAVIT__ACROSS(davit__i, 0, x)                                                                 \
    DAVIT__ACROSS(davit__j, 1, y)                                                                 \
    if (DAVIT__INSIDE(0, x) && DAVIT__INSIDE(1, y))                                               \
        DAVIT__ROWS(davit__k, 2, z)

#define DAVIT__BLOCK                                                                              \
    (DAVIT__PLACE(x) + gridDim.x * (DAVIT__PLACE(y) + (davit_index)gridDim.y * DAVIT__PLACE(z)))

#else

/* On the CPU a block is one call, and takes a chunk of every axis. */
#define DAVIT__IN (*davit__in)
#define DAVIT__FETCH(from) (*(from))
#define DAVIT__WHERE const unsigned *davit__block, const unsigned *davit__grid DAVIT__UNUSED

DAVIT__INLINE davit_index davit__chunk_start(const davit__range *range, int axis, davit_index n)
{
    return range->lower[axis] + davit_min(n * range->chunk[axis], range->count[axis]);
}
#define DAVIT__TILE(at, axis)                                                                     \
    for (davit_index at = davit__chunk_start(&DAVIT__IN.davit__over, axis, davit__block[axis]),   \
         at##_end = davit__chunk_start(&DAVIT__IN.davit__over, axis, davit__block[axis] + 1LL);   \
         at < at##_end; at++)
#define DAVIT__LOOP1 DAVIT__TILE(davit__i, 0)
#define DAVIT__LOOP2 DAVIT__TILE(davit__j, 1) DAVIT__LOOP1
#define DAVIT__LOOP3 DAVIT__TILE(davit__k, 2) DAVIT__LOOP2

#define DAVIT__BLOCK                                                                              \
    (davit__block[0] +                                                                            \
     davit__grid[0] * (davit__block[1] + (davit_index)davit__grid[1] * davit__block[2]))

#endif
/* clang-format on */

#endif
