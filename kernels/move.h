/* One thread's part in a table of moves. Functions that take a size are called with constants, so
 * that each call becomes straight code with its values in registers. */
#ifndef DVT_KERNELS_MOVE_H
#define DVT_KERNELS_MOVE_H

#include "kernels/move_access.h"

#define DVT_FOR_SIZE(size, call) \
    do {                         \
        if ((size) == 16)        \
            call(16);            \
        else if ((size) == 8)    \
            call(8);             \
        else if ((size) == 4)    \
            call(4);             \
        else if ((size) == 2)    \
            call(2);             \
        else                     \
            call(1);             \
    } while (0)

/* The job that owns a block. `*block` becomes its number within that job. */
DVT_INLINE const dvt_job *dvt_job_find(uint32_t *block, const uint64_t *words, uint32_t count)
{
    const dvt_entry *entries = (const dvt_entry *)words;
    uint32_t low = 0;
    uint32_t high = count - 1;
    uint32_t start = 0;

    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        const uint32_t end = entries[middle].end;

        if (*block < end) {
            high = middle;
        } else {
            low = middle + 1;
            start = end;
        }
    }
    *block -= start;
    return (const dvt_job *)(words + entries[low].word);
}

DVT_INLINE const dvt_job_axis *dvt_job_axes(const dvt_job *job)
{
    return (const dvt_job_axis *)(job + 1);
}

/* The bits of a factor of -1, with no arithmetic. */
DVT_INLINE uint64_t dvt_negate(uint64_t real, int size)
{
    if (size == 8)
        return dvt_is_nan(real) ? DVT_QUIET_NAN : real ^ DVT_SIGN_BIT;
    return (uint32_t)real << 1 > 0xff000000U ? 0x7fc00000U : real ^ 0x80000000U;
}

DVT_INLINE void dvt_items_move(const dvt_job *job, const dvt_items *items, int kind, int dst_size,
                               int src_size)
{
    char *dst = job->dst;
    const char *src = job->src;
    dvt_bits x[DVT_ITEMS];

    DVT_EXPECT_GLOBAL(dst);
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        x[k] = kind == DVT_JOB_FILL ? job->value : dvt_bits_of(0, 0);
        if (kind != DVT_JOB_FILL && dvt_item_exists(items, k)) {
            DVT_EXPECT_GLOBAL(src);
            x[k] = dvt_load(src + items->src[k], src_size);
        }
    }
    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        if (kind == DVT_JOB_NEGATE)
            x[k].lo = dvt_negate(x[k].lo, dst_size);
        if (kind == DVT_JOB_NARROW)
            x[k] = dvt_convert(x[k], DAVIT_TYPE_COMPLEX_FLOAT, DAVIT_TYPE_COMPLEX_DOUBLE);
        if (kind == DVT_JOB_WIDEN)
            x[k] = dvt_convert(x[k], DAVIT_TYPE_COMPLEX_DOUBLE, DAVIT_TYPE_COMPLEX_FLOAT);
        if (dvt_item_exists(items, k))
            dvt_store(dst + items->dst[k], x[k], dst_size);
    }
}

DVT_INLINE void dvt_move_plain(const dvt_job *job, const dvt_items *items)
{
    const int size = job->dst_size;

#define DVT_COPY_UNITS(n) dvt_items_move(job, items, DVT_JOB_COPY, n, n)
    if (job->kind == DVT_JOB_COPY)
        DVT_FOR_SIZE(size, DVT_COPY_UNITS);
    else if (job->kind == DVT_JOB_FILL)
        dvt_items_move(job, items, DVT_JOB_FILL, size, 0);
    else if (job->kind == DVT_JOB_NEGATE && size == 8)
        dvt_items_move(job, items, DVT_JOB_NEGATE, 8, 8);
    else if (job->kind == DVT_JOB_NEGATE)
        dvt_items_move(job, items, DVT_JOB_NEGATE, 4, 4);
    else if (job->kind == DVT_JOB_NARROW && size == 8)
        dvt_items_move(job, items, DVT_JOB_NARROW, 8, 16);
    else if (job->kind == DVT_JOB_NARROW)
        dvt_items_move(job, items, DVT_JOB_NARROW, 4, 8);
    else if (size == 16)
        dvt_items_move(job, items, DVT_JOB_WIDEN, 16, 8);
    else
        dvt_items_move(job, items, DVT_JOB_WIDEN, 8, 4);
#undef DVT_COPY_UNITS
}

DVT_INLINE void dvt_store_converted(char *address, dvt_bits x, const dvt_job *job, bool adds)
{
    x = dvt_convert_scaled(x, job->dst_type, job->src_type, dvt_as_double(job->value.lo));
    if (adds)
        x = dvt_update(dvt_load_grains(address, job->dst_size, job->dst_grain), x, DAVIT_OP_SUM,
                       job->dst_type);
    dvt_store_grains(address, x, job->dst_size, job->dst_grain);
}

/* Any pair of types. Items shift down after each, so one copy of the converter serves them all. */
DVT_INLINE void dvt_move_converting(const dvt_job *job, dvt_items *items)
{
    dvt_bits x[DVT_ITEMS];

    DVT_UNROLL
    for (int k = 0; k < DVT_ITEMS; k++) {
        x[k] = dvt_bits_of(0, 0);
        if (dvt_item_exists(items, k))
            x[k] = dvt_load_grains(job->src + items->src[k], job->src_size, job->src_grain);
    }
    DVT_KEEP_LOOP
    for (int done = 0; done < DVT_ITEMS && dvt_item_exists(items, done); done++) {
        dvt_store_converted(job->dst + items->dst[0], x[0], job, job->kind == DVT_JOB_ADD);
        DVT_UNROLL
        for (int k = 1; k < DVT_ITEMS; k++) {
            x[k - 1] = x[k];
            items->dst[k - 1] = items->dst[k];
        }
    }
}

