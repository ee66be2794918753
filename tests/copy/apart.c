/* Arguments that overlap: a batch is refused just when its pairs meet, and others act as
 * assignment. */
#include "tests/copy/views.h"

#define BATCH(dst, src) davit_copy_batch(dst, src, sizeof(dst) / sizeof *(dst), NULL)

static unsigned seed = 1;

static int64_t below(int64_t limit)
{
    return rand_r(&seed) % limit;
}

TEST(a_swap_is_refused_and_nothing_is_done)
{
    const int ones[] = {1, 1}, twos[] = {2, 2};
    const davit_view a = VIEW(ON_DEVICE(ones), INT32, 2), b = VIEW(ON_DEVICE(twos), INT32, 2);
    const davit_view c = VIEW(ON_DEVICE(twos), INT32, 2);
    const davit_view ab[] = {a, b}, ba[] = {b, a}, aa[] = {a, a}, bc[] = {b, c};

    assert_error(BATCH(ab, ba), DAVIT_ERROR_ARGUMENT, "reads");
    assert_error(BATCH(bc, ab), DAVIT_ERROR_ARGUMENT, "pair 0 writes elements that pair 1 reads");
    assert_error(BATCH(aa, bc), DAVIT_ERROR_ARGUMENT, "writes too");
    assert_holds(a.data, ones, sizeof ones);
    assert_holds(b.data, twos, sizeof twos);
    assert_ok(BATCH(bc, aa));
    assert_holds(c.data, ones, sizeof ones);
}

enum { CELLS = 1 << 15, MOST_PAIRS = 120 };

static short cells[CELLS];

static int cell_of(const davit_view *view, int64_t k)
{
    return (int)((short *)view->data - cells + k % view->extent[0] * view->stride[0] / 2 +
                 k / view->extent[0] * view->stride[1] / 2);
}

/* Sections of one matrix, or else strides that have nothing in common. */
static davit_view random_view(int64_t rows, int64_t columns, bool tangled)
{
    const int64_t step = 1 + below(tangled ? 40 : 2);
    const int64_t pitch = tangled ? 200 + below(3000) : 512 * (1 + below(3));
    const davit_view view = {cells + below(tangled ? 4000 : 500) + 512 * below(4),
                             DAVIT_TYPE_INT16,
                             2,
                             2,
                             {rows, columns},
                             {2 * step, 2 * pitch}};

    return below(4) ? view : sliced(view, 1, columns - 1, columns, -1);
}

static bool any_meet(const davit_view *dst, const davit_view *src, int count)
{
    static unsigned char writer[CELLS];

    memset(writer, 0, sizeof writer);
    for (int k = 0; k < 2 * count; k++) {
        const int pair = k % count;
        const davit_view *view = k < count ? &dst[pair] : &src[pair];

        for (int64_t e = 0; e < view->extent[0] * view->extent[1]; e++) {
            unsigned char *known = &writer[cell_of(view, e)];

            if (*known && *known != pair + 1)
                return true;
            if (k < count)
                *known = (unsigned char)(pair + 1);
        }
    }
    return false;
}

/* The batch grows by pairs that fit, so the last pair alone decides. */
TEST(random_batches_are_refused_just_when_pairs_meet)
{
    static davit_view dst[MOST_PAIRS], src[MOST_PAIRS];
    int refused = 0, done = 0;

    for (int round = 0; round < 12; round++) {
        for (int count = 0, tries = 0; count < MOST_PAIRS && tries < 200; tries++) {
            const int64_t rows = 1 + below(round % 3 + 1), columns = 1 + below(round % 4 * 2 + 2);

            dst[count] = random_view(rows, columns, round % 2);
            src[count] = below(8) ? random_view(rows, columns, round % 2) : dst[count];

            const bool meet = any_meet(dst, src, count + 1);

            assert_error(davit_copy_batch(dst, src, count + 1, NULL),
                         meet ? DAVIT_ERROR_ARGUMENT : DAVIT_SUCCESS, meet ? "writes" : NULL);
            refused += meet;
            done += !meet;
            count += !meet;
        }
    }
    assert_true(refused > 200 && done > 200);
}

