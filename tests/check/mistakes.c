/* The typical mistakes of docs/check.md, made through the public API. Each shows on check, and its
 * cure passes. points.c has the races within a kernel. */
#include "tests/check/harness.h"

#include <math.h>

enum { N = 100 };

static const char source[] = "#include <davit_kernel.h>\n"
                             "DAVIT_KERNEL(shift, over(i), out(double, 1, u), value(int, by))\n"
                             "{ DAVIT_AT(u, i + by) = 7; }\n"
                             "DAVIT_KERNEL(raw, over(i), out(double, 1, u), value(int, by))\n"
                             "{ u[i + by] = 7; }\n";

static const char *kernel_name = "shift";
static bool cured;

static double *array(davit_memory memory, const char *label)
{
    return allocate(N * sizeof(double), memory, label, NULL);
}

static davit_stream new_stream(void)
{
    davit_stream stream;

    assert_ok(davit_stream_create(&stream, NULL));
    return stream;
}

static void write_sevens(double *u, int by, davit_stream stream)
{
    const davit_arg args[] = {{LINE(u, DOUBLE, N), NULL}, {SCALAR(&by, INT32), NULL}};
    davit_module module;
    davit_kernel kernel;

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, kernel_name));
    assert_ok(davit_launch_count(kernel, N, args, 2, stream));
}

static void assert_cure_is_silent(void (*body)(void))
{
    child c;

    cured = true;
    child_run(&c, body);
    cured = false;
    assert_exited(&c, 0);
    assert_string_equal(c.output, "");
}

static void print_an_element(void)
{
    double *u = array(DAVIT_MEMORY_DEVICE, "u"), value = 0;

    write_sevens(u, 0, NULL);
    if (cured)
        assert_ok(davit_memcpy(&value, &u[5], sizeof value, NULL));
    else
        value = u[5];
    assert_true(value == 7);
}

static void indexing_a_device_array_on_the_host(void **state)
{
    (void)state;
    assert_stops(print_an_element, "the host touches device memory, at offset 40 of the "
                                   "allocation \"u\" (800 bytes on device 0)");
    assert_cure_is_silent(print_an_element);
}

static void reading_before_a_wait(void **state)
{
    (void)state;
    double *u = array(DAVIT_MEMORY_DEVICE, "u"), *result = array(DAVIT_MEMORY_PINNED, "result");
    davit_stream stream = new_stream();

    write_sevens(u, 0, stream);
    assert_ok(davit_memcpy(result, u, N * sizeof *u, stream));
    assert_true(isnan(result[0]));
    assert_ok(davit_stream_sync(stream));
    assert_true(result[0] == 7);
}

static void produce_and_consume(void)
{
    double *u = array(DAVIT_MEMORY_DEVICE, "u"), *result = array(DAVIT_MEMORY_PINNED, "result");
    davit_stream compute = new_stream(), transfer = new_stream();
    davit_event computed;

    assert_ok(davit_fill(LINE(u, DOUBLE, N), &(double){7}, DAVIT_TYPE_DOUBLE, compute));
    if (cured) {
        assert_ok(davit_event_create(&computed, NULL));
        assert_ok(davit_event_record(computed, compute));
        assert_ok(davit_stream_wait(transfer, computed));
    }
    assert_ok(davit_memcpy(result, u, N * sizeof *u, transfer));
    assert_ok(davit_stream_sync(transfer));
    assert_true(cured ? result[0] == 7 : isnan(result[0]));
    assert_ok(davit_finalize());
}

static void a_missing_event_between_streams(void **state)
{
    (void)state;
    for (int seed = 0; seed < 8; seed++) {
        set_number("CHECK_SEED", seed);
        assert_stops(produce_and_consume, "two streams race at offset 0 of the allocation \"u\"");
        assert_cure_is_silent(produce_and_consume);
    }
}

static void write_one_too_far(void)
{
    write_sevens(array(DAVIT_MEMORY_DEVICE, "u"), cured ? 0 : 1, NULL);
}

static void a_kernel_overrun(void **state)
{
    (void)state;
    assert_stops(write_one_too_far,
                 "kernel shift: index 100 of dimension 1 of array u is outside its bounds 0:99");
    assert_cure_is_silent(write_one_too_far);
    kernel_name = "raw";
    assert_stops(write_one_too_far, "kernel raw wrote out of bounds, at offset 800 of the "
                                    "allocation \"u\" (800 bytes on device 0)");
    assert_cure_is_silent(write_one_too_far);
}

static void allocate_in_every_step(void)
{
    assert_ok(davit_setting_set("LEAKS", "auto"));
    for (int step = 0; step < 3; step++) {
        double *flux = array(DAVIT_MEMORY_DEVICE, "flux");

        if (cured)
            assert_ok(davit_free(flux, NULL));
    }
    assert_ok(davit_finalize());
}

static void a_leak(void **state)
{
    (void)state;
    child c;

    child_run(&c, allocate_in_every_step);
    assert_exited(&c, 0);
    assert_string_equal(c.output,
                        "davit: leak: flux: 2400 bytes of device memory in 3 allocations\n");
    assert_cure_is_silent(allocate_in_every_step);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        check_test(indexing_a_device_array_on_the_host),
        check_test(reading_before_a_wait),
        check_test(a_missing_event_between_streams),
        check_test(a_kernel_overrun),
        check_test(a_leak),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
