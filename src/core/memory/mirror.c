/* Mirrors: the table from host arrays to their device twins. */
#include "core/memory/pool.h"
#include <pthread.h>
#include <string.h>

typedef struct mirror {
    int device;
    uintptr_t host;
    size_t bytes;
    char *twin;
} mirror;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mirror *mirrors; /* by device, then by address */
static size_t mirror_count;
static size_t mirror_room;

static void forget_all(void)
{
    davit__heap_free(mirrors);
    mirrors = NULL;
    mirror_count = mirror_room = 0;
}

/* The span of a view on the current device. One without elements spans nothing. */
static davit_status span_of(mirror *span, const davit_view *host)
{
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_TRY(davit__view_check(&count, &low, &high, host, "the host array"));
    *span = (mirror){davit__device_current(), (uintptr_t)host->data + (uintptr_t)low,
                     count ? (size_t)(high - low) : 0, NULL};
    return DAVIT_SUCCESS;
}

/* The first mirror that does not lie wholly before the span. */
static size_t position_of(const mirror *span)
{
    size_t low = 0;
    size_t high = mirror_count;

    while (low < high) {
        const mirror *middle = &mirrors[(low + high) / 2];
        if (middle->device != span->device ? middle->device < span->device
                                           : middle->host + middle->bytes <= span->host)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

static bool overlaps(size_t at, const mirror *span)
{
    return at < mirror_count && mirrors[at].device == span->device &&
           mirrors[at].host < span->host + span->bytes;
}

static davit_status insert(const mirror *made, const void *data)
{
    static dvt_hook hook = {.release = forget_all};
    const size_t at = position_of(made);

    if (overlaps(at, made))
        return davit__fail(DAVIT_ERROR_POINTER,
                           "the array at %p overlaps one of %zu bytes that has a twin already",
                           data, mirrors[at].bytes);
    if (mirror_count == mirror_room) {
        mirror *grown = davit__heap_resize(mirrors, 2 * mirror_room + 16, sizeof *grown);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        mirrors = grown;
        mirror_room = 2 * mirror_room + 16;
        davit__at_finalize(&hook);
    }
    memmove(&mirrors[at + 1], &mirrors[at], (mirror_count++ - at) * sizeof *mirrors);
    mirrors[at] = *made;
    return DAVIT_SUCCESS;
}

static davit_status look_up(mirror *found, const davit_view *host, bool take)
{
    mirror span;
    davit_status status = DAVIT_SUCCESS;

    DVT_TRY(span_of(&span, host));
    *found = span;
    if (span.bytes == 0)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&lock);
    const size_t at = position_of(&span);
    if (!overlaps(at, &span))
        status = davit__fail(DAVIT_ERROR_NOT_FOUND, "the array at %p has no twin on device %d",
                             host->data, span.device);
    else if (span.host < mirrors[at].host ||
             span.host + span.bytes > mirrors[at].host + mirrors[at].bytes)
        status = davit__fail(DAVIT_ERROR_BOUNDS,
                             "the %zu bytes at %p reach beyond the %zu that have a twin",
                             span.bytes, host->data, mirrors[at].bytes);
    else
        *found = mirrors[at];
    if (status == DAVIT_SUCCESS && take)
        memmove(&mirrors[at], &mirrors[at + 1], (--mirror_count - at) * sizeof *mirrors);
    pthread_mutex_unlock(&lock);
    return status;
}

static davit_view twin_of(const davit_view *host, const mirror *pair)
{
    davit_view twin = *host;

    if (pair->twin)
        twin.data = pair->twin + ((uintptr_t)host->data - pair->host);
    return twin;
}

/* A twin that davit_free() took would leave the table pointing at someone else's memory. */
static void mark(const mirror *pair, bool mirrored)
{
    dvt_memory_lock();
    dvt_live_find(pair->twin)->mirrored = mirrored;
    dvt_memory_unlock();
}

static davit_status create(const davit_view *host, const davit_alloc_options *given,
                           davit_stream stream)
{
    davit_alloc_options options;
    dvt_place place;
    mirror made;
    void *twin = NULL;

    DVT_TRY(span_of(&made, host));
    DVT_TRY(davit__options_read(&options, sizeof options, given));
    if (made.bytes == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(&place, (char *)host->data - ((uintptr_t)host->data - made.host),
                          made.bytes));
    if (place.memory == DAVIT_MEMORY_DEVICE)
        return davit__fail(DAVIT_ERROR_POINTER, "the array at %p is on device %d, not on the host",
                           host->data, place.device);
    DVT_TRY(davit_alloc_array(&twin, made.bytes, 1, DAVIT_MEMORY_DEVICE, given, stream));
    made.twin = twin;
    const davit_view view = twin_of(host, &made);
    davit_status status = options.zero ? DAVIT_SUCCESS : davit_copy(&view, host, stream);
    if (status == DAVIT_SUCCESS) {
        pthread_mutex_lock(&lock);
        status = insert(&made, host->data);
        if (status == DAVIT_SUCCESS)
            mark(&made, true);
        pthread_mutex_unlock(&lock);
    }
    return status == DAVIT_SUCCESS ? status : dvt_alloc_undo(status, twin, stream);
}

static const void *data_of(const davit_view *view)
{
    return view ? view->data : NULL;
}

davit_status davit_mirror_create(const davit_view *host, const davit_alloc_options *options,
                                 davit_stream stream)
{
    return DVT_CALL(create(host, options, stream), "host=%p, stream=%p", data_of(host),
                    (void *)stream);
}

static davit_status find(davit_view *twin, const davit_view *host)
{
    mirror found;

    DVT_NEED(twin);
    DVT_TRY(look_up(&found, host, false));
    *twin = twin_of(host, &found);
    return DAVIT_SUCCESS;
}

davit_status davit_mirror_find(davit_view *twin, const davit_view *host)
{
    return DVT_CALL(find(twin, host), "host=%p", data_of(host));
}

static davit_status update(const davit_view *host, bool upward, davit_stream stream)
{
    davit_view twin;

    DVT_TRY(find(&twin, host));
    return upward ? davit_copy(&twin, host, stream) : davit_copy(host, &twin, stream);
}

davit_status davit_mirror_upload(const davit_view *host, davit_stream stream)
{
    return DVT_CALL(update(host, true, stream), "host=%p, stream=%p", data_of(host),
                    (void *)stream);
}

davit_status davit_mirror_download(const davit_view *host, davit_stream stream)
{
    return DVT_CALL(update(host, false, stream), "host=%p, stream=%p", data_of(host),
                    (void *)stream);
}

static davit_status destroy(const davit_view *host, davit_stream handle)
{
    dvt_stream *stream = NULL;
    mirror taken;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    DVT_TRY(look_up(&taken, host, true));
    if (taken.twin)
        mark(&taken, false);
    return davit_free(taken.twin, handle);
}

davit_status davit_mirror_destroy(const davit_view *host, davit_stream stream)
{
    return DVT_CALL(destroy(host, stream), "host=%p, stream=%p", data_of(host), (void *)stream);
}
