/* Modules from source: options, and what a failure says. */
#include "tests/module/harness.h"

#include <signal.h>
#include <sys/stat.h>

static bool on_cpu(void)
{
    return on_backend("host") || on_backend("check");
}

static void options_reach_the_compiler_as_text(void **state)
{
    const davit_module_options options = {
        .size = sizeof options,
        .name = "a \"name\" \\ $(x)",
        .defines = (const char *[]){"ONE", "SUM=(2 + 3)", "TEXT=\"$(id);`x`\"", NULL},
        .include_paths = (const char *[]){"-odd dir", NULL},
        .fuse = true};
    davit_module module;

    (void)state;
    assert_int_equal(mkdir("-odd dir", 0700), 0);
    if (on_cpu())
        write_text("-odd dir/davit_kernel.h", "#error another version\n");
    write_text("-odd dir/hundred.h", "#define HUNDRED 100\n");
    assert_ok(davit_module_create(
        &module, "#include <hundred.h>\n" ANSWER("HUNDRED * SUM + ONE + sizeof(TEXT)"), &options));
    assert_int_equal(answer_of(module), 511);
}

static void a_file_finds_the_headers_beside_it(void **state)
{
    davit_module module;

    (void)state;
    assert_int_equal(mkdir("sub", 0700), 0);
    write_text("sub/n.h", "#define N 6\n");
    write_text("sub/k.c", "#include \"n.h\"\n" ANSWER("N"));
    assert_ok(davit_module_load(&module, "sub/k.c", NULL));
    assert_int_equal(answer_of(module), 6);
    assert_error(davit_module_load(&module, "sub/none.c", NULL), DAVIT_ERROR_NOT_FOUND,
                 "sub/none.c");
    assert_error(davit_module_load(&module, "sub", NULL), DAVIT_ERROR_NOT_FOUND, "regular file");
}

static void a_file_is_utf_8_or_its_encoding_is_named(void **state)
{
    static const struct {
        const char *start, *encoding;
    } wide[] = {{"\xff\xfe#\0i\0n\0", "UTF-16"},   {"\xfe\xff\0#\0i\0n", "UTF-16"},
                {"#\0i\0n\0c\0", "UTF-16"},        {"\0#\0i\0n\0c", "UTF-16"},
                {"\xff\xfe\0\0#\0\0\0", "UTF-32"}, {"\0\0\xfe\xff\0\0\0#", "UTF-32"}};
    davit_module module;

    (void)state;
    write_text("k.c", "\xef\xbb\xbf#include \"n.h\"\r\n" ANSWER("N"));
    for (int n = 1; n <= 2; n++) {
        write_text("n.h", n == 1 ? "\xef\xbb\xbf#define N 1\r\n" : "\xef\xbb\xbf#define N 2\r\n");
        assert_ok(davit_module_load(&module, "k.c", NULL));
        assert_int_equal(answer_of(module), n);
    }
    write_text("n.h", "\xef\xbb\xbf\r\nint n = nowhere;\r\n");
    assert_error(davit_module_load(&module, "k.c", NULL), DAVIT_ERROR_COMPILE, "n.h");
    for (size_t k = 0; k < sizeof wide / sizeof *wide; k++) {
        write_file("n.h", wide[k].start, 8);
        assert_error(davit_module_load(&module, "n.h", NULL), DAVIT_ERROR_COMPILE,
                     wide[k].encoding);
        assert_error(davit_module_load(&module, "k.c", NULL), DAVIT_ERROR_COMPILE,
                     wide[k].encoding);
    }
    assert_error(davit_module_create(&module, wide[0].start, NULL), DAVIT_ERROR_COMPILE, "UTF-16");
}

static void an_error_gives_the_first_line_and_the_log(void **state)
{
    const davit_module_options options = {sizeof options, .name = "mine.c"};
    davit_module module = NULL;

    (void)state;
    assert_string_equal(davit_module_log(), "");
    assert_error(davit_module_create(&module,
                                     DIALECT "DAVIT_KERNEL(k, over(i)) {\nfirst_fault = 1;\n"
                                             "second_fault = 2; }\n",
                                     &options),
                 DAVIT_ERROR_COMPILE, "first_fault");
    assert_null(module);
    assert_null(strstr(davit_last_error(), "second_fault"));
    if (on_cpu())
        assert_non_null(strstr(davit_last_error(), "mine.c:3:"));
    assert_non_null(strstr(davit_module_log(), "second_fault"));
    assert_ok(davit_module_create(&module, ANSWER("1"), NULL));
    assert_null(strstr(davit_module_log(), "second_fault"));
}

