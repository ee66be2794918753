/* From source to a loaded module: by the last image, the disk cache or the compiler. */
#include "core/module/cache.h"
#include "core/module/module.h"
#include <string.h>

/* Logs are listed, and not simply thread-local, so that davit_finalize can free them all. */
typedef struct thread_log {
    struct thread_log *next;
    uint64_t owner;
    char *text;
} thread_log;

static pthread_mutex_t logs_lock = PTHREAD_MUTEX_INITIALIZER;
static thread_log *logs;

static void free_logs(void)
{
    for (thread_log *next; logs; logs = next) {
        next = logs->next;
        davit__heap_free(logs->text);
        davit__heap_free(logs);
    }
}

/* The link to this thread's log, or the list's end. The caller holds the lock. */
static thread_log **own_log(uint64_t *owner)
{
    static uint64_t threads;
    static _Thread_local uint64_t self;
    thread_log **link = &logs;

    if (!self)
        self = ++threads;
    while (*link && (*link)->owner != self)
        link = &(*link)->next;
    *owner = self;
    return link;
}

/* Takes the text, which may be NULL, also when it fails. */
static davit_status keep_log(char *text)
{
    static dvt_hook hook = {.release = free_logs};
    const bool wanted = text && *text;
    thread_log *made = wanted ? davit__heap_alloc(1, sizeof *made) : NULL;
    uint64_t owner;

    davit__at_finalize(&hook);
    pthread_mutex_lock(&logs_lock);
    thread_log **link = own_log(&owner), *old = *link;

    if (old)
        *link = old->next;
    if (made) {
        *made = (thread_log){logs, owner, text};
        logs = made;
    }
    pthread_mutex_unlock(&logs_lock);
    davit__heap_free(old ? old->text : NULL);
    davit__heap_free(old);
    if (!made)
        davit__heap_free(text);
    return wanted && !made ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_SUCCESS;
}

const char *davit_module_log(void)
{
    uint64_t owner;

    pthread_mutex_lock(&logs_lock);
    const thread_log *own = *own_log(&owner);

    pthread_mutex_unlock(&logs_lock);
    return own ? own->text : "";
}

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
    DVT_TRY(keep_log(log));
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

    DVT_TRY(keep_log(NULL));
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
