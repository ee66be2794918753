/* The ways to do a conjugate-gradient iteration on a ring of ranks along z.
 *
 *   exchange the two z faces of p
 *   q = A p                                   pq   = sum over ranks of p q
 *   u += rr / pq * p, r -= rr / pq * q        next = sum over ranks of r r
 *   p = r + next / rr * p                     rr   = next
 *
 * A is the 7-point Laplacian. The ghosts of p along x and y are walls, and hold zero. */
#ifndef BENCH_STEP_H
#define BENCH_STEP_H

#include <stdbool.h>

/* The scalars on the device. Between iterations, NEXT is the square of the residual's norm. The
 * last two are for a rank's own part of a sum, and start as zero. */
enum { NEXT, RR, PQ, OWN_NEXT, OWN_PQ, SCALARS };

struct problem {
    int n;
    double *u, *r, *q; /* n^3 */
    double *p;         /* (n + 2)^3 */
    double *scalars;
    double rr; /* takes the place of scalars[NEXT] where the sums pass through the host */
};

/* All are collective, and one solver exists at a time. Rank r + 1 lies above rank r. */
struct solver {
    /* False, with a note of the reason, if it cannot run here. It may change the arrays. */
    bool (*create)(struct problem *problem);
    /* The work may still be queued on the side's stream afterwards. */
    void (*iterate)(struct problem *problem);
    void (*destroy)(void);
    bool sums_on_device;
};

extern const struct solver solver_davit_queued, solver_davit_staged, solver_davit_blocking;
extern const struct solver solver_davit_recorded;
extern const struct solver solver_by_hand, solver_by_hand_staged, solver_ccl;

#endif
