/* Handles: a slot's index under a serial number that is never used again. Look-ups take no lock. */
#include "core/core.h"
#include "core/runtime.h"
#include <pthread.h>

enum { INDEX_BITS = 22, CHUNK_SLOTS = 512, CHUNKS = (1 << INDEX_BITS) / CHUNK_SLOTS };

typedef struct slot {
    atomic_uintptr_t handle; /* 0 while vacant; stored last, so that it publishes the rest */
    _Atomic(const dvt_class *) class;
    _Atomic(void *) object;
    size_t index;
    struct slot *older; /* also links the vacant slots */
    struct slot *newer;
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(slot *) chunks[CHUNKS];
static size_t chunk_count;
static slot *vacant;
static slot *newest;
static uintptr_t serial; /* outlives davit_finalize, so that older handles stay stale */

static bool add_chunk(void)
{
    if (chunk_count == CHUNKS) {
        davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "all %d handles are in use", 1 << INDEX_BITS);
        return false;
    }
    slot *chunk = davit__heap_alloc(CHUNK_SLOTS, sizeof *chunk);
    if (!chunk)
        return false;
    for (size_t k = CHUNK_SLOTS; k-- > 0;) {
        chunk[k].index = chunk_count * CHUNK_SLOTS + k;
        chunk[k].older = vacant;
        vacant = &chunk[k];
    }
    chunks[chunk_count++] = chunk;
    return true;
}

void *davit__handle_create(const dvt_class *class, void *object)
{
    uintptr_t handle = 0;

    pthread_mutex_lock(&lock);
    if (vacant || add_chunk()) {
        slot *taken = vacant;
        vacant = taken->older;
        taken->older = newest;
        taken->newer = NULL;
        if (newest)
            newest->newer = taken;
        newest = taken;
        handle = (++serial << INDEX_BITS) | taken->index;
        atomic_store_explicit(&taken->class, class, memory_order_relaxed);
        atomic_store_explicit(&taken->object, object, memory_order_relaxed);
        atomic_store_explicit(&taken->handle, handle, memory_order_release);
    }
    pthread_mutex_unlock(&lock);
    return (void *)handle; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

davit_status davit__handle_finish(void **handle, const dvt_class *class, void *object,
                                  davit_status status)
{
    if (status == DAVIT_SUCCESS) {
        *handle = davit__handle_create(class, object);
        if (*handle)
            return DAVIT_SUCCESS;
        status = DAVIT_ERROR_OUT_OF_MEMORY;
    }
    davit__quiet_begin();
    class->abandon(object);
    davit__quiet_end();
    return status;
}

static inline slot *slot_of(const void *handle)
{
    const size_t index = (uintptr_t)handle & ((1U << INDEX_BITS) - 1);
    slot *chunk = chunks[index / CHUNK_SLOTS];

    return handle && chunk && chunk[index % CHUNK_SLOTS].handle == (uintptr_t)handle
               ? &chunk[index % CHUNK_SLOTS]
               : NULL;
}

static slot *find(const dvt_class *class, const void *handle)
{
    slot *found = slot_of(handle);

    if (!handle) {
        davit__fail(DAVIT_ERROR_HANDLE, "the %s is null", class->name);
        return NULL;
    }
    if (!found) {
        davit__fail(DAVIT_ERROR_HANDLE, "the %s %p is stale: it was destroyed, or never created",
                    class->name, handle);
        return NULL;
    }
    const dvt_class *actual = found->class;
    if (actual != class) {
        davit__fail(DAVIT_ERROR_HANDLE, "the %s %p is a handle of another kind: %s", class->name,
                    handle, actual->name);
        return NULL;
    }
    return found;
}

void *davit__handle_get(const dvt_class *class, const void *handle)
{
    const slot *found = slot_of(handle);

    if (!found || found->class != class)
        found = find(class, handle);
    return found ? found->object : NULL;
}

void *dvt_handle_peek(const dvt_class *class, const void *handle)
{
    const slot *found = slot_of(handle);

    return found && found->class == class ? found->object : NULL;
}

static void *vacate(slot *used)
{
    used->handle = 0;
    if (used->older)
        used->older->newer = used->newer;
    if (used->newer)
        used->newer->older = used->older;
    else
        newest = used->older;
    used->older = vacant;
    vacant = used;
    return used->object;
}

void *davit__handle_take(const dvt_class *class, const void *handle)
{
    pthread_mutex_lock(&lock);
    slot *found = find(class, handle);
    void *object = found ? vacate(found) : NULL;
    pthread_mutex_unlock(&lock);
    return object;
}

void dvt_handles_abandon(void)
{
    /* No lock: this is the only thread, and an object may take its children's handles. */
    while (newest) {
        const dvt_class *class = newest->class;
        void *object = vacate(newest);
        if (class->abandon)
            class->abandon(object);
    }
}

void dvt_handles_close(void)
{
    while (chunk_count > 0)
        davit__heap_free(atomic_exchange(&chunks[--chunk_count], NULL));
    vacant = NULL;
}
