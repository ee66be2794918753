/* The story of a copy: check, plan, run. */
#include "core/copy/copying.h"
#include "core/interop.h"

davit_status dvt_plan_perform(dvt_plan *plan, davit_stream handle)
{
    dvt_stream *stream;

    DVT_TRY(davit__stream_find(&stream, handle, davit__device_current()));

    const dvt_situation situation = dvt_situation_of(stream, !handle);

    dvt_plan_route(plan, &situation);
    dvt_plan_report(plan);
    if (!handle)
        DVT_TRY(dvt_plan_await(plan, stream));

    const davit_status status = dvt_plan_run(plan, stream);

    return dvt_stream_finish(handle ? dvt_plan_note(status, plan, stream) : status, stream, handle);
}

static davit_status copy(const davit_view *dst, const davit_view *src, const double *factor,
                         davit_stream handle)
{
    dvt_plan plan;

    DVT_TRY(davit__pair_translate(&dst, &src));
    DVT_TRY(dvt_copy_check(&plan, dst, src, factor));
    return dvt_plan_perform(&plan, handle);
}

static davit_status copy_bytes(void *dst, const void *src, size_t bytes, davit_stream handle)
{
    dvt_plan plan;

    DVT_TRY(dvt_bytes_translate((const void **)&dst, bytes, "dst"));
    DVT_TRY(dvt_bytes_translate(&src, bytes, "src"));
    DVT_TRY(dvt_bytes_check(&plan, dst, src, bytes));
    return dvt_plan_perform(&plan, handle);
}

davit_status davit__copy_complete(const davit_view *dst, const davit_view *src, dvt_stream *stream)
{
    /* Up to here a kernel of our own ends sooner than the vendor's contiguous copy. */
    enum { KERNEL_UNITS = 1 << 20 };
    dvt_situation situation = dvt_situation_of(stream, false);
    dvt_plan plan;

    DVT_TRY(dvt_copy_check(&plan, dst, src, NULL));
    situation.fused = plan.dst.memory == DAVIT_MEMORY_DEVICE &&
                      plan.src.memory == DAVIT_MEMORY_DEVICE &&
                      dvt_move_count(&plan.move) <= KERNEL_UNITS;
    dvt_plan_route(&plan, &situation);
    dvt_plan_report(&plan);
    if (dvt_plan_stays_on_device(&plan, stream->queue.device))
        return dvt_table->move->complete(&plan.move, stream->queue);
    return dvt_stream_await(dvt_plan_run(&plan, stream), stream);
}

davit_status davit_copy(const davit_view *dst, const davit_view *src, davit_stream stream)
{
    return DVT_CALL(copy(dst, src, NULL, davit__stream_given(stream)), "dst=%p, src=%p, stream=%p",
                    dvt_view_data(dst), dvt_view_data(src), (void *)stream);
}

davit_status davit_copy_scaled(const davit_view *dst, const davit_view *src, double scale,
                               davit_stream stream)
{
    return DVT_CALL(copy(dst, src, &scale, davit__stream_given(stream)),
                    "dst=%p, src=%p, scale=%g, stream=%p", dvt_view_data(dst), dvt_view_data(src),
                    scale, (void *)stream);
}

davit_status davit_memcpy(void *dst, const void *src, size_t bytes, davit_stream stream)
{
    return DVT_CALL(copy_bytes(dst, src, bytes, davit__stream_given(stream)),
                    "dst=%p, src=%p, bytes=%zu, stream=%p", dst, src, bytes, (void *)stream);
}
