/* Preloaded into the tests under MPICH, which polls UCX without ever giving its core up. A rank
 * that shares a core with its peer would otherwise spend a time slice on every message. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

enum { POLLS_BEFORE_A_PAUSE = 100 };

unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker)
{
    static _Thread_local unsigned (*progress)(void *);
    static _Thread_local unsigned polls;

    if (!progress) {
        void *symbol = dlsym(RTLD_NEXT, "ucp_worker_progress");
        memcpy((void *)&progress, (const void *)&symbol, sizeof progress);
    }
    const unsigned events = progress(worker);
    polls = events ? 0 : polls + 1;
    if (polls % POLLS_BEFORE_A_PAUSE == POLLS_BEFORE_A_PAUSE - 1)
        usleep(1);
    return events;
}
