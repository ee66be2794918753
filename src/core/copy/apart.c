/* Whether a pair of a batch writes what another reads or writes, without trying every two.
 *
 * The sides fall into clusters whose spans chain together, and most are alone in theirs. In a
 * cluster, sections of one array interleave. Taken modulo one of its strides, their addresses
 * become short intervals again, so each side gets a box: an interval for each of a few moduli. A
 * sweep along the modulus that separates best finds the boxes that meet, and only those get the
 * exact test. If even that would take longer than going through the elements, they are marked in a
 * bitmap instead.
 */
#include "core/copy/copying.h"
#include <stdlib.h>

/* The moduli: none, the largest strides, and the greatest common divisor. */
enum { STRIDES = 3, LEVELS = STRIDES + 2 };

typedef struct side {
    const dvt_move *move;
    size_t pair;
    bool written;
    dvt_range key; /* the interval that is sorted by */
    dvt_range box[LEVELS];
} side;

typedef struct cluster {
    side **sides; /* those that are written come first, once sorted */
    size_t count, writers;
    dvt_range span;
    int levels;
} cluster;

static uint64_t size_of(const side *s)
{
    return (uint64_t)(s->written ? s->move->dst_size : s->move->src_size);
}

static uint64_t stride_of(const side *s, int k)
{
    const dvt_axis *axis = &s->move->axis[k];

    return axis->extent > 1 ? (uint64_t)dvt_magnitude(s->written ? axis->dst : axis->src) : 0;
}

static davit_status refuse(const side *writer, const side *other)
{
    return davit__fail(
        DAVIT_ERROR_ARGUMENT,
        "pair %zu writes elements that pair %zu %s (pairs count from 0), but a batch "
        "has no order: put the two in separate calls%s",
        writer->pair, other->pair, other->written ? "writes too" : "reads",
        other->written ? "" : ", with a temporary for a swap");
}

/* The bitmap. */

typedef struct bitmap {
    uint64_t *bits;
    uintptr_t origin;
    int shift; /* a bit stands for so many bytes, as a power of two */
} bitmap;

/* The units that a walk through the side visits. */
static uint64_t cost_of(const side *s)
{
    uint64_t units = 1;

    for (int k = 0; k < s->move->rank; k++)
        units *= stride_of(s, k) ? (uint64_t)s->move->axis[k].extent : 1;
    return units;
}

static bool writes_byte(const dvt_move *move, uintptr_t address)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced */
    const dvt_move byte = {.dst = (char *)address, .dst_size = 1};

    return dvt_sides_meet(move, true, &byte, true) != DVT_APART;
}

/* Marks a side that is written. Gives the address of a byte that another pair has marked, or 0. */
static uintptr_t visit(const bitmap *map, const side *s)
{
    dvt_move walked = {.rank = 0};
    dvt_walk walk = {0};

    for (int k = 0; k < s->move->rank; k++)
        if (stride_of(s, k))
            walked.axis[walked.rank++] =
                (dvt_axis){s->move->axis[k].extent, (int64_t)stride_of(s, k), 0};
    do {
        const uint64_t offset = s->box[0].start - map->origin + (uint64_t)walk.dst;

        for (uint64_t bit = offset >> map->shift; bit < (offset + size_of(s)) >> map->shift;
             bit++) {
            const uintptr_t address = map->origin + (bit << map->shift);

            if (map->bits[bit / 64] >> bit % 64 & 1 &&
                (s->written || !writes_byte(s->move, address)))
                return address;
            map->bits[bit / 64] |= (uint64_t)s->written << bit % 64;
        }
    } while (dvt_walk_next(&walk, &walked, 0));
    return 0;
}

