/* A vendor's run-time compiler takes the dialect, and the list of cases.h. This needs no GPU. */
#include "tests/module/cases.h"

#include "backend/gpu/vendor.h"
#include "base/file.h"
#include "core/module/module.h"
#include "core/module/prepare.h"
#include <fcntl.h>

#if defined(DAVIT_PLUGIN_CUDA)
#define TARGET (CUDA_VERSION >= 12000 ? "sm_90" : "sm_80")
#define BY_THIS BY_NVRTC
#else
#define TARGET "gfx90a"
#define BY_THIS BY_HIPRTC
#endif

const dvt_services *dvt_gpu_core =
    &(const dvt_services){davit__fail, davit__heap_alloc, davit__heap_free, davit__setting};

davit_status dvt_gpu_target(char target[GPU_TARGET_BYTES], int device)
{
    (void)device;
    (void)snprintf(target, GPU_TARGET_BYTES, "%s", TARGET);
    return DAVIT_SUCCESS;
}

static struct {
    bool has_variables, has_general_entry;
} last;

/* Whether the text compiles without a word to code that has the name `kept`, or is refused if that
 * is NULL. */
static bool selection_is_as_expected(const char *text, const char *selection, const char *kept)
{
    const dvt_source source = {.name = "case.c",
                               .text = dvt_text_start(text),
                               .dialect = dvt_dialect,
                               .selection = selection,
                               .include_paths = INCLUDE_PATHS};
    dvt_headers headers;
    void *image = NULL;
    char *log = NULL;
    size_t bytes = 0;

    assert_ok(dvt_headers_find(&headers, &source));
    const davit_status status = dvt_prepare_and_compile(
        &image, &bytes, &log, &source, &headers, &(dvt_module_ops){.compile = dvt_gpu_compile}, 0);
    const bool right =
        kept ? status == DAVIT_SUCCESS && !log && memmem(image, bytes, kept, strlen(kept))
             : status == DAVIT_ERROR_COMPILE;

    if (!right)
        fprintf(stderr, "%.400s\n%s\n%.4000s\n", text, status ? "is refused" : "compiles",
                log ? log : "");
    last.has_variables = dvt_image_has_variables(image, bytes, &source, &headers);
    last.has_general_entry = image && memmem(image, bytes, "_davit_any", strlen("_davit_any"));
    dvt_headers_free(&headers);
    davit__heap_free(image);
    davit__heap_free(log);
    return right;
}

static bool version_is_as_expected(const char *text, dvt_version version, const char *kernel,
                                   const char *kept)
{
    dvt_text selection = {0};

    dvt_selection_add(&selection, version, kernel);
    const bool right = selection_is_as_expected(text, selection.data, kept);

    davit__heap_free(selection.data);
    return right;
}

static bool as_expected(const char *text, const char *kept)
{
    return version_is_as_expected(text, DVT_FAST, NULL, kept);
}

static void compile(const char *file, const char *kept)
{
    char path[PATH_MAX], *text;
    size_t bytes;

    assert_ok(dvt_file_read(&text, &bytes, AT_FDCWD, kernels_path(path, file)));
    assert_true(selection_is_as_expected(text, NULL, kept) && last.has_general_entry);
    davit__heap_free(text);
}

static void the_dialect_compiles_and_keeps_its_records(void **state)
{
    (void)state;
    compile("dialect.cu", "idle_davit_type");
    compile("totals.cu", "survey_davit_signature");
    compile("texture.cu", "double_3_davit_signature");
}

/* A plain kernel's overloads join the vendor's, and do not hide them. */
static void a_plain_kernel_may_overload_a_taken_name(void **state)
{
    (void)state;
    assert_true(as_expected(DIALECT "struct box { float a; };\n"
                                    "__device__ box min(box p, box q) { return {min(p.a, q.a)}; }\n"
                                    "extern \"C\" __global__ void plain(box *p)\n"
                                    "{ p->a = j0(min(p[1], p[2]).a); }\n",
                            "plain"));
}

#define USING(declaration, statement)                                                   \
    DIALECT declaration                                                                 \
        "\nDAVIT_KERNEL(k, over(i), in(int, 1, u), value(double, a), sum(double, s))\n" \
        "{ " statement " }\nDAVIT_KERNEL(other, over(i)) {}\n"

static void versions_come_apart_unless_there_are_variables(void **state)
{
    static const char plain[] = USING("static const double t[] = {1, 2}, c = 3;",
                                      "printf(\"x\"); DAVIT_SUM(s, t[i] + c * sin(a));");
    static const char *const kept[] = {
        USING("int n;", "n++;"),
        USING("static int n;", "DAVIT_SUM(s, n++);"),
        USING("", "static int n; DAVIT_SUM(s, n++);"),
        USING("__constant__ double c[2];", "DAVIT_SUM(s, c[i]);"),
    };

    (void)state;
    assert_true(as_expected(plain, "other_davit_fast"));
    assert_false(last.has_variables || last.has_general_entry);
    assert_true(version_is_as_expected(plain, DVT_INDIRECT, "k", "k_davit_indirect"));
    assert_true(version_is_as_expected(plain, DVT_LEAN_FAST, "k", "k_davit_fast"));
    assert_true(version_is_as_expected(plain, DVT_LEAN_INDIRECT, NULL, "k_davit_indirect"));
    for (size_t k = 0; k < COUNT(kept); k++)
        assert_true(as_expected(kept[k], "k_davit_fast") && last.has_variables);
}

static void only_code_makes_a_source_cpp(void **state)
{
    (void)state;
    assert_true(
        dvt_text_is_c("// real :: u\n/* __global__ */ char *s = \"a::b\"; int my__device__;"));
    assert_false(dvt_text_is_c("/* C? */ double d = std::min(a, b);"));
    assert_false(dvt_text_is_c("char c = '\"'; __device__ int f();"));
}

static void the_list_holds(void **state)
{
    int wrong = !as_expected(all_expressions(), "k_davit_fast");

    (void)state;
    write_headers();
    for (size_t k = 0; k < COUNT(accepted); k++)
        wrong += !as_expected(accepted[k].text, "k_davit_fast");
    for (size_t k = 0; k < COUNT(refused); k++)
        if (!(refused[k].let_pass & BY_THIS))
            wrong += !as_expected(refused[k].text, NULL);
    assert_int_equal(wrong, 0);
}

/* Files that are named are compiled instead, as tests/loops/rtc.sh asks. */
int main(int count, char **paths)
{
    for (int k = 1; k < count; k++) {
        char *text;
        size_t bytes;

        if (dvt_file_read(&text, &bytes, AT_FDCWD, paths[k]) || !as_expected(text, "_davit_fast"))
            return 1;
        davit__heap_free(text);
    }
    if (count > 1)
        return 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_dialect_compiles_and_keeps_its_records),
        cmocka_unit_test(a_plain_kernel_may_overload_a_taken_name),
        cmocka_unit_test(versions_come_apart_unless_there_are_variables),
        cmocka_unit_test(only_code_makes_a_source_cpp),
        sandboxed_test(the_list_holds),
    };

    return cmocka_run_group_tests(tests, NULL, finalize_and_balance);
}
