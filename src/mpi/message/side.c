/* Checking a message's view, ordering it on its stream, and copying ranges of its bytes. */
#include "mpi/message/side.h"
#include "core/copy/private.h"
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

davit_status dvt_side_open(dvt_side *side, const davit_view *view, davit_stream stream,
                           bool written)
{
    dvt_stream *found = NULL;

    side->stream = stream ? stream : DAVIT_STREAM_DEFAULT;
    side->device = davit__device_current();
    DVT_TRY(davit__stream_find(&found, stream, side->device));
    DVT_TRY(davit__view_locate(&side->count, &side->place, view, written, "data"));
    if (!stream)
        DVT_TRY(davit__view_follow(view, NULL));
    side->view = *view;
    side->bytes = (size_t)side->count * view->element_size;
    side->contiguous = side->bytes == 0 || is_contiguous(view);
    side->on_host = davit__backend()->synchronous || (side->place.memory != DAVIT_MEMORY_DEVICE &&
                                                      side->place.memory != DAVIT_MEMORY_MANAGED);
    return DAVIT_SUCCESS;
}

int dvt_side_home(const dvt_side *side)
{
    return side->place.device >= 0 ? side->place.device : side->device;
}

davit_view dvt_side_line(const dvt_side *side, void *data, int64_t count)
{
    const size_t size = side->view.element_size;

    return (davit_view){data, side->view.type, 1, size, {count}, {(int64_t)size}};
}

static davit_status sync_stream(davit_stream handle, int device)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, device));
    return davit__stream_sync(stream);
}

static bool is_on_another_device(const dvt_side *side)
{
    return side->place.memory == DAVIT_MEMORY_DEVICE && side->place.device != side->device;
}

davit_status dvt_side_settle(const dvt_side *side)
{
    DVT_TRY(sync_stream(side->stream, side->device));
    if (side->stream == DAVIT_STREAM_DEFAULT && is_on_another_device(side))
        return sync_stream(side->stream, side->place.device);
    return DAVIT_SUCCESS;
}

/* Whether the side's handle names, here and now, all that the message comes after. A default stream
 * is that of the current device. */
static bool has_one_stream(const dvt_side *side)
{
    return side->stream != DAVIT_STREAM_DEFAULT ||
           (side->device == davit__device_current() && !is_on_another_device(side));
}

bool dvt_side_copies_wait(const dvt_side *side)
{
    return !side->on_host && has_one_stream(side);
}

davit_status dvt_side_query(bool *settled, const dvt_side *side)
{
    if (has_one_stream(side))
        return davit_stream_query(settled, side->stream);
    *settled = true;
    return dvt_side_settle(side);
}

davit_status dvt_side_drain(davit_status status, dvt_side *side)
{
    enum { BRIEF_BYTES = 256 << 10 };
    dvt_stream *stream = NULL;

    if (!side->busy)
        return status;
    side->busy = false;
    DVT_TRY(davit__stream_find(&stream, side->stream, side->busy_device));
    if (status != DAVIT_SUCCESS) {
        davit__stream_drain(stream);
        return status;
    }
    return side->place.memory == DAVIT_MEMORY_DEVICE && side->bytes <= BRIEF_BYTES
               ? davit__stream_sync_brief(stream)
               : davit__stream_sync(stream);
}

static void mark_busy(dvt_side *side)
{
    side->busy = true;
    side->busy_device = davit__device_current();
}

/* A walk through a view in element order, and through its packed bytes alongside. */
typedef struct walk {
    const dvt_side *side;
    char *packed;
    bool unpack;
} walk;

static davit_status copy_bytes(walk *along, char *data, size_t bytes)
{
    char *packed = along->packed;

    along->packed += bytes;
    return along->unpack ? davit_memcpy(data, packed, bytes, along->side->stream)
                         : davit_memcpy(packed, data, bytes, along->side->stream);
}

/* Copies `count` whole indices of an axis, which take `bytes` in all. */
static davit_status copy_box(walk *along, char *data, int axis, size_t count, size_t bytes)
{
    davit_view box = along->side->view;
    const davit_view line =
        dvt_side_line(along->side, along->packed, (int64_t)(bytes / box.element_size));

    box.data = data;
    box.rank = axis + 1;
    box.extent[axis] = (int64_t)count;
    along->packed += bytes;
    return along->unpack ? davit_copy(&box, &line, along->side->stream)
                         : davit_copy(&line, &box, along->side->stream);
}

/* Copies bytes `first` to `end` of the block that axes 0 to `axis` span at `data`. Along the axis
 * they are the end of one index, some whole ones, and the start of another. */
