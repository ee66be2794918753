/* Mirrors: host arrays and their device twins. A twin has the layout of its array, gaps included.
 */
#include "core/memory/mirror.h"
#include "core/graph/record.h"
#include "core/memory/pool.h"
#include <pthread.h>

typedef struct mirror {
    dvt_span_node span; /* of the host array */
    char *twin;
    dvt_block *home; /* the allocation that holds the host array, if that is Davit's */
    bool has_gaps;
    dvt_cover elements[]; /* one, if it has gaps */
} mirror;

/* It comes before the pools' lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_span_node *mirrors;

static void forget_all(void)
{
    for (dvt_span_node *top; (top = mirrors); davit__heap_free(top))
        dvt_span_remove(&mirrors, top);
}

/* The span of a view on the current device. One without elements spans nothing. */
static davit_status span_of(dvt_span_node *span, const davit_view *host)
{
    int64_t count = 0;
    int64_t low = 0;
    int64_t high = 0;

    DVT_TRY(davit__view_check(&count, &low, &high, host, "the host array"));
    *span = (dvt_span_node){.device = davit__device_current(),
                            .start = (uintptr_t)host->data + (uintptr_t)low,
                            .bytes = count ? (size_t)(high - low) : 0};
    return DAVIT_SUCCESS;
}

/* The pools must free neither half of a mirror: the table would point at someone else's memory. */
static void hold(mirror *pair, const void *host)
{
    dvt_memory_lock();
    dvt_live_find(pair->twin)->mirrored = true;
    pair->home = dvt_allocation_around(host);
    if (pair->home) {
        pair->home->mirrored = true;
        pair->home->twins++;
    }
    dvt_memory_unlock();
}

/* Takes a mirror out of the table, whose lock the caller holds. Gives the twin, to be freed. */
static davit_status take(void **taken, mirror *pair)
{
    void *twin = pair->twin;

    dvt_memory_lock();
    const davit_status held = dvt_hold_check(dvt_live_find(twin));
    dvt_memory_unlock();
    DVT_TRY(held);
    dvt_span_remove(&mirrors, &pair->span);
    dvt_memory_lock();
    dvt_live_find(twin)->mirrored = false;
    if (pair->home)
        pair->home->mirrored = --pair->home->twins > 0;
    dvt_memory_unlock();
    davit__heap_free(pair);
    *taken = twin;
    return DAVIT_SUCCESS;
}

static davit_status insert(const dvt_span_node *span, const davit_view *host, void *twin)
{
    static dvt_hook hook = {.release = forget_all};
    const dvt_span_node *other = dvt_span_find(mirrors, span);
    dvt_cover elements;

    if (other)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "the array at %p overlaps one of %zu bytes that has a twin already; if "
                           "that one was deallocated, it needed davit_mirror_destroy first",
                           host->data, other->bytes);
    dvt_cover_init(&elements, host);
    mirror *made = davit__heap_alloc(1, sizeof *made + (elements.rank ? sizeof elements : 0));
    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    made->span = *span;
    made->twin = twin;
    made->has_gaps = elements.rank > 0;
    if (made->has_gaps)
        *made->elements = elements;
    dvt_span_insert(&mirrors, &made->span);
    hold(made, host->data);
    davit__at_finalize(&hook);
    return DAVIT_SUCCESS;
}

/* The caller holds the lock. */
static davit_status look_up(mirror **found, const dvt_span_node *span, const davit_view *host)
{
    dvt_span_node *whole = dvt_span_find(mirrors, span);

    *found = (mirror *)whole;
    if (!whole)
        return davit__fail(DAVIT_ERROR_NOT_FOUND, "the array at %p has no twin on device %d",
                           host->data, span->device);
    if (span->start < whole->start || span->start + span->bytes > whole->start + whole->bytes)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "the %zu bytes at %p reach beyond the %zu that have a twin", span->bytes,
                           host->data, whole->bytes);
    return DAVIT_SUCCESS;
}

static davit_status check_gaps(const mirror *pair, const dvt_span_node *span,
                               const davit_view *host)
{
    dvt_cover part;

    if (!pair->has_gaps)
        return DAVIT_SUCCESS;
    dvt_cover_init(&part, host);
    if (dvt_cover_holds(pair->elements, &part, (int64_t)(span->start - pair->span.start)))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "some elements of the array at %p have no twin, as the mirror was made of "
                       "a section: stay within that, or mirror the whole array",
                       host->data);
}

