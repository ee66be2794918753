#include "core/copy/workers.h"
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
    NOTICES = 64,
    MOST_TASKS = 32,        /* of a batch at a time */
    SLICE_WORK = 256 << 10, /* in bytes of a contiguous copy */
    JUMP_WORK = 128,        /* what a jump to another cache line and page costs beside them */
    TILE_WORK = 8,          /* and what an element of a transpose does */
    LINGER_NS = 200000      /* a helper looks out this long for the next chunk before it sleeps */
};

/* Where a task is posted. Slices are claimed without a lock, on which the helpers would pile up and
 * fall asleep. Whoever has claimed one may use `task`, which stays until all are done. */
typedef struct dvt_notice {
    _Alignas(64) atomic_int_fast64_t unclaimed;
    atomic_int helpers;
    dvt_task *task;
} dvt_notice;

static struct {
    dvt_notice notices[NOTICES];
    _Alignas(64) _Atomic uint64_t open; /* a bit for each notice that has slices left */
    _Alignas(64) pthread_mutex_t lock;  /* of the rest */
    pthread_cond_t wake[TIERS];
    uint64_t taken; /* a bit for each notice that is in use */
    int newest;     /* notices are used in turn, so helpers find the older tasks first */
    bool stopping;
    int count;
    pthread_t helpers[MOST_HELPERS];
    char seats[MOST_HELPERS]; /* their addresses tell helpers their numbers */
    cpu_set_t cores;
    _Atomic pid_t process; /* that has the helpers; a forked child has none of them */
} workers = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .wake = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                      PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                      PTHREAD_COND_INITIALIZER}};

static int tier_of(int helper)
{
    return 31 - __builtin_clz((unsigned)helper + 1);
}

static void wake(int helpers)
{
    for (int tier = 0; tier <= tier_of(helpers - 1); tier++)
        pthread_cond_broadcast(&workers.wake[tier]);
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

static uint64_t bit_of(const dvt_notice *notice)
{
    return UINT64_C(1) << (notice - workers.notices);
}

/* The first set bit from `start` on, going round. */
static int next_bit(uint64_t bits, int start)
{
    return bits >> start ? start + __builtin_ctzll(bits >> start) : __builtin_ctzll(bits);
}

/* False if no slice was left. The notice may have another task by now, which serves as well. */
static bool do_slice(dvt_notice *notice)
{
    const int64_t left = notice->unclaimed > 0 ? atomic_fetch_sub(&notice->unclaimed, 1) : 0;
    dvt_move slice;

    if (left <= 0)
        return false;

    dvt_task *task = notice->task;

    if (left == 1)
        atomic_fetch_and(&workers.open, ~bit_of(notice));
    dvt_move_piece(&slice, &task->move, &task->cut, task->cut.pieces - left);
    do_move(task, &slice);
    atomic_fetch_add(&task->done, 1);
    return true;
}

/* An open notice that wants this helper, or -1. */
static int find_notice(int helper, int start)
{
    for (uint64_t open = workers.open; open;) {
        const int at = next_bit(open, start);

        if (helper < workers.notices[at].helpers)
            return at;
        open &= ~bit_of(&workers.notices[at]);
    }
    return -1;
}

/* False if the workers are dismissed. */
static bool sleep_until_wanted(int helper)
{
    pthread_mutex_lock(&workers.lock);
    while (!workers.stopping && find_notice(helper, 0) < 0)
        pthread_cond_wait(&workers.wake[tier_of(helper)], &workers.lock);

    const bool wanted = !workers.stopping;

    pthread_mutex_unlock(&workers.lock);
    return wanted;
}

static void *help(void *seat)
{
    const int helper = (int)((char *)seat - workers.seats);
    int last = 0;

    while (sleep_until_wanted(helper)) {
        for (int64_t until = dvt_now() + LINGER_NS; dvt_now() < until;) {
            const int at = find_notice(helper, last);

            if (at >= 0 && do_slice(&workers.notices[at])) {
                last = at;
                until = dvt_now() + LINGER_NS;
            } else {
                sched_yield();
            }
        }
    }
    return NULL;
}

static bool is_forked(void)
{
    return workers.process && workers.process != getpid();
}

static void dismiss(void)
{
    if (is_forked())
        return;
    pthread_mutex_lock(&workers.lock);
    workers.stopping = true;
    wake(MOST_HELPERS);
    pthread_mutex_unlock(&workers.lock);
    while (workers.count > 0)
        pthread_join(workers.helpers[--workers.count], NULL);
    workers.stopping = false;
    workers.process = 0;
}

/* New threads inherit the caller's cores, and a mask that leaves signals to the program's own. */
static void start_helpers(int wanted)
{
    sigset_t all;
    sigset_t before;

    workers.process = getpid();
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (workers.count < wanted && pthread_create(&workers.helpers[workers.count], NULL, help,
                                                    &workers.seats[workers.count]) == 0)
        pthread_setname_np(workers.helpers[workers.count++], DVT_THREAD_NAME);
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
    pthread_mutex_lock(&workers.lock);
    if (!CPU_EQUAL(&cores, &workers.cores))
        for (int k = 0; k < workers.count; k++)
            pthread_setaffinity_np(workers.helpers[k], sizeof cores, &cores);
    workers.cores = cores;
    if (workers.count < threads - 1)
        start_helpers(threads - 1);
    threads = (int)dvt_least(threads, workers.count + 1);
    pthread_mutex_unlock(&workers.lock);
    return threads;
}

int dvt_workers_hire(const dvt_move *move)
{
    return hire(work_of(move));
}

void dvt_workers_post(dvt_task *task, int threads)
{
    task->notice = NULL;
    if (threads == 1)
        return;

    const int64_t slices = (work_of(&task->move) - 1) / SLICE_WORK + 1;

    task->cut = dvt_move_cut(&task->move, (dvt_move_count(&task->move) - 1) / slices + 1);
    atomic_store(&task->done, 0);
    pthread_mutex_lock(&workers.lock);
    if (~workers.taken) {
        workers.newest = next_bit(~workers.taken, (workers.newest + 1) % NOTICES);

        dvt_notice *notice = task->notice = &workers.notices[workers.newest];

        workers.taken |= bit_of(notice);
        notice->task = task;
        notice->helpers = threads - 1;
        workers.open |= bit_of(notice); /* before its last slice can be claimed, which closes it */
        notice->unclaimed = task->cut.pieces;
    }
    pthread_mutex_unlock(&workers.lock);
    wake(threads - 1);
}

static void take_part(const dvt_task *task)
{
    if (!task->notice)
        do_move(task, &task->move);
    while (task->notice && do_slice(task->notice)) {
    }
}

static void await(dvt_task *task)
{
    if (!task->notice)
        return;
    while (atomic_load(&task->done) < task->cut.pieces)
        sched_yield();
    pthread_mutex_lock(&workers.lock);
    workers.taken &= ~bit_of(task->notice);
    pthread_mutex_unlock(&workers.lock);
}

void dvt_workers_finish(dvt_task *task)
{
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
        dvt_workers_post(&tasks[k], threads);
    }
    for (size_t k = 0; k < count; k++)
        take_part(&tasks[k]);
    for (size_t k = 0; k < count; k++)
        await(&tasks[k]);
}

void dvt_workers_run(const dvt_move *moves, size_t count)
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
