#include "core/copy/crew.h"
#include "backend/host/kernels.h"
#include "core/private.h"
#include "core/trace/parts.h"
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

enum {
    MOST_HELPERS = 63,
    TIERS = 6, /* of 1, 2, 4, ... helpers, so that a small copy wakes only those that it needs */
    USUAL_THREADS = 16,
    MOST_TASKS = 32, /* of a batch at a time */
    SLICE_WORK = 256 << 10, /* in bytes of a contiguous copy */
    JUMP_WORK = 128,        /* what a jump to another cache line and page costs beside them */
    TILE_WORK = 8,          /* and what an element of a transpose does */
    LINGER_NS = 200000      /* a helper looks out this long for the next chunk before it sleeps */
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake[TIERS];
    dvt_task *tasks; /* that have slices left, oldest first */
    atomic_uint posts;
    bool stopping;
    int count;
    pthread_t helpers[MOST_HELPERS];
    char seats[MOST_HELPERS]; /* their addresses tell helpers their numbers */
    cpu_set_t cores;
    _Atomic pid_t process; /* that has the helpers; a forked child has none of them */
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .wake = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                   PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER}};

/* The lock is held for moments, and sleeping on it would cost more than a slice. */
static void lock(void)
{
    for (int attempt = 0; attempt < 200; attempt++)
        if (pthread_mutex_trylock(&crew.lock) == 0)
            return;
    pthread_mutex_lock(&crew.lock);
}

static int tier_of(int helper)
{
    return 31 - __builtin_clz((unsigned)helper + 1);
}

static void wake(int helpers)
{
    for (int tier = 0; tier <= tier_of(helpers - 1); tier++)
        pthread_cond_broadcast(&crew.wake[tier]);
}

static int64_t work_of(const dvt_move *move)
{
    const dvt_axis *row = &move->axis[0];
    const int64_t count = dvt_move_count(move);
    const bool far = dvt_magnitude(row->dst) >= 64 || dvt_magnitude(row->src) >= 64;

    if (dvt_move_source_axis(move) > 0) /* a transpose goes in tiles, which use whole lines */
        return count * (move->dst_size + TILE_WORK);
    return count * move->dst_size +
           dvt_least(far ? count : count / row->extent, INT32_MAX) * JUMP_WORK;
}

static void do_move(const dvt_task *task, const dvt_move *move)
{
    (task->spills ? dvt_move_spill : dvt_host_move)(move);
}

/* Takes the next slice under the lock, and does it outside. The task may be gone on return. */
static void do_slice_and_unlock(dvt_task *task)
{
    const int64_t number = task->taken++;
    dvt_move slice;

    if (task->taken == task->cut.pieces) {
        dvt_task **link = &crew.tasks;

        while (*link != task)
            link = &(*link)->next;
        *link = task->next;
    }
    pthread_mutex_unlock(&crew.lock);
    dvt_move_piece(&slice, &task->move, &task->cut, number);
    do_move(task, &slice);
    atomic_fetch_add(&task->done, 1);
}

static void linger_unlocked(int64_t until)
{
    const unsigned seen = atomic_load(&crew.posts);

    pthread_mutex_unlock(&crew.lock);
    while (atomic_load(&crew.posts) == seen && dvt_now() < until)
        sched_yield();
    lock();
}

static void *help(void *seat)
{
    const ptrdiff_t number = (char *)seat - crew.seats;
    int64_t awake_until = 0;

    lock();
    while (!crew.stopping) {
        dvt_task *task = crew.tasks;

        while (task && number >= task->helpers)
            task = task->next;
        if (task) {
            do_slice_and_unlock(task);
            awake_until = dvt_now() + LINGER_NS;
            lock();
        } else if (dvt_now() < awake_until) {
            linger_unlocked(awake_until);
        } else {
            pthread_cond_wait(&crew.wake[tier_of((int)number)], &crew.lock);
        }
    }
    pthread_mutex_unlock(&crew.lock);
    return NULL;
}

static bool is_forked(void)
{
    return crew.process && crew.process != getpid();
}

