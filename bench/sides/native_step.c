/* The step baselines that the host drives: it waits for the stream, and then calls MPI. That makes
 * three waits an iteration. A lone rank does all that it would do for a neighbour. */
#include "native_step.h"
#include "../worker.h"

#include <mpi.h>

enum { BELOW, ABOVE, ENDS };

static int neighbour[ENDS];
static int plane;           /* the doubles of a face */
static double *face[ENDS];  /* the planes of p that go there */
static double *ghost[ENDS]; /* and those that come from there */
static double *mapped;      /* the neighbour's p */
static double *pinned;      /* a sum, then the faces that leave, then those that arrive */

static double *outbox(int end)
{
    return pinned + (size_t)(1 + end) * (size_t)plane;
}

static double *inbox(int end)
{
    return outbox(ENDS + end);
}

static bool create(struct problem *problem)
{
    neighbour[BELOW] = (ranks.rank + ranks.count - 1) % ranks.count;
    neighbour[ABOVE] = (ranks.rank + 1) % ranks.count;
    plane = (problem->n + 2) * (problem->n + 2);
    ghost[BELOW] = problem->p;
    face[BELOW] = ghost[BELOW] + plane;
    face[ABOVE] = problem->p + (size_t)problem->n * (size_t)plane;
    ghost[ABOVE] = face[ABOVE] + plane;
    CUDA(cudaMallocHost((void **)&pinned, (1 + 2 * ENDS) * (size_t)plane * sizeof *pinned));
    return true;
}

static void destroy(void)
{
    CUDA(cudaFreeHost(pinned));
}

/* Waits for the stream, and then trades `count` doubles with each neighbour. */
static void trade(int count)
{
    MPI_Request requests[2 * ENDS];
    CUDA(cudaStreamSynchronize(native_stream));
    for (int end = 0; end < ENDS; end++)
        MPI_Irecv(inbox(end), count, MPI_DOUBLE, neighbour[end], 1 - end, MPI_COMM_WORLD,
                  &requests[end]);
    for (int end = 0; end < ENDS; end++)
        MPI_Isend(outbox(end), count, MPI_DOUBLE, neighbour[end], end, MPI_COMM_WORLD,
                  &requests[ENDS + end]);
    MPI_Waitall(2 * ENDS, requests, MPI_STATUSES_IGNORE);
}

static double sum_over_ranks(void)
{
    double sum;
    CUDA(cudaStreamSynchronize(native_stream));
    MPI_Allreduce(pinned, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static void compute(struct problem *problem)
{
    const double rr = problem->rr;
    CUDA(native_apply(pinned, problem, native_stream));
    const double pq = sum_over_ranks();
    CUDA(native_update(pinned, problem, rr / pq, native_stream));
    problem->rr = sum_over_ranks();
    const double beta = problem->rr / rr;
    CUDA(native_turn(problem, &beta, native_stream));
}

/* Through pinned buffers, which kernels write and read in place. */

static void iterate_staged(struct problem *problem)
{
    CUDA(native_copy_two(outbox(BELOW), face[BELOW], outbox(ABOVE), face[ABOVE], plane,
                         native_stream));
    trade(plane);
    CUDA(native_copy_two(ghost[BELOW], inbox(BELOW), ghost[ABOVE], inbox(ABOVE), plane,
                         native_stream));
    compute(problem);
}

const struct solver solver_by_hand_staged = {create, iterate_staged, destroy, false};

/* Within a node, for one or two ranks: straight into the neighbour's ghosts, which the last sum
 * has shown to be free. Empty messages say that they are filled. */

static bool create_mapped(struct problem *problem)
{
    cudaIpcMemHandle_t mine, other;
    create(problem);
    mapped = problem->p;
    if (ranks.count == 1)
        return true;
    CUDA(cudaIpcGetMemHandle(&mine, problem->p));
    MPI_Sendrecv(&mine, sizeof mine, MPI_BYTE, neighbour[ABOVE], 0, &other, sizeof other, MPI_BYTE,
                 neighbour[BELOW], 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CUDA(cudaIpcOpenMemHandle((void **)&mapped, other, cudaIpcMemLazyEnablePeerAccess));
    return true;
}

static void iterate_mapped(struct problem *problem)
{
    for (int end = 0; end < ENDS; end++)
        CUDA(cudaMemcpyAsync(mapped + (ghost[1 - end] - problem->p), face[end],
                             (size_t)plane * sizeof(double), cudaMemcpyDeviceToDevice,
                             native_stream));
    trade(0);
    compute(problem);
}

static void destroy_mapped(void)
{
    if (ranks.count > 1)
        CUDA(cudaIpcCloseMemHandle(mapped));
    MPI_Barrier(MPI_COMM_WORLD); /* p must outlive its mappings */
    destroy();
}

const struct solver solver_by_hand = {create_mapped, iterate_mapped, destroy_mapped, false};
