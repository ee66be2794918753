/* The host back end: one device, the CPU, whose work is done by the time it is queued. */
#include "backend/module.h"
#include "backend/move.h"
#include "base/base.h"
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* Devices. */

/* The rest of the first line of a file that starts with `key`, after its colon. */
static bool read_field(char *value, size_t size, const char *path, const char *key)
{
    FILE *file = fopen(path, "re");
    char line[256];
    bool found = false;

    while (file && !found && fgets(line, sizeof line, file)) {
        const char *colon = strchr(line, ':');
        found = colon && strncmp(line, key, strlen(key)) == 0;
        if (found) {
            const char *text = colon + 1 + strspn(colon + 1, " \t");
            snprintf(value, size, "%.*s", (int)strcspn(text, "\n"), text);
        }
    }
    if (file)
        fclose(file);
    return found;
}

static size_t pages_in_bytes(int which)
{
    return (size_t)sysconf(which) * (size_t)sysconf(_SC_PAGESIZE);
}

static davit_status query_memory(size_t *free_bytes, size_t *total_bytes, int device)
{
    char kibibytes[32];

    (void)device;
    *total_bytes = pages_in_bytes(_SC_PHYS_PAGES);
    *free_bytes = read_field(kibibytes, sizeof kibibytes, "/proc/meminfo", "MemAvailable")
                      ? (size_t)strtoull(kibibytes, NULL, 10) * 1024
                      : pages_in_bytes(_SC_AVPHYS_PAGES);
    return DAVIT_SUCCESS;
}

static davit_status query_device(davit_device_info *info, int device)
{
    struct utsname system;
    cpu_set_t cores;

    (void)device;
    if (!read_field(info->name, sizeof info->name, "/proc/cpuinfo", "model name"))
        snprintf(info->name, sizeof info->name, "CPU");
    if (uname(&system) == 0)
        snprintf(info->architecture, sizeof info->architecture, "%.63s", system.machine);
    info->memory_bytes = (int64_t)pages_in_bytes(_SC_PHYS_PAGES);
    info->processors = sched_getaffinity(0, sizeof cores, &cores) == 0
                           ? CPU_COUNT(&cores)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    info->warp_size = 1;

    /* The limits of a GPU, so that an explicit grid means the same here. */
    info->max_block_threads = info->max_block[0] = info->max_block[1] = 1024;
    info->max_block[2] = 64;
    info->max_grid[0] = INT32_MAX;
    info->max_grid[1] = info->max_grid[2] = UINT16_MAX;
    return DAVIT_SUCCESS;
}

static davit_status device_is_ready(int device)
{
    (void)device;
    return DAVIT_SUCCESS;
}

/* With one device, the core never asks about peers. */
static const dvt_device_ops device_ops = {.query = query_device,
                                          .query_memory = query_memory,
                                          .select = device_is_ready,
                                          .sync = device_is_ready};

/* Memory. It also serves DAVIT_MEMORY_HOST under the other back ends. */

/* It lies just before its slab. A slab is mapped, so that no heap reuses its addresses. */
typedef struct mapping {
    void *start;
    size_t length;
} mapping;

static davit_status alloc_slab(void **slab, size_t bytes, davit_memory memory, int device)
{
    (void)memory;
    (void)device;
    /* Overcommitting would turn a request that cannot be met into a kill, later. */
    const size_t length = bytes + HUGE_PAGE;
    char *start =
        bytes > pages_in_bytes(_SC_PHYS_PAGES)
            ? MAP_FAILED
            : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (start == MAP_FAILED)
        return davit__fail(DAVIT_ERROR_OUT_OF_MEMORY, "the host cannot provide %zu bytes", bytes);
    *slab = start + (HUGE_PAGE - (uintptr_t)start % HUGE_PAGE);
    ((mapping *)*slab)[-1] = (mapping){start, length};
    madvise(*slab, bytes, MADV_HUGEPAGE); /* only a hint */
    return DAVIT_SUCCESS;
}

