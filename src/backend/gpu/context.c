/* Which device a call of the vendor's runs on, and what becomes of its error. */
#include "backend/gpu/vendor.h"
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { SCHEDULE_AUTO, SCHEDULE_SPIN, SCHEDULE_YIELD, SCHEDULE_SLEEP };

/* A context costs time and hundreds of MiB, so a device gets one only when work names it. */
static struct slot {
    atomic_bool ready;
    gpu_context context;
    int schedule; /* what was last asked of the vendor; it outlives the library's run */
} slots[DVT_MAX_DEVICES];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int schedule;
static atomic_bool relaxing;

void dvt_gpu_contexts_open(void)
{
    schedule = (int)dvt_gpu_core->setting(DVT_SETTING_SCHEDULE);
    /* The program may have reset a device since the previous run. */
    for (int device = 0; device < DVT_MAX_DEVICES; device++)
        atomic_store(&slots[device].ready, false);
}

bool dvt_gpu_sleeps(void)
{
    return schedule == SCHEDULE_SLEEP;
}

void dvt_gpu_relax(void)
{
    atomic_store_explicit(&relaxing, true, memory_order_relaxed);
}

static void make_current(dvt_gpu_call *call)
{
    const gpu_context context = slots[call->device].context;

    call->error = gpu_context_get(&call->previous);
    if (call->error != GPU_SUCCESS || call->previous == context)
        return;
    call->error = gpu_context_set(context);
    /* A thread without a context is on device 0 already, and keeps this one for its next calls. */
    call->restore =
        call->error == GPU_SUCCESS && (call->previous != GPU_NO_CONTEXT || call->device != 0);
}

/* "auto" leaves alone the flags that the program has set. */
static gpu_error apply_schedule(int device)
{
    static const unsigned flags[] = {GPU_SCHEDULES};
    dvt_gpu_call call = {.device = device};

    if (schedule == SCHEDULE_AUTO && slots[device].schedule == SCHEDULE_AUTO)
        return GPU_SUCCESS;
    make_current(&call);
    if (call.error == GPU_SUCCESS)
        call.error = gpuDeviceSchedule(device, flags[schedule]);
    dvt_gpu_call_end(&call);
    if (call.error == GPU_SUCCESS)
        slots[device].schedule = schedule;
    return call.error;
}

static void attach(dvt_gpu_call *call)
{
    struct slot *slot = &slots[call->device];

    pthread_mutex_lock(&lock);
    if (!atomic_load(&slot->ready)) {
        const char *step = GPU_CONTEXT_CALL;

        call->error = gpu_context_create(&slot->context, call->device);
        if (call->error == GPU_SUCCESS) {
            step = GPU_EXPANDED(gpuDeviceSchedule(device, flags));
            call->error = apply_schedule(call->device);
        }
        if (call->error == GPU_SUCCESS)
            atomic_store(&slot->ready, true);
        else
            call->text = step;
    }
    pthread_mutex_unlock(&lock);
}

bool dvt_gpu_call_begin(dvt_gpu_call *call)
{
    if (call->device == GPU_NO_DEVICE)
        return true;
    if (!atomic_load_explicit(&slots[call->device].ready, memory_order_acquire))
        attach(call);
    if (call->error == GPU_SUCCESS)
        make_current(call);
    if (call->error == GPU_SUCCESS && atomic_load_explicit(&relaxing, memory_order_relaxed)) {
        call->mode = GPU_CAPTURE_RELAXED;
        call->relaxed = gpu_capture_mode_swap(&call->mode) == GPU_SUCCESS;
    }
    return call->error == GPU_SUCCESS;
}

void dvt_gpu_call_end(const dvt_gpu_call *call)
{
    if (call->relaxed)
        (void)gpu_capture_mode_swap(&(gpu_capture_mode){call->mode});
    if (call->error != GPU_SUCCESS)
        gpu_error_forget(call->error);
    if (call->restore)
        (void)gpu_context_set(call->previous);
}

davit_status dvt_gpu_context(gpu_context *context, int device)
{
    dvt_gpu_call call = {.text = GPU_CONTEXT_CALL, .device = device};

    attach(&call);
    dvt_gpu_call_end(&call);
    if (call.error != GPU_SUCCESS)
        return dvt_gpu_call_fail(&call, DAVIT_ERROR_RUNTIME, NULL);
    *context = slots[device].context;
    return DAVIT_SUCCESS;
}

davit_status dvt_gpu_select(int device)
{
    dvt_gpu_call call = {.text = GPU_CONTEXT_CALL, .device = device};

    if (dvt_gpu_call_begin(&call))
        return DAVIT_SUCCESS;
    dvt_gpu_call_end(&call);
    return dvt_gpu_call_fail(&call, DAVIT_ERROR_RUNTIME, NULL);
}

/* Both vendors use these numbers, though HIP has no names for some: a memory fault, a timeout, an
 * assertion, and the faults from a bad stack to a failed launch. */
static bool is_sticky(gpu_error error)
{
    const int code = (int)error;

    return code == 700 || code == 702 || code == 710 || (code >= 714 && code <= 719);
}

static davit_status status_of(gpu_error error, davit_status otherwise)
{
    if (otherwise == DAVIT_ERROR_BACKEND)
        return otherwise;
    if (error == GPU_ERROR_OUT_OF_MEMORY)
        return DAVIT_ERROR_OUT_OF_MEMORY;
    if (error == GPU_ERROR_NOT_SUPPORTED || error == GPU_ERROR_PEER_UNSUPPORTED)
        return DAVIT_ERROR_UNSUPPORTED;
    return is_sticky(error) ? DAVIT_ERROR_RUNTIME : otherwise;
}

davit_status dvt_gpu_call_fail(const dvt_gpu_call *call, davit_status status, const char *what)
{
    const bool lasts = is_sticky(call->error);
    const int name_length = (int)strcspn(call->text, "(_"); /* no arguments, and no "_v2" */
    char where[32] = "";

    if (call->device != GPU_NO_DEVICE)
        (void)snprintf(where, sizeof where, " on device %d", call->device);
    if (lasts)
        what = NULL;
    return dvt_gpu_core->fail(
        status_of(call->error, status), "%s%s%.*s%s gave %s (%d): %s%s", what ? what : "",
        what ? ": " : "", name_length, call->text, where, gpu_error_name(call->error),
        (int)call->error, gpu_error_text(call->error),
        lasts ? "; this error is sticky: it comes from earlier work on the device, and lasts until "
                "the process ends"
              : "");
}
