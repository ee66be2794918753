/* Random gathers, scatters and reductions against the model. The numbers are small and whole, so
 * that every order of combining them gives the same result. */
#include "core/copy/private.h"
#include "tests/copy/model.h"
#include <inttypes.h>
#include <math.h>

enum { MOST_ELEMENTS = 3000 };

static operand draw_small_numbers(const shape *extents, davit_type type, bool source, bool units)
{
    const operand x = draw_operand(extents, type, 1 + draw(20), source);

    for (int64_t k = view_count(&x.view) - 1; k >= 0 && type != DAVIT_TYPE_OPAQUE; k--) {
        const long double size = units ? 1 : (long double)(1 + draw(9));
        const long double whole = type_is_unsigned(type) || one_in(2) ? size : -size;
        number value = {whole, 0, true};

        if (type_is_complex(type))
            value = !units      ? (number){3 * whole, 4 * size, true}
                    : one_in(2) ? value
                                : (number){0, whole, true};
        number_write(model_element(&x, k), type, value);
    }
    put(&x);
    return x;
}

static number combined(number a, number b, davit_op op)
{
    if (op == DAVIT_OP_SUM)
        return (number){a.re + b.re, a.im + b.im, a.integer};
    if (op == DAVIT_OP_PRODUCT)
        return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re, a.integer};
    if (op == DAVIT_OP_MAX_ABS)
        b = (number){sqrtl(b.re * b.re + b.im * b.im), 0, b.integer};
    return (op == DAVIT_OP_MIN ? b.re < a.re : b.re > a.re) ? b : a;
}

typedef struct indexed {
    operand dst, src, index;
    int64_t base;
    davit_op op;
    bool scatter;
} indexed;

/* The entry's element of the array, or -1. */
static int64_t position_of(const indexed *c, int64_t entry)
{
    const long double position =
        number_read(model_element(&c->index, entry), c->index.view.type).re - c->base;
    return position >= 0 && position < view_count(c->scatter ? &c->dst.view : &c->src.view)
               ? (int64_t)position
               : -1;
}

/* Where several values may replace an element, the model keeps the one that did, if it sees it. */
static void model_entry(const indexed *c, int64_t to, int64_t from, bool repeat, const char *got)
{
    const davit_type type = c->dst.view.type;
    const size_t size = c->dst.view.element_size;
    char *dst = model_element(&c->dst, to);
    char value[32];

    if (type == DAVIT_TYPE_OPAQUE)
        memcpy(value, model_element(&c->src, from), size);
    else
        model_convert(value, type, model_element(&c->src, from), c->src.view.type, 1);
    if (c->op == DAVIT_OP_REPLACE) {
        if (!repeat || memcmp(value, got + (dst - c->dst.model), size) == 0)
            memcpy(dst, value, size);
    } else if (c->op == DAVIT_OP_SUM && type_is_integer(type)) {
        uint64_t terms[2] = {0, 0};

        memcpy(&terms[0], dst, size);
        memcpy(&terms[1], value, size);
        memcpy(dst, &(uint64_t){terms[0] + terms[1]}, size);
    } else {
        number_write(dst, type, combined(number_read(dst, type), number_read(value, type), c->op));
    }
}

/* Returns whether an index is out of range. */
static bool model_indexed(const indexed *c)
{
    const char *got = fetch(&c->dst);
    bool *seen = calloc((size_t)view_count(&c->dst.view) + 1, sizeof *seen);
    bool stray = false;

    assert_non_null(seen);
    for (int64_t k = 0; k < view_count(&c->index.view); k++) {
        const int64_t position = position_of(c, k);
        const int64_t to = c->scatter ? position : k;

        stray |= position < 0;
        if (position >= 0) {
            model_entry(c, to, c->scatter ? k : position, seen[to], got);
            seen[to] = true;
        }
    }
    free(seen);
    return stray;
}

