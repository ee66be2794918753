/* The planner's first half: the fewest axes and the widest units that describe a move. */
#include "core/copy/plan.h"

static int next_axis(const davit_view *view, int k)
{
    while (k < view->rank && view->extent[k] == 1)
        k++;
    return k;
}

static bool pair_axes(dvt_move *move, const davit_view *dst, const davit_view *src)
{
    int d = next_axis(dst, 0);
    int s = next_axis(src, 0);

    for (move->rank = 0; d < dst->rank && s < src->rank; move->rank++) {
        if (dst->extent[d] != src->extent[s])
            return false;
        move->axis[move->rank] = (dvt_axis){dst->extent[d], dst->stride[d], src->stride[s]};
        d = next_axis(dst, d + 1);
        s = next_axis(src, s + 1);
    }
    return true;
}

/* A side of rank 1 takes on the other's shape. */
static void fold_line(dvt_move *move, const davit_view *shaped, int64_t stride, bool line_is_dst)
{
    int64_t before = 1;

    move->rank = 0;
    for (int k = next_axis(shaped, 0); k < shaped->rank; k = next_axis(shaped, k + 1)) {
        const int64_t extent = shaped->extent[k];

        move->axis[move->rank++] = line_is_dst
                                       ? (dvt_axis){extent, stride * before, shaped->stride[k]}
                                       : (dvt_axis){extent, shaped->stride[k], stride * before};
        before *= extent;
    }
}

bool dvt_move_pair(dvt_move *move, const davit_view *dst, const davit_view *src)
{
    move->dst = dst->data;
    move->src = src->data;
    move->dst_type = dst->type;
    move->src_type = src->type;
    move->dst_size = (int64_t)dst->element_size;
    move->src_size = (int64_t)src->element_size;
    move->factor = 1;
    move->value = dvt_bits_of(0, 0);
    move->adds = false;
    if (dst->rank == 1)
        fold_line(move, src, dst->stride[0], true);
    else if (src->rank == 1)
        fold_line(move, dst, src->stride[0], false);
    else
        return pair_axes(move, dst, src);
    return true;
}

static void reverse(dvt_move *move, dvt_axis *axis)
{
    move->dst += (axis->extent - 1) * axis->dst;
    if (move->src)
        move->src += (axis->extent - 1) * axis->src;
    axis->dst = -axis->dst;
    axis->src = -axis->src;
}

/* An axis that does not advance comes last. */
static uint64_t sort_key(const dvt_axis *axis, bool by_source)
{
    return (uint64_t)(by_source ? axis->src : axis->dst) - 1;
}

static void sort_axes(dvt_move *move, bool by_source)
{
    const int rank = move->rank;

    move->rank = 0;
    for (int k = 0; k < rank; k++) {
        dvt_axis axis = move->axis[k];

        if (axis.extent == 1)
            continue;
        if ((by_source ? axis.src : axis.dst) < 0)
            reverse(move, &axis);

        int at = move->rank++;

        for (; at > 0 && sort_key(&move->axis[at - 1], by_source) > sort_key(&axis, by_source);
             at--)
            move->axis[at] = move->axis[at - 1];
        move->axis[at] = axis;
    }
}

static void merge_axes(dvt_move *move)
{
    int last = 0;

    if (move->rank == 0)
        move->axis[0] = (dvt_axis){1, move->dst_size, move->src ? move->src_size : 0};
    for (int k = 1; k < move->rank; k++) {
        dvt_axis *inner = &move->axis[last];
        const dvt_axis *outer = &move->axis[k];

        if (outer->dst == inner->extent * inner->dst && outer->src == inner->extent * inner->src)
            inner->extent *= outer->extent;
        else
            move->axis[++last] = *outer;
    }
    move->rank = last + 1;
}

void dvt_move_order(dvt_move *move, bool by_source)
{
    sort_axes(move, by_source);
    merge_axes(move);
}

/* Cuts the bytes that are contiguous on both sides into the widest aligned units. */
static void widen_units(dvt_move *move)
{
    const dvt_axis first = move->axis[0];
    const bool joined = first.dst == move->dst_size && (!move->src || first.src == move->src_size);
    const int64_t run = move->dst_size * (joined ? first.extent : 1);
    const int outer = move->rank - joined;
    uint64_t bits = 16 | (uint64_t)run | (uintptr_t)move->dst | (uintptr_t)move->src;

    for (int k = joined; k < move->rank; k++)
        bits |= (uint64_t)move->axis[k].dst | (uint64_t)move->axis[k].src;

    const int64_t unit = (int64_t)(bits & (0 - bits));
    const bool split = run > unit || outer == 0;

    memmove(move->axis + split, move->axis + joined, (size_t)outer * sizeof *move->axis);
    if (split)
        move->axis[0] = (dvt_axis){run / unit, unit, move->src ? unit : 0};
    move->rank = outer + split;
    move->dst_size = move->src_size = unit;
}

static bool keeps_bits(const dvt_move *move)
{
    const bool integers = dvt_is_integer(move->dst_type) && dvt_is_integer(move->src_type);

    return move->factor == 1 && !move->adds &&
           (move->dst_type == move->src_type || (integers && move->dst_size == move->src_size));
}

void dvt_move_simplify(dvt_move *move)
{
    dvt_move_order(move, false);
    if (keeps_bits(move)) {
        move->dst_type = move->src_type = DAVIT_TYPE_OPAQUE;
        widen_units(move);
    }
}

void dvt_move_drop_source(dvt_move *move)
{
    move->src = NULL;
    for (int k = 0; k < move->rank; k++)
        move->axis[k].src = 0;
}

void dvt_move_repeat(dvt_move *move, const void *element, size_t period)
{
    unsigned char pattern[sizeof move->value];

    for (size_t k = 0; k < sizeof pattern; k++)
        pattern[k] = ((const unsigned char *)element)[k % period];
    memcpy(&move->value, pattern, sizeof pattern);
    dvt_move_simplify(move);
}

void dvt_move_of_bytes(dvt_move *move, void *dst, const void *src, int64_t bytes)
{
    const int shift = __builtin_ctzll(16 | (uintptr_t)dst | (uintptr_t)src | (uint64_t)bytes);
    const int64_t unit = INT64_C(1) << shift;

    memset(move, 0, offsetof(dvt_move, axis));
    move->dst = dst;
    move->src = src;
    move->dst_size = move->src_size = unit;
    move->factor = 1;
    move->rank = 1;
    move->axis[0] = (dvt_axis){bytes >> shift, unit, unit};
}

static void make_dense(dvt_move *leg, bool dst)
{
    int64_t stride = dst ? leg->dst_size : leg->src_size;

    for (int k = 0; k < leg->rank; k++) {
        *(dst ? &leg->axis[k].dst : &leg->axis[k].src) = stride;
        stride *= leg->axis[k].extent;
    }
    dvt_move_simplify(leg);
}

void dvt_move_to_buffer(dvt_move *leg, const dvt_move *move, char *buffer, bool convert_first)
{
    *leg = *move;
    leg->dst = buffer;
    leg->adds = false;
    if (!convert_first) {
        leg->dst_type = leg->src_type;
        leg->dst_size = leg->src_size;
        leg->factor = 1;
    }
    make_dense(leg, true);
}

void dvt_move_from_buffer(dvt_move *leg, const dvt_move *move, const char *buffer,
                          bool convert_first)
{
    *leg = *move;
    leg->src = buffer;
    if (convert_first) {
        leg->src_type = leg->dst_type;
        leg->src_size = leg->dst_size;
        leg->factor = 1;
    }
    make_dense(leg, false);
}
