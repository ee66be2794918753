/* Carrying a plan out, by each route. */
#include "core/copy/copying.h"
#include "core/copy/workers.h"
#include "core/trace.h"
#include <inttypes.h>
#include <string.h>

dvt_situation dvt_situation_of(const dvt_stream *stream, bool blocking)
{
    return (dvt_situation){.synchronous = dvt_table->synchronous,
                           .blocking = blocking,
                           .device = stream->queue.device,
                           .peer_enabled = dvt_peer_enabled};
}

davit_status davit__memcpy_queue(void *dst, const void *src, size_t bytes, dvt_stream *stream)
{
    return dvt_table->memory->copy(dst, src, bytes, stream->queue);
}

davit_status davit__upload(void *dst, const void *src, size_t bytes, dvt_stream *stream)
{
    void *staged = NULL;

    if (dvt_records(stream))
        return davit__upload_aside(dst, src, bytes, stream->queue.device);
    DVT_TRY(davit__buffer_alloc(&staged, bytes, DAVIT_MEMORY_PINNED, stream->queue.device, "table",
                                NULL));
    memcpy(staged, src, bytes);

    const davit_status status = davit__memcpy_queue(dst, staged, bytes, stream);

    davit__buffer_free(staged, stream);
    return status;
}

davit_status davit__table_create(void **table, const void *data, size_t bytes, dvt_stream *stream)
{
    void *made = NULL;

    DVT_TRY(davit__buffer_alloc(&made, bytes, DAVIT_MEMORY_DEVICE, stream->queue.device, "table",
                                stream));

    const davit_status status = davit__upload(made, data, bytes, stream);

    if (status == DAVIT_SUCCESS)
        *table = made;
    else
        davit__buffer_free(made, stream);
    return status;
}

/* A table that is too long for a kernel's parameters follows the stream to the device. */
static davit_status queue_by_table(const dvt_move *moves, size_t count, size_t bytes,
                                   dvt_stream *stream)
{
    void *encoded = davit__heap_resize(NULL, bytes, 1);
    void *table = NULL;
    dvt_program program;

    if (!encoded)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    dvt_table->move->encode(&program, encoded, moves, count);

    davit_status status = davit__table_create(&table, encoded, bytes, stream);

    program.table = table;
    if (status == DAVIT_SUCCESS)
        status = dvt_submit_program(&program, stream);
    davit__buffer_free(table, stream);
    davit__heap_free(encoded);
    return status;
}

davit_status dvt_moves_queue(const dvt_move *moves, size_t count, dvt_stream *stream)
{
    const size_t bytes = dvt_table->synchronous ? 0 : dvt_table->move->measure(moves, count);

    if (bytes > dvt_table->move->direct_bytes)
        return queue_by_table(moves, count, bytes, stream);
    return dvt_submit_moves(moves, count, stream);
}

davit_status dvt_move_queue(const dvt_move *move, dvt_stream *stream)
{
    if (!dvt_move_is_contiguous(move))
        return dvt_moves_queue(move, 1, stream);
    return dvt_submit_copy(move->dst, move->src, (size_t)(move->axis[0].extent * move->dst_size),
                           stream);
}

static davit_status route_and_run(dvt_plan *plan, dvt_stream *stream)
{
    const dvt_situation situation = dvt_situation_of(stream, false);

    dvt_plan_route(plan, &situation);
    return dvt_plan_run(plan, stream);
}

static davit_status run_through_temporary(const dvt_plan *plan, const dvt_site *site)
{
    const dvt_place between = {.memory = dvt_site_is_pageable(site) ? DAVIT_MEMORY_HOST
                                                                    : DAVIT_MEMORY_DEVICE,
                               .device = site->device};
    dvt_plan first = {.dst = between, .src = plan->src};
    dvt_plan second = {.dst = plan->dst, .src = between};
    void *buffer;

    DVT_TRY(dvt_site_alloc(&buffer, dvt_move_count(&plan->move) * plan->move.dst_size, site));
    dvt_move_to_buffer(&first.move, &plan->move, buffer, true);
    dvt_move_from_buffer(&second.move, &plan->move, buffer, true);

    davit_status status = route_and_run(&first, site->stream);

    if (status == DAVIT_SUCCESS)
        status = route_and_run(&second, site->stream);
    dvt_site_free(buffer, site);
    return status;
}

/* In a graph, a short copy goes as a kernel, so that the kernels around it need not hand over to a
 * copy engine. No kernel may write a symbol, which is memory that the pools do not know. */
static bool stays_among_kernels(const dvt_plan *plan, const dvt_site *site)
{
    enum { SHORT_BYTES = 64 << 10 };

    return dvt_records(site->stream) &&
           plan->move.axis[0].extent * plan->move.dst_size <= SHORT_BYTES &&
           dvt_site_reaches(site, &plan->dst) && dvt_site_reaches(site, &plan->src) &&
           davit__memory_known(plan->move.dst) != DAVIT_MEMORY_HOST;
}

static davit_status run_at(const dvt_plan *plan, const dvt_site *site)
{
    switch (plan->route) {
    case DVT_ROUTE_VENDOR:
        return stays_among_kernels(plan, site) ? dvt_moves_queue(&plan->move, 1, site->stream)
                                               : dvt_move_queue(&plan->move, site->stream);
    case DVT_ROUTE_KERNEL:
        return dvt_moves_queue(&plan->move, 1, site->stream);
    case DVT_ROUTE_STAGED:
        return dvt_stage(plan, site->stream);
    case DVT_ROUTE_TEMPORARY:
        return run_through_temporary(plan, site);
    default:
        if (dvt_table->synchronous)
            return dvt_moves_queue(&plan->move, 1, site->stream);
        DVT_TRY(dvt_site_ready(site));
        dvt_workers_run(&plan->move, 1);
        return DAVIT_SUCCESS;
    }
}

