/* How a range is cut into blocks; davit/kernel/loop.h is the other side. A shape depends on nothing
 * but its arguments, so that sums come out the same on every run. */
#include "backend/move.h"
#include "core/module/launch.h"
#include <inttypes.h>

enum {
    GPU_THREADS = 256,
    GPU_ROW = 64, /* threads along the first axis, which leaves some to share a stencil's rows */
    GPU_WALK = 4, /* the most points that a thread takes; twice that in one dimension */
    GPU_BLOCKS = 1024, /* enough to fill the device */
    GPU_PARTS = 256,   /* fewer where each block has results to combine */
    GPU_NARROW = 32,   /* fewer threads side by side than this do not fill a memory transaction */
    CPU_TILE = 8192,   /* the fewest points that are worth waking a thread for */
    CPU_PLANE = 16384, /* a few planes of this many points stay in a core's cache */
    CPU_TILES = 1024,
    MOST_THREADS_Z = 64,
    MOST_BLOCKS_YZ = 65535
};

_Static_assert(sizeof(davit__range) == 96, "davit_kernel.h promises kernels the other 4,000 bytes");

/* Kernels add a block's span to an index without overflow. */
static const int64_t farthest = INT64_C(1) << 61;

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t pieces(int64_t whole, int64_t piece)
{
    if ((piece & (piece - 1)) == 0) /* as on a GPU, mostly */
        return ((whole - 1) >> __builtin_ctzll((uint64_t)piece)) + 1;
    return (whole - 1) / piece + 1;
}

static bool given(const int64_t axes[3])
{
    return axes[0] || axes[1] || axes[2];
}

static davit_status count_points(dvt_shape *shape)
{
    const long long *count = shape->range.count;

    if (count[0] == 0 || count[1] == 0 || count[2] == 0)
        return DAVIT_SUCCESS;
    if (__builtin_mul_overflow(count[0], count[1], &shape->points) ||
        __builtin_mul_overflow(shape->points, count[2], &shape->points) || shape->points > farthest)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "%lld x %lld x %lld points are more than 2^61",
                           count[0], count[1], count[2]);
    return DAVIT_SUCCESS;
}

static davit_status read_range(dvt_shape *shape, const davit_range *range, int rank)
{
    if (range->rank < 1 || range->rank > 3)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the range has rank %d, and not 1, 2 or 3",
                           range->rank);
    if (rank && range->rank != rank)
        return davit__fail(DAVIT_ERROR_SHAPE, "the range has rank %d, but over() has rank %d",
                           range->rank, rank);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t lower = axis < range->rank ? range->lower[axis] : 0;
        const int64_t upper = axis < range->rank ? range->upper[axis] : 0;

        if (upper < lower)
            continue;
        if (lower < -farthest || upper > farthest)
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "the range %" PRId64 ":%" PRId64 " reaches beyond 2^61", lower,
                               upper);
        shape->range.lower[axis] = lower;
        shape->range.count[axis] = upper - lower + 1;
    }
    return count_points(shape);
}

static davit_status read_threads(dvt_shape *shape, const int64_t threads[3], int rank)
{
    int64_t all = 1;

    for (int axis = 0; axis < 3; axis++) {
        const int64_t n = threads[axis] ? threads[axis] : 1;

        all *= n < 0 || n > DAVIT__MAX_THREADS ? DAVIT__MAX_THREADS + 1 : n;
        shape->threads[axis] = (unsigned)n;
        if (axis >= rank && n > 1)
            return davit__fail(DAVIT_ERROR_SHAPE, "the grid has more axes than the %d of the range",
                               rank);
    }
    if (all > DAVIT__MAX_THREADS || threads[2] > MOST_THREADS_Z)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "a block cannot have %" PRId64 " x %" PRId64 " x %" PRId64
                           " threads: the most are 1024 in all, and 64 on the third axis",
                           threads[0], threads[1], threads[2]);
    return DAVIT_SUCCESS;
}

/* Without a range, the grid's threads are the indices. */
static davit_status read_blocks(dvt_shape *shape, const int64_t blocks[3], int rank)
{
    for (int axis = 0; axis < 3 && given(blocks); axis++) {
        if (blocks[axis] < 0 || blocks[axis] > INT32_MAX)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "a grid cannot have %" PRId64 " blocks on an axis", blocks[axis]);
        if (axis >= rank && blocks[axis] > 1)
            return davit__fail(DAVIT_ERROR_SHAPE, "the grid has more axes than the %d of the range",
                               rank);
        shape->range.count[axis] = greatest(blocks[axis], 1) * shape->threads[axis];
    }
    return count_points(shape);
}

/* The least power of two that reaches `count`, up to `most`, which is one. */
static unsigned power_for(int64_t count, unsigned most)
{
    return count >= most ? most : count > 1 ? 2U << (31 - __builtin_clz((unsigned)count - 1)) : 1;
}

