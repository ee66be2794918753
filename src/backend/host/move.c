/* Moves on the CPU. Two axes make a plane, which a loop made for its elements does in one go. */
#include "backend/host/move_access.h"

typedef struct plane {
    const dvt_move *move;
    int64_t cell; /* of a raw move: the bytes that are contiguous on both sides */
    dvt_axis inner, outer;
} plane;

typedef void plane_loop(char *dst, const char *src, const plane *shape);

/* Processors do not prefetch across pages, so rows with longer strides ask ahead themselves. */
enum { FAR_BYTES = 512, AHEAD = 32, INTO_SECOND_CACHE = 2 };

DVT_INLINE void copy_row(char *dst, const char *src, dvt_axis row, size_t cell)
{
    int64_t i = 0;

    if (row.dst >= FAR_BYTES || dvt_magnitude(row.src) >= FAR_BYTES)
        for (; i < row.extent - AHEAD; i++) {
            __builtin_prefetch(src + (i + AHEAD) * row.src, 0, INTO_SECOND_CACHE);
            __builtin_prefetch(dst + (i + AHEAD) * row.dst, 1, INTO_SECOND_CACHE);
            memcpy(dst + i * row.dst, src + i * row.src, cell);
        }
    for (; i < row.extent; i++)
        memcpy(dst + i * row.dst, src + i * row.src, cell);
}

/* The axes are copied out first, because a store through char could change them. */
#define COPY_LOOP(name, bytes)                                                      \
    static void name(char *dst, const char *src, const plane *shape)                \
    {                                                                               \
        const plane p = *shape;                                                     \
        for (int64_t j = 0; j < p.outer.extent; j++)                                \
            copy_row(dst + j * p.outer.dst, src + j * p.outer.src, p.inner, bytes); \
    }
COPY_LOOP(copy_1, 1)
COPY_LOOP(copy_2, 2)
COPY_LOOP(copy_4, 4)
COPY_LOOP(copy_8, 8)
COPY_LOOP(copy_16, 16)
COPY_LOOP(copy_24, 24)
COPY_LOOP(copy_32, 32)
COPY_LOOP(copy_any, (size_t)p.cell)

/* Contiguous rows of one value each: the start of one is set by doubling, and then copied while it
 * is in cache. */
static void fill_rows(char *dst, const char *src, const plane *shape)
{
    const int64_t bytes = shape->inner.extent * shape->cell;

    for (int64_t j = 0; j < shape->outer.extent; j++) {
        char *row = dst + j * shape->outer.dst;
        int64_t ready = shape->cell;

        memcpy(row, src + j * shape->outer.src, (size_t)ready);
        for (int64_t done = ready; done < bytes;) {
            const int64_t more = dvt_least(ready, bytes - done);

            memcpy(row + done, row, (size_t)more);
            done += more;
            if (ready < 8192)
                ready = done;
        }
    }
}

static plane_loop *raw_loop(const plane *shape)
{
    if (shape->inner.src == 0 && shape->inner.dst == shape->cell && shape->inner.extent >= 64)
        return fill_rows;
    switch (shape->cell) {
    case 1:
        return copy_1;
    case 2:
        return copy_2;
    case 4:
        return copy_4;
    case 8:
        return copy_8;
    case 16:
        return copy_16;
    case 24:
        return copy_24;
    case 32:
        return copy_32;
    default:
        return copy_any;
    }
}

DVT_INLINE void convert_row(char *dst, const char *src, dvt_axis row, int to, int from,
                            double factor)
{
    const size_t dst_size = (size_t)dvt_number_size(to);
    const size_t src_size = (size_t)dvt_number_size(from);

    for (int64_t i = 0; i < row.extent; i++) {
        const dvt_bits x = dvt_host_load(src + i * row.src, src_size);
        dvt_host_store(dst + i * row.dst, dvt_convert_scaled(x, to, from, factor), dst_size);
    }
}

