/* Variables in device and constant memory. */
#include "tests/module/harness.h"

static int load_anew(void **state)
{
    assert_ok(davit_finalize());
    return load_dialect(state);
}

static davit_symbol symbol_of(davit_module module, const char *name)
{
    davit_symbol symbol;

    assert_ok(davit_symbol_get(&symbol, module, name));
    return symbol;
}

static void copies_are_partial_strided_converted_and_ordered(void **state)
{
    double got[4] = {0};
    davit_view reversed;
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    assert_ok(davit_launch_count(kernel_of(*state, "weigh"), 4, NULL, 0, stream));
    assert_ok(davit_symbol_write(symbol_of(*state, "weights"), 1,
                                 ARRAY(((int[]){20, 30}), INT32, 2), stream));
    assert_ok(davit_launch_count(kernel_of(*state, "weigh"), 4, NULL, 0, stream));
    assert_ok(davit_view_slice(&reversed, ARRAY(got, DOUBLE, 4), 0, 3, 4, -1));
    assert_ok(davit_symbol_read(&reversed, symbol_of(*state, "counts"), 0, stream));
    assert_memory_equal(got, ((double[]){8, 33, 22, 2}), sizeof got);
    assert_ok(davit_stream_destroy(stream));
}

static void a_symbol_has_an_address_and_a_size(void **state)
{
    davit_symbol_info info = {.size = sizeof info};
    float got = 0;

    assert_ok(davit_symbol_query(&info, symbol_of(*state, "weights")));
    assert_int_equal(info.bytes, 32);
    assert_ok(davit_symbol_query(&info, symbol_of(*state, "idle")));
    assert_ok(davit_memcpy(&got, info.address, info.bytes, NULL));
    assert_true(got == 2.5F);

    int counts[4] = {1, 2, 3, 4};

    assert_ok(davit_symbol_write(symbol_of(*state, "counts"), 0, ARRAY(counts, INT32, 2, 2), NULL));
    assert_ok(davit_symbol_query(&info, symbol_of(*state, "counts")));
    const davit_view *y = ARRAY(info.address, INT32, 4);

    assert_ok(davit_launch_count(kernel_of(*state, "twice"), 4, ARGS(y, y), NULL));
    assert_ok(davit_symbol_read(SCALAR(counts, INT32), symbol_of(*state, "counts"), 3, NULL));
    assert_int_equal(counts[0], 16);
}

static void copies_stay_inside(void **state)
{
    davit_symbol weights = symbol_of(*state, "weights");
    double some[5] = {0};

    assert_error(davit_symbol_write(weights, 0, ARRAY(some, DOUBLE, 5), NULL), DAVIT_ERROR_BOUNDS,
                 "symbol \"weights\", which has 4");
    assert_error(davit_symbol_read(ARRAY(some, DOUBLE, 2), weights, 3, NULL), DAVIT_ERROR_BOUNDS,
                 "from element 3");
    assert_error(davit_symbol_read(ARRAY(some, DOUBLE, 1), weights, -1, NULL), DAVIT_ERROR_BOUNDS,
                 "-1");
    assert_error(davit_symbol_read(ARRAY(some, DOUBLE, 1), weights, INT64_MAX, NULL),
                 DAVIT_ERROR_BOUNDS, "do not fit");
    assert_error(davit_symbol_read(NULL, weights, 0, NULL), DAVIT_ERROR_ARGUMENT, "dst");
    assert_ok(davit_symbol_read(ARRAY(some, DOUBLE, 0), weights, 4, NULL));
}

static void members_belong_to_their_module(void **state)
{
    davit_symbol symbol = symbol_of(*state, "idle");
    davit_kernel kernel = kernel_of(*state, "empty");

    assert_ptr_equal(symbol, symbol_of(*state, "idle"));
    assert_ptr_equal(kernel, kernel_of(*state, "empty"));
    assert_error(davit_symbol_get(&symbol, *state, "absent"), DAVIT_ERROR_NOT_FOUND, "absent");
    assert_error(davit_symbol_get(&symbol, *state, "signgam"), DAVIT_ERROR_NOT_FOUND, "signgam");
    assert_error(davit_kernel_get(&kernel, *state, "sqrt"), DAVIT_ERROR_NOT_FOUND, "sqrt");
    assert_error(davit_kernel_get(&kernel, *state, "idle"), DAVIT_ERROR_NOT_FOUND, "idle");
    assert_error(davit_kernel_get(&kernel, *state, ""), DAVIT_ERROR_NOT_FOUND, "no kernel");
    assert_error(davit_symbol_destroy(symbol), DAVIT_ERROR_ARGUMENT, "its module");
    assert_ok(davit_launch_count(kernel, 1, NULL, 0, DAVIT_STREAM_DEFAULT));
    assert_ok(davit_module_destroy(*state));
    assert_error(
        davit_symbol_query(&(davit_symbol_info){.size = sizeof(davit_symbol_info)}, symbol),
        DAVIT_ERROR_HANDLE, "stale");
    assert_error(davit_launch_count(kernel, 1, NULL, 0, NULL), DAVIT_ERROR_HANDLE, "stale");
    assert_error(davit_module_destroy(*state), DAVIT_ERROR_HANDLE, "stale");
}

static void an_adopted_symbol_takes_the_view_s_type(void **state)
{
    int16_t got[4] = {1, 2, 3, 4};
    const davit_view memory = upload(ARRAY(got, INT16, 4));
    davit_symbol symbol;

    (void)state;
    assert_error(davit_symbol_adopt(&symbol, NULL, 8), DAVIT_ERROR_POINTER, "NULL");
    assert_ok(davit_symbol_adopt(&symbol, memory.data, 6));
    assert_ok(davit_symbol_write(symbol, 2, VALUE(int16_t, INT16, -5), NULL));
    assert_error(davit_symbol_write(symbol, 1, VALUE(int, INT32, 0), NULL), DAVIT_ERROR_BOUNDS,
                 "has 1 of 4 bytes");
    assert_ok(davit_symbol_destroy(symbol));
    assert_ok(davit_symbol_adopt(&symbol, memory.data, 6)); /* left to davit_finalize */
    download(got, &memory);
    assert_memory_equal(got, ((int16_t[]){1, 2, -5, 4}), sizeof got);
}

static void each_device_has_its_own(void **state)
{
    davit_symbol idle = symbol_of(*state, "idle");
    int count;
    float got = 0;

    assert_ok(davit_device_count(&count));
    if (count < 2)
        skip_because("there is one device");
    assert_ok(davit_symbol_write(idle, 0, VALUE(float, FLOAT, 7), NULL));
    for (int device = 1; device >= 0; device--) {
        assert_ok(davit_device_set(device));
        assert_ok(davit_symbol_read(SCALAR(&got, FLOAT), idle, 0, NULL));
        assert_true(got == (device ? 2.5F : 7));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(copies_are_partial_strided_converted_and_ordered, load_anew),
        cmocka_unit_test_setup(a_symbol_has_an_address_and_a_size, load_anew),
        cmocka_unit_test_setup(copies_stay_inside, load_anew),
        cmocka_unit_test_setup(members_belong_to_their_module, load_anew),
        cmocka_unit_test(an_adopted_symbol_takes_the_view_s_type),
        cmocka_unit_test_setup(each_device_has_its_own, load_anew),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