static void dismiss(void)
{
    if (is_forked())
        return;
    lock();
    crew.stopping = true;
    wake(MOST_HELPERS);
    pthread_mutex_unlock(&crew.lock);
    while (crew.count > 0)
        pthread_join(crew.helpers[--crew.count], NULL);
    crew.stopping = false;
    crew.process = 0;
}

/* New threads inherit the caller's cores, and a mask that leaves signals to the program's own. */
static void start_helpers(int wanted)
{
    sigset_t all;
    sigset_t before;

    crew.process = getpid();
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew.count < wanted &&
           pthread_create(&crew.helpers[crew.count], NULL, help, &crew.seats[crew.count]) == 0)
        crew.count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int hire(int64_t work)
{
    static dvt_hook hook = {.release = dismiss};
    const int64_t worthwhile = work / (2 * SLICE_WORK);
    const int64_t asked = davit__setting(DVT_SETTING_COPY_THREADS);
    cpu_set_t cores;

    if (worthwhile < 2 || sched_getaffinity(0, sizeof cores, &cores) != 0)
        return 1;

    int threads = (int)dvt_least(
        worthwhile,
        asked ? asked : dvt_least(dvt_host_core_share(CPU_COUNT(&cores)), USUAL_THREADS));

    if (threads == 1 || is_forked())
        return 1;
    davit__at_finalize(&hook);
    lock();
    if (!CPU_EQUAL(&cores, &crew.cores))
        for (int k = 0; k < crew.count; k++)
            pthread_setaffinity_np(crew.helpers[k], sizeof cores, &cores);
    crew.cores = cores;
    if (crew.count < threads - 1)
        start_helpers(threads - 1);
    threads = (int)dvt_least(threads, crew.count + 1);
    pthread_mutex_unlock(&crew.lock);
    return threads;
}

int dvt_crew_hire(const dvt_move *move)
{
    return hire(work_of(move));
}

void dvt_crew_post(dvt_task *task, int threads)
{
    task->helpers = threads - 1;
    if (task->helpers == 0)
        return;

    const int64_t slices = (work_of(&task->move) - 1) / SLICE_WORK + 1;
    dvt_task **link = &crew.tasks;

    task->cut = dvt_move_cut(&task->move, (dvt_move_count(&task->move) - 1) / slices + 1);
    task->taken = 0;
    task->next = NULL;
    atomic_store(&task->done, 0);
    lock();
    while (*link)
        link = &(*link)->next;
    *link = task;
    pthread_mutex_unlock(&crew.lock);
    atomic_fetch_add(&crew.posts, 1);
    wake(task->helpers);
}

static void take_part(dvt_task *task)
{
    for (lock(); task->taken < task->cut.pieces; lock())
        do_slice_and_unlock(task);
    pthread_mutex_unlock(&crew.lock);
}

static void await(dvt_task *task)
{
    while (atomic_load(&task->done) < task->cut.pieces)
        sched_yield();
}

void dvt_crew_finish(dvt_task *task)
{
    if (task->helpers == 0) {
        do_move(task, &task->move);
        return;
    }
    take_part(task);
    await(task);
}

/* All are posted before any is finished, so that no thread idles between two of them. */
static void share(const dvt_move *moves, size_t count, int threads)
{
    dvt_task tasks[MOST_TASKS];

    for (size_t k = 0; k < count; k++) {
        const int across = dvt_move_source_axis(&moves[k]);

        tasks[k].move = moves[k];
        tasks[k].spills = false;
        if (across > 1) /* so that a slice holds whole tiles */
            dvt_move_promote(&tasks[k].move, across, 1);
        dvt_crew_post(&tasks[k], threads);
    }
    for (size_t k = 0; k < count; k++)
        take_part(&tasks[k]);
    for (size_t k = 0; k < count; k++)
        await(&tasks[k]);
}

void dvt_crew_run(const dvt_move *moves, size_t count)
{
    for (size_t some = 0; count > 0; moves += some, count -= some) {
        int64_t work = 0;

        some = count < MOST_TASKS ? count : MOST_TASKS;
        for (size_t k = 0; k < some; k++)
            work += work_of(&moves[k]);

        const int threads = hire(work);

        if (threads > 1)
            share(moves, some, threads);
        for (size_t k = 0; threads == 1 && k < some; k++)
            dvt_host_move(&moves[k]);
    }
}
