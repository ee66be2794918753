/* A kernel that faults ends the device's use, which the error says. Nothing hangs or leaks. */
#include "work.h"

static const char source[] = "#include <davit_kernel.h>\n"
                             "DAVIT_KERNEL(fault, over(i), value(int64_t, address))\n"
                             "{\n"
                             "    *(volatile int *)address = (int)i;\n"
                             "}\n";

static void names_a_sticky_error(void **state)
{
    const davit_range range = {.rank = 1};
    const int64_t address = 256;
    davit_device_info info = {.size = sizeof info};
    davit_view view;
    davit_module module;
    davit_kernel kernel;
    int number = 0;

    (void)state;
    assert_ok(davit_device_query(&info, 0));
    if (strncmp(info.architecture, "sm_", 3) != 0)
        skip_because("AMD's runtime aborts the process on a memory fault");
    davit_stream stream = new_stream();

    assert_ok(davit_module_create(&module, source, NULL));
    assert_ok(davit_kernel_get(&kernel, module, "fault"));
    assert_ok(davit_view_init(&view, &address, DAVIT_TYPE_INT64, 0, NULL));
    assert_ok(davit_launch(kernel, &range, &(davit_arg){.view = &view}, 1, stream));
    assert_error(davit_stream_sync(stream), DAVIT_ERROR_RUNTIME, "sticky");
    print_message("%s\n", davit_last_error());
    assert_non_null(strstr(davit_last_error(), "StreamSynchronize on device 0"));
    assert_error(davit_stream_call(stream, append_2, &number), DAVIT_ERROR_RUNTIME, "sticky");
    assert_error(davit_finalize(), DAVIT_ERROR_RUNTIME, "sticky");
    assert_int_equal(number, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_a_sticky_error)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
