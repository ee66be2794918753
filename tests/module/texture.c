/* Textures, in hardware and in software, against a reference that works another way. */
#include "tests/module/harness.h"

#include <math.h>

enum { NX = 5, NY = 4, NZ = 3, POINTS = 400 };

static const int64_t extent[3] = {NX, NY, NZ};
static double table[NX * NY * NZ];
static double at[POINTS][3], got[POINTS];

static int load_readers(void **state)
{
    for (int n = 0; n < NX * NY * NZ; n++)
        table[n] = 1 + n * 37 % 61;
    *state = module_from("texture.cu");
    return 0;
}

static int fold(int i, int n, davit_address address)
{
    while (i < 0 || i >= n) {
        if (address == DAVIT_ADDRESS_BORDER)
            return -1;
        if (address == DAVIT_ADDRESS_CLAMP)
            i += i < 0 ? 1 : -1;
        else if (address == DAVIT_ADDRESS_WRAP)
            i += i < 0 ? n : -n;
        else
            i = i < 0 ? -1 - i : 2 * n - 1 - i;
    }
    return i;
}

/* Each element near the point counts by a box or a tent around its centre. */
static double reference(const double *point, int rank, const davit_texture_options *options)
{
    double sum = 0;

    for (int near = 0; near < (rank == 2 ? 25 : 125); near++) {
        double weight = 1;
        int n = 0;

        for (int axis = 0, digits = near, stride = 1; axis < rank; axis++, digits /= 5) {
            const double x = point[axis] * (options->normalized ? (double)extent[axis] : 1);
            const int i = (int)x + digits % 5 - 2;
            const int folded = fold(i, (int)extent[axis], options->address[axis]);
            const double distance = fabs(x - (i + 0.5));

            if (folded < 0 || distance >= (options->filter ? 1 : 0.5))
                weight = 0;
            weight *= options->filter ? 1 - distance : 1;
            n += folded * stride;
            stride *= (int)extent[axis];
        }
        sum += weight != 0 ? weight * table[n] : 0;
    }
    return sum;
}

static const char *reader_name(davit_type type, int rank)
{
    static char name[16];

    snprintf(name, sizeof name, "%s_%d", type == DAVIT_TYPE_INT32 ? "int" : davit__type_name(type),
             rank);
    return name;
}

static void read_points(davit_module module, davit_texture texture, davit_type type, int rank,
                        davit_stream stream)
{
    const davit_view points = upload(ARRAY(at, DOUBLE, 3, POINTS));
    const davit_view values = upload(ARRAY(got, DOUBLE, POINTS));

    assert_ok(davit_launch_count(kernel_of(module, reader_name(type, rank)), POINTS,
                                 ARGS(&values, &points, TEXTURE(texture)), stream));
    if (stream)
        assert_ok(davit_stream_sync(stream));
    download(got, &values);
    download(at, &points);
}

static davit_texture texture_of(davit_type type, int rank, const davit_texture_options *options)
{
    double storage[NX * NY * NZ];
    const davit_view doubles = view_of(table, DAVIT_TYPE_DOUBLE, rank, extent);
    const davit_view typed = view_of(storage, type, rank, extent);
    davit_texture texture;

    assert_ok(davit_copy(&typed, &doubles, NULL));
    assert_ok(davit_texture_create(&texture, &typed, options));
    return texture;
}

/* The points lie up to two widths outside, and never on the edge of an element. */
static void scatter_points(bool normalized)
{
    uint32_t seed = 1;

    for (int n = 0; n < 3 * POINTS; n++) {
        const double width = (double)extent[n % 3];

        seed = seed * 1664525 + 1013904223;
        const double x = ((seed >> 8) % (uint32_t)(40 * width) + 0.37) / 8 - 2 * width;

        at[n / 3][n % 3] = normalized ? x / width : x;
    }
}

static void check_samples(davit_module module, davit_type type, int rank,
                          const davit_texture_options *options)
{
    davit_texture texture = texture_of(type, rank, options);
    davit_texture_info info = {.size = sizeof info};

    assert_ok(davit_texture_query(&info, texture));
    assert_int_equal(info.type, type);
    assert_int_equal(info.rank, rank);
    /* The units' weights have eight bits of fraction, on each axis. */
    const double step = info.hardware ? rank / 256.0 : type == DAVIT_TYPE_FLOAT ? 1e-6 : 1e-14;

    scatter_points(options->normalized);
    read_points(module, texture, type, rank, NULL);
    for (int n = 0; n < POINTS; n++)
        if (!(fabs(got[n] - reference(at[n], rank, options)) <= (options->filter ? 61 * step : 0)))
            fail_msg(
                "%s, hardware %d, modes %d %d %d, filter %d, normalized %d: %g at (%g, %g, %g), "
                "and not %g",
                reader_name(type, rank), info.hardware, options->address[0], options->address[1],
                options->address[2], options->filter, options->normalized, got[n], at[n][0],
                at[n][1], at[n][2], reference(at[n], rank, options));
    assert_ok(davit_texture_destroy(texture));
}

