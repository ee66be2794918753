/* The library's own kernels, for CUDA and HIP. Here are only their entry points and barriers. */
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "kernels/allreduce.cuh"
#include "kernels/exchange.cuh"
#include "kernels/marked.cuh"
#include "kernels/move.h"
#include "kernels/move_combine.h"
#include "kernels/move_merge.h"
#include "kernels/move_migrate.h"
#include "kernels/move_total.h"

/* Bandwidth comes from loads in flight, so NVIDIA's compiler is told how many blocks must fit on a
 * multiprocessor. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(DVT_THREADS, blocks)
#else
#define KERNEL(blocks) extern "C" __global__ void __launch_bounds__(DVT_THREADS)
#endif

/* A block of a move is soon done, so the next kernel may start right behind the last one. */
DVT_INLINE void take_turn(void)
{
    dvt_await_earlier_kernels();
    dvt_let_next_kernel_start();
}

DVT_INLINE void run_any(dvt_table_head head, const uint64_t *words)
{
    extern __shared__ dvt_quad tile_memory[];
    uint32_t block = head.first_block + blockIdx.x;
    const dvt_job *job = dvt_job_find(&block, words, head.entries);

    if (job->kind != DVT_JOB_TILE) {
        dvt_move_items(job, block, threadIdx.x);
        return;
    }

    const dvt_tile tile = dvt_tile_find(job, block);

    dvt_tile_read(job, &tile, (char *)tile_memory, threadIdx.x);
    __syncthreads();
    dvt_tile_write(job, &tile, (const char *)tile_memory, threadIdx.x);
}

DVT_INLINE bool is_skipped(const uint32_t *skip)
{
    return skip && *skip;
}

/* One load of a whole table, where the search would wait for eight, one after the other. */
DVT_INLINE void load_brief(uint64_t *shared, const uint64_t *words, uint64_t count)
{
    DVT_UNROLL
    for (uint32_t k = 0; k < DVT_BRIEF_WORDS; k += DVT_THREADS)
        if (k + threadIdx.x < count)
            shared[k + threadIdx.x] = words[k + threadIdx.x];
}

static __device__ uint32_t blocks_done[DVT_COMPLETIONS];

/* Each block counts itself after its writes. The count wraps to 0, ready for the next launch. */
DVT_INLINE void raise_completion(dvt_completion flag)
{
    if (!flag.word)
        return;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    if (gridDim.x > 1)
        dvt_fence_before_count();
    if (gridDim.x == 1 || atomicInc(&blocks_done[flag.number], gridDim.x - 1) == gridDim.x - 1) {
        __threadfence_system();
        *(volatile uint32_t *)flag.word = 1;
    }
}

/* A thread's part in a table of plain moves. */
typedef struct share {
    const dvt_job *job; /* NULL if its block has none */
    dvt_items items;
} share;

DVT_INLINE void share_find(share *own, const uint64_t *words, uint32_t entries, uint32_t block)
{
    own->job = dvt_job_find(&block, words, entries);
    dvt_items_find(&own->items, own->job, dvt_job_axes(own->job), block, threadIdx.x);
}

/* The addresses are worked out while the kernel before it ends. */
DVT_INLINE void run_plain(dvt_table_head head, const uint64_t *words, const uint32_t *skip)
{
    share own;

    share_find(&own, words, head.entries, head.first_block + blockIdx.x);
    take_turn();
    if (!is_skipped(skip))
        dvt_move_plain(own.job, &own.items);
}

KERNEL(6) dvt_move_plain_small(const dvt_small_table table)
{
    run_plain(table.head, table.words, NULL);
}

KERNEL(6) dvt_move_plain_small_flagged(const dvt_flagged_table flagged)
{
    run_plain(flagged.table.head, flagged.table.words, NULL);
    raise_completion(flagged.flag);
}

KERNEL(6) dvt_move_plain_large(const dvt_large_table table)
{
    run_plain(table.head, table.words, NULL);
}

KERNEL(5) dvt_move_plain_kept(const dvt_kept_table table)
{
    run_plain(table.head, table.words, table.skip);
}

