/* The caller's arrays: whether they can migrate, and how they lie in a slot. */
#include "mpi/plan/migration/migration.h"
#include <inttypes.h>
#include <stdio.h>

enum { WORD_BYTES = 8, MOST_SLOT_BYTES = 1 << 30 };

static davit_status admit(int64_t *elements, const dvt_migration *plan, const davit_view *view,
                          bool written, const char *what)
{
    dvt_place place;

    DVT_TRY(davit__view_locate(elements, &place, view, written, what));
    DVT_TRY(dvt_engine_use(&place, plan->words, view, what));
    if (*elements > 0 && place.memory == DAVIT_MEMORY_HOST && !davit__backend()->synchronous)
        return davit__fail(DAVIT_ERROR_POINTER,
                           "%s is in pageable memory, which a kernel cannot reach: take device, "
                           "managed or pinned memory from davit_alloc",
                           what);
    return DAVIT_SUCCESS;
}

static davit_status check_integers(const davit_view *view, const char *what)
{
    if (view->type != DAVIT_TYPE_INT32 && view->type != DAVIT_TYPE_INT64)
        return davit__fail(DAVIT_ERROR_TYPE, "%s has type %s, and needs integers of 32 or 64 bits",
                           what, davit__type_name(view->type));
    return DAVIT_SUCCESS;
}

static davit_status read_destinations(dvt_migration *plan, const davit_view *view)
{
    dvt_migrating *job = &plan->job;

    DVT_TRY(admit(&job->length, plan, view, false, "destinations"));
    DVT_TRY(check_integers(view, "destinations"));
    if (view->rank != 1)
        return davit__fail(DAVIT_ERROR_SHAPE, "destinations has %d axes, and must have one",
                           view->rank);
    if (((uintptr_t)view->data | (uint64_t)view->stride[0]) % view->element_size != 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "destinations is not aligned to its %zu bytes",
                           view->element_size);
    job->destinations = view->data;
    job->destination_stride = view->stride[0];
    job->destination_size = (int32_t)view->element_size;
    return DAVIT_SUCCESS;
}

static davit_status read_count(const dvt_migration *plan, const dvt_particles *given)
{
    const davit_view *count = given->count;
    int64_t elements = 0;
    dvt_place place;

    DVT_TRY(davit__view_locate(&elements, &place, count, true, "count"));
    DVT_TRY(check_integers(count, "count"));
    if (elements != 1)
        return davit__fail(DAVIT_ERROR_SHAPE, "count has %" PRId64 " elements, and must have one",
                           elements);
    if (count->type == DAVIT_TYPE_INT32 && plan->job.length > INT32_MAX)
        return davit__fail(DAVIT_ERROR_TYPE, "arrays of length %" PRId64 " need a count of 64 bits",
                           plan->job.length);
    for (int k = 0; k < given->field_count; k++)
        if (davit__views_may_overlap(count, &given->fields[k]))
            return davit__fail(DAVIT_ERROR_ARGUMENT, "count lies in field %d", k + 1);
    return dvt_engine_use(&place, plan->words, count, "count");
}

/* Finds the one stride that leads through the axes other than the particles'. */
static davit_status join_components(dvt_particle_field *field, const davit_view *view, int axis,
                                    const char *what)
{
    for (int k = 0; k < view->rank; k++) {
        const int64_t before = field->components;

        if (k == axis || view->extent[k] == 1)
            continue;
        if (__builtin_mul_overflow(before, view->extent[k], &field->components))
            return davit__fail(DAVIT_ERROR_OVERFLOW, "%s has too many components", what);
        if (before == 1)
            field->component_stride = view->stride[k];
        else if (field->components > 0 && view->extent[axis] > 0 &&
                 (view->stride[k] % before != 0 ||
                  view->stride[k] / before != field->component_stride))
            return davit__fail(DAVIT_ERROR_SHAPE,
                               "no one stride leads through the components of %s: pass it as "
                               "several fields",
                               what);
    }
    return DAVIT_SUCCESS;
}

static int32_t unit_of(uint64_t bits)
{
    bits |= WORD_BYTES;
    return (int32_t)(bits & (0 - bits));
}

/* Only types and components decide, so that neighbours agree. */
static davit_status place_in_slot(dvt_particle_field *field, int64_t *used)
{
    const int32_t alignment = unit_of((uint64_t)field->size);
    int64_t bytes = 0;

    field->offset = (int32_t)((*used + alignment - 1) / alignment * alignment);
    if (__builtin_mul_overflow(field->components, field->size, &bytes) ||
        bytes > MOST_SLOT_BYTES - field->offset)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "one particle has more than 1 GiB");
    *used = field->offset + bytes;
    field->unit = unit_of((uintptr_t)field->data | (uint64_t)field->size | (uint64_t)field->stride |
                          (uint64_t)field->component_stride);
    return DAVIT_SUCCESS;
}

static davit_status read_field(dvt_particle_field *field, dvt_migration *plan,
                               const dvt_particles *given, int k)
{
    const davit_view *view = &given->fields[k];
    const int axis = plan->components_first ? view->rank - 1 : 0;
    int64_t elements = 0;
    char what[32];

    (void)snprintf(what, sizeof what, "field %d", k + 1);
    DVT_TRY(admit(&elements, plan, view, true, what));
    if (view->rank == 0)
        return davit__fail(DAVIT_ERROR_SHAPE, "%s is a scalar, and not an array", what);
    if (k == 0 && !given->destinations)
        plan->job.length = view->extent[axis];
    if (view->extent[axis] != plan->job.length)
        return davit__fail(DAVIT_ERROR_SHAPE,
                           "%s has extent %" PRId64 " on its %s axis, but %s has %" PRId64
                           ": pass whole arrays, and see components_first",
                           what, view->extent[axis], plan->components_first ? "last" : "first",
                           given->destinations ? "destinations" : "field 1", plan->job.length);
    *field = (dvt_particle_field){.data = view->data,
                                  .stride = view->stride[axis],
                                  .components = 1,
                                  .size = (int64_t)view->element_size};
    return join_components(field, view, axis, what);
}

davit_status dvt_particles_read(dvt_migration *plan, uint64_t *signature,
                                const dvt_particles *given)
{
    const davit_view *count = given->count;
    const davit_view *fields = given->fields;
    int64_t used = 0;

    DVT_NEED(count);
    if (given->field_count < 1)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "field_count is %d, and must be at least 1",
                           given->field_count);
    DVT_NEED(fields);
    if (given->destinations)
        DVT_TRY(read_destinations(plan, given->destinations));
    *signature = 0;
    plan->fields.count = 0;
    plan->fields.status = DAVIT_SUCCESS;
    for (int k = 0; k < given->field_count; k++) {
        dvt_particle_field field = {0};

        DVT_TRY(read_field(&field, plan, given, k));
        DVT_TRY(place_in_slot(&field, &used));
        *signature = dvt_mix(dvt_mix(dvt_mix(*signature, fields[k].type), (uint64_t)field.size),
                             (uint64_t)field.components);
        dvt_records_add(&plan->fields, &field, sizeof field);
    }
    DVT_TRY(plan->fields.status);
    plan->job.slot_bytes = (used + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES;
    DVT_TRY(dvt_fields_check_apart(fields, given->field_count));
    return read_count(plan, given);
}

davit_status dvt_particles_use(const dvt_particles *given, dvt_stream *stream)
{
    for (int k = 0; k < given->field_count; k++)
        DVT_TRY(davit__view_use(&given->fields[k], stream));
    DVT_TRY(davit__view_use(given->destinations, stream));
    return davit__view_use(given->count, stream);
}
