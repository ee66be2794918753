/* What the CUDA baselines share: their stream, and the kernels of native_kernels.cu. */
#ifndef BENCH_NATIVE_H
#define BENCH_NATIVE_H

#include "stencil.h"
#include "walls.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PACK_THREADS = 256, PACK_BOXES = 26 };

/* Boxes of a field, and where each lies when packed. Everything counts pairs of doubles, which move
 * as one 16-byte word, and each block of threads works on one box. */
struct pack_list {
    unsigned row, plane; /* the field's strides */
    unsigned count, blocks;
    unsigned first_block[PACK_BOXES];
    struct {
        double *packed; /* in device or pinned memory */
        unsigned field_offset, nx, ny, size;
    } box[PACK_BOXES];
};

/* Both count doubles. The rows of the field and of its boxes are whole, aligned pairs. */
struct pack_list pack_list_start(int nx, int ny);
void pack_list_add(struct pack_list *list, const int first[3], const int extent[3], double *packed);

/* Each queues one kernel, and returns the launch's error. */
cudaError_t native_pack(double *field, const struct pack_list *list, cudaStream_t stream);
cudaError_t native_unpack(double *field, const struct pack_list *list, cudaStream_t stream);
cudaError_t native_gather(double *dst, const double *src, const int *places, int count,
                          cudaStream_t stream);
cudaError_t native_scatter_add(double *dst, const double *src, const int *places, int count,
                               cudaStream_t stream);
cudaError_t native_sum(double *total, int blocks, const double *terms, long long count,
                       cudaStream_t stream);
cudaError_t native_stencil(const struct stencil *arrays, cudaStream_t stream);
cudaError_t native_walls(const struct walled *fields, cudaStream_t stream);
cudaError_t native_store(double *dst, double value, cudaStream_t stream);
cudaError_t native_empty(cudaStream_t stream);

/* Exists while the side is open. */
extern cudaStream_t native_stream;

#define CUDA(call)                                                      \
    do {                                                                \
        const cudaError_t cuda_error = (call);                          \
        if (cuda_error != cudaSuccess)                                  \
            fail("%s gave: %s", #call, cudaGetErrorString(cuda_error)); \
    } while (0)

#ifdef __cplusplus
}
#endif

#endif
