/* An ordinary CUDA file, which knows nothing of Davit. cuda_kernel.f90 calls it. */
#include <cuda_runtime.h>

static __global__ void axpy(double *y, double a, const double *x, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < n)
        y[i] += a * x[i];
}

/* Queues y = y + a*x on the stream, and returns CUDA's error number. */
extern "C" int queue_axpy(double *y, double a, const double *x, int n, cudaStream_t stream)
{
    const int threads = 256;

    axpy<<<(n + threads - 1) / threads, threads, 0, stream>>>(y, a, x, n);
    return cudaGetLastError();
}