static void free_slab(void *slab, davit_memory memory, int device)
{
    (void)memory;
    (void)device;
    munmap(((mapping *)slab)[-1].start, ((mapping *)slab)[-1].length);
}

static davit_status locate(dvt_place *place, const void *address)
{
    (void)address;
    *place = (dvt_place){DAVIT_MEMORY_HOST, -1, NULL, 0};
    return DAVIT_SUCCESS;
}

static davit_status pin(void *base, size_t bytes, int device)
{
    (void)base;
    (void)bytes;
    return device_is_ready(device);
}

static void unpin(void *base, int device)
{
    (void)base;
    (void)device;
}

static davit_status prefetch(const void *address, size_t bytes, bool to_host, dvt_queue queue)
{
    (void)address;
    (void)bytes;
    (void)to_host;
    return device_is_ready(queue.device);
}

static davit_status copy(void *dst, const void *src, size_t bytes, dvt_queue queue)
{
    (void)queue;
    memcpy(dst, src, bytes);
    return DAVIT_SUCCESS;
}

static const dvt_memory_ops memory_ops = {.alloc = alloc_slab,
                                          .free = free_slab,
                                          .locate = locate,
                                          .pin = pin,
                                          .unpin = unpin,
                                          .prefetch = prefetch,
                                          .copy = copy};

/* Streams, which never hold any work. */

static davit_status create_stream(void **native, int priority, bool blocking, int device)
{
    (void)priority;
    (void)blocking;
    *native = NULL;
    return device_is_ready(device);
}

static void destroy_stream(dvt_queue queue)
{
    (void)queue;
}

static davit_status sync_stream(dvt_queue queue)
{
    return device_is_ready(queue.device);
}

static davit_status query_stream(bool *done, dvt_queue queue)
{
    *done = true;
    return sync_stream(queue);
}

static davit_status wait_stream(dvt_queue queue, void *event)
{
    (void)event;
    return sync_stream(queue);
}

static davit_status call(dvt_queue queue, davit_callback callback, void *data)
{
    callback(data);
    return sync_stream(queue);
}

static const dvt_stream_ops stream_ops = {
    .create = create_stream,
    .destroy = destroy_stream,
    .sync = sync_stream,
    .query = query_stream,
    .wait = wait_stream,
    .call = call,
};

/* Events, which are the time of their record in nanoseconds. */

typedef _Atomic int64_t stamp;

static davit_status create_event(void **event, bool timing, int device)
{
    stamp *made = davit__heap_alloc(1, sizeof *made);

    (void)timing;
    (void)device;
    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    *event = (void *)made;
    return DAVIT_SUCCESS;
}

static void destroy_event(void *event, int device)
{
    (void)device;
    davit__heap_free(event);
}

static davit_status record_event(void *event, dvt_queue queue)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    *(stamp *)event = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    return sync_stream(queue);
}

static davit_status sync_event(void *event, int device)
{
    (void)event;
    return device_is_ready(device);
}

static davit_status query_event(bool *done, void *event, int device)
{
    *done = true;
    return sync_event(event, device);
}

static davit_status elapsed(double *seconds, void *start, void *stop, int device)
{
    *seconds = 1e-9 * (double)(*(stamp *)stop - *(stamp *)start);
    return device_is_ready(device);
}

static const dvt_event_ops event_ops = {create_event, destroy_event, record_event,
                                        sync_event,   query_event,   elapsed};

static davit_status open_host(int *device_count, const dvt_services *services)
{
    (void)services; /* it is built in, and calls the core directly */
    *device_count = 1;
    return DAVIT_SUCCESS;
}

static void close_host(void)
{
}

const dvt_backend dvt_host_backend = {.abi = DVT_BACKEND_ABI,
                                      .version = DAVIT_VERSION_STRING,
                                      .name = "host",
                                      .synchronous = true,
                                      .open = open_host,
                                      .close = close_host,
                                      .device = &device_ops,
                                      .memory = &memory_ops,
                                      .stream = &stream_ops,
                                      .event = &event_ops,
                                      .move = &dvt_host_move_ops,
                                      .module = &dvt_host_module_ops};
