/* Keeping the cache within its size. Processes that do so at once pick the same files, and one that
 * is reading an entry keeps what it has opened. */
#include "core/module/cache.h"
#include "core/private.h"
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct entry {
    char name[DVT_CACHE_NAME_BYTES];
    time_t used;
    int64_t bytes;
} entry;

typedef struct listing {
    entry *entries;
    size_t count;
    size_t room;
    int64_t bytes;
} listing;

/* The directory may be one that holds other things too. */
static bool is_ours(const char *name)
{
    const size_t digits = strspn(name, "0123456789abcdef");
    const size_t suffix = strlen(DVT_CACHE_SUFFIX);

    return digits == 2 * (size_t)DVT_DIGEST_BYTES && strlen(name) < DVT_CACHE_NAME_BYTES &&
           strncmp(name + digits, DVT_CACHE_SUFFIX, suffix) == 0 &&
           strspn(name + digits + suffix, ".0123456789") == strlen(name + digits + suffix);
}

static bool add(listing *all, const char *name, const struct stat *facts)
{
    if (all->count == all->room) {
        entry *grown = davit__heap_resize(all->entries, 2 * all->room + 64, sizeof *grown);

        if (!grown)
            return false;
        all->entries = grown;
        all->room = 2 * all->room + 64;
    }
    entry *added = &all->entries[all->count++];

    memcpy(added->name, name, strlen(name) + 1);
    added->used = facts->st_mtime;
    added->bytes = facts->st_size;
    all->bytes += facts->st_size;
    return true;
}

/* A list that is cut short only makes fewer files go. */
static void list(listing *all, int directory)
{
    const int own = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *files = own < 0 ? NULL : fdopendir(own);
    struct stat facts;

    if (!files) {
        if (own >= 0)
            close(own);
        return;
    }
    for (const struct dirent *file; (file = readdir(files));)
        if (is_ours(file->d_name) &&
            fstatat(directory, file->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            !add(all, file->d_name, &facts))
            break;
    closedir(files);
}

static int by_age(const void *left, const void *right)
{
    const entry *a = left, *b = right;

    return a->used == b->used ? strcmp(a->name, b->name) : a->used < b->used ? -1 : 1;
}

void dvt_cache_limit(int directory, const char *newest)
{
    const int64_t limit = davit__setting(DVT_SETTING_CACHE_LIMIT);
    listing all = {0};

    if (limit == INT64_MAX)
        return;
    davit__quiet_begin();
    list(&all, directory);
    davit__quiet_end();
    if (all.count > 0)
        qsort(all.entries, all.count, sizeof *all.entries, by_age);
    for (size_t k = 0; k < all.count && all.bytes > limit; k++) {
        if (strcmp(all.entries[k].name, newest) != 0) {
            unlinkat(directory, all.entries[k].name, 0); /* or another process just has */
            all.bytes -= all.entries[k].bytes;
        }
    }
    davit__heap_free(all.entries);
}
