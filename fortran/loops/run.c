/* The start and the end of a marked loop. */
#include "core/interop.h"
#include "loop.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The entries' only declarations are their Fortran interfaces. */
bool davit_fortran_loop_begin(dvt_loop_call *call, _Atomic(void *) *site, int version, int rank,
                              const davit_stream *stream);
bool davit_fortran_loop_has(const dvt_loop_call *call, dvt_actual name);
bool davit_fortran_loop_part(const dvt_loop_call *call, dvt_actual name, dvt_actual file, int line);
void davit_fortran_loop_text(const dvt_loop_call *call, dvt_actual line);
void davit_fortran_loop_run(const dvt_loop_call *call);

static _Atomic(dvt_loop_frame *) spare;

static void frame_free(dvt_loop_frame *frame)
{
    if (!frame)
        return;
    davit__heap_free(frame->text.data);
    davit__heap_free(frame->operands);
    davit__heap_free(frame);
}

static void spare_free(void)
{
    frame_free(atomic_exchange(&spare, NULL));
}

int dvt_loop_name_length(const dvt_loop_operand *operand)
{
    return (int)((const char *)memchr(operand->name, ' ', (size_t)operand->name_length) -
                 operand->name);
}

void dvt_loop_stop(davit_status status, const dvt_loop_frame *frame,
                   const dvt_loop_operand *operand)
{
    if (operand) {
        const int skip = dvt_loop_name_length(operand) + 1;

        davit__fail(status, "%.*s: %s", operand->name_length - skip, operand->name + skip,
                    davit__cause());
    }
    if (frame && frame->part_count)
        davit__fail(status, "%.*s:%d: %s", frame->parts->file_length, frame->parts->file,
                    frame->parts->line, davit__cause());
    davit__fortran_finish("marked loop", status, NULL, NULL);
    abort(); /* it has stopped the job */
}

static davit_status frame_take(dvt_loop_frame **taken, _Atomic(void *) *handle)
{
    static dvt_hook hook = {.release = spare_free};
    dvt_loop_site *site = dvt_loop_site_find(*handle);
    int device;

    if (!site) /* the library may not have started */
        DVT_TRY(davit_device_get(&device));
    dvt_loop_frame *frame = atomic_exchange(&spare, NULL);

    if (!frame) {
        frame = davit__heap_alloc(1, sizeof *frame);
        if (!frame)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        davit__at_finalize(&hook);
    }
    frame->handle = handle;
    frame->site = site;
    frame->part_count = frame->count = 0;
    frame->table_bytes = frame->text.length = 0;
    *taken = frame;
    return DAVIT_SUCCESS;
}

static uint64_t magnitude(int64_t n)
{
    return n < 0 ? 0 - (uint64_t)n : (uint64_t)n;
}

/* Iterations run in any order, so a loop that counts down is run upwards. The range starts at the
 * lowest index, and so is the indices themselves if the step is 1 or -1. */
static void set_axis(dvt_loop_frame *frame, int axis, int64_t first, int64_t last, int64_t step)
{
    const uint64_t span =
        step < 0 ? (uint64_t)first - (uint64_t)last : (uint64_t)last - (uint64_t)first;
    const uint64_t size = magnitude(step), more = size > 1 ? span / size : span;
    const uint64_t lowest = (uint64_t)first - (step < 0 ? more * size : 0);

    frame->origin.first[axis] = frame->range.lower[axis] = (int64_t)lowest;
    frame->origin.step[axis] = (int64_t)size;
    frame->range.upper[axis] = (int64_t)(lowest + more);
}