/* Exact. The sides that are written come first. */
static davit_status check_elements(side *const *sides, size_t count, dvt_range span)
{
    uint64_t grain = 0;
    davit_status status = DAVIT_SUCCESS;

    for (size_t k = 0; k < count; k++) {
        grain |= size_of(sides[k]) | (sides[k]->box[0].start - span.start);
        for (int axis = 0; axis < sides[k]->move->rank; axis++)
            grain |= stride_of(sides[k], axis);
    }

    const int shift = __builtin_ctzll(grain);
    const bitmap map = {
        davit__heap_alloc(((span.end - span.start) >> shift) / 64 + 1, sizeof(uint64_t)),
        span.start, shift};

    if (!map.bits)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < count && status == DAVIT_SUCCESS; k++) {
        const uintptr_t address = visit(&map, sides[k]);
        size_t writer = 0;

        if (!address)
            continue;
        while (writer + 1 < k && !writes_byte(sides[writer]->move, address))
            writer++;
        status = refuse(sides[writer], sides[k]);
    }
    davit__heap_free(map.bits);
    return status;
}

/* The sweep. */

static int by_start(const void *left, const void *right)
{
    const side *a = *(side *const *)left;
    const side *b = *(side *const *)right;

    return (a->key.start > b->key.start) - (a->key.start < b->key.start);
}

static int writers_first(const void *left, const void *right)
{
    const int order = (*(side *const *)right)->written - (*(side *const *)left)->written;

    return order ? order : by_start(left, right);
}

static void sort_by(const cluster *c, int level)
{
    for (size_t k = 0; k < c->count; k++)
        c->sides[k]->key = c->sides[k]->box[level];
    qsort((void *)c->sides, c->count, sizeof(side *), writers_first);
}

