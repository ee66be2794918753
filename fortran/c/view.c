/* type(davit_view), which stands for an array wherever Davit takes one. */
#include "binding.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define VIEW_MARK INT64_C(7234316346693023076)

_Static_assert(sizeof(dvt_fortran_view) == 75 * sizeof(int64_t), "as in views.f90");

/* How many views `actual` holds, or -1 if it has another type. */
static int64_t list_length(dvt_actual actual)
{
    if (actual->type != CFI_type_struct || actual->elem_len != sizeof(dvt_fortran_view) ||
        actual->rank > 1)
        return -1;

    const int64_t length = actual->rank == 0 ? 1 : actual->dim[0].extent;
    const dvt_fortran_view *first = actual->base_addr;

    if (length == 0)
        return 0;
    if (!first || !dvt_on_host(first))
        return -1;

    int64_t mark; /* a user's type may be less aligned */
    memcpy(&mark, actual->base_addr, sizeof mark);
    return mark == VIEW_MARK ? length : -1;
}

davit_status davit__fortran_list_item(dvt_array *array, dvt_actual list, int64_t index,
                                      const char *what)
{
    DVT_TRY(davit__fortran_strides_check(list, what));

    const int64_t offset = list->rank == 0 ? 0 : index * list->dim[0].sm;
    const dvt_fortran_view *view = (const void *)((const char *)list->base_addr + offset);

    if (!view->made)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%s is a davit_view of nothing", what);
    if (view->status != DAVIT_SUCCESS)
        return davit__fail(view->status, "%s is a bad davit_view: %s", what, view->cause);
    *array = view->array;
    return DAVIT_SUCCESS;
}

static davit_status read_any(dvt_array *array, dvt_actual actual, bool bounded, const char *what)
{
    const int64_t length = list_length(actual);

    if (length == 1)
        return davit__fortran_list_item(array, actual, 0, what);
    if (length > 1)
        return davit__fail(DAVIT_ERROR_TYPE, "%s is a list of %" PRId64 " views, not one array",
                           what, length);
    DVT_TRY(dvt_descriptor_read(array, actual, what));
    if (bounded)
        dvt_bounds_recover(array);
    return DAVIT_SUCCESS;
}

davit_status davit__fortran_array(dvt_array *array, dvt_actual actual, const char *what)
{
    return read_any(array, actual, false, what);
}

davit_status davit__fortran_bounded(dvt_array *array, dvt_actual actual, const char *what)
{
    return read_any(array, actual, true, what);
}

davit_status davit__fortran_view(davit_view *view, dvt_actual actual, const char *what)
{
    dvt_array array = {0};

    DVT_TRY(davit__fortran_array(&array, actual, what));
    *view = array.view;
    return DAVIT_SUCCESS;
}

davit_status dvt_bytes_read(void **address, size_t *bytes, dvt_actual actual, const char *what)
{
    davit_view view;
    int64_t count, low, high;

    DVT_TRY(davit__fortran_view(&view, actual, what));
    DVT_TRY(davit__view_check(&count, &low, &high, &view, what));
    *address = view.data;
    *bytes = count * view.element_size;

    size_t stride = view.element_size;
    for (int k = 0; k < view.rank && count > 0; stride *= view.extent[k++])
        if (view.extent[k] > 1 && view.stride[k] != (int64_t)stride)
            return davit__fail(DAVIT_ERROR_SHAPE, "%s is not contiguous", what);
    return DAVIT_SUCCESS;
}

static davit_status permute(dvt_array *array, dvt_actual order)
{
    const dvt_array given = *array;
    const int rank = given.view.rank;
    int64_t dims[DAVIT_MAX_RANK];
    int axes[DAVIT_MAX_RANK];
    unsigned seen = 0;

    DVT_TRY(davit__fortran_integers(dims, rank, order, "order"));
    array->unknown = 0;
    for (int k = 0; k < rank; k++) {
        if (dims[k] < 1 || dims[k] > rank || (seen & (1U << dims[k])))
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "order(%d) is %" PRId64 ", and order must hold each of 1 to %d once",
                               k + 1, dims[k], rank);
        seen |= 1U << dims[k];
        axes[k] = (int)dims[k] - 1;
        array->lower[k] = given.lower[axes[k]];
        array->unknown |= (given.unknown >> axes[k] & 1U) << k;
    }
    return davit_view_permute(&array->view, &given.view, axes);
}

static davit_status describe(dvt_array *array, dvt_actual actual, dvt_actual lbounds,
                             dvt_actual order)
{
    DVT_TRY(davit__fortran_bounded(array, actual, "array"));
    if (order)
        DVT_TRY(permute(array, order));
    return dvt_bounds_state(array, lbounds);
}

dvt_fortran_view dvt_view_wrap(const dvt_array *array, davit_status status)
{
    dvt_fortran_view view = {.mark = VIEW_MARK, .array = *array, .status = status, .made = true};

    if (status != DAVIT_SUCCESS)
        snprintf(view.cause, sizeof view.cause, "%s", davit__cause());
    return view;
}

dvt_fortran_view davit_fortran_view(dvt_actual actual, dvt_actual lbounds, dvt_actual order);
dvt_fortran_view davit_fortran_view(dvt_actual actual, dvt_actual lbounds, dvt_actual order)
{
    dvt_array array = {0};

    return dvt_view_wrap(&array, describe(&array, actual, lbounds, order));
}

static davit_status find_mapped(dvt_array *array, dvt_actual host, dvt_actual lbounds)
{
    DVT_TRY(davit__fortran_bounded(array, host, "host"));
    DVT_TRY(dvt_bounds_state(array, lbounds));
    return davit_interop_find(&array->view, &array->view);
}

dvt_fortran_view davit_fortran_interop_find(dvt_actual host, dvt_actual lbounds);
dvt_fortran_view davit_fortran_interop_find(dvt_actual host, dvt_actual lbounds)
{
    dvt_array array = {0};

    return dvt_view_wrap(&array, find_mapped(&array, host, lbounds));
}

void *davit_fortran_loc(dvt_actual actual);
void *davit_fortran_loc(dvt_actual actual)
{
    if (!actual)
        return NULL;
    if (list_length(actual) == 1)
        return ((const dvt_fortran_view *)actual->base_addr)->array.view.data;
    return actual->base_addr;
}
