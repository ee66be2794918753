/* Checking a message's view, ordering it on its stream, and copying ranges of its bytes. */
#include "core/copy/private.h"
#include "core/interop.h"
#include "mpi/message/message.h"
#include <string.h>

static bool is_contiguous(const davit_view *view)
{
    int64_t stride = (int64_t)view->element_size;

    for (int k = 0; k < view->rank; k++) {
        if (view->extent[k] > 1 && view->stride[k] != stride)
            return false;
        stride *= view->extent[k];
    }
    return true;
}

davit_status dvt_contents_open(dvt_contents *payload, const davit_view *view, davit_stream stream,
                               bool written)
{
    dvt_stream *found = NULL;

    payload->stream = stream ? stream : DAVIT_STREAM_DEFAULT;
    payload->device = davit__device_current();
    DVT_TRY(davit__stream_find(&found, stream, payload->device));
    DVT_TRY(davit__views_translate(&view, 1, "data"));
    DVT_TRY(davit__view_locate(&payload->count, &payload->place, view, written, "data"));
    if (!stream)
        DVT_TRY(davit__view_follow(view, NULL));
    payload->view = *view;
    payload->bytes = (size_t)payload->count * view->element_size;
    payload->contiguous = payload->bytes == 0 || is_contiguous(view);
    payload->on_host =
        davit__backend()->synchronous || (payload->place.memory != DAVIT_MEMORY_DEVICE &&
                                          payload->place.memory != DAVIT_MEMORY_MANAGED);
    return DAVIT_SUCCESS;
}

int dvt_contents_home(const dvt_contents *payload)
{
    return payload->place.device >= 0 ? payload->place.device : payload->device;
}

davit_view dvt_contents_line(const dvt_contents *payload, void *data, int64_t count)
{
    const size_t size = payload->view.element_size;

    return (davit_view){data, payload->view.type, 1, size, {count}, {(int64_t)size}};
}

static davit_status sync_stream(davit_stream handle, int device)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, device));
    return davit__stream_sync(stream);
}

static bool is_on_another_device(const dvt_contents *payload)
{
    return payload->place.memory == DAVIT_MEMORY_DEVICE && payload->place.device != payload->device;
}

davit_status dvt_contents_settle(const dvt_contents *payload)
{
    DVT_TRY(sync_stream(payload->stream, payload->device));
    if (payload->stream == DAVIT_STREAM_DEFAULT && is_on_another_device(payload))
        return sync_stream(payload->stream, payload->place.device);
    return DAVIT_SUCCESS;
}

/* Whether the payload's handle names, here and now, all that the message comes after. A default
 * stream is that of the current device. */
static bool has_one_stream(const dvt_contents *payload)
{
    return payload->stream != DAVIT_STREAM_DEFAULT ||
           (payload->device == davit__device_current() && !is_on_another_device(payload));
}

bool dvt_contents_copies_wait(const dvt_contents *payload)
{
    return !payload->on_host && has_one_stream(payload);
}

davit_status dvt_contents_query(bool *settled, const dvt_contents *payload)
{
    if (has_one_stream(payload))
        return davit_stream_query(settled, payload->stream);
    *settled = true;
    return dvt_contents_settle(payload);
}

davit_status dvt_contents_drain(davit_status status, dvt_contents *payload)
{
    enum { BRIEF_BYTES = 256 << 10 };
    dvt_stream *stream = NULL;

    if (!payload->busy)
        return status;
    payload->busy = false;
    DVT_TRY(davit__stream_find(&stream, payload->stream, payload->busy_device));
    if (status != DAVIT_SUCCESS) {
        davit__stream_drain(stream);
        return status;
    }
    return payload->place.memory == DAVIT_MEMORY_DEVICE && payload->bytes <= BRIEF_BYTES
               ? davit__stream_sync_brief(stream)
               : davit__stream_sync(stream);
}

/* A walk through a view in element order, and through its packed bytes alongside. */
typedef struct walk {
    const dvt_contents *payload;
    char *packed;
    bool unpack;
} walk;

static davit_status copy_bytes(walk *along, char *data, size_t bytes)
{
    char *packed = along->packed;

    along->packed += bytes;
    return along->unpack ? davit_memcpy(data, packed, bytes, along->payload->stream)
                         : davit_memcpy(packed, data, bytes, along->payload->stream);
}

