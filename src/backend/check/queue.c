/* The scheduler. A wait marks the work that it needs as wanted, and then runs wanted work, in the
 * seed's order, until its own is done. Nothing else makes work run, but for the pack of a queued
 * exchange: that is wanted at once, and a thread of the back end runs it if no wait does. */
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef struct stream {
    TAILQ_ENTRY(stream) link;
    STAILQ_HEAD(, dvt_work) queued; /* work stays at the head while it runs */
    dvt_work *unwanted;             /* the first work that no wait has needed */
    dvt_strand *strand;
    uint64_t id;
    int device;
    bool is_default;
    bool blocking;
    bool busy;
    unsigned polls;
} stream;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_ended = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, stream) streams = TAILQ_HEAD_INITIALIZER(streams);
static stream defaults[DVT_MAX_DEVICES];
static uint64_t last_number, last_id, last_run;
static uint64_t seed, draws;
static _Thread_local const char *running;

static struct {
    pthread_t thread;
    pthread_cond_t needed;
    bool started, stopping;
    int64_t unattended; /* such work that is queued */
} background = {.needed = PTHREAD_COND_INITIALIZER};

/* SplitMix64, so that a seed means the same with every C library. */
static uint64_t draw(uint64_t bound)
{
    uint64_t z = seed + ++draws * UINT64_C(0x9e3779b97f4a7c15);

    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (z ^ (z >> 31)) % bound;
}

static void follow_seed(void)
{
    const uint64_t now = (uint64_t)dvt_check_services->setting(DVT_SETTING_CHECK_SEED);

    if (now != seed)
        draws = 0;
    seed = now;
}

static stream *stream_of_id(uint64_t id)
{
    stream *s;

    TAILQ_FOREACH (s, &streams, link)
        if (s->id == id)
            return s;
    return NULL;
}

static stream *stream_of_queue(dvt_queue queue)
{
    stream *s;

    TAILQ_FOREACH (s, &streams, link)
        if (s->device == queue.device && (queue.native ? s == queue.native : s->is_default))
            return s;
    return NULL;
}

static davit_status no_such_queue(dvt_queue queue)
{
    return dvt_check_services->fail(DAVIT_ERROR_RUNTIME, "%p is not a stream of device %d",
                                    queue.native, queue.device);
}

/* The legacy rule: the default stream and the blocking streams of a device wait for each other. */
static bool in_order(const stream *a, const stream *b)
{
    return a->device == b->device &&
           ((a->is_default && b->blocking) || (a->blocking && b->is_default));
}

static bool passed(const stream *s, uint64_t number)
{
    return !s || STAILQ_EMPTY(&s->queued) || STAILQ_FIRST(&s->queued)->number > number;
}

static bool mark_passed(dvt_mark mark)
{
    return !mark.stream || passed(stream_of_id(mark.stream), mark.number);
}

/* Work depends only on older work and is taken oldest first, so this recurses once a stream. */
static void want(stream *s, uint64_t number) /* NOLINT(misc-no-recursion) */
{
    while (s && s->unwanted && s->unwanted->number <= number) {
        const dvt_work *work = s->unwanted;
        stream *other;

        s->unwanted = STAILQ_NEXT(work, link);
        TAILQ_FOREACH (other, &streams, link) {
            if (other->id == work->after.stream)
                want(other, work->after.number);
            if (in_order(s, other))
                want(other, work->number);
        }
    }
}

static bool can_run(const stream *s, bool overtake)
{
    const dvt_work *work = STAILQ_FIRST(&s->queued);
    const stream *other;

    if (!work || s->busy || (work == s->unwanted && !overtake) || !mark_passed(work->after))
        return false;
    TAILQ_FOREACH (other, &streams, link)
        if (in_order(s, other) && !passed(other, work->number))
            return false;
    return !work->ready || work->ready(work->payload);
}

/* Whether work may become able to run without any ending here. */
static bool depends_on_others(void)
{
    const stream *s;

    TAILQ_FOREACH (s, &streams, link) {
        const dvt_work *work = STAILQ_FIRST(&s->queued);

        if (work && work->ready && !s->busy && work != s->unwanted)
            return true;
    }
    return false;
}

/* A seed favours the stream that ran last, so that one stream can get far ahead of another. */
static stream *choose(void)
{
    const bool overtake = dvt_check_services->setting(DVT_SETTING_CHECK_OVERTAKE);
    stream *chosen = NULL, *s;
    uint64_t seen = 0;

    follow_seed();
    TAILQ_FOREACH (s, &streams, link) {
        if (!can_run(s, overtake))
            continue;
        if (!seed) {
            if (!chosen || passed(s, STAILQ_FIRST(&chosen->queued)->number))
                chosen = s;
        } else if (s->id == last_run && draw(2)) {
            return s;
        } else if (draw(++seen) == 0) {
            chosen = s;
        }
    }
    return chosen;
}

static void stamp(dvt_check_event *event)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    event->seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    event->work = NULL;
}

