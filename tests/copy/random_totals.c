/* Random exact sums, locations, logical reductions and reductions along an axis. */
#include "tests/copy/exact.h"
#include "tests/copy/model.h"

enum { MOST_TERMS = 12000 };

static const shape scalar = {0};

static double real_at(const operand *x, int64_t k)
{
    return (double)number_read(model_element(x, k), x->view.type).re;
}

static operand draw_reals(const shape *extents, davit_type type)
{
    const operand x = draw_operand(extents, type, 0, true);
    const uint64_t seed = draw(0);

    for (int64_t k = 0; k < view_count(&x.view); k++) {
        const double real = hard_real(seed, k);

        model_convert(model_element(&x, k), type, &real, DAVIT_TYPE_DOUBLE, 1);
    }
    put(&x);
    return x;
}

static operand draw_result(const shape *extents, davit_type type, size_t size)
{
    const operand result = draw_operand(extents, type, size, false);

    put(&result);
    return result;
}

/* Takes the result as it is, and checks that nothing around it has changed. */
static void take(void *copy, const operand *result)
{
    memcpy(copy, fetch(result), result->view.element_size);
    memcpy(result->model, copy, result->view.element_size);
    expect(result);
}

static void one_exact_sum(void)
{
    const shape extents = draw_shape(MOST_TERMS);

    describe_case("an exact sum");

    const operand x = draw_reals(&extents, one_in(4) ? DAVIT_TYPE_FLOAT : DAVIT_TYPE_DOUBLE);
    const operand result = draw_result(&scalar, one_in(2) ? DAVIT_TYPE_DOUBLE : DAVIT_TYPE_OPAQUE,
                                       sizeof(davit_exact_sum));
    model_sum model = {0};
    davit_exact_sum got;

    for (int64_t k = 0; k < view_count(&x.view); k++)
        model_sum_add(&model, real_at(&x, k));
    require_status(davit_reduce(&result.view, &x.view, DAVIT_OP_EXACT_SUM, case_stream),
                   DAVIT_SUCCESS);
    spoil(&x);
    take(&got, &result);
    if (!same_bits(got.value, model_sum_value(&model)))
        fail_case("the sum is %a, and not %a", got.value, model_sum_value(&model));
}

static void one_location(void)
{
    static const davit_type types[] = {DAVIT_TYPE_DOUBLE, DAVIT_TYPE_DOUBLE, DAVIT_TYPE_FLOAT,
                                       DAVIT_TYPE_INT32, DAVIT_TYPE_UINT8};
    const shape extents = draw_shape(MOST_TERMS);
    const davit_op op = one_in(2) ? DAVIT_OP_MINLOC : DAVIT_OP_MAXLOC;
    int64_t lbounds[DAVIT_MAX_RANK] = {0};
    int64_t best = 0;
    davit_location got;

    describe_case("a location with op %d", op);

    const operand x = draw_reals(&extents, types[draw(5)]);
    const operand result = draw_result(&scalar, DAVIT_TYPE_OPAQUE, sizeof got);
    const int64_t count = view_count(&x.view);

    for (int k = 0; k < extents.rank; k++)
        lbounds[k] = (int64_t)draw(100) - 50;
    require_status(davit_reduce_location(&result.view, &x.view, lbounds, op, case_stream),
                   extents.rank > DAVIT_LOCATION_RANK ? DAVIT_ERROR_SHAPE : DAVIT_SUCCESS);
    if (extents.rank > DAVIT_LOCATION_RANK)
        return;
    take(&got, &result);
    for (int64_t k = 1; k < count; k++)
        best = model_beats(real_at(&x, k), real_at(&x, best), op) ? k : best;
    if (!same_bits(got.value, count                   ? real_at(&x, best)
                              : op == DAVIT_OP_MINLOC ? INFINITY
                                                      : -INFINITY))
        fail_case("the extreme is %a", got.value);
    for (int k = 0; k < DAVIT_LOCATION_RANK; k++) {
        const int64_t extent = k < extents.rank && count ? extents.extent[k] : 1;

        if (got.index[k] != (count ? lbounds[k] + best % extent : INT64_MAX))
            fail_case("index %d is %lld", k, got.index[k]);
        best /= extent;
    }
}

static davit_view line_of(const void *data, davit_type type, size_t size, int64_t count)
{
    return (davit_view){(void *)data, type, 1, size, {count}, {(int64_t)size}};
}

