/* Reductions along one axis. The totals are made where the data lives, and then copied out.
 *
 * A short line is combined in order. A long one is first dealt out to lanes, like cards, so that
 * few long lines also fill a GPU. The lanes' totals are then a shorter line. */
#include "core/copy/copying.h"
#include "core/interop.h"

enum { SHORT_LINE = 256, LANE_TERMS = 32 };

/* Contiguous totals for `src`, whose axis has shrunk to `lanes`. */
static davit_view totals_of(int64_t *bytes, const davit_view *src, int axis, int64_t lanes,
                            davit_op op)
{
    davit_view totals = *src;

    totals.type = (davit_type)dvt_total_type(src->type, op);
    totals.element_size = (size_t)dvt_number_size(totals.type);
    totals.extent[axis] = lanes;
    *bytes = (int64_t)totals.element_size;
    for (int k = 0; k < totals.rank; k++) {
        totals.stride[k] = *bytes;
        if (__builtin_mul_overflow(*bytes, totals.extent[k], bytes))
            *bytes = INT64_MAX;
    }
    return totals;
}

/* Combines `count` lanes from `first` on, each of `length` terms. */
static davit_status queue_lanes(const dvt_site *site, davit_view totals, davit_view src, int axis,
                                int64_t first, int64_t count, int64_t length, davit_op op)
{
    const dvt_axis line = {length, 0, length > 1 ? totals.extent[axis] * src.stride[axis] : 0};
    dvt_reduction job = {.op = op, .along = true};

    if (count == 0)
        return DAVIT_SUCCESS;
    totals.data = (char *)totals.data + first * totals.stride[axis];
    src.data = (char *)src.data + first * src.stride[axis];
    totals.extent[axis] = src.extent[axis] = count;
    dvt_move_pair(&job.terms, &totals, &src);
    dvt_move_order(&job.terms, true);
    job.terms.axis[job.terms.rank++] = line;
    DVT_TRY(dvt_site_ready(site));
    return dvt_submit_reduce(site->ops, &job, site->stream);
}

/* Replaces `src` with the totals of its lanes, which the caller frees unless they are NULL. */
static davit_status shorten(const dvt_site *site, davit_view *src, int axis, davit_op op)
{
    const davit_view terms = *src;
    const int64_t length = terms.extent[axis];
    const int64_t lanes = length <= SHORT_LINE ? 1 : length / LANE_TERMS;
    const int64_t longer = length % lanes;
    int64_t bytes;

    *src = totals_of(&bytes, &terms, axis, lanes, op);
    src->data = NULL;
    DVT_TRY(dvt_site_alloc(&src->data, bytes, site));
    DVT_TRY(queue_lanes(site, *src, terms, axis, 0, longer, length / lanes + 1, op));
    return queue_lanes(site, *src, terms, axis, longer, lanes - longer, length / lanes, op);
}

static davit_view without_axis(davit_view view, int axis)
{
    view.rank--;
    for (int k = axis; k < view.rank; k++) {
        view.extent[k] = view.extent[k + 1];
        view.stride[k] = view.stride[k + 1];
    }
    return view;
}

static davit_status reduce_at(const dvt_site *site, const davit_view *result, davit_view lines,
                              int axis, davit_op op)
{
    davit_status status;
    void *buffer = NULL;

    do {
        status = shorten(site, &lines, axis, op);
        dvt_site_free(buffer, site);
        buffer = lines.data;
    } while (status == DAVIT_SUCCESS && lines.extent[axis] > 1);
    lines = without_axis(lines, axis);
    if (status == DAVIT_SUCCESS)
        status = davit__copy_queue(result, &lines, site->stream);
    dvt_site_free(buffer, site);
    return status;
}

static davit_status check_shape(const dvt_operand *result, const davit_view *src, int axis)
{
    davit_view lines = without_axis(*src, axis);
    dvt_operand model = {.view = &lines, .count = 1};
    dvt_move unused;

    for (int k = 0; k < lines.rank; k++)
        if (__builtin_mul_overflow(model.count, lines.extent[k], &model.count))
            model.count = INT64_MAX;
    DVT_TRY(dvt_failed_in(dvt_shapes_check(&unused, result, &model),
                          "result must have the shape of src without that axis"));
    return dvt_target_check(result);
}

static davit_status reduce_along(const davit_view *result, const davit_view *src, int axis,
                                 davit_op op, davit_stream handle)
{
    dvt_operand terms;
    dvt_operand totals;
    davit_view retyped[2];
    dvt_reducing call = {.result = &totals, .a = &terms, .b = &terms, .handle = handle};

    DVT_TRY(davit__views_translate(&result, 1, "result"));
    DVT_TRY(davit__views_translate(&src, 1, "src"));
    DVT_TRY(dvt_operand_check(&terms, src, "src"));
    DVT_TRY(dvt_operand_check(&totals, result, "result"));
    if (axis < 0 || axis >= src->rank)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "src has rank %d, and so no axis %d", src->rank,
                           axis);
    if (dvt_record_size(op))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "locations and exact sums are not taken along an axis: use davit_reduce "
                           "for each line");
    DVT_TRY(dvt_terms_check(&terms, &retyped[0], op));
    DVT_TRY(dvt_totals_check(&totals, &retyped[1], op));
    DVT_TRY(check_shape(&totals, src, axis));
    if (terms.empty) {
        const dvt_bits neutral = dvt_neutral(terms.view->type, op);

        return dvt_fill(totals.view, &neutral, (davit_type)dvt_total_type(terms.view->type, op),
                        handle);
    }
    dvt_padding_drop(&terms, &retyped[0], src, axis);
    DVT_TRY(dvt_reducing_open(&call));
    return dvt_reducing_close(reduce_at(&call.site, totals.view, *terms.view, axis, op), &call);
}

davit_status davit_reduce_along(const davit_view *result, const davit_view *src, int axis,
                                davit_op op, davit_stream stream)
{
    return DVT_CALL(reduce_along(result, src, axis, op, davit__stream_given(stream)),
                    "result=%p, src=%p, axis=%d, op=%d, stream=%p", dvt_view_data(result),
                    dvt_view_data(src), axis, (int)op, (void *)stream);
}
