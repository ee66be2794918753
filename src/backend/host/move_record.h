/* Locations and exact sums on the CPU, at any alignment. */
#ifndef DVT_HOST_MOVE_RECORD_H
#define DVT_HOST_MOVE_RECORD_H

#include "backend/move_total.h"

/* The total of nothing. */
static inline void dvt_total_start(dvt_total *total, int op)
{
    if (op == DAVIT_OP_EXACT_SUM)
        memset(total, 0, sizeof *total);
    else
        dvt_location_make(&total->location, dvt_no_candidate(op), NULL);
}

static inline void dvt_total_add(dvt_total *total, const void *address, int op)
{
    dvt_total other;

    memcpy(&other, address, (size_t)dvt_record_size(op));
    if (op == DAVIT_OP_EXACT_SUM)
        for (int k = 0; k < DAVIT__STATE_WORDS; k++) {
            const unsigned long long word = total->sum.state[k],
                                     share = dvt_exact_share(other.sum.state, k);

            total->sum.state[k] = (long long)(word + share);
        }
    else if (dvt_location_beats(&other.location, &total->location, op))
        total->location = other.location;
}

static inline void dvt_total_store(void *address, dvt_total *total, int op)
{
    if (op == DAVIT_OP_EXACT_SUM)
        dvt_exact_settle(&total->sum);
    memcpy(address, total, (size_t)dvt_record_size(op));
}

#endif