/* The totals of the pieces of an array merge to the very bytes of the whole's. */
static void one_merge(void)
{
    static double terms[3000];
    static char pieces[300][sizeof(davit_exact_sum)];
    const davit_op op = (davit_op)(DAVIT_OP_MINLOC + draw(3));
    const size_t size = op == DAVIT_OP_EXACT_SUM ? sizeof(davit_exact_sum) : sizeof(davit_location);
    const int64_t count = (int64_t)draw(one_in(20) ? 300 : 9);
    const uint64_t seed = draw(0);
    davit_exact_sum whole, got;
    int64_t first = 0;

    describe_case("a merge with op %d", op);

    const operand list = draw_operand(&(shape){1, {count}}, DAVIT_TYPE_OPAQUE, size, false);
    const operand result = draw_result(&scalar, DAVIT_TYPE_OPAQUE, size);

    for (int64_t k = 0; k <= count; k++) { /* the last is the whole */
        const int64_t from = k < count ? first : 0;

        for (const int64_t end = first + (k < count ? (int64_t)draw(10) : 0); first < end; first++)
            terms[first] = hard_real(seed, first);

        const davit_view src = line_of(terms + from, DAVIT_TYPE_DOUBLE, 8, first - from);
        const davit_view dst =
            line_of(k < count ? pieces[k] : (void *)&whole, DAVIT_TYPE_OPAQUE, size, 1);

        assert_ok(op == DAVIT_OP_EXACT_SUM ? davit_reduce(&dst, &src, op, NULL)
                                           : davit_reduce_location(&dst, &src, &from, op, NULL));
    }
    for (int64_t k = 0; k < count; k++)
        memcpy(model_element(&list, k), pieces[count - 1 - k], size);
    put(&list);
    require_status(davit_reduce(&result.view, &list.view, op, case_stream), DAVIT_SUCCESS);
    take(&got, &result);
    if (memcmp(&got, &whole, size) != 0)
        fail_case("the merged value is %a, and the whole's %a", got.value, whole.value);
}

static double model_step(double total, double x, davit_op op)
{
    switch (op) {
    case DAVIT_OP_SUM:
        return total + x;
    case DAVIT_OP_PRODUCT:
        return total * x;
    case DAVIT_OP_MIN:
        return fmin(total, x);
    case DAVIT_OP_AND:
        return total != 0 && x != 0;
    case DAVIT_OP_OR:
        return total != 0 || x != 0;
    default:
        return fmax(total, op == DAVIT_OP_MAX ? x : fabs(x));
    }
}

/* Numbers whose totals are exact. Most logicals are the op's neutral value. */
static operand draw_whole_numbers(const shape *extents, davit_type type, davit_op op)
{
    const operand x = draw_operand(extents, type, 0, true);
    const uint64_t rarity = 1 + draw(2 * (uint64_t)view_count(&x.view) + 1);
    const double truth = type_size(type) > 1 ? 256 : 2;

    for (int64_t k = 0; k < view_count(&x.view); k++) {
        const double value = op >= DAVIT_OP_AND ? truth * (one_in(rarity) != (op == DAVIT_OP_AND))
                             : op == DAVIT_OP_PRODUCT ? (one_in(2) ? 1 : -1)
                                                      : (double)draw(200) - 100;

        model_convert(model_element(&x, k), type, &value, DAVIT_TYPE_DOUBLE, 1);
    }
    put(&x);
    return x;
}

/* An axis of -1 stands for all of them. */
static void one_along(void)
{
    static const davit_op ops[] = {DAVIT_OP_SUM,     DAVIT_OP_PRODUCT, DAVIT_OP_MIN, DAVIT_OP_MAX,
                                   DAVIT_OP_MAX_ABS, DAVIT_OP_AND,     DAVIT_OP_OR};
    static const double neutral[] = {0, 1, INFINITY, -INFINITY, 0, 0, 1, 0};
    const davit_op op = ops[draw(7)];
    const bool logical = op >= DAVIT_OP_AND;
    const shape extents =
        one_in(10) ? (shape){2, {2, 250 + (int64_t)draw(9000)}} : draw_shape(MOST_TERMS);
    const int axis = extents.rank == 0 || (logical && one_in(2)) ? -1 : (int)draw(extents.rank);
    const davit_type type =
        (davit_type)(logical ? DAVIT_TYPE_INT8 + draw(8) : DAVIT_TYPE_FLOAT + draw(2));
    shape others = {0};
    int64_t inner = 1;

    describe_case("a reduction with op %d along axis %d", op, axis);
    for (int k = 0; k < extents.rank && axis >= 0; k++) {
        inner *= k < axis ? extents.extent[k] : 1;
        if (k != axis)
            others.extent[others.rank++] = extents.extent[k];
    }

    const operand x = draw_whole_numbers(&extents, type, op);
    const operand result = draw_result(&others, logical ? DAVIT_TYPE_UINT8 : DAVIT_TYPE_DOUBLE, 0);
    const int64_t length = axis < 0 ? view_count(&x.view) : extents.extent[axis];
    davit_view src = x.view, dst = result.view;

    if (logical && one_in(2))
        src.type = dst.type = DAVIT_TYPE_OPAQUE;
    require_status(axis < 0 ? davit_reduce(&dst, &src, op, case_stream)
                            : davit_reduce_along(&dst, &src, axis, op, case_stream),
                   DAVIT_SUCCESS);
    spoil(&x);
    for (int64_t line = 0; line < view_count(&dst); line++) {
        double total = neutral[op];

        for (int64_t k = 0; k < length; k++)
            total = model_step(total,
                               real_at(&x, line % inner + inner * (k + line / inner * length)), op);
        model_convert(model_element(&result, line), result.view.type, &total, DAVIT_TYPE_DOUBLE, 1);
    }
    expect(&result);
}

void random_totals(void **state)
{
    (void)state;
    run_cases(one_exact_sum, case_count() / 20);
    run_cases(one_location, case_count() / 20);
    run_cases(one_merge, case_count() / 50);
    run_cases(one_along, case_count() / 20);
}
