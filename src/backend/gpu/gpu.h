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

/* Whether the kernels of those that call dvt_await_earlier_kernels() can make use of it. */
bool dvt_gpu_launches_early(int device);

/* Queues one of those, on blocks of DVT_THREADS. */
davit_status dvt_gpu_launch(const char *name, int64_t blocks, size_t shared_bytes,
                            const void *parameters, size_t bytes, dvt_queue queue);

/* A bell for one launch, with no word if there is none. dvt_gpu_bell_await() must follow: it waits
 * for the bell, or else for the queue, and passes the launch's status on. */
dvt_bell dvt_gpu_bell_take(int device);
davit_status dvt_gpu_bell_await(davit_status launched, dvt_bell bell, dvt_queue queue);

/* In place of that wait, for a bell that nothing will ring. */
void dvt_gpu_bell_return(dvt_bell bell, int device);

/* The number of multiprocessors or compute units. */
int dvt_gpu_processors(int device);

#endif
