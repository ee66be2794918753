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
