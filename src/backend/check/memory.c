/* The table's memory entries, with CUDA's rules. */
#include "backend/check/slab.h"
#include "backend/pages.h"
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct transfer {
    void *dst;
    const void *src;
    size_t bytes;
    bool dst_pageable;
    bool src_pageable;
} transfer;

static davit_status check_room(size_t bytes, int device)
{
    const size_t limit = device < 0
                             ? (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE)
                             : (size_t)dvt_check_services->setting(DVT_SETTING_CHECK_MEMORY);
    const size_t used = dvt_check_slabs_bytes(device);
    const size_t left = used < limit ? limit - used : 0;

    if (bytes <= left)
        return DAVIT_SUCCESS;
    if (device < 0)
        return dvt_check_services->fail(DAVIT_ERROR_OUT_OF_MEMORY,
                                        "%zu bytes are asked of the host, which has %zu free",
                                        bytes, left);
    return dvt_check_services->fail(
        DAVIT_ERROR_OUT_OF_MEMORY,
        "%zu bytes are asked of device %d, which has %zu free (DAVIT_CHECK_MEMORY)", bytes, device,
        left);
}

static davit_status slab_alloc(void **base, size_t bytes, davit_memory memory, int device)
{
    const bool on_device = memory == DAVIT_MEMORY_DEVICE;
    const dvt_check_slab wanted = {
        .origin = DVT_SLAB_ALLOCATED,
        .memory = memory,
        .device = on_device || memory == DAVIT_MEMORY_MANAGED ? device : -1,
        .bytes = bytes ? bytes : 1,
        .file = -1,
    };

    DVT_CHECK_ENTER("alloc");
    pthread_mutex_lock(&dvt_check_slabs_lock);
    davit_status status = check_room(bytes, on_device ? device : -1);
    if (!status)
        status = dvt_check_slab_add(base, &wanted);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return status;
}

static void slab_free(void *base, davit_memory memory, int device)
{
    (void)memory;
    (void)device;
    dvt_check_slab_release(base, DVT_SLAB_ALLOCATED);
}

static dvt_place place_of(const void *address)
{
    dvt_place place = {DAVIT_MEMORY_HOST, -1, NULL, 0};

    pthread_mutex_lock(&dvt_check_slabs_lock);
    const dvt_check_slab *slab = dvt_check_slab_find(address);
    if (slab)
        place = (dvt_place){slab->memory, slab->device, slab->base, slab->bytes};
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return place;
}

static davit_status locate(dvt_place *place, const void *address)
{
    DVT_CHECK_ENTER("locate");
    *place = place_of(address);
    return DAVIT_SUCCESS;
}

static bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return (uintptr_t)a - (uintptr_t)b < b_bytes || (uintptr_t)b - (uintptr_t)a < a_bytes;
}

/* A driver pins only pages that are mapped and can be written. Linux before 5.14 can tell only
 * the first, and so can an emulator that ignores advice. */
static bool can_pin(char *base, size_t bytes)
{
    const size_t lead = (uintptr_t)base % (size_t)sysconf(_SC_PAGESIZE);

#ifdef MADV_POPULATE_WRITE
    if (madvise(base - lead, 0, MADV_POPULATE_WRITE) == 0 &&
        madvise(base - lead, lead + bytes, MADV_POPULATE_WRITE) != 0)
        return false;
#endif
    return msync(base - lead, lead + bytes, MS_ASYNC) == 0;
}

static davit_status check_pinnable(void *base, size_t bytes)
{
    const dvt_check_slab *slab;

    LIST_FOREACH (slab, &dvt_check_slabs, link)
        if (overlap(base, bytes, slab->base, slab->bytes))
            return dvt_check_services->fail(DAVIT_ERROR_RUNTIME,
                                            "%zu bytes at %p overlap memory that is not pageable",
                                            bytes, base);
    if (!bytes || !can_pin(base, bytes))
        return dvt_check_services->fail(
            DAVIT_ERROR_RUNTIME, "%zu bytes at %p are not memory that can be written", bytes, base);
    return DAVIT_SUCCESS;
}

static uintptr_t last_page(const dvt_check_slab *range)
{
    return dvt_page_of((uintptr_t)range->alias + range->bytes) - dvt_page_bytes();
}

/* A driver keeps the pages that it has pinned, whatever is mapped at their address later. */
void dvt_check_pinned_pages(const dvt_check_slab *slab)
{
    if (slab->watched && !dvt_pages_locked(last_page(slab), 1))
        dvt_check_stop("the %zu pinned bytes at %p were deallocated, and a GPU would use their old "
                       "pages: wait for the stream, and call davit_unpin, before deallocating",
                       slab->bytes, (void *)slab->base);
}

static void watch_pages(dvt_check_slab *range)
{
    if (last_page(range) < (uintptr_t)range->alias)
        return;
    range->locked = !dvt_pages_locked(last_page(range), 1) && dvt_pages_lock(last_page(range), 1);
    range->watched = dvt_pages_locked(last_page(range), 1);
}

