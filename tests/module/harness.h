/* What the tests of modules share. */
#ifndef DVT_TESTS_MODULE_HARNESS_H
#define DVT_TESTS_MODULE_HARNESS_H

#include "tests/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define DIALECT "#include <davit_kernel.h>\n"

static inline davit_view view_of(const void *data, davit_type type, int rank, const int64_t *extent)
{
    davit_view view;

    assert_ok(davit_view_init(&view, data, type, rank, extent));
    return view;
}

/* These give pointers to views that last as long as the enclosing block. */
#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define EXTENTS(...) sizeof LIST(__VA_ARGS__) / sizeof(int64_t), LIST(__VA_ARGS__)
#define ARRAY(data, type, ...) \
    ((davit_view[]){view_of(data, DAVIT_TYPE_##type, EXTENTS(__VA_ARGS__))})
#define SCALAR(data, kind) \
    (&(davit_view){(void *)(data), DAVIT_TYPE_##kind, 0, sizeof *(data), {0}, {0}})
#define VALUE(c_type, kind, ...) SCALAR((&(c_type){__VA_ARGS__}), kind)
#define TEXTURE(handle) (&(davit_view){&(handle), .element_size = sizeof(davit_texture)})

/* The arguments and their count, from views whose lower bounds are 0. */
static inline davit_arg *args_of(davit_arg *args, const davit_view *const *views, size_t count)
{
    for (size_t k = 0; k < count; k++)
        args[k] = (davit_arg){views[k], NULL};
    return args;
}
#define VIEWS(...) ((const davit_view *[]){__VA_ARGS__})
#define HOW_MANY(...) (sizeof VIEWS(__VA_ARGS__) / sizeof(void *))
#define ARGS(...) \
    args_of((davit_arg[16]){{0}}, VIEWS(__VA_ARGS__), HOW_MANY(__VA_ARGS__)), HOW_MANY(__VA_ARGS__)

/* A device copy of contiguous host memory. */
static inline davit_view upload(const davit_view *host)
{
    const size_t bytes = (size_t)(host->extent[host->rank - 1] * host->stride[host->rank - 1]);
    davit_view device = *host;

    assert_ok(davit_alloc(&device.data, bytes, DAVIT_MEMORY_DEVICE, NULL));
    assert_ok(davit_memcpy(device.data, host->data, bytes, NULL));
    return device;
}

/* Copies back what upload() made, and frees it. */
static inline void download(void *host, const davit_view *device)
{
    const int last = device->rank - 1;

    assert_ok(davit_memcpy(host, device->data,
                           (size_t)(device->extent[last] * device->stride[last]), NULL));
    assert_ok(davit_free(device->data, NULL));
}

static inline const char *kernels_path(char path[PATH_MAX], const char *file)
{
    const char *top = getenv("top_srcdir");

    snprintf(path, PATH_MAX, "%s/tests/module/kernels/%s", top ? top : "..", file);
    return path;
}

static inline davit_module module_from(const char *file)
{
    char path[PATH_MAX];
    davit_module module;
    const davit_status status = davit_module_load(&module, kernels_path(path, file), NULL);

    if (status != DAVIT_SUCCESS)
        print_error("%s\n", davit_module_log());
    assert_ok(status);
    return module;
}

static inline int load_dialect(void **state)
{
    *state = module_from("dialect.cu");
    return 0;
}

static inline davit_kernel kernel_of(davit_module module, const char *name)
{
    davit_kernel kernel;

    assert_ok(davit_kernel_get(&kernel, module, name));
    return kernel;
}

/* Runs the kernel `answer` of a module, which gives a sum of ints over one point. */
#define ANSWER(expression) \
    DIALECT "DAVIT_KERNEL(answer, over(i), sum(int, s)) { DAVIT_SUM(s, " expression "); }\n"
static inline int answer_of(davit_module module)
{
    int answer = -1;

    assert_ok(
        davit_launch_count(kernel_of(module, "answer"), 1, ARGS(SCALAR(&answer, INT32)), NULL));
    return answer;
}

static inline void write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");

    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

static inline void write_text(const char *path, const char *text)
{
    write_file(path, text, strlen(text));
}

/* A fixture that runs a case in a new directory, with the library not yet started. */
typedef struct sandbox {
    char before[PATH_MAX];
    char own[PATH_MAX];
} sandbox;

static inline int enter_sandbox(void **state)
{
    static sandbox box;
    char name[] = "module-test-XXXXXX";

    assert_ok(davit_finalize());
    assert_non_null(getcwd(box.before, sizeof box.before));
    assert_non_null(mkdtemp(name));
    assert_int_equal(chdir(name), 0);
    assert_non_null(getcwd(box.own, sizeof box.own));
    *state = &box;
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *at)
{
    (void)facts;
    (void)kind;
    (void)at;
    return remove(path);
}

static inline int leave_sandbox(void **state)
{
    const sandbox *box = *state;

    assert_int_equal(chdir(box->before), 0);
    assert_int_equal(nftw(box->own, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    return finalize_and_balance(state);
}

#define sandboxed_test(name) cmocka_unit_test_setup_teardown(name, enter_sandbox, leave_sandbox)

#endif
