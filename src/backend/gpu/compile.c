/* Source to code object, with NVRTC or hipRTC. Compiling needs no context. */
#include "backend/gpu/vendor.h"
#include <string.h>

#define STANDARD "-std=c++17"

typedef struct target {
    char name[GPU_TARGET_BYTES];
    bool native; /* machine code, as opposed to code that the driver finishes */
} target;

static davit_status find_target(target *found, int device)
{
    const davit_status status = dvt_gpu_target(found->name, device);

    if (status != DAVIT_SUCCESS || rtc_target(found->name, sizeof found->name, &found->native))
        return status;
    return dvt_gpu_core->fail(DAVIT_ERROR_UNSUPPORTED,
                              "this version of " RTC_NAME " cannot compile for %s, device %d",
                              found->name, device);
}

davit_status dvt_gpu_identify(char *text, size_t size, int device)
{
    target found = {0};
    const davit_status status = find_target(&found, device);

    if (status == DAVIT_SUCCESS)
        (void)snprintf(text, size, RTC_NAME " %d %s " STANDARD " " RTC_UNFUSED " " RTC_DIALECT,
                       rtc_version(), found.name);
    return status;
}

/* The compiler's options. Each is one argument, whatever its characters. */
typedef struct options {
    const char **list;
    int count;
    char *next; /* NULL while they are only measured */
    size_t bytes;
} options;

static void add_option(options *all, const char *flag, const char *value)
{
    const size_t bytes = strlen(flag) + strlen(value) + 1;

    if (all->next) {
        (void)snprintf(all->next, bytes, "%s%s", flag, value);
        all->list[all->count] = all->next;
        all->next += bytes;
    }
    all->count++;
    all->bytes += bytes;
}

static void add_options(options *all, const dvt_source *source, const target *to)
{
    add_option(all, "--gpu-architecture=", to->name);
    add_option(all, STANDARD, "");
    if (source->in_dialect)
        add_option(all, RTC_DIALECT, "");
    if (!source->fuse)
        add_option(all, RTC_UNFUSED, "");
    for (const char *const *define = source->defines; define && *define; define++)
        add_option(all, "-D", *define);
    for (const char *const *path = source->include_paths; path && *path; path++)
        if (**path) /* a bare -I would swallow the next option */
            add_option(all, "-I", *path);
}

/* `all->list` and the texts are one block of the heap. */
static davit_status make_options(options *all, const dvt_source *source, const target *to)
{
    options measured = {0};

    add_options(&measured, source, to);
    const size_t list_bytes = (size_t)measured.count * sizeof *all->list;
    void *block = dvt_gpu_core->heap_alloc(1, list_bytes + measured.bytes);

    if (!block)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *all = (options){.list = (const char **)block, .next = (char *)block + list_bytes};
    add_options(all, source, to);
    return DAVIT_SUCCESS;
}

static davit_status rtc_fail(RTC(Result) result, const char *step, const dvt_source *source)
{
    return dvt_gpu_core->fail(
        result == RTC_ERROR_OUT_OF_MEMORY ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_ERROR_COMPILE,
        RTC_NAME " could not %s %s: %s", step, source->name, RTC(GetErrorString)(result));
}

static davit_status read_log(char **log, RTC(Program) program)
{
    size_t bytes = 0;

    if (RTC(GetProgramLogSize)(program, &bytes) != RTC_SUCCESS || bytes <= 1)
        return DAVIT_SUCCESS;
    *log = dvt_gpu_core->heap_alloc(1, bytes + 1); /* hipRTC may not count the terminator */
    if (!*log)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    (void)RTC(GetProgramLog)(program, *log);
    return DAVIT_SUCCESS;
}

static davit_status read_image(void **image, size_t *bytes, RTC(Program) program,
                               const dvt_source *source, bool native)
{
    size_t size = 0;
    RTC(Result) result = rtcGetCodeSize(program, &size, native);

    if (result != RTC_SUCCESS)
        return rtc_fail(result, "give the code of", source);
    char *code = dvt_gpu_core->heap_alloc(1, size + 1);

    if (!code)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    result = rtcGetCode(program, code, native);
    if (result != RTC_SUCCESS) {
        dvt_gpu_core->heap_free(code);
        return rtc_fail(result, "give the code of", source);
    }
    *image = code;
    *bytes = size;
    return DAVIT_SUCCESS;
}

static davit_status build(char **log, RTC(Program) program, const dvt_source *source,
                          const target *to)
{
    options all;
    davit_status status = make_options(&all, source, to);

    if (status != DAVIT_SUCCESS)
        return status;
    const RTC(Result) result = RTC(CompileProgram)(program, all.count, all.list);

    dvt_gpu_core->heap_free((void *)all.list);
    status = read_log(log, program);
    return status == DAVIT_SUCCESS && result != RTC_SUCCESS ? rtc_fail(result, "compile", source)
                                                            : status;
}

static davit_status create(RTC(Program) * program, const dvt_source *source)
{
    const size_t count = 1 + source->header_count;
    const char **names = (const char **)dvt_gpu_core->heap_alloc(2 * count, sizeof *names);

    if (!names)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    const char **texts = names + count;

    names[0] = "davit_kernel.h";
    texts[0] = source->dialect;
    for (size_t k = 1; k < count; k++) {
        names[k] = source->headers[k - 1].name;
        texts[k] = source->headers[k - 1].text;
    }
    const RTC(Result) result =
        RTC(CreateProgram)(program, source->text, source->name, (int)count, texts, names);

    dvt_gpu_core->heap_free((void *)names);
    return result == RTC_SUCCESS ? DAVIT_SUCCESS : rtc_fail(result, "read", source);
}

davit_status dvt_gpu_compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                             int device)
{
    RTC(Program) program = NULL;
    target to = {0};
    davit_status status = find_target(&to, device);

    *log = NULL;
    if (status == DAVIT_SUCCESS)
        status = create(&program, source);
    if (status != DAVIT_SUCCESS)
        return status;
    status = build(log, program, source, &to);
    if (status == DAVIT_SUCCESS)
        status = read_image(image, bytes, program, source, to.native);
    (void)RTC(DestroyProgram)(&program);
    return status;
}
