/* Checking a copy's arguments, and finding out where its sides live. */
#include "core/copy/copying.h"
#include <inttypes.h>
#include <stdio.h>

davit_status dvt_failed_in(davit_status status, const char *what)
{
    return status == DAVIT_SUCCESS ? status : davit__fail(status, "%s: %s", what, davit__cause());
}

davit_view dvt_view_line(const void *data, davit_type type, size_t element_size, int64_t count)
{
    return (davit_view){(void *)data, type, 1, element_size, {count}, {(int64_t)element_size}};
}

/* The first element decides which allocation is meant, also where negative strides leave it. */
static davit_status locate(dvt_place *place, const char *data, int64_t low, int64_t high)
{
    DVT_TRY(davit__locate(place, data, (size_t)high));
    if (low == 0)
        return DAVIT_SUCCESS;
    if (!place->base)
        return davit__locate(place, data + low, (size_t)(high - low));
    if (data - place->base < -low)
        return davit__fail(DAVIT_ERROR_BOUNDS,
                           "negative strides lead %" PRId64 " bytes before the allocation at %p",
                           -low - (data - place->base), (void *)place->base);
    return DAVIT_SUCCESS;
}

davit_status dvt_operand_check(dvt_operand *operand, const davit_view *view, const char *what)
{
    int64_t low;
    int64_t high;

    DVT_TRY(davit__view_check(&operand->count, &low, &high, view, what));
    operand->view = view;
    operand->empty = low == high;
    operand->place = (dvt_place){.memory = DAVIT_MEMORY_HOST, .device = -1};
    return operand->empty ? DAVIT_SUCCESS
                          : dvt_failed_in(locate(&operand->place, view->data, low, high), what);
}

davit_status dvt_types_check(const davit_view *dst, const davit_view *src)
{
    const bool opaque = dst->type == DAVIT_TYPE_OPAQUE || src->type == DAVIT_TYPE_OPAQUE;

    if (opaque && (dst->type != src->type || dst->element_size != src->element_size))
        return davit__fail(DAVIT_ERROR_TYPE,
                           "%s elements of %zu bytes do not convert to %s elements of %zu bytes",
                           davit__type_name(src->type), src->element_size,
                           davit__type_name(dst->type), dst->element_size);
    return DAVIT_SUCCESS;
}

davit_status dvt_number_check(const davit_view *view, const char *what)
{
    if (view->type == DAVIT_TYPE_OPAQUE)
        return davit__fail(DAVIT_ERROR_TYPE, "%s is opaque, and this needs numbers", what);
    return DAVIT_SUCCESS;
}

davit_status dvt_op_check(const davit_view *view, davit_op op, const char *what)
{
    if (dvt_is_complex(view->type) && (op == DAVIT_OP_MIN || op == DAVIT_OP_MAX))
        return davit__fail(DAVIT_ERROR_TYPE, "%s is complex, and has no minimum or maximum", what);
    return dvt_number_check(view, what);
}

enum { SHAPE_TEXT = DAVIT_MAX_RANK * 21 + 1 };

static const char *shape_text(char text[SHAPE_TEXT], const davit_view *view)
{
    size_t used = 0;

    text[0] = '\0';
    for (int k = 0; k < view->rank; k++)
        used += (size_t)snprintf(text + used, SHAPE_TEXT - used, "%s%" PRId64, k ? ", " : "",
                                 view->extent[k]);
    return text;
}

davit_status dvt_shapes_check(dvt_move *move, const dvt_operand *dst, const dvt_operand *src)
{
    char text[2][SHAPE_TEXT];

    if (dst->count != src->count || (dst->count > 0 && !dvt_move_pair(move, dst->view, src->view)))
        return davit__fail(DAVIT_ERROR_SHAPE, "the shapes (%s) and (%s) do not agree",
                           shape_text(text[0], dst->view), shape_text(text[1], src->view));
    if (dst->empty)
        move->rank = 0;
    else if (move->rank == 0)
        move->axis[move->rank++] = (dvt_axis){1, move->dst_size, move->src_size};
    return DAVIT_SUCCESS;
}

