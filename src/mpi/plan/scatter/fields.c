/* The fields of an exchange: how they fit the plan, their buffers, and their merges. */
#include "mpi/plan/scatter/gs.h"
#include <inttypes.h>
#include <string.h>

enum { BUFFER_ALIGNMENT = 256 };

/* The axes from `first` up to `end`. */
typedef struct axes {
    int first, end;
} axes;

int dvt_gs_cut(const dvt_gs *gs, const davit_view *view)
{
    int64_t count = 1;
    int taken = 0;

    for (; taken < view->rank && count != gs->entries; taken++)
        if (__builtin_mul_overflow(
                count, view->extent[gs->components_first ? view->rank - 1 - taken : taken], &count))
            count = -1;
    return count != gs->entries ? -1 : gs->components_first ? view->rank - taken : taken;
}

static davit_status split_axes(axes *entries, axes *components, const dvt_gs *gs, int field)
{
    const davit_view *view = &gs->fields[field].given;
    const int cut = dvt_gs_cut(gs, view);

    if (cut < 0)
        return davit__fail(
            DAVIT_ERROR_SHAPE,
            "the %s axes of field %d of %d do not hold the plan's %" PRId64 " entries",
            gs->components_first ? "trailing" : "leading", field + 1, gs->count, gs->entries);
    *(gs->components_first ? components : entries) = (axes){0, cut};
    *(gs->components_first ? entries : components) = (axes){cut, view->rank};
    return DAVIT_SUCCESS;
}

/* Whether one stride leads through the elements of some axes, in their order. */
static bool find_stride(int64_t *stride, const davit_view *view, axes some)
{
    int64_t before = 1;

    *stride = 0;
    for (int k = some.first; k < some.end; k++) {
        if (view->extent[k] == 1)
            continue;
        if (before == 1)
            *stride = view->stride[k];
        else if (view->stride[k] % before != 0 || view->stride[k] / before != *stride)
            return false;
        before *= view->extent[k];
    }
    return true;
}

/* Points the merges to a view, and says whether they can work on it as it is. */
static bool aim(dvt_merging *job, const davit_view *view, axes entries, axes components)
{
    if (!find_stride(&job->entry_stride, view, entries) ||
        !find_stride(&job->component_stride, view, components))
        return false;

    const uint64_t bits = 16 | (uintptr_t)view->data | view->element_size |
                          (uint64_t)job->entry_stride | (uint64_t)job->component_stride;
    const bool complex = dvt_is_complex(view->type) && job->op == DAVIT_OP_SUM;

    job->field = view->data;
    job->unit = (int32_t)(bits & (0 - bits));
    job->type = view->type;
    if (job->op == DAVIT_OP_REPLACE)
        return true;
    if (complex) /* its parts are added one by one */
        job->type = view->type == DAVIT_TYPE_COMPLEX_FLOAT ? DAVIT_TYPE_FLOAT : DAVIT_TYPE_DOUBLE;
    const int32_t aligned = job->unit;
    job->unit = (int32_t)job->size / (complex ? 2 : 1);
    return aligned >= job->unit;
}

/* The graph keeps what a recorded call frees. */
static davit_status borrow(dvt_merging *job, size_t bytes, const dvt_engine *engine)
{
    DVT_TRY(davit__buffer_alloc((void **)&job->buffer, bytes, DAVIT_MEMORY_DEVICE,
                                dvt_engine_device(engine), "MPI buffer",
                                dvt_engine_stream(engine)));
    davit__buffer_free(job->buffer, dvt_engine_stream(engine));
    return DAVIT_SUCCESS;
}