/* The first side from `low` up to `high` that starts at or after `start`. */
static size_t first_from(const cluster *c, size_t low, size_t high, uintptr_t start)
{
    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (c->sides[middle]->key.start < start)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The writers, or the readers, that start within side k. Of two sides whose keys meet and which are
 * not both read, just one is the other's partner. */
static void partners(size_t found[2], const cluster *c, size_t k, bool writers)
{
    const side *s = c->sides[k];
    const size_t high = writers ? c->writers : c->count;

    if (writers)
        found[0] = s->written ? k + 1 : first_from(c, 0, high, s->key.start);
    else
        found[0] = s->written ? first_from(c, c->writers, high, s->key.start + 1) : high;
    found[1] = first_from(c, found[0], high, s->key.end);
}

static uint64_t count_partners(const cluster *c)
{
    uint64_t count = 0;
    size_t found[2];

    for (size_t k = 0; k < 2 * c->count; k++) {
        partners(found, c, k / 2, k % 2);
        count += found[1] - found[0];
    }
    return count;
}

static davit_status check_two(const cluster *c, side *writer, side *other)
{
    if (writer->pair == other->pair)
        return DAVIT_SUCCESS;
    for (int level = 0; level < c->levels; level++)
        if (writer->box[level].end <= other->box[level].start ||
            other->box[level].end <= writer->box[level].start)
            return DAVIT_SUCCESS;

    const dvt_meeting answer = dvt_sides_meet(writer->move, true, other->move, other->written);

    if (answer == DVT_UNDECIDED)
        return check_elements((side *[]){writer, other}, 2, c->span);
    return answer == DVT_MEET ? refuse(writer, other) : DAVIT_SUCCESS;
}

static davit_status sweep(const cluster *c)
{
    size_t found[2];

    for (size_t k = 0; k < 2 * c->count; k++) {
        side *s = c->sides[k / 2];

        partners(found, c, k / 2, k % 2);
        for (size_t j = found[0]; j < found[1]; j++)
            DVT_TRY(s->written ? check_two(c, s, c->sides[j]) : check_two(c, c->sides[j], s));
    }
    return DAVIT_SUCCESS;
}

/* The boxes. */

/* The side's largest stride below `limit` that leaves gaps, or 0. */
static uint64_t stride_below(const side *s, uint64_t limit)
{
    uint64_t best = 0;

    for (int k = 0; k < s->move->rank; k++)
        if (stride_of(s, k) > size_of(s) && stride_of(s, k) < limit && stride_of(s, k) > best)
            best = stride_of(s, k);
    return best;
}

static void add_level(cluster *c, uint64_t modulus)
{
    for (size_t k = 0; k < c->count; k++) {
        side *s = c->sides[k];
        const uint64_t start = (s->box[0].start - c->span.start) % modulus;
        uint64_t end = start + size_of(s);

        for (int axis = 0; axis < s->move->rank; axis++)
            end += stride_of(s, axis) % modulus * (uint64_t)(s->move->axis[axis].extent - 1);
        s->box[c->levels] = end <= modulus ? (dvt_range){start, end} : (dvt_range){0, modulus};
    }
    c->levels++;
}

static void add_levels(cluster *c)
{
    uint64_t limit = UINT64_MAX;
    int64_t divisor = 0;

    while (c->levels <= STRIDES) {
        uint64_t modulus = 0;

        for (size_t k = 0; k < c->count; k++) {
            const uint64_t stride = stride_below(c->sides[k], limit);

            modulus = stride > modulus ? stride : modulus;
            if (c->levels == 1)
                divisor = dvt_common_divisor((int64_t)stride, divisor);
        }
        if (modulus == 0)
            break;
        add_level(c, limit = modulus);
    }
    if (divisor != 0 && (uint64_t)divisor != limit)
        add_level(c, (uint64_t)divisor);
}

static davit_status check_cluster(cluster *c)
{
    enum { FEW = 16 }; /* partners a side, whose boxes are compared sooner than they are sorted */
    uint64_t elements = 0;
    int best = 0;
    int level = 0;

    sort_by(c, 0);

    uint64_t fewest = count_partners(c);

    if (fewest > c->count)
        add_levels(c);
    while (fewest > FEW * c->count && level + 1 < c->levels) {
        sort_by(c, ++level);

        const uint64_t count = count_partners(c);

        best = count < fewest ? level : best;
        fewest = count < fewest ? count : fewest;
    }
    for (size_t k = 0; k < c->count && elements < fewest; k++)
        elements += FEW + cost_of(c->sides[k]);
    if (elements < fewest)
        return check_elements(c->sides, c->count, c->span);
    if (best != level)
        sort_by(c, best);
    return sweep(c);
}

static davit_status check_clusters(side **sides, size_t count)
{
    qsort((void *)sides, count, sizeof(side *), by_start);
    for (size_t first = 0; first < count;) {
        cluster c = {.sides = sides + first, .span = sides[first]->box[0], .levels = 1};

        for (; first < count && sides[first]->box[0].start < c.span.end; first++, c.count++) {
            c.writers += sides[first]->written;
            if (sides[first]->box[0].end > c.span.end)
                c.span.end = sides[first]->box[0].end;
        }
        if (c.count > 1 && c.writers > 0)
            DVT_TRY(check_cluster(&c));
    }
    return DAVIT_SUCCESS;
}

davit_status dvt_plans_check_apart(const dvt_plan *plans, size_t count)
{
    if (count < 2)
        return DAVIT_SUCCESS;

    side *sides = davit__heap_resize(NULL, 2 * count, sizeof *sides);
    side **sorted = sides ? (side **)davit__heap_resize(NULL, 2 * count, sizeof(side *)) : NULL;
    size_t used = 0;

    for (size_t k = 0; sorted && k < 2 * count; k++) {
        const dvt_move *move = &plans[k / 2].move;

        if (move->rank == 0)
            continue;

        const dvt_range span = dvt_side_span(move, k % 2);

        sides[used] = (side){move, k / 2, k % 2, span, {span}};
        sorted[used] = &sides[used];
        used++;
    }

    const davit_status status = sorted ? check_clusters(sorted, used) : DAVIT_ERROR_OUT_OF_MEMORY;

    davit__heap_free((void *)sorted);
    davit__heap_free(sides);
    return status;
}
