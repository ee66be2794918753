/* A GPU back end that is asked for and has no device says so, and the library works afterwards. */
#include "work.h"

#ifndef HIP_ON_NVIDIA
#define HIP_ON_NVIDIA 0
#endif

static void check_refusal(const char *backend, const char *words)
{
    assert_ok(davit_setting_set("BACKEND", backend));
    for (int attempt = 0; attempt < 2; attempt++) {
        int count = -1;

        assert_error(davit_device_count(&count), DAVIT_ERROR_BACKEND, words);
        assert_int_equal(count, -1);
    }
    print_message("%s\n", davit_last_error());
    assert_ok(davit_setting_set("BACKEND", "auto"));
    assert_true(on_backend("host"));
}

static void hip_reports_no_device(void **state)
{
    (void)state;
    if (!DAVIT_HAVE_HIP)
        skip_because("the HIP plugin was not built");
    /* On NVIDIA's platform the plugin does not even load without a driver. */
    check_refusal("hip", HIP_ON_NVIDIA ? "hip" : "the hip back end finds no device");
}

static void cuda_reports_no_device_or_no_driver(void **state)
{
    (void)state;
    if (!DAVIT_HAVE_CUDA)
        skip_because("the CUDA plugin was not built");
    check_refusal("cuda", "cuda");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FRESH(hip_reports_no_device),
        FRESH(cuda_reports_no_device_or_no_driver),
    };

    if (setenv("CUDA_VISIBLE_DEVICES", "-1", 1) || setenv("HIP_VISIBLE_DEVICES", "-1", 1))
        return 1;
    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
