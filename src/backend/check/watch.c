/* The births and deaths of allocations: their poison, their guards, and words for them. Both take
 * effect in the order of their queue, so the ledger also catches a pool that reuses too early. */
#include "backend/check/queue.h"
#include "backend/check/slab.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Both are NaN as floats and as doubles. */
#define POISON_FRESH UINT64_C(0x7ff7baad7ff7baad)
#define POISON_FREED UINT64_C(0x7ff7dead7ff7dead)

typedef struct birth {
    LIST_ENTRY(birth) link;
    char *address;
    size_t bytes;
    char label[DVT_NAME_BYTES];
} birth;

/* All under the slabs' lock. A death cannot fail, so each birth sets work aside for it. */
static LIST_HEAD(, birth) unborn = LIST_HEAD_INITIALIZER(unborn);
static STAILQ_HEAD(, dvt_work) deaths = STAILQ_HEAD_INITIALIZER(deaths);
static uint32_t last_serial;

static void fill(char *at, size_t bytes, uint64_t pattern)
{
    const size_t most = 16384; /* keeps the source in the cache */
    size_t done = bytes < sizeof pattern ? bytes : sizeof pattern;

    memcpy(at, &pattern, done);
    while (done < bytes) {
        size_t step = done < most ? done : most;

        step = step < bytes - done ? step : bytes - done;
        memcpy(at + done, at, step);
        done += step;
    }
}

static void poison(char *at, size_t bytes, uint64_t pattern)
{
    const size_t most = (size_t)dvt_check_services->setting(DVT_SETTING_CHECK_POISON);
    const size_t last = bytes > most ? (bytes - most / 2) / 8 * 8 : 0;

    if (last)
        fill(at, most / 2, pattern);
    fill(at + last, bytes - last, pattern);
}

/* A signalling NaN, as a double and in its first float, so that arithmetic in place changes it.
 * It differs between allocations, so that copying one guard over another shows. */
static uint64_t guard_pattern(const dvt_check_block *block)
{
    const uint64_t serial = block->serial % 0xffff;

    return UINT64_C(0x7ff500007fa5a5a5) ^ (serial << 32) ^ (serial << 4);
}

/* The index of the first byte that is not the guard's, or -1. */
static int64_t first_damage(const char *guard, size_t bytes, uint64_t pattern)
{
    char intact[DVT_GUARD_BYTES + 256];
    int64_t at = 0;

    fill(intact, bytes, pattern);
    if (memcmp(guard, intact, bytes) == 0)
        return -1;
    while (at + 1 < (int64_t)bytes && guard[at] == intact[at])
        at++;
    return at;
}

void dvt_watch_guards(const dvt_check_slab *slab, const dvt_check_block *block)
{
    const char *start = slab->alias + block->offset, *what = dvt_work_running();
    const uint64_t pattern = guard_pattern(block);
    const int64_t past = first_damage(start + block->bytes, dvt_check_block_tail(block), pattern);
    const int64_t before = first_damage(start - DVT_GUARD_BYTES, DVT_GUARD_BYTES, pattern);
    char phrase[DVT_PHRASE_BYTES];

    if (past < 0 && before < 0)
        return;
    dvt_watch_describe(phrase, slab,
                       (int64_t)block->offset +
                           (past < 0 ? before - DVT_GUARD_BYTES : past + (int64_t)block->bytes));
    dvt_check_stop("%s wrote out of bounds, at %s", what ? what : "something", phrase);
}

static void describe(char phrase[DVT_PHRASE_BYTES], const dvt_check_slab *slab, int64_t offset,
                     const char *noun, const char *label, size_t bytes)
{
    char where[32] = "of pinned memory";

    if (slab->memory == DAVIT_MEMORY_MANAGED)
        snprintf(where, sizeof where, "of managed memory");
    else if (slab->memory == DAVIT_MEMORY_DEVICE)
        snprintf(where, sizeof where, "on device %d", slab->device);
    snprintf(phrase, DVT_PHRASE_BYTES, "offset %" PRId64 " of %s%s%.47s%s (%zu bytes %s%s)", offset,
             noun, *label ? " \"" : "", label, *label ? "\"" : "", bytes, where,
             slab->origin == DVT_SLAB_IMPORTED ? ", mapped by IPC" : "");
}

