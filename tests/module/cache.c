/* The disk cache. A source that warns shows whether the compiler ran: only then is there a log. */
#include "tests/module/harness.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NOISY(expression) "#warning compiling\n" ANSWER(expression)

static char self[PATH_MAX];

static bool compiles(const char *source, const char *define, int answer)
{
    const davit_module_options options = {sizeof options, .defines = (const char *[]){define, NULL},
                                          .include_paths = (const char *[]){"a", "b", NULL}};
    davit_module module;

    assert_ok(davit_module_create(&module, source, &options));
    const bool compiled = strstr(davit_module_log(), "compiling");

    assert_int_equal(answer_of(module), answer);
    assert_ok(davit_module_destroy(module));
    return compiled;
}

/* Counts the files, and names the first. */
static size_t entries(char first[PATH_MAX])
{
    glob_t found = {0};
    const size_t count = glob("deep/cache/*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;

    snprintf(first, PATH_MAX, "%s", count ? found.gl_pathv[0] : "");
    globfree(&found);
    return count;
}

static void source_and_defines_are_in_the_key(void **state)
{
    (void)state;
    assert_true(compiles(NOISY("N"), "N=1", 1));
    assert_ok(davit_finalize());
    assert_false(compiles(NOISY("N"), "N=1", 1));
    assert_true(compiles(NOISY("N"), "N=2", 2));
    assert_true(compiles(NOISY("-N"), "N=2", -2));
    assert_ok(davit_setting_set("CACHE", "off"));
    assert_true(compiles(NOISY("N"), "N=1", 1));
    assert_ok(davit_setting_set("CACHE", NULL));
}

static void the_compiler_s_flags_are_in_the_key(void **state)
{
    (void)state;
    if (!on_backend("host") && !on_backend("check"))
        skip_because("only the CPU's compiler takes flags");
    for (int n = 1; n <= 2; n++) {
        assert_ok(davit_finalize());
        assert_ok(davit_setting_set("CC_FLAGS", n == 1 ? "-O1  -DN=1" : "-O1  -DN=2"));
        assert_true(compiles(NOISY("N"), NULL, n));
    }
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CC_FLAGS", NULL));
}

static void headers_are_in_the_key(void **state)
{
    const char *source = "#  include <outer.h>\n" NOISY("N");

    (void)state;
    assert_int_equal(mkdir("a", 0700) | mkdir("b", 0700), 0);
    write_text("b/outer.h", "#ifndef OUTER\n#define OUTER\n#include \"inner.h\"\n#endif\n");
    write_text("b/inner.h", "#include \"outer.h\"\n#define N 1\n");
    assert_true(compiles(source, NULL, 1));
    assert_false(compiles(source, NULL, 1));
    write_text("b/inner.h", "#include \"outer.h\"\n#define N 2\n");
    assert_true(compiles(source, NULL, 2));
    write_text("a/outer.h", "#define N 3\n");
    assert_true(compiles(source, NULL, 3));

    source = "#include HEADER\n" NOISY("N");
    assert_true(compiles(source, "HEADER=<outer.h>", 3));
    write_text("a/outer.h", "#define N 4\n");
    assert_true(compiles(source, "HEADER=<outer.h>", 4));
}

static void headers_that_the_flags_find_are_never_stale(void **state)
{
    const char *source = "#include <outer.h>\n" NOISY("N");

    (void)state;
    if (!on_backend("host") && !on_backend("check"))
        skip_because("only the CPU's compiler takes flags");
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CC_FLAGS", "-Ifirst"));
    assert_int_equal(mkdir("first", 0700) | mkdir("a", 0700), 0);
    write_text("a/outer.h", "#define N 0\n");
    write_text("first/outer.h", "#define N 1\n");
    assert_true(compiles(source, NULL, 1));
    write_text("first/outer.h", "#define N 2\n");
    assert_true(compiles(source, NULL, 2));
    assert_true(compiles(NOISY("3"), NULL, 3));
    assert_false(compiles(NOISY("3"), NULL, 3));
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("CC_FLAGS", NULL));
}

static void c_s_own_headers_are_cached_until_a_file_takes_their_name(void **state)
{
    const char *source = "#include <float.h>\n" NOISY("DBL_DIG");

    (void)state;
    assert_true(compiles(source, NULL, 15));
    assert_false(compiles(source, NULL, 15));
    assert_int_equal(mkdir("a", 0700), 0);
    write_text("a/float.h", "#define DBL_MAX 1\n#define DBL_DIG 2\n");
    assert_true(compiles(source, NULL, 2));
}

static void a_directive_may_be_continued(void **state)
{
    const char *source = "#\\\ninclude <outer.h>\n" NOISY("N");

    (void)state;
    assert_int_equal(mkdir("a", 0700), 0);
    for (int n = 1; n <= 2; n++) {
        write_text("a/outer.h", n == 1 ? "#define N 1\n" : "#define N 2\n");
        assert_true(compiles(source, NULL, n));
    }
}

