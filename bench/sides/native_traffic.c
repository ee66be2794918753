/* The baselines of messages, sums, transposes and gather-scatters, written against CUDA and MPI.
 * Buffers persist, receives are posted first, and what a rank owes itself bypasses MPI. */
#include "../worker.h"
#include "native.h"
#include "traffic.h"

#include <stdlib.h>

static void *pinned;
static double *boxes; /* on the device: the outbox, and then the inbox */

/* Pinned staging. */

static void create_staging(const struct load *load)
{
    CUDA(cudaMallocHost(&pinned, load->bytes));
}

static void destroy_staging(void)
{
    CUDA(cudaFreeHost(pinned));
}

static void copy(void *dst, const void *src, size_t bytes, enum cudaMemcpyKind kind)
{
    CUDA(cudaMemcpyAsync(dst, src, bytes, kind, native_stream));
    CUDA(cudaStreamSynchronize(native_stream));
}

static void run_send(const struct load *load)
{
    if (ranks.rank == 0)
        copy(pinned, load->src, load->bytes, cudaMemcpyDeviceToHost);
    send_mpi.run(&(struct load){.dst = pinned, .src = pinned, .bytes = load->bytes});
    if (ranks.rank == 1)
        copy(load->dst, pinned, load->bytes, cudaMemcpyHostToDevice);
}

static void run_allreduce(const struct load *load)
{
    copy(pinned, load->src, load->bytes, cudaMemcpyDeviceToHost);
    allreduce_mpi.run(&(struct load){.dst = pinned, .src = MPI_IN_PLACE, .bytes = load->bytes});
    copy(load->dst, pinned, load->bytes, cudaMemcpyHostToDevice);
}

const struct method send_staging = {create_staging, run_send, destroy_staging};
const struct method allreduce_staging = {create_staging, run_allreduce, destroy_staging};

static void free_boxes(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    CUDA(cudaFree(boxes));
}

/* The transpose, between the two ranks that hold one half of z. */

static struct {
    MPI_Comm row;
    struct pack_list pack, unpack;
    int counts[2], offsets[2];
    int inbox;
} turn;

static void create_transpose(const struct load *load)
{
    const int n = load->half, cube = n * n * n, me = ranks.rank / 2;
    MPI_Comm_split(MPI_COMM_WORLD, ranks.rank % 2, me, &turn.row);
    CUDA(cudaMalloc((void **)&boxes, 4 * sizeof(double) * (size_t)cube));
    turn.inbox = 2 * cube;
    turn.pack = pack_list_start(2 * n, n);
    turn.unpack = pack_list_start(n, 2 * n);
    for (int peer = 0; peer < 2; peer++) {
        const int extent[3] = {n, n, n};
        turn.counts[peer] = peer == me ? 0 : cube;
        turn.offsets[peer] = peer * cube;
        double *packed = boxes + turn.offsets[peer];
        pack_list_add(&turn.pack, (int[]){peer * n, 0, 0}, extent, packed);
        pack_list_add(&turn.unpack, (int[]){0, peer * n, 0}, extent,
                      packed + (peer == me ? 0 : turn.inbox));
    }
}

static void run_transpose(const struct load *load)
{
    CUDA(native_pack(load->src, &turn.pack, native_stream));
    CUDA(cudaStreamSynchronize(native_stream));
    MPI_Alltoallv(boxes, turn.counts, turn.offsets, MPI_DOUBLE, boxes + turn.inbox, turn.counts,
                  turn.offsets, MPI_DOUBLE, turn.row);
    CUDA(native_unpack(load->dst, &turn.unpack, native_stream));
    CUDA(cudaStreamSynchronize(native_stream));
}

static void destroy_transpose(void)
{
    free_boxes();
    MPI_Comm_free(&turn.row);
}

const struct method transpose_mpi = {create_transpose, run_transpose, destroy_transpose};

/* The gather-scatter. A message is in the order of the ids. */

static int *places; /* on the device: the entry that has each shared id */

static void create_gather_scatter(const struct load *load)
{
    const size_t shared = (size_t)load->shared;
    int *found = host_alloc(shared * sizeof *found);
    for (int i = 0; i < load->entries; i++)
        if (load->ids[i] < load->shared)
            found[load->ids[i]] = i;
    CUDA(cudaMalloc((void **)&places, shared * sizeof *places));
    CUDA(cudaMalloc((void **)&boxes, 2 * shared * sizeof *boxes));
    copy(places, found, shared * sizeof *places, cudaMemcpyHostToDevice);
    free(found);
}

static void run_gather_scatter(const struct load *load)
{
    const int count = load->shared, peer = 1 - ranks.rank;
    MPI_Request receive, send;
    MPI_Irecv(boxes + count, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &receive);
    CUDA(native_gather(boxes, load->dst, places, count, native_stream));
    CUDA(cudaStreamSynchronize(native_stream));
    MPI_Isend(boxes, count, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &send);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    CUDA(native_scatter_add(load->dst, boxes + count, places, count, native_stream));
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    CUDA(cudaStreamSynchronize(native_stream));
}

static void destroy_gather_scatter(void)
{
    free_boxes();
    CUDA(cudaFree(places));
}

const struct method gather_scatter_mpi = {create_gather_scatter, run_gather_scatter,
                                          destroy_gather_scatter};
