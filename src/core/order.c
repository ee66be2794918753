/* The ranges that queued work uses, and following that work; order.h has the scheme. */
#include "core/graph/record.h"

atomic_uint_fast64_t dvt_order_clock = 1;
pthread_mutex_t dvt_order_lock = PTHREAD_MUTEX_INITIALIZER;
dvt_stream *dvt_order_streams;

static pthread_cond_t follower_left = PTHREAD_COND_INITIALIZER;

void dvt_order_open(dvt_stream *stream)
{
    stream->order.done = dvt_order_tick();
    pthread_mutex_lock(&dvt_order_lock);
    stream->order.next = dvt_order_streams;
    dvt_order_streams = stream;
    pthread_mutex_unlock(&dvt_order_lock);
}

void dvt_order_close(dvt_stream *stream)
{
    dvt_stream **link = &dvt_order_streams;

    pthread_mutex_lock(&dvt_order_lock);
    while (stream->order.followers > 0)
        pthread_cond_wait(&follower_left, &dvt_order_lock);
    while (*link != stream)
        link = &(*link)->order.next;
    *link = stream->order.next;
    dvt_deferred_close(stream);
    pthread_mutex_unlock(&dvt_order_lock);
    dvt_ranges_free(&stream->order.uses);
}

void dvt_order_unfollow(dvt_order *order)
{
    if (--order->followers == 0)
        pthread_cond_broadcast(&follower_left);
}

void dvt_order_device_done(int device, uint64_t time)
{
    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *stream = dvt_order_streams; stream; stream = stream->order.next)
        if (stream->queue.device == device)
            dvt_raise(&stream->order.done, time);
    pthread_mutex_unlock(&dvt_order_lock);
}

/* Its uses are complete, and have no error left to report. */
static bool is_settled(const dvt_order *order)
{
    return order->last_use <= order->done && order->deferred_count == 0;
}

bool davit__stream_is_settled(dvt_stream *stream)
{
    pthread_mutex_lock(&dvt_order_lock);
    const bool settled = is_settled(&stream->order);
    pthread_mutex_unlock(&dvt_order_lock);
    return settled && !stream->has_foreign_work;
}

bool davit__streams_idle(void)
{
    bool idle = true;

    davit__quiet_begin();
    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *stream = dvt_order_streams; stream && idle; stream = stream->order.next) {
        if (is_settled(&stream->order))
            continue;
        stream->order.followers++;
        pthread_mutex_unlock(&dvt_order_lock);
        idle = davit__stream_query(&idle, stream) == DAVIT_SUCCESS && idle;
        pthread_mutex_lock(&dvt_order_lock);
        if (--stream->order.followers == 0)
            pthread_cond_broadcast(&follower_left);
    }
    pthread_mutex_unlock(&dvt_order_lock);
    davit__quiet_end();
    return idle;
}

davit_status davit__ranges_use(const dvt_range *ranges, size_t count, dvt_stream *stream)
{
    dvt_order *order = &stream->order;
    bool noted = true;

    pthread_mutex_lock(&dvt_order_lock);
    if (is_settled(order))
        dvt_ranges_clear(&order->uses);
    order->last_use = dvt_order_now();
    for (size_t k = 0; noted && k < count; k++)
        noted = dvt_ranges_add(&order->uses, ranges[k], order->last_use, order->done);
    pthread_mutex_unlock(&dvt_order_lock);
    return noted ? DAVIT_SUCCESS : davit__stream_sync(stream);
}

davit_status dvt_range_use(dvt_range range, dvt_stream *stream)
{
    if (range.start == range.end)
        return DAVIT_SUCCESS;
    return dvt_records(stream) ? dvt_record_use(range) : davit__ranges_use(&range, 1, stream);
}

/* `stream` is NULL for the host. Work that is complete may still have an error to report. */
static davit_status follow_stream(dvt_stream *stream, dvt_stream *other, bool complete)
{
    if (!stream)
        return complete ? davit__stream_report(other)
                        : dvt_stream_finish(DAVIT_SUCCESS, other, NULL);

    const dvt_point point = {other, complete ? other->order.done : dvt_order_tick()};

    if (!complete)
        DVT_TRY(davit__stream_follow(stream, other));
    return dvt_stream_note_wait(stream, point, true);
}

/* An allocation on a stream counts as a use: its bytes may still serve that stream's earlier work.
 */
static davit_status follow(dvt_stream *stream, dvt_range range, const dvt_stream *own)
{
    davit_status status = DAVIT_SUCCESS;

    if (range.start == range.end)
        return DAVIT_SUCCESS;
    if (!stream && dvt_this_thread.began)
        DVT_TRY(dvt_recordings_avoid(range));

    const dvt_point birth = dvt_allocation_birth(range.start);

    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *other = dvt_order_streams; other && !status; other = other->order.next) {
        dvt_order *order = &other->order;
        const uint64_t done = order->done;

        if (other == own)
            continue;

        uint64_t time = is_settled(order) ? 0 : dvt_ranges_meet(&order->uses, range, done);

        if (birth.stream == other && birth.time > done)
            time = birth.time;
        if (time == 0)
            continue;
        order->followers++;
        pthread_mutex_unlock(&dvt_order_lock);
        status = follow_stream(stream, other, time <= done);
        pthread_mutex_lock(&dvt_order_lock);
        dvt_order_unfollow(order);
    }
    pthread_mutex_unlock(&dvt_order_lock);
    return status;
}

bool dvt_range_is_busy(dvt_range range)
{
    bool busy = false;

    pthread_mutex_lock(&dvt_order_lock);
    for (dvt_stream *stream = dvt_order_streams; stream && !busy; stream = stream->order.next) {
        dvt_order *order = &stream->order;
        const uint64_t done = order->done;

        busy = order->last_use > done && dvt_ranges_meet(&order->uses, range, done) > done;
    }
    pthread_mutex_unlock(&dvt_order_lock);
    return busy;
}

davit_status dvt_range_await(dvt_range range, const dvt_stream *own)
{
    return follow(NULL, range, own);
}

davit_status dvt_range_follow(dvt_range range, dvt_stream *stream)
{
    return follow(stream, range, stream);
}

davit_status davit__view_use(const davit_view *view, dvt_stream *stream)
{
    return dvt_range_use(dvt_range_of_view(view), stream);
}

davit_status davit__view_follow(const davit_view *view, dvt_stream *stream)
{
    return dvt_range_follow(dvt_range_of_view(view), stream);
}