static void draw_indices(indexed *c, const shape *list)
{
    const shape extents = agreeing_shape(list);
    const int64_t extent = view_count(c->scatter ? &c->dst.view : &c->src.view);
    const bool strays = one_in(4);

    c->index = draw_operand(&extents, (davit_type)(DAVIT_TYPE_INT8 + draw(8)), 0, true);
    for (int64_t k = view_count(&c->index.view) - 1; k >= 0; k--) {
        const int64_t position = strays   ? (int64_t)draw((uint64_t)extent + 2) - 1
                                 : extent ? (int64_t)draw((uint64_t)extent)
                                          : 0;

        if (!strays || !one_in(10))
            number_write(model_element(&c->index, k), c->index.view.type,
                         (number){position + c->base, 0, true});
    }
    put(&c->index);
}

static void one_indexed(void)
{
    static const davit_op ops[] = {DAVIT_OP_REPLACE, DAVIT_OP_SUM, DAVIT_OP_MIN, DAVIT_OP_MAX};
    const shape array = draw_shape(MOST_ELEMENTS);
    const shape list = draw_shape(MOST_ELEMENTS);
    const davit_type to = one_in(10) ? DAVIT_TYPE_OPAQUE : draw_type();
    indexed c = {.base = one_in(8) ? -5 : (int64_t)draw(2)};

    c.op = ops[draw(to == DAVIT_TYPE_OPAQUE ? 1 : type_is_complex(to) ? 2 : 4)];
    c.scatter = one_in(2);
    describe_case("a %s with op %d and base %" PRId64 " of dst, src, index",
                  c.scatter ? "scatter" : "gather", c.op, c.base);
    c.dst = draw_small_numbers(c.scatter ? &array : &list, to, false, false);
    if (to == DAVIT_TYPE_OPAQUE) {
        c.src = draw_operand(c.scatter ? &list : &array, to, c.dst.view.element_size, true);
        put(&c.src);
    } else {
        c.src = draw_small_numbers(c.scatter ? &list : &array, one_in(4) ? draw_type() : to, true,
                                   false);
    }
    draw_indices(&c, &list);

    davit_status status = (c.scatter ? davit_scatter : davit_gather)(
        &c.dst.view, &c.src.view, &c.index.view, c.base, c.op, case_stream);

    if (status != DAVIT_ERROR_BOUNDS)
        require_status(status, DAVIT_SUCCESS);
    spoil(&c.src);
    spoil(&c.index);
    if (status == DAVIT_SUCCESS && case_stream)
        status = davit_stream_sync(case_stream);
    require_status(status, model_indexed(&c) ? DAVIT_ERROR_BOUNDS : DAVIT_SUCCESS);
    expect(&c.dst);
}

/* `b` is NULL unless it is a dot product. */
static number model_total(const operand *a, const operand *b, davit_op op)
{
    const davit_type type = a->view.type;
    const long double start = op == DAVIT_OP_MIN   ? INFINITY
                              : op == DAVIT_OP_MAX ? -INFINITY
                                                   : op == DAVIT_OP_PRODUCT;
    number total = {start, 0, type_is_integer(type)};
    char limit[16];

    if (total.integer) {
        number_write(limit, type, (number){start, 0, false});
        total = number_read(limit, type);
    }
    for (int64_t k = view_count(&a->view) - 1; k >= 0; k--) {
        number term = number_read(model_element(a, k), type);

        if (b)
            term = combined((number){term.re, -term.im, term.integer},
                            number_read(model_element(b, k), type), DAVIT_OP_PRODUCT);
        total = combined(total, term, op);
    }
    return total;
}

/* By value, since the sign of a zero part depends on the order. The model then takes the bytes. */
static void expect_total(char *model, const char *bytes, davit_type type, number total)
{
    number_write(model, type, total);

    const number got = number_read(bytes, type);
    const number wanted = number_read(model, type);

    if (got.re != wanted.re || got.im != wanted.im)
        fail_case("the total is (%Lg, %Lg), and should be (%Lg, %Lg)", got.re, got.im, wanted.re,
                  wanted.im);
    memcpy(model, bytes, type_size(type));
}

