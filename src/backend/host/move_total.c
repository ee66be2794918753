/* Exact sums, locations and reductions along an axis on the CPU. */
#include "backend/host/move_access.h"
#include "backend/host/move_record.h"

DVT_INLINE void total_of_numbers(const dvt_reduction *reduction, int op, int type)
{
    const dvt_move *terms = &reduction->terms;
    const dvt_axis row = terms->axis[0];
    davit__window window = {0, 0, 0};
    dvt_bits best = dvt_no_candidate(op);
    dvt_total total = {.sum = {0}};
    uint64_t position = 0;
    dvt_walk walk = {0};

    do {
        for (int64_t i = 0; i < row.extent; i++) {
            const dvt_bits x =
                dvt_host_load(terms->src + walk.src + i * row.src, (size_t)dvt_number_size(type));
            const uint64_t real = dvt_convert(x, DAVIT_TYPE_DOUBLE, type).lo;

            if (op == DAVIT_OP_EXACT_SUM)
                davit__window_add(&window, total.sum.state, real);
            else
                best = dvt_better_candidate(best, dvt_bits_of(real, position++), op);
        }
    } while (dvt_walk_next(&walk, terms, 1));
    if (op == DAVIT_OP_EXACT_SUM)
        davit__window_spill(&window, total.sum.state);
    else
        dvt_location_make(&total.location, best, &reduction->frame);
    dvt_total_store(reduction->scratch, &total, op);
}

void dvt_host_reduce_to_record(const dvt_reduction *reduction)
{
    const dvt_move *terms = &reduction->terms;
    const int op = reduction->op;

    if (terms->src_type == DAVIT_TYPE_OPAQUE) {
        dvt_total total;

        dvt_total_start(&total, op);
        for (int64_t k = 0; k < terms->axis[0].extent; k++)
            dvt_total_add(&total, terms->src + k * terms->axis[0].src, op);
        dvt_total_store(reduction->scratch, &total, op);
    } else if (terms->src_type != DAVIT_TYPE_DOUBLE) {
        total_of_numbers(reduction, op, terms->src_type);
    } else if (op == DAVIT_OP_EXACT_SUM) {
        total_of_numbers(reduction, DAVIT_OP_EXACT_SUM, DAVIT_TYPE_DOUBLE);
    } else {
        total_of_numbers(reduction, op, DAVIT_TYPE_DOUBLE);
    }
}

void dvt_host_fold_records(const dvt_folding *folding)
{
    const int64_t size = dvt_record_size(folding->op);

    for (int64_t at = 0; at < folding->count * size; at += size) {
        dvt_total total;

        dvt_total_start(&total, folding->op);
        for (int part = 0; part < folding->part_count; part++)
            dvt_total_add(&total, folding->parts[part] + at, folding->op);
        dvt_total_store(folding->dst + at, &total, folding->op);
    }
}

/* Neighbouring lines advance together, so that each load of the cache serves them all. */
enum { LINES = 16 };

DVT_INLINE void total_lines(const dvt_move *terms, int op, int type)
{
    const size_t size = (size_t)dvt_number_size(type);
    const dvt_axis row = terms->axis[0];
    const dvt_axis line = terms->axis[terms->rank - 1];
    dvt_move starts = *terms;
    dvt_walk walk = {0};

    starts.rank--;
    do {
        for (int64_t first = 0; first < row.extent; first += LINES) {
            const char *src = terms->src + walk.src + first * row.src;
            const int64_t count = dvt_least(LINES, row.extent - first);
            dvt_bits totals[LINES] = {{0, 0}};

            for (int64_t k = 0; k < line.extent; k++)
                for (int64_t i = 0; i < count; i++)
                    totals[i] = dvt_line_add(totals[i],
                                             dvt_host_load(src + k * line.src + i * row.src, size),
                                             k == 0, type, op);
            for (int64_t i = 0; i < count; i++)
                dvt_host_store(terms->dst + walk.dst + (first + i) * row.dst, totals[i],
                               (size_t)terms->dst_size);
        }
    } while (dvt_walk_next(&walk, &starts, 1));
}

void dvt_host_reduce_along(const dvt_reduction *reduction)
{
    const dvt_move *terms = &reduction->terms;

    if (reduction->op == DAVIT_OP_SUM && terms->src_type == DAVIT_TYPE_DOUBLE)
        total_lines(terms, DAVIT_OP_SUM, DAVIT_TYPE_DOUBLE);
    else
        total_lines(terms, reduction->op, terms->src_type);
}
