/* Fills. A value that repeats every few bytes travels inside the move; any other is put beside the
 * destination, and copied from there with strides of 0. */
#include "core/copy/copying.h"
#include "core/interop.h"

/* Below this, ragged ends are not worth launches of their own. */
#define LONG_RUN (INT64_C(4) << 20)

/* A move over the elements of `dst`, whose source is yet to be named. */
static davit_status check_target(dvt_plan *plan, const davit_view *dst)
{
    dvt_operand operand;
    dvt_move *move = &plan->move;

    DVT_TRY(dvt_operand_check(&operand, dst, "dst"));
    DVT_TRY(dvt_shapes_check(move, &operand, &operand));
    plan->dst = plan->src = operand.place;
    if (operand.empty)
        return DAVIT_SUCCESS;
    dvt_move_drop_source(move);
    dvt_move_order(move, false);
    return dvt_writes_check(move);
}

/* The largest power of two, up to 16, at whose multiples all elements start and end. */
static size_t alignment(const dvt_move *move)
{
    size_t bits = 16 | (uintptr_t)move->dst | (size_t)move->dst_size;

    for (int k = 0; k < move->rank; k++)
        bits |= (size_t)move->axis[k].dst;
    return bits & (0 - bits);
}

/* One long run whose ends are not aligned would go in narrow units. Its middle need not. */
static davit_status fill_pattern(dvt_plan *plan, davit_stream handle)
{
    const dvt_move whole = plan->move;

    if (whole.rank != 1 || whole.dst_size == 16 || whole.axis[0].dst != whole.dst_size ||
        whole.axis[0].extent * whole.dst_size < LONG_RUN)
        return dvt_plan_perform(plan, handle);

    const int64_t bytes = whole.axis[0].extent * whole.dst_size;
    const int64_t head = (int64_t)((0 - (uintptr_t)whole.dst) % 16);
    const int64_t bounds[4] = {0, head, bytes - (bytes - head) % 16, bytes};

    for (int k = 0; k < 3; k++) {
        if (bounds[k] == bounds[k + 1])
            continue;
        plan->move = whole;
        plan->move.dst += bounds[k];
        plan->move.axis[0].extent = (bounds[k + 1] - bounds[k]) / whole.dst_size;
        dvt_move_simplify(&plan->move);
        DVT_TRY(dvt_plan_perform(plan, handle));
    }
    return DAVIT_SUCCESS;
}

static davit_status broadcast_at(const dvt_site *site, const davit_view *dst, const void *element)
{
    void *buffer;

    DVT_TRY(dvt_site_alloc(&buffer, (int64_t)dst->element_size, site));

    const davit_view given = dvt_view_line(element, dst->type, dst->element_size, 1);
    const davit_view kept = dvt_view_line(buffer, dst->type, dst->element_size, 1);
    davit_view repeated = *dst;
    davit_status status = dvt_records(site->stream)
                              ? davit__upload(buffer, element, dst->element_size, site->stream)
                              : davit__copy_queue(&kept, &given, site->stream);

    repeated.data = buffer;
    memset(repeated.stride, 0, sizeof repeated.stride);
    if (status == DAVIT_SUCCESS)
        status = davit__copy_queue(dst, &repeated, site->stream);
    dvt_site_free(buffer, site);
    return status;
}

static davit_status broadcast(const dvt_plan *plan, const davit_view *dst, const void *element,
                              davit_stream handle)
{
    dvt_stream *stream;
    dvt_site site;
    /* A pageable copy of the value is consumed at once, wherever the caller's lives. */
    void *copy = davit__heap_alloc(1, dst->element_size);

    if (!copy)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    memcpy(copy, element, dst->element_size);

    davit_status status = davit__stream_find(&stream, handle, davit__device_current());

    if (status == DAVIT_SUCCESS && !handle)
        status = dvt_plan_await(plan, stream);
    if (status == DAVIT_SUCCESS)
        status = dvt_site_open(&site, dvt_site_of(&plan->dst, stream), stream);
    if (status == DAVIT_SUCCESS) {
        status = dvt_site_close(broadcast_at(&site, dst, copy), &site);
        status = dvt_stream_finish(handle ? dvt_plan_note(status, plan, stream) : status, stream,
                                   handle);
    }
    davit__heap_free(copy);
    return status;
}

