/* From source to a loaded module: by the last image, the disk cache or the compiler. */
#include "core/module/cache.h"
#include "core/module/module.h"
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
    if (*log)
        davit__fail(DAVIT_ERROR_COMPILE, "%.*s (davit_module_log has the rest)",
                    (int)strcspn(line, "\n"), line);
}

static void drop_image(dvt_module *module)
{
    davit__heap_free(module->image);
    module->image = NULL;
}

static davit_status compile(dvt_module *module, int device)
{
    char *log = NULL;
    const davit_status status = dvt_table->module->compile(&module->image, &module->image_bytes,
                                                           &log, &module->source, device);

    if (status == DAVIT_ERROR_COMPILE && log)
        quote_first_error(log);
    DVT_TRY(dvt_module_log_keep(log));
    return status;
}

static davit_status load(void **loaded, const dvt_module *module, int device)
{
    return dvt_table->module->load(loaded, module->image, module->image_bytes, device);
}

static davit_status build_anew(void **loaded, dvt_module *module, int device)
{
    dvt_cache_key key, after;
    const bool cacheable = dvt_cache_key_make(&key, &module->source, module->identity);

    DVT_TRY(dvt_module_log_keep(NULL));
    if (cacheable && dvt_cache_read(&module->image, &module->image_bytes, &key)) {
        const davit_status status = load(loaded, module, device);

        if (status != DAVIT_ERROR_COMPILE)
            return status;
        drop_image(module);
    }
    DVT_TRY(compile(module, device));
    /* A header may have changed while the compiler ran. */
    if (cacheable && dvt_cache_key_make(&after, &module->source, module->identity) &&
        memcmp(&key, &after, sizeof key) == 0)
        dvt_cache_write(&key, module->image, module->image_bytes);
    return load(loaded, module, device);
}

davit_status dvt_module_build(void **loaded, dvt_module *module, int device)
{
    char identity[DVT_IDENTITY_BYTES] = "";

    dvt_device_use(device);
    if (!module->source.text)
        return load(loaded, module, device);
    DVT_TRY(dvt_table->module->identify(identity, sizeof identity, device));
    if (module->image && strcmp(identity, module->identity) == 0)
        return load(loaded, module, device);
    drop_image(module);
    memcpy(module->identity, identity, sizeof identity);
    const davit_status status = build_anew(loaded, module, device);

    if (status != DAVIT_SUCCESS)
        drop_image(module);
    return status;
}
