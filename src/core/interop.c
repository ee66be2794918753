/* The program's OpenACC and OpenMP runtimes. Davit links neither, and a first call starts one, so
 * they are looked for in davit_interop_init() alone.
 *
 * GCC has one table of mappings for both models. So OpenACC's calls find OpenMP's arrays too, which
 * matters before GCC 13, where omp_get_mapped_ptr is missing. */
#include "core/interop.h"
#include "core/core.h"
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* The standard does not number acc_device_t. What comes of using these is checked. */
enum { ACC_NONE, ACC_DEFAULT, ACC_HOST };

typedef struct openacc {
    bool found, offloads;
    int type;
    int (*get_device_type)(void);
    void (*set_device_type)(int type);
    int (*get_num_devices)(int type);
    void (*set_device_num)(int device, int type);
    void *(*malloc)(size_t bytes);
    void (*free)(void *device);
    int (*is_present)(const void *host, size_t bytes);
    void *(*deviceptr)(const void *host);
    /* These may be NULL. */
    void (*wait_all_async)(int queue);
    void *(*get_cuda_stream)(int queue);
    void *(*get_hip_stream)(int queue);
} openacc;

typedef struct openmp {
    bool found, offloads;
    int (*get_num_devices)(void);
    int (*get_initial_device)(void);
    int (*get_default_device)(void);
    void (*set_default_device)(int device);
    /* These may be NULL. */
    void *(*target_alloc)(size_t bytes, int device);
    void (*target_free)(void *memory, int device);
    void *(*get_mapped_ptr)(const void *host, int device);
} openmp;

_Atomic dvt_directives dvt_directives_state;

/* They are written under the lock, and only while the state is UNASKED. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static openacc acc;
static openmp omp;

static bool load(void *function, const char *name)
{
    const void *address = dlsym(RTLD_DEFAULT, name);

    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

#define LOAD(runtime, call) load((void *)&(runtime).call, #runtime "_" #call)

static void load_runtimes(void)
{
    acc = (openacc){0};
    acc.found = LOAD(acc, get_device_type) && LOAD(acc, set_device_type) &&
                LOAD(acc, get_num_devices) && LOAD(acc, set_device_num) && LOAD(acc, malloc) &&
                LOAD(acc, free) && LOAD(acc, is_present) && LOAD(acc, deviceptr);
    LOAD(acc, wait_all_async);
    LOAD(acc, get_cuda_stream);
    LOAD(acc, get_hip_stream);
    omp = (openmp){0};
    omp.found = LOAD(omp, get_num_devices) && LOAD(omp, get_initial_device) &&
                LOAD(omp, get_default_device) && LOAD(omp, set_default_device);
    LOAD(omp, target_alloc);
    LOAD(omp, target_free);
    LOAD(omp, get_mapped_ptr);
}

/* A library may have brought in a runtime that has no device, beside the one that matters. */
static davit_status find_offloading(void)
{
    if (acc.found) {
        const int type = acc.get_device_type();

        acc.type = type == ACC_NONE ? ACC_DEFAULT : type;
        acc.offloads = acc.type != ACC_HOST && acc.get_num_devices(acc.type) > 0;
    }
    omp.offloads = omp.found && omp.target_alloc && omp.target_free && omp.get_num_devices() > 0;
    if (acc.offloads || (omp.offloads && omp.get_mapped_ptr))
        return DAVIT_SUCCESS;
    if (omp.offloads)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                           "this OpenMP runtime lacks omp_get_mapped_ptr: use a later compiler, or "
                           "leave out this call and pass arrays inside use_device_addr");
    return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                       "%s, but Davit's back end is %s: %s, or set DAVIT_BACKEND=host",
                       acc.found || omp.found ? "the directives would run on the CPU"
                                              : "the program has no OpenACC or OpenMP runtime",
                       dvt_table->name,
                       acc.found || omp.found
                           ? "install the runtime's GPU plugin and let it see the device"
                           : "compile with offloading and link the runtime as a shared library");
}

static davit_status stay_on_cpu(void)
{
    const char unmapped = 0;

    if (omp.found)
        omp.set_default_device(omp.get_initial_device());
    if (!acc.found)
        return DAVIT_SUCCESS;
    if (acc.get_device_type() != ACC_HOST)
        acc.set_device_type(ACC_HOST);
    /* Everything is present on a device that shares the host's memory. */
    return acc.is_present(&unmapped, 1)
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_DEVICE, "OpenACC stays on a GPU, but Davit's back end is "
                                                 "host: set ACC_DEVICE_TYPE=host");
}

static davit_status check_count(const char *model, int count, int device)
{
    return device < count ? DAVIT_SUCCESS
                          : davit__fail(DAVIT_ERROR_DEVICE,
                                        "Davit is on device %d, but %s has only %d: let both see "
                                        "the same devices",
                                        device, model, count);
}

static davit_status choose(int device)
{
    if (acc.offloads)
        DVT_TRY(check_count("OpenACC", acc.get_num_devices(acc.type), device));
    if (omp.offloads)
        DVT_TRY(check_count("OpenMP", omp.get_num_devices(), device));
    if (acc.offloads)
        acc.set_device_num(device, acc.type);
    if (omp.offloads)
        omp.set_default_device(device);
    return DAVIT_SUCCESS;
}

