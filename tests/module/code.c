/* Modules from code objects, which the build compiles ahead of time from the dialect. */
#include "tests/module/harness.h"

static const char *code_path(void)
{
    if (on_backend("host") || on_backend("check"))
        return "tests/module/dialect.cpu";
    return on_backend("hip") && access("tests/module/dialect.hsaco", F_OK) == 0
               ? "tests/module/dialect.hsaco"
               : "tests/module/dialect.fatbin";
}

static size_t read_code(char **code)
{
    FILE *file = fopen(code_path(), "rb");

    assert_non_null(file);
    assert_int_equal(fseek(file, 0, SEEK_END), 0);
    const size_t bytes = (size_t)ftell(file);

    *code = malloc(bytes);
    assert_int_equal(fseek(file, 0, SEEK_SET), 0);
    assert_int_equal(fread(*code, 1, bytes, file), bytes);
    fclose(file);
    return bytes;
}

static void use(davit_module module)
{
    uint32_t points = 0;
    int64_t last = 0;

    assert_ok(davit_launch_count(kernel_of(module, "census"), 777,
                                 ARGS(SCALAR(&points, UINT32), SCALAR(&last, INT64)), NULL));
    assert_true(points == 777 && last == 776);
    assert_ok(davit_module_destroy(module));
}

static void from_a_file_and_from_memory(void **state)
{
    davit_module module;
    char *code;
    const size_t bytes = read_code(&code);

    (void)state;
    assert_ok(davit_module_load(&module, code_path(), NULL));
    use(module);
    assert_ok(davit_module_load_code(&module, code, bytes));
    memset(code, 0, bytes);
    free(code);
    use(module);
}

static void damaged_code_is_an_error(void **state)
{
    davit_module module;
    char *code;
    const size_t bytes = read_code(&code);

    (void)state;
    for (size_t kept = bytes / 2; kept > 0; kept /= 7)
        assert_error(davit_module_load_code(&module, code, kept), DAVIT_ERROR_COMPILE, "");
    assert_error(davit_module_load_code(&module, code, 0), DAVIT_ERROR_COMPILE, "empty");
    assert_error(davit_module_load_code(&module, "no code at all", 14), DAVIT_ERROR_COMPILE, "");
    free(code);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(from_a_file_and_from_memory),
        cmocka_unit_test(damaged_code_is_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
