/* A model of exact sums and locations that shares nothing with the library, and reals to try it. */
#ifndef DVT_TESTS_COPY_EXACT_H
#define DVT_TESTS_COPY_EXACT_H

#include "tests/support.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

enum { SUM_NIBBLES = 560, SUM_SCALE = 1132 };

/* Hexadecimal digits of the sum times 2^SUM_SCALE, which strtod() rounds. It starts zeroed. */
typedef struct model_sum {
    int64_t nibbles[SUM_NIBBLES];
    double special;
} model_sum;

static inline void model_sum_add(model_sum *sum, double x)
{
    int exponent = 0;

    if (!isfinite(x)) {
        sum->special += x;
        return;
    }

    uint64_t whole = (uint64_t)ldexp(fabs(frexp(x, &exponent)), 53);
    const int place = exponent - 53 + SUM_SCALE;

    whole <<= place % 4;
    for (int k = place / 4; whole; k++, whole >>= 4)
        sum->nibbles[k] += (x < 0 ? -1 : 1) * (int64_t)(whole & 15);
}

static inline double model_sum_value(const model_sum *sum)
{
    char text[SUM_NIBBLES + 16] = "0x";

    if (sum->special != 0)
        return isnan(sum->special) ? NAN : sum->special;
    for (int sign = 1;; sign = -1) {
        int64_t carry = 0;

        for (int k = 0; k < SUM_NIBBLES; k++, carry >>= 4) {
            carry += sign * sum->nibbles[k];
            text[1 + SUM_NIBBLES - k] = "0123456789abcdef"[carry & 15];
        }
        snprintf(text + 2 + SUM_NIBBLES, 14, "p-%d", SUM_SCALE);
        if (carry == 0)
            return sign * strtod(text, NULL);
    }
}

static inline bool same_bits(double a, double b)
{
    return (isnan(a) && isnan(b)) || (a == b && signbit(a) == signbit(b));
}

/* Whether `x` takes the place of an extreme that comes before it. */
static inline bool model_beats(double x, double best, davit_op op)
{
    return !isnan(best) && (isnan(x) || (op == DAVIT_OP_MINLOC ? x < best : x > best));
}

static inline uint64_t stir(uint64_t x)
{
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 31) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return x ^ x >> 29;
}

/* Term `k` of a series, whose seed picks what is hard about it. */
static inline double hard_real(uint64_t seed, int64_t k)
{
    static const double rare[] = {INFINITY, -INFINITY, NAN, -0.0, DBL_MAX, -DBL_MAX};
    const uint64_t bits = stir(stir(seed) + (uint64_t)k);
    const double unit = (double)(bits >> 11) * (bits & 1 ? -0x1p-53 : 0x1p-53);
    const int anywhere = (int)(stir(bits) % 2098) - 1074;

    switch (seed % 8) {
    case 0: /* of every size */
        return ldexp(unit, anywhere);
    case 1: /* subnormal, or nearly */
        return ldexp(unit, -1074 + (int)(stir(seed) % 64));
    case 2: /* overflows on the way, and perhaps in the end */
        return unit * DBL_MAX;
    case 3: /* large ones cancel, and leave small ones */
        return k % 3 == 2 ? unit : (k % 3 ? -1 : 1) * ldexp(1.3, (int)(stir(seed + k / 3) % 999));
    case 4: /* halfway between two doubles, or a hair from it */
        return k == 0   ? ldexp(0x1p53 + 2 * (double)(bits % 2), (int)(seed / 8 % 64))
               : k == 1 ? ldexp(bits & 1 ? -1 : 1, (int)(seed / 8 % 64))
                        : (k == 2) * (double)((int)(bits % 3) - 1) * ldexp(1, -anywhere / 4 - 260);
    case 5:
        return bits % 50 ? unit : rare[(stir(seed) + stir(bits) % 2) % 6];
    case 6: /* many ties */
        return (double)(bits % 3) * (seed & 8 ? -1 : 1) * (bits % 3 == 0 && bits & 64 ? -1 : 1);
    default: /* of one sign and size, which fill the windows */
        return ldexp(1 + fabs(unit), (int)(stir(seed) % 64) + (k > 300 ? 31 : 0));
    }
}

#endif
