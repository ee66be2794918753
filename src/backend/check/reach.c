/* What running work may touch. */
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include <dlfcn.h>
#include <stdio.h>

/* The allocations that this thread's work has reached. Any beyond these have their guards checked
 * when they are freed. */
enum { MOST_REACHED = 64 };
static _Thread_local const char *reached[MOST_REACHED];
static _Thread_local int reached_count;

static void remember(const char *allocation)
{
    for (int k = 0; k < reached_count; k++)
        if (reached[k] == allocation)
            return;
    if (reached_count < MOST_REACHED)
        reached[reached_count++] = allocation;
}

/* Outside queued work, only dvt_check_expose() reaches. */
static const char *work_name(void)
{
    return dvt_work_running() ? dvt_work_running() : "MPI";
}

static _Noreturn void stop_at(const char *cause, const dvt_check_slab *slab, size_t offset)
{
    char phrase[DVT_PHRASE_BYTES];

    dvt_watch_describe(phrase, slab, (int64_t)offset);
    dvt_check_stop("%s touches %s, at %s", work_name(), cause, phrase);
}

static const dvt_check_block *live_block(const dvt_ledger *ledger, size_t offset)
{
    const size_t at = dvt_ledger_search(ledger, offset);
    const dvt_check_block *block = &ledger->blocks[at];

    return at < ledger->count && block->live && offset + DVT_GUARD_BYTES >= block->offset ? block
                                                                                          : NULL;
}

static void check_access(const dvt_check_slab *slab, size_t offset, size_t bytes, int device)
{
    size_t start = 0, end = slab->bytes;

    if (slab->memory == DAVIT_MEMORY_DEVICE && device != DVT_ANY_DEVICE &&
        !dvt_check_peer_enabled(device, slab->device))
        stop_at("another device's memory without peer access", slab, offset);
    if (slab->ledger && slab->ledger->pooled) {
        const dvt_check_block *block = live_block(slab->ledger, offset);

        if (!block)
            stop_at("memory that is not live", slab, offset);
        start = block->offset;
        end = start + block->bytes;
        remember(slab->base + start);
        dvt_watch_birth(slab, block, "uses");
    }
    if (offset < start || offset >= end)
        stop_at("memory out of bounds", slab, offset);
    if (bytes > end - offset)
        stop_at("memory out of bounds", slab, end);
}

void *dvt_check_reach(const void *address, int64_t low, int64_t high, int device)
{
    const bool empty = low >= high;
    const char *first = empty ? address : (const char *)address + low;
    char *alias = (char *)address;

    pthread_mutex_lock(&dvt_check_slabs_lock);
    const dvt_check_slab *slab = dvt_check_slab_find(first);
    if (slab)
        alias = slab->alias + (alias - slab->base);
    if (!empty) {
        if (!slab)
            dvt_check_stop("%s touches %p, which is pageable, unpinned or unmapped memory",
                           work_name(), (const void *)first);
        dvt_check_pinned_pages(slab);
        dvt_ledger_lock(slab);
        check_access(slab, (size_t)(first - slab->base), (size_t)(high - low), device);
        dvt_ledger_unlock(slab);
    }
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return alias;
}

void *dvt_check_expose(const void *address, size_t bytes)
{
    pthread_mutex_lock(&dvt_check_slabs_lock);
    const dvt_check_slab *slab = dvt_check_slab_find(address);
    const bool on_host = !slab || slab->memory != DAVIT_MEMORY_DEVICE;
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    if (on_host)
        return (void *)address;
    void *alias = dvt_check_reach(address, 0, (int64_t)bytes, DVT_ANY_DEVICE);
    reached_count = 0;
    return alias;
}

/* A module's variable has a slab only if the host has asked for it. */
void dvt_check_describe(char phrase[DVT_PHRASE_BYTES], uintptr_t address)
{
    const dvt_check_slab *slab;
    Dl_info symbol;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (dladdr((const void *)address, &symbol) && symbol.dli_sname)
        snprintf(phrase, DVT_PHRASE_BYTES, "offset %zu of the symbol \"%s\"",
                 (size_t)(address - (uintptr_t)symbol.dli_saddr), symbol.dli_sname);
    else
        snprintf(phrase, DVT_PHRASE_BYTES, "a static variable");
    pthread_mutex_lock(&dvt_check_slabs_lock);
    LIST_FOREACH (slab, &dvt_check_slabs, link)
        if (address - (uintptr_t)slab->alias < slab->bytes) {
            dvt_ledger_lock(slab);
            dvt_watch_describe(phrase, slab, (int64_t)(address - (uintptr_t)slab->alias));
            dvt_ledger_unlock(slab);
        }
    pthread_mutex_unlock(&dvt_check_slabs_lock);
}

static void check_guards(const char *allocation)
{
    const dvt_check_slab *slab = dvt_check_slab_find(allocation);

    if (!slab || !slab->ledger)
        return;
    dvt_ledger_lock(slab);
    const dvt_check_block *block = live_block(slab->ledger, (size_t)(allocation - slab->base));
    if (block)
        dvt_watch_guards(slab, block);
    dvt_ledger_unlock(slab);
}

void dvt_watch_work_ended(void)
{
    pthread_mutex_lock(&dvt_check_slabs_lock);
    while (reached_count)
        check_guards(reached[--reached_count]);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    dvt_history_flush();
}