static void the_dialect_refuses_mistakes(void **state)
{
    static const char *const cases[][2] = {
        {DIALECT "DAVIT_KERNEL(k, over(i), out(int, 2, a)) { DAVIT_AT(a, i) = 1; }", "rank"},
        {DIALECT "DAVIT_KERNEL(k, over(i), in(int, 1, a)) { DAVIT_AT(a, i) = 1; }", "error"},
        {DIALECT "DAVIT_KERNEL(k, over(i), minval(int, m)) { DAVIT_SUM(m, 1); }", "m_davit_sum"},
        {DIALECT "DAVIT_KERNEL(k, over(i)) { nowhere(i); }", "nowhere"},
        {DIALECT
         "typedef struct { char c[4096]; } big;\nDAVIT_KERNEL(k, over(i), value(big, b)) {}",
         "more than 4096 bytes"},
    };
    davit_module module;

    (void)state;
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_error(davit_module_create(&module, cases[k][0], NULL), DAVIT_ERROR_COMPILE,
                     cases[k][1]);
}

static void bad_arguments(void **state)
{
    davit_module_options options = {sizeof options, .defines = (const char *[]){"", NULL}};
    davit_module module;

    (void)state;
    assert_error(davit_module_create(&module, "", &options), DAVIT_ERROR_ARGUMENT, "define");
    options.defines = (const char *[]){"A=1\nB", NULL};
    assert_error(davit_module_create(&module, "", &options), DAVIT_ERROR_ARGUMENT, "one line");
    options = (davit_module_options){sizeof options, .include_paths = (const char *[]){"", NULL}};
    assert_error(davit_module_create(&module, "", &options), DAVIT_ERROR_ARGUMENT, "empty");
    assert_error(davit_module_create(&module, NULL, NULL), DAVIT_ERROR_ARGUMENT, "source");
    assert_error(davit_module_create(NULL, "", NULL), DAVIT_ERROR_ARGUMENT, "module");
    assert_error(davit_module_load(&module, NULL, NULL), DAVIT_ERROR_ARGUMENT, "path");
}

static davit_status create_with(const char *setting, const char *value)
{
    davit_module module;

    assert_ok(davit_finalize());
    assert_ok(davit_setting_set(setting, value));
    return davit_module_create(&module, ANSWER("1"), NULL);
}

static void the_cpu_s_compiler_leaves_nothing_behind(void **state)
{
    (void)state;
    if (!on_cpu())
        skip_because("the compiler is a library");
    assert_ok(davit_setting_set("CACHE", "off"));
    assert_int_equal(setenv("TMPDIR", "scratch", 1), 0);
    assert_error(create_with("CC", NULL), DAVIT_ERROR_SYSTEM, "TMPDIR");
    assert_int_equal(mkdir("scratch", 0700), 0);
    assert_error(create_with("CC", "./absent -O2"), DAVIT_ERROR_SYSTEM, "DAVIT_CC");
    assert_error(create_with("CC", "false"), DAVIT_ERROR_COMPILE, "status 1");
    assert_error(create_with("CC", "true"), DAVIT_ERROR_COMPILE, "no code");
    signal(SIGCHLD, SIG_IGN);
    assert_ok(create_with("CC", NULL));
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(rmdir("scratch"), 0);
    assert_int_equal(unsetenv("TMPDIR"), 0);
    assert_ok(davit_setting_set("CACHE", NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandboxed_test(options_reach_the_compiler_as_text),
        sandboxed_test(a_file_finds_the_headers_beside_it),
        sandboxed_test(a_file_is_utf_8_or_its_encoding_is_named),
        sandboxed_test(an_error_gives_the_first_line_and_the_log),
        sandboxed_test(the_dialect_refuses_mistakes),
        sandboxed_test(bad_arguments),
        sandboxed_test(the_cpu_s_compiler_leaves_nothing_behind),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
