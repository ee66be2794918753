/* The race detector.
 *
 * precedence.c knows which work comes before which. history.c keeps the bytes that work has used,
 * and stops work that conflicts with any that is not before it. points.c does the same for the
 * points of one launch, and tells history.c what the launch used. footprint.c tells it that for
 * moves.
 *
 * Work that runs cannot fail, so the detector stops the program when it gets no memory.
 */
#ifndef DVT_CHECK_RACE_H
#define DVT_CHECK_RACE_H

#include "backend/check/check.h"
#include <sys/queue.h>

enum { DVT_WHAT_BYTES = 80 };

/* Zeroed, and released with free(). */
void *dvt_race_alloc(size_t count, size_t size);

/* precedence.c. The caller holds the queues' lock, down to dvt_precedence_close(). */

/* For each strand, the number of its last work that comes before some moment. NULL is none. */
typedef struct dvt_clock dvt_clock;

/* A stream's part. The host has waited for a stream that it destroys, so a new one may go on with
 * its strand. */
typedef struct dvt_strand dvt_strand;

/* The part of one work. */
typedef struct dvt_precedence {
    TAILQ_ENTRY(dvt_precedence) link;
    dvt_strand *strand;
    uint64_t number;
    dvt_clock *host;     /* what the host had waited for when it queued this */
    dvt_clock *awaited;  /* of an event */
    dvt_clock *recorded; /* likewise */
    /* Order may pass where the detector cannot follow: through a callback, a flag or another
     * process. What is before work that `signals` counts as waited for by the host, and all that
     * the host has waited for is before what follows work that `listens`. Set before submitting. */
    bool signals;
    bool listens;
} dvt_precedence;

/* Names one work in reports and in the history. Zeros are before everything. */
typedef struct dvt_stamp {
    uint64_t number;
    size_t strand;
    dvt_queue queue;
} dvt_stamp;

dvt_strand *dvt_strand_open(dvt_queue queue);
void dvt_strand_close(dvt_strand *strand);

/* What `strand` does next comes after what `other` has done. A NULL `strand` is the host. */
void dvt_strand_follow(dvt_strand *strand, const dvt_strand *other);

/* `awaited` and `recorded` are the clocks of events, or NULL. */
void dvt_precedence_submit(dvt_precedence *order, dvt_strand *strand, uint64_t number,
                           dvt_clock *awaited, dvt_clock **recorded);

/* Around the work, on the thread that runs it. `waited` promises that the host is about to follow
 * it. If no other stream has work either, it cannot race with any, and is not watched. */
void dvt_precedence_begin(dvt_precedence *order, const char *what, bool waited);
void dvt_precedence_end(dvt_precedence *order);

dvt_clock *dvt_clock_hold(dvt_clock *clock);
void dvt_clock_drop(dvt_clock *clock);

/* The host has waited for an event. */
void dvt_precedence_host_follow(const dvt_clock *clock);

void dvt_precedence_close(void);

/* The rest concern the work that this thread is running. */
typedef struct dvt_running {
    const char *what;
    dvt_stamp stamp;
    const dvt_clock *before;
    dvt_clock *settled; /* what is before all work that has yet to end */
} dvt_running;

/* NULL if there is none, or it is not watched. */
const dvt_running *dvt_precedence_running(void);

bool dvt_clock_covers(const dvt_clock *clock, const dvt_stamp *stamp);

/* history.c. Addresses are those that dvt_check_reach() gives. */

/* Does nothing unless the work is watched. */
void dvt_history_note(const void *address, size_t bytes, bool write);

/* Checks and keeps what was noted. The caller holds no lock of the back end, as for the next. */
void dvt_history_flush(void);

/* The running work, if any, frees these bytes. */
void dvt_history_free(const void *address, size_t bytes);

void dvt_history_clear(void);

/* Stops the program: the running work, which `does` something at `place`, has no order with
 * `other`. */
_Noreturn void dvt_history_stop(const char *does, const char *place, const char *other,
                                const dvt_stamp *stamp, const char *other_does);

#endif
