#include "tests/interop/imitation.h"
#include <stdio.h>
#include <stdlib.h>

enum { MOST_MAPPINGS = 16, QUEUE = 3 };

imitation imitated;

static struct mapping {
    uintptr_t host;
    char *device;
    size_t bytes;
} table[MOST_MAPPINGS];

static void must(davit_status status)
{
    if (status == DAVIT_SUCCESS)
        return;
    (void)fprintf(stderr, "the imitation: %s\n", davit_last_error());
    abort();
}

void imitate(int acc_devices, int omp_devices)
{
    imitated = (imitation){.acc_devices = acc_devices,
                           .omp_devices = omp_devices,
                           .memory_device = -1,
                           .gives_streams = true,
                           .acc_type = acc_devices ? IMITATED_GPU : IMITATED_HOST};
}

static struct mapping *around(const void *host, size_t bytes)
{
    for (struct mapping *m = table; m < table + MOST_MAPPINGS; m++)
        if (m->host <= (uintptr_t)host && (uintptr_t)host + bytes <= m->host + m->bytes)
            return m;
    return NULL;
}

static void *device_of(const void *host)
{
    const struct mapping *m = around(host, 1);

    imitated.calls++;
    return m ? m->device + ((uintptr_t)host - m->host) : NULL;
}

void *imitation_map(const void *host, size_t bytes)
{
    struct mapping *m = table;
    char *device;

    while (m->host)
        if (++m == table + MOST_MAPPINGS)
            abort();
    /* With a gap, since OpenMP cannot tell copies that touch from one mapping. */
    must(DAVIT_ALLOC(&device, bytes + 1, DAVIT_MEMORY_DEVICE, NULL));
    must(davit_memcpy(device, host, bytes, NULL));
    *m = (struct mapping){(uintptr_t)host, device, bytes};
    return device;
}

void imitation_unmap(void *host)
{
    const struct mapping gone = *around(host, 1);

    *around(host, 1) = (struct mapping){0};
    must(davit_memcpy(host, gone.device, gone.bytes, NULL));
    must(davit_free(gone.device, NULL));
}

static void *sample(size_t bytes, int device)
{
    int current;
    void *memory;

    if (imitated.memory_device >= 0)
        device = imitated.memory_device;
    must(davit_device_get(&current));
    must(davit_device_set(device));
    must(davit_alloc(&memory, bytes,
                     imitated.memory_device == -2 ? DAVIT_MEMORY_HOST : DAVIT_MEMORY_DEVICE, NULL));
    must(davit_device_set(current));
    return memory;
}

/* Davit finds these by their names. */
#define EXPORT(declaration)                             \
    __attribute__((visibility("default"))) declaration; \
    declaration

EXPORT(int acc_get_device_type(void))
{
    imitated.calls++;
    return imitated.acc_type;
}

EXPORT(void acc_set_device_type(int type))
{
    imitated.acc_type = type;
}

EXPORT(int acc_get_num_devices(int type))
{
    return type == IMITATED_HOST ? 1 : imitated.acc_devices;
}

EXPORT(void acc_set_device_num(int device, int type))
{
    if (device >= acc_get_num_devices(type))
        abort();
    imitated.acc_device = device;
}

EXPORT(void *acc_malloc(size_t bytes))
{
    return sample(bytes, imitated.acc_device);
}

EXPORT(void acc_free(void *memory))
{
    must(davit_free(memory, NULL));
}

EXPORT(int acc_is_present(const void *host, size_t bytes))
{
    imitated.calls++;
    return imitated.acc_type == IMITATED_HOST || around(host, bytes);
}

EXPORT(void *acc_deviceptr(void *host))
{
    return imitated.acc_type == IMITATED_HOST ? host : device_of(host);
}

EXPORT(void acc_wait_all_async(int queue))
{
    if (queue == QUEUE && !imitated.queue && imitated.gives_streams)
        must(davit_stream_create(&imitated.queue, NULL));
}

EXPORT(void *acc_get_cuda_stream(int queue))
{
    void *native = NULL;

    if (queue == QUEUE && imitated.queue)
        must(davit_stream_native(&native, imitated.queue));
    return native;
}

EXPORT(int omp_get_num_devices(void))
{
    imitated.calls++;
    return imitated.omp_devices;
}

EXPORT(int omp_get_initial_device(void))
{
    return imitated.omp_devices;
}

EXPORT(int omp_get_default_device(void))
{
    return imitated.omp_device;
}

EXPORT(void omp_set_default_device(int device))
{
    imitated.omp_device = device;
}

EXPORT(void *omp_target_alloc(size_t bytes, int device))
{
    return sample(bytes, device);
}

EXPORT(void omp_target_free(void *memory, int device))
{
    (void)device;
    acc_free(memory);
}

EXPORT(void *omp_get_mapped_ptr(void *host, int device))
{
    return device == imitated.omp_devices ? host : device_of(host);
}