static void damaged_entries_are_replaced(void **state)
{
    char entry[PATH_MAX];
    struct stat facts;

    (void)state;
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_int_equal(entries(entry), 1);
    assert_int_equal(stat(entry, &facts), 0);
    for (off_t kept = 0; kept < facts.st_size; kept += facts.st_size - 1) {
        assert_int_equal(truncate(entry, kept), 0);
        assert_true(compiles(NOISY("5"), NULL, 5));
    }
    const int file = open(entry, O_WRONLY);

    assert_int_equal(pwrite(file, "damage", 6, facts.st_size / 2), 6);
    close(file);
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_false(compiles(NOISY("5"), NULL, 5));
    assert_int_equal(entries(entry), 1);
}

static void entries_are_private_also_in_a_group_s_directory(void **state)
{
    char entry[PATH_MAX];
    struct stat facts;

    (void)state;
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_int_equal(entries(entry), 1);
    assert_true(stat(entry, &facts) == 0 && (facts.st_mode & 077) == 0);
    assert_true(stat("deep/cache", &facts) == 0 && (facts.st_mode & 077) == 0);
    assert_int_equal(chmod("deep/cache", 0770), 0);
    assert_true(compiles(NOISY("5"), NULL, 5)); /* anyone could have put that entry there */
    assert_false(compiles(NOISY("5"), NULL, 5));

    assert_int_equal(rename("deep", "gone") | mkdir("deep", 0700) | chmod("deep", 0770), 0);
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_false(compiles(NOISY("5"), NULL, 5));
    assert_true(stat("deep/cache", &facts) == 0 && (facts.st_mode & 0777) == 0770);
    assert_int_equal(entries(entry), 1);
    assert_true(stat(entry, &facts) == 0 && S_ISDIR(facts.st_mode) && (facts.st_mode & 077) == 0);
}

static void a_cache_that_cannot_be_used_says_so_once(void **state)
{
    char log[2048] = "";

    (void)state;
    assert_int_equal(setenv("OMPI_COMM_WORLD_RANK", "0", 1), 0);
    assert_ok(davit_setting_set("LOG_FILE", "said"));
    write_text("deep", "not a directory");
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("LOG_FILE", NULL));
    assert_int_equal(unsetenv("OMPI_COMM_WORLD_RANK"), 0);
    FILE *file = fopen("said.0.log", "r");

    assert_true(file && fread(log, 1, sizeof log - 1, file) > 0 && fclose(file) == 0);
    assert_non_null(strstr(log, "cache: off"));
    assert_non_null(strstr(log, "\"deep/cache\": Not a directory"));
    assert_ptr_equal(strchr(log, '\n'), strrchr(log, '\n'));
}

/* Gives the sum of kernel `k` of SUMS over two ones, `step` elements apart. */
#define SUMS(head, term)                                                                \
    DIALECT head "\n#define K(k) DAVIT_KERNEL(k, over(i), in(int, 1, a), sum(int, s)) " \
                 "{ DAVIT_SUM(s, DAVIT_AT(a, i) * (" term ")); }\n"                     \
                 "K(k0) K(k1) K(k2) K(k3) K(k4) K(k5)\n"
static int sum_of(davit_module module, int k, int step)
{
    int ones[4] = {1, 1, 1, 1}, total = 0;
    const davit_view a = upload(ARRAY(ones, INT32, 4));
    davit_view part;

    assert_ok(davit_view_slice(&part, &a, 0, 0, 2, step));
    assert_ok(davit_launch_count(kernel_of(module, (char[]){'k', (char)('0' + k), 0}), 2,
                                 ARGS(&part, SCALAR(&total, INT32)), NULL));
    download(ones, &a);
    return total;
}

static void a_version_is_compiled_when_needed_from_the_headers_of_the_start(void **state)
{
    static const size_t images[] = {2, 3, 4, 5, 5, 5};
    char entry[PATH_MAX];
    davit_module module;

    (void)state;
    write_text("sums.c", SUMS("#include \"n.h\"\n#include \"n.h\"", "n"));
    write_text("n.h", "#pragma once\nconst int n = 3;\n");
    assert_ok(davit_module_load(&module, "sums.c", NULL));
    write_text("n.h", "#error it has changed\n");
    assert_int_equal(sum_of(module, 0, 1) + sum_of(module, 5, 1), 12);
    assert_int_equal(entries(entry), 1);
    for (int k = 0; k < 6; k++) {
        assert_int_equal(sum_of(module, k, 2) + sum_of(module, 0, 2), 12);
        assert_int_equal(entries(entry), images[k]);
    }
    assert_ok(davit_module_destroy(module));
}

static void all_versions_share_a_source_s_variables(void **state)
{
    static const char *const sources[] = {
        SUMS("const int one = 1; static int n;", "i ? 0 : (n += one)"),
        SUMS("static int next(void) { static int n; return ++n; }", "i ? 0 : next()"),
        SUMS("static const int v[] = {0, 1, 2}, *p = v;", "i ? 0 : *++p"),
    };
    davit_module module;

    (void)state;
    for (size_t k = 0; k < sizeof sources / sizeof *sources; k++) {
        assert_ok(davit_module_create(&module, sources[k], NULL));
        assert_int_equal(sum_of(module, 0, 1), 1);
        assert_int_equal(sum_of(module, 0, 2), 2);
        assert_ok(davit_module_destroy(module));
    }
}

