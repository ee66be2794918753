/* The measurements of DAVIT_PROFILE. Two events on its stream enclose the work of a call, and are
 * read once they are complete, so the profile adds no wait. The host's own waits are seen through a
 * copy of the back end's table. Nothing here makes a call fail. */
#include "backend/move.h"
#include "core/trace/parts.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { FEWEST_TO_COLLECT = 16 };

typedef struct span {
    struct span *next;
    dvt_queue queue;
    void *start, *stop;
    bool stopped;
    int64_t bytes;
    char name[sizeof((dvt_profile_row){0}).name];
} span;

static atomic_bool is_open;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static span *pending;
static size_t pending_count, collect_at;
static _Thread_local span *running;
static _Thread_local bool has_waited; /* in the running call */

/* `call` begins with one of the words. */
static bool is_among(const char *call, const char *const *words)
{
    for (; *words; words++)
        if (strncmp(call + strlen("davit_"), *words, strlen(*words)) == 0)
            return true;
    return false;
}

static bool waits_for_requests(const char *call)
{
    return is_among(call, (const char *const[]){"wait", NULL});
}

static bool has_work(const char *call)
{
    static const char *const idle[] = {"stream_", "event_", "timer_",      "alloc",     "free",
                                       "wait",    "test",   "graph_begin", "graph_end", NULL};

    return !is_among(call, idle) && !strstr(call, "_create") && !strstr(call, "_destroy");
}

bool dvt_call_is_local(const char *call)
{
    static const char *const local[] = {"launch",  "copy",    "mem",   "fill",         "dot",
                                        "mirror_", "symbol_", "clone", "graph_launch", NULL};

    return is_among(call, local) || strcmp(call, "davit_reduce") == 0 ||
           strcmp(call, "davit_gather") == 0 || strcmp(call, "davit_scatter") == 0;
}

static void name_call(char *name, size_t size, const dvt_watched *call)
{
    (void)snprintf(name, size, "%s%s%.95s", call->name + strlen("davit_"),
                   *call->subject ? " " : "", call->subject);
}

static void release(span *gone)
{
    if (gone->start)
        dvt_event_release(gone->start, true, gone->queue.device);
    if (gone->stop)
        dvt_event_release(gone->stop, true, gone->queue.device);
    davit__heap_free(gone);
}

/* Whether the span is done with. One that has failed counts without its time. */
static bool read_span(const span *item)
{
    double seconds = 0;
    bool done = true;

    if (dvt_table->event->query(&done, item->stop, item->queue.device) == DAVIT_SUCCESS && done)
        (void)dvt_table->event->elapsed(&seconds, item->start, item->stop, item->queue.device);
    if (done)
        dvt_profile_add(item->name, false, item->bytes, (int64_t)(1e9 * seconds));
    return done;
}

/* The list doubles between two looks, unless it has been emptied. */
void dvt_profile_collect(void)
{
    davit__quiet_begin();
    pthread_mutex_lock(&lock);
    for (span **link = &pending; *link;) {
        span *item = *link;

        if (read_span(item)) {
            *link = item->next;
            pending_count--;
            release(item);
        } else {
            link = &item->next;
        }
    }
    collect_at = 2 * pending_count + FEWEST_TO_COLLECT;
    pthread_mutex_unlock(&lock);
    davit__quiet_end();
}

static void record(void *event, span *item, bool *recorded)
{
    davit__quiet_begin();
    *recorded = dvt_table->event->record(event, item->queue) == DAVIT_SUCCESS;
    davit__quiet_end();
}

static span *make_span(dvt_queue queue)
{
    davit__quiet_begin();
    span *made = davit__heap_alloc(1, sizeof *made);

    if (made) {
        made->queue = queue;
        if (dvt_event_acquire(&made->start, true, queue.device) != DAVIT_SUCCESS ||
            dvt_event_acquire(&made->stop, true, queue.device) != DAVIT_SUCCESS) {
            release(made);
            made = NULL;
        }
    }
    davit__quiet_end();
    return made;
}