#define CONVERT_LOOP(name, to, from, factor)                                                      \
    static void name(char *dst, const char *src, const plane *shape)                              \
    {                                                                                             \
        const plane p = *shape;                                                                   \
        for (int64_t j = 0; j < p.outer.extent; j++)                                              \
            convert_row(dst + j * p.outer.dst, src + j * p.outer.src, p.inner, to, from, factor); \
    }
CONVERT_LOOP(scale_doubles, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_DOUBLE, p.move->factor)
CONVERT_LOOP(convert_any, p.move->dst_type, p.move->src_type, p.move->factor)

/* These processors' own casts treat NaNs as dvt_narrow() and dvt_widen() do. Contiguous rows go in
 * groups of a fixed size, which compilers vectorise at -O2. */
#if defined(__x86_64__) || defined(__aarch64__)
#define CAST_LOOP(name, to_type, from_type, to, from)                                              \
    static void name(char *dst, const char *src, const plane *shape)                               \
    {                                                                                              \
        const plane p = *shape;                                                                    \
        const bool dense = p.inner.dst == sizeof(to_type) && p.inner.src == sizeof(from_type);     \
        for (int64_t j = 0; j < p.outer.extent; j++) {                                             \
            char *out = dst + j * p.outer.dst;                                                     \
            const char *in = src + j * p.outer.src;                                                \
            dvt_axis rest = p.inner;                                                               \
            for (; dense && rest.extent >= 4; rest.extent -= 4) {                                  \
                from_type x[4];                                                                    \
                memcpy(x, in, sizeof x);                                                           \
                const to_type y[4] = {(to_type)x[0], (to_type)x[1], (to_type)x[2], (to_type)x[3]}; \
                memcpy(out, y, sizeof y);                                                          \
                in += sizeof x;                                                                    \
                out += sizeof y;                                                                   \
            }                                                                                      \
            convert_row(out, in, rest, to, from, 1);                                               \
        }                                                                                          \
    }
#else
#define CAST_LOOP(name, to_type, from_type, to, from) CONVERT_LOOP(name, to, from, 1)
#endif
CAST_LOOP(narrow, float, double, DAVIT_TYPE_FLOAT, DAVIT_TYPE_DOUBLE)
CAST_LOOP(widen, double, float, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT)

DVT_INLINE void add_row(char *dst, const char *src, dvt_axis row, int to, int from, double factor)
{
    const size_t size = (size_t)dvt_number_size(to);

    for (int64_t i = 0; i < row.extent; i++) {
        const dvt_bits x = dvt_host_load(src + i * row.src, (size_t)dvt_number_size(from));
        const dvt_bits sum = dvt_update(dvt_host_load(dst + i * row.dst, size),
                                        dvt_convert_scaled(x, to, from, factor), DAVIT_OP_SUM, to);
        dvt_host_store(dst + i * row.dst, sum, size);
    }
}

static void add_any(char *dst, const char *src, const plane *shape)
{
    const plane p = *shape;
    const dvt_move move = *p.move;
    const bool doubles = move.dst_type == DAVIT_TYPE_DOUBLE && move.src_type == DAVIT_TYPE_DOUBLE;

    for (int64_t j = 0; j < p.outer.extent; j++) {
        char *out = dst + j * p.outer.dst;
        const char *in = src + j * p.outer.src;

        if (doubles)
            add_row(out, in, p.inner, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_DOUBLE, move.factor);
        else
            add_row(out, in, p.inner, move.dst_type, move.src_type, move.factor);
    }
}

static plane_loop *converting_loop(const dvt_move *move)
{
    const davit_type to = move->dst_type;
    const davit_type from = move->src_type;

    if (move->adds)
        return add_any;
    if (to == DAVIT_TYPE_DOUBLE && from == DAVIT_TYPE_DOUBLE)
        return scale_doubles;
    if (move->factor == 1 && to == DAVIT_TYPE_FLOAT && from == DAVIT_TYPE_DOUBLE)
        return narrow;
    if (move->factor == 1 && to == DAVIT_TYPE_DOUBLE && from == DAVIT_TYPE_FLOAT)
        return widen;
    return convert_any;
}