bool davit_fortran_loop_begin(dvt_loop_call *call, _Atomic(void *) *site, int version, int rank,
                              const davit_stream *stream)
{
    if (version != DVT_LOOP_VERSION)
        dvt_loop_stop(davit__fail(DAVIT_ERROR_UNSUPPORTED,
                                  "another version of davit-loops translated it: build it again"),
                      NULL, NULL);
    for (int k = 0; k < rank; k++)
        if (call->step[k] < 0 ? call->last[k] > call->first[k] : call->last[k] < call->first[k])
            return false;
    dvt_loop_check(frame_take(&call->frame, site), NULL, NULL);
    call->frame->stream = DVT_STREAM(stream);
    call->frame->copies_tables =
        !davit__backend()->synchronous || davit__stream_would_record(call->frame->stream);
    call->frame->assignment = rank == 0;
    call->frame->range.rank = rank;
    for (int k = 0; k < rank; k++)
        set_axis(call->frame, k, call->first[k], call->last[k], call->step[k]);
    return true;
}

bool davit_fortran_loop_has(const dvt_loop_call *call, dvt_actual name)
{
    const dvt_loop_frame *frame = call->frame;

    for (int k = 0; k < frame->part_count; k++)
        if ((size_t)frame->parts[k].name_length == name->elem_len &&
            memcmp(frame->parts[k].name, name->base_addr, name->elem_len) == 0)
            return true;
    return false;
}

bool davit_fortran_loop_part(const dvt_loop_call *call, dvt_actual name, dvt_actual file, int line)
{
    dvt_loop_frame *frame = call->frame;

    if (frame->part_count == DVT_LOOP_PARTS)
        dvt_loop_stop(davit__fail(DAVIT_ERROR_UNSUPPORTED, "it calls more than %d routines",
                                  DVT_LOOP_PARTS - 1),
                      frame, NULL);
    frame->parts[frame->part_count++] = (dvt_loop_part){
        name->base_addr, file->base_addr, (int)name->elem_len, (int)file->elem_len, line};
    if (!frame->site)
        dvt_loop_text_add(&frame->text, "%c", 0);
    return !frame->site;
}

void davit_fortran_loop_text(const dvt_loop_call *call, dvt_actual line)
{
    dvt_loop_text_add(&call->frame->text, "%.*s\n", (int)line->elem_len,
                      (const char *)line->base_addr);
}

static davit_status conform(const davit_view *view, const davit_view *target)
{
    if (view->rank && view->rank != target->rank)
        return davit__fail(DAVIT_ERROR_SHAPE, "it has rank %d, and is assigned to rank %d",
                           view->rank, target->rank);
    for (int k = 0; k < view->rank; k++)
        if (view->extent[k] != target->extent[k])
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "its dimension %d has %" PRId64 " elements, and that of the left "
                               "side %" PRId64 ", which a marked assignment does not allocate anew",
                               k + 1, view->extent[k], target->extent[k]);
    return DAVIT_SUCCESS;
}

/* The left side is the first operand. The range's last axis takes all dimensions past the second.
 */
static void shape_assignment(dvt_loop_frame *frame)
{
    const davit_view *target = &frame->operands->array.view;

    if (target->rank == 0 || frame->operands->place == DVT_LOOP_NOWHERE)
        dvt_loop_stop(davit__fail(DAVIT_ERROR_SHAPE, "the left side of a marked assignment must be "
                                                     "an array that is allocated"),
                      frame, frame->operands);
    for (int k = 1; k < frame->count && frame->operands[k].part == 0; k++) {
        const dvt_loop_operand *operand = &frame->operands[k];

        if (operand->role == DVT_LOOP_READ)
            dvt_loop_check(conform(&operand->array.view, target), frame, operand);
    }
    frame->range = (davit_range){.rank = target->rank < 3 ? target->rank : 3};
    for (int k = 0; k < target->rank; k++)
        if (k < 3)
            frame->range.upper[k] = target->extent[k] - 1;
        else
            frame->range.upper[2] = (frame->range.upper[2] + 1) * target->extent[k] - 1;
}

static void check_steps(const dvt_loop_frame *frame)
{
    for (int k = 0; k < frame->range.rank; k++)
        if (frame->origin.step[k] == 0)
            dvt_loop_stop(davit__fail(DAVIT_ERROR_ARGUMENT, "a loop has a step of 0"), frame, NULL);
}

