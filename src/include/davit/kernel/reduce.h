/* How the blocks' parts of a result come together, in an order that depends on the grid alone.
 * Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_REDUCE_H
#define DAVIT_KERNEL_REDUCE_H

#include "loop.h"

#define DAVIT__ADD(a, b) ((a) + (b))
#define DAVIT__ACCUMULATE(combine, total, x) (void)(total = combine(total, x))

/* clang-format off */
#if DAVIT_ON_GPU

/* The launch does it all. Of each DAVIT__FAN_IN blocks the one that starts last takes all their
 * parts, and goes on with the total to the next level. So no block waits for one that starts after
 * it, and the total is the same in a launch that goes backwards.
 *
 * Each word of a part is stored twice: as it is, and xor the launch's key. A reader takes it once
 * the two agree. If only one has arrived, they agree only where the other is right by chance; other
 * data agrees once in 2^64. So it needs no fence, no counter and no memory that was cleared. The
 * reader clears the pair, since a graph launches again with the same key. */
typedef unsigned long long davit__word;

template <class T_> struct davit__part {
    enum { words = (sizeof(T_) + 7) / 8 };
    volatile davit__word pairs[words][2];

    DAVIT__MEMBER void post(T_ total, davit__word key)
    {
        davit__word bits[words] = {0};

        memcpy(bits, &total, sizeof total);
        for (int k_ = 0; k_ < words; k_++) {
            pairs[k_][0] = bits[k_];
            pairs[k_][1] = bits[k_] ^ key;
        }
    }

    DAVIT__MEMBER T_ take(davit__word key)
    {
        davit__word bits[words];
        T_ total;

        for (int k_ = 0; k_ < words; k_++) {
            do
                bits[k_] = pairs[k_][0];
            while ((bits[k_] ^ pairs[k_][1]) != key);
            pairs[k_][0] = 0;
            pairs[k_][1] = 0;
        }
        memcpy(&total, bits, sizeof total);
        return total;
    }
};

#define DAVIT__LANE (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))
#define DAVIT__LANES (blockDim.x * blockDim.y * blockDim.z)

/* A warp here is 32 threads, also where the hardware's has 64. */
#if defined(__CUDACC__) || defined(__CUDACC_RTC__)
#define DAVIT__SHUFFLE(word, by) __shfl_down_sync(~0U, word, by)
#define DAVIT__FROM_FIRST(word) __shfl_sync(~0U, word, 0)
#else
#define DAVIT__SHUFFLE(word, by) __shfl_down(word, by, 32)
#define DAVIT__FROM_FIRST(word) __shfl(word, 0, 32)
#endif

/* Leaves in a warp's first thread the total of its first `count`. */
template <class T_, class C_>
DAVIT__MEMBER T_ davit__warp_total(T_ total, C_ combine, unsigned count)
{
    for (unsigned by = 16; by; by /= 2) {
        int bits[(sizeof(T_) + 3) / 4] = {0};
        T_ other;

        memcpy(bits, &total, sizeof total);
        for (int &word : bits)
            word = DAVIT__SHUFFLE(word, by);
        memcpy(&other, bits, sizeof other);
        if (DAVIT__LANE % 32 + by < count)
            total = combine(total, other);
    }
    return total;
}

enum { davit__slots = 256 };

/* One buffer serves all of a kernel's results of one size, in turn. */
template <int words> static __device__ DAVIT__UNUSED void *davit__slot_memory()
{
    __shared__ __attribute__((aligned(16))) davit__word slots[davit__slots * words];

    return slots;
}

/* Leaves the total in the first thread. Shuffles in every warp would take as many instructions as
 * a small kernel's own work, so the others only hand their numbers in. */
