/* The part of the table that moves, converts, indexes and reduces strided data.
 *
 * The core has brought each description to its simplest form, and has made sure that the queue's
 * device reaches all of its memory. Descriptions are read before an entry returns.
 */
#ifndef DVT_BACKEND_MOVE_H
#define DVT_BACKEND_MOVE_H

#include "backend/backend.h"
#include "backend/move_merge.h"
#include "backend/move_migrate.h"
#include "backend/move_total.h"

/* One more than a view has, for the units within an element. */
#define DVT_MOVE_RANK (DAVIT_MAX_RANK + 1)

typedef struct dvt_axis {
    int64_t extent;
    int64_t dst, src; /* strides in bytes */
} dvt_axis;

/* dst = src over one shape that is not empty. No element is written twice, and none is both read
 * and written, unless in the same step. Axes come in the order of dst's strides, which are
 * positive.
 *
 * A raw move has DAVIT_TYPE_OPAQUE on both sides, and copies aligned units of 1, 2, 4, 8 or 16
 * bytes. Any other converts numbers, which may have any alignment, and may add them to dst. */
typedef struct dvt_move {
    char *dst;
    const char *src; /* NULL in a raw move whose every unit is `value` */
    davit_type dst_type, src_type;
    int64_t dst_size, src_size;
    double factor; /* 1 for none */
    dvt_bits value;
    bool adds;
    int rank; /* at least 1 */
    dvt_axis axis[DVT_MOVE_RANK];
} dvt_move;

/* Moves in the back end's own encoding, for a table that stays in device memory. */
typedef struct dvt_program {
    const void *table;    /* the core sets this, once it has put the table on the device */
    const uint32_t *skip; /* NULL, or a word there that says to do nothing unless it is 0 */
    size_t bytes;
    size_t entries;
    uint64_t blocks;
    size_t shared_bytes;
    bool plain;
    bool brief; /* it takes microseconds */
} dvt_program;

#define DVT_REDUCE_PARTS 1024
#define DVT_REDUCE_BYTES (DVT_REDUCE_PARTS * sizeof(dvt_bits) + sizeof(davit_location))

/* Combines the numbers on the src side of `terms`, in an order that only its axes decide. For a dot
 * product, the dst side holds the second factors; it is NULL otherwise. For a location, the axes
 * are in element order. An op that gives a record also takes one line of them, aligned to 8 bytes.
 *
 * With `along`, only the last of at least two axes is combined, first to last. The totals go to the
 * dst side, which is aligned, has dvt_total_type() and does not advance on that axis. There is no
 * scratch then, and only then may the op be logical. */
typedef struct dvt_reduction {
    dvt_move terms;
    davit_op op;
    bool along;
    dvt_frame frame; /* of a location */
    dvt_bits
        *scratch; /* DVT_REDUCE_BYTES; its start gets a number of dvt_total_type(), or a record */
} dvt_reduction;

typedef struct dvt_move_ops {
    /* The bytes of the table that encodes these moves. */
    size_t (*measure)(const dvt_move *moves, size_t count);
    /* Queues moves, in no order among themselves, whose table has at most `direct_bytes`. */
    davit_status (*run)(const dvt_move *moves, size_t count, dvt_queue queue);
    size_t direct_bytes;
    /* Writes the table to host memory, and queues it from device memory. A synchronous back end
     * needs neither. */
    void (*encode)(dvt_program *program, void *table, const dvt_move *moves, size_t count);
    davit_status (*run_encoded)(const dvt_program *program, dvt_queue queue);
    /* Both NULL, or they run one move or a table that writes to memory of the queue's device. They
     * return once later work on that device is sure to see the writes, which may be before a wait
     * for the queue would return. After a failure nothing runs any more. */
    davit_status (*complete)(const dvt_move *move, dvt_queue queue);
    davit_status (*complete_encoded)(const dvt_program *program, dvt_queue queue);
    davit_status (*index)(const dvt_indexing *indexing, dvt_queue queue);
    davit_status (*reduce)(const dvt_reduction *reduction, dvt_queue queue);
    davit_status (*fold)(const dvt_folding *folding, dvt_queue queue);
    davit_status (*merge)(const dvt_merging *merging, dvt_queue queue);
    davit_status (*migrate)(const dvt_migrating *migrating, dvt_queue queue);
} dvt_move_ops;

extern const dvt_move_ops dvt_host_move_ops;
extern const dvt_move_ops dvt_check_move_ops;
extern const dvt_move_ops dvt_gpu_move_ops;

