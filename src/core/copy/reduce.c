/* Reductions and dot products. They are done where the data lives, and one total is copied out. */
#include "backend/host/move_record.h"
#include "core/copy/copying.h"
#include "core/interop.h"
#include "core/memory/pitch.h"
#include <inttypes.h>

static davit_status submit(const dvt_site *site, const dvt_reduction *job)
{
    const davit_type type = (davit_type)dvt_total_type(job->terms.src_type, job->op);
    dvt_reduction step = *job;

    DVT_TRY(dvt_site_ready(site));
    step.op = (davit_op)dvt_op_lowered(job->op);
    DVT_TRY(dvt_submit_reduce(site->ops, &step, site->stream));
    if (step.op == job->op)
        return DAVIT_SUCCESS;

    /* A line of that one total makes it 0 or 1, which no conversion loses. */
    char *total = (char *)job->scratch;

    step = (dvt_reduction){.terms = {total, total, type, type, 8, 8, .factor = 1, .rank = 2,
                                     .axis = {{1, 8, 8}, {1, 0, 8}}},
                           .op = job->op,
                           .along = true};
    return dvt_submit_reduce(site->ops, &step, site->stream);
}

/* A record begins with its value, which is all that a number gets of it. */
static davit_view total_for(const davit_view *result, const void *data, davit_type terms, int op)
{
    const davit_type type =
        dvt_record_size(op) ? DAVIT_TYPE_DOUBLE : (davit_type)dvt_total_type(terms, op);

    return result->type == DAVIT_TYPE_OPAQUE
               ? dvt_view_line(data, DAVIT_TYPE_OPAQUE, result->element_size, 1)
               : dvt_view_line(data, type, (size_t)dvt_number_size(type), 1);
}

static davit_status reduce_at(const dvt_site *site, const davit_view *result, dvt_reduction *job)
{
    void *scratch;

    DVT_TRY(dvt_site_alloc(&scratch, DVT_REDUCE_BYTES, site));
    job->scratch = scratch;

    const davit_view total = total_for(result, scratch, job->terms.src_type, job->op);
    davit_status status = submit(site, job);

    if (status == DAVIT_SUCCESS)
        status = davit__copy_queue(result, &total, site->stream);
    dvt_site_free(scratch, site);
    return status;
}

/* Back ends take records as one aligned line, so they are packed first. */
static davit_status reduce_records(const dvt_site *site, const davit_view *result,
                                   dvt_reduction *job, const dvt_operand *src)
{
    const size_t size = src->view->element_size;
    void *buffer;

    DVT_TRY(dvt_site_alloc(&buffer, src->count * (int64_t)size, site));

    const davit_view line = dvt_view_line(buffer, DAVIT_TYPE_OPAQUE, size, src->count);
    davit_status status = davit__copy_queue(&line, src->view, site->stream);

    job->terms.src = buffer;
    job->terms.rank = 1;
    job->terms.axis[0] = (dvt_axis){src->count, 0, (int64_t)size};
    if (status == DAVIT_SUCCESS)
        status = reduce_at(site, result, job);
    dvt_site_free(buffer, site);
    return status;
}

/* A dot product whose one operand has to be brought to the other first. */
static davit_status reduce_brought(const dvt_site *site, const davit_view *result,
                                   dvt_reduction *job, const dvt_operand *a, const dvt_operand *b)
{
    const bool bring_a = !dvt_site_reaches(site, &a->place);
    const dvt_operand *far = bring_a ? a : b;
    void *buffer;

    DVT_TRY(dvt_site_alloc(&buffer, far->count * (int64_t)far->view->element_size, site));

    const davit_view near =
        dvt_view_line(buffer, far->view->type, far->view->element_size, far->count);
    davit_status status = davit__copy_queue(&near, far->view, site->stream);

    dvt_move_pair(&job->terms, bring_a ? b->view : &near, bring_a ? &near : a->view);
    dvt_move_order(&job->terms, true);
    if (status == DAVIT_SUCCESS)
        status = reduce_at(site, result, job);
    dvt_site_free(buffer, site);
    return status;
}

davit_status dvt_reducing_open(dvt_reducing *call)
{
    const dvt_operand *a = call->a;
    const dvt_operand *b = call->b;
    dvt_stream *stream;

    DVT_TRY(davit__stream_find(&stream, call->handle, davit__device_current()));
    DVT_TRY(dvt_record_admit(&a->place));
    DVT_TRY(dvt_record_admit(&b->place));
    DVT_TRY(dvt_record_admit(&call->result->place));
    if (!call->handle) {
        DVT_TRY(dvt_operand_await(a, stream));
        if (b != a)
            DVT_TRY(dvt_operand_await(b, stream));
        if (call->result->place.memory != DAVIT_MEMORY_HOST)
            DVT_TRY(dvt_operand_await(call->result, stream));
    }
    return dvt_site_open(&call->site,
                         dvt_site_of(dvt_place_on_host(&a->place) ? &b->place : &a->place, stream),
                         stream);
}

