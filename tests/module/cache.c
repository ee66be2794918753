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

static void the_cache_is_private_or_unused(void **state)
{
    char entry[PATH_MAX];
    struct stat facts;

    (void)state;
    write_text("deep", "not a directory");
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_int_equal(unlink("deep"), 0);
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_int_equal(entries(entry), 1);
    assert_true(stat(entry, &facts) == 0 && (facts.st_mode & 077) == 0);
    assert_true(stat("deep/cache", &facts) == 0 && (facts.st_mode & 077) == 0);
    assert_int_equal(chmod("deep/cache", 0770), 0);
    assert_true(compiles(NOISY("5"), NULL, 5));
    assert_true(compiles(NOISY("6"), NULL, 6));
    assert_int_equal(entries(entry), 1);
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

static void many_ranks_start_at_once(void **state)
{
    char entry[PATH_MAX], *const words[] = {self, (char[]){"rank"}, NULL};
    pid_t ranks[6];

    (void)state;
    assert_true(compiles(NOISY("7"), NULL, 7)); /* which they all want to remove */
    for (int k = 0; k < 6; k++)
        assert_int_equal(posix_spawn(&ranks[k], self, NULL, NULL, words, environ), 0);
    for (int k = 0, outcome; k < 6; k++)
        assert_true(waitpid(ranks[k], &outcome, 0) == ranks[k] && outcome == 0);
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
        sandboxed_test(the_cache_is_private_or_unused),
        sandboxed_test(the_entries_longest_unused_make_room),
        sandboxed_test(only_the_cache_s_own_files_are_removed),
        sandboxed_test(many_ranks_start_at_once),
    };

    assert_ok(davit_setting_set("CACHE_DIR", "deep/cache"));
    if (argc > 1) {
        assert_ok(davit_setting_set("CACHE_LIMIT", "0"));
        compiles(NOISY("8"), NULL, 8);
        return finalize_and_balance(NULL);
    }
    assert_non_null(realpath(argv[0], self));
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
