/* Reductions and dot products. They are done where the data lives, and one number is copied out. */
#include "core/copy/copying.h"
#include "core/memory/pitch.h"
#include <inttypes.h>

static davit_status check_result(dvt_operand *operand, const davit_view *result)
{
    DVT_TRY(dvt_operand_check(operand, result, "result"));
    DVT_TRY(dvt_number_check(result, "result"));
    if (operand->count != 1)
        return davit__fail(DAVIT_ERROR_SHAPE, "result has %" PRId64 " elements, and must have one",
                           operand->count);
    return DAVIT_SUCCESS;
}

static davit_status reduce_at(const dvt_site *site, const davit_view *result, dvt_reduction *job)
{
    const davit_type type = (davit_type)dvt_total_type(job->terms.src_type, job->op);
    void *scratch;

    DVT_TRY(dvt_site_alloc(&scratch, DVT_REDUCE_BYTES, site));
    job->scratch = scratch;

    const davit_view total = dvt_view_line(scratch, type, (size_t)dvt_number_size(type), 1);
    davit_status status = dvt_site_ready(site);

    if (status == DAVIT_SUCCESS)
        status = dvt_submit_reduce(site->ops, job, site->stream);
    if (status == DAVIT_SUCCESS)
        status = davit__copy_queue(result, &total, site->stream);
    dvt_site_free(scratch, site);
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

/* `b` is `a` itself unless this is a dot product. */
static davit_status run(const davit_view *result, const dvt_operand *a, const dvt_operand *b,
                        davit_op op, davit_stream handle)
{
    dvt_reduction job = {.op = op};
    dvt_operand total;
    dvt_stream *stream;
    dvt_site site;

    DVT_TRY(check_result(&total, result));
    DVT_TRY(dvt_shapes_check(&job.terms, b, a));
    if (a->empty) {
        const dvt_bits neutral = dvt_neutral(a->view->type, op);
        return dvt_fill(result, &neutral, (davit_type)dvt_total_type(a->view->type, op), handle);
    }
    dvt_move_order(&job.terms, true);
    if (a == b)
        job.terms.dst = NULL;
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    DVT_TRY(dvt_record_admit(&a->place));
    DVT_TRY(dvt_record_admit(&b->place));
    DVT_TRY(dvt_record_admit(&total.place));
    if (!handle) {
        DVT_TRY(dvt_operand_await(a, stream));
        if (b != a)
            DVT_TRY(dvt_operand_await(b, stream));
        if (total.place.memory != DAVIT_MEMORY_HOST)
            DVT_TRY(dvt_operand_await(&total, stream));
    }
    DVT_TRY(dvt_site_open(
        &site, dvt_site_of(dvt_place_on_host(&a->place) ? &b->place : &a->place, stream), stream));

    const bool together = dvt_site_reaches(&site, &a->place) && dvt_site_reaches(&site, &b->place);
    davit_status status =
        together ? reduce_at(&site, result, &job) : reduce_brought(&site, result, &job, a, b);

    status = dvt_site_close(status, &site);
    if (handle) {
        status = dvt_operand_note(status, a, false, stream);
        if (b != a)
            status = dvt_operand_note(status, b, false, stream);
        status = dvt_operand_note(status, &total, true, stream);
    }
    return dvt_stream_finish(status, stream, handle);
}

/* Leaves out the indices that are the padding of a pitched allocation in `model`, which has the
 * operand's shape, and says whether there were any. `inner` keeps the new view. */
static bool drop_padding(dvt_operand *operand, davit_view *inner, const davit_view *model)
{
    for (int k = 0; k < model->rank && !operand->empty; k++) {
        const int64_t padding = davit__view_padding(model, k);

        if (padding == 0)
            continue;
        if (operand->view != inner)
            *inner = *operand->view;
        operand->view = inner;
        operand->count -= operand->count / inner->extent[k] * padding;
        inner->extent[k] -= padding;
        if (model->stride[k] < 0)
            inner->data = (char *)inner->data + padding * inner->stride[k];
    }
    return operand->view == inner;
}

static bool same_shape(const davit_view *a, const davit_view *b)
{
    return a->rank == b->rank &&
           memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0;
}

static davit_status reduce(const davit_view *result, const davit_view *src, davit_op op,
                           davit_stream handle)
{
    dvt_operand operand;
    davit_view inner;

    DVT_TRY(dvt_operand_check(&operand, src, "src"));
    if ((unsigned)op > DAVIT_OP_MAX_ABS)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "op is %d, and must be DAVIT_OP_SUM, _PRODUCT, _MIN, _MAX or _MAX_ABS",
                           (int)op);
    DVT_TRY(dvt_op_check(src, op, "src"));
    drop_padding(&operand, &inner, src);
    return run(result, &operand, &operand, op, handle);
}

static davit_status dot(const davit_view *result, const davit_view *a, const davit_view *b,
                        davit_stream handle)
{
    dvt_operand first;
    dvt_operand second;
    davit_view inner[2];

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
    return run(result, &first, &second, DAVIT_OP_SUM, handle);
}

davit_status davit__fold(const dvt_folding *folding, dvt_stream *stream)
{
    return folding->count == 0 ? DAVIT_SUCCESS : dvt_table->move->fold(folding, stream->queue);
}

davit_status davit_reduce(const davit_view *result, const davit_view *src, davit_op op,
                          davit_stream stream)
{
    return DVT_CALL(reduce(result, src, op, davit__stream_given(stream)),
                    "result=%p, src=%p, op=%d, stream=%p", dvt_view_data(result),
                    dvt_view_data(src), (int)op, (void *)stream);
}

davit_status davit_dot(const davit_view *result, const davit_view *a, const davit_view *b,
                       davit_stream stream)
{
    return DVT_CALL(dot(result, a, b, davit__stream_given(stream)),
                    "result=%p, a=%p, b=%p, stream=%p", dvt_view_data(result), dvt_view_data(a),
                    dvt_view_data(b), (void *)stream);
}
