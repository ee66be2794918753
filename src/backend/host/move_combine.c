/* Gathers, scatters and reductions on the CPU. The common cases get loops of their own, by inlining
 * the general one with constants. */
#include "backend/host/move_access.h"

DVT_INLINE void index_all(const dvt_indexing *indexing, int op, int type, size_t size)
{
    const dvt_indexing job = *indexing;
    const size_t index_size = (size_t)dvt_integer_size(job.index_type);

    for (int64_t k = 0; k < job.count; k++) {
        const int64_t position =
            dvt_position(&job, dvt_host_load(job.index + k * job.index_stride, index_size).lo);

        if (position < 0)
            continue;

        char *element = job.array + position * job.array_stride;
        char *entry = job.list + k * job.list_stride;
        char *dst = job.scatter ? element : entry;
        const char *src = job.scatter ? entry : element;

        if (op == DAVIT_OP_REPLACE)
            memcpy(dst, src, size);
        else
            dvt_host_store(dst,
                           dvt_update(dvt_host_load(dst, size), dvt_host_load(src, size), op, type),
                           size);
    }
}

void dvt_host_index(const dvt_indexing *indexing)
{
    if (indexing->op == DAVIT_OP_REPLACE && indexing->size == 8)
        index_all(indexing, DAVIT_OP_REPLACE, DAVIT_TYPE_OPAQUE, 8);
    else if (indexing->op == DAVIT_OP_SUM && indexing->type == DAVIT_TYPE_DOUBLE)
        index_all(indexing, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE, 8);
    else
        index_all(indexing, indexing->op, indexing->type, (size_t)indexing->size);
}

/* Terms are combined in groups first, which keeps the rounding error of a long sum small. */
enum { GROUP = 1024 };

DVT_INLINE dvt_bits reduce_all(const dvt_move *terms, int op, int type, bool dot)
{
    const size_t size = (size_t)dvt_number_size(type);
    const int wide = dvt_total_type(type, op);
    const bool real_sum = op == DAVIT_OP_SUM && wide == DAVIT_TYPE_DOUBLE;
    const dvt_axis row = terms->axis[0];
    dvt_bits total = dvt_neutral(type, op);
    dvt_walk walk = {0};

    do {
        for (int64_t first = 0; first < row.extent; first += GROUP) {
            const int64_t end = dvt_least(first + GROUP, row.extent);
            dvt_bits group = dvt_neutral(type, op);
            double sum = 0; /* stays in a floating-point register, as bits would not */

            for (int64_t i = first; i < end; i++) {
                const dvt_bits x = dvt_host_load(terms->src + walk.src + i * row.src, size);
                const dvt_bits y =
                    dot ? dvt_host_load(terms->dst + walk.dst + i * row.dst, size) : x;

                if (real_sum)
                    sum += dvt_as_double(dvt_number_term(x, y, type, op, dot).lo);
                else
                    group = dvt_combine(group, dvt_number_term(x, y, type, op, dot), op, wide);
            }
            total = dvt_combine(total, real_sum ? dvt_bits_of(dvt_double_bits(sum), 0) : group, op,
                                wide);
        }
    } while (dvt_walk_next(&walk, terms, 1));
    return total;
}

void dvt_host_reduce(const dvt_reduction *reduction)
{
    const dvt_move *terms = &reduction->terms;
    const int op = reduction->op;
    const bool dot = terms->dst != NULL;

    if (reduction->along)
        dvt_host_reduce_along(reduction);
    else if (dvt_record_size(op))
        dvt_host_reduce_to_record(reduction);
    else if (terms->src_type != DAVIT_TYPE_DOUBLE)
        *reduction->scratch = reduce_all(terms, op, terms->src_type, dot);
    else if (dot)
        *reduction->scratch = reduce_all(terms, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE, true);
    else if (op == DAVIT_OP_SUM)
        *reduction->scratch = reduce_all(terms, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE, false);
    else
        *reduction->scratch = reduce_all(terms, op, DAVIT_TYPE_DOUBLE, false);
}

DVT_INLINE void fold_all(const dvt_folding *folding, int op, int type)
{
    const dvt_folding job = *folding;
    const size_t size = (size_t)dvt_number_size(type);
    const int wide = dvt_total_type(type, op);

    for (size_t at = 0; at < (size_t)job.count * size; at += size) {
        dvt_bits x = dvt_host_load(job.parts[0] + at, size);
        dvt_bits total = dvt_number_term(x, x, type, op, false);

        for (int part = 1; part < job.part_count; part++) {
            x = dvt_host_load(job.parts[part] + at, size);
            total = dvt_combine(total, dvt_number_term(x, x, type, op, false), op, wide);
        }
        dvt_host_store(job.dst + at, dvt_convert(total, type, wide), size);
    }
}

void dvt_host_fold(const dvt_folding *folding)
{
    if (dvt_record_size(folding->op))
        dvt_host_fold_records(folding);
    else if (folding->op == DAVIT_OP_SUM && folding->type == DAVIT_TYPE_DOUBLE)
        fold_all(folding, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE);
    else
        fold_all(folding, folding->op, folding->type);
}