static davit_status provide(dvt_gs_field *field, int64_t *slot_bytes, int64_t more,
                            dvt_engine *engine)
{
    dvt_buffer *buffer = &field->buffers[field->on_cpu];
    dvt_merging *job = &field->job;
    int64_t bytes = 0;

    if (__builtin_mul_overflow(job->slots, job->components * job->size, &bytes) ||
        bytes > INT64_MAX - BUFFER_ALIGNMENT - more)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "a field's messages do not fit in 63 bits");
    *slot_bytes = (bytes / BUFFER_ALIGNMENT + 1) * BUFFER_ALIGNMENT;
    if (davit__call_is_recorded())
        return borrow(job, (size_t)(*slot_bytes + more), engine);
    if (buffer->bytes < (size_t)(*slot_bytes + more)) {
        DVT_TRY(dvt_engine_drain(engine));
        dvt_buffer_free(buffer);
        DVT_TRY(dvt_buffer_alloc(buffer, (size_t)(*slot_bytes + more),
                                 field->on_cpu ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE,
                                 dvt_engine_device(engine)));
    }
    job->buffer = buffer->data;
    return DAVIT_SUCCESS;
}

/* A field that has no two strides, or is not aligned, goes through a contiguous copy. */
static davit_status place_field(dvt_gs_field *field, axes entries, axes components,
                                dvt_engine *engine)
{
    dvt_merging *job = &field->job;
    davit_view *dense = &field->dense;
    int64_t bytes = job->size;
    int64_t slot_bytes = 0;

    *dense = field->given;
    if (aim(job, dense, entries, components))
        return provide(field, &slot_bytes, 0, engine);
    for (int k = 0; k < dense->rank; k++) {
        dense->stride[k] = bytes;
        bytes *= dense->extent[k];
    }
    DVT_TRY(provide(field, &slot_bytes, bytes, engine));
    dense->data = job->buffer + slot_bytes;
    aim(job, dense, entries, components);
    return DAVIT_SUCCESS;
}

static davit_status check_type(const davit_view *view, davit_op op)
{
    if (op == DAVIT_OP_REPLACE ||
        (view->type != DAVIT_TYPE_OPAQUE &&
         (op == DAVIT_OP_SUM || op == DAVIT_OP_PRODUCT || !dvt_is_complex(view->type))))
        return DAVIT_SUCCESS;
    return davit__fail(DAVIT_ERROR_TYPE, "a field of type %s has no %s",
                       davit__type_name(view->type),
                       op == DAVIT_OP_SUM       ? "sum"
                       : op == DAVIT_OP_PRODUCT ? "product"
                                                : "minimum or maximum");
}

static bool same_bytes(const davit_view *a, const davit_view *b)
{
    bool same = a->data == b->data && a->element_size == b->element_size && a->rank == b->rank;

    for (int k = 0; same && k < a->rank; k++)
        same = a->extent[k] == b->extent[k] && a->stride[k] == b->stride[k];
    return same;
}

static davit_status read_field(dvt_gs *gs, int k, const davit_view *view, davit_op op)
{
    dvt_engine *engine = gs->front.engine;
    dvt_gs_field *field = &gs->fields[k];
    dvt_place place = {0};
    axes entries = {0};
    axes components = {0};
    int64_t count = 0;

    DVT_TRY(davit__view_locate(&count, &place, view, true, "a field"));
    DVT_TRY(check_type(view, op));
    if (k < gs->apart && !same_bytes(&field->given, view))
        gs->apart = k;
    field->given = *view;
    field->job = (dvt_merging){.entries = gs->entries,
                               .slots = gs->pattern->slots,
                               .size = (int64_t)view->element_size,
                               .op = op};
    DVT_TRY(split_axes(&entries, &components, gs, k));
    if (count == 0 || view->element_size == 0)
        return DAVIT_SUCCESS;
    DVT_TRY(dvt_engine_use(&place, engine, view, "a field"));
    field->job.components = count / gs->entries;
    field->on_cpu = davit__backend()->synchronous ||
                    (!dvt_is_on_device(place.memory) && !dvt_engine_may_queue(engine) &&
                     !davit__call_is_recorded());
    return place_field(field, entries, components, engine);
}

static davit_view slots_of(const dvt_gs_field *field, dvt_span span)
{
    const dvt_merging *job = &field->job;
    const int64_t slot_bytes = job->components * job->size;

    return (davit_view){.data = job->buffer + span.first * slot_bytes,
                        .type = field->given.type,
                        .rank = 2,
                        .element_size = field->given.element_size,
                        .extent = {job->components, span.count},
                        .stride = {job->size, slot_bytes}};
}

static bool is_empty(const dvt_gs_field *field)
{
    return field->job.components == 0;
}

