/* Views: making, narrowing and checking them. */
#define DAVIT__DEFINING_VIEWS
#include "backend/move_number.h"
#include "core/private.h"
#include <inttypes.h>

/* Far beyond any machine, and low enough that sums of a few spans cannot overflow. */
#define MOST_BYTES (INT64_MAX / 8)

static bool is_type(davit_type type)
{
    return (unsigned)type <= DAVIT_TYPE_COMPLEX_DOUBLE;
}

const char *davit__type_name(davit_type type)
{
    static const char *const names[] = {
        "opaque", "int8",   "int16", "int32",  "int64",         "uint8",         "uint16",
        "uint32", "uint64", "float", "double", "complex float", "complex double"};

    return is_type(type) ? names[type] : "unknown";
}

static davit_status check_rank(int rank, const char *what)
{
    if (rank < 0 || rank > DAVIT_MAX_RANK)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s has rank %d, which is not from 0 to %d", what,
                           rank, DAVIT_MAX_RANK);
    return DAVIT_SUCCESS;
}

static davit_status check_fields(const davit_view *view, const char *what)
{
    if (!is_type(view->type))
        return davit__fail(DAVIT_ERROR_TYPE, "%s has the unknown type %d", what, (int)view->type);
    if (view->type != DAVIT_TYPE_OPAQUE &&
        view->element_size != (size_t)dvt_number_size(view->type))
        return davit__fail(
            DAVIT_ERROR_TYPE, "%s has element_size %zu, but its type %s takes %d bytes", what,
            view->element_size, davit__type_name(view->type), dvt_number_size(view->type));
    DVT_TRY(check_rank(view->rank, what));
    for (int k = 0; k < view->rank; k++)
        if (view->extent[k] < 0)
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "%s has the negative extent %" PRId64 " on axis %d", what,
                               view->extent[k], k);
    return DAVIT_SUCCESS;
}

static davit_status count_elements(int64_t *count, const davit_view *view, const char *what)
{
    bool overflow = false;
    bool empty = false;
    int64_t bytes;

    *count = 1;
    for (int k = 0; k < view->rank; k++) {
        overflow |= __builtin_mul_overflow(*count, view->extent[k], count);
        empty |= view->extent[k] == 0;
    }
    overflow |= __builtin_mul_overflow(*count, view->element_size, &bytes) || bytes > MOST_BYTES;
    if (overflow && !empty)
        return davit__fail(DAVIT_ERROR_OVERFLOW,
                           "the size of %s overflows: its extents are too large", what);
    return DAVIT_SUCCESS;
}

static davit_status measure_span(int64_t *low, int64_t *high, const davit_view *view,
                                 const char *what)
{
    uintptr_t address;

    *low = 0;
    *high = (int64_t)view->element_size;
    for (int k = 0; k < view->rank; k++) {
        int64_t span;

        if (__builtin_mul_overflow(view->extent[k] - 1, view->stride[k], &span) ||
            span > MOST_BYTES - (*high - *low) || span < (*high - *low) - MOST_BYTES)
            return davit__fail(DAVIT_ERROR_OVERFLOW,
                               "the span of %s overflows with the stride %" PRId64 " on axis %d",
                               what, view->stride[k], k);
        *(span < 0 ? low : high) += span;
    }
    if (__builtin_add_overflow((uintptr_t)view->data, *low, &address) ||
        __builtin_add_overflow((uintptr_t)view->data, *high, &address))
        return davit__fail(DAVIT_ERROR_OVERFLOW, "the addresses of %s at %p overflow", what,
                           view->data);
    return DAVIT_SUCCESS;
}

/* The usual view, in one pass: it is not empty, and far from any overflow. */
static inline bool measure_usual(int64_t *count, int64_t *low, int64_t *high,
                                 const davit_view *view)
{
    static const unsigned char sizes[] = {0, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
    const uint64_t modest = UINT64_C(1) << 46;
    const uint64_t size = view->element_size;
    int64_t elements = 1;
    int64_t below = 0;
    int64_t above = 0;

    if (!is_type(view->type) || (unsigned)view->rank > DAVIT_MAX_RANK ||
        (view->type == DAVIT_TYPE_OPAQUE ? size - 1 >= 4096 : size != sizes[view->type]))
        return false;
    for (int k = 0; k < view->rank; k++) {
        int64_t span;

        if (view->extent[k] < 1 || __builtin_mul_overflow(elements, view->extent[k], &elements) ||
            __builtin_mul_overflow(view->extent[k] - 1, view->stride[k], &span) ||
            (uint64_t)span + modest > 2 * modest)
            return false;
        below += span < 0 ? span : 0;
        above += span < 0 ? 0 : span;
    }
    *count = elements;
    *low = below;
    *high = above + (int64_t)size;
    return (uint64_t)elements < modest && (intptr_t)view->data > -below;
}

__attribute__((noinline)) static davit_status
check_fully(int64_t *count, int64_t *low, int64_t *high, const davit_view *view, const char *what)
{
    if (!view)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s is NULL", what);
    DVT_TRY(check_fields(view, what));
    DVT_TRY(count_elements(count, view, what));
    if (*count == 0 || view->element_size == 0) {
        *low = *high = 0;
        return DAVIT_SUCCESS;
    }
    if (!view->data)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "the data of %s is NULL", what);
    return measure_span(low, high, view, what);
}

