/* Allocating, cloning, resizing and freeing Fortran pointers, of every type and rank. */
#include "pointer.h"
#include "core/memory/pitch.h"
#include <string.h>

/* CFI_setpointer needs a descriptor from CFI_establish, which knows no default logical. */
void dvt_point(CFI_cdesc_t *pointer, const dvt_array *array)
{
    pointer->base_addr = array->view.data;
    for (int k = 0; k < array->view.rank; k++) {
        pointer->dim[k].lower_bound = array->lower[k];
        pointer->dim[k].extent = array->view.extent[k];
        pointer->dim[k].sm = array->view.stride[k];
    }
}

davit_status dvt_pointer_fits(dvt_actual pointer, const dvt_array *array, const char *what)
{
    if (pointer->type != array->code || pointer->elem_len != array->view.element_size)
        return davit__fail(DAVIT_ERROR_TYPE, "the pointer and %s differ in type or kind", what);
    if (pointer->rank != array->view.rank)
        return davit__fail(DAVIT_ERROR_SHAPE, "the pointer has rank %d, and %s has rank %d",
                           (int)pointer->rank, what, array->view.rank);
    return DAVIT_SUCCESS;
}

davit_status dvt_alloc_keywords_read(dvt_alloc_keywords *read, dvt_actual label, dvt_actual zero)
{
    dvt_text_read(read->label, sizeof read->label, label);
    read->options = (davit_alloc_options){.size = sizeof read->options,
                                          .label = *read->label ? read->label : NULL};
    return davit__fortran_flag(&read->options.zero, zero, "zero");
}

dvt_bounds dvt_bounds_of(const dvt_array *array)
{
    dvt_bounds bounds = {.rank = array->view.rank};

    memcpy(bounds.lower, array->lower, bounds.rank * sizeof *bounds.lower);
    memcpy(bounds.extent, array->view.extent, bounds.rank * sizeof *bounds.extent);
    return bounds;
}

dvt_array dvt_lay_out(void *address, size_t element_size, const dvt_bounds *bounds)
{
    dvt_array array = {
        .view = {.data = address, .rank = bounds->rank, .element_size = element_size}};
    size_t stride = element_size;

    for (int k = 0; k < bounds->rank; k++) {
        array.lower[k] = bounds->lower[k];
        array.view.extent[k] = bounds->extent[k];
        array.view.stride[k] = (int64_t)stride;
        stride *= (size_t)bounds->extent[k];
    }
    return array;
}

static void point_at(CFI_cdesc_t *pointer, void *address, const dvt_bounds *bounds)
{
    const dvt_array array = dvt_lay_out(address, pointer->elem_len, bounds);

    dvt_point(pointer, &array);
}

davit_status dvt_count_elements(int64_t *count, const dvt_bounds *bounds, int first_axis)
{
    bool overflow = false;

    *count = 1;
    for (int k = first_axis; k < bounds->rank; k++) {
        if (bounds->extent[k] == 0) {
            *count = 0;
            return DAVIT_SUCCESS;
        }
        overflow |= __builtin_mul_overflow(*count, bounds->extent[k], count);
    }
    if (overflow)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "the count of elements does not fit in 63 bits");
    return DAVIT_SUCCESS;
}

static davit_status record(void *fresh, size_t element_size, const dvt_bounds *bounds)
{
    const dvt_array array = dvt_lay_out(fresh, element_size, bounds);

    return dvt_bounds_keep(*bounds, &array.view);
}

/* Ends the making of an allocation, which went as `status` says: records its bounds, or frees it.
 */
static davit_status keep(davit_status status, void *fresh, size_t element_size,
                         const dvt_bounds *bounds, davit_stream stream)
{
    if (status == DAVIT_SUCCESS)
        status = record(fresh, element_size, bounds);
    if (status != DAVIT_SUCCESS) {
        davit__quiet_begin();
        davit_free(fresh, stream);
        davit__quiet_end();
    }
    return status;
}

/* The keywords of davit_alloc. */
typedef struct request {
    dvt_actual ubounds, lbounds;
    const int *memory;
    dvt_actual label, zero, pitched;
    davit_stream stream;
} request;

