/* Threads that share the CPU's part in a large copy. They touch memory and nothing else: every
 * call into the back end stays on the caller's thread. */
#ifndef DVT_COPY_WORKERS_H
#define DVT_COPY_WORKERS_H

#include "backend/move.h"
#include <stdatomic.h>

typedef struct dvt_task {
    dvt_move move;
    bool spills;               /* it goes by dvt_move_spill() */
    dvt_cut cut;               /* into slices */
    struct dvt_notice *notice; /* NULL if the caller does it alone */
    atomic_int_fast64_t done;
} dvt_task;

/* dvt_host_move() of contiguous bytes, into a buffer that a device reads next. */
void dvt_move_spill(const dvt_move *move);

/* How many threads, the caller's included, should share this move. It starts those that are
 * missing, and makes do if the system refuses. */
int dvt_workers_hire(const dvt_move *move);

/* Offers `task->move` to that many threads. dvt_workers_finish() must follow. */
void dvt_workers_post(dvt_task *task, int threads);

/* Does the slices that nobody has taken, and waits for the others. */
void dvt_workers_finish(dvt_task *task);

/* Does moves on the CPU, in no order among themselves, with as many threads as they are worth. */
void dvt_workers_run(const dvt_move *moves, size_t count);

#endif
