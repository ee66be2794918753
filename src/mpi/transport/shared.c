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

/* The start of an end's file. Its two inboxes follow. */
typedef struct shared_head {
    dvt_node_mailbox mailbox;
    _Alignas(128) atomic_bool connected;
} shared_head;

typedef struct shared_channel {
    dvt_channel base;
    shared_head *ends[DVT_WAYS];
    uint64_t raised; /* this end's flag, when MPI last got a turn */
    bool offered;    /* it may be on the list below */
    int file;
    struct shared_channel *next;
} shared_channel;

/* The ends that keep their descriptor for a peer. They leave most descriptors to the program. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shared_channel *offers;

/* Closes the descriptors that peers have used, and that of `done`. Gives the number that remain. */
static size_t close_offers(const shared_channel *done)
{
    size_t left = 0;

    pthread_mutex_lock(&lock);
    for (shared_channel **place = &offers; *place;) {
        shared_channel *channel = *place;

        if (channel == done || channel->ends[DVT_RECEIVE]->connected) {
            close(channel->file);
            *place = channel->next;
        } else {
            place = &channel->next;
            left++;
        }
    }
    pthread_mutex_unlock(&lock);
    return left;
}

static void withdraw(shared_channel *channel)
{
    if (channel->offered)
        close_offers(channel);
    channel->offered = false;
}

static size_t end_bytes(const dvt_channel *channel, int way)
{
    return sizeof(shared_head) + 2 * dvt_inbox_bytes(channel->room[way]);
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
    shared_head *end =
        mmap(NULL, end_bytes(base, way), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    if (end == MAP_FAILED)
        return refuse(base, "map", errno);
    channel->ends[way] = end;
    dvt_channel_aim(base, way, &end->mailbox, (char *)(end + 1));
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

static davit_status make_end(shared_channel *channel, dvt_endpoint *endpoint)
{
    const dvt_channel *base = &channel->base;
    struct stat facts;

    if (fstat(channel->file, &facts) != 0)
        return refuse(base, "make", errno);

    const int error = reserve(channel->file, end_bytes(base, DVT_RECEIVE));
    const shared_end own = {facts.st_dev, facts.st_ino, getpid(), channel->file};

    if (error)
        return refuse(base, "reserve", error);
    memcpy(endpoint, &own, sizeof own);
    return aim(channel, DVT_RECEIVE, channel->file);
}

static davit_status open_end(dvt_channel *base, dvt_endpoint *endpoint, dvt_stream *stream)
{
    shared_channel *channel = (shared_channel *)base;
    struct rlimit limit;

    (void)stream;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && close_offers(NULL) >= limit.rlim_cur / 4)
        return refuse(base, "make", EMFILE);
    channel->file = memfd_create("davit-inbox", MFD_CLOEXEC);
    if (channel->file < 0)
        return refuse(base, "make", errno);

    const davit_status status = make_end(channel, endpoint);
    if (status != DAVIT_SUCCESS) {
        close(channel->file);
        return status;
    }
    pthread_mutex_lock(&lock);
    channel->next = offers;
    offers = channel;
    pthread_mutex_unlock(&lock);
    channel->offered = true;
    return DAVIT_SUCCESS;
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

    shared_channel *channel = (shared_channel *)base;
    const davit_status status = aim(channel, DVT_SEND, file);
    close(file);
    if (channel->ends[DVT_SEND])
        channel->ends[DVT_SEND]->connected = true;
    return status;
}

/* Only a channel that both ends have connected is moved on. */
static davit_status progress(bool *busy, dvt_channel *base)
{
    shared_channel *channel = (shared_channel *)base;
    const uint64_t raised = dvt_flag_get(base->out->flag);

    withdraw(channel);
    if (raised != channel->raised)
        dvt_mpi_progress(base->comm);
    channel->raised = raised;
    *busy = false;
    return DAVIT_SUCCESS;
}

static void release(dvt_channel *base)
{
    shared_channel *channel = (shared_channel *)base;

    withdraw(channel);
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
