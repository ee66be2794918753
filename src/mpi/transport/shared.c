/* The ipc transport of the host back end: the sender packs into the receiver's inbox.
 *
 * An end is a file in memory, which the peer opens through /proc. It has no name that a job which
 * is killed could leave behind, and takes none of the room in /dev/shm that MPI counts on. */
#include "mpi/transport/node.h"
#include "mpi/transport/transport.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct shared_end {
    uint64_t device, inode; /* the process may be another one, in a container */
    int process, file;
} shared_end;

_Static_assert(sizeof(shared_end) <= sizeof(dvt_endpoint), "an endpoint holds an end");

typedef struct shared_channel {
    dvt_channel base;
    int file;                         /* until the peer has connected; else -1 */
    dvt_node_mailbox *ends[DVT_WAYS]; /* each is followed by its two inboxes */
} shared_channel;

static size_t end_bytes(const dvt_channel *channel, int way)
{
    return sizeof(dvt_node_mailbox) + 2 * dvt_inbox_bytes(channel->room[way]);
}

static davit_status refuse(const dvt_channel *channel, const char *step, int error)
{
    const bool may_pass =
        error == ENOMEM || error == ENOSPC || error == EMFILE || error == ENFILE || error == EFBIG;

    return dvt_node_make_known(
        davit__fail(may_pass ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_ERROR_UNSUPPORTED,
                    "cannot %s an inbox in shared memory: %s", step, strerror(error)),
        channel->comm, channel->rank);
}

/* Points one way of the channel to the end that receives it. */
static davit_status aim(shared_channel *channel, int way, int file)
{
    dvt_channel *base = &channel->base;
    dvt_node_mailbox *end =
        mmap(NULL, end_bytes(base, way), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (end == MAP_FAILED)
        return refuse(base, "map", errno);
    channel->ends[way] = end;
    dvt_channel_aim(base, way, end, (char *)(end + 1));
    return DAVIT_SUCCESS;
}

/* Gives an errno, where a file that is too long or a page that is missing would raise a signal. */
static int reserve(int file, size_t bytes)
{
    struct rlimit limit;
    int error = EINTR;

    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
        return EFBIG;
    while (error == EINTR)
        error = posix_fallocate(file, 0, (off_t)bytes);
    return error;
}

static davit_status open_end(dvt_channel *base, dvt_endpoint *endpoint, dvt_stream *stream)
{
    shared_channel *channel = (shared_channel *)base;
    struct stat facts;

    (void)stream;
    channel->file = memfd_create("davit-inbox", MFD_CLOEXEC);
    if (channel->file < 0 || fstat(channel->file, &facts) != 0)
        return refuse(base, "make", errno);

    const int error = reserve(channel->file, end_bytes(base, DVT_RECEIVE));
    const shared_end own = {facts.st_dev, facts.st_ino, getpid(), channel->file};

    if (error)
        return refuse(base, "reserve", error);
    memcpy(endpoint, &own, sizeof own);
    return aim(channel, DVT_RECEIVE, channel->file);
}

static davit_status connect_end(dvt_channel *base, const dvt_endpoint *peer)
{
    shared_end theirs;
    struct stat facts;
    char path[64];

    memcpy(&theirs, peer, sizeof theirs);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.process, theirs.file);
    if (stat(path, &facts) != 0)
        return refuse(base, "find", errno);
    if (facts.st_dev != theirs.device || facts.st_ino != theirs.inode)
        return refuse(base, "find", ENOENT);

    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return refuse(base, "open", errno);

    const davit_status status = aim((shared_channel *)base, DVT_SEND, file);
    close(file);
    return status;
}

static void close_file(shared_channel *channel)
{
    if (channel->file >= 0)
        close(channel->file);
    channel->file = -1;
}

/* Only a channel that both ends have connected is moved on. */
static davit_status progress(bool *busy, dvt_channel *base)
{
    close_file((shared_channel *)base);
    *busy = false;
    return DAVIT_SUCCESS;
}

static void release(dvt_channel *base)
{
    shared_channel *channel = (shared_channel *)base;

    close_file(channel);
    for (int way = 0; way < DVT_WAYS; way++)
        if (channel->ends[way])
            munmap(channel->ends[way], end_bytes(base, way));
}

const dvt_transport dvt_shared_transport = {.kind = DAVIT_TRANSPORT_IPC,
                                            .channel_bytes = sizeof(shared_channel),
                                            .driver = DVT_DRIVER_STREAM,
                                            .open = open_end,
                                            .connect = connect_end,
                                            .progress = progress,
                                            .release = release};
