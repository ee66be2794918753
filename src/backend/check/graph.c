/* Captures and graphs, with CUDA's rules. A captured piece of work is kept, and each launch submits
 * a copy of it: that of the first stream on the launch's own, and the rest on the graph's streams.
 */
#include "backend/graph.h"
#include "backend/check/queue.h"
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef struct lane {
    struct lane *next;
    void *captured; /* the stream, until the capture ends */
    void *own;      /* from then on, but for the first lane */
    const struct dvt_node *last;
} lane;

typedef struct dvt_node {
    struct dvt_node *next;
    lane *lane;
    dvt_work *work;
    dvt_work *copy; /* during a launch */
    struct dvt_node *awaited;
    bool records;
    bool is_awaited;
    dvt_check_event event; /* stands for the one that it records */
} node;

typedef struct attachment {
    struct attachment *next;
    void (*release)(void *data);
    void *data;
} attachment;

typedef struct graph {
    struct graph *next; /* of the open captures */
    uint64_t number;
    int device;
    bool ruined;
    lane first;
    node *nodes, **tail;
    attachment *attachments;
} graph;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(graph *) captures;
static uint64_t last_number;

static lane *lane_of(graph **in, dvt_queue queue)
{
    for (*in = captures; *in; *in = (*in)->next)
        for (lane *found = &(*in)->first; found; found = found->next)
            if (queue.native && found->captured == queue.native)
                return found;
    return NULL;
}

static graph *capture_of(const dvt_check_event *event)
{
    graph *found = captures;

    while (found && found->number != event->capture)
        found = found->next;
    return found;
}

static davit_status ruin(graph *capture, const char *what)
{
    if (capture)
        capture->ruined = true;
    return dvt_check_services->fail(DAVIT_ERROR_RUNTIME, "a capture does not permit %s", what);
}

