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
    static const char *const sizes[] = {"4X", "-1", "M", "4 M B", "1.5G", "9999999999T", "4ib"};
    char tiny[2];

    (void)state;
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
        assert_error(davit_setting_set("pool_threshold", sizes[k]), DAVIT_ERROR_SETTING,
                     "DAVIT_POOL_THRESHOLD");
    assert_string_equal(value_of("pool_threshold"), "unlimited");
    assert_error(davit_setting_set("transport", "pigeon\npost"), DAVIT_ERROR_SETTING,
                 "'pigeon post', but takes one of auto, staged, ipc, aware");
    assert_error(davit_setting_set("wait_report", "1s"), DAVIT_ERROR_SETTING, "an integer");
    assert_error(davit_setting_set("colour", "red"), DAVIT_ERROR_SETTING, "colour");
    assert_error(davit_setting_set(NULL, "red"), DAVIT_ERROR_ARGUMENT, "name");
    assert_error(davit_setting_get(tiny, sizeof tiny, "transport"), DAVIT_ERROR_TRUNCATED, "5");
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
        cmocka_unit_test(code_overrides_the_environment),
        cmocka_unit_test(back_end_changes_only_between_runs),
        cmocka_unit_test(options_may_be_older_or_newer),
        cmocka_unit_test(statuses_and_the_version_have_names),
        cmocka_unit_test(hidden_gpu_means_the_host_or_an_error),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
