/* How the move kernels touch memory.
 *
 * Their bodies are written for one thread between two barriers, and also compile as plain C. That
 * is how the tests run them without a GPU, where a misaligned access traps as it would on one.
 */
#ifndef DVT_KERNELS_MOVE_ACCESS_H
#define DVT_KERNELS_MOVE_ACCESS_H

#include "kernels/move_table.h"

#if defined(__CUDACC__) || defined(__HIP__)
#define DVT_UNROLL _Pragma("unroll")
#define DVT_UNROLL_BY_4 _Pragma("unroll 4")
#define DVT_KEEP_LOOP _Pragma("unroll 1")
#define DVT_EXPECT_ALIGNED(address, size)
#define dvt_atomic_add atomicAdd
#define dvt_atomic_swap_if atomicCAS
#else
#define DVT_UNROLL
#define DVT_UNROLL_BY_4
#define DVT_KEEP_LOOP
#define DVT_EXPECT_ALIGNED(address, size) \
    ((uintptr_t)(address) % (size) ? __builtin_trap() : (void)0)
#define dvt_atomic_add(address, value) (*(address) += (value))
#define dvt_atomic_swap_if __sync_val_compare_and_swap
#endif

/* An address from a table could be of any kind, and an access that allows for that is slower. */
#ifdef __CUDA_ARCH__
#define DVT_EXPECT_GLOBAL(address) __builtin_assume(__isGlobal(address))
#else
#define DVT_EXPECT_GLOBAL(address)
#endif

typedef struct __attribute__((aligned(16))) dvt_quad {
    uint64_t lo, hi;
} dvt_quad;

DVT_INLINE dvt_bits dvt_load(const char *address, int size)
{
    DVT_EXPECT_ALIGNED(address, size);
    if (size == 16) {
        const dvt_quad quad = *(const dvt_quad *)address;
        return dvt_bits_of(quad.lo, quad.hi);
    }
    if (size == 8)
        return dvt_bits_of(*(const uint64_t *)address, 0);
    if (size == 4)
        return dvt_bits_of(*(const uint32_t *)address, 0);
    return dvt_bits_of(size == 2 ? *(const uint16_t *)address : *(const uint8_t *)address, 0);
}

DVT_INLINE void dvt_store(char *address, dvt_bits bits, int size)
{
    const dvt_quad quad = {bits.lo, bits.hi};

    DVT_EXPECT_ALIGNED(address, size);
    if (size == 16)
        *(dvt_quad *)address = quad;
    else if (size == 8)
        *(uint64_t *)address = bits.lo;
    else if (size == 4)
        *(uint32_t *)address = (uint32_t)bits.lo;
    else if (size == 2)
        *(uint16_t *)address = (uint16_t)bits.lo;
    else
        *(uint8_t *)address = (uint8_t)bits.lo;
}

/* The same for a number that is only aligned to `grain`. */
DVT_INLINE dvt_bits dvt_load_grains(const char *address, int size, int grain)
{
    dvt_bits bits = {0, 0};

    if (grain >= size)
        return dvt_load(address, size);
    DVT_KEEP_LOOP
    for (int at = 0; at < size; at += grain) {
        const uint64_t part = dvt_load(address + at, grain & 15).lo << (8 * at & 63);

        bits.lo |= at < 8 ? part : 0;
        bits.hi |= at < 8 ? 0 : part;
    }
    return bits;
}

DVT_INLINE void dvt_store_grains(char *address, dvt_bits bits, int size, int grain)
{
    if (grain >= size) {
        dvt_store(address, bits, size);
        return;
    }
    DVT_KEEP_LOOP
    for (int at = 0; at < size; at += grain)
        dvt_store(address + at, dvt_bits_of((at < 8 ? bits.lo : bits.hi) >> (8 * at & 63), 0),
                  grain & 15);
}

/* Takes the position on an axis off a number, and leaves that among the later axes. */
DVT_INLINE uint32_t dvt_peel(uint32_t *number, const dvt_job_axis *axis)
{
    const uint32_t rest = (uint32_t)((uint64_t)(2 * *number) * axis->magic >> 32) >> axis->shift;
    const uint32_t position = *number - rest * axis->extent;

    *number = rest;
    return position;
}

/* The offsets of a thread's items. Neighbouring threads have neighbouring items. */
typedef struct dvt_items {
    int64_t dst[DVT_ITEMS], src[DVT_ITEMS];
    int32_t left; /* in the job, from the thread's first item on */
} dvt_items;

DVT_INLINE bool dvt_item_exists(const dvt_items *items, int k)
{
    return k * DVT_THREADS < items->left;
}

DVT_INLINE void dvt_items_find(dvt_items *items, const dvt_job *job, const dvt_job_axis *axes,
                               uint32_t block, uint32_t thread)
{
    const uint32_t first = block * DVT_BLOCK_ITEMS + thread;
    const int last = job->rank - 1;
    uint32_t number[DVT_ITEMS];

    items->left = (int32_t)job->count - (int32_t)first;
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        number[k] = first + (uint32_t)k * DVT_THREADS;
        items->dst[k] = items->src[k] = 0;
    }
    DVT_KEEP_LOOP
    for (int a = 0; a < last; a++) {
        const dvt_job_axis axis = axes[a];

        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++) {
            const uint32_t position = dvt_peel(&number[k], &axis);

            items->dst[k] += position * axis.dst;
            items->src[k] += position * axis.src;
        }
    }
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        items->dst[k] += number[k] * axes[last].dst;
        items->src[k] += number[k] * axes[last].src;
    }
}

#endif
