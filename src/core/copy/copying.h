/* What the files of the copy engine share. */
#ifndef DVT_COPYING_H
#define DVT_COPYING_H

#include "core/copy/plan.h"
#include "core/copy/private.h"
#include "core/graph/record.h"

/* check.c: from a caller's views to a plan that lacks only its route. */

/* A view that has been checked and found. */
typedef struct dvt_operand {
    const davit_view *view;
    int64_t count;
    bool empty; /* it has no bytes, and so no place */
    dvt_place place;
} dvt_operand;

davit_status dvt_operand_check(dvt_operand *operand, const davit_view *view, const char *what);
davit_status dvt_types_check(const davit_view *dst, const davit_view *src);
davit_status dvt_number_check(const davit_view *view, const char *what);

/* Refuses elements that `op` cannot combine. */
davit_status dvt_op_check(const davit_view *view, davit_op op, const char *what);

/* Pairs the elements of two operands. The move has rank 0 only if they are empty. */
davit_status dvt_shapes_check(dvt_move *move, const dvt_operand *dst, const dvt_operand *src);

/* Refuses a destination whose elements overlap each other. The move is in dst's order. */
davit_status dvt_writes_check(const dvt_move *move);

/* The same for an operand alone. */
davit_status dvt_target_check(const dvt_operand *dst);

/* All of the above for dst = src, or dst = *factor * src. */
davit_status dvt_copy_check(dvt_plan *plan, const davit_view *dst, const davit_view *src,
                            const double *factor);
davit_status dvt_effect_check(dvt_plan *plan, const davit_view *dst, const davit_view *src,
                              const dvt_effect *effect);

/* The same for contiguous bytes, in a fraction of the time. */
davit_status dvt_bytes_check(dvt_plan *plan, void *dst, const void *src, size_t bytes);

/* Puts `what` before the cause of a failure. */
davit_status dvt_failed_in(davit_status status, const char *what);

/* A contiguous view of rank 1. */
davit_view dvt_view_line(const void *data, davit_type type, size_t element_size, int64_t count);

/* What the trace shows of a view. */
static inline const void *dvt_view_data(const davit_view *view)
{
    return view ? view->data : NULL;
}

/* site.c: where work is done, when that may not be the device of the caller's stream. */

#define DVT_CPU (-1)

typedef struct dvt_site {
    int device;         /* or DVT_CPU */
    dvt_stream *origin; /* the caller's */
    dvt_stream *stream; /* on `device`, and ordered within `origin`; for the CPU, `origin` */
    const dvt_move_ops *ops;
} dvt_site;

/* The device that holds a place, that of the stream for managed memory, or DVT_CPU. */
int dvt_site_of(const dvt_place *place, const dvt_stream *stream);

/* After a successful open, close must follow. It passes a failed `status` on. */
davit_status dvt_site_open(dvt_site *site, int device, dvt_stream *origin);
davit_status dvt_site_close(davit_status status, const dvt_site *site);

/* To be called before work on `ops`: the CPU has no queue, so it waits for the stream. */
davit_status dvt_site_ready(const dvt_site *site);

bool dvt_site_reaches(const dvt_site *site, const dvt_place *place);

/* Whether its temporaries are. Those that a graph keeps never are. */
static inline bool dvt_site_is_pageable(const dvt_site *site)
{
    return site->device == DVT_CPU && !dvt_records(site->stream);
}

/* A temporary at the site, for work on its stream. */
davit_status dvt_site_alloc(void **buffer, int64_t bytes, const dvt_site *site);
void dvt_site_free(void *buffer, const dvt_site *site);

/* run.c: carrying plans out. */

dvt_situation dvt_situation_of(const dvt_stream *stream, bool blocking);

/* Refuses a plan that the running call cannot record. */
davit_status dvt_plan_admit(const dvt_plan *plan);

/* Queues a plan on the stream. What it does with pageable memory is complete on return. */
davit_status dvt_plan_run(const dvt_plan *plan, dvt_stream *stream);

