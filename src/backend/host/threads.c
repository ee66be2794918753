/* The threads that run kernels on the CPU. They inherit the affinity mask, and sleep when idle. */
#include "backend/backend.h"
#include "backend/host/kernels.h"
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, MOST_CPUS = 8192 };

typedef struct task {
    void (*work)(const void *context, uint64_t k);
    const void *context;
    uint64_t count;
    atomic_uint_fast64_t next;
} task;

/* Whoever has `turn` starts, uses and stops the workers. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static pthread_t workers[MOST_THREADS];
static int worker_count;
static pid_t started_in; /* 0 until they are started; a forked child has none of them */
static int holders;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wake = PTHREAD_COND_INITIALIZER;
static pthread_cond_t idle = PTHREAD_COND_INITIALIZER;
static task *offered; /* NULL once all of it is claimed */
static int working;
static bool stopping;

static int cores_of(pid_t process)
{
    cpu_set_t mask[MOST_CPUS / CPU_SETSIZE];

    return sched_getaffinity(process, sizeof mask, mask) == 0 ? CPU_COUNT_S(sizeof mask, mask) : 1;
}

static long local_ranks(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                        "SLURM_STEP_TASKS_PER_NODE"};

    for (size_t k = 0; k < sizeof names / sizeof *names; k++) {
        const char *text = getenv(names[k]);
        const long ranks = text ? strtol(text, NULL, 10) : 0;

        if (ranks > 0)
            return ranks;
    }
    return 1;
}

int dvt_host_thread_share(int own, int pool, long ranks)
{
    const long share = (pool > own ? pool : own) / ranks;

    if (share < 1)
        return 1;
    return share < own ? (int)share : own;
}

/* The launcher's cores are those that its ranks share, however it has bound each of them. */
int dvt_host_core_share(int own)
{
    const long ranks = local_ranks();

    return ranks == 1 ? own : dvt_host_thread_share(own, cores_of(getppid()), ranks);
}

static int thread_count(void)
{
    const int chosen = (int)davit__setting(DVT_SETTING_HOST_THREADS);

    return chosen ? chosen : dvt_host_core_share(cores_of(0));
}

static void work_on(task *shared)
{
    for (uint64_t k; (k = atomic_fetch_add(&shared->next, 1)) < shared->count;)
        shared->work(shared->context, k);
}

static void *serve(void *unused)
{
    (void)fesetenv(FE_DFL_ENV); /* whatever the thread that started this one had */
    pthread_mutex_lock(&lock);
    while (!stopping) {
        task *mine = offered;

        if (!mine) {
            pthread_cond_wait(&wake, &lock);
            continue;
        }
        working++;
        pthread_mutex_unlock(&lock);
        work_on(mine);
        pthread_mutex_lock(&lock);
        offered = NULL;
        if (--working == 0)
            pthread_cond_signal(&idle);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Workers take the signals of their own faults, and leave all others to the program. */
static void start(void)
{
    const int wanted = thread_count() - 1;
    sigset_t blocked, before;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    while (worker_count < wanted && worker_count < MOST_THREADS &&
           pthread_create(&workers[worker_count], NULL, serve, NULL) == 0)
        pthread_setname_np(workers[worker_count++], DVT_THREAD_NAME);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    started_in = getpid();
}

static void stop(void)
{
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_cond_broadcast(&wake);
    pthread_mutex_unlock(&lock);
    while (worker_count)
        pthread_join(workers[--worker_count], NULL);
    stopping = false;
    started_in = 0;
}

static void share(task *shared)
{
    pthread_mutex_lock(&lock);
    offered = shared;
    if (shared->count > (uint64_t)worker_count)
        pthread_cond_broadcast(&wake);
    else
        for (uint64_t k = 1; k < shared->count; k++)
            pthread_cond_signal(&wake);
    pthread_mutex_unlock(&lock);
    work_on(shared);
    pthread_mutex_lock(&lock);
    offered = NULL;
    while (working)
        pthread_cond_wait(&idle, &lock);
    pthread_mutex_unlock(&lock);
}

void dvt_host_parallel(void (*work)(const void *context, uint64_t k), const void *context,
                       uint64_t count)
{
    task shared = {work, context, count, 0};

    if (pthread_mutex_trylock(&turn) == 0) {
        if (!started_in)
            start();
        if (worker_count && started_in == getpid())
            share(&shared);
        pthread_mutex_unlock(&turn);
    }
    work_on(&shared);
}

void dvt_host_threads_hold(void)
{
    pthread_mutex_lock(&turn);
    holders++;
    pthread_mutex_unlock(&turn);
}

void dvt_host_threads_drop(void)
{
    pthread_mutex_lock(&turn);
    if (--holders == 0 && started_in == getpid())
        stop();
    pthread_mutex_unlock(&turn);
}