template <class T_, class C_> DAVIT__MEMBER T_ davit__block_total(T_ total, C_ combine)
{
    const unsigned lane = DAVIT__LANE, lanes = DAVIT__LANES;
    T_ *const shared = (T_ *)davit__slot_memory<(sizeof(T_) + 7) / 8>();

    __syncthreads();
    if (lane < davit__slots)
        shared[lane] = total;
    __syncthreads();
    _Pragma("unroll 1") for (unsigned first = davit__slots; first < lanes; first += davit__slots) {
        if (lane - first < davit__slots)
            shared[lane - first] = combine(shared[lane - first], total);
        __syncthreads();
    }
    if (lane >= 32)
        return total;
    total = shared[lane];
    _Pragma("unroll") for (unsigned k_ = 32; k_ < davit__slots; k_ += 32)
        if (lane + k_ < lanes)
            total = combine(total, shared[lane + k_]);
    return davit__warp_total(total, combine, lanes);
}

template <class T_> DAVIT__MEMBER void davit__deliver(T_ *result, T_ total)
{
    *result = total;
}

template <class R_, class T_, class C_>
DAVIT__MEMBER void davit__reduce(R_ *result, T_ total, T_ neutral, C_ combine, void *scratch,
                                 davit__word block, const davit__range &range)
{
    davit__part<T_> *parts = (davit__part<T_> *)scratch;
    T_ *const shared = (T_ *)davit__slot_memory<(sizeof(T_) + 7) / 8>();
    davit__word blocks = range.parts;

    block += range.first_part;
    _Pragma("unroll 1") for (;;) {
        const unsigned own = block % DAVIT__FAN_IN;
        const unsigned members = davit_min(blocks - (block - own), (davit__word)DAVIT__FAN_IN);

        total = davit__block_total(total, combine);
        if (blocks == 1)
            break;
        if (own != (range.davit__key & DAVIT__BACKWARDS ? 0 : members - 1)) {
            if (DAVIT__LANE == 0)
                parts[block].post(total, range.davit__key);
            return;
        }
        if (DAVIT__LANE == 0)
            *shared = total;
        __syncthreads();
        total = neutral;
        _Pragma("unroll 1") for (unsigned k_ = DAVIT__LANE; k_ < members; k_ += DAVIT__LANES) {
            const T_ part = k_ == own ? T_(*shared) : parts[block - own + k_].take(range.davit__key);

            total = combine(total, part);
        }
        parts += blocks;
        block /= DAVIT__FAN_IN;
        blocks = (blocks + DAVIT__FAN_IN - 1) / DAVIT__FAN_IN;
    }
    if (DAVIT__LANE == 0)
        davit__deliver(result, total);
}

#define DAVIT__COMBINER(combine)                                                                  \
    struct davit__by_##combine {                                                                  \
        template <class T_> DAVIT__MEMBER T_ operator()(T_ a_, T_ b_) const                       \
        { return (T_)combine(a_, b_); }                                                           \
    };
DAVIT__COMBINER(DAVIT__ADD)
DAVIT__COMBINER(davit_min)
DAVIT__COMBINER(davit_max)

#define DAVIT__RESULT_STORE(role, combine, T, name, own)                                          \
    davit__reduce(DAVIT__IN.name, own, DAVIT__IN.own, davit__by_##combine(),                      \
                  DAVIT__IN.own##_parts, DAVIT__BLOCK, DAVIT__IN.davit__over);

#else

/* The blocks store their parts. One more call, as the block after the last, combines them. */
#define DAVIT__RESULT_STORE(role, combine, T, name, own)                                          \
    DAVIT__IN.own##_parts[DAVIT__OVER_OF(first_part) + DAVIT__BLOCK] = own;
#define DAVIT__RESULT_FINISH(role, combine, T, name, own)                                         \
    T own = DAVIT__IN.own;                                                                        \
    for (davit_index davit__p = 0; davit__p < DAVIT__OVER_OF(parts); davit__p++)                  \
        DAVIT__ACCUMULATE(combine, own, DAVIT__IN.own##_parts[davit__p]);                         \
    *DAVIT__IN.name = own;

#endif
/* clang-format on */

#endif