davit_status dvt_reducing_close(davit_status status, const dvt_reducing *call)
{
    dvt_stream *stream = call->site.origin;

    status = dvt_site_close(status, &call->site);
    if (call->handle) {
        status = dvt_operand_note(status, call->a, false, stream);
        if (call->b != call->a)
            status = dvt_operand_note(status, call->b, false, stream);
        status = dvt_operand_note(status, call->result, true, stream);
    }
    return dvt_stream_finish(status, stream, call->handle);
}

static davit_status give_neutral(const davit_view *result, davit_type terms, davit_op op,
                                 davit_stream handle)
{
    const dvt_bits number = dvt_neutral(terms, op);
    dvt_total record;
    const void *value = dvt_record_size(op) ? (const void *)&record : &number;

    if (dvt_record_size(op))
        dvt_total_start(&record, op);
    return dvt_fill(result, value, total_for(result, value, terms, op).type, handle);
}

/* Merges axes, but keeps the element order. */
static void order_by_element(dvt_move *terms)
{
    int64_t before = 1;

    for (int k = 0; k < terms->rank; k++) {
        terms->axis[k].dst = before;
        before *= terms->axis[k].extent;
    }
    dvt_move_order(terms, false);
}

/* `b` is `a` itself unless this is a dot product. */
static davit_status run(const davit_view *result, const dvt_operand *a, const dvt_operand *b,
                        dvt_reduction *job, davit_stream handle)
{
    dvt_operand total;
    davit_view retyped;
    dvt_reducing call = {.result = &total, .a = a, .b = b, .handle = handle};
    const dvt_site *site = &call.site;

    DVT_TRY(dvt_operand_check(&total, result, "result"));
    DVT_TRY(dvt_totals_check(&total, &retyped, job->op));
    if (total.count != 1)
        return davit__fail(DAVIT_ERROR_SHAPE, "result has %" PRId64 " elements, and must have one",
                           total.count);
    DVT_TRY(dvt_shapes_check(&job->terms, b, a));
    if (a->empty)
        return give_neutral(total.view, a->view->type, job->op, handle);
    if (job->op == DAVIT_OP_MINLOC || job->op == DAVIT_OP_MAXLOC)
        order_by_element(&job->terms);
    else
        dvt_move_order(&job->terms, true);
    if (a == b)
        job->terms.dst = NULL;
    DVT_TRY(dvt_reducing_open(&call));
    if (a->view->type == DAVIT_TYPE_OPAQUE)
        return dvt_reducing_close(reduce_records(site, total.view, job, a), &call);

    const bool together =
        a == b || (dvt_site_reaches(site, &a->place) && dvt_site_reaches(site, &b->place));

    return dvt_reducing_close(together ? reduce_at(site, total.view, job)
                                       : reduce_brought(site, total.view, job, a, b),
                              &call);
}

void dvt_padding_drop(dvt_operand *operand, davit_view *inner, const davit_view *model, int axis)
{
    const int64_t padding = operand->empty ? 0 : davit__view_padding(model, axis);

    if (padding == 0)
        return;
    if (operand->view != inner)
        *inner = *operand->view;
    operand->view = inner;
    operand->count -= operand->count / inner->extent[axis] * padding;
    inner->extent[axis] -= padding;
    if (model->stride[axis] < 0)
        inner->data = (char *)inner->data + padding * inner->stride[axis];
}

/* The same for all axes. Says whether there was any. */
static bool drop_padding(dvt_operand *operand, davit_view *inner, const davit_view *model)
{
    for (int k = 0; k < model->rank; k++)
        dvt_padding_drop(operand, inner, model, k);
    return operand->view == inner;
}

static bool same_shape(const davit_view *a, const davit_view *b)
{
    return a->rank == b->rank &&
           memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0;
}

/* `inner` is `src` without its padding, which a backward axis has at its start. */
static davit_status frame_of(dvt_frame *frame, const davit_view *inner, const davit_view *src,
                             const int64_t *lbounds)
{
    if (src->rank > DAVIT_LOCATION_RANK)
        return davit__fail(DAVIT_ERROR_SHAPE, "src has rank %d, but a location has %d indices",
                           src->rank, DAVIT_LOCATION_RANK);
    for (int k = 0; k < DAVIT_LOCATION_RANK; k++) {
        frame->extent[k] = k < src->rank ? inner->extent[k] : 1;
        frame->lower[k] = k < src->rank && lbounds ? lbounds[k] : 0;
        if (k < src->rank && frame->lower[k] > INT64_MAX - src->extent[k])
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "the lower bound %" PRId64 " leaves no room for an upper one",
                               frame->lower[k]);
        if (k < src->rank && src->stride[k] < 0)
            frame->lower[k] += src->extent[k] - inner->extent[k];
    }
    return DAVIT_SUCCESS;
}

