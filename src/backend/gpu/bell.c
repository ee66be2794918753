/* Bells: words in pinned memory that a short kernel or its stream sets at the end. The host sees
 * one 1 to 2 us before a wait for the stream would return. */
#include "backend/gpu/vendor.h"
#include <stdatomic.h>

enum {
    LINE_WORDS = 16, /* a bell has a cache line to itself */
    POLLS = 1 << 16  /* tens of microseconds; longer work or a fault needs the real wait */
};

_Static_assert(DVT_BELLS == 64, "a bell is a bit of `taken`");

static struct belfry {
    _Atomic(uint32_t *) words;
    _Atomic uint64_t taken;
} belfries[DVT_MAX_DEVICES];

/* On other devices, as under WSL, the host faults on managed memory until the vendor's own wait. */
static bool pages_on_demand(int device)
{
    const gpu_attribute paging = GPU_ATTRIBUTE(CONCURRENT_MANAGED_ACCESS, ConcurrentManagedAccess);
    int answer = 0;

    GPU_CALL(asked, GPU_NO_DEVICE, gpuDeviceAttribute(&answer, paging, device));
    return asked.error == GPU_SUCCESS && answer;
}

static uint32_t *words_of(struct belfry *belfry, int device)
{
    uint32_t *words = atomic_load(&belfry->words);
    void *made = NULL;

    if (words || !pages_on_demand(device))
        return words;
    GPU_CALL(asked, device,
             gpuHostAlloc(&made, sizeof *words * DVT_BELLS * LINE_WORDS, GPU_HOST_SHARED));
    if (asked.error != GPU_SUCCESS)
        return NULL;
    if (atomic_compare_exchange_strong(&belfry->words, &words, made))
        return made;
    GPU_RELEASE(device, gpuHostFree(made));
    return words;
}

dvt_bell dvt_gpu_bell_take(int device)
{
    struct belfry *belfry = &belfries[device];
    uint32_t *words = words_of(belfry, device);
    uint64_t taken = atomic_load(&belfry->taken);

    while (words && taken != UINT64_MAX) {
        const unsigned number = (unsigned)__builtin_ctzll(~taken);

        if (atomic_compare_exchange_weak(&belfry->taken, &taken, taken | UINT64_C(1) << number)) {
            const dvt_bell bell = {words + (size_t)number * LINE_WORDS, number};

            atomic_store((_Atomic uint32_t *)bell.word, 0);
            return bell;
        }
    }
    return (dvt_bell){0};
}

void dvt_gpu_bell_return(dvt_bell bell, int device)
{
    if (bell.word)
        atomic_fetch_and(&belfries[device].taken, ~(UINT64_C(1) << bell.number));
}

static bool rings(dvt_bell bell)
{
    for (int poll = 0; poll < POLLS; poll++)
        if (atomic_load((_Atomic uint32_t *)bell.word))
            return true;
    return false;
}

/* A kernel that fails may leave its count unfinished, so that bell stays taken. */
davit_status dvt_gpu_bell_await(davit_status launched, dvt_bell bell, dvt_queue queue)
{
    if (launched != DAVIT_SUCCESS)
        GPU_RELEASE(queue.device, gpuStreamSynchronize(queue.native));
    else if (!bell.word || !rings(bell))
        GPU_TRY(queue.device, gpuStreamSynchronize(queue.native));
    dvt_gpu_bell_return(bell, queue.device);
    return launched;
}

void dvt_gpu_bells_close(void)
{
    for (int device = 0; device < dvt_gpu_device_count; device++) {
        uint32_t *words = atomic_exchange(&belfries[device].words, NULL);

        if (words)
            GPU_RELEASE(device, gpuHostFree(words));
        atomic_store(&belfries[device].taken, 0);
    }
}
