/* One thread's part in an exact sum, a location, a merge of such records, or a reduction along an
 * axis. Each has a kernel of its own, so that ordinary reductions and folds pay nothing for it. */
#ifndef DVT_KERNELS_MOVE_TOTAL_H
#define DVT_KERNELS_MOVE_TOTAL_H

#include "kernels/move_access.h"

/* Loads a thread's items as doubles. Those that do not exist are 0. */
DVT_INLINE void dvt_reals_load(uint64_t *reals, dvt_items *items, const dvt_reduce_launch *launch,
                               uint32_t block, uint32_t thread, bool doubles)
{
    const dvt_job *job = &launch->job;
    const int type = doubles ? (int)DAVIT_TYPE_DOUBLE : job->src_type;

    dvt_items_find(items, job, launch->axes, block, thread);
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        reals[k] = 0;
        if (dvt_item_exists(items, k))
            reals[k] = dvt_load_grains(job->src + items->src[k], doubles ? 8 : job->src_size,
                                       doubles ? 8 : job->src_grain)
                           .lo;
    }
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++)
        reals[k] = dvt_convert(dvt_bits_of(reals[k], 0), DAVIT_TYPE_DOUBLE, type).lo;
}

DVT_INLINE bool dvt_has_doubles(const dvt_job *job)
{
    return job->src_type == DAVIT_TYPE_DOUBLE && job->src_grain == 8;
}

/* Exact sums. The steps of a block have barriers between them: clear, add, hand in. */

typedef struct dvt_exact_block {
    long long state[DAVIT__STATE_WORDS];
    davit__window windows[DVT_THREADS];
} dvt_exact_block;

DVT_INLINE void dvt_exact_clear(dvt_exact_block *shared, uint32_t thread)
{
    if (thread < DAVIT__STATE_WORDS)
        shared->state[thread] = 0;
}

/* The additions take as long as the loads, so the next ones are under way meanwhile. */
DVT_INLINE void dvt_exact_items(const dvt_reduce_launch *launch, dvt_exact_block *shared,
                                uint32_t block, uint32_t blocks, uint32_t thread, bool doubles)
{
    davit__window window = {0, 0, 0};
    uint64_t next[DVT_ITEMS];
    dvt_items items;

    dvt_reals_load(next, &items, launch, block, thread, doubles);
    DVT_KEEP_LOOP
    while (block * DVT_BLOCK_ITEMS < launch->job.count) {
        uint64_t reals[DVT_ITEMS];

        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            reals[k] = next[k];
        block += blocks;
        dvt_reals_load(next, &items, launch, block, thread, doubles);
        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            davit__window_add(&window, shared->state, reals[k]);
    }
    shared->windows[thread] = window;
}

DVT_INLINE void dvt_exact_add(const dvt_reduce_launch *launch, dvt_exact_block *shared,
                              uint32_t block, uint32_t blocks, uint32_t thread)
{
    if (dvt_has_doubles(&launch->job))
        dvt_exact_items(launch, shared, block, blocks, thread, true);
    else
        dvt_exact_items(launch, shared, block, blocks, thread, false);
}

/* Three threads share each word, and a third of the windows is less than 2^39. */
DVT_INLINE void dvt_exact_hand_in(const dvt_reduce_launch *launch, const dvt_exact_block *shared,
                                  uint32_t thread)
{
    const int word = (int)thread % DAVIT__STATE_WORDS;
    const int third = (int)thread / DAVIT__STATE_WORDS;

    if (third >= 3)
        return;

    long long amount = third == 0 ? (long long)dvt_exact_share(shared->state, word) : 0;

    DVT_UNROLL_BY_4
    for (int k = third; k < DVT_THREADS; k += 3)
        amount += davit__window_digit(shared->windows[k], word);
    davit__digit_add(((davit_exact_sum *)launch->totals)->state, word, amount);
}

/* Locations. The blocks hand in their candidates, and one more block picks among them. */

DVT_INLINE dvt_bits dvt_locate_items(const dvt_locate_launch *launch, uint32_t block,
                                     uint32_t blocks, uint32_t thread, bool doubles)
{
    const dvt_reduce_launch *pass = &launch->pass;
    dvt_bits best = dvt_no_candidate(pass->op);

    for (; block * DVT_BLOCK_ITEMS < pass->job.count; block += blocks) {
        const uint64_t first = launch->before + (block * DVT_BLOCK_ITEMS + thread);
        uint64_t reals[DVT_ITEMS];
        dvt_items items;

        dvt_reals_load(reals, &items, pass, block, thread, doubles);
        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            if (dvt_item_exists(&items, k))
                best = dvt_better_candidate(
                    best, dvt_bits_of(reals[k], first + (uint64_t)k * DVT_THREADS), pass->op);
    }
    return best;
}

DVT_INLINE dvt_bits dvt_locate_thread(const dvt_locate_launch *launch, uint32_t block,
                                      uint32_t blocks, uint32_t thread)
{
    dvt_bits best = dvt_no_candidate(launch->pass.op);

    if (!launch->result)
        return dvt_has_doubles(&launch->pass.job)
                   ? dvt_locate_items(launch, block, blocks, thread, true)
                   : dvt_locate_items(launch, block, blocks, thread, false);
    for (uint32_t k = thread; k < launch->candidates; k += DVT_THREADS)
        best = dvt_better_candidate(best, launch->pass.totals[k], launch->pass.op);
    return best;
}

