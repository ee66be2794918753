/* The halo baselines on a GPU, written against CUDA and MPI. An exchange is a few rounds, each with
 * one pack kernel, some messages and one unpack kernel. The buffers persist, every receive is
 * posted first, and the host waits for the device only before a send and at the end. */
#include "../worker.h"
#include "exchange.h"
#include "native.h"

enum { MAX_ROUNDS = 3 };

/* Offsets and counts are in doubles. What goes out at `offset` of the outbox is matched by as many
 * doubles that come in at `offset` of the inbox. */
struct message {
    int offset, count;
    int dest, source, tag;
};

struct round {
    struct pack_list pack, unpack;
    int offset, count; /* of all its messages */
    int message_count;
    struct message messages[PACK_BOXES];
    MPI_Request receives[PACK_BOXES], sends[PACK_BOXES];
};

static struct plan {
    struct grid grid;
    int round_count;
    struct round rounds[MAX_ROUNDS];
    int inbox;      /* the outbox starts the buffer, and the inbox follows at this offset */
    double *device; /* the buffer */
    double *pinned; /* its twin when staging, else NULL */
} plan;

/* In all fields. */
static int box_size(const struct box *box)
{
    return plan.grid.fields * box->extent[0] * box->extent[1] * box->extent[2];
}

/* The width and the edge are even, so rows are whole, aligned pairs. */
static void add_box(struct pack_list *list, const struct box *box, int offset)
{
    const unsigned edge = (unsigned)(plan.grid.n + 2 * WIDTH);
    list->row = edge / 2;
    list->plane = list->row * edge;
    list->field_stride = list->plane * edge;
    list->fields = (unsigned)plan.grid.fields;
    pack_list_add(list, box->first, box->extent, offset);
}

static void start_plan(const struct grid *grid, int rounds, bool staged)
{
    const int n = grid->n, edge = n + 2 * WIDTH;
    plan = (struct plan){.grid = *grid, .round_count = rounds};
    plan.inbox = grid->fields * (edge * edge * edge - n * n * n);
    const size_t bytes = 2 * (size_t)plan.inbox * sizeof(double);
    CUDA(cudaMalloc((void **)&plan.device, bytes));
    if (staged)
        CUDA(cudaMallocHost((void **)&plan.pinned, bytes));
}

/* A face that also spans the ghosts which earlier sweeps have filled. */
static struct box sweep_box(int axis, int direction, bool ghosts)
{
    struct box box = grid_box(&plan.grid, direction, ghosts);
    for (int earlier = 0; earlier < axis; earlier++) {
        box.first[earlier] = 0;
        box.extent[earlier] += 2 * WIDTH;
    }
    return box;
}

/* Three sweeps: a round for each axis, with a message each way, whoever the neighbour is. */
static void create_sweeps(const struct grid *grid, bool staged)
{
    start_plan(grid, 3, staged);
    for (int axis = 0, step = 1, offset = 0; axis < 3; axis++, step *= 3) {
        struct round *round = &plan.rounds[axis];
        round->offset = offset;
        for (int way = CENTRE - step; way <= CENTRE + step; way += 2 * step) {
            const struct box out = sweep_box(axis, way, false);
            const struct box in = sweep_box(axis, opposite(way), true);
            add_box(&round->pack, &out, offset);
            add_box(&round->unpack, &in, plan.inbox + offset);
            round->messages[round->message_count++] =
                (struct message){offset, box_size(&out), grid_neighbour(grid, way),
                                 grid_neighbour(grid, opposite(way)), way};
            offset += box_size(&out);
        }
        round->count = offset - round->offset;
    }
}

static void create_sweeps_aware(const struct grid *grid)
{
    create_sweeps(grid, false);
}

static void create_sweeps_staged(const struct grid *grid)
{
    create_sweeps(grid, true);
}

/* Adds every box that goes to `peer`, as one message. The grid is periodic and regular, so the same
 * directions lead to us from one rank, whose message has the same layout. */
static void add_peer(struct round *round, int peer)
{
    const bool self = peer == ranks.rank; /* then unpack straight from the outbox */
    struct message message = {.offset = round->count, .dest = peer};
    for (int way = 0; way < DIRECTIONS; way++) {
        if (way == CENTRE || grid_neighbour(&plan.grid, way) != peer)
            continue;
        const struct box out = grid_box(&plan.grid, way, false);
        const struct box in = grid_box(&plan.grid, opposite(way), true);
        add_box(&round->pack, &out, round->count);
        add_box(&round->unpack, &in, round->count + (self ? 0 : plan.inbox));
        round->count += box_size(&out);
        message.source = grid_neighbour(&plan.grid, opposite(way));
    }
    message.count = round->count - message.offset;
    if (message.count > 0 && !self)
        round->messages[round->message_count++] = message;
}

/* Fused: one round, with one message for each other rank among the neighbours. */
static void create_fused(const struct grid *grid)
{
    start_plan(grid, 1, false);
    for (int peer = 0; peer < ranks.count; peer++)
        add_peer(&plan.rounds[0], peer);
}

static double *mpi_buffer(void)
{
    return plan.pinned ? plan.pinned : plan.device;
}

static void post_receives(struct round *round)
{
    for (int i = 0; i < round->message_count; i++) {
        const struct message *m = &round->messages[i];
        MPI_Irecv(mpi_buffer() + plan.inbox + m->offset, m->count, MPI_DOUBLE, m->source, m->tag,
                  plan.grid.comm, &round->receives[i]);
    }
}

static void run_round(struct round *round)
{
    const size_t bytes = (size_t)round->count * sizeof(double);
    const int out = round->offset, in = plan.inbox + out;
    CUDA(native_pack(plan.device, plan.grid.field, &round->pack, native_stream));
    if (plan.pinned)
        CUDA(cudaMemcpyAsync(plan.pinned + out, plan.device + out, bytes, cudaMemcpyDeviceToHost,
                             native_stream));
    CUDA(cudaStreamSynchronize(native_stream));
    for (int i = 0; i < round->message_count; i++) {
        const struct message *m = &round->messages[i];
        MPI_Isend(mpi_buffer() + m->offset, m->count, MPI_DOUBLE, m->dest, m->tag, plan.grid.comm,
                  &round->sends[i]);
    }
    MPI_Waitall(round->message_count, round->receives, MPI_STATUSES_IGNORE);
    if (plan.pinned)
        CUDA(cudaMemcpyAsync(plan.device + in, plan.pinned + in, bytes, cudaMemcpyHostToDevice,
                             native_stream));
    CUDA(native_unpack(plan.device, plan.grid.field, &round->unpack, native_stream));
    /* Some MPIs move a send only from inside a call, so the neighbour may be waiting for this. */
    MPI_Waitall(round->message_count, round->sends, MPI_STATUSES_IGNORE);
}

static void run(void)
{
    for (int r = 0; r < plan.round_count; r++)
        post_receives(&plan.rounds[r]);
    for (int r = 0; r < plan.round_count; r++)
        run_round(&plan.rounds[r]);
    CUDA(cudaStreamSynchronize(native_stream));
}

static void destroy(void)
{
    MPI_Barrier(plan.grid.comm);
    CUDA(cudaFree(plan.device));
    if (plan.pinned)
        CUDA(cudaFreeHost(plan.pinned));
}

const struct exchange exchange_sweeps_aware = {create_sweeps_aware, run, destroy};
const struct exchange exchange_sweeps_staged = {create_sweeps_staged, run, destroy};
const struct exchange exchange_fused = {create_fused, run, destroy};