static davit_op draw_total_op(davit_type type)
{
    static const davit_op ops[] = {DAVIT_OP_SUM, DAVIT_OP_PRODUCT, DAVIT_OP_MAX_ABS, DAVIT_OP_MIN,
                                   DAVIT_OP_MAX};

    return ops[draw(type_is_complex(type) ? 3 : 5)];
}

static void one_reduction(void)
{
    const shape extents = draw_shape(4 * MOST_ELEMENTS);
    const shape others = agreeing_shape(&extents);
    const davit_type type = draw_type();
    const bool dot = one_in(3);
    const davit_op op = dot ? DAVIT_OP_SUM : draw_total_op(type);

    describe_case("a %s with op %d", dot ? "dot product" : "reduction", op);

    const operand a = draw_small_numbers(&extents, type, true, op == DAVIT_OP_PRODUCT);
    const operand b = dot ? draw_small_numbers(&others, type, true, false) : a;
    const operand result =
        draw_small_numbers(&(shape){(int)draw(3), {1, 1}}, draw_type(), false, false);

    require_status(dot ? davit_dot(&result.view, &a.view, &b.view, case_stream)
                       : davit_reduce(&result.view, &a.view, op, case_stream),
                   DAVIT_SUCCESS);
    spoil(&a);
    spoil(&b);
    expect_total(result.model, fetch(&result), result.view.type,
                 model_total(&a, dot ? &b : NULL, op));
    expect(&result);
}

/* Each element of a fold is the reduction of one row across the parts. */
static void one_fold(void)
{
    const davit_type type = draw_type();
    const davit_op op = one_in(3) ? DAVIT_OP_SUM : draw_total_op(type);
    const shape extents = {
        2, {1 + (int64_t)draw(one_in(10) ? MOST_ELEMENTS : 40), 1 + (int64_t)draw(6)}};
    const int64_t size = (int64_t)type_size(type);
    const int64_t count = extents.extent[0];
    const int64_t stride = (count * size + 255) / 256 * 256;
    operand x = draw_small_numbers(&extents, type, false, op == DAVIT_OP_PRODUCT);
    davit_view parts = {NULL, type, 2, (size_t)size, {count, extents.extent[1]}, {size, stride}};
    dvt_stream *stream;

    describe_case("a fold with op %d", op);
    assert_ok(davit__stream_find(&stream, case_stream, 0));
    assert_ok(davit__buffer_alloc(&parts.data, (size_t)(stride * parts.extent[1]),
                                  DAVIT_MEMORY_DEVICE, davit__stream_device(stream), "parts",
                                  stream));
    assert_ok(davit_copy(&parts, &x.view, case_stream));

    const char *addresses[6];
    void *table = NULL;

    for (int k = 0; k < parts.extent[1]; k++)
        addresses[k] = (char *)parts.data + k * stride;
    assert_ok(davit__table_create(&table, (const void *)addresses, sizeof addresses, stream));

    const dvt_folding fold = {.dst = parts.data,
                              .parts = (const char *const *)table,
                              .count = count,
                              .part_count = (int32_t)parts.extent[1],
                              .type = type,
                              .op = op,
                              .wide = one_in(2)};

    require_status(davit__fold(&fold, stream), DAVIT_SUCCESS);
    davit__buffer_free(table, stream);
    assert_ok(davit_copy(&x.view, &parts, case_stream));
    davit__buffer_free(parts.data, stream);

    const char *bytes = fetch(&x);
    operand row = x;

    row.view.extent[0] = 1;
    for (int64_t k = 0; k < count; k++) {
        row.model = model_element(&x, k);
        expect_total(row.model, bytes + view_offset(&x.view, k), type, model_total(&row, NULL, op));
    }
    expect(&x);
}

void random_gathers_and_scatters(void **state)
{
    (void)state;
    run_cases(one_indexed, case_count() / 5);
}

void random_reductions(void **state)
{
    (void)state;
    run_cases(one_reduction, case_count() / 5);
    run_cases(one_fold, case_count() / 20);
}
