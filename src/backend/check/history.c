/* The bytes that queued work has used, a page at a time.
 *
 * A byte keeps its last write, and the reads since then that are not before one another. Any work
 * that races with a use that was dropped also races with one that was kept. So the history grows
 * with the memory in use and the number of streams, and not with time. */
#include "backend/check/race.h"
#include "backend/check/slab.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, WORDS = PAGE / 64 };

/* Some bytes of a page, a bit for each. The words outside `first` to `end` are zero. */
typedef struct bytes_used {
    uintptr_t page;
    bool write;
    int first, end;
    uint64_t bits[WORDS];
} bytes_used;

typedef struct use {
    struct use *next; /* in its bucket */
    dvt_stamp stamp;
    char what[DVT_WHAT_BYTES];
    bytes_used bytes;
} use;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static use **buckets;
static int bucket_bits;
static size_t use_count;

/* The reads and the writes that this thread has noted, and not yet checked. */
static _Thread_local bytes_used noted[2];

static size_t bucket_count(void)
{
    return buckets ? (size_t)1 << bucket_bits : 0;
}

static use **bucket_of(uintptr_t page)
{
    return &buckets[page * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bucket_bits)];
}

static void insert(use *u)
{
    use **bucket = bucket_of(u->bytes.page);

    u->next = *bucket;
    *bucket = u;
}

static void drop(use **at)
{
    use *gone = *at;

    *at = gone->next;
    free(gone);
    use_count--;
}

/* Drops what can race with nothing any more, and leaves room for as much again as remains. */
static void make_room(const dvt_clock *settled)
{
    use **old = buckets;
    const size_t old_count = bucket_count();

    for (size_t k = 0; k < old_count; k++)
        for (use **at = &old[k]; *at;)
            if (dvt_clock_covers(settled, &(*at)->stamp))
                drop(at);
            else
                at = &(*at)->next;
    for (bucket_bits = 6; (size_t)1 << bucket_bits < 2 * use_count;)
        bucket_bits++;
    buckets = (use **)dvt_race_alloc((size_t)1 << bucket_bits, sizeof(use *));
    for (size_t k = 0; k < old_count; k++)
        for (use *u = old[k], *next; u; u = next) {
            next = u->next;
            insert(u);
        }
    free((void *)old);
}

void dvt_history_clear(void)
{
    pthread_mutex_lock(&lock);
    for (size_t k = 0; k < bucket_count(); k++)
        while (buckets[k])
            drop(&buckets[k]);
    free((void *)buckets);
    buckets = NULL;
    pthread_mutex_unlock(&lock);
}

static void name_queue(char name[48], dvt_queue queue)
{
    if (queue.native)
        snprintf(name, 48, "stream %p", queue.native);
    else
        snprintf(name, 48, "the default stream of device %d", queue.device);
}

void dvt_history_stop(const char *does, const char *place, const char *other,
                      const dvt_stamp *stamp, const char *other_does)
{
    const dvt_running *now = dvt_precedence_running();
    const struct {
        const char *what;
        dvt_queue queue;
        const char *does;
    } both[2] = {{now->what, now->stamp.queue, does}, {other, stamp->queue, other_does}};
    const int first = stamp->number < now->stamp.number; /* as they were queued */
    char streams[2][48];

    name_queue(streams[0], both[first].queue);
    name_queue(streams[1], both[!first].queue);
    dvt_check_stop("two streams race at %s: %s on %s %s it, and %s on %s %s it; record an event "
                   "after the first, and call davit_stream_wait before the second",
                   place, both[first].what, streams[0], both[first].does, both[!first].what,
                   streams[1], both[!first].does);
}

static const char *verb(const bytes_used *bytes)
{
    return bytes->write ? "writes" : "reads";
}

static void require_apart(const use *old, const bytes_used *fresh, const char *does)
{
    for (int k = fresh->first; k < fresh->end; k++) {
        const uint64_t both = old->bytes.bits[k] & fresh->bits[k];

        if (both) {
            char place[DVT_PHRASE_BYTES];

            dvt_check_describe(place, fresh->page * PAGE + 64 * (uintptr_t)k +
                                          (uintptr_t)__builtin_ctzll(both));
            dvt_history_stop(does, place, old->what, &old->stamp, verb(&old->bytes));
        }
    }
}

