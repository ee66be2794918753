/* Modules as the host has them, but with checked indices, queued launches, and variables that the
 * host cannot touch. */
#include "backend/check/check.h"
#include "backend/check/points.h"
#include "backend/host/kernels.h"
#include "base/base.h"
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* A kernel or a variable that was asked for. */
typedef struct found {
    struct found *next;
    void *host;
    void *window; /* the variable's address on the device; NULL for a kernel */
    dvt_points points;
    char what[96]; /* the kernel, in reports */
} found;

typedef struct loaded {
    void *host;
    dvt_probed probed;
    found *list;
} loaded;

/* Only the parameters that are used are queued. */
typedef struct queued {
    dvt_points kernel;
    unsigned grid[3];
    size_t parameter_bytes;
    size_t address_count;
    dvt_address addresses[2 * DAVIT__MAX_PARAMETERS];
    _Alignas(max_align_t) char parameters[DAVIT__MAX_PARAMETER_BYTES];
} queued;

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;

static davit_status identify(char *text, size_t size, int device)
{
    (void)device;
    DVT_CHECK_ENTER("identify");
    return dvt_probe_identify(text, size);
}

static davit_status compile(void **image, size_t *bytes, char **log, const dvt_source *source,
                            int device)
{
    (void)device;
    *log = NULL;
    DVT_CHECK_ENTER("compile");
    return dvt_probe_compile(image, bytes, log, source);
}

static davit_status load(void **module, const void *image, size_t bytes, int device)
{
    DVT_CHECK_ENTER("load");
    loaded *made = dvt_check_services->heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    const davit_status status = dvt_host_module_ops.load(&made->host, image, bytes, device);

    if (status != DAVIT_SUCCESS) {
        dvt_check_services->heap_free(made);
        return status;
    }
    dvt_probe_attach(&made->probed, made->host);
    *module = made;
    return DAVIT_SUCCESS;
}

static void unload(void *module, int device)
{
    loaded *gone = module;

    for (found *item = gone->list, *next; item; item = next) {
        next = item->next;
        if (item->window)
            dvt_check_window_close(item->window);
        dvt_check_services->heap_free(item);
    }
    dvt_host_module_ops.unload(gone->host, device);
    dvt_check_services->heap_free(gone);
}

static void find_signature(dvt_points *points, const loaded *in, const char *name, int length,
                           int device)
{
    char symbol[512];
    void *address;
    size_t bytes;

    (void)snprintf(symbol, sizeof symbol, "%.*s_davit_signature", length, name);
    davit__quiet_begin();
    if (dvt_host_module_ops.find_symbol(&address, &bytes, in->host, symbol, device) ==
        DAVIT_SUCCESS) {
        points->signature = address;
        points->signature_count = bytes / sizeof *points->signature;
    }
    davit__quiet_end();
}

/* `bytes` is NULL for a kernel. The caller holds the lock. */
static davit_status add(found **item, loaded *in, void *host, const size_t *bytes, const char *name,
                        int device)
{
    const char *suffix = strstr(name, "_davit_");
    found *made = dvt_check_services->heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    const davit_status status =
        bytes ? dvt_check_window_open(&made->window, host, *bytes, name, device) : DAVIT_SUCCESS;

    if (status != DAVIT_SUCCESS) {
        dvt_check_services->heap_free(made);
        return status;
    }
    (void)snprintf(made->what, sizeof made->what, "kernel %.*s",
                   (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
    made->host = host;
    made->points = (dvt_points){.module = &in->probed, .kernel = host};
    if (suffix && !bytes)
        find_signature(&made->points, in, name, (int)(suffix - name), device);
    made->next = in->list;
    *item = in->list = made;
    return DAVIT_SUCCESS;
}

static davit_status remember(found **item, loaded *in, void *host, const size_t *bytes,
                             const char *name, int device)
{
    pthread_mutex_lock(&lists_lock);
    for (*item = in->list; *item && (*item)->host != host;)
        *item = (*item)->next;
    const davit_status status = *item ? DAVIT_SUCCESS : add(item, in, host, bytes, name, device);

    pthread_mutex_unlock(&lists_lock);
    return status;
}

static davit_status find_kernel(void **kernel, void *module, const char *name, int device)
{
    loaded *in = module;
    found *item;
    void *host;

    DVT_CHECK_ENTER("find");
    davit_status status = dvt_host_module_ops.find_kernel(&host, in->host, name, device);

    if (status == DAVIT_SUCCESS)
        status = remember(&item, in, host, NULL, name, device);
    if (status == DAVIT_SUCCESS)
        *kernel = item;
    return status;
}

static davit_status find_symbol(void **address, size_t *bytes, void *module, const char *name,
                                int device)
{
    loaded *in = module;
    found *item;
    void *host;
    size_t size;

    DVT_CHECK_ENTER("find");
    davit_status status = dvt_host_module_ops.find_symbol(&host, &size, in->host, name, device);

    if (status == DAVIT_SUCCESS)
        status = remember(&item, in, host, &size, name, device);
    if (status == DAVIT_SUCCESS) {
        *address = item->window;
        *bytes = size;
    }
    return status;
}

static void run(void *payload, int device)
{
    queued *work = payload;

    for (size_t k = 0; k < work->address_count; k++) {
        const dvt_address *at = &work->addresses[k];
        void *address;

        memcpy((void *)&address, work->parameters + at->offset, sizeof address);
        address = dvt_check_reach(address, at->low, at->high, device);
        memcpy(work->parameters + at->offset, (const void *)&address, sizeof address);
    }
    dvt_launch launch = {.parameters = work->parameters,
                         .parameter_bytes = work->parameter_bytes,
                         .addresses = work->addresses,
                         .address_count = work->address_count};

    memcpy(launch.grid, work->grid, sizeof launch.grid);
    dvt_points_run(&work->kernel, &launch);
}

static davit_status launch_kernel(void *kernel, const dvt_launch *launch, dvt_queue queue)
{
    const found *item = kernel;
    queued work = {.kernel = item->points,
                   .parameter_bytes = launch->parameter_bytes,
                   .address_count = launch->address_count};

    DVT_CHECK_ENTER("launch");
    memcpy(work.grid, launch->grid, sizeof work.grid);
    memcpy(work.addresses, launch->addresses, launch->address_count * sizeof *work.addresses);
    memcpy(work.parameters, launch->parameters, launch->parameter_bytes);
    return dvt_check_enqueue(queue, item->what, run, &work,
                             offsetof(queued, parameters) + launch->parameter_bytes);
}

const dvt_module_ops dvt_check_module_ops = {
    .on_cpu = true,
    .identify = identify,
    .compile = compile,
    .load = load,
    .unload = unload,
    .find_kernel = find_kernel,
    .find_symbol = find_symbol,
    .launch = launch_kernel,
};
