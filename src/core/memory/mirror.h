/* What the parts of the mirrors share. */
#ifndef DVT_MIRROR_H
#define DVT_MIRROR_H

#include "core/core.h"

/* mirror_cover.c: pure functions. */

/* The bytes of a view's elements, from the lowest: runs of `width` bytes, repeated along axes whose
 * strides are positive and ascend. A contiguous view has no axes. */
typedef struct dvt_cover {
    int64_t width;
    int rank;
    struct dvt_cover_axis {
        int64_t stride, extent;
    } axis[DAVIT_MAX_RANK];
} dvt_cover;

/* The view is checked, and has elements. */
void dvt_cover_init(dvt_cover *cover, const davit_view *view);

/* Whether `whole` has every byte of `part`, which starts `offset` bytes into its span and ends
 * within it. Exact, unless the axes of `whole` interleave: it may then say no wrongly. */
bool dvt_cover_holds(const dvt_cover *whole, const dvt_cover *part, int64_t offset);

/* mirror_tree.c: spans that do not overlap, by device and address. The caller locks. */

typedef struct dvt_span_node {
    int device;
    uintptr_t start;
    size_t bytes;
    struct dvt_span_node *child[2];
} dvt_span_node;

/* A node that overlaps the span, or NULL. */
dvt_span_node *dvt_span_find(dvt_span_node *root, const dvt_span_node *span);
void dvt_span_insert(dvt_span_node **root, dvt_span_node *node);
void dvt_span_remove(dvt_span_node **root, const dvt_span_node *node);

#endif
