/* The lower bounds of an array, which its descriptor has lost. One rule serves every call:
 *
 * The whole of an allocation or a mirror has the bounds that it was made with. Anything else counts
 * from 1, as it does in Fortran, unless its caller may as well have meant it to keep its indices.
 * Those bounds are unknown, and a call that needs them fails. */
#include "binding.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

davit_status dvt_bounds_keep(dvt_bounds bounds, const davit_view *layout)
{
    bounds.data = layout->data;
    bounds.element_size = layout->element_size;
    memcpy(bounds.stride, layout->stride, sizeof bounds.stride);
    return davit__bounds_set(&bounds);
}

/* A component of every element, z(:)%im, is whole too. */
static bool is_whole(const davit_view *view, const dvt_bounds *bounds, int64_t offset)
{
    bool whole = view->rank == bounds->rank && (uint64_t)offset < bounds->element_size;

    for (int k = 0; whole && k < view->rank; k++)
        whole = view->extent[k] == bounds->extent[k] &&
                (view->extent[k] <= 1 || view->stride[k] == bounds->stride[k]);
    return whole;
}

/* The dimension with the longest stride of at most `most`, among those of `fewest` elements or
 * more. -1 if there is none. */
static int dimension_of(const dvt_bounds *bounds, int64_t most, int64_t fewest)
{
    int64_t longest = 0;
    int found = -1;

    for (int d = 0; d < bounds->rank; d++) {
        const int64_t stride = llabs(bounds->stride[d]);

        if (bounds->extent[d] >= fewest && stride <= most && stride > longest) {
            longest = stride;
            found = d;
        }
    }
    return found;
}

/* How many steps along each dimension lead from the first element to the one at `offset`. */
static void find_steps(int64_t *steps, const dvt_bounds *bounds, int64_t offset)
{
    for (int d = 0; d < bounds->rank; d++) {
        steps[d] = 0;
        if (bounds->stride[d] < 0)
            offset -= bounds->stride[d] * (bounds->extent[d] - 1);
    }
    for (int d = dimension_of(bounds, INT64_MAX, 2); d >= 0;
         d = dimension_of(bounds, llabs(bounds->stride[d]) - 1, 2)) {
        const int64_t stride = llabs(bounds->stride[d]), taken = offset / stride;

        steps[d] = bounds->stride[d] < 0 ? bounds->extent[d] - 1 - taken : taken;
        offset -= taken * stride;
    }
}

/* A part that begins where its array does is the whole array for some upper bound, and one that
 * begins below 1 has ghosts. */
static void doubt_part(dvt_array *array, const dvt_bounds *bounds, int64_t offset)
{
    int64_t steps[DAVIT_MAX_RANK];

    find_steps(steps, bounds, offset);
    for (int d = 0; d < bounds->rank; d++) {
        const int64_t first = (int64_t)((uint64_t)bounds->lower[d] + (uint64_t)steps[d]);

        if (first == 1 || (first > 1 && steps[d] > 0))
            continue;
        /* Its stride tells which dimension an axis runs along. A dimension of one element has the
         * stride of the next, so an axis of one element may be either. */
        for (int k = 0; k < array->view.rank; k++) {
            const int64_t fewest = array->view.extent[k] > 1 ? 2 : 1;
            const int along = dimension_of(bounds, llabs(array->view.stride[k]), fewest);

            if (along >= 0 && bounds->extent[d] >= fewest &&
                llabs(bounds->stride[along]) == llabs(bounds->stride[d])) {
                array->lower[k] = first;
                array->unknown |= 1U << k;
            }
        }
    }
}

static bool has_elements(const davit_view *view)
{
    for (int k = 0; k < view->rank; k++)
        if (view->extent[k] == 0)
            return false;
    return true;
}

/* An array of the caller's own has the bounds that were stated for its twin. */
static bool find_bounds(dvt_bounds *bounds, const void **address)
{
    if (davit__bounds_get(bounds, *address))
        return true;
    *address = davit__mirror_twin(*address);
    return *address && davit__bounds_get(bounds, *address) && bounds->rank != DVT_BOUNDS_UNSTATED;
}

static void count_from_one(dvt_array *array)
{
    for (int k = 0; k < array->view.rank; k++)
        array->lower[k] = 1;
    array->unknown = 0;
    array->unstated = false;
}

void dvt_bounds_recover(dvt_array *array)
{
    const davit_view *view = &array->view;
    const void *address = view->data;
    dvt_bounds bounds;

    if (array->given)
        return;
    count_from_one(array);
    if (view->rank == 0 || !find_bounds(&bounds, &address))
        return;
    if (bounds.rank == DVT_BOUNDS_UNSTATED) {
        array->unstated = true;
        array->unknown = has_elements(view) ? (1U << view->rank) - 1 : 0;
        return;
    }
    const int64_t offset = (int64_t)((uintptr_t)address - (uintptr_t)bounds.data);

    if (is_whole(view, &bounds, offset))
        for (int k = 0; k < view->rank; k++)
            array->lower[k] = bounds.lower[k];
    else if (has_elements(view))
        doubt_part(array, &bounds, offset);
}

davit_status dvt_bounds_state(dvt_array *array, dvt_actual lbounds)
{
    if (!lbounds)
        return DAVIT_SUCCESS;
    count_from_one(array);
    array->given = true;
    return davit__fortran_integers(array->lower, array->view.rank, lbounds, "lbounds");
}

static davit_status need_known(const dvt_array *array, unsigned axes, const char *what,
                               const char *cure)
{
    if (!(array->unknown & axes))
        return DAVIT_SUCCESS;
    if (array->unstated)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "%s belongs to a mirror whose bounds were never stated: give "
                           "davit_mirror_create lbounds=lbound(array), or %s",
                           what, cure);
    const int k = __builtin_ctz(array->unknown & axes);

    return davit__fail(DAVIT_ERROR_BOUNDS,
                       "%s is a part of an array, and its dimension %d could count from %" PRId64
                       ", where it begins, or from 1: %s",
                       what, k + 1, array->lower[k], cure);
}

davit_status dvt_bounds_need(const dvt_array *array, const char *what, const char *cure)
{
    return need_known(array, ~0U, what, cure);
}

davit_status davit__fortran_from_one(const dvt_array *array, int first, int end, const char *what,
                                     const char *cure)
{
    DVT_TRY(need_known(array, (1U << end) - (1U << first), what, cure));
    for (int k = first; k < end && has_elements(&array->view); k++)
        if (array->lower[k] != 1)
            return davit__fail(DAVIT_ERROR_BOUNDS,
                               "%s has the lower bound %" PRId64 " in dimension %d, so its "
                               "elements could count from there or from 1: %s",
                               what, array->lower[k], k + 1, cure);
    return DAVIT_SUCCESS;
}
