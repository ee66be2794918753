/* The kernels of the step baselines. Each function queues one, and returns the launch's error. */
#ifndef BENCH_NATIVE_STEP_H
#define BENCH_NATIVE_STEP_H

#include "native.h"
#include "step.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where the host drives, `sum` is pinned and gets this rank's part. Where `sum` and `beta` are
 * NULL, the kernels work on the problem's scalars instead, and `alpha` is ignored. */
cudaError_t native_apply(double *sum, const struct problem *problem, cudaStream_t stream);
cudaError_t native_update(double *sum, const struct problem *problem, double alpha,
                          cudaStream_t stream);
cudaError_t native_turn(const struct problem *problem, const double *beta, cudaStream_t stream);

/* Copies two arrays of `count` doubles, in device or pinned memory. */
cudaError_t native_copy_two(double *dst0, const double *src0, double *dst1, const double *src1,
                            int count, cudaStream_t stream);

#ifdef __cplusplus
}
#endif

#endif
