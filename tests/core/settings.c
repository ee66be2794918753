/* Settings, statuses, and starting and stopping. */
#include "tests/support.h"

#include <stdio.h>

static const char *value_of(const char *name)
{
    static char value[64];

    assert_ok(davit_setting_get(value, sizeof value, name));
    return value;
}

static void sizes_read_alike(void **state)
{
    static const char *const spellings[] = {"4M",      "4MiB",      " 4 mb ",  "4096k",
                                            "4194304", "4194304 B", "\t4m\r\n"};

    (void)state;
    for (size_t k = 0; k < sizeof spellings / sizeof *spellings; k++) {
        assert_ok(davit_setting_set("DAVIT_POOL_THRESHOLD", spellings[k]));
        assert_string_equal(value_of("pool_threshold"), "4194304");
    }
    assert_ok(davit_setting_set("pool_threshold", NULL));
    assert_string_equal(value_of("POOL_THRESHOLD"), "unlimited");
}

static void bad_values_name_the_variable(void **state)
{
    static const char *const sizes[] = {"4X",     "-1", "M",  "4 M B", "1.5",         "1,5G",
                                        "1.2.3G", ".G", "4s", "\"4M",  "9999999999T", "4ib"};
    char tiny[2];

    (void)state;
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
        assert_error(davit_setting_set("pool_threshold", sizes[k]), DAVIT_ERROR_SETTING,
                     "DAVIT_POOL_THRESHOLD");
    assert_string_equal(value_of("pool_threshold"), "unlimited");
    assert_error(davit_setting_set("transport", "pigeon\npost"), DAVIT_ERROR_SETTING,
                 "'pigeon post', but takes one of auto, staged, ipc, aware");
    assert_error(davit_setting_set("wait_report", "5ms"), DAVIT_ERROR_SETTING, "1000000, in s");
    assert_error(davit_setting_set("copy_threads", "2s"), DAVIT_ERROR_SETTING, "an integer");
    assert_error(davit_setting_set("copy_threads", "1.5"), DAVIT_ERROR_SETTING, "an integer");
    assert_error(davit_setting_set("transport", "1"), DAVIT_ERROR_SETTING, "one of");
    assert_error(davit_setting_set("cache_dir", "~ada/x"), DAVIT_ERROR_SETTING, "whole path");
    assert_error(davit_setting_set("colour", "red"), DAVIT_ERROR_SETTING, "colour");
    assert_error(davit_setting_set(NULL, "red"), DAVIT_ERROR_ARGUMENT, "name");
    assert_error(davit_setting_get(tiny, sizeof tiny, "transport"), DAVIT_ERROR_TRUNCATED, "5");
}

static void values_read_as_people_type_them(void **state)
{
    static const char *const cases[][3] = {
        {"backend", " CPU\r", "host"},
        {"backend", "\"gpu\"\r\n", "gpu"},
        {"backend", "' ROCm '", "hip"},
        {"leaks", "1", "on"},
        {"leaks", "\"\"", "auto"},
        {"mpi_aware", "0", "off"},
        {"counters", "No", "off"},
        {"check_peers", "off", "none"},
        {"log", "1", "memory,copy,sync,mpi"},
        {"log", "0", "none"},
        {"log", "'MPI, copy'", "copy,mpi"},
        {"trace", "\"TRUE\"", "on"},
        {"cache_limit", "1.5G", "1610612736"},
        {"cache_limit", ".1 Ki", "102"},
        {"cache_limit", "9223372036854775806", "9223372036854775806"},
        {"copy_threads", "+08", "8"},
        {"wait_report", "30s", "30"},
        {"wait_report", "1.5 min", "90"},
        {"send_patience", "2ms", "2000"},
        {"cache_dir", "\"~/a b\"\r", "/home/ada/a b"},
        {"cache_dir", "~", "/home/ada"},
        {"cache_dir", "a:~/b~", "a:~/b~"},
        {"plugin_path", "~/a:/b:~:~/c", "/home/ada/a:/b:/home/ada:/home/ada/c"},
        {"cc_flags", "'-DA' '-DB'", "'-DA' '-DB'"}};
    char *home = getenv("HOME") ? strdup(getenv("HOME")) : NULL;

    (void)state;
    assert_ok(davit_finalize());
    unsetenv("HOME");
    assert_error(davit_setting_set("cache_dir", "~/x"), DAVIT_ERROR_SETTING, "HOME is not set");
    setenv("HOME", "/home/ada", 1);
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        assert_ok(davit_setting_set(cases[k][0], cases[k][1]));
        assert_string_equal(value_of(cases[k][0]), cases[k][2]);
        assert_ok(davit_setting_set(cases[k][0], NULL));
    }
    if (home)
        setenv("HOME", home, 1);
    free(home);
}

