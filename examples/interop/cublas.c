/* A matrix product by cuBLAS, on Davit's memory and stream.
 *
 * cc cublas.c $(pkg-config --cflags --libs davit) -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -lcublas
 */
#include <cublas_v2.h>
#include <davit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 256, COUNT = N * N };

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s\n", otherwise);
    exit(EXIT_FAILURE);
}

static void try_davit(davit_status status)
{
    require(status == DAVIT_SUCCESS, davit_last_error());
}

static void try_cublas(cublasStatus_t status)
{
    require(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
}

/* Replaces a pinned matrix by its square. */
static void square(double *matrix)
{
    const double one = 1;
    const double zero = 0;
    double *a = NULL;
    double *c = NULL;
    davit_stream stream = NULL;
    void *native = NULL;
    cublasHandle_t blas = NULL;

    try_davit(davit_stream_create(&stream, NULL));
    try_davit(davit_stream_native(&native, stream));
    try_cublas(cublasCreate(&blas));
    try_cublas(cublasSetStream(blas, native));

    /* All of this is queued. The pool reuses a and c only after the stream's earlier work. */
    try_davit(DAVIT_ALLOC(&a, COUNT, DAVIT_MEMORY_DEVICE, stream));
    try_davit(DAVIT_ALLOC(&c, COUNT, DAVIT_MEMORY_DEVICE, stream));
    try_davit(davit_memcpy(a, matrix, COUNT * sizeof *a, stream));
    try_cublas(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, a, N, &zero, c, N));
    try_davit(davit_memcpy(matrix, c, COUNT * sizeof *c, stream));
    try_davit(davit_free(a, stream));
    try_davit(davit_free(c, stream));
    try_davit(davit_stream_sync(stream));

    try_cublas(cublasDestroy(blas));
    try_davit(davit_stream_destroy(stream));
}

/* Small integers, so that the product is exact in any order. */
static int entry(int row, int column)
{
    return (3 * row + 5 * column) % 17 - 7;
}

static int entry_of_square(int row, int column)
{
    int sum = 0;

    for (int k = 0; k < N; k++)
        sum += entry(row, k) * entry(k, column);
    return sum;
}

int main(void)
{
    const char *backend = NULL;
    int device = 0;
    double *matrix = NULL;

    try_davit(davit_backend_name(&backend));
    require(strcmp(backend, "cuda") == 0, "this needs the cuda back end");
    try_davit(davit_device_get(&device));
    try_davit(davit_device_set(device)); /* cublasCreate() takes the runtime's current device */

    try_davit(DAVIT_ALLOC(&matrix, COUNT, DAVIT_MEMORY_PINNED, NULL));
    for (int i = 0; i < COUNT; i++)
        matrix[i] = entry(i % N, i / N);
    square(matrix);
    for (int i = 0; i < COUNT; i++)
        require(matrix[i] == entry_of_square(i % N, i / N), "the product is wrong");
    puts("The product is right, from the GPU");

    try_davit(davit_free(matrix, NULL));
    try_davit(davit_finalize());
    return EXIT_SUCCESS;
}