/* As dvt_reduce_level(). */
DVT_INLINE void dvt_locate_level(const dvt_locate_launch *launch, dvt_bits *shared, uint32_t level,
                                 uint32_t block, uint32_t thread)
{
    const dvt_reduce_launch *pass = &launch->pass;

    if (thread < level)
        shared[thread] = dvt_better_candidate(shared[thread], shared[thread + level], pass->op);
    if (level > 0 || thread > 0)
        return;
    if (launch->result)
        dvt_location_make(launch->result, shared[0], &launch->frame);
    else
        pass->totals[block] = launch->before > 0
                                  ? dvt_better_candidate(pass->totals[block], shared[0], pass->op)
                                  : shared[0];
}

/* Records. A block merges the parts of one, in these steps with barriers between them. */

enum { DVT_RECORDS_READ, DVT_RECORDS_SETTLE, DVT_RECORDS_WRITE, DVT_RECORDS_STEPS };

typedef struct dvt_records_block {
    dvt_total total;
    const davit_location *best[DVT_THREADS];
} dvt_records_block;

DVT_INLINE const char *dvt_records_part(const dvt_records_launch *job, int64_t part, int64_t at)
{
    return (job->parts ? job->parts[part] : job->line + part * job->stride) + at;
}

DVT_INLINE void dvt_records_read(const dvt_records_launch *job, dvt_records_block *shared,
                                 int64_t at, uint32_t thread)
{
    if (job->op != DAVIT_OP_EXACT_SUM) {
        for (int64_t part = thread; part < job->part_count; part += DVT_THREADS) {
            const davit_location *next = (const davit_location *)dvt_records_part(job, part, at);

            if (part == thread || dvt_location_beats(next, shared->best[thread], job->op))
                shared->best[thread] = next;
        }
    } else if (thread < DAVIT__STATE_WORDS) {
        uint64_t word = 0;

        DVT_UNROLL_BY_4
        for (int64_t part = 0; part < job->part_count; part++)
            word += dvt_exact_share(
                ((const davit_exact_sum *)dvt_records_part(job, part, at))->state, (int)thread);
        shared->total.sum.state[thread] = (long long)word;
    }
}

DVT_INLINE void dvt_records_step(const dvt_records_launch *job, dvt_records_block *shared, int step,
                                 int64_t element, uint32_t thread)
{
    const int64_t size = dvt_record_size(job->op);

    if (step == DVT_RECORDS_READ) {
        dvt_records_read(job, shared, element * size, thread);
    } else if (step == DVT_RECORDS_WRITE) {
        if (8 * thread < size)
            dvt_store(job->dst + element * size + 8 * thread,
                      dvt_load((const char *)&shared->total + 8 * thread, 8), 8);
    } else if (thread == 0 && job->op == DAVIT_OP_EXACT_SUM) {
        dvt_exact_settle(&shared->total.sum);
    } else if (thread == 0) {
        const davit_location *best = shared->best[0];

        for (int k = 1; k < job->part_count && k < DVT_THREADS; k++)
            if (dvt_location_beats(shared->best[k], best, job->op))
                best = shared->best[k];
        shared->total.location = *best;
    }
}

/* Lines. A thread takes one, in order. */

DVT_INLINE dvt_bits dvt_line_total(const dvt_along_launch *launch, const char *src, int type,
                                   int op, int grain)
{
    dvt_bits total = {0, 0};

    DVT_KEEP_LOOP
    for (int64_t first = 0; first < launch->length; first += DVT_ITEMS) {
        dvt_bits x[DVT_ITEMS];

        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            x[k] = first + k < launch->length ? dvt_load_grains(src + (first + k) * launch->step,
                                                                dvt_number_size(type), grain)
                                              : dvt_bits_of(0, 0);
        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            if (first + k < launch->length)
                total = dvt_line_add(total, x[k], first + k == 0, type, op);
    }
    return total;
}

DVT_INLINE void dvt_along_thread(const dvt_along_launch *launch, uint32_t number)
{
    const dvt_job *job = &launch->pass.job;
    const int op = launch->pass.op;
    const char *src = job->src;
    char *dst = job->dst;

    if (number >= job->count)
        return;
    DVT_KEEP_LOOP
    for (int a = 0; a < job->rank; a++) {
        const dvt_job_axis axis = launch->pass.axes[a];
        const uint32_t position = dvt_peel(&number, &axis);

        dst += position * axis.dst;
        src += position * axis.src;
    }
    dvt_store(dst,
              dvt_has_doubles(job) && op == DAVIT_OP_SUM
                  ? dvt_line_total(launch, src, DAVIT_TYPE_DOUBLE, DAVIT_OP_SUM, 8)
                  : dvt_line_total(launch, src, job->src_type, op, job->src_grain),
              job->dst_size);
}

#endif