static davit_status check_value(const davit_view *dst, const void *value, davit_type type,
                                davit_stream handle)
{
    const bool opaque = type == DAVIT_TYPE_OPAQUE;
    const davit_view view =
        dvt_view_line(value, type, opaque ? dst->element_size : (size_t)dvt_number_size(type), 1);
    dvt_operand operand;

    DVT_TRY(dvt_operand_check(&operand, &view, "value"));
    if (operand.place.memory == DAVIT_MEMORY_DEVICE)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "value %p is device memory, and must be on the host", value);
    if (operand.place.memory != DAVIT_MEMORY_HOST) { /* queued work may be writing it */
        DVT_TRY(
            dvt_record_forbid("a value in pinned or managed memory, which would be read only once",
                              "use davit_copy, or an ordinary variable"));
        DVT_TRY(davit__view_follow(&view, NULL));
        if (!handle)
            DVT_TRY(davit__stream_sync(dvt_stream_default(davit__device_current())));
    }
    return opaque ? DAVIT_SUCCESS : dvt_types_check(dst, &view);
}

davit_status dvt_fill(const davit_view *dst, const void *value, davit_type type,
                      davit_stream handle)
{
    dvt_bits number = {0, 0};
    dvt_plan plan;

    DVT_TRY(check_target(&plan, dst));
    DVT_TRY(check_value(dst, value, type, handle));
    if (plan.move.rank == 0)
        return dvt_plan_perform(&plan, handle);
    if (type != DAVIT_TYPE_OPAQUE) {
        memcpy(&number, value, (size_t)dvt_number_size(type));
        number = dvt_convert(number, dst->type, type);
        value = &number;
    }

    const size_t period = alignment(&plan.move);

    if (memcmp(value, (const char *)value + period, dst->element_size - period) != 0)
        return broadcast(&plan, dst, value, handle);
    dvt_move_repeat(&plan.move, value, period);
    return fill_pattern(&plan, handle);
}

static davit_status fill_bytes(const davit_view *dst, unsigned char value, davit_stream handle)
{
    dvt_plan plan;

    DVT_TRY(davit__views_translate(&dst, 1, "dst"));
    DVT_TRY(check_target(&plan, dst));
    if (plan.move.rank == 0)
        return dvt_plan_perform(&plan, handle);
    dvt_move_repeat(&plan.move, &value, 1);
    return fill_pattern(&plan, handle);
}

static davit_status fill(const davit_view *dst, const void *value, davit_type type,
                         davit_stream handle)
{
    DVT_TRY(davit__views_translate(&dst, 1, "dst"));
    return dvt_fill(dst, value, type, handle);
}

davit_status davit_fill(const davit_view *dst, const void *value, davit_type type,
                        davit_stream stream)
{
    return DVT_CALL(fill(dst, value, type, davit__stream_given(stream)),
                    "dst=%p, type=%s, stream=%p", dvt_view_data(dst), davit__type_name(type),
                    (void *)stream);
}

davit_status davit_fill_bytes(const davit_view *dst, unsigned char value, davit_stream stream)
{
    return DVT_CALL(fill_bytes(dst, value, davit__stream_given(stream)),
                    "dst=%p, value=%d, stream=%p", dvt_view_data(dst), value, (void *)stream);
}

static davit_status set_bytes(const void *dst, unsigned char value, size_t bytes,
                              davit_stream handle)
{
    DVT_TRY(dvt_bytes_translate(&dst, bytes, "dst"));

    const davit_view view = dvt_view_line(dst, DAVIT_TYPE_OPAQUE, bytes, 1);

    return fill_bytes(&view, value, handle);
}

davit_status davit_memset(void *dst, unsigned char value, size_t bytes, davit_stream stream)
{
    return DVT_CALL(set_bytes(dst, value, bytes, davit__stream_given(stream)),
                    "dst=%p, value=%d, bytes=%zu, stream=%p", dst, value, bytes, (void *)stream);
}