davit_status dvt_writes_check(const dvt_move *move)
{
    if (dvt_move_writes_twice(move))
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "the strides of dst name an element twice, or make elements overlap");
    return DAVIT_SUCCESS;
}

davit_status dvt_target_check(const dvt_operand *dst)
{
    dvt_move own;

    if (dst->empty || dst->count == 1)
        return DAVIT_SUCCESS;
    dvt_move_pair(&own, dst->view, dst->view);
    dvt_move_order(&own, false);
    return dvt_writes_check(&own);
}

davit_status davit__view_locate(int64_t *count, dvt_place *place, const davit_view *view,
                                bool written, const char *what)
{
    dvt_operand operand;

    DVT_TRY(dvt_operand_check(&operand, view, what));
    if (written)
        DVT_TRY(dvt_target_check(&operand));
    *count = operand.count;
    *place = operand.place;
    return DAVIT_SUCCESS;
}

/* Leaves the move as the views have it. */
static davit_status pair(dvt_plan *plan, const davit_view *dst, const davit_view *src,
                         bool computes)
{
    dvt_operand to;
    dvt_operand from;

    DVT_TRY(dvt_operand_check(&to, dst, "dst"));
    DVT_TRY(dvt_operand_check(&from, src, "src"));
    DVT_TRY(dvt_types_check(dst, src));
    if (computes)
        DVT_TRY(dvt_number_check(src, "src"));
    DVT_TRY(dvt_shapes_check(&plan->move, &to, &from));
    plan->dst = to.place;
    plan->src = from.place;
    return DAVIT_SUCCESS;
}

davit_status dvt_copy_check(dvt_plan *plan, const davit_view *dst, const davit_view *src,
                            const double *factor)
{
    DVT_TRY(pair(plan, dst, src, factor != NULL));
    if (plan->move.rank == 0)
        return DAVIT_SUCCESS;
    plan->move.factor = factor ? *factor : 1;
    dvt_move_simplify(&plan->move);
    return dvt_writes_check(&plan->move);
}

davit_status dvt_effect_check(dvt_plan *plan, const davit_view *dst, const davit_view *src,
                              const dvt_effect *effect)
{
    dvt_move *move = &plan->move;

    DVT_TRY(pair(plan, dst, src, effect->negates || effect->adds));
    if (move->rank == 0)
        return DAVIT_SUCCESS;
    move->factor = effect->negates ? -1 : 1;
    move->adds = effect->adds;
    if (effect->fills) {
        dvt_move_drop_source(move);
        dvt_move_repeat(move, &effect->value, dst->element_size);
    } else {
        dvt_move_simplify(move);
    }
    return dvt_writes_check(move);
}

static bool is_ordinary(const void *address, size_t bytes)
{
    return address && bytes > 0 && ((uintptr_t)address | bytes) >> 60 == 0;
}

davit_status dvt_bytes_check(dvt_plan *plan, void *dst, const void *src, size_t bytes)
{
    if (!is_ordinary(dst, bytes) || !is_ordinary(src, bytes)) {
        const davit_view to = dvt_view_line(dst, DAVIT_TYPE_OPAQUE, bytes, 1);
        const davit_view from = dvt_view_line(src, DAVIT_TYPE_OPAQUE, bytes, 1);

        return dvt_copy_check(plan, &to, &from, NULL);
    }
    DVT_TRY(dvt_failed_in(davit__locate(&plan->dst, dst, bytes), "dst"));
    DVT_TRY(dvt_failed_in(davit__locate(&plan->src, src, bytes), "src"));
    dvt_move_of_bytes(&plan->move, dst, src, (int64_t)bytes);
    return DAVIT_SUCCESS;
}