static davit_status copy_range(walk *along, char *data, int axis, size_t first, size_t end)
{
    size_t step = along->side->view.element_size;

    if (axis < 0)
        return copy_bytes(along, data + first, end - first);
    for (int k = 0; k < axis; k++)
        step *= (size_t)along->side->view.extent[k];
    while (first < end) {
        char *at = data + (int64_t)(first / step) * along->side->view.stride[axis];
        const size_t within = first % step;
        const size_t whole = within == 0 ? (end - first) / step : 0;
        const size_t part = end - first < step - within ? end - first : step - within;

        DVT_TRY(whole ? copy_box(along, at, axis, whole, whole * step)
                      : copy_range(along, at, axis - 1, within, within + part));
        first += whole ? whole * step : part;
    }
    return DAVIT_SUCCESS;
}

static davit_status move(dvt_side *side, char *packed, size_t first, size_t bytes, bool unpack)
{
    walk along = {side, packed, unpack};

    if (bytes == 0)
        return DAVIT_SUCCESS;
    mark_busy(side);
    return copy_range(&along, side->view.data, side->contiguous ? -1 : side->view.rank - 1, first,
                      first + bytes);
}

/* For a side that has settled, planning a short copy would take longer than the copy. */
static bool is_plain(const dvt_side *side, size_t bytes)
{
    return side->on_host && side->contiguous && bytes > 0;
}

/* One pinned buffer and one wait take less time than the pipeline for pageable memory. */
static davit_status bounce(dvt_side *side, char *pageable, size_t bytes, bool unpack,
                           dvt_buffer *pinned)
{
    if (side->on_host || bytes == 0 || bytes > DVT_INLINE_BYTES)
        return dvt_side_drain(move(side, pageable, 0, bytes, unpack), side);
    if (!pinned->data)
        DVT_TRY(dvt_buffer_alloc(pinned, DVT_INLINE_BYTES, DAVIT_MEMORY_PINNED, side->device));
    if (unpack)
        memcpy(pinned->data, pageable, bytes);
    DVT_TRY(dvt_side_drain(move(side, pinned->data, 0, bytes, unpack), side));
    if (!unpack)
        memcpy(pageable, pinned->data, bytes);
    return DAVIT_SUCCESS;
}

davit_status dvt_side_read(void *pageable, dvt_side *side, dvt_buffer *pinned)
{
    if (!is_plain(side, side->bytes))
        return bounce(side, pageable, side->bytes, false, pinned);
    memcpy(pageable, side->view.data, side->bytes);
    return DAVIT_SUCCESS;
}

davit_status dvt_side_write(dvt_side *side, const void *pageable, size_t bytes, dvt_buffer *pinned)
{
    if (!is_plain(side, bytes))
        return bounce(side, (char *)pageable, bytes, true, pinned);
    memcpy(side->view.data, pageable, bytes);
    return DAVIT_SUCCESS;
}

davit_status dvt_side_pack(void *packed, dvt_side *side, size_t first, size_t bytes)
{
    return move(side, packed, first, bytes, false);
}

davit_status dvt_side_unpack(dvt_side *side, const void *packed, size_t first, size_t bytes)
{
    return move(side, (char *)packed, first, bytes, true);
}

static davit_status pull_through_buffer(dvt_side *side, dvt_side *from)
{
    void *packed = NULL;

    DVT_TRY(davit__buffer_alloc(&packed, from->bytes, DAVIT_MEMORY_DEVICE, from->device,
                                "MPI buffer", NULL));
    davit_status status = dvt_side_pack(packed, from, 0, from->bytes);
    if (status == DAVIT_SUCCESS)
        status = dvt_side_unpack(side, packed, 0, from->bytes);
    status = dvt_side_drain(status, side);
    davit__buffer_free(packed, NULL);
    return status;
}

/* For views that no one copy pairs. */
static davit_status pull_in_parts(dvt_side *side, const davit_view *source)
{
    dvt_side from = {0};

    DVT_TRY(dvt_side_open(&from, source, side->stream, false));
    mark_busy(side);
    if (from.contiguous)
        return dvt_side_drain(dvt_side_unpack(side, source->data, 0, from.bytes), side);
    return pull_through_buffer(side, &from);
}

davit_status dvt_side_pull(dvt_side *side, const davit_view *source, int64_t count)
{
    const davit_view target =
        side->contiguous ? dvt_side_line(side, side->view.data, count) : side->view;
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, side->stream, side->device));
    const davit_status status = davit__copy_complete(&target, source, stream);
    return status == DAVIT_ERROR_SHAPE ? pull_in_parts(side, source) : status;
}
