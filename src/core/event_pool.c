/* Spare events of the back end, so that making one costs no vendor call. */
#include "core/runtime.h"
#include <pthread.h>

enum { SPARES = 64 };

typedef struct shelf {
    int count;
    void *events[SPARES];
} shelf;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shelf shelves[DVT_MAX_DEVICES][2]; /* without and with timing */

davit_status dvt_event_acquire(void **event, bool timing, int device)
{
    shelf *spare = &shelves[device][timing];

    pthread_mutex_lock(&lock);
    const bool found = spare->count > 0;
    if (found)
        *event = spare->events[--spare->count];
    pthread_mutex_unlock(&lock);
    return found ? DAVIT_SUCCESS : dvt_table->event->create(event, timing, device);
}

void dvt_event_release(void *event, bool timing, int device)
{
    shelf *spare = &shelves[device][timing];

    pthread_mutex_lock(&lock);
    const bool kept = spare->count < SPARES;
    if (kept)
        spare->events[spare->count++] = event;
    pthread_mutex_unlock(&lock);
    if (!kept)
        dvt_table->event->destroy(event, device);
}

void dvt_events_close(void)
{
    for (int device = 0; device < dvt_device_count; device++) {
        for (int timing = 0; timing < 2; timing++) {
            shelf *spare = &shelves[device][timing];
            while (spare->count > 0)
                dvt_table->event->destroy(spare->events[--spare->count], device);
        }
    }
}
