/* One thread's part in a gather, a scatter, a reduction or a fold. */
#ifndef DVT_KERNELS_MOVE_COMBINE_H
#define DVT_KERNELS_MOVE_COMBINE_H

#include "kernels/move_access.h"

/* False where the hardware has no such addition. NVIDIA's for floats drops subnormal numbers, which
 * makes no difference beside a term of 2^-100 or more. */
DVT_INLINE bool dvt_add_natively(char *address, uint64_t x, int type)
{
    if (type == DAVIT_TYPE_DOUBLE)
        dvt_atomic_add((double *)address, dvt_as_double(x));
    else if (type == DAVIT_TYPE_FLOAT && (x & 0x7f800000U) >= 27U << 23)
        dvt_atomic_add((float *)address, dvt_as_float((uint32_t)x));
    else if (type == DAVIT_TYPE_INT64 || type == DAVIT_TYPE_UINT64)
        dvt_atomic_add((unsigned long long *)address, (unsigned long long)x);
    else if (type == DAVIT_TYPE_INT32 || type == DAVIT_TYPE_UINT32)
        dvt_atomic_add((unsigned *)address, (unsigned)x);
    else
        return false;
    return true;
}

/* Combines `x` into a real or an integer. One of 1 or 2 bytes is swapped within its word. */
DVT_INLINE void dvt_update_atomically(char *address, uint64_t x, int op, int type, int size)
{
    const int within = size < 4 ? (int)((uintptr_t)address % 4) : 0;
    const uint64_t mask = UINT64_MAX >> (64 - 8 * size) << 8 * within;
    char *word = address - within;

    DVT_EXPECT_ALIGNED(address, size);
    if (op == DAVIT_OP_SUM && dvt_add_natively(address, x, type))
        return;

    uint64_t seen = dvt_load(word, size == 8 ? 8 : 4).lo;
    uint64_t old;

    do {
        old = seen;

        const uint64_t number =
            dvt_update(dvt_bits_of(old >> 8 * within, 0), dvt_bits_of(x, 0), op, type).lo;
        const uint64_t wanted = (old & ~mask) | (number << 8 * within & mask);

        if (wanted != old && size == 8)
            seen = dvt_atomic_swap_if((unsigned long long *)word, (unsigned long long)old,
                                      (unsigned long long)wanted);
        else if (wanted != old)
            seen = dvt_atomic_swap_if((unsigned *)word, (unsigned)old, (unsigned)wanted);
    } while (seen != old);
}

/* The parts of a complex number are added one by one. */
DVT_INLINE void dvt_index_combine(const dvt_indexing *job, char *dst, const char *src)
{
    const bool two = dvt_is_complex(job->type);
    const int type = !two                       ? job->type
                     : dvt_is_single(job->type) ? DAVIT_TYPE_FLOAT
                                                : DAVIT_TYPE_DOUBLE;
    const int size = (int)job->size >> two;

    DVT_KEEP_LOOP
    for (int at = 0; at < job->size; at += size) {
        const dvt_bits x = dvt_load(src + at, size & 15);

        if (job->scatter)
            dvt_update_atomically(dst + at, x.lo, job->op, type, size);
        else
            dvt_store(dst + at, dvt_update(dvt_load(dst + at, size & 15), x, job->op, type),
                      size & 15);
    }
}

DVT_INLINE void dvt_index_entry(const dvt_index_launch *launch, int64_t k)
{
    const dvt_indexing *job = &launch->job;
    const dvt_bits index =
        dvt_load(job->index + k * job->index_stride, dvt_integer_size(job->index_type));
    const int64_t position = dvt_position(job, index.lo);

    if (position < 0)
        return;

    char *element = job->array + position * job->array_stride;
    char *entry = job->list + k * job->list_stride;
    char *dst = job->scatter ? element : entry;
    const char *src = job->scatter ? entry : element;

    if (launch->claiming) {
        job->claims[position] = k;
    } else if (job->op != DAVIT_OP_REPLACE) {
        dvt_index_combine(job, dst, src);
    } else if (!job->claims || job->claims[position] == k) {
        DVT_KEEP_LOOP
        for (int64_t at = 0; at < job->size; at += job->unit)
            dvt_store(dst + at, dvt_load(src + at, job->unit), job->unit);
    }
}

/* Reductions. Each thread combines its own items in order, and each block its threads' totals in a
 * fixed tree, so that the order depends on nothing but the job and the number of blocks. */

DVT_INLINE dvt_bits dvt_reduce_items(const dvt_reduce_launch *launch, uint32_t block,
                                     uint32_t blocks, uint32_t thread, int type, int op, bool dot,
                                     bool aligned)
{
    const dvt_job *job = &launch->job;
    const int size = dvt_number_size(type);
    dvt_bits total = launch->neutral;

    for (; block * DVT_BLOCK_ITEMS < job->count; block += blocks) {
        dvt_bits x[DVT_ITEMS];
        dvt_bits y[DVT_ITEMS];
        dvt_items items;

        dvt_items_find(&items, job, launch->axes, block, thread);
        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++) {
            x[k] = y[k] = dvt_bits_of(0, 0);
            if (dvt_item_exists(&items, k))
                x[k] =
                    dvt_load_grains(job->src + items.src[k], size, aligned ? size : job->src_grain);
            if (dvt_item_exists(&items, k) && dot)
                y[k] =
                    dvt_load_grains(job->dst + items.dst[k], size, aligned ? size : job->dst_grain);
        }
        DVT_UNROLL
        for (int k = 0; k < DVT_ITEMS; k++)
            if (dvt_item_exists(&items, k))
                total = dvt_combine(total, dvt_number_term(x[k], y[k], type, op, dot), op,
                                    dvt_total_type(type, op));
    }
    return total;
}