static davit_status list(dvt_engine *engine, const void *context)
{
    const dvt_gs *gs = context;

    for (const dvt_gs_field *field = gs->fields; field < gs->fields + gs->count; field++) {
        for (size_t k = 0; k < gs->front.count && !is_empty(field); k++) {
            const dvt_span *spans = gs->pattern->spans[k];
            dvt_piece piece = {.rank = gs->front.ranks[k], .wire = field->given.type};
            piece.view = slots_of(field, spans[DVT_SEND]);
            DVT_TRY(dvt_engine_send(engine, &piece));
            piece.view = slots_of(field, spans[DVT_RECEIVE]);
            DVT_TRY(dvt_engine_receive(engine, &piece));
        }
    }
    return DAVIT_SUCCESS;
}

static davit_status merge_field(const dvt_gs *gs, const dvt_gs_field *field, int way,
                                const uint32_t *skip, dvt_stream *stream)
{
    const bool copied = field->dense.data != field->given.data;
    dvt_merging job = field->job;

    DVT_TRY(dvt_groups_provide(&job, &gs->pattern->groups[way], field->on_cpu,
                               dvt_engine_device(gs->front.engine)));
    if (job.groups == 0)
        return DAVIT_SUCCESS;
    job.skip = skip;
    if (copied)
        DVT_TRY(davit__copy_queue(&field->dense, &field->given, stream));
    DVT_TRY(davit__merge(&job, field->on_cpu, stream));
    return copied && way == DVT_RECEIVE ? davit__copy_queue(&field->given, &field->dense, stream)
                                        : DAVIT_SUCCESS;
}

static davit_status merge_fields(const dvt_gs *gs, int way, const uint32_t *skip,
                                 dvt_stream *stream)
{
    for (int k = 0; k < gs->count; k++)
        if (!is_empty(&gs->fields[k]))
            DVT_TRY(merge_field(gs, &gs->fields[k], way, skip, stream));
    return DAVIT_SUCCESS;
}

static davit_status gather(void *gs, dvt_stream *stream)
{
    return merge_fields(gs, DVT_SEND, NULL, stream);
}

static davit_status scatter(void *gs, const uint32_t *skip, dvt_stream *stream)
{
    return merge_fields(gs, DVT_RECEIVE, skip, stream);
}

static davit_status make_room(dvt_gs *gs, int count)
{
    if (count > gs->room) {
        dvt_gs_field *grown = davit__heap_resize(gs->fields, (size_t)count, sizeof *grown);
        if (!grown)
            return DAVIT_ERROR_OUT_OF_MEMORY;
        memset(grown + gs->room, 0, (size_t)(count - gs->room) * sizeof *grown);
        gs->fields = grown;
        gs->room = count;
    }
    gs->count = count;
    return DAVIT_SUCCESS;
}

davit_status dvt_gs_prepare(dvt_gs *gs, const davit_view *fields, int count, davit_flow flow,
                            davit_op op)
{
    dvt_engine *engine = gs->front.engine;
    const int pattern = gs->flows == 1 ? 0 : (int)flow;
    const dvt_stages stages = {gather, scatter, gs, NULL,
                               (uint64_t)op * DVT_FLOWS + (uint64_t)pattern};

    DVT_TRY(make_room(gs, count));
    gs->pattern = &gs->patterns[pattern];
    dvt_engine_stages(engine, &stages);

    /* The engine sees only the buffers, so arrays that the solver swaps share a schedule. */
    DVT_TRY(dvt_key_add(engine, &stages.mark, sizeof stages.mark));
    for (int k = 0; k < count; k++) {
        DVT_TRY(read_field(gs, k, &fields[k], op));
        if (is_empty(&gs->fields[k]))
            continue;
        const davit_view slots = slots_of(&gs->fields[k], (dvt_span){0, gs->pattern->slots});
        DVT_TRY(dvt_key_add_view(engine, &slots, "a buffer"));
    }
    if (gs->apart < count) {
        DVT_TRY(dvt_fields_check_apart(fields, count));
        gs->apart = count;
    }
    return dvt_engine_prepare(engine, list, gs);
}