/* A transpose goes in strips so narrow that their source lines stay in cache until they are used
 * up, even where a stride of a power of two puts them all in one set. */
static void transpose(char *dst, const char *src, const plane *shape, plane_loop *loop)
{
    const int64_t width = shape->inner.dst >= 8 ? 8 : 16;
    const int64_t height = 128;
    plane strip = *shape;

    for (int64_t j = 0; j < shape->outer.extent; j += height)
        for (int64_t i = 0; i < shape->inner.extent; i += width) {
            strip.inner.extent = dvt_least(width, shape->inner.extent - i);
            strip.outer.extent = dvt_least(height, shape->outer.extent - j);
            loop(dst + i * strip.inner.dst + j * strip.outer.dst,
                 src + i * strip.inner.src + j * strip.outer.src, &strip);
        }
}

static void move_planes(const dvt_move *move)
{
    const char *src = move->src ? move->src : (const char *)&move->value;
    plane shape = {.move = move, .cell = move->dst_size};
    dvt_move rest = *move;

    if (dvt_move_is_raw(move) && rest.axis[0].dst == shape.cell && rest.axis[0].src == shape.cell) {
        shape.cell *= rest.axis[0].extent;
        memmove(rest.axis, rest.axis + 1, (size_t)--rest.rank * sizeof *rest.axis);
    }
    while (rest.rank < 2)
        rest.axis[rest.rank++] = (dvt_axis){1, 0, 0};

    const int source_axis = shape.cell < 64 ? dvt_move_source_axis(&rest) : 0;

    if (source_axis > 1)
        dvt_move_promote(&rest, source_axis, 1);
    shape.inner = rest.axis[0];
    shape.outer = rest.axis[1];

    plane_loop *loop = dvt_move_is_raw(move) ? raw_loop(&shape) : converting_loop(move);
    dvt_walk walk = {0};

    do {
        if (source_axis > 0)
            transpose(move->dst + walk.dst, src + walk.src, &shape, loop);
        else
            loop(move->dst + walk.dst, src + walk.src, &shape);
    } while (dvt_walk_next(&walk, &rest, 2));
}

void dvt_host_move(const dvt_move *move)
{
    if (dvt_move_is_contiguous(move))
        memcpy(move->dst, move->src, (size_t)(move->axis[0].extent * move->dst_size));
    else
        move_planes(move);
}

static size_t measure(const dvt_move *moves, size_t count)
{
    return count * sizeof *moves;
}

static davit_status run(const dvt_move *moves, size_t count, dvt_queue queue)
{
    (void)queue;
    for (size_t k = 0; k < count; k++)
        dvt_host_move(&moves[k]);
    return DAVIT_SUCCESS;
}

static davit_status run_index(const dvt_indexing *indexing, dvt_queue queue)
{
    (void)queue;
    dvt_host_index(indexing);
    return DAVIT_SUCCESS;
}

static davit_status run_reduce(const dvt_reduction *reduction, dvt_queue queue)
{
    (void)queue;
    dvt_host_reduce(reduction);
    return DAVIT_SUCCESS;
}

static davit_status run_fold(const dvt_folding *folding, dvt_queue queue)
{
    (void)queue;
    dvt_host_fold(folding);
    return DAVIT_SUCCESS;
}

static davit_status run_merge(const dvt_merging *merging, dvt_queue queue)
{
    (void)queue;
    dvt_host_merge(merging);
    return DAVIT_SUCCESS;
}

static davit_status run_migrate(const dvt_migrating *migrating, dvt_queue queue)
{
    (void)queue;
    dvt_host_migrate(migrating);
    return DAVIT_SUCCESS;
}

const dvt_move_ops dvt_host_move_ops = {
    .measure = measure,
    .run = run,
    .direct_bytes = SIZE_MAX,
    .index = run_index,
    .reduce = run_reduce,
    .fold = run_fold,
    .merge = run_merge,
    .migrate = run_migrate,
};