DVT_INLINE dvt_bits dvt_reduce_thread(const dvt_reduce_launch *launch, uint32_t block,
                                      uint32_t blocks, uint32_t thread)
{
    const dvt_job *job = &launch->job;
    const bool doubles =
        job->src_type == DAVIT_TYPE_DOUBLE && job->src_grain == 8 && job->dst_grain == 8;
    const bool dot = job->dst != 0;

    if (doubles && dot)
        return dvt_reduce_items(launch, block, blocks, thread, DAVIT_TYPE_DOUBLE, DAVIT_OP_SUM,
                                true, true);
    if (doubles)
        return dvt_reduce_items(launch, block, blocks, thread, DAVIT_TYPE_DOUBLE, launch->op, false,
                                true);
    return dvt_reduce_items(launch, block, blocks, thread, job->src_type, launch->op, dot, false);
}

/* One level of the tree, between barriers. Level 0 hands the block's total in. */
DVT_INLINE void dvt_reduce_level(const dvt_reduce_launch *launch, dvt_bits *shared, uint32_t level,
                                 uint32_t block, uint32_t thread)
{
    const int wide = dvt_total_type(launch->job.src_type, launch->op);

    if (thread < level)
        shared[thread] = dvt_combine(shared[thread], shared[thread + level], launch->op, wide);
    if (level == 0 && thread == 0)
        launch->totals[block] =
            launch->resume ? dvt_combine(launch->totals[block], shared[0], launch->op, wide)
                           : shared[0];
}

/* Folds. A thread takes 16 bytes of each part. */

/* Sums of reals, with `lanes` of them in the 16 bytes, added in double precision as all others. */
DVT_INLINE void dvt_fold_reals(const dvt_folding *job, int64_t at, int lanes)
{
    double sum[4] = {-0.0, -0.0, -0.0, -0.0};
    dvt_bits x;

    DVT_UNROLL_BY_4
    for (int part = 0; part < job->part_count; part++) {
        x = dvt_load(job->parts[part] + at, 16);
        sum[0] += lanes == 2 ? dvt_as_double(x.lo) : dvt_as_float((uint32_t)x.lo);
        sum[1] += lanes == 2 ? dvt_as_double(x.hi) : dvt_as_float((uint32_t)(x.lo >> 32));
        sum[2] += dvt_as_float((uint32_t)x.hi);
        sum[3] += dvt_as_float((uint32_t)(x.hi >> 32));
    }
    x = dvt_bits_of(dvt_double_bits(sum[0]), dvt_double_bits(sum[1]));
    if (lanes == 4)
        x = dvt_bits_of(dvt_narrow(x.lo) | dvt_narrow(x.hi) << 32,
                        dvt_narrow(dvt_double_bits(sum[2])) | dvt_narrow(dvt_double_bits(sum[3]))
                                                                  << 32);
    dvt_store(job->dst + at, x, 16);
}

/* A solver's dot product waits for this, so it is straight code with its loads in flight together.
 */
DVT_INLINE void dvt_fold_double(const dvt_folding *job, int64_t at)
{
    double sum = -0.0;

    DVT_UNROLL_BY_4
    for (int part = 0; part < job->part_count; part++)
        sum += dvt_as_double(dvt_load(job->parts[part] + at, 8).lo);
    dvt_store(job->dst + at, dvt_bits_of(dvt_double_bits(sum), 0), 8);
}

DVT_INLINE void dvt_fold_element(const dvt_folding *job, int64_t at, int size)
{
    const int wide = dvt_total_type(job->type, job->op);
    dvt_bits total = {0, 0};

    DVT_KEEP_LOOP
    for (int part = 0; part < job->part_count; part++) {
        const dvt_bits x = dvt_load(job->parts[part] + at, size);
        const dvt_bits term = dvt_number_term(x, x, job->type, job->op, false);

        total = part == 0 ? term : dvt_combine(total, term, job->op, wide);
    }
    dvt_store(job->dst + at, dvt_convert(total, job->type, wide), size);
}

DVT_INLINE void dvt_fold_thread(const dvt_folding *job, int64_t thread, int64_t threads)
{
    const int size = dvt_number_size(job->type);
    const int64_t bytes = job->count * size;

    for (int64_t first = 16 * thread; first < bytes; first += 16 * threads) {
        const bool reals = job->wide && job->op == DAVIT_OP_SUM && !dvt_is_integer(job->type) &&
                           first + 16 <= bytes;

        if (reals && dvt_is_single(job->type)) {
            dvt_fold_reals(job, first, 4);
        } else if (reals) {
            dvt_fold_reals(job, first, 2);
        } else if (job->op == DAVIT_OP_SUM && job->type == DAVIT_TYPE_DOUBLE) {
            for (int64_t at = first; at < first + 16 && at < bytes; at += 8)
                dvt_fold_double(job, at);
        } else {
            DVT_KEEP_LOOP
            for (int64_t at = first; at < first + 16 && at < bytes; at += size)
                dvt_fold_element(job, at, size);
        }
    }
}

#endif