/* `*fresh` stays NULL after a failure. A pitch widens the first dimension of `bounds`. */
static davit_status allocate(void **fresh, dvt_bounds *bounds, int rank, size_t element_size,
                             const request *asked)
{
    const davit_memory memory = asked->memory ? (davit_memory)*asked->memory : DAVIT_MEMORY_DEVICE;
    dvt_alloc_keywords read;
    bool pitched;
    int64_t count, last;
    size_t pitch;

    DVT_TRY(dvt_alloc_keywords_read(&read, asked->label, asked->zero));
    DVT_TRY(davit__fortran_flag(&pitched, asked->pitched, "pitched"));
    DVT_TRY(dvt_bounds_read(bounds, rank, asked->ubounds, asked->lbounds));
    if (!pitched || rank < 2) {
        DVT_TRY(dvt_count_elements(&count, bounds, 0));
        return davit_alloc_array(fresh, count, element_size, memory, &read.options, asked->stream);
    }
    DVT_TRY(dvt_count_elements(&count, bounds, 1));
    if (__builtin_mul_overflow(bounds->extent[0], element_size, &pitch) ||
        __builtin_add_overflow(bounds->lower[0], bounds->extent[0] + (uint64_t)256, &last))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "a padded column does not fit in 63 bits");
    DVT_TRY(davit_alloc_pitched(fresh, &pitch, pitch, count, memory, &read.options, asked->stream));
    bounds->extent[0] = (int64_t)(pitch / element_size);
    return DAVIT_SUCCESS;
}

DVT_ENTRY(alloc, CFI_cdesc_t *array, dvt_actual ubounds, dvt_actual lbounds, const int *memory,
          dvt_actual label, dvt_actual zero, const davit_stream *stream, dvt_actual pitched)
{
    const request asked = {ubounds, lbounds, memory, label, zero, pitched, DVT_STREAM(stream)};
    dvt_bounds bounds = {0};
    void *fresh = NULL;
    davit_status status = allocate(&fresh, &bounds, array->rank, array->elem_len, &asked);

    status = keep(status, fresh, array->elem_len, &bounds, asked.stream);
    if (status == DAVIT_SUCCESS)
        point_at(array, fresh, &bounds);
    DVT_FINISH(alloc, status);
}
DVT_FOR_EVERY_TYPE(alloc);

DVT_ENTRY(alloc_address, void **address, dvt_actual ubounds, dvt_actual lbounds, const int *memory,
          dvt_actual label, dvt_actual zero, const davit_stream *stream, dvt_actual mold)
{
    const request asked = {ubounds, lbounds, memory, label, zero, NULL, DVT_STREAM(stream)};
    const int rank = ubounds->dim[0].extent < INT32_MAX ? (int)ubounds->dim[0].extent : INT32_MAX;
    const size_t element_size = mold ? mold->elem_len : 1;
    dvt_bounds bounds = {0};
    void *fresh = NULL;
    davit_status status = allocate(&fresh, &bounds, rank, element_size, &asked);

    status = keep(status, fresh, element_size, &bounds, asked.stream);
    if (status == DAVIT_SUCCESS)
        *address = fresh;
    DVT_FINISH(alloc, status);
}

DVT_ENTRY(free, CFI_cdesc_t *array, const davit_stream *stream)
{
    const davit_status status = davit_free(array->base_addr, DVT_STREAM(stream));

    if (status == DAVIT_SUCCESS)
        array->base_addr = NULL;
    DVT_FINISH(free, status);
}
DVT_FOR_EVERY_TYPE(free);

static davit_status read_whole(dvt_array *array, dvt_actual actual, const char *what)
{
    davit_pointer_info info = {.size = sizeof info};
    void *address = NULL;
    size_t bytes = 0;

    DVT_TRY(dvt_bytes_read(&address, &bytes, actual, what));
    DVT_TRY(davit_pointer_query(&info, address));
    if (!info.owned || info.base != address || info.bytes != bytes)
        return davit__fail(DAVIT_ERROR_POINTER, "%s is not the whole of an array from davit_alloc",
                           what);
    return davit__fortran_bounded(array, actual, what);
}

static davit_status clone_array(CFI_cdesc_t *copy, dvt_actual source, davit_stream stream)
{
    dvt_array array = {0};
    void *fresh = NULL;

    DVT_TRY(read_whole(&array, source, "source"));
    DVT_TRY(dvt_pointer_fits(copy, &array, "source"));
    DVT_TRY(dvt_bounds_need(&array, "source", "pass davit_view(source, lbounds=[...])"));

    const dvt_bounds bounds = dvt_bounds_of(&array);
    const davit_status status = davit_clone(&fresh, array.view.data, stream);
    DVT_TRY(keep(status, fresh, copy->elem_len, &bounds, stream));
    point_at(copy, fresh, &bounds);
    return DAVIT_SUCCESS;
}

