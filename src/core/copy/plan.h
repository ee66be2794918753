/* The planner: from two views to one move and its route. Every function here is pure. */
#ifndef DVT_COPY_PLAN_H
#define DVT_COPY_PLAN_H

#include "backend/move.h"
#include "core/ranges.h"

typedef enum dvt_route {
    DVT_ROUTE_NONE,     /* there is nothing to do */
    DVT_ROUTE_CPU,      /* the CPU, once the stream is idle */
    DVT_ROUTE_VENDOR,   /* the vendor's contiguous copy */
    DVT_ROUTE_KERNEL,   /* a kernel on a device that reaches both sides */
    DVT_ROUTE_STAGED,   /* in pieces, through pinned chunks */
    DVT_ROUTE_TEMPORARY /* the sides overlap: all of the source is put aside first */
} dvt_route;

/* What the planner knows beside the copy itself. */
typedef struct dvt_situation {
    bool synchronous; /* the back end is */
    bool blocking;    /* the caller waits for the result */
    bool fused;       /* a kernel is preferred, as in a batch, where one runs anyway */
    bool apart;       /* the sides are known not to overlap */
    int device;       /* of the stream */
    bool (*peer_enabled)(int device, int peer);
} dvt_situation;

typedef struct dvt_plan {
    dvt_move move; /* of rank 0 if there are no bytes to move */
    dvt_place dst, src;
    dvt_route route;
    int device; /* whose stream does the work */
} dvt_plan;

/* Lays two checked views of equal count, which is not 0, over one shape. False if the shapes do
 * not agree. The move keeps the views' types and order of axes. */
bool dvt_move_pair(dvt_move *move, const davit_view *dst, const davit_view *src);

/* Reverses, sorts and merges axes, so that one side is walked forwards and densely. */
void dvt_move_order(dvt_move *move, bool by_source);

/* Gives a move the form that backend/move.h describes. */
void dvt_move_simplify(dvt_move *move);

/* These make a move a fill. The second repeats the first `period` bytes of `element` all through
 * its value, and simplifies it. */
void dvt_move_drop_source(dvt_move *move);
void dvt_move_repeat(dvt_move *move, const void *element, size_t period);

/* The simplified move of contiguous bytes. */
void dvt_move_of_bytes(dvt_move *move, void *dst, const void *src, int64_t bytes);

/* The move that reads a source into a dense `buffer`, and the one that writes the destination from
 * it. The buffer has dst's type if `convert_first`, and else src's. */
void dvt_move_to_buffer(dvt_move *leg, const dvt_move *move, char *buffer, bool convert_first);
void dvt_move_from_buffer(dvt_move *leg, const dvt_move *move, const char *buffer,
                          bool convert_first);

/* Whether each element is written just where it is read. */
bool dvt_move_is_in_place(const dvt_move *move);

/* The span of a move's dst side, or of its src side. */
dvt_range dvt_side_span(const dvt_move *move, bool dst);

/* Whether a side of one move shares a byte with a side of another, or of the same. It is undecided
 * if the strides are so tangled that a short search cannot tell. */
typedef enum dvt_meeting { DVT_APART, DVT_MEET, DVT_UNDECIDED } dvt_meeting;
dvt_meeting dvt_sides_meet(const dvt_move *a, bool a_dst, const dvt_move *b, bool b_dst);

int64_t dvt_common_divisor(int64_t a, int64_t b);

/* False only if no byte is both read and written. Exact, unless the strides are so tangled that a
 * short search cannot tell. */
bool dvt_move_may_overlap(const dvt_move *move);

/* True only if some byte is written twice, and exact in the same way. The move is in dst's order.
 */
bool dvt_move_writes_twice(const dvt_move *move);

/* Pageable or pinned. */
bool dvt_place_on_host(const dvt_place *place);

/* Whether kernels on `device` reach the place. */
bool dvt_place_reached(const dvt_place *place, int device, const dvt_situation *situation);

/* Sets the route and the device of a plan whose move is simplified. */
void dvt_plan_route(dvt_plan *plan, const dvt_situation *situation);

#endif
