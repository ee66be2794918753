/* What the compiler last said to each thread. */
#include "core/module/module.h"

/* Logs are listed, and not simply thread-local, so that davit_finalize can free them all. */
typedef struct thread_log {
    struct thread_log *next;
    uint64_t owner;
    char *text;
} thread_log;

static pthread_mutex_t logs_lock = PTHREAD_MUTEX_INITIALIZER;
static thread_log *logs;

static void free_logs(void)
{
    for (thread_log *next; logs; logs = next) {
        next = logs->next;
        davit__heap_free(logs->text);
        davit__heap_free(logs);
    }
}

/* The link to this thread's log, or the list's end. The caller holds the lock. */
static thread_log **own_log(uint64_t *owner)
{
    static uint64_t threads;
    static _Thread_local uint64_t self;
    thread_log **link = &logs;

    if (!self)
        self = ++threads;
    while (*link && (*link)->owner != self)
        link = &(*link)->next;
    *owner = self;
    return link;
}

davit_status dvt_module_log_keep(char *text)
{
    static dvt_hook hook = {.release = free_logs};
    const bool wanted = text && *text;
    thread_log *made = wanted ? davit__heap_alloc(1, sizeof *made) : NULL;
    uint64_t owner;

    davit__at_finalize(&hook);
    pthread_mutex_lock(&logs_lock);
    thread_log **link = own_log(&owner), *old = *link;

    if (old)
        *link = old->next;
    if (made) {
        *made = (thread_log){logs, owner, text};
        logs = made;
    }
    pthread_mutex_unlock(&logs_lock);
    davit__heap_free(old ? old->text : NULL);
    davit__heap_free(old);
    if (!made)
        davit__heap_free(text);
    return wanted && !made ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_SUCCESS;
}

const char *davit_module_log(void)
{
    uint64_t owner;

    pthread_mutex_lock(&logs_lock);
    const thread_log *own = *own_log(&owner);

    pthread_mutex_unlock(&logs_lock);
    return own ? own->text : "";
}
