/* Noticing that memory from davit_pin() has been deallocated. The vendor keeps the old pages, and
 * would use them for a new array at the same address.
 *
 * The range's last page is locked, which ends when it is unmapped: a heap shrinks from its end too.
 * Where the limit on locked memory is generous, all pages are, so that no allocator can discard
 * some with madvise(). Memory that is freed and stays mapped keeps its pages, and so stays rightly
 * pinned.
 */
#include "backend/pages.h"
#include "core/memory/pool.h"
#include "core/trace.h"
#include <sched.h>
#include <sys/resource.h>

static atomic_size_t watched_count;
static atomic_size_t locked_bytes;

static uintptr_t last_page(const dvt_slab *range)
{
    return dvt_page_of((uintptr_t)range->base + range->bytes - 1);
}

/* The first slab that ends after `from` and starts before `end`, or NULL. */
static dvt_slab *next_slab(uintptr_t from, uintptr_t end)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced */
    return from < end ? dvt_slab_overlapping((const void *)from, end - from) : NULL;
}

static uintptr_t end_of(const dvt_slab *slab)
{
    return (uintptr_t)slab->base + slab->bytes;
}

/* Whether another range has a lock of Davit's on the page. */
static bool is_shared(uintptr_t page, const dvt_slab *range)
{
    const uintptr_t end = page + dvt_page_bytes();
    bool shared = false;

    dvt_memory_lock();
    for (const dvt_slab *s = next_slab(page, end); s && !shared; s = next_slab(end_of(s), end))
        shared = s != range && s->locked.start <= page && page < s->locked.end;
    dvt_memory_unlock();
    return shared;
}

/* Leaves out the pages at either end that a neighbour has locked too. */
static dvt_range own_pages(dvt_range pages, const dvt_slab *range)
{
    if (pages.start < pages.end && is_shared(pages.start, range))
        pages.start += dvt_page_bytes();
    if (pages.start < pages.end && is_shared(pages.end - dvt_page_bytes(), range))
        pages.end -= dvt_page_bytes();
    return pages;
}

/* After mlockall(MCL_FUTURE), a new mapping looks like the old one. */
static bool new_pages_are_locked(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool locked = page != MAP_FAILED && dvt_pages_locked((uintptr_t)page, 1);

    if (page != MAP_FAILED)
        munmap(page, 1);
    return locked;
}

/* Half of the limit is left for the single pages of later ranges, and for the program. */
static bool may_lock(size_t bytes)
{
    struct rlimit limit;

    return !dvt_table->synchronous && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
           locked_bytes + bytes <= limit.rlim_cur / 2;
}

/* Else realloc() could move the mapping, locks and all, and later move it back over the last page.
 * Another sort of lock splits it, and where the system has none, a page without a lock does. */
static void split_mapping(dvt_range own, uintptr_t last)
{
#if defined(SYS_mlock2) && defined(MLOCK_ONFAULT)
    if (syscall(SYS_mlock2, last, 1L, MLOCK_ONFAULT) == 0)
        return;
#endif
    if (own.start < last)
        dvt_pages_unlock(last - dvt_page_bytes(), dvt_page_bytes());
}

/* Pages that the program has locked itself serve as well, and stay its own. */
static bool try_lock(dvt_range *locked, dvt_range pages, const dvt_slab *range)
{
    const dvt_range own = own_pages(pages, range);

    if (own.start < own.end && dvt_pages_locked(own.start, own.end - own.start))
        return dvt_pages_locked(last_page(range), 1);
    if (!dvt_pages_lock(pages.start, pages.end - pages.start))
        return false;
    split_mapping(own, last_page(range));
    *locked = pages;
    return true;
}

davit_status dvt_sentinel_set(dvt_slab *range)
{
    const dvt_range last = {last_page(range), last_page(range) + dvt_page_bytes()};
    const dvt_range all = {dvt_page_of((uintptr_t)range->base), last.end};
    const bool blind = new_pages_are_locked();
    dvt_range locked = {0, 0};

    if (syscall(SYS_msync, all.start, all.end - all.start, MS_ASYNC) != 0)
        return davit__fail(DAVIT_ERROR_POINTER, "the %zu bytes at %p are not all allocated",
                           range->bytes, (void *)range->base);
    if (blind || !((may_lock(all.end - all.start) && try_lock(&locked, all, range)) ||
                   try_lock(&locked, last, range)))
        return dvt_table->synchronous /* where no device keeps the old pages */
                   ? DAVIT_SUCCESS
                   : davit__fail(
                         DAVIT_ERROR_SYSTEM,
                         "Davit locks a page of the array at %p to notice its deallocation, "
                         "but %s, or allocate the array as DAVIT_MEMORY_PINNED",
                         (void *)range->base,
                         blind ? "mlockall hides that: do without MCL_FUTURE"
                               : "the system refuses: raise `ulimit -l`");
    locked_bytes += locked.end - locked.start;
    watched_count++;
    dvt_memory_lock();
    range->locked = locked;
    range->watched = true;
    dvt_memory_unlock();
    return DAVIT_SUCCESS;
}

void dvt_sentinel_clear(const dvt_slab *range)
{
    if (!range->watched)
        return;

    const dvt_range own = own_pages(range->locked, range);

    if (own.start < own.end)
        dvt_pages_unlock(own.start, own.end - own.start);
    locked_bytes -= range->locked.end - range->locked.start;
    watched_count--;
}

/* A range whose pages have gone, or NULL. One that another thread is ending sets `*ending`. */
static dvt_slab *claim_stale(bool *ending, dvt_range pages)
{
    dvt_memory_lock();
    dvt_slab *s = next_slab(pages.start, pages.end);
    while (s && !s->stale && !(s->kept && s->watched && !dvt_pages_locked(last_page(s), 1)))
        s = next_slab(end_of(s), pages.end);
    *ending = s && s->stale;
    if (s) {
        s->memory = DAVIT_MEMORY_HOST;
        s->kept = false;
        s->stale = true;
    }
    dvt_memory_unlock();
    return *ending ? NULL : s;
}

davit_status dvt_pins_review(dvt_range range)
{
    davit_status status = DAVIT_SUCCESS;

    if (atomic_load_explicit(&watched_count, memory_order_acquire) == 0)
        return DAVIT_SUCCESS;

    /* The vendor pins whole pages. */
    const dvt_range pages = {dvt_page_of(range.start), range.end | (dvt_page_bytes() - 1)};

    for (;;) {
        bool ending = false;
        dvt_slab *stale = claim_stale(&ending, pages);

        if (ending) {
            sched_yield();
            continue;
        }
        if (!stale)
            return status;
        DVT_LOG(MEMORY, "unpinned %p, which was deallocated", (void *)stale->base);

        const davit_status waited = dvt_device_sync(-1);

        status = waited ? waited : status;
        dvt_pin_end(stale);
    }
}
