/* Errors that queued work finds, which the next wait for that work reports; order.h has the scheme.
 * A wait for a stream is also one for the streams that it has waited for. */
#include "core/core.h"

/* What a wait for a stream must look into: a watcher, or another stream. A repeat only moves
 * `last`, so a stream that is never waited for does not grow. */
typedef struct dvt_deferred {
    uint64_t first, last; /* the times at which it was noted */
    dvt_watcher ask;
    void *data;
    dvt_stream *other;
    uint64_t may_reach, reaches; /* the time in `other` */
} deferred;

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static deferred *entry_for(dvt_order *order, deferred wanted)
{
    const size_t count = order->deferred_count;

    for (size_t k = 0; k < count; k++) {
        deferred *entry = &order->deferred[k];

        if (entry->ask == wanted.ask && entry->data == wanted.data && entry->other == wanted.other)
            return entry;
    }
    if (count == order->deferred_room) {
        deferred *grown = davit__heap_resize(order->deferred, 2 * count + 4, sizeof *grown);

        if (!grown)
            return NULL;
        order->deferred = grown;
        order->deferred_room = 2 * count + 4;
    }
    wanted.first = dvt_order_now();
    order->deferred[count] = wanted;
    order->deferred_count++;
    return &order->deferred[count];
}

static bool note(dvt_stream *stream, deferred wanted)
{
    deferred *entry = entry_for(&stream->order, wanted);

    if (!entry)
        return false;
    entry->last = dvt_order_now();
    entry->may_reach = later(entry->may_reach, wanted.may_reach);
    entry->reaches = later(entry->reaches, wanted.reaches);
    return true;
}

/* Drops from every stream what concerns a watcher's data, or else another stream. */
static void forget(const void *data, const dvt_stream *other)
{
    for (dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next) {
        dvt_order *order = &stream->order;
        size_t kept = 0;

        for (size_t k = 0; k < order->deferred_count; k++)
            if (order->deferred[k].data != data || order->deferred[k].other != other)
                order->deferred[kept++] = order->deferred[k];
        order->deferred_count = kept;
    }
}

void dvt_deferred_close(dvt_stream *stream)
{
    forget(NULL, stream);
    davit__heap_free(stream->order.deferred);
}

static dvt_stream *stream_at(dvt_point point)
{
    dvt_stream *stream = dvt_order_streams;

    while (stream && stream != point.stream)
        stream = stream->order.next;
    return stream;
}

davit_status davit__stream_watch(dvt_stream *stream, dvt_watcher ask, void *data)
{
    pthread_mutex_lock(&dvt_order_lock);
    const bool noted = note(stream, (deferred){.ask = ask, .data = data});
    pthread_mutex_unlock(&dvt_order_lock);
    if (noted)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__stream_sync(stream));
    return ask(data);
}

void davit__unwatch(const void *data)
{
    pthread_mutex_lock(&dvt_order_lock);
    forget(data, NULL);
    pthread_mutex_unlock(&dvt_order_lock);
}

davit_status dvt_stream_note_wait(dvt_stream *stream, dvt_point point, bool sure)
{
    pthread_mutex_lock(&dvt_order_lock);
    dvt_stream *other = stream_at(point);
    const bool noted =
        !other || other == stream ||
        note(stream,
             (deferred){.other = other, .may_reach = point.time, .reaches = sure ? point.time : 0});
    pthread_mutex_unlock(&dvt_order_lock);
    if (noted)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__stream_sync(stream));
    return dvt_point_report(point, sure);
}

/* Passes a stream's reach on to those that it has waited for, and says whether any moved. */
static bool spread(const dvt_order *order)
{
    bool moved = false;

    for (size_t k = 0; k < order->deferred_count; k++) {
        const deferred *entry = &order->deferred[k];

        if (!entry->other || entry->first > order->reach)
            continue;

        dvt_order *other = &entry->other->order;

        if (entry->last <= order->done)
            moved |= dvt_raise(&other->done, entry->reaches);
        moved |= other->reach < entry->may_reach;
        other->reach = later(other->reach, entry->may_reach);
    }
    return moved;
}

