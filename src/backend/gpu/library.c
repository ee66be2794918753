/* The library's own kernels, from the code object that the build embeds. */
#include "backend/gpu/vendor.h"
#include <pthread.h>
#include <stdatomic.h>

extern const unsigned char dvt_kernel_image[];
extern const size_t dvt_kernel_image_size;

#define SLOT_BITS 9
#define SLOTS (1U << SLOT_BITS)

/* A hash table by the address of the name. Slots are only ever filled, so reading takes no lock. */
typedef struct library {
    void *module;
    unsigned filled;
    struct slot {
        _Atomic(const char *) name;
        void *kernel;
    } slots[SLOTS];
} library;

static _Atomic(library *) libraries[DVT_MAX_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Finds the name's slot, or else the empty one where it belongs. */
static bool find_slot(struct slot **slot, library *in, const char *name)
{
    uint64_t at = (uintptr_t)name * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);

    for (;; at = (at + 1) % SLOTS) {
        const char *held = atomic_load_explicit(&in->slots[at].name, memory_order_acquire);

        if (!held || held == name) {
            *slot = &in->slots[at];
            return held != NULL;
        }
    }
}

static davit_status load_library(int device)
{
    library *made = dvt_gpu_core->heap_alloc(1, sizeof *made);

    if (!made)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    const davit_status status = dvt_gpu_load(
        &made->module, dvt_kernel_image, dvt_kernel_image_size,
        "Davit's own kernels do not load (configure's " GPU_ARCH_OPTION " must cover the device)",
        device);

    if (status != DAVIT_SUCCESS) {
        dvt_gpu_core->heap_free(made);
        return status;
    }
    atomic_store(&libraries[device], made);
    return DAVIT_SUCCESS;
}

static davit_status look_up(void **kernel, library *in, const char *name, int device)
{
    const davit_status status = dvt_gpu_module_ops.find_kernel(kernel, in->module, name, device);
    struct slot *slot;

    if (status == DAVIT_SUCCESS && in->filled < SLOTS * 3 / 4 && !find_slot(&slot, in, name)) {
        slot->kernel = *kernel;
        atomic_store_explicit(&slot->name, name, memory_order_release);
        in->filled++;
    }
    return status;
}

davit_status dvt_gpu_kernel(void **kernel, const char *name, int device)
{
    library *in = atomic_load_explicit(&libraries[device], memory_order_acquire);
    davit_status status = DAVIT_SUCCESS;
    struct slot *slot;

    if (in && find_slot(&slot, in, name)) {
        *kernel = slot->kernel;
        return DAVIT_SUCCESS;
    }
    pthread_mutex_lock(&lock);
    if (!atomic_load(&libraries[device]))
        status = load_library(device);
    if (status == DAVIT_SUCCESS)
        status = look_up(kernel, atomic_load(&libraries[device]), name, device);
    pthread_mutex_unlock(&lock);
    return status;
}

void dvt_gpu_library_close(void)
{
    for (int device = 0; device < dvt_gpu_device_count; device++) {
        library *in = atomic_exchange(&libraries[device], NULL);

        if (in) {
            dvt_gpu_module_ops.unload(in->module, device);
            dvt_gpu_core->heap_free(in);
        }
    }
}
