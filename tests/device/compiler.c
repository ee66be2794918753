/* A plugin's run-time compiler, for devices that the test makes up. It needs no GPU. */
#include "tests/support.h"

#include "backend/gpu/image.h"
#include "backend/gpu/vendor.h"
#include <unistd.h>

static const char *architecture;
static void *image;
static size_t bytes;
static char *compiler_log;

const dvt_services *dvt_gpu_core =
    &(const dvt_services){davit__fail, davit__heap_alloc, davit__heap_free, davit__setting};

davit_status dvt_gpu_target(char target[GPU_TARGET_BYTES], int device)
{
    (void)device;
    (void)snprintf(target, GPU_TARGET_BYTES, "%s", architecture);
    return DAVIT_SUCCESS;
}

static bool on_nvidia(void)
{
    return strcmp(RTC_NAME, "NVRTC") == 0;
}

static int forget(void **state)
{
    (void)state;
    davit__heap_free(image);
    davit__heap_free(compiler_log);
    image = compiler_log = NULL;
    architecture = on_nvidia() ? "sm_80" : "gfx90a:sramecc+:xnack-";
    return (int)davit__heap_live();
}

static davit_status compile(const char *text, const char *define, const char *path, bool fuse)
{
    const dvt_source source = {.name = "mine.cu",
                               .text = text,
                               .dialect = "#define KERNEL extern \"C\" __global__ void\n",
                               .defines = (const char *const[]){define, NULL},
                               .include_paths = (const char *const[]){path, NULL},
                               .fuse = fuse};
    const davit_status status = dvt_gpu_compile(&image, &bytes, &compiler_log, &source, 0);

    print_message("%s", compiler_log ? compiler_log : "");
    return status;
}

static const char axpy[] = "#include <davit_kernel.h>\n"
                           "KERNEL axpy(double *y, double a) { y[0] += a * y[1]; }\n";

static void gives_machine_code(void **state)
{
    (void)state;
    assert_ok(compile(axpy, NULL, NULL, false));
    assert_memory_equal(image, "\177ELF", 4);
    assert_null(dvt_gpu_image_fault(image, bytes, architecture));
    assert_non_null(dvt_gpu_image_fault(image, bytes / 2, architecture));
}

static void gives_ptx_for_a_later_device(void **state)
{
    char known[128];
    char later[128];

    if (!on_nvidia())
        skip_because("AMD has no such code");
    assert_ok(dvt_gpu_identify(known, sizeof known, 0));
    for (int fuse = 0; fuse < 2; fuse++) {
        assert_int_equal(forget(state), 0);
        architecture = "sm_990";
        assert_ok(compile(axpy, NULL, NULL, fuse));
        assert_non_null(strstr(image, ".entry axpy"));
        assert_int_equal(strstr(image, "fma.") != NULL, fuse);
        assert_null(dvt_gpu_image_fault(image, bytes, architecture));
    }
    assert_ok(dvt_gpu_identify(later, sizeof later, 0));
    assert_string_not_equal(known, later);
    architecture = "sm_20";
    assert_error(dvt_gpu_identify(later, sizeof later, 0), DAVIT_ERROR_UNSUPPORTED, "sm_20");
}

static void an_option_stays_one_argument(void **state)
{
    static const char text[] = "#include <mine.h>\n"
                               "constexpr int list[] = {LIST};\n"
                               "static_assert(sizeof list == 12 && list[2] == -MINE, \"\");\n"
                               "extern \"C\" __global__ void nothing() {}\n";
    char directory[] = "/tmp/davit a,b -G XXXXXX";
    char path[64];

    (void)state;
    assert_non_null(mkdtemp(directory));
    (void)snprintf(path, sizeof path, "%s/mine.h", directory);
    FILE *header = fopen(path, "w");

    assert_true(header && fputs("#define MINE 3\n", header) >= 0 && fclose(header) == 0);
    const davit_status status = compile(text, "LIST=1, 2, -3", directory, false);

    assert_false(remove(path) || rmdir(directory));
    assert_ok(status);
}

static void a_failure_comes_with_the_log(void **state)
{
    (void)state;
    assert_error(compile("int x = no_such_name;\n", NULL, "", false), DAVIT_ERROR_COMPILE,
                 "mine.cu");
    assert_null(image);
    assert_non_null(compiler_log);
    assert_non_null(strstr(compiler_log, "no_such_name"));
}

#define BALANCED(test) cmocka_unit_test_setup_teardown(test, forget, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BALANCED(gives_machine_code),
        BALANCED(gives_ptx_for_a_later_device),
        BALANCED(an_option_stays_one_argument),
        BALANCED(a_failure_comes_with_the_log),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
