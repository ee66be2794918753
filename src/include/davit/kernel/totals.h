/* The results that are a davit_location or a davit_exact_sum. Part of davit_kernel.h. */
#ifndef DAVIT_KERNEL_TOTALS_H
#define DAVIT_KERNEL_TOTALS_H

#include "reduce.h"
#include "terms.h"

DAVIT__INLINE unsigned long long davit__bits_of(double real)
{
    unsigned long long bits;

    memcpy(&bits, &real, sizeof bits);
    return bits;
}

/* Locations meet as numbers do, in this shorter form. */
typedef struct davit__located {
    unsigned long long bits;
    long long index[3];
} davit__located;

DAVIT__INLINE davit__located davit__located_at(unsigned long long bits, long long i_, long long j_,
                                               long long k_)
{
    const davit__located located = {bits, {i_, j_, k_}};

    return located;
}

DAVIT__INLINE davit__located davit__nowhere(bool largest)
{
    return davit__located_at(DAVIT__INFINITE | (largest ? 1ULL << 63 : 0), DAVIT__NOWHERE,
                             DAVIT__NOWHERE, DAVIT__NOWHERE);
}

DAVIT__INLINE davit__located davit__extreme(davit__located a_, davit__located b_, bool largest)
{
    const unsigned long long first = davit__extreme_key(a_.bits, largest);
    const unsigned long long second = davit__extreme_key(b_.bits, largest);
    const bool stays = first != second              ? first < second
                       : a_.index[2] != b_.index[2] ? a_.index[2] < b_.index[2]
                       : a_.index[1] != b_.index[1] ? a_.index[1] < b_.index[1]
                       : a_.index[0] != b_.index[0] ? a_.index[0] < b_.index[0]
                                                    : a_.bits < b_.bits;

    if (!stays)
        a_ = b_;
    return a_;
}

DAVIT__INLINE void davit__deliver_location(davit_location *result, davit__located total)
{
    const unsigned long long bits =
        davit__extreme_key(total.bits, false) ? total.bits : DAVIT__INFINITE | 1ULL << 51;

    memcpy(&result->value, &bits, sizeof bits);
    result->index[0] = total.index[0];
    result->index[1] = total.index[1];
    result->index[2] = total.index[2];
    for (int k_ = 3; k_ < DAVIT_LOCATION_RANK; k_++)
        result->index[k_] = total.index[2] == DAVIT__NOWHERE ? DAVIT__NOWHERE : 0;
}

/* A thread's part of an exact sum. The library clears the states, and afterwards adds them up. */
typedef struct davit__exact {
    davit__window window;
    long long *state;
} davit__exact;

/* clang-format off */
#define DAVIT__LOCATE(own, largest, x, ...)                                                       \
    (void)(*own = davit__extreme(*own, davit__located_at(davit__bits_of((double)(x)),             \
        DAVIT__JOIN(DAVIT__THREE_INDICES_OF_, DAVIT__COUNT(__VA_ARGS__))(__VA_ARGS__)), largest))
#define DAVIT__THREE_INDICES_OF_1(i) i, 0, 0
#define DAVIT__THREE_INDICES_OF_2(i, j) i, j, 0
#define DAVIT__THREE_INDICES_OF_3(i, j, k) i, j, k
#define DAVIT__ADD_EXACTLY(own, x) \
    davit__window_add(&own->window, own->state, davit__bits_of((double)(x)))
#define DAVIT__PART (DAVIT__OVER_OF(first_part) + DAVIT__BLOCK)

#if DAVIT_ON_GPU

template <bool largest> struct davit__by_extreme {
    DAVIT__MEMBER davit__located operator()(davit__located a_, davit__located b_) const
    { return davit__extreme(a_, b_, largest); }
};

DAVIT__INLINE void davit__deliver(davit_location *result, davit__located total)
{
    davit__deliver_location(result, total);
}

#define DAVIT__LOCATION_STORE(role, largest, name, own)                                           \
    davit__reduce(DAVIT__IN.name, own, davit__nowhere(largest), davit__by_extreme<largest>(),     \
                  DAVIT__IN.own##_parts, DAVIT__BLOCK, DAVIT__IN.davit__over);

/* A warp adds up its windows digit by digit, so that few atomic additions remain. */
DAVIT__INLINE void davit__exact_store(davit__exact own)
{
    const unsigned lane = DAVIT__LANE, count = DAVIT__LANES - lane / 32 * 32;
    const bool any = own.window.low != 0 || own.window.high != 0;
    const int first = DAVIT__FROM_FIRST(
        davit__warp_total(any ? own.window.first : (int)DAVIT__DIGITS, davit__by_davit_min(), count));
    const int end = DAVIT__FROM_FIRST(
        davit__warp_total(any ? own.window.first + 4 : 0, davit__by_davit_max(), count));

    _Pragma("unroll 1") for (int digit = first; digit < end; digit++) {
        const long long amount = davit__warp_total(davit__window_digit(own.window, digit),
                                                   davit__by_DAVIT__ADD(), count);
        if (lane % 32 == 0)
            davit__digit_add(own.state, digit, amount);
    }
}

#define DAVIT__EXACT_FAST(name, own)                                                              \
    davit__exact own = {{0, 0, 0}, DAVIT__IN.own##_parts[DAVIT__BLOCK % DAVIT__GPU_STATES].state};
#define DAVIT__EXACT_STORE(name, own) davit__exact_store(own);

#else

#define DAVIT__LOCATION_STORE(role, largest, name, own) DAVIT__IN.own##_parts[DAVIT__PART] = own;
#define DAVIT__LOCATION_FINISH(role, largest, name, own)                                          \
    davit__located own = davit__nowhere(largest);                                                 \
    for (davit_index davit__p = 0; davit__p < DAVIT__OVER_OF(parts); davit__p++)                  \
        own = davit__extreme(own, DAVIT__IN.own##_parts[davit__p], largest);                      \
    davit__deliver_location(DAVIT__IN.name, own);

#define DAVIT__EXACT_FAST(name, own)                                                              \
    davit_exact_sum own##_part = {0, {0}};                                                        \
    davit__exact own = {{0, 0, 0}, own##_part.state};
#define DAVIT__EXACT_STORE(name, own)                                                             \
    davit__window_spill(&own.window, own.state);                                                  \
    DAVIT__IN.own##_parts[DAVIT__PART] = own##_part;
#define DAVIT__EXACT_FINISH(name, own)

#endif
/* clang-format on */

#endif
