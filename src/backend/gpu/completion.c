/* Completion flags: words in pinned memory that a short kernel or its stream sets at the end. The
 * host sees one 1 to 2 us before a wait for the stream would return. */
#include "backend/gpu/vendor.h"
#include <stdatomic.h>

enum {
    LINE_WORDS = 16, /* a flag has a cache line to itself */
    POLLS = 1 << 16  /* tens of microseconds; longer work or a fault needs the real wait */
};

_Static_assert(DVT_COMPLETIONS == 64, "a flag is a bit of `taken`");

static struct flag_pool {
    _Atomic(uint32_t *) words;
    _Atomic uint64_t taken;
} pools[DVT_MAX_DEVICES];

/* On other devices, as under WSL, the host faults on managed memory until the vendor's own wait. */
static bool pages_on_demand(int device)
{
    const gpu_attribute paging = GPU_ATTRIBUTE(CONCURRENT_MANAGED_ACCESS, ConcurrentManagedAccess);
    int answer = 0;

    GPU_CALL(asked, GPU_NO_DEVICE, gpuDeviceAttribute(&answer, paging, device));
    return asked.error == GPU_SUCCESS && answer;
}

static uint32_t *words_of(struct flag_pool *flag_pool, int device)
{
    uint32_t *words = atomic_load(&flag_pool->words);
    void *made = NULL;

    if (words || !pages_on_demand(device))
        return words;
    GPU_CALL(asked, device,
             gpuHostAlloc(&made, sizeof *words * DVT_COMPLETIONS * LINE_WORDS, GPU_HOST_SHARED));
    if (asked.error != GPU_SUCCESS)
        return NULL;
    if (atomic_compare_exchange_strong(&flag_pool->words, &words, made))
        return made;
    GPU_RELEASE(device, gpuHostFree(made));
    return words;
}

dvt_completion dvt_gpu_completion_take(int device)
{
    struct flag_pool *flag_pool = &pools[device];
    uint32_t *words = words_of(flag_pool, device);
    uint64_t taken = atomic_load(&flag_pool->taken);

    while (words && taken != UINT64_MAX) {
        const unsigned number = (unsigned)__builtin_ctzll(~taken);

        if (atomic_compare_exchange_weak(&flag_pool->taken, &taken,
                                         taken | UINT64_C(1) << number)) {
            const dvt_completion flag = {words + (size_t)number * LINE_WORDS, number};

            atomic_store((_Atomic uint32_t *)flag.word, 0);
            return flag;
        }
    }
    return (dvt_completion){0};
}

void dvt_gpu_completion_return(dvt_completion flag, int device)
{
    if (flag.word)
        atomic_fetch_and(&pools[device].taken, ~(UINT64_C(1) << flag.number));
}

static bool rises(dvt_completion flag)
{
    for (int poll = 0; poll < POLLS; poll++)
        if (atomic_load((_Atomic uint32_t *)flag.word))
            return true;
    return false;
}

/* A kernel that fails may leave its count unfinished, so that flag stays taken. */
davit_status dvt_gpu_completion_await(davit_status launched, dvt_completion flag, dvt_queue queue)
{
    if (launched != DAVIT_SUCCESS)
        GPU_RELEASE(queue.device, gpuStreamSynchronize(queue.native));
    else if (!flag.word || !rises(flag))
        GPU_TRY(queue.device, gpuStreamSynchronize(queue.native));
    dvt_gpu_completion_return(flag, queue.device);
    return launched;
}

void dvt_gpu_completions_close(void)
{
    for (int device = 0; device < dvt_gpu_device_count; device++) {
        uint32_t *words = atomic_exchange(&pools[device].words, NULL);

        if (words)
            GPU_RELEASE(device, gpuHostFree(words));
        atomic_store(&pools[device].taken, 0);
    }
}