DVT_INLINE void dvt_move_items(const dvt_job *job, uint32_t block, uint32_t thread)
{
    dvt_items items;

    dvt_items_find(&items, job, dvt_job_axes(job), block, thread);
    if (job->kind < DVT_JOB_CONVERT)
        dvt_move_plain(job, &items);
    else
        dvt_move_converting(job, &items);
}

/* Transposes. A block reads its tile along axis 1, where the source is dense, and after a barrier
 * writes it along axis 0, where the destination is. */

typedef struct dvt_tile {
    char *dst;
    const char *src;
    uint32_t left[2]; /* elements from its corner to the array's edge, on each axis */
} dvt_tile;

DVT_INLINE dvt_tile dvt_tile_find(const dvt_job *job, uint32_t block)
{
    const dvt_job_axis *axes = dvt_job_axes(job);
    dvt_tile tile = {job->dst, job->src, {0, 0}};

    DVT_KEEP_LOOP
    for (int a = 0; a < job->rank; a++) {
        const dvt_job_axis axis = axes[a];
        const uint32_t position =
            dvt_peel(&block, &axis) * (a < 2 ? DVT_TILE_SIDE(job->src_size) : 1);

        tile.dst += position * axis.dst;
        tile.src += position * axis.src;
        tile.left[0] = a == 0 ? axis.length - position : tile.left[0];
        tile.left[1] = a == 1 ? axis.length - position : tile.left[1];
    }
    return tile;
}

enum { DVT_TILE_ITEMS = DVT_TILE_SIDE(1) * DVT_TILE_SIDE(1) / DVT_THREADS };

DVT_INLINE void dvt_tile_read_units(const dvt_job *job, const dvt_tile *tile, char *shared,
                                    uint32_t thread, int size)
{
    const uint32_t side = DVT_TILE_SIDE(size);
    const uint32_t step = DVT_THREADS / side;
    const uint32_t a = thread / side;
    const uint32_t b = thread % side;
    const int64_t stride = dvt_job_axes(job)[0].src;
    const char *src = tile->src;
    int64_t offset = a * stride + b * dvt_job_axes(job)[1].src;
    dvt_bits x[DVT_TILE_ITEMS];

    if (b >= tile->left[1])
        return;
    DVT_EXPECT_GLOBAL(src);
    DVT_UNROLL
    for (uint32_t k = 0; k < DVT_TILE_ITEMS; k++, offset += step * stride)
        x[k] = k * step < side && a + k * step < tile->left[0] ? dvt_load(src + offset, size)
                                                               : dvt_bits_of(0, 0);
    DVT_UNROLL
    for (uint32_t k = 0; k < DVT_TILE_ITEMS; k++)
        if (k * step < side)
            dvt_store(shared + ((a + k * step) * (side + 1) + b) * size, x[k], size);
}

DVT_INLINE void dvt_tile_write_units(const dvt_job *job, const dvt_tile *tile, const char *shared,
                                     uint32_t thread, int size, bool converting)
{
    const uint32_t side = DVT_TILE_SIDE(size);
    const uint32_t step = DVT_THREADS / side;
    const uint32_t a = thread % side;
    const uint32_t end = tile->left[1] < side ? tile->left[1] : side;
    const int64_t stride = dvt_job_axes(job)[1].dst;
    char *dst = tile->dst;
    uint32_t b = thread / side;
    int64_t offset = a * dvt_job_axes(job)[0].dst + b * stride;

    if (a >= tile->left[0])
        return;
    DVT_EXPECT_GLOBAL(dst);
    shared += a * (side + 1) * size;
    if (converting) {
        DVT_KEEP_LOOP
        for (; b < end; b += step, offset += step * stride)
            dvt_store_converted(dst + offset, dvt_load(shared + b * size, size), job, false);
        return;
    }
    DVT_UNROLL
    for (uint32_t k = 0; k < DVT_TILE_ITEMS; k++, b += step, offset += step * stride)
        if (k * step < side && b < end)
            dvt_store(dst + offset, dvt_load(shared + b * size, size), size);
}

DVT_INLINE void dvt_tile_read(const dvt_job *job, const dvt_tile *tile, char *shared,
                              uint32_t thread)
{
#define DVT_READ_UNITS(n) dvt_tile_read_units(job, tile, shared, thread, n)
    DVT_FOR_SIZE(job->src_size, DVT_READ_UNITS);
#undef DVT_READ_UNITS
}

DVT_INLINE void dvt_tile_write(const dvt_job *job, const dvt_tile *tile, const char *shared,
                               uint32_t thread)
{
#define DVT_WRITE_UNITS(n) dvt_tile_write_units(job, tile, shared, thread, n, false)
    if (job->dst_type == DAVIT_TYPE_OPAQUE)
        DVT_FOR_SIZE(job->src_size, DVT_WRITE_UNITS);
    else
        dvt_tile_write_units(job, tile, shared, thread, job->src_size, true);
#undef DVT_WRITE_UNITS
}

#endif