KERNEL(5) dvt_move_plain_kept_brief(const dvt_kept_table table)
{
    __shared__ uint64_t words[DVT_BRIEF_WORDS];

    load_brief(words, table.words, table.count);
    __syncthreads();
    run_plain(table.head, words, table.skip);
    raise_completion(table.flag);
}

KERNEL(4) dvt_move_any_large(const dvt_large_table table)
{
    take_turn();
    run_any(table.head, table.words);
}

KERNEL(4) dvt_move_any_kept(const dvt_kept_table table)
{
    take_turn();
    if (!is_skipped(table.skip))
        run_any(table.head, table.words);
}

KERNEL(4) dvt_index(const dvt_index_launch launch)
{
    const int64_t threads = (int64_t)gridDim.x * DVT_THREADS;

    dvt_await_earlier_kernels();
    for (int64_t k = (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x; k < launch.job.count;
         k += threads)
        dvt_index_entry(&launch, k);
}

KERNEL(4) dvt_reduce(const dvt_reduce_launch launch)
{
    __shared__ dvt_bits totals[DVT_THREADS];

    dvt_await_earlier_kernels();
    totals[threadIdx.x] = dvt_reduce_thread(&launch, blockIdx.x, gridDim.x, threadIdx.x);
    DVT_KEEP_LOOP
    for (uint32_t level = DVT_THREADS; level > 0;) {
        level /= 2;
        __syncthreads();
        dvt_reduce_level(&launch, totals, level, blockIdx.x, threadIdx.x);
    }
}

KERNEL(4) dvt_exact(const dvt_reduce_launch launch)
{
    __shared__ dvt_exact_block shared;

    dvt_await_earlier_kernels();
    dvt_exact_clear(&shared, threadIdx.x);
    __syncthreads();
    dvt_exact_add(&launch, &shared, blockIdx.x, gridDim.x, threadIdx.x);
    __syncthreads();
    dvt_exact_hand_in(&launch, &shared, threadIdx.x);
}

KERNEL(4) dvt_locate(const dvt_locate_launch launch)
{
    __shared__ dvt_bits candidates[DVT_THREADS];

    dvt_await_earlier_kernels();
    candidates[threadIdx.x] = dvt_locate_thread(&launch, blockIdx.x, gridDim.x, threadIdx.x);
    DVT_KEEP_LOOP
    for (uint32_t level = DVT_THREADS / 2;; level /= 2) {
        __syncthreads();
        dvt_locate_level(&launch, candidates, level, blockIdx.x, threadIdx.x);
        if (level == 0)
            break;
    }
}

KERNEL(2) dvt_records(const dvt_records_launch job)
{
    __shared__ dvt_records_block shared;

    dvt_await_earlier_kernels();
    if (is_skipped(job.skip))
        return;
    for (int64_t element = blockIdx.x; element < job.count; element += gridDim.x) {
        DVT_UNROLL
        for (int step = 0; step < DVT_RECORDS_STEPS; step++) {
            dvt_records_step(&job, &shared, step, element, threadIdx.x);
            __syncthreads();
        }
    }
}

KERNEL(4) dvt_along(const dvt_along_launch launch)
{
    dvt_await_earlier_kernels();
    dvt_along_thread(&launch, blockIdx.x * DVT_THREADS + threadIdx.x);
}

KERNEL(4) dvt_fold(const dvt_folding job)
{
    dvt_await_earlier_kernels();
    if (!is_skipped(job.skip))
        dvt_fold_thread(&job, (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x,
                        (int64_t)gridDim.x * DVT_THREADS);
}

KERNEL(4) dvt_merge(const dvt_merging job)
{
    const int64_t threads = (int64_t)gridDim.x * DVT_THREADS;

    dvt_await_earlier_kernels();
    if (is_skipped(job.skip))
        return;
    for (int64_t k = (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x; k < job.groups; k += threads)
        dvt_merge_group(&job, k);
}

KERNEL(2) dvt_migrate(const dvt_migrating job)
{
    const int64_t threads = (int64_t)gridDim.x * DVT_THREADS;

    dvt_await_earlier_kernels();

    const int64_t items = dvt_pass_items(&job);

    for (int64_t k = (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x; k < items; k += threads)
        dvt_pass_item(&job, k);
}

DVT_INLINE void share_of_brief(share *own, const dvt_brief_table *table, const uint64_t *words)
{
    own->job = NULL;
    if (blockIdx.x < table->blocks)
        share_find(own, words, table->entries, blockIdx.x);
}

DVT_INLINE void share_move(const share *own)
{
    if (own->job && dvt_item_exists(&own->items, 0))
        dvt_move_plain(own->job, &own->items);
}

typedef struct exchange_tables {
    uint64_t pack[DVT_BRIEF_WORDS], unpack[DVT_BRIEF_WORDS];
    dvt_port ports[DVT_HELD_PORTS];
} exchange_tables;

/* What the send needs, and does not depend on earlier kernels, comes first, and so runs beside
 * the last of them. */
DVT_INLINE void exchange_begin(exchange_tables *held, share *leaving,
                               const dvt_exchange_launch *job, bool receives)
{
    load_brief(held->pack, job->pack.words, job->pack.count);
    if (receives && job->fold.count > 0)
        load_brief(held->unpack, (const uint64_t *)job->fold.parts, job->fold.part_count);
    else if (receives)
        load_brief(held->unpack, job->unpack.words, job->unpack.count);
    dvt_ports_hold(held->ports, &job->signals);
    __syncthreads();
    share_of_brief(leaving, &job->pack, held->pack);
    dvt_await_earlier_kernels();
}

DVT_INLINE void exchange(const dvt_exchange_launch *job, bool receives)
{
    __shared__ exchange_tables held;
    const dvt_port *ports = held.ports;
    dvt_signals own = job->signals;
    const dvt_signals *signals = &own;
    share leaving, arriving;

    exchange_begin(&held, &leaving, job, receives);

    const bool spoilt = signals->sticky && *signals->failed;

    own.number = dvt_signals_number(signals, &signals->tally->latest, job->sends);
    if (job->sends) {
        if (!spoilt)
            share_move(&leaving);
        if (blockIdx.x == 0)
            dvt_headers_write(signals, ports, spoilt);
        dvt_flags_raise(signals, ports, spoilt);
    } else {
        __syncthreads(); /* all have read what a failure would write */
    }
    if (!receives)
        return;
    share_of_brief(&arriving, &job->unpack, held.unpack); /* while the flags travel */

    const bool good = dvt_flags_await(signals, ports, job->sends) && !spoilt;
    dvt_let_next_kernel_start();
    if (good) {
        dvt_folding fold = job->fold;

        fold.parts = (const char *const *)held.unpack;
        share_move(&arriving);
        dvt_fold_thread(&fold, (int64_t)blockIdx.x * DVT_THREADS + threadIdx.x,
                        (int64_t)gridDim.x * DVT_THREADS);
    }
    if (signals->hopeful)
        dvt_outcome_tell(signals, good);
}

KERNEL(5) dvt_send(const dvt_exchange_launch job)
{
    exchange(&job, false);
}

KERNEL(2) dvt_exchange(const dvt_exchange_launch job)
{
    exchange(&job, true);
}

KERNEL(2) dvt_exchange_marked(const dvt_exchange_launch job)
{
    __shared__ exchange_tables held;
    dvt_signals signals = job.signals;
    share leaving, arriving;
    bool good = true;

    exchange_begin(&held, &leaving, &job, true);
    signals.number = dvt_signals_number(&signals, &signals.tally->latest, true);
    if (blockIdx.x == dvt_data_blocks()) {
        dvt_let_next_kernel_start(); /* which the others hold back */
        dvt_marked_flags_raise(&signals, held.ports);
    } else {
        share_move(&leaving);
        if (blockIdx.x == 0 && threadIdx.x == 0)
            *signals.failed = 0;
        dvt_marks_write(&signals, held.ports);
        share_of_brief(&arriving, &job.unpack, held.unpack);
        good = dvt_marks_await(&signals, held.ports);
        dvt_let_next_kernel_start();
        if (good)
            share_move(&arriving);
    }
    if (signals.hopeful)
        dvt_outcome_tell(&signals, good);
}

KERNEL(2) dvt_allreduce(const dvt_allreduce_launch job)
{
    dvt_allreduce_block(&job);
}