/* `waited` says that a wait of the host cannot end before this work. */
static void run_head(stream *s, bool waited)
{
    dvt_work *work = STAILQ_FIRST(&s->queued);
    const stream *other;

    if (s->unwanted == work)
        s->unwanted = STAILQ_NEXT(work, link);
    last_run = s->id;
    TAILQ_FOREACH (other, &streams, link)
        if (in_order(s, other))
            dvt_strand_follow(s->strand, other->strand);
    dvt_precedence_begin(&work->order, work->what, waited);
    if (work->run) {
        s->busy = true;
        pthread_mutex_unlock(&lock);
        running = work->on_host ? NULL : work->what;
        work->run(work->payload, s->device);
        dvt_watch_work_ended();
        running = NULL;
        pthread_mutex_lock(&lock);
        s->busy = false;
    }
    dvt_precedence_end(&work->order);
    if (work->event)
        stamp(work->event);
    background.unattended -= work->unattended;
    STAILQ_REMOVE_HEAD(&s->queued, link);
    dvt_check_services->heap_free(work);
    pthread_cond_broadcast(&work_ended);
}

/* It naps before it looks, so that a host that forgets to wait still tends to come first. */
static void *run_unattended(void *unused)
{
    const struct timespec nap = {0, 500000};

    pthread_mutex_lock(&lock);
    while (!background.stopping) {
        if (background.unattended == 0) {
            pthread_cond_wait(&background.needed, &lock);
            continue;
        }
        pthread_mutex_unlock(&lock);
        nanosleep(&nap, NULL);
        pthread_mutex_lock(&lock);
        for (stream *s; background.unattended > 0 && (s = choose());)
            run_head(s, false);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

static void leave_unattended(stream *s, const dvt_work *work)
{
    if (!background.started && pthread_create(&background.thread, NULL, run_unattended, NULL) != 0)
        dvt_check_stop("no thread can be started for queued communication");
    if (!background.started)
        pthread_setname_np(background.thread, DVT_THREAD_NAME);
    background.started = true;
    want(s, work->number);
    if (background.unattended++ == 0)
        pthread_cond_signal(&background.needed);
}

static void stop_background(void)
{
    pthread_mutex_lock(&lock);
    background.stopping = true;
    pthread_cond_signal(&background.needed);
    pthread_mutex_unlock(&lock);
    if (background.started)
        pthread_join(background.thread, NULL);
    background.started = background.stopping = false;
    background.unattended = 0;
}

/* What a wait is for: the work up to `number` on the streams that it covers. */
typedef struct goal {
    uint64_t number;
    uint64_t stream;
    int device;          /* all of its streams, unless -1 */
    int blocking_device; /* its blocking streams, unless -1 */
    dvt_clock *event;    /* if it is for an event's record */
} goal;

static bool covers(const goal *g, const stream *s)
{
    return s->id == g->stream || s->device == g->device ||
           (s->blocking && s->device == g->blocking_device);
}

static bool reached(const goal *g)
{
    const stream *s;

    TAILQ_FOREACH (s, &streams, link)
        if (covers(g, s) && !passed(s, g->number))
            return false;
    return true;
}

/* Unless it is `patient`, it gives up where it would wait for another process. */
static bool pursue(goal g, bool patient)
{
    stream *s;

    TAILQ_FOREACH (s, &streams, link)
        if (covers(&g, s))
            want(s, g.number);
    while (!reached(&g)) {
        s = choose();
        if (s) {
            run_head(s, patient && covers(&g, s) && !passed(s, g.number));
        } else if (!depends_on_others()) {
            pthread_cond_wait(&work_ended, &lock);
        } else if (patient) {
            pthread_mutex_unlock(&lock);
            sched_yield();
            pthread_mutex_lock(&lock);
        } else {
            return false;
        }
    }
    if (g.event)
        dvt_precedence_host_follow(g.event);
    else
        TAILQ_FOREACH (s, &streams, link)
            if (covers(&g, s))
                dvt_strand_follow(NULL, s->strand);
    return true;
}

/* The first query of pending work always says no, and the fourth only for another process. A yes
 * makes order, so the seed has a say only where the user allows overtaking. */
static void pursue_or_poll(bool *done, unsigned *polls, goal g)
{
    if (done) {
        const bool overtake = dvt_check_services->setting(DVT_SETTING_CHECK_OVERTAKE);

        follow_seed();
        *done = reached(&g) || ++*polls > (seed && overtake ? 1 + draw(3) : 2);
        if (!*done)
            return;
    }
    *polls = 0;
    if (!pursue(g, !done) && done)
        *done = false;
}

davit_status dvt_queue_wait(bool *done, dvt_queue queue)
{
    const davit_status status = dvt_capture_check_wait(&queue, NULL, -1);

    if (status != DAVIT_SUCCESS)
        return status;
    pthread_mutex_lock(&lock);
    stream *s = stream_of_queue(queue);
    if (s)
        pursue_or_poll(done, &s->polls,
                       (goal){last_number, s->id, -1, s->is_default ? s->device : -1, NULL});
    pthread_mutex_unlock(&lock);
    return s ? DAVIT_SUCCESS : no_such_queue(queue);
}

void dvt_queue_wait_event(bool *done, dvt_check_event *event)
{
    pthread_mutex_lock(&lock);
    const goal g = {event->mark.number, event->mark.stream, -1, -1, dvt_clock_hold(event->clock)};
    pursue_or_poll(done, &event->polls, g);
    dvt_clock_drop(g.event);
    pthread_mutex_unlock(&lock);
}

void dvt_queue_wait_device(int device)
{
    pthread_mutex_lock(&lock);
    pursue((goal){last_number, 0, device, -1, NULL}, true);
    pthread_mutex_unlock(&lock);
}

bool dvt_queue_event_time(double *seconds, const dvt_check_event *event)
{
    pthread_mutex_lock(&lock);
    const bool ran = event->mark.stream && !event->work;
    *seconds = event->seconds;
    pthread_mutex_unlock(&lock);
    return ran;
}

void dvt_queue_forget_event(dvt_check_event *event)
{
    pthread_mutex_lock(&lock);
    if (event->work)
        event->work->event = NULL;
    dvt_clock_drop(event->clock);
    pthread_mutex_unlock(&lock);
}

dvt_work *dvt_work_create(const char *what, void (*run)(void *payload, int device),
                          const void *payload, size_t bytes)
{
    dvt_work *work = dvt_check_services->heap_alloc(1, sizeof *work + bytes);

    if (!work)
        return NULL;
    work->run = run;
    work->bytes = bytes;
    snprintf(work->what, sizeof work->what, "%s", what);
    if (payload)
        memcpy(work->payload, payload, bytes);
    return work;
}

static void record(dvt_check_event *event, dvt_work *work, const stream *s)
{
    if (event->work)
        event->work->event = NULL;
    event->work = work;
    event->mark = (dvt_mark){s->id, work->number};
    event->polls = 0;
    work->event = event;
}

davit_status dvt_work_submit(dvt_work *work, dvt_queue queue, const dvt_check_event *awaited,
                             dvt_check_event *recorded)
{
    bool captured;
    const davit_status status = dvt_capture_submit(&captured, work, queue, awaited, recorded);

    if (captured)
        return status;
    pthread_mutex_lock(&lock);
    stream *s = stream_of_queue(queue);
    if (s) {
        work->number = ++last_number;
        if (awaited)
            work->after = awaited->mark;
        if (recorded)
            record(recorded, work, s);
        dvt_precedence_submit(&work->order, s->strand, work->number,
                              awaited ? awaited->clock : NULL, recorded ? &recorded->clock : NULL);
        STAILQ_INSERT_TAIL(&s->queued, work, link);
        if (!s->unwanted)
            s->unwanted = work;
        if (work->unattended)
            leave_unattended(s, work);
    }
    pthread_mutex_unlock(&lock);
    if (s)
        return DAVIT_SUCCESS;
    dvt_check_services->heap_free(work);
    return no_such_queue(queue);
}

const char *dvt_work_running(void)
{
    return running;
}

static void add_stream(stream *s, int device)
{
    STAILQ_INIT(&s->queued);
    s->device = device;
    pthread_mutex_lock(&lock);
    s->id = ++last_id;
    s->strand = dvt_strand_open((dvt_queue){s->is_default ? NULL : s, device});
    TAILQ_INSERT_TAIL(&streams, s, link);
    pthread_mutex_unlock(&lock);
}

davit_status dvt_queue_create(void **native, bool blocking, int device)
{
    stream *s = dvt_check_services->heap_alloc(1, sizeof *s);

    if (!s)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    s->blocking = blocking;
    add_stream(s, device);
    dvt_check_count_objects(1);
    *native = s;
    return DAVIT_SUCCESS;
}

void dvt_queue_destroy(dvt_queue queue)
{
    pthread_mutex_lock(&lock);
    stream *s = stream_of_queue(queue);
    if (!s || s->is_default)
        dvt_check_stop("%p is destroyed, but is no stream of device %d", queue.native,
                       queue.device);
    if (!STAILQ_EMPTY(&s->queued))
        dvt_check_stop("a stream is destroyed before %s on it has run",
                       STAILQ_FIRST(&s->queued)->what);
    TAILQ_REMOVE(&streams, s, link);
    dvt_strand_close(s->strand);
    pthread_mutex_unlock(&lock);
    dvt_check_services->heap_free(s);
    dvt_check_count_objects(-1);
}

void dvt_queues_open(void)
{
    draws = 0;
    for (int device = 0; device < dvt_check_device_count; device++) {
        defaults[device] = (stream){.is_default = true};
        add_stream(&defaults[device], device);
    }
}

/* Work that nobody waited for is dropped. A stream that is left stays allocated, to show as the
 * leak that it is. */
void dvt_queues_close(void)
{
    stream *s;

    stop_background();
    dvt_precedence_close();
    TAILQ_FOREACH (s, &streams, link)
        while (!STAILQ_EMPTY(&s->queued)) {
            dvt_work *work = STAILQ_FIRST(&s->queued);

            STAILQ_REMOVE_HEAD(&s->queued, link);
            dvt_check_services->heap_free(work);
        }
    TAILQ_INIT(&streams);
}
