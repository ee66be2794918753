/* Which process of a node compiles an entry. The lock is a file in the node's memory, since the
 * cache's own file system may have no locks, or share them with other nodes. The system releases it
 * if its holder dies, and whatever else goes wrong only makes several processes compile. */
#include "core/module/cache.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The holder may be stopped in a debugger. */
enum { PAUSE_MILLISECONDS = 10, MOST_SECONDS = 60 };

static void await_release(int file)
{
    const struct timespec pause = {.tv_nsec = PAUSE_MILLISECONDS * 1000000L};
    struct timespec start, now;

    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        nanosleep(&pause, NULL);
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while (flock(file, LOCK_SH | LOCK_NB) != 0 && now.tv_sec - start.tv_sec < MOST_SECONDS);
}

void dvt_cache_turn_begin(dvt_cache_turn *turn, const dvt_cache_key *key)
{
    char name[DVT_CACHE_NAME_BYTES];
    struct stat facts;

    dvt_cache_name(name, key);
    (void)snprintf(turn->path, sizeof turn->path, "/dev/shm/%u-%s", (unsigned)geteuid(), name);
    turn->file = open(turn->path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (turn->file < 0)
        return;
    if (fstat(turn->file, &facts) == 0 && facts.st_uid == geteuid()) {
        if (flock(turn->file, LOCK_EX | LOCK_NB) == 0)
            return;
        if (errno == EWOULDBLOCK)
            await_release(turn->file);
    }
    /* Without a turn, so that a source with an error fails on all the others at once. */
    close(turn->file);
    turn->file = -1;
}

void dvt_cache_turn_end(const dvt_cache_turn *turn)
{
    if (turn->file < 0)
        return;
    unlink(turn->path);
    flock(turn->file, LOCK_UN); /* a child may have the descriptor too */
    close(turn->file);
}