static const birth *birth_at(uintptr_t address)
{
    const birth *b;

    LIST_FOREACH (b, &unborn, link)
        if (address - (uintptr_t)b->address < b->bytes)
            return b;
    return NULL;
}

/* The block that holds `offset`, or else the one that an overrun would have come from. */
static const dvt_check_block *block_near(const dvt_ledger *ledger, int64_t offset)
{
    if (!ledger || !ledger->count)
        return NULL;
    const size_t at = dvt_ledger_search(ledger, offset < 0 ? 0 : (size_t)offset);
    const bool inside =
        at < ledger->count && offset + DVT_GUARD_BYTES >= (int64_t)ledger->blocks[at].offset;
    return &ledger->blocks[inside || at == 0 ? at : at - 1];
}

void dvt_watch_describe(char phrase[DVT_PHRASE_BYTES], const dvt_check_slab *slab, int64_t offset)
{
    const dvt_check_block *block = block_near(slab->ledger, offset);
    const birth *b = birth_at((uintptr_t)slab->base + (uintptr_t)offset);

    if (b && !(block && block->live && (size_t)offset - block->offset < block->bytes))
        describe(phrase, slab, offset - (b->address - slab->base), "the queued allocation",
                 b->label, b->bytes);
    else if (block)
        describe(phrase, slab, offset - (int64_t)block->offset,
                 block->live ? "the allocation" : "the freed allocation", block->label,
                 block->bytes);
    else
        describe(phrase, slab, offset, slab->origin == DVT_SLAB_WINDOW ? "the symbol" : "a range",
                 slab->label, slab->bytes);
}

static _Noreturn void stop_at(const char *cause, const dvt_check_slab *slab, size_t offset)
{
    char phrase[DVT_PHRASE_BYTES];

    dvt_watch_describe(phrase, slab, (int64_t)offset);
    dvt_check_stop("%s, at %s", cause, phrase);
}

void dvt_watch_birth(const dvt_check_slab *slab, const dvt_check_block *block, const char *does)
{
    const dvt_running *now = dvt_precedence_running();
    char phrase[DVT_PHRASE_BYTES];

    if (!now || slab->origin != DVT_SLAB_ALLOCATED || dvt_clock_covers(now->before, &block->birth))
        return;
    dvt_watch_describe(phrase, slab, (int64_t)block->offset);
    dvt_history_stop(does, phrase, "an allocation", &block->birth, "makes");
}

/* Takes both locks. */
static dvt_check_slab *lock_slab(const void *address)
{
    pthread_mutex_lock(&dvt_check_slabs_lock);
    dvt_check_slab *slab = dvt_check_slab_find(address);
    if (!slab || slab->origin != DVT_SLAB_ALLOCATED)
        dvt_check_stop("the slab of the allocation at %p was freed before queued work ran",
                       address);
    dvt_ledger_lock(slab);
    return slab;
}

static void unlock_slab(const dvt_check_slab *slab)
{
    dvt_ledger_unlock(slab);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
}

/* Puts `block` in the place of the freed blocks under it. */
static void enter_block(const dvt_check_slab *slab, const dvt_check_block *block)
{
    dvt_ledger *ledger = slab->ledger;
    dvt_check_block *blocks = ledger->blocks;
    const size_t end = block->offset + block->bytes + dvt_check_block_tail(block);

    if (block->offset < DVT_GUARD_BYTES || end > slab->bytes)
        stop_at("an allocation has no room for its guards", slab, block->offset);
    const size_t first = dvt_ledger_search(ledger, block->offset - DVT_GUARD_BYTES);
    size_t last = first;
    for (; last < ledger->count && blocks[last].offset - DVT_GUARD_BYTES < end; last++)
        if (blocks[last].live)
            stop_at("memory is reused before its stream has freed it", slab, blocks[last].offset);
    memmove(&blocks[first + 1], &blocks[last], (ledger->count - last) * sizeof *blocks);
    ledger->count = ledger->count + 1 - (last - first);
    blocks[first] = *block;
}