davit_status davit__view_check(int64_t *count, int64_t *low, int64_t *high, const davit_view *view,
                               const char *what)
{
    return view && measure_usual(count, low, high, view)
               ? DAVIT_SUCCESS
               : check_fully(count, low, high, view, what);
}

static davit_status check(const davit_view *view, const char *what)
{
    int64_t count;
    int64_t low;
    int64_t high;

    return davit__view_check(&count, &low, &high, view, what);
}

static davit_status init(davit_view *view, const void *data, davit_type type, size_t element_size,
                         int rank, const int64_t *extent)
{
    davit_view made = {
        .data = (void *)data, .type = type, .rank = rank, .element_size = element_size};
    int64_t count;

    DVT_NEED(view);
    DVT_TRY(check_rank(rank, "the view"));
    if (rank > 0) {
        DVT_NEED(extent);
        memcpy(made.extent, extent, (size_t)rank * sizeof *extent);
    }
    DVT_TRY(check_fields(&made, "the view"));
    DVT_TRY(count_elements(&count, &made, "the view"));

    /* Unsigned, because the extents of an empty view may have any product. */
    uint64_t stride = element_size;

    for (int k = 0; k < rank; k++) {
        made.stride[k] = (int64_t)stride;
        stride *= (uint64_t)extent[k];
    }
    *view = made;
    return DAVIT_SUCCESS;
}

static davit_status init_numbers(davit_view *view, const void *data, davit_type type, int rank,
                                 const int64_t *extent)
{
    if (type == DAVIT_TYPE_OPAQUE)
        return davit__fail(DAVIT_ERROR_TYPE,
                           "opaque elements need a size: use davit_view_init_opaque");
    return init(view, data, type, is_type(type) ? (size_t)dvt_number_size(type) : 0, rank, extent);
}

static davit_status check_axis(int axis, const davit_view *view)
{
    if (axis < 0 || axis >= view->rank)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "a view of rank %d has no axis %d", view->rank,
                           axis);
    return DAVIT_SUCCESS;
}

static davit_status check_indices(int64_t first, int64_t count, int64_t step, int64_t extent)
{
    int64_t last;

    if (count < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "count is %" PRId64 ", which is negative", count);
    if (step == 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "step is 0");
    if (count > 0 &&
        (first < 0 || first >= extent || __builtin_mul_overflow(count - 1, step, &last) ||
         last < -first || last >= extent - first))
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "%" PRId64 " indices from %" PRId64 " in steps of %" PRId64
                           " leave an extent of %" PRId64,
                           count, first, step, extent);
    return DAVIT_SUCCESS;
}

static davit_status slice(davit_view *part, const davit_view *whole, int axis, int64_t first,
                          int64_t count, int64_t step)
{
    int64_t elements;
    int64_t low = 0;
    int64_t high = 0;

    DVT_NEED(part);
    DVT_TRY(davit__view_check(&elements, &low, &high, whole, "whole"));
    DVT_TRY(check_axis(axis, whole));
    DVT_TRY(check_indices(first, count, step, whole->extent[axis]));

    davit_view made = *whole;

    made.extent[axis] = count;
    if (count > 0 && high > low) {
        made.data = (char *)made.data + first * made.stride[axis];
        made.stride[axis] *= count > 1 ? step : 1;
    }
    *part = made;
    return DAVIT_SUCCESS;
}

static davit_status permute(davit_view *permuted, const davit_view *view, const int *order)
{
    DVT_NEED(permuted);
    DVT_TRY(check(view, "view"));

    davit_view made = *view;
    unsigned seen = 0;

    for (int k = 0; k < view->rank; k++) {
        DVT_NEED(order);
        DVT_TRY(check_axis(order[k], view));
        if (seen & 1U << order[k])
            return davit__fail(DAVIT_ERROR_ARGUMENT, "order names axis %d twice", order[k]);
        seen |= 1U << order[k];
        made.extent[k] = view->extent[order[k]];
        made.stride[k] = view->stride[order[k]];
    }
    *permuted = made;
    return DAVIT_SUCCESS;
}

davit_status davit_view_init(davit_view *view, const void *data, davit_type type, int rank,
                             const int64_t *extent)
{
    return DVT_CALL_LIGHT(init_numbers(view, data, type, rank, extent));
}

davit_status davit_view_init_opaque(davit_view *view, const void *data, size_t element_size,
                                    int rank, const int64_t *extent)
{
    return DVT_CALL_LIGHT(init(view, data, DAVIT_TYPE_OPAQUE, element_size, rank, extent));
}

davit_status davit_view_slice(davit_view *part, const davit_view *whole, int axis, int64_t first,
                              int64_t count, int64_t step)
{
    return DVT_CALL_LIGHT(slice(part, whole, axis, first, count, step));
}

davit_status davit_view_permute(davit_view *permuted, const davit_view *view, const int *order)
{
    return DVT_CALL_LIGHT(permute(permuted, view, order));
}
