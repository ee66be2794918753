/* The slow way to the pools' lock; pool.h has the fast one. */
#include "core/memory/pool.h"
#include <sched.h>
#include <time.h>

atomic_bool dvt_memory_locked;

/* A holder that takes long has lost its core or asks a stream, so the waiter then sleeps. */
void dvt_memory_await_lock(void)
{
    enum { SPINS = 1000, YIELDS = 20 };
    static const struct timespec nap = {0, 50000};

    for (int turn = 0; atomic_load_explicit(&dvt_memory_locked, memory_order_relaxed);) {
        if (turn == SPINS + YIELDS)
            nanosleep(&nap, NULL);
        else if (turn++ >= SPINS)
            sched_yield();
    }
}
