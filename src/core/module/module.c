/* The life of a module. */
#include "core/module/module.h"
#include "base/file.h"
#include "base/text.h"
#include "core/graph/record.h"
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void free_list(const char *const *list)
{
    for (const char *const *item = list; item && *item; item++)
        davit__heap_free((void *)*item);
    davit__heap_free((void *)list);
}

static void release(void *object)
{
    dvt_module *module = object;

    davit__quiet_begin(); /* davit_finalize has taken the members' handles already */
    for (dvt_member *member = module->members, *next; member; member = next) {
        next = member->next;
        davit__handle_take(member->class, member->handle);
        davit__heap_free(member);
    }
    davit__quiet_end();
    for (dvt_supplement *more = module->supplements, *next; more; more = next) {
        next = more->next;
        dvt_table->module->unload(more->loaded, more->device);
        davit__heap_free(more);
    }
    dvt_headers_free(&module->headers);
    for (int device = 0; device < dvt_device_count; device++)
        if (module->loaded[device])
            dvt_table->module->unload(module->loaded[device], device);
    davit__heap_free((void *)module->source.name);
    davit__heap_free((void *)module->source.text);
    free_list(module->source.defines);
    free_list(module->source.include_paths);
    davit__heap_free(module->image);
    pthread_mutex_destroy(&module->lock);
    davit__heap_free(module);
}

const dvt_class dvt_module_class = {"module", release};

davit_status dvt_module_on(void **loaded, dvt_module *module, int device)
{
    if (!module->loaded[device])
        DVT_TRY(dvt_module_build(&module->loaded[device], module, device));
    *loaded = module->loaded[device];
    return DAVIT_SUCCESS;
}

/* `first` may be NULL. A copy that is cut short can still be freed. */
static davit_status copy_list(const char *const **copy, const char *first, const char *const *list)
{
    size_t count = 0;

    while (list && list[count])
        count++;
    const char **next = (const char **)davit__heap_alloc(count + 2, sizeof *next);

    *copy = next;
    if (!next || (first && !(*next++ = davit__heap_text(first))))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    for (size_t k = 0; k < count; k++)
        if (!(*next++ = davit__heap_text(list[k])))
            return DAVIT_ERROR_OUT_OF_MEMORY;
    return DAVIT_SUCCESS;
}

static davit_status check_options(const davit_module_options *options)
{
    for (const char *const *define = options->defines; define && *define; define++)
        if ((!isalpha((unsigned char)**define) && **define != '_') || strpbrk(*define, "\r\n"))
            return davit__fail(DAVIT_ERROR_ARGUMENT,
                               "the define \"%s\" is not NAME or NAME=VALUE on one line", *define);
    for (const char *const *path = options->include_paths; path && *path; path++)
        if (!**path)
            return davit__fail(DAVIT_ERROR_ARGUMENT, "an include path is empty");
    return DAVIT_SUCCESS;
}

/* `directory`, which may be NULL, is searched for headers first. */
static davit_status keep_source(dvt_source *kept, const char *text, const char *name,
                                const char *directory, const davit_module_options *given)
{
    davit_module_options options;

    DVT_TRY(davit__options_read(&options, sizeof options, given));
    DVT_TRY(check_options(&options));
    kept->dialect = dvt_dialect;
    kept->fuse = options.fuse;
    kept->name = davit__heap_text(options.name && *options.name ? options.name : name);
    if (!kept->name || !(kept->text = davit__heap_text(dvt_text_start(text))))
        return DAVIT_ERROR_OUT_OF_MEMORY;
    DVT_TRY(copy_list(&kept->defines, NULL, options.defines));
    return copy_list(&kept->include_paths, directory, options.include_paths);
}

static davit_status keep_code(dvt_module *module, const void *code, size_t bytes)
{
    if (bytes == 0)
        return davit__fail(DAVIT_ERROR_COMPILE, "the code object is empty");
    module->image = davit__heap_alloc(bytes, 1);
    if (!module->image)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    memcpy(module->image, code, bytes);
    module->image_bytes = bytes;
    return DAVIT_SUCCESS;
}