/* The same work on the calling thread. The core uses these for host memory on every back end. */
void dvt_host_move(const dvt_move *move);
void dvt_host_index(const dvt_indexing *indexing);
void dvt_host_reduce(const dvt_reduction *reduction);
void dvt_host_fold(const dvt_folding *folding);
void dvt_host_merge(const dvt_merging *merging);
void dvt_host_migrate(const dvt_migrating *migrating);

/* Parts of those. */
void dvt_host_reduce_along(const dvt_reduction *reduction);
void dvt_host_reduce_to_record(const dvt_reduction *reduction);
void dvt_host_fold_records(const dvt_folding *folding);

/* Helpers for both sides of the table; inline, since a plugin links none of the core. */

static inline int64_t dvt_magnitude(int64_t stride)
{
    return stride < 0 ? -stride : stride;
}

static inline int64_t dvt_least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline bool dvt_move_is_raw(const dvt_move *move)
{
    return move->dst_type == DAVIT_TYPE_OPAQUE;
}

static inline bool dvt_move_is_contiguous(const dvt_move *move)
{
    return dvt_move_is_raw(move) && move->src && move->rank == 1 &&
           move->axis[0].dst == move->dst_size && move->axis[0].src == move->src_size;
}

static inline int64_t dvt_move_count(const dvt_move *move)
{
    int64_t count = 1;

    for (int k = 0; k < move->rank; k++)
        count *= move->axis[k].extent;
    return count;
}

/* The axis along which the source is densest. */
static inline int dvt_move_source_axis(const dvt_move *move)
{
    int best = 0;

    for (int k = 1; k < move->rank; k++)
        if (move->axis[k].src != 0 &&
            dvt_magnitude(move->axis[k].src) < dvt_magnitude(move->axis[best].src))
            best = k;
    return best;
}

/* Brings axis `from` forward to position `to`. */
static inline void dvt_move_promote(dvt_move *move, int from, int to)
{
    const dvt_axis axis = move->axis[from];

    for (int k = from; k > to; k--)
        move->axis[k] = move->axis[k - 1];
    move->axis[to] = axis;
}

/* Counts through the axes from `first` on. It starts zeroed. */
typedef struct dvt_walk {
    int64_t dst, src; /* offsets in bytes */
    int64_t at[DVT_MOVE_RANK];
} dvt_walk;

static inline bool dvt_walk_next(dvt_walk *walk, const dvt_move *move, int first)
{
    for (int k = first; k < move->rank; k++) {
        const dvt_axis *axis = &move->axis[k];

        if (++walk->at[k] < axis->extent) {
            walk->dst += axis->dst;
            walk->src += axis->src;
            return true;
        }
        walk->at[k] = 0;
        walk->dst -= (axis->extent - 1) * axis->dst;
        walk->src -= (axis->extent - 1) * axis->src;
    }
    return false;
}

/* A division of a move into pieces: whole axes below `axis`, and `step` indices of that one. */
typedef struct dvt_cut {
    int axis;
    int64_t step;
    int64_t most; /* elements in a piece */
    int64_t pieces;
} dvt_cut;

static inline dvt_cut dvt_move_cut(const dvt_move *move, int64_t limit)
{
    int64_t inner = 1;
    int k = 0;

    while (k < move->rank - 1 && inner * move->axis[k].extent <= limit)
        inner *= move->axis[k++].extent;

    const int64_t extent = move->axis[k].extent;
    dvt_cut cut = {k, extent, inner * extent, 1};

    if (cut.most > limit) {
        cut.step = limit > inner ? limit / inner : 1;
        if (cut.step > 64)
            cut.step -= cut.step % 64; /* so that pieces stay aligned */
        cut.most = inner * cut.step;
        cut.pieces = (extent - 1) / cut.step + 1;
    }
    while (++k < move->rank)
        cut.pieces *= move->axis[k].extent;
    return cut;
}

static inline void dvt_move_piece(dvt_move *piece, const dvt_move *move, const dvt_cut *cut,
                                  int64_t number)
{
    *piece = *move;
    piece->rank = cut->axis + 1;
    for (int k = cut->axis; k < move->rank && cut->pieces > 1; k++) {
        const dvt_axis *axis = &move->axis[k];
        const int64_t step = k == cut->axis ? cut->step : 1;
        const int64_t steps = axis->extent > step ? (axis->extent - 1) / step + 1 : 1;
        const int64_t first = number % steps * step;

        number /= steps;
        piece->axis[k].extent = dvt_least(step, axis->extent - first);
        if (piece->dst)
            piece->dst += first * axis->dst;
        if (piece->src)
            piece->src += first * axis->src;
    }
}

#endif
