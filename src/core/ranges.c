/* Sets of ranges, as splay trees in one array. Node 0 stands for none. */
#include "core/ranges.h"

enum { BELOW, ABOVE, MEETS };

typedef struct dvt_range_node {
    dvt_range range;
    uint64_t time;
    size_t child[2];
} node;

static int side_of(dvt_range range, const node *other)
{
    return range.end <= other->range.start   ? BELOW
           : range.start >= other->range.end ? ABOVE
                                             : MEETS;
}

/* Gives the tree's new root: a node that meets the range, or else one next to it. */
static size_t splay(node *nodes, size_t root, dvt_range range)
{
    size_t trees[2] = {0, 0}; /* of the nodes that have been passed, below and above the range */
    size_t *edge[2] = {&trees[BELOW], &trees[ABOVE]};

    for (int way; (way = side_of(range, &nodes[root])) != MEETS && nodes[root].child[way];) {
        const size_t child = nodes[root].child[way];

        if (side_of(range, &nodes[child]) == way) {
            nodes[root].child[way] = nodes[child].child[!way];
            nodes[child].child[!way] = root;
            root = child;
            if (!nodes[root].child[way])
                break;
        }
        *edge[!way] = root;
        edge[!way] = &nodes[root].child[way];
        root = nodes[root].child[way];
    }
    for (int way = BELOW; way <= ABOVE; way++) {
        *edge[way] = nodes[root].child[way];
        nodes[root].child[way] = trees[way];
    }
    return root;
}

/* A node that meets the range, which is then the root, or NULL. */
static node *find(dvt_ranges *set, dvt_range range)
{
    if (!set->root)
        return NULL;
    set->root = splay(set->nodes, set->root, range);
    return side_of(range, &set->nodes[set->root]) == MEETS ? &set->nodes[set->root] : NULL;
}

static void remove_root(dvt_ranges *set)
{
    const size_t old = set->root;
    node *gone = &set->nodes[old];

    set->root = gone->child[ABOVE];
    if (gone->child[BELOW]) {
        set->root = splay(set->nodes, gone->child[BELOW], gone->range);
        set->nodes[set->root].child[ABOVE] = gone->child[ABOVE];
    }
    gone->range = (dvt_range){0, 0};
    gone->child[BELOW] = set->vacant;
    set->vacant = old;
}

static size_t take_node(dvt_ranges *set)
{
    const size_t vacant = set->vacant;

    if (vacant) {
        set->vacant = set->nodes[vacant].child[BELOW];
        return vacant;
    }
    if (set->count + 1 >= set->room) {
        node *grown = davit__heap_resize(set->nodes, 2 * set->room + 16, sizeof *grown);

        if (!grown)
            return 0;
        set->nodes = grown;
        set->room = 2 * set->room + 16;
    }
    return ++set->count;
}

/* Leaves the range in the root. */
static bool insert(dvt_ranges *set, dvt_range range, uint64_t time, uint64_t past)
{
    for (node *met; (met = find(set, range));) {
        if (met->time > past) {
            range.start = met->range.start < range.start ? met->range.start : range.start;
            range.end = met->range.end > range.end ? met->range.end : range.end;
        }
        if (met->range.start == range.start && met->range.end == range.end) {
            met->time = time;
            return true;
        }
        remove_root(set);
    }

    const size_t made = take_node(set);

    if (!made)
        return false;
    set->nodes[made] = (node){range, time, {0, 0}};
    if (set->root) {
        node *neighbour = &set->nodes[set->root];
        const int way = side_of(range, neighbour) == ABOVE;

        set->nodes[made].child[way] = neighbour->child[way];
        set->nodes[made].child[!way] = set->root;
        neighbour->child[way] = 0;
    }
    set->root = made;
    return true;
}

/* A step uses its arrays in turn, which is the worst order for the tree. */
bool dvt_ranges_add(dvt_ranges *set, dvt_range range, uint64_t time, uint64_t past)
{
    uint32_t *hint =
        &set->hints[(range.start * UINT64_C(0x9E3779B97F4A7C15) >> 56) % DVT_RANGE_HINTS];
    node *known = *hint && *hint <= set->count ? &set->nodes[*hint] : NULL;

    if (known && known->time > past && known->range.start <= range.start &&
        range.end <= known->range.end) {
        known->time = time;
        return true;
    }
    if (!insert(set, range, time, past))
        return false;
    *hint = (uint32_t)set->root;
    return true;
}

uint64_t dvt_ranges_meet(dvt_ranges *set, dvt_range range, uint64_t past)
{
    uint64_t time = 0;

    for (const node *met; (met = find(set, range)) && (time = met->time) <= past;)
        remove_root(set);
    return time;
}

void dvt_ranges_clear(dvt_ranges *set)
{
    set->count = set->root = set->vacant = 0;
}

void dvt_ranges_free(dvt_ranges *set)
{
    davit__heap_free(set->nodes);
    *set = (dvt_ranges){0};
}

dvt_range dvt_range_of_view(const davit_view *view)
{
    dvt_range range = dvt_range_of(view->data, view->element_size);

    for (int k = 0; k < view->rank; k++) {
        if (view->extent[k] == 0 || view->element_size == 0)
            return (dvt_range){0, 0};
        *(view->stride[k] < 0 ? &range.start : &range.end) +=
            (uintptr_t)(view->extent[k] - 1) * (uintptr_t)view->stride[k];
    }
    return range;
}
