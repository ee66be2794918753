/* What the parts of the CUDA and HIP plugins share. */
#ifndef DVT_GPU_H
#define DVT_GPU_H

#include "backend/backend.h"
#include "backend/module.h"
#include "kernels/move_table.h"

extern const dvt_services *dvt_gpu_core;

/* One of the library's own kernels, for dvt_gpu_module_ops.launch. The embedded code object is
 * loaded once a device. `name` must be a string literal: repeated look-ups go by its address. */
davit_status dvt_gpu_kernel(void **kernel, const char *name, int device);

/* Queues one of those, on blocks of DVT_THREADS. */
davit_status dvt_gpu_launch(const char *name, int64_t blocks, size_t shared_bytes,
                            const void *parameters, size_t bytes, dvt_queue queue);

/* A flag for one launch, with no word if there is none. dvt_gpu_completion_await() must follow: it
 * waits for the flag, or else for the queue, and passes the launch's status on. */
dvt_completion dvt_gpu_completion_take(int device);
davit_status dvt_gpu_completion_await(davit_status launched, dvt_completion flag, dvt_queue queue);

/* In place of that wait, for a flag that nothing will raise. */
void dvt_gpu_completion_return(dvt_completion flag, int device);

#endif