davit_status dvt_directives_follow(int device)
{
    return dvt_directives_state == DVT_DIRECTIVES_ON_DEVICE ? choose(device) : DAVIT_SUCCESS;
}

static davit_status check_sample(const char *model, const void *sample, int device)
{
    dvt_place place;

    if (!sample)
        return davit__fail(DAVIT_ERROR_DEVICE, "%s cannot allocate on device %d", model, device);
    DVT_TRY(davit__locate(&place, sample, 1));
    if (!dvt_is_on_device(place.memory))
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "the memory of %s's device %d is not that of the %s back end: offload "
                           "to the same kind of GPU",
                           model, device, dvt_table->name);
    if (place.memory == DAVIT_MEMORY_DEVICE && place.device != device)
        return davit__fail(DAVIT_ERROR_DEVICE,
                           "%s's device %d is Davit's device %d: let both see the same devices in "
                           "the same order",
                           model, device, place.device);
    return DAVIT_SUCCESS;
}

/* Equal numbers need not be the same card, so each runtime shows a piece of its memory. */
static davit_status check_memory(int device)
{
    enum { SAMPLE_BYTES = 8 };
    davit_status status = DAVIT_SUCCESS;

    if (acc.offloads) {
        void *sample = acc.malloc(SAMPLE_BYTES);

        status = check_sample("OpenACC", sample, device);
        if (sample)
            acc.free(sample);
    }
    if (omp.offloads && status == DAVIT_SUCCESS) {
        void *sample = omp.target_alloc(SAMPLE_BYTES, device);

        status = check_sample("OpenMP", sample, device);
        if (sample)
            omp.target_free(sample, device);
    }
    return status;
}

static davit_status agree(bool first)
{
    const int device = davit__device_current();

    if (first)
        load_runtimes();
    if (dvt_table->synchronous)
        return stay_on_cpu();
    /* This comes first: GCC's runtime takes the thread's CUDA context, or else makes another. */
    DVT_TRY(davit_device_set(device));
    if (first)
        DVT_TRY(find_offloading());
    DVT_TRY(choose(device));
    return check_memory(device);
}

static void forget(void)
{
    dvt_directives_state = DVT_DIRECTIVES_UNASKED;
}

static davit_status init(void)
{
    static dvt_hook hook = {.release = forget};

    pthread_mutex_lock(&lock);
    const davit_status status = agree(dvt_directives_state == DVT_DIRECTIVES_UNASKED);
    if (status == DAVIT_SUCCESS) {
        davit__at_finalize(&hook);
        dvt_directives_state =
            dvt_table->synchronous ? DVT_DIRECTIVES_ON_CPU : DVT_DIRECTIVES_ON_DEVICE;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

davit_status davit_interop_init(void)
{
    return DVT_CALL(init(), "%s", "");
}

davit_status dvt_directives_need(void)
{
    return dvt_directives_state != DVT_DIRECTIVES_UNASKED
               ? DAVIT_SUCCESS
               : davit__fail(DAVIT_ERROR_STATE, "call davit_interop_init first");
}

char *dvt_directives_find(const char *host, size_t bytes)
{
    if (acc.offloads && acc.is_present(host, bytes))
        return acc.deviceptr(host);
    if (!omp.offloads || !omp.get_mapped_ptr)
        return NULL;

    /* OpenMP answers for single addresses. */
    const int device = omp.get_default_device();
    char *first = omp.get_mapped_ptr(host, device);

    if (!first || bytes == 1)
        return first;
    return omp.get_mapped_ptr(host + bytes - 1, device) == first + bytes - 1 ? first : NULL;
}

static void *native_of(int queue)
{
    void *native = acc.get_cuda_stream ? acc.get_cuda_stream(queue) : NULL;

    return native || !acc.get_hip_stream ? native : acc.get_hip_stream(queue);
}

static davit_status stream_of(davit_stream *stream, int queue)
{
    DVT_NEED(stream);
    DVT_TRY(dvt_directives_need());
    if (queue < 0)
        return davit__fail(DAVIT_ERROR_ARGUMENT,
                           "queue is %d: give the number of an async clause, from 0 up", queue);
    if (dvt_table->synchronous)
        return davit_stream_create(stream, NULL);
    if (!acc.offloads)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED, "no OpenACC runtime offloads, and OpenMP has "
                                                    "no queues: use davit_stream_create");

    void *native = native_of(queue);

    /* GCC has no stream for a queue until something is put on it, nor for a thread that is new. */
    if (!native && acc.wait_all_async) {
        acc.set_device_num(davit__device_current(), acc.type);
        acc.wait_all_async(queue);
        native = native_of(queue);
    }
    if (!native)
        return davit__fail(DAVIT_ERROR_UNSUPPORTED,
                           "this OpenACC runtime gives no stream for queue %d: use "
                           "davit_stream_create, and wait between its work and the queue's",
                           queue);
    return davit_stream_adopt(stream, native);
}

davit_status davit_interop_stream(davit_stream *stream, int queue)
{
    return DVT_CALL(stream_of(stream, queue), "queue=%d", queue);
}