/* A call with no stream comes after the default stream, and queued work sees to that by itself.
 * These see to the rest: other streams' work on the operands, the default stream of another device
 * that holds one, and pageable memory, which the CPU reads at once. */
davit_status dvt_operand_await(const dvt_operand *operand, dvt_stream *stream);
davit_status dvt_plan_await(const dvt_plan *plan, dvt_stream *stream);

/* A call with a stream notes what it has queued, also after a failure, whose `status` these pass
 * on. A pageable destination is the caller's to read on return, so the stream's errors come with
 * it. */
davit_status dvt_operand_note(davit_status status, const dvt_operand *operand, bool written,
                              dvt_stream *stream);
davit_status dvt_plan_note(davit_status status, const dvt_plan *plan, dvt_stream *stream);

/* Whether the back end may say that a plan is complete before its stream does. The host and other
 * devices would see the writes later. */
bool dvt_plan_stays_on_device(const dvt_plan *plan, int device);

/* Counts and logs a copy of the caller's. */
void dvt_plan_report(const dvt_plan *plan);

/* Queues moves that the stream's device reaches, as one kernel. */
davit_status dvt_moves_queue(const dvt_move *moves, size_t count, dvt_stream *stream);

/* Queues one move: as the vendor's copy if it is contiguous, and else as a kernel. */
davit_status dvt_move_queue(const dvt_move *move, dvt_stream *stream);

/* copy.c and fill.c */

/* Plans, runs and finishes a public call's one copy. */
davit_status dvt_plan_perform(dvt_plan *plan, davit_stream handle);

davit_status dvt_fill(const davit_view *dst, const void *value, davit_type type,
                      davit_stream handle);

/* reduce_check.c. Each replaces a view of logicals with `retyped`, one of unsigned integers. */

davit_status dvt_terms_check(dvt_operand *src, davit_view *retyped, davit_op op);
davit_status dvt_totals_check(dvt_operand *result, davit_view *retyped, davit_op op);

/* reduce.c */

/* Finds the stream, orders it after the operands, and opens the site of `a`, or of `b` if only that
 * is on a device. `b` may be `a`. After a success, close must follow, which ends the call. */
typedef struct dvt_reducing {
    const dvt_operand *result, *a, *b;
    davit_stream handle;
    dvt_site site;
} dvt_reducing;

davit_status dvt_reducing_open(dvt_reducing *call);
davit_status dvt_reducing_close(davit_status status, const dvt_reducing *call);

/* Leaves out the indices of one axis that are the padding of a pitched allocation in `model`, which
 * has the operand's shape. `inner` keeps the new view. */
void dvt_padding_drop(dvt_operand *operand, davit_view *inner, const davit_view *model, int axis);

/* For a kernel's exact sum: these queue work on `count` of them, on the stream's device. */
davit_status dvt_exact_sums_clear(void *sums, int64_t count, dvt_stream *stream);
davit_status dvt_exact_sums_merge(void *result, const void *sums, int64_t count,
                                  dvt_stream *stream);

/* apart.c: refuses a batch in which one plan writes what another reads or writes. */

davit_status dvt_plans_check_apart(const dvt_plan *plans, size_t count);

/* stray.c */

/* The stream's own words, or those of the graph that it records. */
davit_status dvt_strays_of(dvt_strays **strays, dvt_stream *stream);
int64_t *dvt_strays_words(dvt_strays *strays);

/* Gives the error that the words hold, once. */
davit_status dvt_strays_report(dvt_strays *strays, bool queued);

/* stage.c */

davit_status dvt_stage(const dvt_plan *plan, dvt_stream *stream);

/* pin.c: pinning pageable memory for the time of one copy. */

/* Does a staged plan that way if the settings ask for it and it can be done, and says so. */
davit_status dvt_pin_copy(bool *done, const dvt_plan *plan, dvt_stream *stream);

#endif
