/* The cache's files. An entry is an image, then a digest of its key and that image. It is written
 * under a name of its own and then renamed, so processes need no lock to share the directory. */
#include "core/module/cache.h"
#include "core/module/file.h"
#include "core/private.h"
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { NAME_BYTES = 2 * DVT_DIGEST_BYTES + sizeof DVT_CACHE_SUFFIX };

static bool directory_path(char path[PATH_MAX])
{
    const char *chosen = davit__setting_text(DVT_SETTING_CACHE_DIR);
    const char *caches = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");

    if (*chosen)
        return snprintf(path, PATH_MAX, "%s", chosen) < PATH_MAX;
    if (caches && *caches == '/')
        return snprintf(path, PATH_MAX, "%s/davit", caches) < PATH_MAX;
    return home && *home == '/' && snprintf(path, PATH_MAX, "%s/.cache/davit", home) < PATH_MAX;
}

static void make_directories(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    mkdir(path, 0700);
}

/* Entries are code that will run, so nobody else may be able to put one there. -1 is no cache. */
static int open_directory(bool create)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    char path[PATH_MAX];
    struct stat facts;

    if (!directory_path(path))
        return -1;
    int directory = open(path, flags);

    if (directory < 0 && create) {
        make_directories(path);
        directory = open(path, flags);
    }
    if (directory >= 0 && (fstat(directory, &facts) != 0 || facts.st_uid != geteuid() ||
                           facts.st_mode & (S_IWGRP | S_IWOTH))) {
        close(directory);
        return -1;
    }
    return directory;
}

static void entry_name(char name[NAME_BYTES], const dvt_cache_key *key)
{
    for (size_t k = 0; k < DVT_DIGEST_BYTES; k++)
        (void)snprintf(name + 2 * k, 3, "%02x", key->digest[k]);
    memcpy(name + NAME_BYTES - sizeof DVT_CACHE_SUFFIX, DVT_CACHE_SUFFIX, sizeof DVT_CACHE_SUFFIX);
}

/* An entry's time is that of its last use. The ranks of one job need not all say so. */
static void note_use(int directory, const char *name)
{
    enum { RECENT_SECONDS = 600 };
    struct stat facts;

    if (fstatat(directory, name, &facts, 0) == 0 && facts.st_mtime < time(NULL) - RECENT_SECONDS)
        (void)utimensat(directory, name, NULL, 0);
}

static void seal(unsigned char digest[DVT_DIGEST_BYTES], const dvt_cache_key *key,
                 const void *image, size_t bytes)
{
    dvt_sha256 hash;

    dvt_sha256_begin(&hash);
    dvt_sha256_add(&hash, key->digest, sizeof key->digest);
    dvt_sha256_add(&hash, image, bytes);
    dvt_sha256_end(digest, &hash);
}

bool dvt_cache_read(void **image, size_t *bytes, const dvt_cache_key *key)
{
    const int directory = open_directory(false);
    unsigned char digest[DVT_DIGEST_BYTES];
    char name[NAME_BYTES], *entry = NULL;
    size_t size = 0;

    if (directory < 0)
        return false;
    entry_name(name, key);
    davit__quiet_begin();
    const bool present = dvt_file_read(&entry, &size, directory, name) == DAVIT_SUCCESS;

    davit__quiet_end();
    if (present)
        note_use(directory, name);
    close(directory);
    if (present && size > sizeof digest) {
        size -= sizeof digest;
        seal(digest, key, entry, size);
        if (memcmp(digest, entry + size, sizeof digest) == 0) {
            *image = entry;
            *bytes = size;
            return true;
        }
    }
    davit__heap_free(entry);
    return false;
}

/* Takes the draft away if it fails. */
static bool write_draft(int directory, const char *draft, const dvt_cache_key *key,
                        const void *image, size_t bytes)
{
    const int file = openat(directory, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    unsigned char digest[DVT_DIGEST_BYTES];

    if (file < 0)
        return false;
    seal(digest, key, image, bytes);
    const bool written =
        dvt_file_write(file, image, bytes) && dvt_file_write(file, digest, sizeof digest);

    if (close(file) == 0 && written)
        return true;
    unlinkat(directory, draft, 0);
    return false;
}

void dvt_cache_write(const dvt_cache_key *key, const void *image, size_t bytes)
{
    const int directory = open_directory(true);
    char name[NAME_BYTES], draft[DVT_CACHE_NAME_BYTES];
    struct timespec now;

    if (directory < 0)
        return;
    entry_name(name, key);
    clock_gettime(CLOCK_REALTIME, &now);
    (void)snprintf(draft, sizeof draft, "%s.%ld.%ld", name, (long)getpid(), now.tv_nsec);
    if (write_draft(directory, draft, key, image, bytes)) {
        /* Of the ranks that compile the same source, only the first few list the directory. */
        const bool first = faccessat(directory, name, F_OK, 0) != 0;

        if (renameat(directory, draft, directory, name) != 0)
            unlinkat(directory, draft, 0);
        else if (first)
            dvt_cache_limit(directory, name);
    }
    close(directory);
}