DVT_ENTRY(clone, CFI_cdesc_t *copy, dvt_actual source, const davit_stream *stream)
{
    DVT_FINISH(clone, clone_array(copy, source, DVT_STREAM(stream)));
}
DVT_FOR_EVERY_TYPE(clone);

/* Copies the elements whose indices both arrays have. */
static davit_status copy_common(dvt_array to, dvt_array from, davit_stream stream)
{
    for (int k = 0; k < to.view.rank; k++) {
        if (to.view.extent[k] == 0 || from.view.extent[k] == 0)
            return DAVIT_SUCCESS;

        const int64_t to_last = to.lower[k] + (to.view.extent[k] - 1);
        const int64_t from_last = from.lower[k] + (from.view.extent[k] - 1);
        const int64_t first = to.lower[k] > from.lower[k] ? to.lower[k] : from.lower[k];
        const int64_t last = to_last < from_last ? to_last : from_last;

        if (last < first)
            return DAVIT_SUCCESS;
        DVT_TRY(davit_view_slice(&to.view, &to.view, k, first - to.lower[k], last - first + 1, 1));
        DVT_TRY(davit_view_slice(&from.view, &from.view, k, first - from.lower[k], last - first + 1,
                                 1));
    }
    to.view.type = from.view.type;
    return davit_copy(&to.view, &from.view, stream);
}

/* Starts from a clone, which has the old array's kind of memory, device and label. */
static davit_status rebuild(void **fresh, const dvt_array *old, const dvt_bounds *bounds, bool zero,
                            davit_stream stream)
{
    int64_t count, bytes;

    DVT_TRY(dvt_count_elements(&count, bounds, 0));
    if (__builtin_mul_overflow(count, old->view.element_size, &bytes))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "the size in bytes does not fit in 63 bits");
    if (bounds->rank > 0 && bounds->extent[0] == old->view.extent[0] &&
        davit__view_padding(&old->view, 0))
        return davit__fail(
            DAVIT_ERROR_SHAPE,
            "array is pitched, and a first extent of %lld may or may not include its padding: "
            "give the extent without it, or allocate a new array and copy",
            (long long)bounds->extent[0]);
    DVT_TRY(davit_clone(fresh, old->view.data, stream));
    DVT_TRY(davit_resize(fresh, bytes, stream));
    davit__row_set(*fresh, 0); /* the new columns have no padding */
    if (zero)
        DVT_TRY(davit_memset(*fresh, 0, bytes, stream));
    DVT_TRY(copy_common(dvt_lay_out(*fresh, old->view.element_size, bounds), *old, stream));
    DVT_TRY(record(*fresh, old->view.element_size, bounds));
    return davit_free(old->view.data, stream);
}

static davit_status resize(CFI_cdesc_t *array, dvt_actual ubounds, dvt_actual lbounds,
                           dvt_actual zero, davit_stream stream)
{
    dvt_array old = {0};
    void *fresh = NULL;
    bool clear;

    DVT_TRY(read_whole(&old, array, "array"));
    for (int k = 0; k < array->rank; k++)
        old.lower[k] = array->dim[k].lower_bound;

    dvt_bounds bounds = dvt_bounds_of(&old);
    DVT_TRY(davit__fortran_flag(&clear, zero, "zero"));
    DVT_TRY(dvt_bounds_update(&bounds, ubounds, lbounds));

    const davit_status status = rebuild(&fresh, &old, &bounds, clear, stream);
    if (status != DAVIT_SUCCESS)
        return keep(status, fresh, array->elem_len, &bounds, stream);
    point_at(array, fresh, &bounds);
    return DAVIT_SUCCESS;
}

DVT_ENTRY(resize, CFI_cdesc_t *array, dvt_actual ubounds, dvt_actual lbounds, dvt_actual zero,
          const davit_stream *stream)
{
    DVT_FINISH(resize, resize(array, ubounds, lbounds, zero, DVT_STREAM(stream)));
}
DVT_FOR_EVERY_TYPE(resize);
