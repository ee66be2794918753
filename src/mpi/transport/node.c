/* Each rank has a region of one sparse file: what it tells the others, its page, and its mailboxes.
 * Memory is reserved before it is touched, so a lack of it is an error and never SIGBUS. */
#include "mpi/transport/node.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* Mailboxes are reserved and pinned by the block, which is a multiple of every page size. */
enum {
    BLOCK_BYTES = 64 << 10,
    BLOCK_MAILBOXES = BLOCK_BYTES / sizeof(dvt_node_mailbox),
    BLOCKS = 256,
    FIRST_BLOCK_AT = BLOCK_BYTES + DVT_NODE_PAGE_BYTES,
    REGION_BYTES = FIRST_BLOCK_AT + BLOCKS * BLOCK_BYTES,
    REASON_BYTES = 512
};

_Static_assert(BLOCK_MAILBOXES == 32, "a mailbox is a bit of `taken`");

typedef struct facts {
    dvt_node_board board;
    uint64_t gpu;
    davit_ipc_handle trial;
    char reason[REASON_BYTES]; /* of its first refusal */
    atomic_bool refused[];     /* by the other's place on the node */
} facts;

struct dvt_node {
    char *base;
    size_t bytes;
    int file;
    char reason[REASON_BYTES]; /* why there is no base */
    pthread_mutex_t lock;      /* of the rest, and of this rank's reason */
    int reserved;              /* blocks */
    uint32_t taken[BLOCKS];
    bool pinned[][BLOCKS]; /* by place */
};

static char *region(const dvt_comm *comm, int place)
{
    return comm->node->base + (size_t)place * REGION_BYTES;
}

static facts *facts_of(const dvt_comm *comm, int place)
{
    return (facts *)region(comm, place);
}

static int reserve(const dvt_comm *comm, size_t offset, size_t bytes)
{
    const off_t at = (off_t)((size_t)comm->node_rank * REGION_BYTES + offset);
    int error = EINTR;

    while (error == EINTR)
        error = posix_fallocate(comm->node->file, at, (off_t)bytes);
    return error;
}

/* These give an errno. */

static int create_file(struct dvt_node *node, char *name, size_t size)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, size, "/davit-%d-%" PRIxPTR "-%ld", (int)getpid(), (uintptr_t)node, now.tv_nsec);
    node->file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    return node->file >= 0 && ftruncate(node->file, (off_t)node->bytes) == 0 ? 0 : errno;
}

static int map_file(const dvt_comm *comm, const char *name)
{
    struct dvt_node *node = comm->node;

    if (node->file < 0 && (node->file = shm_open(name, O_RDWR, 0)) < 0)
        return errno;
    void *base = mmap(NULL, node->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, node->file, 0);
    if (base == MAP_FAILED)
        return errno;
    node->base = base;
    return reserve(comm, 0, FIRST_BLOCK_AT);
}

static void unmap(struct dvt_node *node)
{
    if (node->base)
        munmap(node->base, node->bytes);
    if (node->file >= 0)
        close(node->file);
    node->base = NULL;
    node->file = -1;
}

static davit_status share(const dvt_comm *comm, MPI_Comm ranks)
{
    struct dvt_node *node = comm->node;
    struct {
        int error;
        char name[60];
    } made = {0};

    if (comm->node_rank == 0)
        made.error = create_file(node, made.name, sizeof made.name);
    const bool named = node->file >= 0;
    davit_status status = DVT_MPI(MPI_Bcast, &made, sizeof made, MPI_BYTE, 0, ranks);
    int error = made.error || status != DAVIT_SUCCESS ? made.error : map_file(comm, made.name);
    if (status == DAVIT_SUCCESS)
        status = DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, &error, 1, MPI_INT, MPI_MAX, ranks);
    if (named)
        shm_unlink(made.name);
    if (error || status != DAVIT_SUCCESS) {
        snprintf(node->reason, sizeof node->reason,
                 "the ranks have no shared memory in /dev/shm: %s", strerror(error));
        unmap(node);
    }
    return status;
}