static const davit_type types[] = {DAVIT_TYPE_INT32, DAVIT_TYPE_FLOAT, DAVIT_TYPE_DOUBLE};

static void every_mode(void **state)
{
    for (int mode = 0; mode < 4 * 4 * 2 * 2; mode++) {
        const davit_texture_options options = {.size = sizeof options,
                                               .address = {(davit_address)(mode % 4),
                                                           (davit_address)(mode / 4 % 4),
                                                           (davit_address)((mode + mode / 4) % 4)},
                                               .filter = (davit_filter)(mode / 16 % 2),
                                               .normalized = mode / 32};

        for (int t = options.filter == DAVIT_FILTER_LINEAR; t < 3; t++)
            for (int rank = 2; rank <= 3; rank++)
                check_samples(*state, types[t], rank, &options);
    }
}

static void every_mode_in_software(void **state)
{
    davit_texture_info info = {.size = sizeof info};

    if (on_backend("host") || on_backend("check"))
        skip_because("there is only the software path");
    for (int rank = 1; rank <= 3; rank++)
        for (int software = 0; software <= 1; software++) {
            assert_ok(davit_setting_set("TEXTURES", software ? "software" : "auto"));
            davit_texture texture = texture_of(DAVIT_TYPE_FLOAT, rank, NULL);

            assert_ok(davit_texture_query(&info, texture));
            assert_ok(davit_texture_destroy(texture));
            if (software || on_backend("cuda"))
                assert_int_equal(info.hardware, !software);
        }
    every_mode(state);
    assert_ok(davit_setting_set("TEXTURES", NULL));
}

static void fetches_are_exact_and_zero_outside(void **state)
{
    for (int t = 0; t < 3; t++) {
        davit_texture texture = texture_of(types[t], 1, NULL);

        for (int n = 0; n < POINTS; n++)
            at[n][0] = n ? n - 9 : 0x1p32;
        read_points(*state, texture, types[t], 1, NULL);
        for (int n = 0; n < POINTS; n++)
            assert_true(got[n] == (n >= 9 && n < 9 + NX ? table[n - 9] : 0));
        assert_ok(davit_texture_destroy(texture));
    }
}

static void wrapped_memory_is_read_in_place(void **state)
{
    const int starts[] = {0, 32, 33};
    double host[80] = {0};

    for (int n = 0; n < POINTS; n++)
        at[n][0] = n % 8;
    /* One of the first two starts is aligned for the units, and the last is not. */
    for (int start = 0; start < 3; start++) {
        const davit_view memory = upload(ARRAY(host, DOUBLE, 80));
        const davit_view *part = ARRAY((double *)memory.data + starts[start], DOUBLE, 8);
        davit_texture texture;

        assert_ok(davit_texture_adopt(&texture, part));
        assert_ok(davit_fill(part, &(double){-1.0 / 3}, DAVIT_TYPE_DOUBLE, NULL));
        read_points(*state, texture, DAVIT_TYPE_DOUBLE, 1, NULL);
        assert_true(got[0] == -1.0 / 3 && got[7] == -1.0 / 3);
        assert_error(davit_launch_count(kernel_of(*state, "double_1"), 0,
                                        ARGS(part, ARRAY(NULL, DOUBLE, 3, 0), TEXTURE(texture)),
                                        NULL),
                     DAVIT_ERROR_ARGUMENT, "writes elements of got that its texture t reads");
        assert_ok(davit_free(memory.data, NULL));
        assert_error(davit_texture_bind(&(davit_texture_data){0}, texture, DAVIT_TYPE_DOUBLE, 1),
                     DAVIT_ERROR_POINTER, "freed");
        assert_ok(davit_texture_destroy(texture));
    }
}

