/* The library's own kernels, for CUDA and HIP. Here are only their entry points and barriers. */
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "kernels/move.h"
#include "kernels/move_combine.h"
#include "kernels/move_merge.h"

/* Bandwidth comes from loads in flight, so NVIDIA's compiler is told how many blocks must fit on a
 * multiprocessor. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(DVT_THREADS, blocks)
#else
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(DVT_THREADS)
#endif

DVT_INLINE void run_table(dvt_table_head head, const uint64_t *words, bool plain)
{
    extern __shared__ dvt_quad tile_memory[];
    uint32_t block = head.first_block + blockIdx.x;
    const dvt_job *job = dvt_job_find(&block, words, head.entries);

    if (plain || job->kind != DVT_JOB_TILE) {
        dvt_move_items(job, block, threadIdx.x, plain);
        return;
    }

    const dvt_tile tile = dvt_tile_find(job, block);

    dvt_tile_read(job, &tile, (char *)tile_memory, threadIdx.x);
    __syncthreads();
    dvt_tile_write(job, &tile, (const char *)tile_memory, threadIdx.x);
}

static __device__ uint32_t blocks_done[DVT_BELLS];

/* Each block counts itself after its writes. The count wraps to 0, ready for the next launch. */
DVT_INLINE void ring(dvt_bell bell)
{
    if (!bell.word)
        return;
    __syncthreads();
    if (threadIdx.x == 0) {
#ifdef __HIP__
        __threadfence_system(); /* AMD's copy engines may read past the device's cache */
#else
        __threadfence();
#endif
        if (gridDim.x == 1 || atomicInc(&blocks_done[bell.number], gridDim.x - 1) == gridDim.x - 1)
            *(volatile uint32_t *)bell.word = 1;
    }
}

KERNEL(6) dvt_move_plain_small(const dvt_small_table table)
{
    run_table(table.head, table.words, true);
}

KERNEL(6) dvt_move_plain_small_belled(const dvt_belled_table belled)
{
    run_table(belled.table.head, belled.table.words, true);
    ring(belled.bell);
}

KERNEL(6) dvt_move_plain_large(const dvt_large_table table)
{
    run_table(table.head, table.words, true);
}

KERNEL(5) dvt_move_plain_kept(const dvt_kept_table table)
{
    run_table(table.head, table.words, true);
}

/* One load of the whole table, where the search would wait for eight, one after the other. */
KERNEL(5) dvt_move_plain_kept_brief(const dvt_kept_table table)
{
    __shared__ uint64_t words[DVT_BRIEF_WORDS];

    DVT_UNROLL
    for (uint32_t k = 0; k < DVT_BRIEF_WORDS; k += DVT_THREADS)
        if (k + threadIdx.x < table.count)
            words[k + threadIdx.x] = table.words[k + threadIdx.x];
    __syncthreads();
    run_table(table.head, words, true);
    ring(table.bell);
}

KERNEL(4) dvt_move_any_large(const dvt_large_table table)
{
    run_table(table.head, table.words, false);
}

KERNEL(4) dvt_move_any_kept(const dvt_kept_table table)
{
    run_table(table.head, table.words, false);
}

KERNEL(4) dvt_index(const dvt_index_launch launch)
{
    const int64_t threads = (int64_t)gridDim.x * DVT_THREADS;

    for (int64_t k = (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x; k < launch.job.count;
         k += threads)
        dvt_index_entry(&launch, k);
}

KERNEL(4) dvt_reduce(const dvt_reduce_launch launch)
{
    __shared__ dvt_bits totals[DVT_THREADS];

    totals[threadIdx.x] = dvt_reduce_thread(&launch, blockIdx.x, gridDim.x, threadIdx.x);
    DVT_KEEP_LOOP
    for (uint32_t level = DVT_THREADS; level > 0;) {
        level /= 2;
        __syncthreads();
        dvt_reduce_level(&launch, totals, level, blockIdx.x, threadIdx.x);
    }
}

KERNEL(4) dvt_fold(const dvt_folding job)
{
    dvt_fold_thread(&job, (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x,
                    (int64_t)gridDim.x * DVT_THREADS);
}

KERNEL(4) dvt_merge(const dvt_merging job)
{
    const int64_t threads = (int64_t)gridDim.x * DVT_THREADS;

    for (int64_t k = (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x; k < job.groups; k += threads)
        dvt_merge_group(&job, k);
}