static davit_status keep_file(dvt_module *module, const char *data, size_t bytes, const char *path,
                              const davit_module_options *options)
{
    const char *slash = strrchr(path, '/');
    const char *suffix = strrchr(path, '.');
    char directory[PATH_MAX] = ".";

    DVT_TRY(dvt_text_check(data, bytes, path));
    if (memchr(data, 0, bytes) || (suffix && strcmp(suffix, ".ptx") == 0))
        return keep_code(module, dvt_text_start(data),
                         bytes - (size_t)(dvt_text_start(data) - data));
    if (slash)
        (void)snprintf(directory, sizeof directory, "%.*s", (int)(slash + 1 - path), path);
    return keep_source(&module->source, data, path, directory, options);
}

static dvt_module *begin(void)
{
    dvt_module *module = davit__heap_alloc(1, sizeof *module);

    if (module)
        pthread_mutex_init(&module->lock, NULL);
    return module;
}

static davit_status finish(davit_module *handle, dvt_module *module, davit_status status)
{
    void *made;

    if (status == DAVIT_SUCCESS && module->source.text)
        status = dvt_headers_find(&module->headers, &module->source);
    if (status == DAVIT_SUCCESS)
        status = dvt_module_on(&made, module, davit__device_current());
    DVT_TRY(davit__handle_finish(&made, &dvt_module_class, module, status));
    *handle = made;
    return DAVIT_SUCCESS;
}

static davit_status create(davit_module *module, const char *source,
                           const davit_module_options *options)
{
    DVT_NEED(module);
    DVT_NEED(source);
    DVT_TRY(dvt_text_check(source, strlen(source), "source"));
    dvt_module *made = begin();

    return made ? finish(module, made, keep_source(&made->source, source, "source", NULL, options))
                : DAVIT_ERROR_OUT_OF_MEMORY;
}

davit_status davit_module_create(davit_module *module, const char *source,
                                 const davit_module_options *options)
{
    return DVT_CALL(create(module, source, options), "source=%p, options=%p", (const void *)source,
                    (const void *)options);
}

static davit_status load(davit_module *module, const char *path,
                         const davit_module_options *options)
{
    char *data;
    size_t bytes;

    DVT_NEED(module);
    DVT_NEED(path);
    DVT_TRY(dvt_file_read(&data, &bytes, AT_FDCWD, path));
    dvt_module *made = begin();
    const davit_status status =
        made ? finish(module, made, keep_file(made, data, bytes, path, options))
             : DAVIT_ERROR_OUT_OF_MEMORY;

    davit__heap_free(data);
    return status;
}

davit_status davit_module_load(davit_module *module, const char *path,
                               const davit_module_options *options)
{
    return DVT_CALL(load(module, path, options), "path=%s, options=%p", path ? path : "NULL",
                    (const void *)options);
}

static davit_status load_code(davit_module *module, const void *code, size_t bytes)
{
    DVT_NEED(module);
    DVT_NEED(code);
    dvt_module *made = begin();

    return made ? finish(module, made, keep_code(made, code, bytes)) : DAVIT_ERROR_OUT_OF_MEMORY;
}

davit_status davit_module_load_code(davit_module *module, const void *code, size_t bytes)
{
    return DVT_CALL(load_code(module, code, bytes), "code=%p, bytes=%zu", code, bytes);
}

static davit_status destroy(davit_module handle)
{
    DVT_TRY(dvt_device_may_wait(-1));

    dvt_module *module = davit__handle_take(&dvt_module_class, handle);
    davit_status status = DAVIT_SUCCESS;

    if (!module)
        return DAVIT_ERROR_HANDLE;
    for (int device = 0; device < dvt_device_count; device++) {
        const davit_status waited = module->loaded[device] ? dvt_device_sync(device) : status;

        if (waited != DAVIT_SUCCESS)
            status = waited;
    }
    release(module);
    return status;
}

davit_status davit_module_destroy(davit_module module)
{
    return DVT_CALL(destroy(module), "module=%p", (void *)module);
}