static void run_birth(void *payload, int device)
{
    birth *b = payload;
    const dvt_check_slab *slab = lock_slab(b->address);
    dvt_check_block block = {.offset = (size_t)(b->address - slab->base),
                             .bytes = b->bytes,
                             .serial = ++last_serial,
                             .live = true};
    char *start = slab->alias + block.offset;

    (void)device;
    LIST_REMOVE(b, link);
    if (dvt_precedence_running())
        block.birth = dvt_precedence_running()->stamp;
    memcpy(block.label, b->label, sizeof block.label);
    enter_block(slab, &block);
    fill(start - DVT_GUARD_BYTES, DVT_GUARD_BYTES, guard_pattern(&block));
    fill(start + block.bytes, dvt_check_block_tail(&block), guard_pattern(&block));
    poison(start, block.bytes, POISON_FRESH);
    unlock_slab(slab);
}

static void run_death(void *payload, int device)
{
    const char *address = *(char **)payload;
    const dvt_check_slab *slab = lock_slab(address);
    const size_t offset = (size_t)(address - slab->base);
    const size_t at = dvt_ledger_search(slab->ledger, offset);
    dvt_check_block *block = &slab->ledger->blocks[at];

    (void)device;
    if (at == slab->ledger->count || block->offset != offset || !block->live)
        stop_at("memory is freed before its stream has allocated it", slab, offset);
    dvt_watch_guards(slab, block);
    dvt_watch_birth(slab, block, "frees");
    char *start = slab->alias + offset;
    const size_t bytes = block->bytes;

    block->live = false;
    poison(start, bytes, POISON_FREED);
    unlock_slab(slab);
    dvt_history_free(start, bytes);
}

static void run_or_submit(dvt_work *work, const dvt_queue *queue)
{
    work->on_host = true;
    if (!queue) {
        work->run(work->payload, -1);
        dvt_check_services->heap_free(work);
    } else if (dvt_work_submit(work, *queue, NULL, NULL) != DAVIT_SUCCESS) {
        dvt_check_stop("%p is not a stream of device %d", queue->native, queue->device);
    }
}

static davit_status born(void *address, size_t bytes, const char *label, const dvt_queue *queue)
{
    birth b = {.address = address, .bytes = bytes};

    dvt_check_trap_set();
    snprintf(b.label, sizeof b.label, "%s", label);
    dvt_work *work = dvt_work_create("an allocation", run_birth, &b, sizeof b);
    dvt_work *death = work ? dvt_work_create("a free", run_death, &address, sizeof address) : NULL;
    if (!death) {
        dvt_check_services->heap_free(work);
        return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    birth *queued = (void *)work->payload;
    const dvt_check_slab *slab = lock_slab(address);
    slab->ledger->pooled = true;
    LIST_INSERT_HEAD(&unborn, queued, link);
    STAILQ_INSERT_HEAD(&deaths, death, link);
    unlock_slab(slab);
    run_or_submit(work, queue);
    return DAVIT_SUCCESS;
}

static dvt_work *take_death(void)
{
    pthread_mutex_lock(&dvt_check_slabs_lock);
    dvt_work *death = STAILQ_FIRST(&deaths);
    if (death)
        STAILQ_REMOVE_HEAD(&deaths, link);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    return death;
}

static void died(void *address, const dvt_queue *queue)
{
    dvt_work *death = take_death();

    if (!death)
        dvt_check_stop("%p is freed, but no allocation is live", address);
    memcpy(death->payload, &address, sizeof address);
    run_or_submit(death, queue);
}

static size_t quarantine(void)
{
    return (size_t)dvt_check_services->setting(DVT_SETTING_CHECK_QUARANTINE);
}

void dvt_watch_close(void)
{
    for (dvt_work *death = take_death(); death; death = take_death())
        dvt_check_services->heap_free(death);
    LIST_INIT(&unborn);
}

const dvt_watch_ops dvt_check_watch_ops = {
    .guard_bytes = DVT_GUARD_BYTES,
    .quarantine = quarantine,
    .born = born,
    .died = died,
};
