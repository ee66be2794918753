/* Random copies, fills and batches against the model. */
#include "tests/copy/model.h"
#include <math.h>

enum { MOST_ELEMENTS = 6000, MOST_OPAQUE = 40, MOST_PAIRS = 60 };

/* Random bits rarely land near the limits of other types, or on a tie in rounding. */
static void draw_number(void *address, davit_type type)
{
    static const long double edges[] = {0,
                                        0.5L,
                                        128,
                                        256,
                                        32768,
                                        65536,
                                        0x1p24L,
                                        0x1p31L,
                                        0x1p32L,
                                        0x1p53L,
                                        0x1p60L + 0x1p36L,
                                        0x1p63L,
                                        0x1p64L,
                                        0x1p128L,
                                        0x1p-149L,
                                        INFINITY};
    static const uint64_t nans[] = {0x7ff0000000000001, 0xfff4000020000000, 0x7fc123457f800001,
                                    0xffa00000ffc00000};
    const long double edge = edges[draw(sizeof edges / sizeof *edges)] + (long double)draw(3) - 1;

    if (one_in(12))
        memcpy(address, (uint64_t[]){nans[draw(4)], nans[draw(4)]}, type_size(type));
    else if (one_in(2))
        number_write(address, type,
                     (number){one_in(2) ? edge : -edge, (long double)draw(1000) / 7, false});
}

static void draw_values(const operand *src)
{
    for (int64_t k = view_count(&src->view) - 1; k >= 0 && src->view.type != DAVIT_TYPE_OPAQUE; k--)
        draw_number(model_element(src, k), src->view.type);
}

static void model_copy(const operand *dst, const operand *src, double factor)
{
    const int64_t count = view_count(&dst->view);
    const size_t size = dst->view.element_size;
    char *values = malloc((size_t)count * size + 1);

    assert_non_null(values);
    for (int64_t k = 0; k < count; k++)
        if (src->view.type == DAVIT_TYPE_OPAQUE)
            memcpy(values + k * size, model_element(src, k), size);
        else
            model_convert(values + k * size, dst->view.type, model_element(src, k), src->view.type,
                          factor);
    for (int64_t k = 0; k < count; k++)
        memcpy(model_element(dst, k), values + k * size, size);
    free(values);
}

static size_t draw_opaque_size(const shape *extents)
{
    return 1 + draw(extents->rank == DAVIT_MAX_RANK ? 6 : MOST_OPAQUE);
}

/* Returns whether the two may overlap. */
static bool draw_pair(operand *dst, operand *src, int64_t most)
{
    const shape first = draw_shape(most);
    const shape second = agreeing_shape(&first);
    const bool swapped = one_in(2);
    const davit_type from = one_in(8) ? DAVIT_TYPE_OPAQUE : draw_type();
    const davit_type to = from == DAVIT_TYPE_OPAQUE || one_in(3) ? from : draw_type();
    const size_t size = draw_opaque_size(&first);
    const bool overlapping = one_in(5);
    const bool twins = overlapping && to == from && one_in(2);

    *src = draw_operand(swapped ? &second : &first, from, size, !twins);
    *dst = twins ? *src : draw_operand(swapped ? &first : &second, to, size, false);
    if (overlapping)
        overlay(dst, src);
    draw_values(src);
    return overlapping;
}

static void one_copy(void)
{
    static const double factors[] = {-1, 2, 0.1, 0, -3e9, 1e300, INFINITY, 1};
    operand dst;
    operand src;
    const bool overlapping = draw_pair(&dst, &src, MOST_ELEMENTS);
    const bool scaling = src.view.type != DAVIT_TYPE_OPAQUE && one_in(5);
    const double factor = scaling ? factors[draw(sizeof factors / sizeof *factors)] : 1;

    describe_case("a copy from the first to the last, times %g", factor);
    put(&dst);
    put(&src);
    require_status(scaling ? davit_copy_scaled(&dst.view, &src.view, factor, case_stream)
                           : davit_copy(&dst.view, &src.view, case_stream),
                   DAVIT_SUCCESS);
    model_copy(&dst, &src, factor);
    if (!overlapping)
        spoil(&src);
    expect(&dst);
    if (overlapping)
        expect(&src);
}

static void one_fill(void)
{
    const shape extents = draw_shape(MOST_ELEMENTS);
    const davit_type to = one_in(4) ? DAVIT_TYPE_OPAQUE : draw_type();
    const davit_type from = to == DAVIT_TYPE_OPAQUE || one_in(8) ? DAVIT_TYPE_OPAQUE : draw_type();
    const operand dst = draw_operand(&extents, to, draw_opaque_size(&extents), false);
    const bool bytes = one_in(5);
    const size_t period = bytes ? 1 : one_in(2) ? MOST_OPAQUE : 1 + draw(4);
    unsigned char value[MOST_OPAQUE] = {0};
    unsigned char element[MOST_OPAQUE];

    for (size_t k = 0; k < MOST_OPAQUE; k++)
        element[k] = value[k] = k < period ? (unsigned char)draw(256) : value[k - period];
    if (!bytes && from != DAVIT_TYPE_OPAQUE) {
        draw_number(value, from);
        model_convert(element, to, value, from, 1);
    }
    describe_case("a fill with %s", bytes ? "a byte" : davit__type_name(from));
    put(&dst);
    require_status(bytes ? davit_fill_bytes(&dst.view, value[0], case_stream)
                         : davit_fill(&dst.view, value, from, case_stream),
                   DAVIT_SUCCESS);
    memset(value, 0xee, sizeof value);
    for (int64_t k = view_count(&dst.view) - 1; k >= 0; k--)
        memcpy(model_element(&dst, k), element, dst.view.element_size);
    expect(&dst);
}

static void run_prepared(const davit_view *dst, const davit_view *src, size_t count)
{
    dvt_stream *stream;
    dvt_batch *batch;

    assert_ok(davit__stream_find(&stream, case_stream, 0));
    require_status(davit__batch_create(&batch, dst, src, count, stream), DAVIT_SUCCESS);
    for (int run = 0; run < 2; run++)
        require_status(davit__batch_run(batch, stream), DAVIT_SUCCESS);
    require_status(davit__stream_sync(stream), DAVIT_SUCCESS);
    davit__batch_destroy(batch, stream);
}

static void one_batch(void)
{
    static operand dst[MOST_PAIRS];
    static operand src[MOST_PAIRS];
    static davit_view to[MOST_PAIRS];
    static davit_view from[MOST_PAIRS];
    const size_t count = draw(one_in(5) ? MOST_PAIRS : 4);
    const bool prepared = one_in(2);

    describe_case("a %sbatch of %zu", prepared ? "prepared " : "", count);
    for (size_t k = 0; k < count; k++) {
        while (draw_pair(&dst[k], &src[k], k == 1 ? 3000 : 30) && prepared) {
        }
        to[k] = dst[k].view;
        from[k] = src[k].view;
        put(&dst[k]);
        put(&src[k]);
        model_copy(&dst[k], &src[k], 1);
    }
    if (prepared)
        run_prepared(to, from, count);
    else
        require_status(davit_copy_batch(to, from, count, case_stream), DAVIT_SUCCESS);
    for (size_t k = 0; k < count; k++)
        expect(&dst[k]);
}

void random_copies(void **state)
{
    (void)state;
    run_cases(one_copy, case_count());
}

void random_fills(void **state)
{
    (void)state;
    run_cases(one_fill, case_count() / 5);
}

void random_batches(void **state)
{
    (void)state;
    run_cases(one_batch, case_count() / 25);
}
