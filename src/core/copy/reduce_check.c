/* Which elements each op of a reduction takes and gives. */
#include "core/copy/copying.h"

static bool holds_records(const davit_view *view, davit_op op)
{
    return view->type == DAVIT_TYPE_OPAQUE && view->element_size == (size_t)dvt_record_size(op);
}

static davit_status refuse(const davit_view *view, const char *what, const char *need)
{
    return davit__fail(DAVIT_ERROR_TYPE, "%s has %s elements of %zu bytes, but %s", what,
                       davit__type_name(view->type), view->element_size, need);
}

static davit_status admit_logicals(davit_view *view, const char *what)
{
    for (int type = DAVIT_TYPE_UINT8; type <= DAVIT_TYPE_UINT64; type++)
        if (view->type <= DAVIT_TYPE_UINT64 &&
            view->element_size == (size_t)dvt_integer_size(type)) {
            view->type = (davit_type)type;
            return DAVIT_SUCCESS;
        }
    return refuse(view, what, "DAVIT_OP_AND and _OR need logicals or integers of 1, 2, 4 or 8");
}

davit_status davit__op_admit(davit_view *view, davit_op op, const char *what)
{
    if ((unsigned)op > DAVIT_OP_EXACT_SUM || op == DAVIT_OP_REPLACE)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "op is %d, and must be DAVIT_OP_SUM, _PRODUCT, _MIN, _MAX, _MAX_ABS, "
                           "_AND, _OR, _MINLOC, _MAXLOC or _EXACT_SUM",
                           (int)op);
    if (dvt_op_is_logical(op))
        return admit_logicals(view, what);
    if (!dvt_record_size(op))
        return dvt_op_check(view, op, what);
    if (holds_records(view, op))
        return DAVIT_SUCCESS;
    return refuse(view, what,
                  op == DAVIT_OP_EXACT_SUM
                      ? "this op needs a davit_exact_sum, as davit_reduce and kernels give"
                      : "this op needs a davit_location, as davit_reduce and kernels give");
}

static davit_status admit(dvt_operand *operand, davit_view *retyped, davit_op op, const char *what)
{
    *retyped = *operand->view;
    operand->view = retyped;
    return davit__op_admit(retyped, op, what);
}

davit_status dvt_terms_check(dvt_operand *src, davit_view *retyped, davit_op op)
{
    const davit_view *view = src->view;

    if (!dvt_record_size(op) || view->type == DAVIT_TYPE_OPAQUE)
        return admit(src, retyped, op, "src");
    if (view->type == DAVIT_TYPE_FLOAT || view->type == DAVIT_TYPE_DOUBLE)
        return DAVIT_SUCCESS;
    if (op == DAVIT_OP_EXACT_SUM)
        return refuse(view, "src",
                      "an exact sum needs reals: integers add exactly by DAVIT_OP_SUM, and the "
                      "parts of complex numbers one at a time");
    if (dvt_is_integer(view->type) && view->element_size <= 4)
        return DAVIT_SUCCESS;
    return refuse(view, "src",
                  "a location holds a double, and so needs reals or integers of up to 4");
}

davit_status dvt_totals_check(dvt_operand *result, davit_view *retyped, davit_op op)
{
    const bool opaque = result->view->type == DAVIT_TYPE_OPAQUE;

    if (op == DAVIT_OP_MINLOC || op == DAVIT_OP_MAXLOC ||
        (opaque && (op == DAVIT_OP_EXACT_SUM || dvt_op_is_logical(op))))
        return admit(result, retyped, op, "result");
    return dvt_number_check(result->view, "result");
}