/* Copies `count` whole indices of an axis, which take `bytes` in all. */
static davit_status copy_box(walk *along, char *data, int axis, size_t count, size_t bytes)
{
    davit_view box = along->payload->view;
    const davit_view line =
        dvt_contents_line(along->payload, along->packed, (int64_t)(bytes / box.element_size));

    box.data = data;
    box.rank = axis + 1;
    box.extent[axis] = (int64_t)count;
    along->packed += bytes;
    return along->unpack ? davit_copy(&box, &line, along->payload->stream)
                         : davit_copy(&line, &box, along->payload->stream);
}

/* Copies bytes `first` to `end` of the block that axes 0 to `axis` span at `data`. Along the axis
 * they are the end of one index, some whole ones, and the start of another. */
static davit_status copy_range(walk *along, char *data, int axis, size_t first, size_t end)
{
    size_t step = along->payload->view.element_size;

    if (axis < 0)
        return copy_bytes(along, data + first, end - first);
    for (int k = 0; k < axis; k++)
        step *= (size_t)along->payload->view.extent[k];
    while (first < end) {
        char *at = data + (int64_t)(first / step) * along->payload->view.stride[axis];
        const size_t within = first % step;
        const size_t whole = within == 0 ? (end - first) / step : 0;
        const size_t part = end - first < step - within ? end - first : step - within;

        DVT_TRY(whole ? copy_box(along, at, axis, whole, whole * step)
                      : copy_range(along, at, axis - 1, within, within + part));
        first += whole ? whole * step : part;
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_contents_move(dvt_contents *payload, int way, char *packed, size_t first,
                               size_t bytes)
{
    walk along = {payload, packed, way == DVT_RECEIVE};

    if (bytes == 0)
        return DAVIT_SUCCESS;
    payload->busy = true;
    payload->busy_device = davit__device_current();
    return copy_range(&along, payload->view.data, payload->contiguous ? -1 : payload->view.rank - 1,
                      first, first + bytes);
}

/* On the host, planning so short a copy would take longer than the copy. On a device, one pinned
 * buffer and one wait take less time than the pipeline for pageable memory. */
davit_status dvt_contents_move_eager(dvt_contents *payload, int way, char *pageable, size_t bytes,
                                     dvt_buffer *pinned)
{
    char *near = payload->view.data;

    if (bytes == 0 || (payload->on_host && !payload->contiguous))
        return dvt_contents_drain(dvt_contents_move(payload, way, pageable, 0, bytes), payload);
    if (!payload->on_host && !pinned->data)
        DVT_TRY(dvt_buffer_alloc(pinned, DVT_EAGER_BYTES, DAVIT_MEMORY_PINNED, payload->device));
    if (!payload->on_host)
        near = pinned->data;
    if (way == DVT_RECEIVE)
        memcpy(near, pageable, bytes);
    if (!payload->on_host)
        DVT_TRY(dvt_contents_drain(dvt_contents_move(payload, way, near, 0, bytes), payload));
    if (way == DVT_SEND)
        memcpy(pageable, near, bytes);
    return DAVIT_SUCCESS;
}

/* For views that no one copy pairs. */
static davit_status pull_in_parts(dvt_contents *payload, const davit_view *source)
{
    dvt_contents from = {0};
    dvt_buffer packed = {0};
    davit_status status = DAVIT_SUCCESS;

    DVT_TRY(dvt_contents_open(&from, source, payload->stream, false));
    if (!from.contiguous) {
        DVT_TRY(dvt_buffer_alloc(&packed, from.bytes, DAVIT_MEMORY_DEVICE, from.device));
        status = dvt_contents_move(&from, DVT_SEND, packed.data, 0, from.bytes);
    }
    if (status == DAVIT_SUCCESS)
        status = dvt_contents_move(payload, DVT_RECEIVE, packed.data ? packed.data : source->data,
                                   0, from.bytes);
    status = dvt_contents_drain(status, payload->busy ? payload : &from);
    dvt_buffer_free(&packed);
    return status;
}

davit_status dvt_contents_pull(dvt_contents *payload, const davit_view *source, int64_t count)
{
    const davit_view target =
        payload->contiguous ? dvt_contents_line(payload, payload->view.data, count) : payload->view;
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, payload->stream, payload->device));
    const davit_status status = davit__copy_complete(&target, source, stream);
    return status == DAVIT_ERROR_SHAPE ? pull_in_parts(payload, source) : status;
}
