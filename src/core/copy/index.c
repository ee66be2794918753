/* Gather and scatter. The work is done where the indexed array lives, on three lines of elements.
 * A view that is no such line, or cannot be used there as it is, goes through a temporary. */
#include "core/copy/copying.h"
#include "core/interop.h"
#include <inttypes.h>

enum { DST, SRC, INDEX, LINES };

typedef struct request {
    dvt_operand operand[LINES];
    dvt_indexing job;
    davit_view line[LINES];
    void *temporary[LINES];
} request;

static davit_status check_op(const davit_view *dst, davit_op op)
{
    if (op == DAVIT_OP_REPLACE)
        return DAVIT_SUCCESS;
    if (op != DAVIT_OP_SUM && op != DAVIT_OP_MIN && op != DAVIT_OP_MAX)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "op is %d, and must be DAVIT_OP_REPLACE, _SUM, _MIN or _MAX", (int)op);
    return dvt_op_check(dst, op, "dst");
}

static davit_status check_request(request *r, const davit_view *dst, const davit_view *src,
                                  const davit_view *index)
{
    const dvt_operand *list = &r->operand[r->job.scatter ? SRC : DST];

    DVT_TRY(dvt_operand_check(&r->operand[DST], dst, "dst"));
    DVT_TRY(dvt_operand_check(&r->operand[SRC], src, "src"));
    DVT_TRY(dvt_operand_check(&r->operand[INDEX], index, "index"));
    DVT_TRY(dvt_types_check(dst, src));
    DVT_TRY(check_op(dst, (davit_op)r->job.op));
    if (!dvt_is_integer(index->type))
        return davit__fail(DAVIT_ERROR_TYPE, "index has type %s, and must hold integers",
                           davit__type_name(index->type));
    if (list->count != r->operand[INDEX].count)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s has %" PRId64 " elements, but index has %" PRId64,
                           r->job.scatter ? "src" : "dst", list->count, r->operand[INDEX].count);
    return dvt_target_check(&r->operand[DST]);
}

/* Whether one stride leads through the elements in their order. */
static bool as_line(davit_view *line, const dvt_operand *operand)
{
    const davit_view *view = operand->view;
    int64_t before = 1;

    *line = dvt_view_line(view->data, view->type, view->element_size, operand->count);
    for (int k = 0; k < view->rank && !operand->empty; k++) {
        if (view->extent[k] == 1)
            continue;
        if (before == 1)
            line->stride[0] = view->stride[k];
        else if (view->stride[k] % before != 0 || view->stride[k] / before != line->stride[0])
            return false;
        before *= view->extent[k];
    }
    return true;
}

static int64_t alignment(const davit_view *line)
{
    const uint64_t bits =
        16 | (uintptr_t)line->data | (uint64_t)line->stride[0] | line->element_size;
    return (int64_t)(bits & (0 - bits));
}

/* Atomics need each real and integer to be aligned. */
static bool is_aligned(const davit_view *line)
{
    return line->type == DAVIT_TYPE_OPAQUE ||
           alignment(line) >= (int64_t)line->element_size / (dvt_is_complex(line->type) ? 2 : 1);
}

/* DST comes first, since the others must keep clear of it. */
static davit_status make_line(request *r, int which, const dvt_site *site)
{
    const dvt_operand *operand = &r->operand[which];
    const davit_view *model = r->operand[which == SRC ? DST : which].view;
    davit_view *line = &r->line[which];
    const bool straight = as_line(line, operand);

    if (operand->empty || (straight && line->type == model->type && is_aligned(line) &&
                           dvt_site_reaches(site, &operand->place) &&
                           (which == DST || !davit__views_may_overlap(&r->line[DST], line))))
        return DAVIT_SUCCESS;
    if (operand->count > INT64_MAX / (int64_t)model->element_size)
        return davit__fail(DAVIT_ERROR_OVERFLOW,
                           "the size of %" PRId64 " converted elements overflows", operand->count);
    DVT_TRY(
        dvt_site_alloc(&r->temporary[which], operand->count * (int64_t)model->element_size, site));
    *line = dvt_view_line(r->temporary[which], model->type, model->element_size, operand->count);
    return davit__copy_queue(line, operand->view, site->stream);
}

static void describe(dvt_indexing *job, const davit_view line[LINES])
{
    const davit_view *array = &line[job->scatter ? DST : SRC];
    const davit_view *list = &line[job->scatter ? SRC : DST];

    job->array = array->data;
    job->array_stride = array->stride[0];
    job->extent = array->extent[0];
    job->list = list->data;
    job->list_stride = list->stride[0];
    job->count = list->extent[0];
    job->index = line[INDEX].data;
    job->index_stride = line[INDEX].stride[0];
    job->index_type = line[INDEX].type;
    job->type = line[DST].type;
    job->size = (int64_t)line[DST].element_size;
    job->unit = (int32_t)dvt_least(alignment(array), alignment(list));
}

