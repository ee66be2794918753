/* Choosing the back end, and loading its plugin. */
#include "core/runtime.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef DAVIT_HAVE_CUDA
#define DAVIT_HAVE_CUDA 0
#endif
#ifndef DAVIT_HAVE_HIP
#define DAVIT_HAVE_HIP 0
#endif

const dvt_backend *dvt_table;
int dvt_device_count;

/* In the order of the words of DAVIT_BACKEND. */
enum { CHOOSE_AUTO, CHOOSE_GPU, CHOOSE_CUDA, CHOOSE_HIP, CHOOSE_HOST, CHOOSE_CHECK };

typedef struct vendor {
    const char *name;
    bool built;
    const char *nodes;     /* a pattern */
    const char *hiders[4]; /* the third counts only where the second is not set */
} vendor;

static const vendor vendors[] = {
    {"cuda", DAVIT_HAVE_CUDA, "/dev/{nvidia[0-9]*,dxg}", {"CUDA_VISIBLE_DEVICES"}},
    {"hip",
     DAVIT_HAVE_HIP,
     "/dev/kfd",
     {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"}},
};

enum { VENDORS = sizeof vendors / sizeof *vendors, REASON_BYTES = 160 };

static char fallback[VENDORS * (REASON_BYTES + 16)];

const char *davit__backend_fallback(void)
{
    return *fallback ? fallback : NULL;
}

const dvt_backend *davit__backend(void)
{
    return dvt_table;
}

static davit_status open_table(const dvt_backend *table)
{
    static const dvt_services services = {davit__fail, davit__heap_alloc, davit__heap_free,
                                          davit__setting};
    int count = 0;

    DVT_TRY(table->open(&count, &services));
    dvt_table = table;
    dvt_device_count = count < DVT_MAX_DEVICES ? count : DVT_MAX_DEVICES;
    return DAVIT_SUCCESS;
}

static bool look_in(char path[PATH_MAX], const char *directory, size_t length, const char *below,
                    const vendor *gpu)
{
    const int written =
        snprintf(path, PATH_MAX, "%.*s%s/davit-%s.so", (int)length, directory, below, gpu->name);

    return length > 0 && written < PATH_MAX && access(path, F_OK) == 0;
}

static bool find_plugin(char path[PATH_MAX], const vendor *gpu)
{
    Dl_info library;

    for (const char *entry = davit__setting_text(DVT_SETTING_PLUGIN_PATH); *entry;) {
        const size_t length = strcspn(entry, ":");
        if (look_in(path, entry, length, "", gpu))
            return true;
        entry += length + (entry[length] == ':');
    }
    if (dladdr(vendors, &library) && library.dli_fname && strchr(library.dli_fname, '/')) {
        const size_t length = (size_t)(strrchr(library.dli_fname, '/') - library.dli_fname);
        if (look_in(path, library.dli_fname, length, "/davit", gpu) ||
            look_in(path, library.dli_fname, length, "", gpu))
            return true;
    }
    return look_in(path, DAVIT_PLUGIN_DIR, strlen(DAVIT_PLUGIN_DIR), "", gpu);
}

static bool hides_all(const char *list)
{
    /* Slurm writes "NoDevFiles" for a job that asked for no GPU. */
    return list && (list[0] == '\0' || list[0] == '-' || strcmp(list, "NoDevFiles") == 0);
}

/* Returns an open device node, or -1 and the reason why this vendor has no GPU here. */
static int open_node(char reason[REASON_BYTES], const vendor *gpu)
{
    glob_t nodes;
    int node = -1;

    for (int k = 0; gpu->hiders[k]; k++) {
        const char *list = getenv(gpu->hiders[k]);
        if (hides_all(list)) {
            snprintf(reason, REASON_BYTES, "%s hides every device", gpu->hiders[k]);
            return -1;
        }
        if (k == 1 && list)
            break;
    }
    if (glob(gpu->nodes, GLOB_BRACE, NULL, &nodes) == 0)
        for (size_t k = 0; k < nodes.gl_pathc && node < 0; k++)
            node = open(nodes.gl_pathv[k], O_RDWR | O_CLOEXEC);
    globfree(&nodes);
    if (node < 0)
        snprintf(reason, REASON_BYTES, "no device node %s opens", gpu->nodes);
    return node;
}

/* A plugin may fail to load only because a machine without a GPU has no driver library. */
static davit_status explain_load_failure(const vendor *gpu, const char *message)
{
    char reason[REASON_BYTES];
    const int node = open_node(reason, gpu);

    if (node < 0)
        return davit__fail(DAVIT_ERROR_BACKEND, "%s has no device: %s (%s)", gpu->name, reason,
                           message);
    close(node);
    return davit__fail(DAVIT_ERROR_BACKEND, "the %s plugin does not load: %s", gpu->name, message);
}

static davit_status open_plugin(const vendor *gpu)
{
    char path[PATH_MAX];

    if (!find_plugin(path, gpu))
        return gpu->built ? davit__fail(DAVIT_ERROR_BACKEND,
                                        "davit-%s.so is not in DAVIT_PLUGIN_PATH, beside the "
                                        "library or in %s",
                                        gpu->name, DAVIT_PLUGIN_DIR)
                          : davit__fail(DAVIT_ERROR_BACKEND,
                                        "the %s plugin was not built; configure with --with-%s",
                                        gpu->name, gpu->name);

    /* Never unloaded: the vendors' runtimes leave threads and exit handlers behind. */
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!plugin)
        return explain_load_failure(gpu, dlerror());
    const dvt_backend *table = dlsym(plugin, DVT_PLUGIN_SYMBOL);
    dlclose(plugin);
    if (!table || table->abi != DVT_BACKEND_ABI || strcmp(table->version, davit_version()) != 0)
        return davit__fail(DAVIT_ERROR_BACKEND, "%s is not a plugin of Davit %s", path,
                           davit_version());
    return open_table(table);
}

static davit_status open_any_gpu(bool required)
{
    char reasons[VENDORS][REASON_BYTES];
    char path[PATH_MAX];

    for (int k = 0; k < VENDORS; k++) {
        if (!vendors[k].built && !find_plugin(path, &vendors[k])) {
            snprintf(reasons[k], REASON_BYTES, "the plugin was not built");
            continue;
        }
        /* Held open meanwhile: the driver may shut a card down when its last user leaves. */
        const int node = open_node(reasons[k], &vendors[k]);
        if (node >= 0) {
            const davit_status status = open_plugin(&vendors[k]);
            close(node);
            return status;
        }
    }
    snprintf(fallback, sizeof fallback, "%s: %s; %s: %s", vendors[0].name, reasons[0],
             vendors[1].name, reasons[1]);
    if (required)
        return davit__fail(DAVIT_ERROR_BACKEND, "DAVIT_BACKEND is gpu, but there is none (%s)",
                           fallback);
    return open_table(&dvt_host_backend);
}

davit_status dvt_backend_open(void)
{
    const int64_t choice = davit__setting(DVT_SETTING_BACKEND);

    fallback[0] = '\0';
    switch (choice) {
    case CHOOSE_HOST:
        return open_table(&dvt_host_backend);
    case CHOOSE_CHECK:
        return open_table(&dvt_check_backend);
    case CHOOSE_CUDA:
    case CHOOSE_HIP:
        return open_plugin(&vendors[choice - CHOOSE_CUDA]);
    default:
        return open_any_gpu(choice == CHOOSE_GPU);
    }
}