static void updates_are_ordered_and_converted(void **state)
{
    const davit_texture_options nearest = {.size = sizeof nearest};
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    scatter_points(false);
    for (int rank = 2; rank <= 3; rank++) {
        davit_texture texture = texture_of(DAVIT_TYPE_FLOAT, rank, NULL);

        table[0] += 100;
        const davit_view fresh =
            upload((davit_view[]){view_of(table, DAVIT_TYPE_DOUBLE, rank, extent)});

        assert_ok(davit_texture_update(texture, &fresh, stream));
        read_points(*state, texture, DAVIT_TYPE_FLOAT, rank, stream);
        for (int n = 0; n < POINTS; n++)
            assert_true(got[n] == reference(at[n], rank, &nearest));
        table[0] -= 100;
        assert_error(davit_texture_update(texture, ARRAY(table, DOUBLE, NY, NX), NULL),
                     DAVIT_ERROR_SHAPE, "");
        assert_ok(davit_texture_destroy(texture));
        assert_ok(davit_free(fresh.data, NULL));
    }
    assert_ok(davit_stream_destroy(stream));
}

static void wild_coordinates_stay_inside(void **state)
{
    const davit_texture_options linear = {sizeof linear, .filter = DAVIT_FILTER_LINEAR};
    davit_texture texture = texture_of(DAVIT_TYPE_DOUBLE, 2, &linear);

    memcpy(at, (double[][3]){{NAN, NAN}, {INFINITY, -INFINITY}, {-1e300, 1e300}},
           sizeof(double[9]));
    read_points(*state, texture, DAVIT_TYPE_DOUBLE, 2, NULL);
    assert_true(got[0] == table[0] && got[1] == table[NX - 1] && got[2] == table[NX * NY - NX]);
    assert_ok(davit_texture_destroy(texture));
}

static void misuse(void **state)
{
    const davit_texture_options linear = {sizeof linear, .filter = DAVIT_FILTER_LINEAR};
    const davit_texture_options unknown = {sizeof unknown, .address = {0, 9}};
    const davit_view *none = ARRAY(NULL, DOUBLE, 0), *nowhere = ARRAY(NULL, DOUBLE, 3, 0);
    davit_texture texture = texture_of(DAVIT_TYPE_FLOAT, 2, NULL);
    const davit_view *given = TEXTURE(texture);
    davit_view strided = *ARRAY(table, DOUBLE, 2);

    strided.stride[0] = 16;
    assert_error(davit_texture_create(&texture, none, NULL), DAVIT_ERROR_SHAPE, "0 elements");
    assert_error(davit_texture_create(&texture, ARRAY(table, FLOAT, 1, 1, 1, 1), NULL),
                 DAVIT_ERROR_SHAPE, "rank 4");
    assert_error(davit_texture_create(&texture, ARRAY(table, INT64, 2), NULL), DAVIT_ERROR_TYPE,
                 "int64");
    assert_error(davit_texture_create(&texture, ARRAY(table, INT32, 2, 2), &linear),
                 DAVIT_ERROR_TYPE, "integers");
    assert_error(davit_texture_create(&texture, ARRAY(table, FLOAT, 2), &linear),
                 DAVIT_ERROR_ARGUMENT, "rank 1");
    assert_error(davit_texture_create(&texture, ARRAY(table, FLOAT, 2, 2), &unknown),
                 DAVIT_ERROR_ARGUMENT, "9");
    assert_error(davit_texture_adopt(&texture, &strided), DAVIT_ERROR_SHAPE, "contiguous");
    if (!on_backend("host"))
        assert_error(davit_texture_adopt(&texture, ARRAY(table, FLOAT, 2)), DAVIT_ERROR_POINTER,
                     "pageable");
    assert_error(
        davit_launch_count(kernel_of(*state, "int_2"), 0, ARGS(none, nowhere, given), NULL),
        DAVIT_ERROR_TYPE, "(t): the texture is float");
    assert_error(
        davit_launch_count(kernel_of(*state, "float_3"), 0, ARGS(none, nowhere, given), NULL),
        DAVIT_ERROR_SHAPE, "rank 2");
    assert_error(davit_launch_count(kernel_of(*state, "float_2"), 0,
                                    ARGS(none, nowhere, VALUE(int, INT32, 0)), NULL),
                 DAVIT_ERROR_TYPE, "takes a davit_texture");
    assert_ok(davit_texture_destroy(texture));
    assert_error(
        davit_launch_count(kernel_of(*state, "float_2"), 0, ARGS(none, nowhere, given), NULL),
        DAVIT_ERROR_HANDLE, "stale");
    texture_of(DAVIT_TYPE_FLOAT, 3, NULL); /* left to davit_finalize */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mode),
        cmocka_unit_test(every_mode_in_software),
        cmocka_unit_test(fetches_are_exact_and_zero_outside),
        cmocka_unit_test(wrapped_memory_is_read_in_place),
        cmocka_unit_test(updates_are_ordered_and_converted),
        cmocka_unit_test(wild_coordinates_stay_inside),
        cmocka_unit_test(misuse),
    };

    return cmocka_run_group_tests(tests, load_readers, finalize_and_balance);
}
