/* The baselines' kernels, launched the native way. */
#include "native.h"

template <bool pack> static __global__ void move_boxes(double2 *field, const pack_list list)
{
    unsigned b = 0;
    if (list.count > 1) {
#pragma unroll
        for (unsigned other = 1; other < PACK_BOXES; other++)
            b += other < list.count && blockIdx.x >= list.first_block[other];
    }
    const unsigned at = (blockIdx.x - list.first_block[b]) * PACK_THREADS + threadIdx.x;
    if (at >= list.box[b].size)
        return;
    const unsigned nx = list.box[b].nx, ny = list.box[b].ny, row = at / nx;
    double2 *packed = reinterpret_cast<double2 *>(list.box[b].packed) + at;
    double2 *cell =
        field + (list.box[b].field_offset + at % nx + row % ny * list.row + row / ny * list.plane);
    if (pack)
        *packed = *cell;
    else
        *cell = *packed;
}

static __global__ void gather(double *__restrict__ dst, const double *__restrict__ src,
                              const int *__restrict__ places, int count)
{
    const int i = blockIdx.x * PACK_THREADS + threadIdx.x;
    if (i < count)
        dst[i] = src[places[i]];
}

static __global__ void scatter_add(double *__restrict__ dst, const double *__restrict__ src,
                                   const int *__restrict__ places, int count)
{
    const int i = blockIdx.x * PACK_THREADS + threadIdx.x;
    if (i < count)
        dst[places[i]] += src[i];
}

enum { TILE_X = 64, TILE_Y = 4 };

/* A node a thread, with 32-bit indices, and loads through the read-only cache. Every other
 * launch goes backwards, as Davit's do, and so finds some of its data in the cache. */
template <bool backwards> static __global__ void accelerate(const stencil s)
{
    const int i = (backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * TILE_X + threadIdx.x + 1;
    const int j = (backwards ? gridDim.y - 1 - blockIdx.y : blockIdx.y) * TILE_Y + threadIdx.y + 1;
    const int row = s.n + 1;
    const double dt = s.dt;
    if (i >= s.n || j >= s.n)
        return;
#define AT(name, x, y) __ldg(s.array[name] + ((x) + row * (y)))
    STENCIL_BODY;
#undef AT
    s.array[U_NEW][i + row * j] = u;
    s.array[V_NEW][i + row * j] = v;
}

/* A ghost a thread, and a field a row of blocks: the whole rows first, and then the rows' ends. */
static __global__ void reflect(const walled all)
{
    enum { W = WALL_WIDTH };
    const auto field = all.field[blockIdx.y];
    const int nx = all.n + field.faces[0], ny = all.n + field.faces[1], row = nx + 2 * W;
    const int t = blockIdx.x * PACK_THREADS + threadIdx.x, end = t - 2 * W * row;
    if (end >= 2 * W * ny)
        return;
    int i = end < 0 ? t % row : end % (2 * W), j = end < 0 ? t / row : W + end / (2 * W);
    if (end < 0 && j >= W)
        j += ny;
    if (end >= 0 && i >= W)
        i += nx;
    const int gap_x = !field.faces[0], gap_y = !field.faces[1];
    const int x = i < W ? 2 * W - gap_x - i : i >= W + nx ? 2 * (W + nx - 1) + gap_x - i : i;
    const int y = j < W ? 2 * W - gap_y - j : j >= W + ny ? 2 * (W + ny - 1) + gap_y - j : j;
    const double value = field.data[x + row * y];
    field.data[i + row * j] = (field.odd[0] && x != i) != (field.odd[1] && y != j) ? -value : value;
}

enum { SUM_THREADS = 256, SUM_LOADS = 4 };

/* A total for each block, from 16-byte loads of which each thread has several in flight. */
static __global__ void __launch_bounds__(SUM_THREADS)
    sum_pairs(double *totals, const double2 *__restrict__ pairs, long long count)
{
    __shared__ double warps[SUM_THREADS / 32];
    double total = 0;
    for (long long i = (long long)blockIdx.x * SUM_LOADS * SUM_THREADS + threadIdx.x; i < count;
         i += (long long)gridDim.x * SUM_LOADS * SUM_THREADS) {
        double2 pair[SUM_LOADS];
#pragma unroll
        for (int k = 0; k < SUM_LOADS; k++)
            pair[k] = i + k * SUM_THREADS < count ? pairs[i + k * SUM_THREADS] : double2{0, 0};
#pragma unroll
        for (int k = 0; k < SUM_LOADS; k++)
            total += pair[k].x + pair[k].y;
    }
    for (int by = 16; by > 0; by /= 2)
        total += __shfl_down_sync(~0U, total, by);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = total;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (int warp = 1; warp < SUM_THREADS / 32; warp++)
        total += warps[warp];
    totals[blockIdx.x] = total;
}

static __global__ void store(double *dst, double value)
{
    *dst = value;
}

static __global__ void empty()
{
}

cudaError_t native_pack(double *field, const pack_list *list, cudaStream_t stream)
{
    move_boxes<true>
        <<<list->blocks, PACK_THREADS, 0, stream>>>(reinterpret_cast<double2 *>(field), *list);
    return cudaGetLastError();
}

cudaError_t native_unpack(double *field, const pack_list *list, cudaStream_t stream)
{
    move_boxes<false>
        <<<list->blocks, PACK_THREADS, 0, stream>>>(reinterpret_cast<double2 *>(field), *list);
    return cudaGetLastError();
}

cudaError_t native_gather(double *dst, const double *src, const int *places, int count,
                          cudaStream_t stream)
{
    gather<<<(count - 1) / PACK_THREADS + 1, PACK_THREADS, 0, stream>>>(dst, src, places, count);
    return cudaGetLastError();
}

cudaError_t native_scatter_add(double *dst, const double *src, const int *places, int count,
                               cudaStream_t stream)
{
    scatter_add<<<(count - 1) / PACK_THREADS + 1, PACK_THREADS, 0, stream>>>(dst, src, places,
                                                                             count);
    return cudaGetLastError();
}

cudaError_t native_stencil(const stencil *arrays, cudaStream_t stream)
{
    const dim3 blocks((arrays->n - 2) / TILE_X + 1, (arrays->n - 2) / TILE_Y + 1);
    static bool backwards;
    backwards = !backwards;
    const auto kernel = backwards ? accelerate<true> : accelerate<false>;
    kernel<<<blocks, dim3(TILE_X, TILE_Y), 0, stream>>>(*arrays);
    return cudaGetLastError();
}

cudaError_t native_walls(const walled *fields, cudaStream_t stream)
{
    const int ghosts = 4 * WALL_WIDTH * (fields->n + 1 + WALL_WIDTH);
    reflect<<<dim3((ghosts - 1) / PACK_THREADS + 1, WALLED_FIELDS), PACK_THREADS, 0, stream>>>(
        *fields);
    return cudaGetLastError();
}

cudaError_t native_sum(double *total, int blocks, const double *terms, long long count,
                       cudaStream_t stream)
{
    double *parts = total + 2; /* aligned to a pair */
    sum_pairs<<<blocks, SUM_THREADS, 0, stream>>>(parts, reinterpret_cast<const double2 *>(terms),
                                                  count / 2);
    sum_pairs<<<1, SUM_THREADS, 0, stream>>>(total, reinterpret_cast<double2 *>(parts), blocks / 2);
    return cudaGetLastError();
}

cudaError_t native_store(double *dst, double value, cudaStream_t stream)
{
    store<<<1, 1, 0, stream>>>(dst, value);
    return cudaGetLastError();
}

cudaError_t native_empty(cudaStream_t stream)
{
    empty<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
}
