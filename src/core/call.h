/* The usual way into and out of a public function, inline; call.c has all the others. */
#ifndef DVT_CALL_H
#define DVT_CALL_H

#include "core/runtime.h"
#include "core/trace/profile.h"

/* DVT_CALL for a function that takes nanoseconds, in which two further calls show. */
#define DVT_CALL_INLINE(work, ...)                                                               \
    (dvt_leaves_plainly(dvt_enters_plainly() || davit__enter(__func__) ? (work)                  \
                                                                       : davit__start_failure()) \
         ? DAVIT_SUCCESS                                                                         \
         : davit__leave(__func__, dvt_this_thread.status, __VA_ARGS__))

static inline bool dvt_enters_plainly(void)
{
    if (!atomic_load_explicit(&dvt_running, memory_order_acquire) || dvt_is_watched())
        return false;
    dvt_this_thread.depth++;
    return true;
}

static inline bool dvt_leaves_plainly(davit_status status)
{
    dvt_thread *self = &dvt_this_thread;

    self->status = status;
    if (status != DAVIT_SUCCESS || self->recorded || self->translations || dvt_is_watched())
        return false;
    self->depth--;
    return true;
}

#endif
