/* The cache's files. An entry is an image, then a digest of its key and that image. It is written
 * under a name of its own and then renamed, so processes need no lock to share the directory. */
#include "core/module/cache.h"
#include "base/file.h"
#include "core/trace.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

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

/* A directory that is made in a group's stays open to the group. */
static void make_directory(const char *path, bool for_group)
{
    char above[PATH_MAX + 4];
    struct stat facts;

    if (mkdir(path, 0700) != 0 || !for_group)
        return;
    (void)snprintf(above, sizeof above, "%s/..", path);
    if (stat(above, &facts) == 0 && (facts.st_mode & (S_IWGRP | S_IWOTH)) == S_IWGRP)
        chmod(path, S_IRWXU | (facts.st_mode & (S_ISGID | S_IRWXG)));
}

static void make_directories(char *path)
{
    const bool chosen = *davit__setting_text(DVT_SETTING_CACHE_DIR);

    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        make_directory(path, chosen);
    }
    make_directory(path, chosen);
}

static bool is_private(int directory)
{
    struct stat facts;

    return fstat(directory, &facts) == 0 && facts.st_uid == geteuid() &&
           !(facts.st_mode & (S_IWGRP | S_IWOTH));
}

static void say_off(const char *cause)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    char path[PATH_MAX] = "";

    if (atomic_flag_test_and_set(&said))
        return;
    (void)directory_path(path);
    dvt_log_notice("cache",
                   "off, so every run compiles its kernels: \"%.800s\": %s. Name another "
                   "directory in DAVIT_CACHE_DIR, or set DAVIT_CACHE=off",
                   path, cause);
}

static int give_up(bool writing, const char *cause)
{
    if (writing)
        say_off(cause);
    return -1;
}

/* Entries are code that will run, so nobody else may be able to put one there. In a directory that
 * others can write, each user has one of their own. -1 is no cache. */
static int open_directory(bool writing)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    char path[PATH_MAX], own[32];

    if (!directory_path(path))
        return give_up(writing, "HOME is not set, or the path is too long");
    int directory = open(path, flags);

    if (directory < 0 && writing) {
        make_directories(path);
        directory = mkdir(path, 0700) == 0 || errno == EEXIST ? open(path, flags) : -1;
    }
    if (directory < 0 || is_private(directory))
        return directory < 0 ? give_up(writing, strerror(errno)) : directory;
    (void)snprintf(own, sizeof own, "user-%u", (unsigned)geteuid());
    const int inner = !writing || mkdirat(directory, own, 0700) == 0 || errno == EEXIST
                          ? openat(directory, own, flags | O_NOFOLLOW)
                          : -1;
    const int error = errno;

    close(directory);
    if (inner < 0 || is_private(inner))
        return inner < 0 ? give_up(writing, strerror(error)) : inner;
    close(inner);
    return give_up(writing, "others can write even to this user's directory in it");
}

bool dvt_cache_is_usable(void)
{
    const int directory = open_directory(true);

    if (directory < 0)
        return false;
    const bool writable = faccessat(directory, ".", W_OK, 0) == 0;

    if (!writable)
        say_off(strerror(errno));
    close(directory);
    return writable;
}

void dvt_cache_name(char name[DVT_CACHE_NAME_BYTES], const dvt_cache_key *key)
{
    for (size_t k = 0; k < DVT_DIGEST_BYTES; k++)
        (void)snprintf(name + 2 * k, 3, "%02x", key->digest[k]);
    memcpy(name + 2 * (size_t)DVT_DIGEST_BYTES, DVT_CACHE_SUFFIX, sizeof DVT_CACHE_SUFFIX);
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
    char name[DVT_CACHE_NAME_BYTES], *entry = NULL;
    size_t size = 0;

    if (directory < 0)
        return false;
    dvt_cache_name(name, key);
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

    if (file < 0) {
        say_off(strerror(errno));
        return false;
    }
    seal(digest, key, image, bytes);
    const bool written =
        dvt_file_write(file, image, bytes) && dvt_file_write(file, digest, sizeof digest);

    if (close(file) == 0 && written)
        return true;
    say_off(strerror(errno));
    unlinkat(directory, draft, 0);
    return false;
}

void dvt_cache_write(const dvt_cache_key *key, const void *image, size_t bytes)
{
    const int directory = open_directory(true);
    char name[DVT_CACHE_NAME_BYTES], draft[DVT_CACHE_NAME_BYTES];
    struct timespec now;

    if (directory < 0)
        return;
    dvt_cache_name(name, key);
    clock_gettime(CLOCK_REALTIME, &now);
    (void)snprintf(draft, sizeof draft, "%.80s.%ld.%ld", name, (long)getpid(), now.tv_nsec);
    if (write_draft(directory, draft, key, image, bytes)) {
        /* Of the nodes that compile the same source, only the first few list the directory. */
        const bool first = faccessat(directory, name, F_OK, 0) != 0;

        if (renameat(directory, draft, directory, name) != 0)
            unlinkat(directory, draft, 0);
        else if (first)
            dvt_cache_limit(directory, name);
    }
    close(directory);
}