static davit_view twin_of(const davit_view *host, const dvt_span_node *whole, char *twin)
{
    davit_view view = *host;

    view.data = twin + ((uintptr_t)host->data - whole->start);
    return view;
}

/* Gives `host` a twin that the options clear, or else `copy` fills. */
static davit_status pair_up(const davit_view *host, const davit_alloc_options *options, bool copy,
                            davit_stream stream)
{
    dvt_span_node span;
    dvt_place place;
    void *twin = NULL;

    DVT_TRY(dvt_record_forbid("the making of a mirror", NULL));
    DVT_TRY(span_of(&span, host));
    if (span.bytes == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(davit__locate(&place, (char *)host->data - ((uintptr_t)host->data - span.start),
                          span.bytes));
    if (place.memory == DAVIT_MEMORY_DEVICE)
        return davit__fail(DAVIT_ERROR_POINTER, "the array at %p is on device %d, not on the host",
                           host->data, place.device);
    DVT_TRY(davit_alloc_array(&twin, span.bytes, 1, DAVIT_MEMORY_DEVICE, options, stream));
    const davit_view view = twin_of(host, &span, twin);
    davit_status status = copy ? davit_copy(&view, host, stream) : DAVIT_SUCCESS;
    if (status == DAVIT_SUCCESS) {
        pthread_mutex_lock(&lock);
        status = insert(&span, host, twin);
        pthread_mutex_unlock(&lock);
    }
    return status == DAVIT_SUCCESS ? status : dvt_alloc_undo(status, twin, stream);
}

static davit_status create(const davit_view *host, const davit_alloc_options *given,
                           davit_stream stream)
{
    davit_alloc_options options;

    DVT_TRY(davit__options_read(&options, sizeof options, given));
    return pair_up(host, given, !options.zero, stream);
}

static const void *data_of(const davit_view *view)
{
    return view ? view->data : NULL;
}

davit_status davit_mirror_create(const davit_view *host, const davit_alloc_options *options,
                                 davit_stream stream)
{
    return DVT_CALL(create(host, options, davit__stream_given(stream)), "host=%p, stream=%p",
                    data_of(host), (void *)stream);
}

static davit_status allocate(void **host, size_t count, size_t element_size, davit_memory memory,
                             const davit_alloc_options *options, davit_stream handle)
{
    dvt_stream *stream = NULL;
    void *made = NULL;

    DVT_NEED(host);
    DVT_TRY(dvt_record_forbid("the making of a mirror", NULL));
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    if (memory == DAVIT_MEMORY_DEVICE)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "memory is the kind of the host array, so it cannot be device memory");
    /* With no stream, since the host uses its array at once. */
    DVT_TRY(davit_alloc_array(&made, count, element_size, memory, options, NULL));
    const davit_view bytes = {made, DAVIT_TYPE_UINT8, 1, 1, {(int64_t)(count * element_size)}, {1}};
    const davit_status status = pair_up(&bytes, options, false, handle);
    if (status != DAVIT_SUCCESS)
        return dvt_alloc_undo(status, made, NULL);
    *host = made;
    return DAVIT_SUCCESS;
}

davit_status davit_mirror_alloc(void **host, size_t count, size_t element_size, davit_memory memory,
                                const davit_alloc_options *options, davit_stream stream)
{
    return DVT_CALL(
        allocate(host, count, element_size, memory, options, davit__stream_given(stream)),
        "count=%zu, element_size=%zu, memory=%d, stream=%p", count, element_size, (int)memory,
        (void *)stream);
}

static davit_status find(davit_view *twin, const davit_view *host)
{
    dvt_span_node span;
    mirror *pair = NULL;

    DVT_NEED(twin);
    DVT_TRY(span_of(&span, host));
    if (span.bytes == 0) {
        *twin = *host;
        return DAVIT_SUCCESS;
    }
    pthread_mutex_lock(&lock);
    davit_status status = look_up(&pair, &span, host);
    if (status == DAVIT_SUCCESS)
        status = check_gaps(pair, &span, host);
    if (status == DAVIT_SUCCESS)
        *twin = twin_of(host, &pair->span, pair->twin);
    pthread_mutex_unlock(&lock);
    return status;
}

void *davit__mirror_twin(const void *host)
{
    void *twin = NULL;

    pthread_mutex_lock(&lock);
    if (mirrors) { /* else the library may not have started */
        const dvt_span_node span = {davit__device_current(), (uintptr_t)host, 1, {NULL, NULL}};
        const mirror *pair = (const mirror *)dvt_span_find(mirrors, &span);

        twin = pair ? pair->twin + (span.start - pair->span.start) : NULL;
    }
    pthread_mutex_unlock(&lock);
    return twin;
}

