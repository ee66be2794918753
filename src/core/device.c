/* Devices, and which one each thread is on. */
#include "core/graph/record.h"
#include "core/interop.h"
#include "core/runtime.h"
#include "core/trace.h"

enum { UNCHOSEN = -1 };

static atomic_int default_device;
static atomic_uint_fast64_t used; /* a bit a device: waiting for an unused one would start it */

/* A thread's choice holds for one run of the library. */
static unsigned run;
static _Thread_local struct {
    unsigned run;
    int device;
    unsigned started; /* the run that this thread started */
} choice;

void dvt_devices_reset(void)
{
    run++;
    choice.started = run;
    default_device = UNCHOSEN;
    used = 0;
}

davit_status dvt_device_check(int device)
{
    if (device < 0 || device >= dvt_device_count)
        return davit__fail(DAVIT_ERROR_DEVICE, "there is no device %d: the %s back end has %d",
                           device, dvt_table->name, dvt_device_count);
    return DAVIT_SUCCESS;
}

void dvt_device_use(int device)
{
    if (!(atomic_load_explicit(&used, memory_order_relaxed) >> device & 1))
        used |= UINT64_C(1) << device;
}

static int current_device(void)
{
    const int device = choice.run == run ? choice.device : default_device;

    return device == UNCHOSEN ? 0 : device;
}

int davit__device_current(void)
{
    const int device = current_device();

    /* A worker's choice must not move the main thread away from the arrays that it has made. */
    if (choice.run != run && choice.started == run) {
        choice.run = run;
        choice.device = device;
    }
    return device;
}

static davit_status set_device(int device)
{
    DVT_TRY(dvt_device_check(device));
    DVT_TRY(dvt_table->device->select(device));
    dvt_device_use(device); /* the program's own kernels may follow */
    choice.run = run;
    choice.device = device;
    atomic_compare_exchange_strong(&default_device, &(int){UNCHOSEN}, device);
    return dvt_directives_follow(device);
}

davit_status davit__device_set_default(int device)
{
    DVT_TRY(set_device(device));
    default_device = device;
    return DAVIT_SUCCESS;
}

davit_status dvt_device_sync(int device)
{
    const uint64_t devices = device < 0 ? used : UINT64_C(1) << device;
    davit_status status = DAVIT_SUCCESS;

    /* One failure does not excuse the rest: callers free memory afterwards. */
    for (int k = 0; k < dvt_device_count; k++) {
        if (!(devices >> k & 1))
            continue;
        if (dvt_device_may_wait(k) != DAVIT_SUCCESS) {
            status = DAVIT_ERROR_STATE;
            continue;
        }
        DVT_LOG(SYNC, "the host waits for device %d", k);
        const uint64_t time = dvt_order_tick();
        const davit_status attended = dvt_device_attend(k);
        const davit_status waited = dvt_device_sync_between_captures(k);
        dvt_order_device_done(k, time);
        if (waited != DAVIT_SUCCESS || attended != DAVIT_SUCCESS)
            status = waited ? waited : attended;
    }
    return status;
}

static davit_status give(int *result, int value)
{
    DVT_NEED(result);
    *result = value;
    return DAVIT_SUCCESS;
}

davit_status davit_device_count(int *count)
{
    return DVT_CALL(give(count, dvt_device_count), "%s", "");
}

davit_status davit_device_get(int *device)
{
    return DVT_CALL(give(device, current_device()), "%s", "");
}

davit_status davit_device_set(int device)
{
    return DVT_CALL(set_device(device), "device=%d", device);
}

static davit_status sync_current(void)
{
    DVT_TRY(dvt_recordings_forbid_wait(davit__device_current()));

    const davit_status status = dvt_device_sync(davit__device_current());

    dvt_leases_collect(false);
    dvt_pools_settle();
    return status ? status : dvt_device_report(davit__device_current());
}

davit_status davit_device_sync(void)
{
    return DVT_CALL(sync_current(), "%s", "");
}

static davit_status query(davit_device_info *info, int device)
{
    davit_device_info found = {0};

    DVT_TRY(davit__result_check(info));
    DVT_TRY(dvt_device_check(device));
    DVT_TRY(dvt_table->device->query(&found, device));
    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_device_query(davit_device_info *info, int device)
{
    return DVT_CALL(query(info, device), "device=%d", device);
}

static davit_status query_memory(size_t *free_bytes, size_t *total_bytes, int device)
{
    size_t unused = 0;
    size_t total = 0;

    DVT_TRY(dvt_device_check(device));
    DVT_TRY(dvt_table->device->query_memory(&unused, &total, device));
    if (free_bytes)
        *free_bytes = unused;
    if (total_bytes)
        *total_bytes = total;
    return DAVIT_SUCCESS;
}

davit_status davit_device_query_memory(size_t *free_bytes, size_t *total_bytes, int device)
{
    return DVT_CALL(query_memory(free_bytes, total_bytes, device), "device=%d", device);
}