static davit_status reduce(const davit_view *result, const davit_view *src, const int64_t *lbounds,
                           davit_op op, davit_stream handle)
{
    dvt_reduction job = {.op = op};
    dvt_operand operand;
    davit_view inner;

    DVT_TRY(davit__views_translate(&result, 1, "result"));
    DVT_TRY(davit__views_translate(&src, 1, "src"));
    DVT_TRY(dvt_operand_check(&operand, src, "src"));
    DVT_TRY(dvt_terms_check(&operand, &inner, op));
    drop_padding(&operand, &inner, src);
    if ((op == DAVIT_OP_MINLOC || op == DAVIT_OP_MAXLOC) && src->type != DAVIT_TYPE_OPAQUE)
        DVT_TRY(frame_of(&job.frame, operand.view, src, lbounds));
    return run(result, &operand, &operand, &job, handle);
}

static davit_status reduce_location(const davit_view *result, const davit_view *src,
                                    const int64_t *lbounds, davit_op op, davit_stream handle)
{
    if (op != DAVIT_OP_MINLOC && op != DAVIT_OP_MAXLOC)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "op is %d, and must be DAVIT_OP_MINLOC or _MAXLOC",
                           (int)op);
    return reduce(result, src, lbounds, op, handle);
}

static davit_status dot(const davit_view *result, const davit_view *a, const davit_view *b,
                        davit_stream handle)
{
    dvt_operand first;
    dvt_operand second;
    davit_view inner[2];

    DVT_TRY(davit__views_translate(&result, 1, "result"));
    DVT_TRY(davit__views_translate(&a, 1, "a"));
    DVT_TRY(davit__views_translate(&b, 1, "b"));
    DVT_TRY(dvt_operand_check(&first, a, "a"));
    DVT_TRY(dvt_operand_check(&second, b, "b"));
    DVT_TRY(dvt_number_check(a, "a"));
    if (a->type != b->type)
        return davit__fail(DAVIT_ERROR_TYPE, "a has type %s, but b has type %s",
                           davit__type_name(a->type), davit__type_name(b->type));

    const bool a_padded = drop_padding(&first, &inner[0], a);
    const bool b_padded = drop_padding(&second, &inner[1], b);

    if (a_padded != b_padded && same_shape(a, b))
        drop_padding(a_padded ? &second : &first, &inner[a_padded], a_padded ? a : b);
    return run(result, &first, &second, &(dvt_reduction){.op = DAVIT_OP_SUM}, handle);
}

davit_status dvt_exact_sums_clear(void *sums, int64_t count, dvt_stream *stream)
{
    const dvt_move clear = {.dst = sums,
                            .dst_size = 16,
                            .src_size = 16,
                            .factor = 1,
                            .rank = 1,
                            .axis = {{count * (int64_t)sizeof(davit_exact_sum) / 16, 16, 0}}};

    return dvt_move_queue(&clear, stream);
}

davit_status dvt_exact_sums_merge(void *result, const void *sums, int64_t count, dvt_stream *stream)
{
    const int64_t size = sizeof(davit_exact_sum);
    const davit_view total = dvt_view_line(result, DAVIT_TYPE_OPAQUE, (size_t)size, 1);
    dvt_reduction job = {
        .terms = {.src = sums, .src_size = size, .rank = 1, .axis = {{count, 0, size}}},
        .op = DAVIT_OP_EXACT_SUM};
    dvt_site site;

    DVT_TRY(dvt_site_open(&site, dvt_table->synchronous ? DVT_CPU : stream->queue.device, stream));
    return dvt_site_close(reduce_at(&site, &total, &job), &site);
}

davit_status davit__fold(const dvt_folding *folding, dvt_stream *stream)
{
    return folding->count == 0 ? DAVIT_SUCCESS : dvt_table->move->fold(folding, stream->queue);
}

davit_status davit_reduce(const davit_view *result, const davit_view *src, davit_op op,
                          davit_stream stream)
{
    return DVT_CALL(reduce(result, src, NULL, op, davit__stream_given(stream)),
                    "result=%p, src=%p, op=%d, stream=%p", dvt_view_data(result),
                    dvt_view_data(src), (int)op, (void *)stream);
}

davit_status davit_reduce_location(const davit_view *result, const davit_view *src,
                                   const int64_t *lbounds, davit_op op, davit_stream stream)
{
    return DVT_CALL(reduce_location(result, src, lbounds, op, davit__stream_given(stream)),
                    "result=%p, src=%p, lbounds=%p, op=%d, stream=%p", dvt_view_data(result),
                    dvt_view_data(src), (const void *)lbounds, (int)op, (void *)stream);
}

davit_status davit_dot(const davit_view *result, const davit_view *a, const davit_view *b,
                       davit_stream stream)
{
    return DVT_CALL(dot(result, a, b, davit__stream_given(stream)),
                    "result=%p, a=%p, b=%p, stream=%p", dvt_view_data(result), dvt_view_data(a),
                    dvt_view_data(b), (void *)stream);
}
