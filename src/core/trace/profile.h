/* What the MPI library needs of DAVIT_PROFILE, and of the names in traces. */
#ifndef DVT_PROFILE_H
#define DVT_PROFILE_H

#include "core/private.h"
#include <stdatomic.h>

/* Set while anything looks at the calls: a trace, a timeline, a profile or a vendor's profiler. */
extern atomic_bool davit__watching;

static inline bool dvt_is_watched(void)
{
    return __builtin_expect(atomic_load_explicit(&davit__watching, memory_order_relaxed), 0);
}

/* Names what the running call works on, unless it has a name already, and adds to its bytes.
 * `subject` may be NULL. Call it only if dvt_is_watched(). */
void davit__watch_subject(const char *subject, int64_t bytes);

/* The sums over `ranks` processes, of the work or of the waits of one call and subject. */
typedef struct dvt_profile_row {
    char name[128];
    int64_t is_wait, ranks, calls, bytes;
    int64_t nanoseconds, least, most; /* the last two are single processes' */
} dvt_profile_row;

enum { DVT_PROFILE_ROWS = 1024 };

/* It is sent as bytes, as far as it is in use. */
typedef struct dvt_profile {
    int64_t ranks, count;
    dvt_profile_row rows[DVT_PROFILE_ROWS];
} dvt_profile;

/* Leaves the printing to the caller, who takes the table when the process is about to end. */
void davit__profile_defer(void);

/* Moves this process's table to `taken`. The library need not be running. */
void davit__profile_take(dvt_profile *taken);

void davit__profile_merge(dvt_profile *into, const dvt_profile *other);

/* Sorts it, and prints it to standard error. */
void davit__profile_print(dvt_profile *profile);

#endif