/* Returns whether any bytes are left. */
static bool subtract(bytes_used *from, const bytes_used *bytes)
{
    for (int k = bytes->first; k < bytes->end; k++)
        from->bits[k] &= ~bytes->bits[k];
    while (from->first < from->end && !from->bits[from->first])
        from->first++;
    return from->first < from->end;
}

static void extend(bytes_used *bytes, int first, int end)
{
    if (bytes->first == bytes->end || first < bytes->first)
        bytes->first = first;
    if (end > bytes->end)
        bytes->end = end;
}

/* Checks `fresh` against the uses of its page, and drops those that it replaces. Returns the
 * running work's own use of that kind, if it has one. */
static use *confront(const bytes_used *fresh, const dvt_running *now, const char *does)
{
    use *own = NULL;

    for (use **at = bucket_of(fresh->page); *at;) {
        use *old = *at;
        bool kept = true;

        if (old->bytes.page != fresh->page) {
            /* It only shares the bucket. */
        } else if (now && old->stamp.number == now->stamp.number &&
                   old->bytes.write == fresh->write) {
            own = old;
        } else if (now && !dvt_clock_covers(now->before, &old->stamp)) {
            if (fresh->write || old->bytes.write)
                require_apart(old, fresh, does);
        } else if (fresh->write || !old->bytes.write) {
            kept = subtract(&old->bytes, fresh);
        }
        if (kept)
            at = &old->next;
        else
            drop(at);
    }
    return own;
}

static void keep(const bytes_used *fresh)
{
    const dvt_running *now = dvt_precedence_running();

    pthread_mutex_lock(&lock);
    if (use_count >= bucket_count())
        make_room(now->settled);
    use *own = confront(fresh, now, verb(fresh));

    if (own) {
        extend(&own->bytes, fresh->first, fresh->end);
        for (int k = fresh->first; k < fresh->end; k++)
            own->bytes.bits[k] |= fresh->bits[k];
    } else {
        own = dvt_race_alloc(1, sizeof *own);
        own->stamp = now->stamp;
        own->bytes = *fresh;
        memcpy(own->what, now->what, strnlen(now->what, DVT_WHAT_BYTES - 1));
        insert(own);
        use_count++;
    }
    pthread_mutex_unlock(&lock);
}

static void reset(bytes_used *bytes)
{
    memset(&bytes->bits[bytes->first], 0, (size_t)(bytes->end - bytes->first) * sizeof(uint64_t));
    bytes->first = bytes->end = 0;
}

static void flush(bytes_used *bytes)
{
    if (bytes->end)
        keep(bytes);
    reset(bytes);
}

void dvt_history_flush(void)
{
    flush(&noted[0]);
    flush(&noted[1]);
}

/* Adds the part of a range that lies in its first page, and returns that part's end. */
static uintptr_t add(bytes_used *bytes, uintptr_t start, uintptr_t end)
{
    const size_t from = start % PAGE;
    const size_t to = end - start < PAGE - from ? from + (end - start) : PAGE;
    const int first = (int)(from / 64), last = (int)((to - 1) / 64);
    uint64_t bits = UINT64_MAX << from % 64;

    for (int k = first; k < last; k++, bits = UINT64_MAX)
        bytes->bits[k] |= bits;
    bytes->bits[last] |= bits & UINT64_MAX >> (63 - (to - 1) % 64);
    bytes->page = start / PAGE;
    extend(bytes, first, last + 1);
    return start + (to - from);
}

void dvt_history_note(const void *address, size_t bytes, bool write)
{
    bytes_used *mine = &noted[write];
    const uintptr_t end = (uintptr_t)address + bytes;

    if (!dvt_precedence_running())
        return;
    mine->write = write;
    for (uintptr_t at = (uintptr_t)address; at < end; at = add(mine, at, end))
        if (at / PAGE != mine->page)
            flush(mine);
}

void dvt_history_free(const void *address, size_t bytes)
{
    const uintptr_t end = (uintptr_t)address + bytes;
    bytes_used freed = {.write = true};

    pthread_mutex_lock(&lock);
    for (uintptr_t at = (uintptr_t)address; at < end && use_count; reset(&freed)) {
        at = add(&freed, at, end);
        confront(&freed, dvt_precedence_running(), "frees");
    }
    pthread_mutex_unlock(&lock);
}
