/* Mapping slabs, and the list of them. */
#include "backend/check/slab.h"
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

pthread_mutex_t dvt_check_slabs_lock = PTHREAD_MUTEX_INITIALIZER;
struct dvt_slab_list dvt_check_slabs = LIST_HEAD_INITIALIZER(dvt_check_slabs);

static size_t whole_pages(size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);

    return (bytes + page - 1) / page * page;
}

/* Room for as many blocks as could fit. Pages that are never touched cost nothing. */
static size_t ledger_bytes(const dvt_check_slab *slab)
{
    return whole_pages(sizeof(dvt_ledger) +
                       (slab->bytes / DVT_GUARD_BYTES / 2 + 1) * sizeof(dvt_check_block));
}

static size_t with_moats(size_t bytes)
{
    return whole_pages(bytes) + 2 * (size_t)DVT_MOAT_BYTES;
}

static char *reserve(size_t bytes)
{
    char *start = mmap(NULL, with_moats(bytes), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return start == MAP_FAILED ? NULL : start + DVT_MOAT_BYTES;
}

static void unreserve(void *address, size_t bytes)
{
    if (address)
        munmap((char *)address - DVT_MOAT_BYTES, with_moats(bytes));
}

/* Maps a part of the file, or fresh memory for -1. */
static void *map(size_t bytes, int file, size_t offset)
{
    const int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    char *address = reserve(bytes);

    if (address && mmap(address, whole_pages(bytes), PROT_READ | PROT_WRITE, flags | MAP_FIXED,
                        file, file < 0 ? 0 : (off_t)offset) == MAP_FAILED) {
        unreserve(address, bytes);
        return NULL;
    }
    return address;
}

/* Each device slab holds a descriptor, and a GPU has no limit as low as the usual 1024. */
static bool allow_more_files(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

static bool create_file(dvt_check_slab *slab)
{
    struct stat facts;

    do
        slab->file = memfd_create("davit-check", MFD_CLOEXEC);
    while (slab->file < 0 && errno == EMFILE && allow_more_files());
    if (slab->file < 0 || fstat(slab->file, &facts) != 0)
        return false;
    slab->inode = facts.st_ino;
    return ftruncate(slab->file, (off_t)(whole_pages(slab->bytes) + ledger_bytes(slab))) == 0;
}

/* The lock is robust, since a process that is stopped with a report may hold it. */
static void start_ledger(dvt_ledger *ledger)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&ledger->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static bool has_storage(const dvt_check_slab *slab)
{
    return slab->origin == DVT_SLAB_ALLOCATED || slab->origin == DVT_SLAB_IMPORTED;
}

static bool map_slab(dvt_check_slab *slab)
{
    const bool on_device = slab->memory == DAVIT_MEMORY_DEVICE;

    if (slab->origin == DVT_SLAB_ALLOCATED && on_device && !create_file(slab))
        return false;
    if (has_storage(slab)) {
        slab->alias = map(slab->bytes, slab->file, 0);
        slab->ledger = map(ledger_bytes(slab), slab->file, whole_pages(slab->bytes));
        if (!slab->alias || !slab->ledger)
            return false;
        if (slab->origin == DVT_SLAB_ALLOCATED)
            start_ledger(slab->ledger);
    }
    slab->base = on_device ? reserve(slab->bytes) : slab->alias;
    return slab->base != NULL;
}

static void unmap_slab(const dvt_check_slab *slab)
{
    if (slab->memory == DAVIT_MEMORY_DEVICE)
        unreserve(slab->base, slab->bytes);
    if (has_storage(slab)) {
        unreserve(slab->alias, slab->bytes);
        unreserve(slab->ledger, ledger_bytes(slab));
    }
    if (slab->file >= 0) {
        flock(slab->file, LOCK_UN); /* a forked child may share the descriptor */
        close(slab->file);
    }
}

davit_status dvt_check_slab_add(void **base, const dvt_check_slab *wanted)
{
    dvt_check_slab made = *wanted, *slab = NULL;

    if (map_slab(&made))
        slab = dvt_check_services->heap_alloc(1, sizeof *slab);
    else
        dvt_check_services->fail(DAVIT_ERROR_OUT_OF_MEMORY, "cannot map %zu bytes: %s", made.bytes,
                                 strerror(errno));
    if (!slab) {
        unmap_slab(&made);
        return DAVIT_ERROR_OUT_OF_MEMORY;
    }
    *slab = made;
    LIST_INSERT_HEAD(&dvt_check_slabs, slab, link);
    dvt_check_count_objects(1);
    *base = slab->base;
    return DAVIT_SUCCESS;
}

dvt_check_slab *dvt_check_slab_find(const void *address)
{
    dvt_check_slab *slab;

    LIST_FOREACH (slab, &dvt_check_slabs, link)
        if ((uintptr_t)address - (uintptr_t)slab->base < slab->bytes)
            return slab;
    return NULL;
}

/* Importers hold a shared lock on the file, which ends with their process at the latest. */
static void require_no_importer(const dvt_check_slab *slab)
{
    if (slab->file >= 0 && flock(slab->file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        dvt_check_stop("a slab of %zu bytes on device %d is freed while another process maps it",
                       slab->bytes, slab->device);
}

void dvt_check_slab_release(void *base, dvt_origin origin)
{
    static const char *const verbs[] = {"freed", "unmapped", "unpinned", "closed"};

    pthread_mutex_lock(&dvt_check_slabs_lock);
    dvt_check_slab *slab = dvt_check_slab_find(base);
    if (!slab || slab->base != base || slab->origin != origin)
        dvt_check_stop("%p is %s, but is not the base of such memory", base, verbs[origin]);
    if (origin == DVT_SLAB_ALLOCATED)
        require_no_importer(slab);
    LIST_REMOVE(slab, link);
    unmap_slab(slab);
    pthread_mutex_unlock(&dvt_check_slabs_lock);
    dvt_check_services->heap_free(slab);
    dvt_check_count_objects(-1);
}

void dvt_check_slabs_close(void)
{
    pthread_mutex_lock(&dvt_check_slabs_lock);
    for (dvt_check_slab *slab = LIST_FIRST(&dvt_check_slabs), *next; slab; slab = next) {
        next = LIST_NEXT(slab, link);
        if (slab->exported) {
            LIST_REMOVE(slab, link);
            dvt_check_services->heap_free(slab);
            dvt_check_count_objects(-1);
        }
    }
    pthread_mutex_unlock(&dvt_check_slabs_lock);
}

size_t dvt_check_slabs_bytes(int device)
{
    const dvt_check_slab *slab;
    size_t bytes = 0;

    LIST_FOREACH (slab, &dvt_check_slabs, link)
        if (slab->origin == DVT_SLAB_ALLOCATED &&
            device == (slab->memory == DAVIT_MEMORY_DEVICE ? slab->device : -1))
            bytes += slab->bytes;
    return bytes;
}

void dvt_ledger_lock(const dvt_check_slab *slab)
{
    if (slab->ledger && pthread_mutex_lock(&slab->ledger->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&slab->ledger->lock);
}

void dvt_ledger_unlock(const dvt_check_slab *slab)
{
    if (slab->ledger)
        pthread_mutex_unlock(&slab->ledger->lock);
}

size_t dvt_check_block_tail(const dvt_check_block *block)
{
    return (256 - block->bytes % 256) % 256 + DVT_GUARD_BYTES;
}

size_t dvt_ledger_search(const dvt_ledger *ledger, size_t offset)
{
    size_t low = 0, high = ledger->count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const dvt_check_block *block = &ledger->blocks[middle];

        if (block->offset + block->bytes + dvt_check_block_tail(block) > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
