/* Telling whether pages are still those that were there before. A lock on a page ends with its
 * mapping, and msync() says whether a page is locked. The system is called directly, because
 * sanitizers turn mlock() into nothing. */
#ifndef DVT_BACKEND_PAGES_H
#define DVT_BACKEND_PAGES_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline size_t dvt_page_bytes(void)
{
    return (size_t)getpagesize();
}

static inline uintptr_t dvt_page_of(uintptr_t address)
{
    return address & ~(uintptr_t)(dvt_page_bytes() - 1);
}

/* Whether any of the pages is. */
static inline bool dvt_pages_locked(uintptr_t page, size_t bytes)
{
    return syscall(SYS_msync, page, bytes, MS_INVALIDATE) != 0 && errno == EBUSY;
}

static inline bool dvt_pages_lock(uintptr_t page, size_t bytes)
{
    return syscall(SYS_mlock, page, bytes) == 0 && dvt_pages_locked(page, bytes);
}

static inline void dvt_pages_unlock(uintptr_t page, size_t bytes)
{
    syscall(SYS_munlock, page, bytes);
}

#endif
