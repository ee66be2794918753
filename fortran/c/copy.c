/* Copies, indexed copies and reductions. */
#include "binding.h"
#include <inttypes.h>
#include <stdio.h>

static void name_type(char *name, size_t size, const dvt_array *array)
{
    static const char *const families[] = {
        [DVT_FAMILY_LOGICAL] = "a logical",
        [DVT_FAMILY_CHARACTER] = "a string",
        [DVT_FAMILY_DERIVED] = "a derived type",
        [DVT_FAMILY_OTHER_NUMBER] = "a kind that devices lack,",
    };

    if (array->family == DVT_FAMILY_NUMBER)
        snprintf(name, size, "%s", davit__type_name(array->view.type));
    else
        snprintf(name, size, "%s of %zu bytes", families[array->family], array->view.element_size);
}

davit_status davit__fortran_assignable(const dvt_array *dst, const dvt_array *src)
{
    char to[64], from[64];

    if (dst->family == src->family &&
        (dst->family == DVT_FAMILY_NUMBER ||
         (dst->code == src->code && dst->view.element_size == src->view.element_size)))
        return DAVIT_SUCCESS;
    name_type(to, sizeof to, dst);
    name_type(from, sizeof from, src);
    return davit__fail(DAVIT_ERROR_TYPE, "cannot convert %s to %s", from, to);
}

davit_status davit__fortran_pair(davit_view *dst, davit_view *src, dvt_actual dst_actual,
                                 dvt_actual src_actual)
{
    dvt_array to = {0}, from = {0};

    DVT_TRY(davit__fortran_array(&to, dst_actual, "dst"));
    DVT_TRY(davit__fortran_array(&from, src_actual, "src"));
    *dst = to.view;
    *src = from.view;
    return davit__fortran_assignable(&to, &from);
}

static davit_status copy(dvt_actual dst, dvt_actual src, const double *scale, davit_stream stream)
{
    davit_view to, from;

    DVT_TRY(davit__fortran_pair(&to, &from, dst, src));
    return scale ? davit_copy_scaled(&to, &from, *scale, stream) : davit_copy(&to, &from, stream);
}

DVT_ENTRY(copy, dvt_actual dst, dvt_actual src, const davit_stream *stream, const double *scale)
{
    DVT_FINISH(copy, copy(dst, src, scale, DVT_STREAM(stream)));
}

static davit_status read_pairs(davit_view *to, davit_view *from, dvt_actual dst, dvt_actual src)
{
    for (int64_t k = 0; k < dst->dim[0].extent; k++) {
        dvt_array left = {0}, right = {0};

        DVT_TRY(davit__fortran_list_item(&left, dst, k, "an element of dst"));
        DVT_TRY(davit__fortran_list_item(&right, src, k, "an element of src"));
        DVT_TRY(davit__fortran_assignable(&left, &right));
        to[k] = left.view;
        from[k] = right.view;
    }
    return DAVIT_SUCCESS;
}

static davit_status copy_batch(dvt_actual dst, dvt_actual src, davit_stream stream)
{
    const int64_t count = dst->dim[0].extent;

    if (src->dim[0].extent != count)
        return davit__fail(DAVIT_ERROR_SHAPE, "dst has %" PRId64 " views, and src has %td", count,
                           src->dim[0].extent);
    if (count <= 0)
        return DAVIT_SUCCESS;
    if (count > INT32_MAX)
        return davit__fail(DAVIT_ERROR_OVERFLOW, "there are too many views");

    davit_view *views = davit__heap_alloc(count, 2 * sizeof *views);
    if (!views)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    davit_status status = read_pairs(views, views + count, dst, src);
    if (status == DAVIT_SUCCESS)
        status = davit_copy_batch(views, views + count, (int)count, stream);
    davit__heap_free(views);
    return status;
}

DVT_ENTRY(copy_batch, dvt_actual dst, dvt_actual src, const davit_stream *stream)
{
    DVT_FINISH(copy_batch, copy_batch(dst, src, DVT_STREAM(stream)));
}

/* The index of the first element. Over several dimensions it is a position, and no bound. */
static davit_status base_of(int64_t *base, dvt_actual actual, const char *what)
{
    const char *cure = "give base=, the index of its first element";
    dvt_array array = {0};

    DVT_TRY(davit__fortran_bounded(&array, actual, what));
    *base = array.view.rank == 1 ? array.lower[0] : 1;
    return array.view.rank == 1 ? dvt_bounds_need(&array, what, cure)
                                : davit__fortran_from_one(&array, 0, array.view.rank, what, cure);
}

