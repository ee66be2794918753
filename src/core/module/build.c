/* From source to a loaded module: by the last image, the disk cache or the compiler.
 *
 * A module's first image has only the kernels' fast entries, which shows every error of the source.
 * The other versions come in supplements when a launch needs them. Each image has variables of its
 * own, so a source with any gets all versions at once. So does one whose headers are not all known,
 * since they may change in between. */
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

typedef struct image {
    void *data;
    size_t bytes;
} image;

static void drop(image *made)
{
    davit__heap_free(made->data);
    made->data = NULL;
}

static davit_status compile(image *made, const dvt_source *source, const dvt_headers *headers,
                            int device)
{
    char *log = NULL;
    const davit_status status = dvt_prepare_and_compile(&made->data, &made->bytes, &log, source,
                                                        headers, dvt_table->module, device);

    if (status == DAVIT_ERROR_COMPILE && log)
        quote_first_error(log);
    if (status == DAVIT_SUCCESS && source->accepted) /* the caller may still be reading the log */
        davit__heap_free(log);
    else
        DVT_TRY(dvt_module_log_keep(log));
    return status;
}

static davit_status load(void **loaded, const image *made, int device)
{
    return dvt_table->module->load(loaded, made->data, made->bytes, device);
}

/* Of the processes of a node that miss an entry, one compiles and the others read it then. */
static davit_status compile_once(image *made, bool *cached, const dvt_source *source,
                                 const dvt_headers *headers, const dvt_cache_key *key, int device)
{
    davit_status status = DAVIT_SUCCESS;
    dvt_cache_turn turn;

    dvt_cache_turn_begin(&turn, key);
    *cached = dvt_cache_read(&made->data, &made->bytes, key);
    if (!*cached && (status = compile(made, source, headers, device)) == DAVIT_SUCCESS)
        dvt_cache_write(key, made->data, made->bytes);
    dvt_cache_turn_end(&turn);
    return status;
}

/* `*made` is the caller's to drop, also after a failure. */
static davit_status make_and_load(void **loaded, image *made, const dvt_source *source,
                                  const dvt_headers *headers, const char *identity, int device)
{
    dvt_cache_key key;
    const bool cacheable = dvt_cache_key_make(&key, source, headers, identity);
    bool cached = cacheable && dvt_cache_read(&made->data, &made->bytes, &key);

    if (!cached)
        DVT_TRY(cacheable && dvt_cache_is_usable()
                    ? compile_once(made, &cached, source, headers, &key, device)
                    : compile(made, source, headers, device));
    const davit_status status = load(loaded, made, device);

    if (status != DAVIT_ERROR_COMPILE || !cached)
        return status;
    drop(made);
    DVT_TRY(compile(made, source, headers, device));
    dvt_cache_write(&key, made->data, made->bytes);
    return load(loaded, made, device);
}

/* The same for one version, of one kernel or of all if that is NULL. */
static davit_status make_version(void **loaded, image *made, const dvt_module *module,
                                 dvt_version version, const char *kernel, const char *identity,
                                 int device)
{
    dvt_source source = module->source;
    dvt_text selection = {0};

    dvt_selection_add(&selection, version, kernel);
    source.selection = selection.data;
    source.accepted = version != DVT_FAST;
    const davit_status status =
        selection.failed ? DAVIT_ERROR_OUT_OF_MEMORY
                         : make_and_load(loaded, made, &source, &module->headers, identity, device);

    davit__heap_free(selection.data);
    return status;
}

static bool mentions(const dvt_module *module, const char *word)
{
    bool found = strstr(module->source.text, word);

    for (int k = 0; k < module->headers.file_count && !found; k++)
        found = strstr(module->headers.files[k].text, word);
    return found;
}

/* Only the image can tell whether there are variables. The words spare most sources an attempt. */
static bool may_be_partial(const dvt_module *module)
{
    return module->headers.complete && mentions(module, "DAVIT_KERNEL") &&
           !mentions(module, "DAVIT_GLOBAL") && !mentions(module, "DAVIT_CONSTANT");
}

