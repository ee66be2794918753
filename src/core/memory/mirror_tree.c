/* The mirrors' table: a treap, whose depth is logarithmic in whatever order the arrays come. */
#include "core/memory/mirror.h"

/* SplitMix64's finalizer, since addresses come in even steps. */
static uint64_t priority(const dvt_span_node *node)
{
    uint64_t bits = node->start + (uint64_t)node->device;

    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

static bool precedes(const dvt_span_node *a, const dvt_span_node *b)
{
    return a->device != b->device ? a->device < b->device : a->start + a->bytes <= b->start;
}

dvt_span_node *dvt_span_find(dvt_span_node *root, const dvt_span_node *span)
{
    while (root && (precedes(root, span) || precedes(span, root)))
        root = root->child[precedes(root, span)];
    return root;
}

void dvt_span_insert(dvt_span_node **root, dvt_span_node *node)
{
    dvt_span_node **ends[2] = {&node->child[0], &node->child[1]};

    while (*root && priority(*root) > priority(node))
        root = &(*root)->child[precedes(*root, node)];
    /* The subtree that it displaces is split into its two children. */
    for (dvt_span_node *rest = *root; rest;) {
        const bool after = precedes(node, rest);

        *ends[after] = rest;
        ends[after] = &rest->child[!after];
        rest = rest->child[!after];
    }
    *ends[0] = *ends[1] = NULL;
    *root = node;
}

void dvt_span_remove(dvt_span_node **root, const dvt_span_node *node)
{
    dvt_span_node *sides[2] = {node->child[0], node->child[1]};

    while (*root != node)
        root = &(*root)->child[precedes(*root, node)];
    /* Its two children are merged in its place. */
    while (sides[0] && sides[1]) {
        const bool top = priority(sides[1]) > priority(sides[0]);

        *root = sides[top];
        root = &sides[top]->child[!top];
        sides[top] = *root;
    }
    *root = sides[0] ? sides[0] : sides[1];
}
