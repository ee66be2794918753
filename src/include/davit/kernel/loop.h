/* How a range is shared out, and how the shares of a result come together.
 * Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_LOOP_H
#define DAVIT_KERNEL_LOOP_H

#include "numbers.h"

#define DAVIT__ADD(a, b) ((a) + (b))
#define DAVIT__ACCUMULATE(combine, total, x) (void)(total = combine(total, x))

/* Runs `at` over chunk number `n` of an axis, from `skip` indices into it. */
#define DAVIT__CHUNK(at, axis, n, skip, step)                                                  \
    for (davit_index at = DAVIT__LOWER(axis) + (n)*DAVIT__IN.davit__over.chunk[axis] + (skip), \
                     at##_end = davit__chunk_end(&DAVIT__IN.davit__over, axis, n);             \
         at < at##_end; at += (step))
#define DAVIT__LOWER(axis) DAVIT__IN.davit__over.lower[axis]

DAVIT__INLINE davit_index davit__chunk_end(const davit__range *range, int axis, davit_index n)
{
    return range->lower[axis] + davit_min((n + 1) * range->chunk[axis], range->count[axis]);
}

#if DAVIT_ON_GPU

#define DAVIT__IN davit__in

/* Gives a copy: a choice between two addresses would move all parameters to local memory. */
template <class T> DAVIT__MEMBER T davit__fetch_value(const T *__restrict__ from)
{
    return *from;
}
#define DAVIT__FETCH(from) davit__fetch_value(from)

/* Threads lie side by side on every axis but the last. There each walks a chunk, which spreads the
 * cost of its addresses, and finds a stencil's last plane still in the cache. In one dimension the
 * chunk is a block's. Loops around the chunk's would double the registers, so a range that is too
 * wide for one grid takes several launches. Unrolling slows a stencil down. */
#define DAVIT__THREAD(d) ((davit_index)blockIdx.d * blockDim.d + threadIdx.d)
#define DAVIT__ACROSS(at, axis, d) const davit_index at = DAVIT__LOWER(axis) + DAVIT__THREAD(d);
#define DAVIT__INSIDE(axis, d) (DAVIT__THREAD(d) < DAVIT__IN.davit__over.count[axis])
#define DAVIT__LOOP1 DAVIT__CHUNK(davit__i, 0, (davit_index)blockIdx.x, threadIdx.x, blockDim.x)
#define DAVIT__LOOP2              \
    DAVIT__ACROSS(davit__i, 0, x) \
    if (DAVIT__INSIDE(0, x))      \
    DAVIT__CHUNK(davit__j, 1, DAVIT__THREAD(y), 0, 1)
#define DAVIT__LOOP3                                \
    DAVIT__ACROSS(davit__i, 0, x)                   \
    DAVIT__ACROSS(davit__j, 1, y)                   \
    if (DAVIT__INSIDE(0, x) && DAVIT__INSIDE(1, y)) \
    _Pragma("unroll 1") DAVIT__CHUNK(davit__k, 2, DAVIT__THREAD(z), 0, 1)

#define DAVIT__BLOCK (blockIdx.x + gridDim.x * (blockIdx.y + (davit_index)gridDim.y * blockIdx.z))
#define DAVIT__LANE (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define DAVIT__LANES (blockDim.x * blockDim.y * blockDim.z)

/* One buffer serves all the results of a kernel, in turn. */
static __device__ DAVIT__UNUSED void *davit__lanes()
{
    __shared__ davit_complex_double lanes[DAVIT__MAX_THREADS];

    return lanes;
}

/* Leaves the whole block's `total` in its first thread, by a tree that knows no warp size. */
#define DAVIT__GATHER(combine, type, total)                                             \
    {                                                                                   \
        type *const davit__all = (type *)davit__lanes();                                \
        const unsigned davit__me = DAVIT__LANE;                                         \
        for (unsigned davit__n = DAVIT__LANES; davit__n > 1;) {                         \
            const unsigned davit__half = (davit__n + 1) / 2;                            \
            if (davit__me >= davit__half && davit__me < davit__n)                       \
                davit__all[davit__me] = total;                                          \
            __syncthreads();                                                            \
            if (davit__me + davit__half < davit__n)                                     \
                DAVIT__ACCUMULATE(combine, total, davit__all[davit__me + davit__half]); \
            davit__n = davit__half;                                                     \
        }                                                                               \
        __syncthreads();                                                                \
    }

#else

/* On the CPU a block is one call, and takes a chunk of every axis. */
#define DAVIT__IN (*davit__in)
#define DAVIT__FETCH(from) (*(from))
#define DAVIT__WHERE const unsigned *davit__block, const unsigned *davit__grid DAVIT__UNUSED

#define DAVIT__TILE(at, axis) DAVIT__CHUNK(at, axis, (davit_index)davit__block[axis], 0, 1)
#define DAVIT__LOOP1 DAVIT__TILE(davit__i, 0)
#define DAVIT__LOOP2 DAVIT__TILE(davit__j, 1) DAVIT__LOOP1
#define DAVIT__LOOP3 DAVIT__TILE(davit__k, 2) DAVIT__LOOP2

#define DAVIT__BLOCK   \
    (davit__block[0] + \
     davit__grid[0] * (davit__block[1] + (davit_index)davit__grid[1] * davit__block[2]))
#define DAVIT__LANE 0
#define DAVIT__LANES 1
#define DAVIT__GATHER(combine, type, total)

#endif

#endif