davit_status dvt_plan_admit(const dvt_plan *plan)
{
    if (plan->move.rank == 0 || !dvt_this_thread.recorded)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_record_admit(&plan->dst));
    return dvt_record_admit(&plan->src);
}

davit_status dvt_plan_run(const dvt_plan *plan, dvt_stream *stream)
{
    int device = plan->device;
    dvt_site site;

    DVT_TRY(dvt_plan_admit(plan));
    if (plan->route == DVT_ROUTE_NONE)
        return DAVIT_SUCCESS;
    if (plan->route == DVT_ROUTE_CPU)
        device = DVT_CPU;
    if (plan->route == DVT_ROUTE_TEMPORARY)
        device = dvt_site_of(&plan->dst, stream);
    DVT_TRY(dvt_site_open(&site, device, stream));
    return dvt_site_close(run_at(plan, &site), &site);
}

static davit_status await_defaults(const dvt_place *place, dvt_stream *stream)
{
    if (dvt_table->synchronous)
        return DAVIT_SUCCESS;
    if (place->memory == DAVIT_MEMORY_HOST)
        return davit__stream_sync(stream);
    if (place->memory != DAVIT_MEMORY_DEVICE || place->device == stream->queue.device)
        return DAVIT_SUCCESS;
    return davit__stream_follow(stream, dvt_stream_default(place->device));
}

davit_status dvt_operand_await(const dvt_operand *operand, dvt_stream *stream)
{
    DVT_TRY(dvt_range_await(dvt_range_of_view(operand->view), stream));
    return await_defaults(&operand->place, stream);
}

davit_status dvt_plan_await(const dvt_plan *plan, dvt_stream *stream)
{
    if (plan->move.rank > 0) {
        DVT_TRY(dvt_range_await(dvt_side_span(&plan->move, true), stream));
        if (plan->move.src)
            DVT_TRY(dvt_range_await(dvt_side_span(&plan->move, false), stream));
    }
    if (plan->dst.memory == DAVIT_MEMORY_DEVICE)
        DVT_TRY(await_defaults(&plan->dst, stream));
    return await_defaults(&plan->src, stream);
}

static davit_status note(davit_status status, const dvt_place *place, dvt_range span, bool written,
                         dvt_stream *stream)
{
    if (place->memory == DAVIT_MEMORY_HOST)
        return written && stream->order.deferred_count > 0 ? dvt_stream_finish(status, stream, NULL)
                                                           : status;
    if (status == DAVIT_SUCCESS)
        return dvt_range_use(span, stream);
    davit__quiet_begin();
    dvt_range_use(span, stream);
    davit__quiet_end();
    return status;
}

davit_status dvt_operand_note(davit_status status, const dvt_operand *operand, bool written,
                              dvt_stream *stream)
{
    return operand->empty
               ? status
               : note(status, &operand->place, dvt_range_of_view(operand->view), written, stream);
}

davit_status dvt_plan_note(davit_status status, const dvt_plan *plan, dvt_stream *stream)
{
    if (plan->move.rank == 0)
        return status;
    if (plan->move.src)
        status = note(status, &plan->src, dvt_side_span(&plan->move, false), false, stream);
    return note(status, &plan->dst, dvt_side_span(&plan->move, true), true, stream);
}

bool dvt_plan_stays_on_device(const dvt_plan *plan, int device)
{
    dvt_place slab; /* of Davit's own, since an imported one may lie on another device */

    return dvt_table->move->complete && plan->route == DVT_ROUTE_KERNEL && plan->device == device &&
           davit__ipc_slab(&slab, plan->move.dst) && slab.device == device;
}

davit_status davit__copy_queue(const davit_view *dst, const davit_view *src, dvt_stream *stream)
{
    dvt_plan plan;

    DVT_TRY(dvt_copy_check(&plan, dst, src, NULL));
    return route_and_run(&plan, stream);
}

void dvt_plan_report(const dvt_plan *plan)
{
    static const char *const routes[] = {"nothing to do", "on the CPU", "by the vendor",
                                         "by a kernel",   "staged",     "through a temporary"};
    static const char *const kinds[] = {"device", "pinned", "pageable", "managed",
                                        "write-combined"};
    const dvt_move *move = &plan->move;

    if (plan->route == DVT_ROUTE_NONE)
        return;

    const size_t bytes = (size_t)(dvt_move_count(move) * move->dst_size);
    const bool across = plan->dst.memory == DAVIT_MEMORY_DEVICE &&
                        plan->src.memory == DAVIT_MEMORY_DEVICE &&
                        plan->dst.device != plan->src.device;

    if (move->src)
        dvt_count_copies(plan->dst.memory, plan->src.memory, across, 1, bytes);
    else
        dvt_watch_copy(NULL, bytes);
    DVT_LOG(COPY, "%zu bytes from %s to %s memory, %s: rank %d, %" PRId64 "-byte %s", bytes,
            move->src ? kinds[plan->src.memory] : "a value",
            across ? "another device's" : kinds[plan->dst.memory], routes[plan->route], move->rank,
            move->dst_size, dvt_move_is_raw(move) ? "units" : "conversions");
}