/* Every span meets every other, and trying each two would take minutes. */
TEST(many_interleaved_rows_are_told_apart)
{
    enum { ROWS = 20000 };
    static int matrix[3][2 * ROWS];
    static davit_view dst[ROWS], src[ROWS];
    const davit_view whole = VIEW(matrix, INT32, (int64_t)2 * ROWS, 3);

    for (int k = 0; k < ROWS; k++) {
        dst[k] = sliced(whole, 0, (int64_t)2 * k, 1, 1);
        src[k] = sliced(whole, 0, (int64_t)2 * k + 1, 1, 1);
        matrix[2][2 * k + 1] = k;
    }
    assert_ok(BATCH(dst, src));
    assert_int_equal(matrix[2][2 * ROWS - 2], ROWS - 1);
    src[7] = dst[12345];
    assert_error(BATCH(dst, src), DAVIT_ERROR_ARGUMENT, "pair 12345 writes elements that pair 7");
}

TEST(indexed_copies_and_reductions_read_first)
{
    const int initial[] = {3, 0, 1, 2};
    const davit_view u = VIEW(ON_DEVICE(initial), INT32, 4), last = sliced(u, 0, 3, 1, 1);

    assert_ok(davit_gather(&u, &u, &u, 0, DAVIT_OP_REPLACE, NULL));
    assert_holds(u.data, (int[]){2, 3, 0, 1}, sizeof initial);
    assert_ok(davit_scatter(&u, &u, &u, 0, DAVIT_OP_SUM, NULL));
    assert_holds(u.data, (int[]){2, 4, 2, 4}, sizeof initial);
    assert_ok(davit_dot(&last, &u, &u, NULL));
    assert_holds(u.data, (int[]){2, 4, 2, 40}, sizeof initial);
}

TEST(a_kernel_reads_its_inputs_first)
{
    static const char source[] =
        "#include <davit_kernel.h>\n"
        "DAVIT_KERNEL(assign, over(i), out(int, 1, y), in(int, 1, x))\n"
        "{ DAVIT_AT(y, i) = DAVIT_AT(x, i); }\n"
        "DAVIT_KERNEL(fetch, over(i), out(int, 1, y), texture(int, 1, t))\n"
        "{ DAVIT_AT(y, i) = davit_fetch(t, 3 - i); }\n"
        "DAVIT_KERNEL(both, over(i), out(int, 1, y), out(int, 1, z))\n"
        "{ DAVIT_AT(y, i) = 7; DAVIT_AT(z, i) = 8; }\n";
    const int initial[] = {1, 2, 3, 4};
    const davit_view u = VIEW(ON_DEVICE(initial), INT32, 4);
    const davit_view even = sliced(u, 0, 0, 2, 2), odd = sliced(u, 0, 1, 2, 2);
    const davit_view reversed = sliced(u, 0, 3, 4, -1);
    const davit_arg twice[] = {{.view = &u}, {.view = &reversed}};
    davit_module module;
    davit_kernel assign, both, fetch;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&assign, module, "assign"));
    assert_ok(davit_kernel_get(&both, module, "both"));
    assert_ok(davit_launch_count(assign, 4, twice, 2, DAVIT_STREAM_DEFAULT));
    assert_holds(u.data, (int[]){4, 3, 2, 1}, sizeof initial);
    assert_error(davit_launch_count(both, 4, twice, 2, NULL), DAVIT_ERROR_ARGUMENT,
                 "arguments 1 (y) and 2 (z) share elements");
    assert_ok(davit_launch_count(both, 2, (davit_arg[]){{.view = &even}, {.view = &odd}}, 2, NULL));
    assert_holds(u.data, (int[]){7, 8, 7, 8}, sizeof initial);

    davit_texture texture;
    const davit_view handle = {.data = (void *)&texture, .element_size = sizeof(davit_texture)};

    assert_ok(davit_kernel_get(&fetch, module, "fetch"));
    assert_ok(davit_texture_adopt(&texture, &u));
    assert_error(
        davit_launch_count(fetch, 4, (davit_arg[]){{.view = &u}, {.view = &handle}}, 2, NULL),
        DAVIT_ERROR_ARGUMENT, "texture t reads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_swap_is_refused_and_nothing_is_done),
        cmocka_unit_test(random_batches_are_refused_just_when_pairs_meet),
        cmocka_unit_test(many_interleaved_rows_are_told_apart),
        cmocka_unit_test(indexed_copies_and_reductions_read_first),
        cmocka_unit_test(a_kernel_reads_its_inputs_first),
    };

    davit_setting_set("LEAKS", "off");
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