static void choose_threads(dvt_shape *shape)
{
    const long long *count = shape->range.count;
    unsigned *threads = shape->threads;

    threads[0] = power_for(count[0], GPU_ROW);
    threads[1] = power_for(count[1], GPU_THREADS / threads[0]);
    threads[0] = power_for(count[0], GPU_THREADS / threads[1]);
    threads[2] = power_for(
        count[2], (unsigned)dvt_least(GPU_THREADS / (threads[0] * threads[1]), MOST_THREADS_Z));
}

/* With several arrays to read, a thread soon has enough loads, and to go further costs a tenth. */
static int64_t longest_walk(const dvt_kernel *kernel)
{
    if (!DAVIT__WALKS(kernel->arrays, kernel->results))
        return 1;
    return kernel->inputs > 1 && !kernel->results ? 2 : GPU_WALK << (kernel->rank == 1);
}

static void cut_for_gpu(dvt_shape *shape, const dvt_kernel *kernel)
{
    const int rank = kernel->rank, last = rank - 1;
    const int64_t most = longest_walk(kernel);
    const int64_t enough = kernel->results ? GPU_PARTS : GPU_BLOCKS;
    int64_t blocks = 1, beside = 1, walk = 1;

    for (int axis = 0; axis < rank; axis++) {
        blocks *= pieces(shape->range.count[axis], shape->threads[axis]);
        beside *= axis < last || rank == 1 ? shape->threads[axis] : 1;
    }
    while (beside >= GPU_NARROW && walk < most && blocks >= 2 * walk * enough)
        walk *= 2;
    shape->span[last] *= walk;
    shape->range.chunk[last] = rank == 1 ? shape->span[last] : walk;
}

static void cut_for_cpu(dvt_shape *shape)
{
    const long long *count = shape->range.count;
    const int64_t tile = greatest(CPU_TILE, shape->points / CPU_TILES);
    const int64_t plane = count[2] > 1 ? dvt_least(tile, CPU_PLANE) : tile;
    int64_t *span = shape->span;

    span[0] = dvt_least(count[0], plane);
    span[1] = dvt_least(count[1], plane / span[0]);
    span[2] = dvt_least(count[2], tile / (span[0] * span[1]));
    for (int axis = 0; axis < 3; axis++)
        shape->range.chunk[axis] = span[axis];
}

/* A plain kernel counts its own threads, and so cannot be cut into several launches. */
static davit_status count_blocks(dvt_shape *shape, bool plain)
{
    shape->most[0] = plain ? INT32_MAX : dvt_least(INT32_MAX, UINT32_MAX / shape->threads[0]);
    shape->most[1] = shape->most[2] = MOST_BLOCKS_YZ;
    for (int axis = 0; axis < 3; axis++) {
        shape->blocks[axis] = pieces(shape->range.count[axis], shape->span[axis]);
        if (plain && shape->blocks[axis] > shape->most[axis])
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "%" PRId64 " blocks on axis %d are more than the %" PRId64
                               " of one grid",
                               shape->blocks[axis], axis, shape->most[axis]);
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_shape_choose(dvt_shape *shape, const davit_grid *grid, const davit_range *range,
                              const dvt_kernel *kernel, bool on_cpu)
{
    const int rank = kernel->rank;
    const bool shaped = grid && given(grid->threads);
    const int axes = rank ? rank : 3;

    *shape = (dvt_shape){
        .threads = {1, 1, 1}, .shared_bytes = grid ? grid->shared_bytes : 0, .given = shaped};
    if (range ? grid && given(grid->blocks) : !shaped)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           range ? "give a range or the grid's blocks, and not both"
                                 : "without a range, the grid must give its threads");
    if (shaped)
        DVT_TRY(read_threads(shape, grid->threads, axes));
    DVT_TRY(range ? read_range(shape, range, rank) : read_blocks(shape, grid->blocks, axes));
    if (shape->points == 0)
        return DAVIT_SUCCESS;
    if (!shaped && !on_cpu)
        choose_threads(shape);
    for (int axis = 0; axis < 3; axis++)
        shape->span[axis] = shape->threads[axis];
    if (rank && on_cpu)
        cut_for_cpu(shape);
    else if (rank)
        cut_for_gpu(shape, kernel);
    return count_blocks(shape, rank == 0);
}

bool dvt_shape_cut(unsigned grid[3], davit__range *part, int64_t at[3], const dvt_shape *shape)
{
    const int64_t done = part->first_part + (int64_t)grid[0] * grid[1] * grid[2];

    *part = shape->range;
    part->first_part = done;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t skipped = at[axis] * shape->span[axis];

        grid[axis] = (unsigned)dvt_least(shape->blocks[axis] - at[axis], shape->most[axis]);
        part->lower[axis] += skipped;
        part->count[axis] -= skipped;
    }
    for (int axis = 0; axis < 3; axis++) {
        at[axis] += grid[axis];
        if (at[axis] < shape->blocks[axis])
            return true;
        at[axis] = 0;
    }
    return false;
}