/* Only speed depends on it, so a device that does not answer counts as nobody else's. */
static uint64_t identify(int device)
{
    davit_device_info info = {.size = sizeof info};
    uint64_t hash = 0;

    davit__quiet_begin();
    if (davit_device_query(&info, device) == DAVIT_SUCCESS)
        for (const char *c = info.bus_id; *c; c++)
            hash = hash * 131 + (unsigned char)*c;
    davit__quiet_end();
    return hash;
}

static bool is_refused(const dvt_comm *comm, int by, int of)
{
    return facts_of(comm, by)->refused[of];
}

static void try_import(const dvt_comm *comm, int place)
{
    void *mapped = NULL;

    if (place == comm->node_rank || is_refused(comm, place, comm->node_rank))
        return;
    if (davit__ipc_import(&mapped, &facts_of(comm, place)->trial, davit__device_current()))
        dvt_node_refuse(comm, comm->node_members[place]);
    else
        davit__ipc_close(mapped);
}

/* Schedulers and containers that hide the other ranks' GPUs refuse only the import. */
static davit_status try_ipc(const dvt_comm *comm, MPI_Comm ranks)
{
    facts *own = facts_of(comm, comm->node_rank);
    dvt_buffer trial = {0};

    const bool exported =
        !dvt_buffer_alloc(&trial, 1, DAVIT_MEMORY_DEVICE, davit__device_current()) &&
        !davit_ipc_export(&own->trial, trial.data);
    for (int place = 0; place < comm->node_size && !exported; place++)
        dvt_node_refuse(comm, comm->node_members[place]);

    davit_status status = DVT_MPI(MPI_Barrier, ranks);
    for (int place = 0; place < comm->node_size && exported && !status; place++)
        try_import(comm, place);
    if (status == DAVIT_SUCCESS)
        status = DVT_MPI(MPI_Barrier, ranks);
    if (exported)
        davit_ipc_release(&own->trial);
    dvt_buffer_free(&trial);
    return status;
}

static bool may_carry_data(const dvt_comm *comm)
{
    return comm->forced == DAVIT_TRANSPORT_NONE || comm->forced == DAVIT_TRANSPORT_IPC;
}

davit_status dvt_node_open(dvt_comm *comm, MPI_Comm ranks)
{
    struct dvt_node *node =
        davit__heap_alloc(1, sizeof *node + (size_t)comm->node_size * sizeof *node->pinned);
    int everywhere = node != NULL;

    if (node) {
        node->file = -1;
        node->bytes = (size_t)comm->node_size * REGION_BYTES;
        pthread_mutex_init(&node->lock, NULL);
        comm->node = node;
    }
    DVT_TRY(DVT_MPI(MPI_Allreduce, MPI_IN_PLACE, &everywhere, 1, MPI_INT, MPI_MIN, ranks));
    if (!everywhere || !node)
        return node ? DAVIT_SUCCESS : DAVIT_ERROR_OUT_OF_MEMORY;
    if (comm->node_size == 1 && !comm->looped)
        return DAVIT_SUCCESS;
    DVT_TRY(share(comm, ranks));
    if (!node->base || !comm->ipc)
        return DAVIT_SUCCESS;
    facts_of(comm, comm->node_rank)->gpu = identify(davit__device_current());
    return may_carry_data(comm) ? try_ipc(comm, ranks) : DAVIT_SUCCESS;
}

static char *block_at(const dvt_comm *comm, int place, int block)
{
    return region(comm, place) + FIRST_BLOCK_AT + (size_t)block * BLOCK_BYTES;
}

void dvt_node_close(dvt_comm *comm)
{
    struct dvt_node *node = comm->node;

    if (!node)
        return;
    davit__quiet_begin();
    for (int place = 0; place < comm->node_size; place++)
        for (int block = 0; block < BLOCKS; block++)
            if (node->pinned[place][block])
                davit_unpin(block_at(comm, place, block));
    davit__quiet_end();
    unmap(node);
    pthread_mutex_destroy(&node->lock);
    davit__heap_free(node);
    comm->node = NULL;
}

const char *dvt_node_refusal(const dvt_comm *comm, int rank)
{
    const int place = dvt_comm_node_rank(comm, rank);

    if (!comm->node->base)
        return comm->node->reason;
    if (is_refused(comm, comm->node_rank, place))
        return facts_of(comm, comm->node_rank)->reason;
    return is_refused(comm, place, comm->node_rank) ? facts_of(comm, place)->reason : NULL;
}