/* Makes the entries that are there seem an hour older. */
static void let_an_hour_pass(void)
{
    glob_t found = {0};
    struct stat facts;

    assert_int_equal(glob("deep/cache/*", 0, NULL, &found), 0);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        assert_int_equal(stat(found.gl_pathv[k], &facts), 0);
        facts.st_mtim.tv_sec -= 3600;
        const struct timespec times[2] = {facts.st_mtim, facts.st_mtim};
        assert_int_equal(utimensat(AT_FDCWD, found.gl_pathv[k], times, 0), 0);
    }
    globfree(&found);
}

static void the_entries_longest_unused_make_room(void **state)
{
    char entry[PATH_MAX], limit[32];
    struct stat facts;

    (void)state;
    assert_true(compiles(NOISY("1"), NULL, 1));
    assert_int_equal(entries(entry), 1);
    assert_int_equal(stat(entry, &facts), 0);
    snprintf(limit, sizeof limit, "%lld", (long long)facts.st_size * 5 / 2);
    assert_ok(davit_setting_set("CACHE_LIMIT", limit));
    let_an_hour_pass();
    assert_true(compiles(NOISY("2"), NULL, 2));
    let_an_hour_pass();
    assert_false(compiles(NOISY("1"), NULL, 1));
    assert_true(compiles(NOISY("3"), NULL, 3));
    assert_int_equal(entries(entry), 2);
    assert_false(compiles(NOISY("1"), NULL, 1));
    assert_false(compiles(NOISY("3"), NULL, 3));
    assert_ok(davit_setting_set("CACHE_LIMIT", NULL));
}

#define DIGEST "deep/cache/0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void only_the_cache_s_own_files_are_removed(void **state)
{
    char entry[PATH_MAX];

    (void)state;
    assert_int_equal(mkdir("deep", 0700) || mkdir("deep/cache", 0700), 0);
    write_text(DIGEST, "another program's");
    write_text("deep/cache/notes.davit", "the user's");
    write_text(DIGEST ".davit.12.345", "the draft of a process that was killed");
    let_an_hour_pass();
    assert_ok(davit_setting_set("CACHE_LIMIT", "0"));
    assert_true(compiles(NOISY("1"), NULL, 1));
    assert_false(compiles(NOISY("1"), NULL, 1)); /* the newest stays, whatever its size */
    assert_ok(davit_setting_set("CACHE_LIMIT", NULL));
    assert_int_equal(entries(entry), 3);
    assert_int_equal(access(DIGEST, F_OK) | access("deep/cache/notes.davit", F_OK), 0);
}

static void of_many_ranks_that_start_at_once_one_compiles(void **state)
{
    char entry[PATH_MAX], *const words[] = {self, (char[]){"rank"}, NULL};
    pid_t ranks[6];
    int compilers = 0;

    (void)state;
    assert_true(compiles(NOISY("7"), NULL, 7)); /* which they all want to remove */
    for (int k = 0; k < 6; k++)
        assert_int_equal(posix_spawn(&ranks[k], self, NULL, NULL, words, environ), 0);
    for (int k = 0, outcome; k < 6; k++) {
        assert_true(waitpid(ranks[k], &outcome, 0) == ranks[k] && WIFEXITED(outcome));
        compilers += WEXITSTATUS(outcome);
    }
    assert_int_equal(compilers, 1);
    assert_int_equal(entries(entry), 1);
    assert_false(compiles(NOISY("8"), NULL, 8));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        sandboxed_test(source_and_defines_are_in_the_key),
        sandboxed_test(the_compiler_s_flags_are_in_the_key),
        sandboxed_test(headers_are_in_the_key),
        sandboxed_test(headers_that_the_flags_find_are_never_stale),
        sandboxed_test(c_s_own_headers_are_cached_until_a_file_takes_their_name),
        sandboxed_test(a_directive_may_be_continued),
        sandboxed_test(damaged_entries_are_replaced),
        sandboxed_test(entries_are_private_also_in_a_group_s_directory),
        sandboxed_test(a_cache_that_cannot_be_used_says_so_once),
        sandboxed_test(a_version_is_compiled_when_needed_from_the_headers_of_the_start),
        sandboxed_test(all_versions_share_a_source_s_variables),
        sandboxed_test(the_entries_longest_unused_make_room),
        sandboxed_test(only_the_cache_s_own_files_are_removed),
        sandboxed_test(of_many_ranks_that_start_at_once_one_compiles),
    };

    assert_ok(davit_setting_set("CACHE_DIR", "deep/cache"));
    if (argc > 1) {
        assert_ok(davit_setting_set("CACHE_LIMIT", "0"));
        const bool compiled = compiles(NOISY("8"), NULL, 8);

        return finalize_and_balance(NULL) + compiled;
    }
    assert_non_null(realpath(argv[0], self));
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
