/* Each host allocation and each call through the table fails in turn, and nothing is left. */
#include "tests/module/harness.h"

#include "backend/check/check.h"
#include <inttypes.h>

static const char source[] =
    DIALECT "#include \"one.h\"\n#warning a log\nDAVIT_GLOBAL(int, bias);\n"
            "DAVIT_KERNEL(total, over(i), texture(int, 1, t), sum(int, s))\n"
            "{ DAVIT_SUM(s, davit_fetch(t, i) + bias + ONE); }\n";

/* Without variables, so that a strided launch needs a supplement. */
static davit_status launch_a_later_version(void)
{
    davit_view every_other = {NULL, DAVIT_TYPE_INT32, 1, sizeof(int), {2}, {8}};
    davit_module module;
    davit_kernel kernel;

    DVT_TRY(
        davit_module_create(&module, DIALECT "DAVIT_KERNEL(k, over(i), in(int, 1, a)) {}", NULL));
    DVT_TRY(davit_kernel_get(&kernel, module, "k"));
    DVT_TRY(davit_alloc(&every_other.data, 16, DAVIT_MEMORY_DEVICE, NULL));
    return davit_launch_count(kernel, 2, ARGS(&every_other), NULL);
}

/* Leaves what it makes to davit_finalize. */
static davit_status work(int *total)
{
    const davit_module_options options = {sizeof options, .defines = (const char *[]){"A", NULL}};
    const davit_view elements = {(int[]){10, 20}, DAVIT_TYPE_INT32, 1, sizeof(int), {2}, {4}};
    davit_module module;
    davit_kernel kernel;
    davit_symbol symbol;
    davit_texture texture;

    DVT_TRY(davit_module_load(&module, "total.c", &options));
    DVT_TRY(davit_kernel_get(&kernel, module, "total"));
    DVT_TRY(davit_symbol_get(&symbol, module, "bias"));
    DVT_TRY(davit_device_set(1));
    DVT_TRY(davit_symbol_write(symbol, 0, VALUE(int, INT32, 100), NULL));
    DVT_TRY(davit_texture_create(&texture, &elements, NULL));
    DVT_TRY(davit_launch_count(kernel, 2, ARGS(TEXTURE(texture), SCALAR(total, INT32)),
                               DAVIT_STREAM_DEFAULT));
    DVT_TRY(davit_texture_destroy(texture));
    DVT_TRY(launch_a_later_version());
    return davit_module_destroy(module);
}

/* Returns whether the fault came. */
static bool trial(bool in_table, int64_t nth)
{
    char number[24];
    int total = 0;

    assert_ok(davit_init());
    assert_ok(davit_device_set(0));
    snprintf(number, sizeof number, "%" PRId64, in_table ? nth : 0);
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", number));
    davit__check_faults();
    davit__heap_fail(in_table ? 0 : nth, false);
    const davit_status status = work(&total);
    const bool came = davit__heap_fail(0, false) >= nth || davit__check_faults();

    assert_true(status == DAVIT_SUCCESS ? total == 232 : came && *davit_last_error());
    assert_ok(davit_setting_set("CHECK_FAIL_CALL", "0"));
    finalize_and_balance(NULL);
    assert_int_equal(davit__check_objects(), 0);
    return came;
}

static void sweep(bool in_table)
{
    int64_t nth = 1;

    write_text("total.c", source);
    write_text("one.h", "#define ONE 1\n");
    while (trial(in_table, nth))
        nth++;
    assert_true(nth > 15);
}

static void every_fault_with_the_cache(void **state)
{
    (void)state;
    sweep(false);
    sweep(true);
}

/* A failed compile ends the work, so each trial is short. */
static void every_allocation_of_a_compile(void **state)
{
    davit_module module;
    davit_status status = DAVIT_ERROR_OUT_OF_MEMORY;
    int64_t nth = 0;

    (void)state;
    assert_ok(davit_setting_set("CACHE", "off"));
    while (status == DAVIT_ERROR_OUT_OF_MEMORY) {
        assert_ok(davit_init());
        davit__heap_fail(++nth, true);
        status = davit_module_create(&module, "#warning a log\nint x;", NULL);
        davit__heap_fail(0, false);
        finalize_and_balance(NULL);
    }
    assert_ok(status);
    assert_true(nth > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandboxed_test(every_fault_with_the_cache),
        sandboxed_test(every_allocation_of_a_compile),
    };

    assert_ok(davit_setting_set("CHECK_DEVICES", "2"));
    assert_ok(davit_setting_set("LEAKS", "off"));
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
