/* A vendor's run-time compiler takes the dialect. This needs no GPU. */
#include "tests/module/harness.h"

#include "backend/gpu/vendor.h"
#include "core/module/file.h"
#include "core/module/module.h"
#include <fcntl.h>

#if defined(DAVIT_PLUGIN_CUDA)
#define TARGET "sm_80"
#else
#define TARGET "gfx90a"
#endif

static void compile(const char *file, const char *kept)
{
    const char *header = dvt_dialect, *header_name = "davit_kernel.h";
    const char *options[] = {"--gpu-architecture=" TARGET, "-std=c++17"};
    static char log[1 << 20], code[1 << 23];
    char path[PATH_MAX], *text;
    RTC(Program) program;
    size_t bytes = 0;

    assert_ok(dvt_file_read(&text, &bytes, AT_FDCWD, kernels_path(path, file)));
    assert_int_equal(RTC(CreateProgram)(&program, text, file, 1, &header, &header_name),
                     RTC_SUCCESS);
    const RTC(Result) result = RTC(CompileProgram)(program, 2, options);

    if (RTC(GetProgramLogSize)(program, &bytes) == RTC_SUCCESS && bytes > 1 && bytes < sizeof log &&
        RTC(GetProgramLog)(program, log) == RTC_SUCCESS)
        fail_msg("%.4000s", log);
    assert_int_equal(result, RTC_SUCCESS);
    assert_int_equal(rtcGetCodeSize(program, &bytes, true), RTC_SUCCESS);
    assert_in_range(bytes, 1, sizeof code);
    assert_int_equal(rtcGetCode(program, code, true), RTC_SUCCESS);
    assert_non_null(memmem(code, bytes, kept, strlen(kept)));
    assert_int_equal(RTC(DestroyProgram)(&program), RTC_SUCCESS);
    davit__heap_free(text);
}

static void the_dialect_compiles_and_keeps_its_records(void **state)
{
    (void)state;
    compile("dialect.cu", "idle_davit_type");
    compile("texture.cu", "double_3_davit_signature");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dialect_compiles_and_keeps_its_records)};

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