static davit_status pin(void *base, size_t bytes, int device)
{
    const dvt_check_slab wanted = {.origin = DVT_SLAB_PINNED,
                                   .memory = DAVIT_MEMORY_PINNED,
                                   .device = -1,
                                   .alias = base,
                                   .bytes = bytes,
                                   .file = -1};

    (void)device;
    DVT_CHECK_ENTER("pin");
    pthread_mutex_lock(&dvt_check_slabs_lock);
    davit_status status = check_pinnable(base, bytes);
    if (!status)
        status = dvt_check_slab_add(&base, &wanted);
    if (!status)
        watch_pages(dvt_check_slab_find(base));
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return status;
}

static void unpin(void *base, int device)
{
    (void)device;
    pthread_mutex_lock(&dvt_check_slabs_lock);
    const dvt_check_slab *range = dvt_check_slab_find(base);
    if (range && range->locked)
        dvt_pages_unlock(last_page(range), 1);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    dvt_check_slab_release(base, DVT_SLAB_PINNED);
}

/* A range that starts in memory that the driver knows must end in it. */
static davit_status classify(davit_memory *memory, const void *address, size_t bytes)
{
    const dvt_place place = place_of(address);

    *memory = place.memory;
    if (place.base && bytes > place.bytes - (size_t)((const char *)address - place.base))
        return dvt_check_services->fail(DAVIT_ERROR_RUNTIME,
                                        "%zu bytes at %p run past the %zu bytes at %p", bytes,
                                        address, place.bytes, (void *)place.base);
    return DAVIT_SUCCESS;
}

static davit_status prefetch(const void *address, size_t bytes, bool to_host, dvt_queue queue)
{
    davit_memory memory;

    (void)to_host;
    DVT_CHECK_ENTER("prefetch");
    const davit_status status = classify(&memory, address, bytes);
    if (status)
        return status;
    if (memory != DAVIT_MEMORY_MANAGED)
        return dvt_check_services->fail(DAVIT_ERROR_RUNTIME, "%p is not managed memory", address);
    return dvt_check_enqueue(queue, "a prefetch", NULL, NULL, 0);
}

static void run_transfer(void *payload, int device)
{
    const transfer *t = payload;
    const int64_t bytes = (int64_t)t->bytes;
    const void *src = t->src_pageable ? t->src : dvt_check_reach(t->src, 0, bytes, DVT_ANY_DEVICE);
    void *dst = t->dst_pageable ? t->dst : dvt_check_reach(t->dst, 0, bytes, DVT_ANY_DEVICE);

    (void)device;
    /* The core waits for a copy of pageable memory, whose life is not seen here. */
    dvt_history_note(src, t->src_pageable ? 0 : t->bytes, false);
    dvt_history_note(dst, t->dst_pageable ? 0 : t->bytes, true);
    memcpy(dst, src, t->bytes);
}

static davit_status copy(void *dst, const void *src, size_t bytes, dvt_queue queue)
{
    davit_memory to, from;

    DVT_CHECK_ENTER("copy");
    if (!bytes)
        return DAVIT_SUCCESS;
    if (overlap(dst, bytes, src, bytes))
        dvt_check_stop("the sides of a copy of %zu bytes from %p to %p overlap", bytes, src, dst);
    davit_status status = classify(&to, dst, bytes);
    if (!status)
        status = classify(&from, src, bytes);
    if (status)
        return status;
    const transfer t = {dst, src, bytes, to == DAVIT_MEMORY_HOST, from == DAVIT_MEMORY_HOST};
    return dvt_check_enqueue(queue, "a copy", run_transfer, &t, sizeof t);
}

davit_status dvt_check_window_open(void **address, void *host, size_t bytes, const char *label,
                                   int device)
{
    dvt_check_slab wanted = {.origin = DVT_SLAB_WINDOW,
                             .memory = DAVIT_MEMORY_DEVICE,
                             .device = device,
                             .alias = host,
                             .bytes = bytes ? bytes : 1,
                             .file = -1};

    snprintf(wanted.label, sizeof wanted.label, "%s", label);
    pthread_mutex_lock(&dvt_check_slabs_lock);
    const davit_status status = dvt_check_slab_add(address, &wanted);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return status;
}

void dvt_check_window_close(void *address)
{
    dvt_check_slab_release(address, DVT_SLAB_WINDOW);
}

const dvt_memory_ops dvt_check_memory_ops = {
    .alloc = slab_alloc,
    .free = slab_free,
    .locate = locate,
    .pin = pin,
    .unpin = unpin,
    .prefetch = prefetch,
    .copy = copy,
    .ipc_export = dvt_check_ipc_export,
    .ipc_open = dvt_check_ipc_open,
    .ipc_close = dvt_check_ipc_close,
};
