/* Reports, and the handler that turns a touch of device memory into one.
 *
 * MPI libraries, Fortran run times and sanitizers handle SIGSEGV too, and may install theirs at any
 * time. So every call of the back end puts this handler in front again. A fault that is not the
 * back end's goes to the handler that was displaced: that one is reinstalled and the fault repeats.
 * Each is handed a fault once, so two handlers that defer to each other cannot loop.
 */
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction displaced, original;
static bool installed;

void dvt_check_stop(const char *format, ...)
{
    char line[1024] = "davit check: ";
    size_t length = strlen(line);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length - 1, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';
    const ssize_t written = write(STDERR_FILENO, line, length);
    (void)written;
    abort();
}

/* The faulting thread may hold the lock itself, so the wait has an end. */
static bool lock_slabs(void)
{
    const struct timespec pause = {0, 1000000};

    for (int tries = 0; tries < 2000; tries++) {
        if (pthread_mutex_trylock(&dvt_check_slabs_lock) == 0)
            return true;
        nanosleep(&pause, NULL);
    }
    return false;
}

static bool near(int64_t *offset, uintptr_t address, const char *start, size_t bytes)
{
    *offset = (int64_t)(address - (uintptr_t)start);
    return *offset >= -DVT_MOAT_BYTES && *offset < (int64_t)bytes + DVT_MOAT_BYTES;
}

static void report_if_in(const dvt_check_slab *slab, uintptr_t address, const char *what)
{
    char phrase[DVT_PHRASE_BYTES];
    int64_t offset;

    if (slab->ledger && near(&offset, address, slab->alias, slab->bytes)) {
        dvt_watch_describe(phrase, slab, offset);
        dvt_check_stop("%s touches memory out of bounds, at %s", what ? what : "the host", phrase);
    }
    if (slab->memory == DAVIT_MEMORY_DEVICE && near(&offset, address, slab->base, slab->bytes)) {
        dvt_watch_describe(phrase, slab, offset);
        if (what)
            dvt_check_stop("%s follows a device pointer that is not one of its arguments, to %s",
                           what, phrase);
        dvt_check_stop("the host touches device memory, at %s", phrase);
    }
}

static void report_if_ours(const void *address)
{
    const char *what = dvt_work_running();
    const dvt_check_slab *slab;

    if (lock_slabs()) {
        LIST_FOREACH (slab, &dvt_check_slabs, link)
            report_if_in(slab, (uintptr_t)address, what);
        pthread_mutex_unlock(&dvt_check_slabs_lock);
    }
    if (what)
        dvt_check_stop("%s touches the invalid address %p", what, address);
}

static void on_fault(int number, siginfo_t *info, void *context);

static bool is_ours(const struct sigaction *action)
{
    return action->sa_sigaction == on_fault;
}

static void install(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};

    sigemptyset(&action.sa_mask);
    sigaction(SIGSEGV, &action, NULL);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    struct sigaction current;

    (void)context;
    sigaction(SIGSEGV, NULL, &current);
    if (is_ours(&current) && !(current.sa_flags & SA_SIGINFO)) {
        install(); /* someone put it back with signal(), so `info` is not filled in */
        return;
    }
    const bool sent = info->si_code <= 0;
    if (!sent)
        report_if_ours(info->si_addr);
    sigaction(SIGSEGV, &displaced, NULL);
    displaced = original;
    original = (struct sigaction){.sa_handler = SIG_DFL};
    if (sent)
        raise(number);
}

void dvt_check_trap_set(void)
{
    struct sigaction current;

    pthread_mutex_lock(&lock);
    sigaction(SIGSEGV, NULL, &current);
    if (!is_ours(&current)) {
        original = installed ? original : current;
        displaced = current;
    }
    if (!is_ours(&current) || !(current.sa_flags & SA_SIGINFO))
        install();
    installed = true;
    pthread_mutex_unlock(&lock);
}

void dvt_check_trap_clear(void)
{
    struct sigaction current;

    pthread_mutex_lock(&lock);
    sigaction(SIGSEGV, NULL, &current);
    if (is_ours(&current))
        sigaction(SIGSEGV, &displaced, NULL);
    installed = false;
    pthread_mutex_unlock(&lock);
}