davit_status davit__mirror_swap(davit_view *view)
{
    dvt_span_node span = {0};
    mirror *pair = NULL;

    pthread_mutex_lock(&lock);
    davit_status status = mirrors ? span_of(&span, view) : DAVIT_SUCCESS;
    if (span.bytes && dvt_span_find(mirrors, &span))
        status = look_up(&pair, &span, view);
    if (pair && status == DAVIT_SUCCESS)
        status = check_gaps(pair, &span, view);
    if (pair && status == DAVIT_SUCCESS)
        view->data = pair->twin + ((uintptr_t)view->data - pair->span.start);
    pthread_mutex_unlock(&lock);
    return status;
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
    return DVT_CALL(update(host, true, davit__stream_given(stream)), "host=%p, stream=%p",
                    data_of(host), (void *)stream);
}

davit_status davit_mirror_download(const davit_view *host, davit_stream stream)
{
    return DVT_CALL(update(host, false, davit__stream_given(stream)), "host=%p, stream=%p",
                    data_of(host), (void *)stream);
}

/* What davit_free() would refuse, once the twin has left the table. */
static davit_status check_end(davit_stream handle)
{
    return handle ? dvt_record_forbid("the end of a mirror", NULL) : dvt_device_may_wait(-1);
}

static davit_status destroy(const davit_view *host, davit_stream handle)
{
    dvt_stream *stream = NULL;
    dvt_span_node span;
    mirror *pair = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    DVT_TRY(check_end(handle));
    DVT_TRY(span_of(&span, host));
    if (span.bytes == 0)
        return DAVIT_SUCCESS;
    pthread_mutex_lock(&lock);
    void *twin = NULL;
    davit_status status = look_up(&pair, &span, host);
    if (status == DAVIT_SUCCESS)
        status = take(&twin, pair);
    pthread_mutex_unlock(&lock);
    return twin ? davit_free(twin, handle) : status;
}

davit_status davit_mirror_destroy(const davit_view *host, davit_stream stream)
{
    return DVT_CALL(destroy(host, davit__stream_given(stream)), "host=%p, stream=%p", data_of(host),
                    (void *)stream);
}

/* NULL if there is none, or if it is held, which sets `*status`. */
static void *take_any(davit_status *status, const dvt_span_node *span)
{
    void *twin = NULL;

    pthread_mutex_lock(&lock);
    mirror *pair = span->bytes ? (mirror *)dvt_span_find(mirrors, span) : NULL;
    if (pair && take(&twin, pair) != DAVIT_SUCCESS)
        *status = DAVIT_ERROR_STATE;
    pthread_mutex_unlock(&lock);
    return twin;
}

/* A free that fails in its wait has still freed, so the rest goes on. */
static void free_next(davit_status *first, void *pointer, davit_stream stream)
{
    *first = *first == DAVIT_SUCCESS ? davit_free(pointer, stream)
                                     : dvt_alloc_undo(*first, pointer, stream);
}

static davit_status release(void *host, davit_stream handle)
{
    dvt_stream *stream = NULL;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    if (!host)
        return DAVIT_SUCCESS;
    DVT_TRY(check_end(handle));
    dvt_memory_lock();
    const dvt_block *block = dvt_allocation_find(host);
    dvt_span_node span = {.start = (uintptr_t)host, .bytes = block ? block->bytes : 0};
    const bool foreign = !dvt_allocation_around(host);
    davit_status status = block ? dvt_hold_check(block) : DAVIT_ERROR_POINTER;
    dvt_memory_unlock();
    if (!block && foreign && davit__mirror_twin(host))
        return davit__fail(DAVIT_ERROR_POINTER,
                           "Davit did not allocate %p: free its twin with davit_mirror_destroy",
                           host);
    DVT_TRY(status);
    for (; span.device < dvt_device_count; span.device++)
        for (void *twin; (twin = take_any(&status, &span));)
            free_next(&status, twin, span.device == davit__stream_device(stream) ? handle : NULL);
    free_next(&status, host, handle);
    return status;
}

davit_status davit_mirror_free(void *host, davit_stream stream)
{
    return DVT_CALL(release(host, davit__stream_given(stream)), "host=%p, stream=%p", host,
                    (void *)stream);
}
