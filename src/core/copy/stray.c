/* The words in which indexed copies leave an index that is out of range. A stream keeps its own for
 * life, so they come from pages of their own: in a pool they would count as the program's leak. */
#include "core/copy/copying.h"
#include "core/runtime.h"
#include <inttypes.h>

enum { SLOTS = 64 };

typedef struct dvt_strays {
    _Alignas(64) _Atomic int64_t words[DVT_STRAY_WORDS];
    struct dvt_strays *next_spare;
    struct dvt_strays *next_page; /* in a page's first slot, as is the device */
    int device;
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static slot *pages, *spares;

/* The vendor may wait for the device, so the lock is not held meanwhile. */
static davit_status add_page(int device)
{
    void *memory = NULL;

    DVT_TRY(dvt_pins_review(DVT_ALL_ADDRESSES));
    DVT_TRY(dvt_table->memory->alloc(&memory, SLOTS * sizeof(slot), DAVIT_MEMORY_PINNED, device));

    slot *page = memset(memory, 0, SLOTS * sizeof(slot));

    pthread_mutex_lock(&lock);
    page->device = device;
    page->next_page = pages;
    pages = page;
    for (int k = 0; k < SLOTS; k++) {
        page[k].next_spare = spares;
        spares = &page[k];
    }
    pthread_mutex_unlock(&lock);
    return DAVIT_SUCCESS;
}

davit_status dvt_strays_take(dvt_strays **strays, int device)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        *strays = spares;
        if (spares)
            spares = spares->next_spare;
        pthread_mutex_unlock(&lock);
        if (*strays)
            return DAVIT_SUCCESS;
        DVT_TRY(add_page(device));
    }
}

void dvt_strays_return(dvt_strays *strays)
{
    if (!strays)
        return;
    strays->words[DVT_STRAY_FOUND] = 0;
    pthread_mutex_lock(&lock);
    strays->next_spare = spares;
    spares = strays;
    pthread_mutex_unlock(&lock);
}

davit_status dvt_strays_of(dvt_strays **strays, dvt_stream *stream)
{
    dvt_strays *made = NULL;

    if (dvt_records(stream))
        return dvt_record_strays(strays);
    if ((*strays = stream->strays))
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_strays_take(&made, stream->queue.device));
    if (atomic_compare_exchange_strong(&stream->strays, strays, made))
        *strays = made;
    else
        dvt_strays_return(made);
    return DAVIT_SUCCESS;
}

int64_t *dvt_strays_words(dvt_strays *strays)
{
    return (int64_t *)strays->words;
}

davit_status dvt_strays_report(dvt_strays *strays, bool queued)
{
    _Atomic int64_t *words = strays->words;

    if (!words[DVT_STRAY_FOUND])
        return DAVIT_SUCCESS;

    const bool scatter = atomic_exchange(&words[DVT_STRAY_FOUND], 0) == DVT_STRAY_IN_SCATTER;
    const char *call = scatter ? "a queued davit_scatter: " : "a queued davit_gather: ";

    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "%sindex %" PRId64 " is outside the %" PRId64 " elements from %" PRId64
                       " on, and was skipped",
                       queued ? call : "", (int64_t)words[DVT_STRAY_INDEX],
                       (int64_t)words[DVT_STRAY_EXTENT], (int64_t)words[DVT_STRAY_BASE]);
}

static davit_status ask(void *strays)
{
    return dvt_strays_report(strays, true);
}

davit_status dvt_strays_watch(dvt_strays *strays, dvt_stream *stream)
{
    return dvt_records(stream) ? DAVIT_SUCCESS : davit__stream_watch(stream, ask, strays);
}

void dvt_strays_close(void)
{
    while (pages) {
        slot *page = pages;

        pages = page->next_page;
        dvt_table->memory->free(page, DAVIT_MEMORY_PINNED, page->device);
    }
    spares = NULL;
}