static void misspelt_variable_is_an_error(void **state)
{
    static const char *const cases[][2] = {{"DAVIT_BACKNED", "DAVIT_BACKEND"},
                                           {"davit_backend", "DAVIT_BACKEND"},
                                           {"DAVIT_BACK_END", "DAVIT_BACKEND"},
                                           {"DAVID_BACKEND", "DAVIT_BACKEND"},
                                           {"DAVIT_BACKEND ", "DAVIT_BACKEND"},
                                           {"AVIT_TRANSPORT", "DAVIT_TRANSPORT"},
                                           {"DAVIT_CACHEDIR", "DAVIT_CACHE_DIR"},
                                           {"DAVIT_LOGS", "DAVIT_LOG"},
                                           {"DAVIT_COPYCHUNKS", "DAVIT_COPY_CHUNKS"},
                                           {"DAVIT_POOL_TRESHHOLD", "DAVIT_POOL_THRESHOLD"}};
    char words[64];

    (void)state;
    assert_ok(davit_finalize());
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        snprintf(words, sizeof words, "write %s, or", cases[k][1]);
        setenv(cases[k][0], "1", 1);
        assert_error(davit_init(), DAVIT_ERROR_SETTING, words);
        unsetenv(cases[k][0]);
    }
}

static void other_variables_are_harmless(void **state)
{
    static const char *const names[] = {"DAVIT",
                                        "DAVIT_ROOT",
                                        "DAVIT_DIR",
                                        "Davit_DIR",
                                        "DAVIT_PREFIX",
                                        "DAVIT_HOME",
                                        "DAVIT_VERSION",
                                        "DAVIT_LIB",
                                        "DAVIT_LIBS",
                                        "DAVIT_LIBDIR",
                                        "DAVIT_INC",
                                        "DAVIT_BIN",
                                        "DAVIT_PATH",
                                        "DAVIT_BASE",
                                        "DAVIT_CFLAGS",
                                        "DAVIT_FCFLAGS",
                                        "DAVIT_FFLAGS",
                                        "DAVIT_CXXFLAGS",
                                        "DAVIT_CPPFLAGS",
                                        "DAVIT_LDFLAGS",
                                        "DAVIT_FC",
                                        "DAVIT_CXX",
                                        "DAVIT_CMAKE_DIR",
                                        "DAVIT_FEATURES",
                                        "DAVIT_CI_JOBS",
                                        "DAVIT_BUILD_DIR",
                                        "DAVIT_PLUGIN_DIR",
                                        "DAVIT_TEST_THREADS",
                                        "DAVIT_TEST_BACKENDS",
                                        "DAVIX_TRACE"};

    (void)state;
    assert_ok(davit_finalize());
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        setenv(names[k], "1", 0);
    assert_ok(davit_init());
}

