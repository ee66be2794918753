/* Kernels mean the same on every back end: the list of cases.h, with its values. */
#include "tests/module/cases.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

static davit_status create(davit_module *module, const char *text)
{
    return davit_module_create(
        module, text,
        &(davit_module_options){sizeof(davit_module_options), .include_paths = INCLUDE_PATHS});
}

static davit_module run(double *got, int64_t count, const char *text)
{
    davit_module module;

    if (create(&module, text) != DAVIT_SUCCESS || *davit_module_log())
        fail_msg("%.300s\n%s\n%.3000s", text, davit_last_error(), davit_module_log());
    const davit_view u = upload(ARRAY(got, DOUBLE, count));

    assert_ok(davit_launch(
        kernel_of(module, "k"), &(davit_range){1, {4}, {4}},
        ARGS(&u, VALUE(double, DOUBLE, -0.75), VALUE(float, FLOAT, 2.5F), VALUE(int32_t, INT32, 7)),
        NULL));
    download(got, &u);
    return module;
}

/* A GPU's pow and tgamma may be off by a few units in the last place. */
static void expressions_have_their_values(void **state)
{
    double got[COUNT(expressions)] = {0};
    int wrong = 0;

    (void)state;
    run(got, COUNT(got), all_expressions());
    for (size_t k = 0; k < COUNT(got); k++)
        if (!(fabs(got[k] - expressions[k].value) <= 1e-14 * fabs(expressions[k].value))) {
            print_error("%s is %.17g\n", expressions[k].text, got[k]);
            wrong++;
        }
    assert_int_equal(wrong, 0);
}

static void ordinary_kernels_run(void **state)
{
    (void)state;
    write_headers();
    for (size_t k = 0; k < COUNT(accepted); k++) {
        double got = 0;

        run(&got, 1, accepted[k].text);
        if (!(fabs(got - accepted[k].value) < 1e-12))
            fail_msg("%s\ngives %.17g", accepted[k].text, got);
    }
}

static void a_symbol_may_have_a_taken_name(void **state)
{
    double got = 0;
    davit_module module = run(
        &got, 1, AFTER("DAVIT_CONSTANT(double, y0) = 3;\nDAVIT_GLOBAL(int, sign);", U " = y0;"));
    davit_symbol symbol;

    (void)state;
    assert_true(got == 3);
    assert_ok(davit_symbol_get(&symbol, module, "y0"));
    assert_ok(davit_symbol_write(symbol, 0, VALUE(int32_t, INT32, 8), NULL));
    assert_ok(davit_symbol_read(SCALAR(&got, DOUBLE), symbol, 0, NULL));
    assert_true(got == 8);
    assert_ok(davit_symbol_get(&symbol, module, "sign"));
    assert_error(davit_symbol_get(&symbol, module, "y1"), DAVIT_ERROR_NOT_FOUND, "\"y1\"");
}

static void check_stops_at_a_dimension_that_is_not_there(void **state)
{
    char said[256] = "";
    int outcome = 0;

    (void)state;
    if (!on_backend("check"))
        skip_because("only check looks");
    assert_ok(davit_finalize());
    const pid_t child = fork();

    if (child == 0) {
        signal(SIGABRT, SIG_DFL);
        dup2(open("said", O_WRONLY | O_CREAT, 0600), 2);
        run((double[1]){0}, 1, BODY(U " = DAVIT_SIZE(u, n - 7);"));
        _exit(0);
    }
    assert_true(waitpid(child, &outcome, 0) == child && WIFSIGNALED(outcome));
    const int file = open("said", O_RDONLY);

    assert_true(read(file, said, sizeof said - 1) > 0 && close(file) == 0);
    assert_non_null(strstr(said, "kernel k: array u has no dimension 0"));
}

static bool cpu_has_clang(void)
{
    davit_module module;

    return create(&module, "#ifndef __clang__\n#error\n#endif\n") == DAVIT_SUCCESS;
}

static void the_rest_is_refused(void **state)
{
    davit_module module;
    int wrong = 0;

    (void)state;
    if (!on_backend("host"))
        skip_because("host has the CPU's compiler, and rtc.c gives the list to the GPUs'");
    const bool clang = cpu_has_clang();

    write_headers();
    for (size_t k = 0; k < COUNT(refused); k++) {
        if (clang && refused[k].let_pass & BY_CLANG)
            continue;
        const davit_status status = create(&module, refused[k].text);

        if (status != DAVIT_ERROR_COMPILE ||
            (!clang && !strstr(davit_last_error(), refused[k].cause))) {
            print_error("%s\n%s\n", refused[k].text, status ? davit_last_error() : "compiles");
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandboxed_test(expressions_have_their_values),
        sandboxed_test(ordinary_kernels_run),
        sandboxed_test(a_symbol_may_have_a_taken_name),
        sandboxed_test(check_stops_at_a_dimension_that_is_not_there),
        sandboxed_test(the_rest_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