static davit_status build_anew(void **loaded, image *made, dvt_module *module, int device)
{
    void *first;

    DVT_TRY(dvt_module_log_keep(NULL));
    module->image_is_partial = may_be_partial(module);
    if (module->image_is_partial) {
        DVT_TRY(make_version(&first, made, module, DVT_FAST, NULL, module->identity, device));
        if (!dvt_image_has_variables(made->data, made->bytes, &module->source, &module->headers)) {
            *loaded = first;
            return DAVIT_SUCCESS;
        }
        dvt_table->module->unload(first, device);
        drop(made);
        module->image_is_partial = false;
    }
    return make_and_load(loaded, made, &module->source, &module->headers, module->identity, device);
}

/* Whether the compiler's flags have it read headers that the survey of the source does not know. */
static bool flags_add_headers(const char *identity, const dvt_headers *headers)
{
    return strstr(identity, " -include") || strstr(identity, " --include") ||
           strstr(identity, " -imacros") || strstr(identity, " @") ||
           (headers->file_count && (strstr(identity, " -I") || strstr(identity, " -iquote")));
}

static davit_status build(void **loaded, dvt_module *module, int device)
{
    char identity[DVT_IDENTITY_BYTES] = "";
    image made = {module->image, module->image_bytes};

    dvt_device_use(device);
    if (!module->source.text)
        return load(loaded, &made, device);
    DVT_TRY(dvt_table->module->identify(identity, sizeof identity, device));
    if (made.data && strcmp(identity, module->identity) == 0)
        return load(loaded, &made, device);
    drop(&made);
    memcpy(module->identity, identity, sizeof identity);
    if (flags_add_headers(identity, &module->headers))
        module->headers.complete = false;
    const davit_status status = build_anew(loaded, &made, module, device);

    if (status != DAVIT_SUCCESS)
        drop(&made);
    module->image = made.data;
    module->image_bytes = made.bytes;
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
    module->partial[device] = module->image_is_partial;
    return status;
}

static davit_status supplement(dvt_supplement *more, const dvt_module *module, const char *kernel)
{
    char identity[DVT_IDENTITY_BYTES] = "";
    image made = {0};
    fenv_t callers;

    DVT_TRY(dvt_table->module->identify(identity, sizeof identity, more->device));
    (void)feholdexcept(&callers);
    const davit_status status =
        make_version(&more->loaded, &made, module, more->version,
                     more->of_all_kernels ? NULL : kernel, identity, more->device);

    (void)fesetenv(&callers);
    drop(&made);
    return status;
}

/* Each supplement reads the whole source again. So a few kernels get one of their own, and then one
 * is made for all: the time stays in proportion to the source. */
davit_status dvt_module_with(void **loaded, dvt_module *module, const char *kernel,
                             dvt_version version, int device)
{
    enum { MOST_SINGLE = 3 };
    int single = 0;

    DVT_TRY(dvt_module_on(loaded, module, device));
    if (version == DVT_FAST || !module->partial[device])
        return DAVIT_SUCCESS;
    for (const dvt_supplement *known = module->supplements; known; known = known->next) {
        if (known->device != device || known->version != version)
            continue;
        if (known->of_all_kernels) {
            *loaded = known->loaded;
            return DAVIT_SUCCESS;
        }
        single++;
    }
    dvt_supplement *more = davit__heap_alloc(1, sizeof *more);

    if (!more)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *more = (dvt_supplement){module->supplements, NULL, device, version, single >= MOST_SINGLE};
    const davit_status status = supplement(more, module, kernel);

    if (status != DAVIT_SUCCESS) {
        davit__heap_free(more);
        return status;
    }
    module->supplements = more;
    *loaded = more->loaded;
    return DAVIT_SUCCESS;
}
