/* Totals that are more than a number. Part of davit.h and of davit_kernel.h.
 *
 * Kernels and davit_reduce() make them, and davit_reduce() and the collectives combine them. How
 * the terms were shared out among threads, calls and ranks changes no bit of either. In a view they
 * are opaque elements, and the op says which. */
#ifndef DAVIT_TOTAL_H
#define DAVIT_TOTAL_H

#define DAVIT_LOCATION_RANK 7

/* An extreme and where it is, for DAVIT_OP_MINLOC and _MAXLOC. A NaN beats any number, and -0 ties
 * with +0. A tie goes to the first in element order, where the last index counts most. Indices
 * beyond the rank are 0. Of no terms, the value is infinite and every index is INT64_MAX.
 *
 * Integers of 64 bits are refused, since a double cannot tell them all apart. */
typedef struct davit_location {
    double value;
    long long index[DAVIT_LOCATION_RANK];
} davit_location;

/* A sum of reals without any rounding, for DAVIT_OP_EXACT_SUM. All zeros are the sum of nothing.
 * `value` is the nearest double, with ties to even: infinite if the whole sum overflows, and never
 * -0. Infinite terms give their infinity; both kinds, or a NaN, give NaN. It is only an output.
 *
 * Subnormal terms count in full, and no partial sum overflows. A float gets `value`, rounded
 * again. A thread adds in its registers while its terms are within a factor of 2^32 of each
 * other, and at most 2^64. Terms that jump further go through memory, which is slower and just
 * as exact. */
typedef struct davit_exact_sum {
    double value;
    long long state[71]; /* Davit's own */
} davit_exact_sum;

#endif