/* Warm runs leave it to the launch to find pageable arrays. This says it in Fortran's terms. */
static void explain(const dvt_loop_frame *frame)
{
    for (int k = 0; k < frame->count && !davit__backend()->synchronous; k++) {
        const dvt_loop_operand *operand = &frame->operands[k];
        const size_t bytes = (size_t)operand->count * operand->array.view.element_size;
        dvt_place place;

        if (operand->place != DVT_LOOP_MEMORY || bytes == 0 ||
            davit__view_is_mapped(&operand->array.view))
            continue;
        dvt_loop_check(davit__locate(&place, operand->array.view.data, 0), frame, operand);
        if (place.memory != DAVIT_MEMORY_HOST)
            continue;
        const char *why = operand->role == DVT_LOOP_WRITE ? "the loop writes it"
                          : bytes > DVT_LOOP_SMALL_BYTES  ? "it is too large to go with the launch"
                                                          : "the launch has no room left for it";

        dvt_loop_stop(davit__fail(DAVIT_ERROR_POINTER,
                                  "this array of %zu bytes is in ordinary host memory, which the "
                                  "device cannot reach, and %s: allocate it with davit_alloc, or "
                                  "give it a twin with davit_mirror_create%s",
                                  bytes, why,
                                  operand->role == DVT_LOOP_WRITE && !frame->assignment
                                      ? "; if it is scratch space, list it in private()"
                                      : ""),
                      frame, operand);
    }
}

static davit_status launch(dvt_loop_frame *frame, const dvt_loop_variant *variant)
{
    _Alignas(max_align_t) char given[DAVIT__MAX_PARAMETER_BYTES];
    davit_arg args[DAVIT__MAX_PARAMETERS];
    davit_view values; /* too large to zero */
    int count = 0;

    values.data = given;
    values.type = DAVIT_TYPE_OPAQUE;
    values.rank = 0;
    values.element_size = variant->given_bytes;
    args[count++] = (davit_arg){&values, NULL};
    memset(given, 0, variant->given_bytes);
    memcpy(given, &frame->origin, sizeof frame->origin);
    for (int k = 0; k < frame->count; k++) {
        dvt_loop_operand *operand = &frame->operands[k];
        const dvt_loop_form *form = &variant->forms[k];
        davit_view *view = &operand->array.view;

        if (form->facts_at)
            memcpy(given + form->facts_at, &operand->facts, operand->fact_bytes);
        if (form->lower_at)
            memcpy(given + form->lower_at, operand->array.lower,
                   (size_t)view->rank * sizeof(int64_t));
        if (operand->place == DVT_LOOP_VALUE && view->rank)
            memcpy(given + form->elements_at, frame->tables + operand->table,
                   (size_t)operand->count * view->element_size);
        if (operand->place == DVT_LOOP_MEMORY && view->rank == 0) {
            view->rank = 1;
            view->extent[0] = 1;
            view->stride[0] = (int64_t)view->element_size;
        }
        if (operand->place == DVT_LOOP_MEMORY)
            args[count++] = (davit_arg){view, NULL};
        if (dvt_loop_reduces(operand))
            args[count++] = (davit_arg){view, NULL};
    }
    return davit_launch(variant->kernel, &frame->range, args, count, frame->stream);
}

void davit_fortran_loop_run(const dvt_loop_call *call)
{
    dvt_loop_frame *frame = call->frame;
    const dvt_loop_variant *variant = NULL;

    if (frame->assignment)
        shape_assignment(frame);
    else
        check_steps(frame);
    davit_status status = dvt_loop_variant_get(&variant, frame);

    if (status == DAVIT_SUCCESS)
        status = launch(frame, variant);
    if (status == DAVIT_ERROR_POINTER)
        explain(frame);
    dvt_loop_check(status, frame, NULL);
    frame_free(atomic_exchange(&spare, frame));
}
