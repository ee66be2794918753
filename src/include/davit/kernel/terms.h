/* What one term does to the totals of davit/total.h. Part of davit_kernel.h; the library compiles
 * it too. It is all integers, which no rounding mode, trap or flush to zero can disturb.
 *
 * An exact sum is a number in fixed point. Digit k of its state counts units of 2^(32 k - 1074), in
 * a signed word of 64 bits, so that carries can wait. Three flags follow the digits.
 *
 * A thread adds to a window of four digits in its registers, which takes any term whose exponent is
 * one of 64. Another term spills the window into a state in memory, and moves it. */
#ifndef DAVIT_KERNEL_TERMS_H
#define DAVIT_KERNEL_TERMS_H

#include "../total.h"

#if defined(__CUDACC__) || defined(__CUDACC_RTC__) || defined(__HIP__) || defined(__HIPCC_RTC__)
#define DAVIT__PER_TERM static __device__ inline __attribute__((always_inline, unused))
#define DAVIT__FETCH_ADD(word, by) \
    ((long long)atomicAdd((unsigned long long *)(word), (unsigned long long)(by)))
#else
#define DAVIT__PER_TERM static inline __attribute__((always_inline, unused))
#define DAVIT__FETCH_ADD(word, by) ((*(word) += (by)) - (by)) /* no two threads share a state */
#endif

#define DAVIT__NOWHERE 0x7fffffffffffffffLL
#define DAVIT__INFINITE 0x7ff0000000000000ULL

enum {
    DAVIT__DIGITS = 68,
    DAVIT__HAS_NAN = DAVIT__DIGITS,
    DAVIT__HAS_INFINITY, /* and after it, the negative one */
    DAVIT__STATE_WORDS = DAVIT__DIGITS + 3
};

typedef struct davit__window {
    unsigned long long low;
    long long high;
    int first; /* its lowest digit */
} davit__window;

/* Takes less than 2^40 in magnitude. A digit that is nearly full hands more than that on. */
DAVIT__PER_TERM void davit__digit_add(long long *state, int digit, long long amount)
{
    const long long before = amount ? DAVIT__FETCH_ADD(state + digit, amount) : 0;

    if ((before > 1LL << 62 || before < -(1LL << 62)) && digit + 1 < DAVIT__DIGITS) {
        const long long carry = before > 0 ? 256 : -256;

        (void)DAVIT__FETCH_ADD(state + digit, -carry * (1LL << 32));
        (void)DAVIT__FETCH_ADD(state + digit + 1, carry);
    }
}

/* What a window holds of any digit. */
DAVIT__PER_TERM long long davit__window_digit(davit__window window, int digit)
{
    const int place = digit - window.first;
    const unsigned long long half = place < 2 ? window.low : (unsigned long long)window.high;

    if (place == 3)
        return window.high >> 32;
    return (unsigned)place > 3 ? 0 : (long long)(place == 1 ? half >> 32 : half & 0xffffffffU);
}

DAVIT__PER_TERM void davit__window_spill(davit__window *window, long long *state)
{
    for (int digit = window->first; digit < window->first + 4; digit++)
        davit__digit_add(state, digit, davit__window_digit(*window, digit));
    window->low = 0;
    window->high = 0;
}

/* Adds the double that has these bits. */
DAVIT__PER_TERM void davit__window_add(davit__window *window, long long *state,
                                       unsigned long long bits)
{
    const int exponent = (int)(bits >> 52) & 0x7ff, negative = (int)(bits >> 63);
    const int lowest = exponent - (exponent != 0); /* the place of the term's last bit */
    const long long size = (long long)(bits << 12 >> 12 | (exponent ? 1ULL << 52 : 0));
    const long long term = negative ? -size : size;
    const bool full = ((unsigned long long)window->high + (1ULL << 62)) >> 63;

    if ((size != 0 && (unsigned)(lowest - 32 * window->first) > 63) || full || exponent == 0x7ff) {
        if (exponent == 0x7ff) {
            (void)DAVIT__FETCH_ADD(
                state + (bits << 12 ? DAVIT__HAS_NAN : DAVIT__HAS_INFINITY + negative), 1);
            return;
        }
        davit__window_spill(window, state);
        window->first = lowest < 16 ? 0 : (lowest - 16) / 32;
    }

    const int shift = (lowest - 32 * window->first) & 63;
    const unsigned long long low = (unsigned long long)term << shift;

    window->low += low;
    window->high += (term >> 1 >> (63 - shift)) + (window->low < low);
}

/* Of the doubles that have these bits, the one with the lowest key is the extreme. */
DAVIT__PER_TERM unsigned long long davit__extreme_key(unsigned long long bits, bool largest)
{
    const unsigned long long size = bits << 1 >> 1;

    if (size > DAVIT__INFINITE)
        return 0;
    return (bits >> 63 != 0) == largest ? (1ULL << 63) + size : (1ULL << 63) - size;
}

#endif