static void code_overrides_the_environment(void **state)
{
    void *pointer = NULL;

    (void)state;
    assert_ok(davit_finalize());
    setenv("DAVIT_TRANSPORT", " Staged ", 1);
    assert_string_equal(value_of("transport"), "staged");
    setenv("DAVIT_TRANSPORT", "fast", 1);
    assert_error(davit_alloc(&pointer, 1, DAVIT_MEMORY_DEVICE, NULL), DAVIT_ERROR_SETTING,
                 "davit_alloc: DAVIT_TRANSPORT is 'fast'");
    assert_ok(davit_setting_set("transport", "ipc"));
    assert_ok(davit_init());
    assert_string_equal(value_of("transport"), "ipc");
    unsetenv("DAVIT_TRANSPORT");
    assert_ok(davit_setting_set("transport", NULL));
    assert_string_equal(value_of("transport"), "auto");
}

static void back_end_changes_only_between_runs(void **state)
{
    const char *other = on_backend("host") ? "check" : "host";
    davit_stream stream = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, NULL));
    assert_error(davit_setting_set("backend", other), DAVIT_ERROR_STATE, "davit_finalize");
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("backend", other));
    assert_true(on_backend(other));
    assert_error(davit_stream_sync(stream), DAVIT_ERROR_HANDLE, "stale");
    assert_ok(davit_finalize());
    assert_ok(davit_setting_set("backend", NULL));
}

static void hidden_gpu_means_the_host_or_an_error(void **state)
{
    (void)state;
    if (!on_backend("host"))
        skip_because("it hides the GPUs for good, so it runs only where none is in use");
    assert_ok(davit_finalize());
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    assert_ok(davit_setting_set("backend", "gpu"));
    assert_error(davit_init(), DAVIT_ERROR_BACKEND, "there is none");
    assert_ok(davit_setting_set("backend", "auto"));
    assert_true(on_backend("host"));
}

static void options_may_be_older_or_newer(void **state)
{
    struct {
        davit_stream_options known;
        int64_t later;
    } newer = {{.size = sizeof newer}, 0};
    const davit_stream_options older = {.size = sizeof(size_t), .priority = -7};
    const davit_stream_options unsized = {0};
    davit_stream stream = NULL;

    (void)state;
    assert_ok(davit_stream_create(&stream, &older));
    assert_ok(davit_stream_destroy(stream));
    assert_ok(davit_stream_create(&stream, &newer.known));
    assert_ok(davit_stream_destroy(stream));
    newer.later = 1;
    assert_error(davit_stream_create(&stream, &newer.known), DAVIT_ERROR_UNSUPPORTED, "field");
    assert_error(davit_stream_create(&stream, &unsized), DAVIT_ERROR_ARGUMENT, "sizeof");

    davit_pool_info info = {.size = offsetof(davit_pool_info, slabs), .slabs = 77};
    assert_ok(davit_pool_query(&info, DAVIT_MEMORY_DEVICE));
    assert_int_equal(info.slabs, 77);
}

static void statuses_and_the_version_have_names(void **state)
{
    char version[32];

    (void)state;
    assert_string_equal(davit_status_name(DAVIT_ERROR_SHAPE), "DAVIT_ERROR_SHAPE");
    assert_string_equal(davit_status_name((davit_status)999), "an unknown status");
    snprintf(version, sizeof version, "%d.%d.%d", DAVIT_VERSION_MAJOR, DAVIT_VERSION_MINOR,
             DAVIT_VERSION_PATCH);
    assert_string_equal(davit_version(), version);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_alike),
        cmocka_unit_test(bad_values_name_the_variable),
        cmocka_unit_test(values_read_as_people_type_them),
        cmocka_unit_test(misspelt_variable_is_an_error),
        cmocka_unit_test(other_variables_are_harmless),
        cmocka_unit_test(code_overrides_the_environment),
        cmocka_unit_test(back_end_changes_only_between_runs),
        cmocka_unit_test(options_may_be_older_or_newer),
        cmocka_unit_test(statuses_and_the_version_have_names),
        cmocka_unit_test(hidden_gpu_means_the_host_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
