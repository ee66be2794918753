/* The kernels of the step baselines. A thread takes a few cells along z, a block adds up by
 * shuffles, and the blocks by atomics, so that a sum needs no second kernel. */
#include "native_step.h"

enum { WARP = 32, ROWS = 8, MOST_LAYERS = 32 };

/* Holds a kernel to the registers at which Hopper is fully occupied. Other cards would spill. */
#if __CUDA_ARCH__ == 900
#define FULL_OCCUPANCY __launch_bounds__(256, 8)
#else
#define FULL_OCCUPANCY
#endif

/* The blocks that have added their part. */
static __device__ unsigned arrived;

static dim3 blocks_of(int n)
{
    return dim3((n + WARP - 1) / WARP, (n + ROWS - 1) / ROWS, n < MOST_LAYERS ? n : MOST_LAYERS);
}

/* Calls body(the index in u, the index in p) for each of this thread's cells. */
template <typename Body> static __device__ __forceinline__ void each_cell(int n, Body body)
{
    const int i = blockIdx.x * WARP + threadIdx.x, j = blockIdx.y * ROWS + threadIdx.y;
    if (i >= n || j >= n)
        return;
#pragma unroll 4
    for (int k = blockIdx.z; k < n; k += MOST_LAYERS)
        body(i + n * (j + n * k), i + 1 + (n + 2) * (j + 1 + (n + 2) * (k + 1)));
}

/* Adds every thread's value to `total`. The last block then moves the total to `result`, if there
 * is one, and leaves zero behind. */
static __device__ __forceinline__ void add_up(double value, double *total, double *result)
{
    __shared__ double rows[ROWS];
    for (int step = WARP / 2; step > 0; step /= 2)
        value += __shfl_down_sync(~0U, value, step);
    if (threadIdx.x == 0)
        rows[threadIdx.y] = value;
    __syncthreads();
    if (threadIdx.x != 0 || threadIdx.y != 0)
        return;
    for (int row = 1; row < ROWS; row++)
        value += rows[row];
    atomicAdd(total, value);
    if (!result)
        return;
    const unsigned last = gridDim.x * gridDim.y * gridDim.z - 1;
    __threadfence();
    if (atomicInc(&arrived, last) != last)
        return;
    __threadfence();
    *result = __longlong_as_double(atomicExch(reinterpret_cast<unsigned long long *>(total), 0));
}

static __device__ __forceinline__ bool is_first_thread()
{
    return (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y) == 0;
}

/* With no `result`, each of these two clears the total that the other adds to. */

static __global__ void FULL_OCCUPANCY apply(double *__restrict__ q, const double *__restrict__ p,
                                            int n, double *scalars, double *result)
{
    const int row = n + 2, plane = row * row;
    double pq = 0;
    if (!result && is_first_thread()) {
        scalars[RR] = scalars[NEXT];
        scalars[OWN_NEXT] = 0;
    }
    each_cell(n, [&](int c, int g) {
        const double ap =
            6 * p[g] - p[g - 1] - p[g + 1] - p[g - row] - p[g + row] - p[g - plane] - p[g + plane];
        q[c] = ap;
        pq += p[g] * ap;
    });
    add_up(pq, scalars + OWN_PQ, result);
}

static __global__ void FULL_OCCUPANCY update(double *__restrict__ u, double *__restrict__ r,
                                             const double *__restrict__ p,
                                             const double *__restrict__ q, int n, double alpha,
                                             double *scalars, double *result)
{
    double rr = 0;
    if (!result)
        alpha = scalars[RR] / scalars[PQ];
    if (!result && is_first_thread())
        scalars[OWN_PQ] = 0;
    each_cell(n, [&](int c, int g) {
        const double next_u = u[c] + alpha * p[g], next_r = r[c] - alpha * q[c];
        u[c] = next_u;
        r[c] = next_r;
        rr += next_r * next_r;
    });
    add_up(rr, scalars + OWN_NEXT, result);
}

static __global__ void turn(double *__restrict__ p, const double *__restrict__ r, int n,
                            double beta, const double *scalars)
{
    if (scalars)
        beta = scalars[NEXT] / scalars[RR];
    each_cell(n, [&](int c, int g) { p[g] = r[c] + beta * p[g]; });
}

static __global__ void copy_two(double *dst0, const double *src0, double *dst1, const double *src1,
                                int count)
{
    const int i = blockIdx.x * PACK_THREADS + threadIdx.x;
    if (i < count)
        (blockIdx.y ? dst1 : dst0)[i] = (blockIdx.y ? src1 : src0)[i];
}

cudaError_t native_apply(double *sum, const problem *s, cudaStream_t stream)
{
    apply<<<blocks_of(s->n), dim3(WARP, ROWS), 0, stream>>>(s->q, s->p, s->n, s->scalars, sum);
    return cudaGetLastError();
}

cudaError_t native_update(double *sum, const problem *s, double alpha, cudaStream_t stream)
{
    update<<<blocks_of(s->n), dim3(WARP, ROWS), 0, stream>>>(s->u, s->r, s->p, s->q, s->n, alpha,
                                                             s->scalars, sum);
    return cudaGetLastError();
}

cudaError_t native_turn(const problem *s, const double *beta, cudaStream_t stream)
{
    turn<<<blocks_of(s->n), dim3(WARP, ROWS), 0, stream>>>(s->p, s->r, s->n, beta ? *beta : 0,
                                                           beta ? nullptr : s->scalars);
    return cudaGetLastError();
}

cudaError_t native_copy_two(double *dst0, const double *src0, double *dst1, const double *src1,
                            int count, cudaStream_t stream)
{
    copy_two<<<dim3((count - 1) / PACK_THREADS + 1, 2), PACK_THREADS, 0, stream>>>(dst0, src0, dst1,
                                                                                   src1, count);
    return cudaGetLastError();
}
