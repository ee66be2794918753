/* The fused halo baseline, written against CUDA and MPI: one pack kernel, one message for each
 * other rank among the neighbours, and one unpack kernel. The buffers persist, and what a rank owes
 * itself stays on the device. The host waits once, before it sends, and not at all for itself. */
#include "../worker.h"
#include "exchange.h"
#include "native.h"

struct message {
    double *outbox, *inbox;
    int count, dest, source;
};

static struct plan {
    struct grid grid;
    struct pack_list pack, unpack;
    int used, capacity; /* of an outbox, in doubles; its inbox follows it */
    double *device;
    double *pinned; /* for the messages when staging, else NULL */
    int message_count;
    struct message messages[PACK_BOXES];
} plan;

/* Adds every box that goes to `peer`, as one message. The grid is periodic and regular, so the same
 * directions lead to us from one rank, whose message has the same layout. */
static void add_peer(int peer)
{
    const bool self = peer == ranks.rank; /* then unpack straight from the outbox */
    double *outbox = (plan.pinned && !self ? plan.pinned : plan.device) + plan.used;
    double *inbox = self ? outbox : outbox + plan.capacity;
    int count = 0, source = MPI_PROC_NULL;
    for (int way = 0; way < DIRECTIONS; way++) {
        if (way == CENTRE || grid_neighbour(&plan.grid, way) != peer)
            continue;
        const struct box out = grid_box(&plan.grid, way, false);
        const struct box in = grid_box(&plan.grid, opposite(way), true);
        pack_list_add(&plan.pack, out.first, out.extent, outbox + count);
        pack_list_add(&plan.unpack, in.first, in.extent, inbox + count);
        count += out.extent[0] * out.extent[1] * out.extent[2];
        source = grid_neighbour(&plan.grid, opposite(way));
    }
    plan.used += count;
    if (count > 0 && !self)
        plan.messages[plan.message_count++] = (struct message){outbox, inbox, count, peer, source};
}

/* The width and the edge are even, so rows are whole, aligned pairs. */
static void create_plan(const struct grid *grid, bool staged)
{
    const int n = grid->n, edge = n + 2 * WIDTH;
    plan = (struct plan){.grid = *grid, .capacity = edge * edge * edge - n * n * n};
    plan.pack = plan.unpack = pack_list_start(edge, edge);
    const size_t bytes = 2 * (size_t)plan.capacity * sizeof(double);
    CUDA(cudaMalloc((void **)&plan.device, bytes));
    if (staged)
        CUDA(cudaMallocHost((void **)&plan.pinned, bytes));
    for (int peer = 0; peer < ranks.count; peer++)
        add_peer(peer);
}

static void create_aware(const struct grid *grid)
{
    create_plan(grid, false);
}

static void create_staged(const struct grid *grid)
{
    create_plan(grid, true);
}

static void run(void)
{
    const int count = plan.message_count;
    const struct message *m = plan.messages;
    MPI_Request receives[PACK_BOXES], sends[PACK_BOXES];
    CUDA(native_pack(plan.grid.field, &plan.pack, native_stream));
    if (count > 0)
        CUDA(cudaStreamSynchronize(native_stream)); /* after which the inboxes are free too */
    for (int i = 0; i < count; i++)
        MPI_Irecv(m[i].inbox, m[i].count, MPI_DOUBLE, m[i].source, 0, plan.grid.comm, &receives[i]);
    for (int i = 0; i < count; i++)
        MPI_Isend(m[i].outbox, m[i].count, MPI_DOUBLE, m[i].dest, 0, plan.grid.comm, &sends[i]);
    MPI_Waitall(count, receives, MPI_STATUSES_IGNORE);
    CUDA(native_unpack(plan.grid.field, &plan.unpack, native_stream));
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

static void destroy(void)
{
    MPI_Barrier(plan.grid.comm);
    CUDA(cudaFree(plan.device));
    if (plan.pinned)
        CUDA(cudaFreeHost(plan.pinned));
}

const struct exchange exchange_fused = {create_aware, run, destroy};
const struct exchange exchange_fused_staged = {create_staged, run, destroy};

/* The walls baseline: one kernel. */

static struct walled walled;

static void keep_fields(const struct walled *fields)
{
    walled = *fields;
}

static void run_walls(void)
{
    CUDA(native_walls(&walled, native_stream));
}

static void keep_nothing(void)
{
}

const struct walls walls_by_hand = {keep_fields, run_walls, keep_nothing};