static davit_status keep(graph *capture, lane *on, dvt_work *work, const dvt_check_event *awaited,
                         dvt_check_event *recorded)
{
    node *made = dvt_check_services->heap_alloc(1, sizeof *made);

    if (made && !on && (on = dvt_check_services->heap_alloc(1, sizeof *on))) {
        on->next = capture->first.next;
        capture->first.next = on;
    }
    if (!made || !on) {
        dvt_check_services->heap_free(made);
        return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    *made = (node){.lane = on, .work = work, .records = recorded != NULL};
    if (awaited) {
        made->awaited = awaited->node;
        made->awaited->is_awaited = true;
    }
    if (recorded) {
        recorded->capture = capture->number;
        recorded->node = made;
    }
    on->last = *capture->tail = made;
    capture->tail = &made->next;
    return DAVIT_SUCCESS;
}

static davit_status take(bool *taken, dvt_work *work, dvt_queue queue,
                         const dvt_check_event *awaited, dvt_check_event *recorded)
{
    graph *capture;
    lane *on = lane_of(&capture, queue);
    graph *source = awaited ? capture_of(awaited) : capture;

    *taken = on || (awaited && awaited->capture);
    if (!*taken)
        return DAVIT_SUCCESS;
    if (!source || (on && source != capture) || !queue.native)
        return ruin(capture, "a wait that crosses its bounds");
    if (work->on_host)
        return ruin(source, work->what);

    const davit_status status = keep(source, on, work, awaited, recorded);

    if (status == DAVIT_SUCCESS && !on)
        source->first.next->captured = queue.native;
    return status;
}

davit_status dvt_capture_submit(bool *taken, dvt_work *work, dvt_queue queue,
                                const dvt_check_event *awaited, dvt_check_event *recorded)
{
    pthread_mutex_lock(&lock);
    const davit_status status = take(taken, work, queue, awaited, recorded);
    if (!*taken && recorded)
        recorded->capture = 0;
    pthread_mutex_unlock(&lock);
    if (status != DAVIT_SUCCESS)
        dvt_check_services->heap_free(work);
    return status;
}

davit_status dvt_capture_check_wait(const dvt_queue *queue, const dvt_check_event *event,
                                    int device)
{
    davit_status status = DAVIT_SUCCESS;
    graph *capture;

    pthread_mutex_lock(&lock);
    if (queue && lane_of(&capture, *queue))
        status = ruin(capture, "a wait for its stream");
    if (event && event->capture)
        status = ruin(capture_of(event), "a wait for its event");
    for (capture = captures; capture; capture = capture->next)
        if (capture->device == device)
            status = ruin(capture, "a wait for its device");
    pthread_mutex_unlock(&lock);
    return status;
}

static bool is_captured(dvt_queue queue)
{
    graph *capture;

    if (!captures)
        return false;
    pthread_mutex_lock(&lock);
    const bool found = lane_of(&capture, queue) != NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

static davit_status begin(dvt_queue queue)
{
    DVT_CHECK_ENTER("graph");
    if (!queue.native || is_captured(queue))
        return ruin(NULL, "a start on this stream");

    graph *made = dvt_check_services->heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    made->device = queue.device;
    made->first.captured = queue.native;
    made->tail = &made->nodes;
    dvt_check_count_objects(1);
    pthread_mutex_lock(&lock);
    made->number = ++last_number;
    made->next = captures;
    captures = made;
    pthread_mutex_unlock(&lock);
    return DAVIT_SUCCESS;
}

static void destroy(void *native, int device)
{
    graph *gone = native;

    for (lane *side = gone->first.next, *next; side; side = next) {
        next = side->next;
        if (side->own)
            dvt_queue_destroy((dvt_queue){side->own, device});
        dvt_check_services->heap_free(side);
    }
    for (node *item = gone->nodes, *next; item; item = next) {
        next = item->next;
        dvt_queue_forget_event(&item->event);
        dvt_check_services->heap_free(item->work);
        dvt_check_services->heap_free(item);
    }
    for (attachment *item = gone->attachments, *next; item; item = next) {
        next = item->next;
        item->release(item->data);
        dvt_check_services->heap_free(item);
    }
    dvt_check_services->heap_free(gone);
    dvt_check_count_objects(-1);
}

static graph *stop(dvt_queue queue)
{
    graph *capture;

    pthread_mutex_lock(&lock);
    if (lane_of(&capture, queue) == NULL || capture->first.captured != queue.native)
        dvt_check_stop("a capture is ended on a stream that has begun none");
    if (captures == capture)
        captures = capture->next;
    for (graph *other = captures; other; other = other->next)
        if (other->next == capture)
            other->next = capture->next;
    pthread_mutex_unlock(&lock);
    return capture;
}

static davit_status instantiate(graph *made)
{
    DVT_CHECK_ENTER("graph");
    if (made->ruined)
        return dvt_check_services->fail(DAVIT_ERROR_RUNTIME, "the capture has been ruined");
    for (lane *side = made->first.next; side; side = side->next) {
        if (!side->last->is_awaited)
            return ruin(NULL, "an end before all of its streams have been joined");

        const davit_status status = dvt_queue_create(&side->own, false, made->device);

        if (status != DAVIT_SUCCESS)
            return status;
    }
    return DAVIT_SUCCESS;
}

static davit_status end(void **native, dvt_queue queue)
{
    graph *made = stop(queue);
    const davit_status status = instantiate(made);

    if (status == DAVIT_SUCCESS)
        *native = made;
    else
        destroy(made, queue.device);
    return status;
}

static void abandon(dvt_queue queue)
{
    destroy(stop(queue), queue.device);
}

/* All of the work is copied first, so that a launch is whole or nothing. */
static davit_status launch(void *native, dvt_queue queue)
{
    const graph *kept = native;
    davit_status status = DAVIT_SUCCESS;

    DVT_CHECK_ENTER("graph");
    for (node *item = kept->nodes; item && status == DAVIT_SUCCESS; item = item->next) {
        const size_t bytes = sizeof *item->work + item->work->bytes;

        item->copy = dvt_check_services->heap_alloc(1, bytes);
        if (item->copy)
            memcpy(item->copy, item->work, bytes);
        else
            status = DAVIT_ERROR_OUT_OF_MEMORY;
    }
    for (node *item = kept->nodes; item; item = item->next) {
        const dvt_queue on = item->lane->own ? (dvt_queue){item->lane->own, queue.device} : queue;

        if (status == DAVIT_SUCCESS)
            status = dvt_work_submit(item->copy, on, item->awaited ? &item->awaited->event : NULL,
                                     item->records ? &item->event : NULL);
        else
            dvt_check_services->heap_free(item->copy);
        item->copy = NULL;
    }
    return status;
}

static davit_status attach(void (*release)(void *data), void *data, dvt_queue queue)
{
    attachment *made = dvt_check_services->heap_alloc(1, sizeof *made);
    graph *capture;

    if (!made) {
        release(data);
        return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    pthread_mutex_lock(&lock);
    if (!lane_of(&capture, queue))
        dvt_check_stop("memory is tied to the capture of a stream that is in none");
    *made = (attachment){capture->attachments, release, data};
    capture->attachments = made;
    pthread_mutex_unlock(&lock);
    return DAVIT_SUCCESS;
}

const dvt_graph_ops dvt_check_graph_ops = {
    .trusted = true,
    .begin = begin,
    .end = end,
    .abandon = abandon,
    .launch = launch,
    .destroy = destroy,
    .is_captured = is_captured,
    .attach = attach,
};