void dvt_profile_begin(const dvt_stream *stream, bool again)
{
    const dvt_watched *call = dvt_watch_call();
    bool recorded;

    if (!is_open || !call || (running && !again) || dvt_this_thread.recorded ||
        !has_work(call->name))
        return;
    if (!running && !(running = make_span(stream->queue)))
        return;
    record(running->start, running, &recorded);
    if (!recorded) {
        release(running);
        running = NULL;
    }
}

void dvt_profile_queued(void)
{
    if (running && dvt_call_is_local(dvt_watch_call()->name))
        record(running->stop, running, &running->stopped);
}

/* Returns whether the list has grown long. */
static bool keep(span *item, const dvt_watched *call, davit_status status)
{
    if (status == DAVIT_SUCCESS && !item->stopped)
        record(item->stop, item, &item->stopped);
    if (status != DAVIT_SUCCESS || !item->stopped) {
        release(item);
        return false;
    }
    name_call(item->name, sizeof item->name, call);
    /* Of a graph, only the steps that the host takes would count. */
    item->bytes = strcmp(call->name, "davit_graph_launch") == 0 ? 0 : call->bytes;
    pthread_mutex_lock(&lock);
    item->next = pending;
    pending = item;
    const bool due = ++pending_count >= collect_at;
    pthread_mutex_unlock(&lock);
    return due;
}

void dvt_profile_leave(const dvt_watched *call, davit_status status)
{
    if (!is_open)
        return;
    if (waits_for_requests(call->name))
        dvt_profile_add(call->name + strlen("davit_"), true, 0, dvt_now() - call->start);
    if ((running && keep(running, call, status)) || has_waited)
        dvt_profile_collect();
    running = NULL;
    has_waited = false;
}

/* The host's waits. */

static const dvt_backend *real;
static dvt_backend table;
static dvt_device_ops device_ops;
static dvt_stream_ops stream_ops;
static dvt_event_ops event_ops;
static dvt_move_ops move_ops;

static davit_status waited(int64_t start, davit_status status)
{
    const dvt_watched *call = dvt_watch_call();
    char name[sizeof running->name];

    if (!call || waits_for_requests(call->name))
        return status;
    has_waited = true;
    name_call(name, sizeof name, call);
    dvt_profile_add(name, true, 0, dvt_now() - start);
    return status;
}

#define TIMED(name, entry, parameters, arguments)    \
    static davit_status name parameters              \
    {                                                \
        const int64_t start = dvt_now();             \
                                                     \
        return waited(start, real->entry arguments); \
    }
TIMED(sync_device, device->sync, (int device), (device))
TIMED(sync_stream, stream->sync, (dvt_queue queue), (queue))
TIMED(sync_brief, stream->sync_brief, (dvt_queue queue), (queue))
TIMED(sync_event, event->sync, (void *event, int device), (event, device))
TIMED(complete, move->complete, (const dvt_move *move, dvt_queue queue), (move, queue))
TIMED(complete_encoded, move->complete_encoded, (const dvt_program *program, dvt_queue queue),
      (program, queue))

void dvt_profile_open(void)
{
    if (!davit__setting(DVT_SETTING_PROFILE))
        return;
    real = dvt_table;
    device_ops = *real->device;
    stream_ops = *real->stream;
    event_ops = *real->event;
    move_ops = *real->move;
    device_ops.sync = sync_device;
    stream_ops.sync = sync_stream;
    stream_ops.sync_brief = stream_ops.sync_brief ? sync_brief : NULL;
    event_ops.sync = sync_event;
    move_ops.complete = move_ops.complete ? complete : NULL;
    move_ops.complete_encoded = move_ops.complete_encoded ? complete_encoded : NULL;
    table = *real;
    table.device = &device_ops;
    table.stream = &stream_ops;
    table.event = &event_ops;
    table.move = &move_ops;
    dvt_table = &table;
    is_open = true;
}

void dvt_profile_close(void)
{
    if (!is_open)
        return;
    is_open = false;
    dvt_profile_collect();
    for (span *next; pending; pending = next) { /* only after a device has failed */
        next = pending->next;
        release(pending);
    }
    pending_count = 0;
    dvt_profile_report();
}
