/* Combining locations, exact sums and the lines of an array. The CPU and the kernels compile this
 * same text; davit/kernel/terms.h explains an exact sum's state. */
#ifndef DVT_BACKEND_MOVE_TOTAL_H
#define DVT_BACKEND_MOVE_TOTAL_H

#include "backend/move_number.h"
#include "davit/kernel/terms.h"

/* Locations. */

/* The indices that an array's elements have. */
typedef struct dvt_frame {
    int64_t lower[DAVIT_LOCATION_RANK], extent[DAVIT_LOCATION_RANK];
} dvt_frame;

/* Within an array, a candidate is the bits of a double and its position in element order. */
DVT_INLINE dvt_bits dvt_no_candidate(int op)
{
    return dvt_bits_of(DVT_INFINITY | (op == DAVIT_OP_MAXLOC ? DVT_SIGN_BIT : 0), DAVIT__NOWHERE);
}

DVT_INLINE dvt_bits dvt_better_candidate(dvt_bits a, dvt_bits b, int op)
{
    const uint64_t first = davit__extreme_key(a.lo, op == DAVIT_OP_MAXLOC);
    const uint64_t second = davit__extreme_key(b.lo, op == DAVIT_OP_MAXLOC);
    const bool stays = first != second ? first < second : a.hi < b.hi;

    return dvt_bits_of(stays ? a.lo : b.lo, stays ? a.hi : b.hi);
}

DVT_INLINE void dvt_location_make(davit_location *location, dvt_bits best, const dvt_frame *frame)
{
    int64_t position = (int64_t)best.hi;

    location->value = dvt_as_double(dvt_is_nan(best.lo) ? DVT_QUIET_NAN : best.lo);
    for (int k = 0; k < DAVIT_LOCATION_RANK; k++) {
        location->index[k] = DAVIT__NOWHERE;
        if (best.hi != DAVIT__NOWHERE) {
            location->index[k] = frame->lower[k] + position % frame->extent[k];
            position /= frame->extent[k];
        }
    }
}

DVT_INLINE bool dvt_location_beats(const davit_location *a, const davit_location *b, int op)
{
    const uint64_t first = davit__extreme_key(dvt_double_bits(a->value), op == DAVIT_OP_MAXLOC);
    const uint64_t second = davit__extreme_key(dvt_double_bits(b->value), op == DAVIT_OP_MAXLOC);

    if (first != second)
        return first < second;
    for (int k = DAVIT_LOCATION_RANK - 1; k >= 0; k--)
        if (a->index[k] != b->index[k])
            return a->index[k] < b->index[k];
    return dvt_double_bits(a->value) < dvt_double_bits(b->value);
}

/* Exact sums. */

/* What a state brings to one word of another. It is below 2^33 in every digit but the last. */
DVT_INLINE uint64_t dvt_exact_share(const long long *state, int word)
{
    const uint64_t own = (uint64_t)state[word];

    if (word >= DAVIT__DIGITS)
        return own != 0;
    return (word < DAVIT__DIGITS - 1 ? own & UINT32_MAX : own) +
           (word > 0 ? (uint64_t)(state[word - 1] >> 32) : 0);
}

/* The nearest double to the digits, whose carries are done. */
DVT_INLINE uint64_t dvt_exact_round(const long long *digits)
{
    const bool negative = digits[DAVIT__DIGITS - 1] < 0;
    uint64_t carry = negative;
    uint64_t recent = 0; /* the last two digits of the magnitude */
    bool older = false;  /* whether any before them is not 0 */
    uint64_t head = 0;   /* the same, as they were at the highest that is not 0 */
    uint64_t third = 0;
    bool sticky = false;
    int top = -1;

    for (int k = 0; k < DAVIT__DIGITS; k++) {
        const uint64_t dropped = recent & UINT32_MAX;

        carry += (uint32_t)(negative ? ~digits[k] : digits[k]);
        recent = recent >> 32 | carry << 32;
        carry >>= 32;
        if (recent >> 32) {
            top = k;
            head = recent;
            third = dropped;
            sticky = older;
        }
        older = older || dropped != 0;
    }
    if (top < 0)
        return 0;

    const uint64_t sign = negative ? DVT_SIGN_BIT : 0;
    int highest = 32 * top + 31; /* the place of the leading bit */

    for (third <<= 32; !(head >> 63); highest--) {
        head = head << 1 | third >> 63;
        third <<= 1;
    }
    if (highest <= 52) /* a double holds all of it */
        return sign | head >> (63 - highest);

    const bool up = (head >> 10 & 1) && ((head & 0xbff) != 0 || third != 0 || sticky);
    const uint64_t bits = ((uint64_t)(highest - 52) << 52) + (head >> 11) + up;

    return sign | (bits < DVT_INFINITY ? bits : DVT_INFINITY);
}

/* Gives a sum the one state that stands for it, and its value. The digits are below 2^63 - 2^32. */
DVT_INLINE void dvt_exact_settle(davit_exact_sum *sum)
{
    long long *state = sum->state;
    const bool above = state[DAVIT__HAS_INFINITY] != 0;
    const bool below = state[DAVIT__HAS_INFINITY + 1] != 0;
    uint64_t carry = 0;

    for (int k = 0; k < DAVIT__DIGITS; k++) {
        carry += (uint64_t)state[k];
        state[k] = (long long)(k < DAVIT__DIGITS - 1 ? carry & UINT32_MAX : carry);
        carry = (uint64_t)((int64_t)carry >> 32);
    }
    for (int k = DAVIT__DIGITS; k < DAVIT__STATE_WORDS; k++)
        state[k] = state[k] != 0;
    sum->value = dvt_as_double(state[DAVIT__HAS_NAN] || (above && below) ? DVT_QUIET_NAN
                               : above                                   ? DVT_INFINITY
                               : below ? DVT_INFINITY | DVT_SIGN_BIT
                                       : dvt_exact_round(state));
}

/* Either kind. */

typedef union dvt_total {
    davit_location location;
    davit_exact_sum sum;
} dvt_total;

/* Lines. */

/* A line's total so far, with one more term. Truths become 0 or 1. */
DVT_INLINE dvt_bits dvt_line_add(dvt_bits total, dvt_bits x, bool first, int type, int op)
{
    x = dvt_number_term(x, x, type, op, false);
    if (dvt_op_is_logical(op))
        x.lo = x.lo != 0;
    return first ? x : dvt_combine(total, x, dvt_op_lowered(op), dvt_total_type(type, op));
}

#endif