void dvt_node_refuse(const dvt_comm *comm, int rank)
{
    facts *own = facts_of(comm, comm->node_rank);

    pthread_mutex_lock(&comm->node->lock);
    if (!own->reason[0])
        snprintf(own->reason, sizeof own->reason, "IPC failed on rank %d: %s", comm->rank,
                 davit__cause());
    own->refused[dvt_comm_node_rank(comm, rank)] = true;
    pthread_mutex_unlock(&comm->node->lock);
}

davit_status dvt_node_make_known(davit_status status, const dvt_comm *comm, int rank)
{
    if (status != DAVIT_SUCCESS && status != DAVIT_ERROR_OUT_OF_MEMORY)
        dvt_node_refuse(comm, rank);
    return status;
}

bool dvt_node_shares_device(const dvt_comm *comm, int device)
{
    const uint64_t gpu = comm->node->base && comm->ipc ? identify(device) : 0;

    for (int place = 0; place < comm->node_size && gpu != 0; place++)
        if (place != comm->node_rank && facts_of(comm, place)->gpu == gpu)
            return true;
    return false;
}

void *dvt_node_page(const dvt_comm *comm, int rank)
{
    const int place =
        comm->node->base && may_carry_data(comm) ? dvt_comm_node_rank(comm, rank) : -1;

    return place < 0 ? NULL : region(comm, place) + BLOCK_BYTES;
}

dvt_node_board *dvt_node_board_of(const dvt_comm *comm, int place)
{
    return comm->node->base && may_carry_data(comm) ? &facts_of(comm, place)->board : NULL;
}

static davit_status take(int *index, const dvt_comm *comm)
{
    struct dvt_node *node = comm->node;
    int block = 0;

    while (block < node->reserved && node->taken[block] == UINT32_MAX)
        block++;
    if (block == node->reserved) {
        const int error =
            block == BLOCKS
                ? EMFILE
                : reserve(comm, FIRST_BLOCK_AT + (size_t)block * BLOCK_BYTES, BLOCK_BYTES);
        if (error)
            return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY,
                               "there is no shared memory for more than %d links: %s",
                               block * BLOCK_MAILBOXES, strerror(error));
        node->reserved++;
    }
    const int bit = __builtin_ctz(~node->taken[block]);
    node->taken[block] |= UINT32_C(1) << bit;
    memset((dvt_node_mailbox *)block_at(comm, comm->node_rank, block) + bit, 0,
           sizeof(dvt_node_mailbox));
    *index = block * BLOCK_MAILBOXES + bit;
    return DAVIT_SUCCESS;
}

davit_status dvt_node_take(int *index, const dvt_comm *comm)
{
    pthread_mutex_lock(&comm->node->lock);
    const davit_status status = take(index, comm);
    pthread_mutex_unlock(&comm->node->lock);
    return status;
}

void dvt_node_give_back(const dvt_comm *comm, int index)
{
    pthread_mutex_lock(&comm->node->lock);
    comm->node->taken[index / BLOCK_MAILBOXES] &= ~(UINT32_C(1) << index % BLOCK_MAILBOXES);
    pthread_mutex_unlock(&comm->node->lock);
}

davit_status dvt_node_reach(dvt_node_mailbox **mailbox, const dvt_comm *comm, int rank, int index)
{
    const int place = dvt_comm_node_rank(comm, rank);
    char *block = block_at(comm, place, index / BLOCK_MAILBOXES);
    bool *pinned = &comm->node->pinned[place][index / BLOCK_MAILBOXES];
    dvt_place found;

    pthread_mutex_lock(&comm->node->lock);
    const davit_status status = *pinned ? DAVIT_SUCCESS : davit_pin(block, BLOCK_BYTES);
    *pinned = status == DAVIT_SUCCESS;
    pthread_mutex_unlock(&comm->node->lock);
    DVT_TRY(status);
    DVT_TRY(davit__locate(&found, block, BLOCK_BYTES));
    if (found.memory != DAVIT_MEMORY_PINNED)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "kernels do not reach shared memory");
    *mailbox = (dvt_node_mailbox *)block + index % BLOCK_MAILBOXES;
    return DAVIT_SUCCESS;
}
