/* From source to a loaded module: by the last image, the disk cache or the compiler. */
#include "core/module/cache.h"
#include "core/module/module.h"
#include "core/module/prepare.h"
#include <fenv.h>
#include <string.h>

/* A compiler that speaks another language is quoted by its first line. */
static void quote_first_error(const char *log)
{
    const char *error = strstr(log, "error:");
    const char *linker = strstr(log, "undefined reference");
    const char *line = linker && (!error || linker < error) ? linker : error;

    if (!line)
        line = log;
    while (line > log && line[-1] != '\n')
        line--;
    const size_t length = strcspn(line, "\n");
    const bool foreign =
        memmem(line, length, "stray ", 6) || memmem(line, length, "unrecognized token", 18);

    if (*log)
        davit__fail(
            DAVIT_ERROR_COMPILE, "%.*s (%sdavit_module_log has the rest)", (int)length, line,
            foreign ? "code must be plain ASCII, without no-break spaces or curly quotes; " : "");
}

static void drop_image(dvt_module *module)
{
    davit__heap_free(module->image);
    module->image = NULL;
}

static davit_status compile(dvt_module *module, const dvt_headers *headers, int device)
{
    char *log = NULL;
    const davit_status status =
        dvt_prepare_and_compile(&module->image, &module->image_bytes, &log, &module->source,
                                headers, dvt_table->module, device);

    if (status == DAVIT_ERROR_COMPILE && log)
        quote_first_error(log);
    DVT_TRY(dvt_module_log_keep(log));
    return status;
}

static davit_status load(void **loaded, const dvt_module *module, int device)
{
    return dvt_table->module->load(loaded, module->image, module->image_bytes, device);
}

/* A header may have changed while the compiler ran. */
static davit_status keep_if_unchanged(const dvt_module *module, const dvt_cache_key *key)
{
    dvt_headers headers;
    dvt_cache_key after;
    const davit_status status = dvt_headers_find(&headers, &module->source);

    if (status == DAVIT_SUCCESS &&
        dvt_cache_key_make(&after, &module->source, &headers, module->identity) &&
        memcmp(key, &after, sizeof after) == 0)
        dvt_cache_write(key, module->image, module->image_bytes);
    dvt_headers_free(&headers);
    return status;
}

static davit_status build_anew(void **loaded, dvt_module *module, const dvt_headers *headers,
                               int device)
{
    dvt_cache_key key;
    const bool cacheable = dvt_cache_key_make(&key, &module->source, headers, module->identity);

    DVT_TRY(dvt_module_log_keep(NULL));
    if (cacheable && dvt_cache_read(&module->image, &module->image_bytes, &key)) {
        const davit_status status = load(loaded, module, device);

        if (status != DAVIT_ERROR_COMPILE)
            return status;
        drop_image(module);
    }
    DVT_TRY(compile(module, headers, device));
    if (cacheable)
        DVT_TRY(keep_if_unchanged(module, &key));
    return load(loaded, module, device);
}

static davit_status build(void **loaded, dvt_module *module, int device)
{
    char identity[DVT_IDENTITY_BYTES] = "";
    dvt_headers headers;

    dvt_device_use(device);
    if (!module->source.text)
        return load(loaded, module, device);
    DVT_TRY(dvt_table->module->identify(identity, sizeof identity, device));
    if (module->image && strcmp(identity, module->identity) == 0)
        return load(loaded, module, device);
    drop_image(module);
    memcpy(module->identity, identity, sizeof identity);
    davit_status status = dvt_headers_find(&headers, &module->source);

    if (status == DAVIT_SUCCESS)
        status = build_anew(loaded, module, &headers, device);
    dvt_headers_free(&headers);
    if (status != DAVIT_SUCCESS)
        drop_image(module);
    return status;
}

/* A shared object that was linked with -Ofast or -mpc32 changes the arithmetic of the thread that
 * loads it, and a compiler that is a library raises exceptions that the caller may trap. */
davit_status dvt_module_build(void **loaded, dvt_module *module, int device)
{
    fenv_t callers;

    (void)feholdexcept(&callers);
    const davit_status status = build(loaded, module, device);

    (void)fesetenv(&callers);
    return status;
}