/* An entry stays until it has been looked into with all of its work complete. */
static davit_status ask_watchers(dvt_order *order)
{
    const uint64_t done = order->done;
    davit_status status = DAVIT_SUCCESS;
    size_t kept = 0;

    for (size_t k = 0; k < order->deferred_count; k++) {
        const deferred entry = order->deferred[k];
        const bool due = status == DAVIT_SUCCESS && entry.first <= order->reach;

        if (due && entry.ask)
            status = entry.ask(entry.data);
        if (!due || entry.last > done)
            order->deferred[kept++] = entry;
    }
    order->deferred_count = kept;
    return status;
}

/* The caller holds the lock, and has set the reach of the streams that were waited for. */
static davit_status report(void)
{
    davit_status status = DAVIT_SUCCESS;

    for (bool moved = true; moved;) {
        moved = false;
        for (const dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next)
            moved |= stream->order.reach && spread(&stream->order);
    }
    for (dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next) {
        if (stream->order.reach && status == DAVIT_SUCCESS && !dvt_is_quiet())
            status = ask_watchers(&stream->order);
        stream->order.reach = 0;
    }
    return status;
}

davit_status dvt_point_report(dvt_point point, bool sure)
{
    davit_status status = DAVIT_SUCCESS;

    pthread_mutex_lock(&dvt_order_lock);
    dvt_stream *stream = stream_at(point);
    if (stream) {
        dvt_raise(&stream->order.done, sure ? point.time : 0);
        stream->order.reach = point.time;
        status = report();
    }
    pthread_mutex_unlock(&dvt_order_lock);
    return status;
}

davit_status davit__stream_report(dvt_stream *stream)
{
    return stream->order.deferred_count == 0
               ? DAVIT_SUCCESS
               : dvt_point_report((dvt_point){stream, stream->order.done}, true);
}

davit_status dvt_device_report(int device)
{
    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next)
        if (device < 0 || stream->queue.device == device)
            stream->order.reach = stream->order.done;
    const davit_status status = report();
    pthread_mutex_unlock(&dvt_order_lock);
    return status;
}

/* Attending to work that other processes can hold up. */

static davit_status (*_Atomic attendant)(const dvt_host_wait *wait);

void davit__attendant_set(davit_status (*attend)(const dvt_host_wait *wait))
{
    attendant = attend;
}

/* Each step leads to an earlier time, so it ends. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool covers(dvt_point point, const dvt_stream *stream, const void *data)
{
    const dvt_stream *waited = stream_at(point);

    for (size_t k = 0; waited && k < waited->order.deferred_count; k++) {
        const deferred *entry = &waited->order.deferred[k];

        if (entry->last > point.time)
            continue;
        if (entry->other ? entry->reaches < point.time &&
                               covers((dvt_point){entry->other, entry->reaches}, stream, data)
                         : waited == stream && entry->data == data)
            return true;
    }
    return false;
}

bool davit__wait_covers(const dvt_host_wait *wait, const dvt_stream *stream, const void *data)
{
    pthread_mutex_lock(&dvt_order_lock);
    const bool covered = covers((dvt_point){wait->stream, wait->time}, stream, data);
    pthread_mutex_unlock(&dvt_order_lock);
    return covered;
}

davit_status dvt_point_attend(dvt_point point, davit_status (*query)(bool *done, void *object),
                              void *object)
{
    if (!attendant)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&dvt_order_lock);
    const dvt_stream *stream = stream_at(point);
    const bool watched = stream && stream->order.deferred_count > 0;
    pthread_mutex_unlock(&dvt_order_lock);
    return watched ? attendant(&(dvt_host_wait){point.stream, point.time, query, object})
                   : DAVIT_SUCCESS;
}

static davit_status query_stream(bool *done, void *stream)
{
    return dvt_table->stream->query(done, ((dvt_stream *)stream)->queue);
}

davit_status dvt_stream_attend(dvt_stream *stream)
{
    if (!attendant || stream->order.deferred_count == 0)
        return DAVIT_SUCCESS;
    return attendant(&(dvt_host_wait){stream, dvt_order_now(), query_stream, stream});
}

davit_status dvt_device_attend(int device)
{
    davit_status status = DAVIT_SUCCESS;

    if (!attendant)
        return status;
    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *stream = dvt_order_streams; stream && !status; stream = stream->order.next) {
        if (stream->queue.device != device)
            continue;
        stream->order.followers++;
        pthread_mutex_unlock(&dvt_order_lock);
        status = dvt_stream_attend(stream);
        pthread_mutex_lock(&dvt_order_lock);
        dvt_order_unfollow(&stream->order);
    }
    pthread_mutex_unlock(&dvt_order_lock);
    return status;
}