static davit_status indexed(bool scatter, dvt_actual dst, dvt_actual src, dvt_actual index,
                            const int *op, const int64_t *stated, davit_stream stream)
{
    davit_view to, from, places;
    int64_t base = stated ? *stated : 1;

    DVT_TRY(davit__fortran_pair(&to, &from, dst, src));
    DVT_TRY(davit__fortran_view(&places, index, "index"));
    if (!stated)
        DVT_TRY(scatter ? base_of(&base, dst, "dst") : base_of(&base, src, "src"));
    return (scatter ? davit_scatter : davit_gather)(&to, &from, &places, base,
                                                    op ? (davit_op)*op : DAVIT_OP_REPLACE, stream);
}

#define INDEXED(name, scatter, suffix, integer)                                                 \
    DVT_ENTRY(name##_##suffix, dvt_actual dst, dvt_actual src, dvt_actual index, const int *op, \
              const integer *base, const davit_stream *stream)                                  \
    {                                                                                           \
        DVT_FINISH(name, indexed(scatter, dst, src, index, op, base ? &(int64_t){*base} : NULL, \
                                 DVT_STREAM(stream)));                                          \
    }

INDEXED(gather, false, i4, int32_t)
INDEXED(gather, false, i8, int64_t)
INDEXED(scatter, true, i4, int32_t)
INDEXED(scatter, true, i8, int64_t)

/* To C, a string or a derived type of the right size would pass for a logical. */
static davit_status read_reduced(dvt_array *array, dvt_actual actual, int op, const char *what)
{
    char type[64];

    DVT_TRY(davit__fortran_array(array, actual, what));
    if ((op != DAVIT_OP_AND && op != DAVIT_OP_OR) || array->family == DVT_FAMILY_LOGICAL ||
        array->family == DVT_FAMILY_NUMBER)
        return DAVIT_SUCCESS;
    name_type(type, sizeof type, array);
    return davit__fail(DAVIT_ERROR_TYPE, "%s is %s, and this op needs logicals", what, type);
}

static davit_status reduce(dvt_actual result, dvt_actual src, int op, davit_stream stream)
{
    dvt_array to = {0}, from = {0};

    DVT_TRY(read_reduced(&to, result, op, "result"));
    DVT_TRY(read_reduced(&from, src, op, "src"));
    if (op != DAVIT_OP_MINLOC && op != DAVIT_OP_MAXLOC)
        return davit_reduce(&to.view, &from.view, (davit_op)op, stream);
    for (int k = 0; k < from.view.rank && !from.given; k++)
        from.lower[k] = 1;
    return davit_reduce_location(&to.view, &from.view, from.lower, (davit_op)op, stream);
}

static davit_status reduce_along(dvt_actual result, dvt_actual src, int dim, int op,
                                 davit_stream stream)
{
    dvt_array to = {0}, from = {0};

    DVT_TRY(read_reduced(&to, result, op, "result"));
    DVT_TRY(read_reduced(&from, src, op, "src"));
    if (dim < 1 || dim > from.view.rank)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "dim is %d, but src has rank %d", dim,
                           from.view.rank);
    return davit_reduce_along(&to.view, &from.view, dim - 1, (davit_op)op, stream);
}

DVT_ENTRY(reduce_along, dvt_actual result, dvt_actual src, int dim, int op,
          const davit_stream *stream)
{
    DVT_FINISH(reduce_along, reduce_along(result, src, dim, op, DVT_STREAM(stream)));
}

DVT_ENTRY(reduce, dvt_actual result, dvt_actual src, int op, const davit_stream *stream)
{
    DVT_FINISH(reduce, reduce(result, src, op, DVT_STREAM(stream)));
}

static davit_status dot(dvt_actual result, dvt_actual a, dvt_actual b, davit_stream stream)
{
    davit_view to, left, right;

    DVT_TRY(davit__fortran_view(&to, result, "result"));
    DVT_TRY(davit__fortran_view(&left, a, "a"));
    DVT_TRY(davit__fortran_view(&right, b, "b"));
    return davit_dot(&to, &left, &right, stream);
}

DVT_ENTRY(dot, dvt_actual result, dvt_actual a, dvt_actual b, const davit_stream *stream)
{
    DVT_FINISH(dot, dot(result, a, b, DVT_STREAM(stream)));
}