static davit_status run_job(dvt_indexing *job, const dvt_site *site)
{
    void *claims = NULL;

    if (site->device != DVT_CPU && job->scatter && job->op == DAVIT_OP_REPLACE &&
        job->size > job->unit)
        DVT_TRY(dvt_site_alloc(&claims, job->extent * (int64_t)sizeof *job->claims, site));
    job->claims = claims;

    davit_status status = dvt_site_ready(site);

    if (status == DAVIT_SUCCESS)
        status = dvt_submit_index(site->ops, job, site->stream);
    dvt_site_free(claims, site);
    return status;
}

static davit_status run_on_lines(request *r, const dvt_site *site)
{
    for (int which = DST; which < LINES; which++)
        DVT_TRY(make_line(r, which, site));
    describe(&r->job, r->line);
    DVT_TRY(run_job(&r->job, site));
    return r->temporary[DST] ? davit__copy_queue(r->operand[DST].view, &r->line[DST], site->stream)
                             : DAVIT_SUCCESS;
}

static davit_status run_request(request *r, int device, dvt_stream *stream)
{
    dvt_site site;

    DVT_TRY(dvt_site_open(&site, device, stream));

    const davit_status status = run_on_lines(r, &site);

    for (int which = DST; which < LINES; which++)
        dvt_site_free(r->temporary[which], &site);
    return dvt_site_close(status, &site);
}

/* The default stream is every thread's, so the call has words of its own. */
static davit_status run_blocking(request *r, int device, dvt_stream *stream)
{
    dvt_strays *strays;

    for (int which = DST; which < LINES; which++)
        DVT_TRY(dvt_operand_await(&r->operand[which], stream));
    DVT_TRY(dvt_strays_take(&strays, stream->queue.device));
    r->job.stray = dvt_strays_words(strays);

    davit_status status = dvt_stream_finish(run_request(r, device, stream), stream, NULL);

    if (status == DAVIT_SUCCESS)
        status = dvt_strays_report(strays, false);
    dvt_strays_return(strays);
    return status;
}

static davit_status run_queued(request *r, int device, dvt_stream *stream)
{
    dvt_strays *strays;

    for (int which = DST; which < LINES; which++)
        if (!r->operand[which].empty)
            DVT_TRY(dvt_record_admit(&r->operand[which].place));
    DVT_TRY(dvt_strays_of(&strays, stream));
    r->job.stray = dvt_strays_words(strays);

    davit_status status = run_request(r, device, stream);

    if (status == DAVIT_SUCCESS)
        status = dvt_strays_watch(strays, stream);
    for (int which = LINES - 1; which >= DST; which--)
        status = dvt_operand_note(status, &r->operand[which], which == DST, stream);
    return status;
}

static davit_status move_indexed(const davit_view *dst, const davit_view *src,
                                 const davit_view *index, dvt_indexing job, davit_stream handle)
{
    request r = {.job = job};
    dvt_stream *stream;

    DVT_TRY(davit__pair_translate(&dst, &src));
    DVT_TRY(davit__views_translate(&index, 1, "index"));
    DVT_TRY(check_request(&r, dst, src, index));
    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));
    if (r.operand[job.scatter ? SRC : DST].empty)
        return dvt_stream_finish(DAVIT_SUCCESS, stream, handle);

    const int device = dvt_site_of(&r.operand[job.scatter ? DST : SRC].place, stream);

    return handle ? dvt_stream_finish(run_queued(&r, device, stream), stream, handle)
                  : run_blocking(&r, device, stream);
}

#define INDEXED_CALL(is_scatter)                                                                 \
    DVT_CALL(move_indexed(dst, src, index,                                                       \
                          (dvt_indexing){.base = base, .op = op, .scatter = is_scatter},         \
                          davit__stream_given(stream)),                                          \
             "dst=%p, src=%p, index=%p, base=%" PRId64 ", op=%d, stream=%p", dvt_view_data(dst), \
             dvt_view_data(src), dvt_view_data(index), base, (int)op, (void *)stream)

davit_status davit_gather(const davit_view *dst, const davit_view *src, const davit_view *index,
                          int64_t base, davit_op op, davit_stream stream)
{
    return INDEXED_CALL(false);
}

davit_status davit_scatter(const davit_view *dst, const davit_view *src, const davit_view *index,
                           int64_t base, davit_op op, davit_stream stream)
{
    return INDEXED_CALL(true);
}
