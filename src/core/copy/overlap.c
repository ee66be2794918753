/* Whether strided sets of bytes meet.
 *
 * Both questions come down to one: is a target the sum of bounded multiples of some strides, plus
 * a little slack for the bytes within an element? That is hard in general, but the strides of
 * sections of one array leave only two or three multiples of each to try.
 */
#include "core/copy/plan.h"
#include "core/copy/private.h"

enum { MOST_TERMS = 2 * DVT_MOVE_RANK, MOST_STEPS = 2000 };

typedef struct term {
    int64_t stride, most;
    int64_t reach;   /* of this term and the smaller ones together */
    int64_t divisor; /* common to those strides */
} term;

typedef struct search {
    term terms[MOST_TERMS + 1]; /* largest stride first */
    int count;
    int64_t slack;
    int steps;
} search;

static void add_term(search *s, int64_t stride, int64_t most)
{
    int at = 0;

    if (stride == 0 || most == 0)
        return;
    while (at < s->count && s->terms[at].stride > stride)
        at++;
    if (at == s->count || s->terms[at].stride != stride) {
        memmove(s->terms + at + 1, s->terms + at, (size_t)(s->count++ - at) * sizeof *s->terms);
        s->terms[at] = (term){.stride = stride};
    }
    s->terms[at].most += most;
}

int64_t dvt_common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : dvt_common_divisor(b, a % b);
}

static dvt_meeting try_from(search *s, int k, int64_t target)
{
    if (k == s->count)
        return target <= s->slack ? DVT_MEET : DVT_APART;

    const term *t = &s->terms[k];
    const int64_t excess = target - t[1].reach - s->slack;
    const int64_t last = dvt_least(t->most, target / t->stride);

    if (target % t->divisor > s->slack)
        return DVT_APART;
    for (int64_t times = excess > 0 ? (excess - 1) / t->stride + 1 : 0; times <= last; times++) {
        const dvt_meeting found = ++s->steps > MOST_STEPS
                                      ? DVT_UNDECIDED
                                      : try_from(s, k + 1, target - times * t->stride);

        if (found != DVT_APART)
            return found;
    }
    return DVT_APART;
}

static dvt_meeting solve(search *s, int64_t target)
{
    s->terms[s->count] = (term){0};
    for (int k = s->count - 1; k >= 0; k--) {
        term *t = &s->terms[k];

        t->reach = t[1].reach + t->most * t->stride;
        t->divisor = dvt_common_divisor(t->stride, t[1].divisor);
    }
    return try_from(s, 0, target);
}

dvt_range dvt_side_span(const dvt_move *move, bool dst)
{
    dvt_range span = dst ? dvt_range_of(move->dst, (size_t)move->dst_size)
                         : dvt_range_of(move->src, (size_t)move->src_size);

    for (int k = 0; k < move->rank; k++) {
        const int64_t stride = dst ? move->axis[k].dst : move->axis[k].src;

        *(stride < 0 ? &span.start : &span.end) += (uintptr_t)((move->axis[k].extent - 1) * stride);
    }
    return span;
}

static void add_side(search *s, const dvt_move *move, bool dst)
{
    s->slack += (dst ? move->dst_size : move->src_size) - 1;
    for (const dvt_axis *axis = move->axis; axis < move->axis + move->rank; axis++)
        add_term(s, dvt_magnitude(dst ? axis->dst : axis->src), axis->extent - 1);
}

dvt_meeting dvt_sides_meet(const dvt_move *a, bool a_dst, const dvt_move *b, bool b_dst)
{
    const dvt_range first = dvt_side_span(a, a_dst);
    const dvt_range second = dvt_side_span(b, b_dst);

    if (first.end <= second.start || second.end <= first.start)
        return DVT_APART;

    /* A shared byte is reached both upwards from a's first byte and downwards from b's last. */
    search s = {.slack = 0};

    add_side(&s, a, a_dst);
    add_side(&s, b, b_dst);
    return solve(&s, (int64_t)(second.end - 1 - first.start));
}

bool dvt_move_may_overlap(const dvt_move *move)
{
    return move->src && dvt_sides_meet(move, true, move, false) != DVT_APART;
}

/* Whether one step or more along axis `top` can be undone, to within an element, by steps either
 * way along the axes below it, which together span `span` bytes. */
static bool returns_from(const dvt_move *move, int top, int64_t span)
{
    search s = {.slack = 2 * move->dst_size - 2};

    for (int k = 0; k < top; k++)
        add_term(&s, move->axis[k].dst, 2 * (move->axis[k].extent - 1));
    add_term(&s, move->axis[top].dst, move->axis[top].extent - 2);
    return solve(&s, span - 1 - move->axis[top].dst) == DVT_MEET;
}

bool dvt_move_writes_twice(const dvt_move *move)
{
    int64_t span = move->dst_size;

    for (int k = 0; k < move->rank; k++) {
        const dvt_axis *axis = &move->axis[k];

        if (axis->extent > 1 && axis->dst < span && (axis->dst == 0 || returns_from(move, k, span)))
            return true;
        span += (axis->extent - 1) * axis->dst;
    }
    return false;
}

bool dvt_move_is_in_place(const dvt_move *move)
{
    bool same = move->dst == move->src && move->dst_size == move->src_size;

    for (int k = 0; same && k < move->rank; k++)
        same = move->axis[k].dst == move->axis[k].src;
    return same;
}

/* The view as the dst side of a move. False if it has no bytes. */
static bool as_side(dvt_move *move, const davit_view *view)
{
    const dvt_range span = dvt_range_of_view(view);

    return span.start != span.end && dvt_move_pair(move, view, view);
}

bool davit__views_may_overlap(const davit_view *a, const davit_view *b)
{
    dvt_move first;
    dvt_move second;

    return as_side(&first, a) && as_side(&second, b) &&
           dvt_sides_meet(&first, true, &second, true) != DVT_APART;
}
