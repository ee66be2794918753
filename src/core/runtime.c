/* Starting and stopping the library. */
#include "core/runtime.h"
#include "core/graph/record.h"
#include "core/trace.h"
#include <pthread.h>

atomic_bool dvt_running;

static pthread_mutex_t life = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t hooks_lock = PTHREAD_MUTEX_INITIALIZER;
static dvt_hook *hooks;

const char *davit_version(void)
{
    return DAVIT_VERSION_STRING;
}

static davit_status start(void)
{
    DVT_TRY(dvt_settings_open(dvt_trace_refresh));
    davit_status status = dvt_backend_open();
    if (status == DAVIT_SUCCESS && (status = dvt_trace_open()) != DAVIT_SUCCESS)
        dvt_table->close();
    if (status != DAVIT_SUCCESS) {
        dvt_settings_close();
        return status;
    }
    dvt_devices_reset();
    dvt_streams_reset();
    dvt_running = true;
    return DAVIT_SUCCESS;
}

davit_status dvt_start(void)
{
    pthread_mutex_lock(&life);
    const davit_status status = dvt_running ? DAVIT_SUCCESS : start();
    pthread_mutex_unlock(&life);
    return status;
}

davit_status davit_init(void)
{
    return DVT_CALL_LIGHT(dvt_start());
}

void davit__at_finalize(dvt_hook *hook)
{
    pthread_mutex_lock(&hooks_lock);
    if (!hook->added) {
        hook->added = true;
        hook->next = hooks;
        hooks = hook;
    }
    pthread_mutex_unlock(&hooks_lock);
}

static void run_hooks(void)
{
    while (hooks) {
        dvt_hook *hook = hooks;
        hooks = hook->next;
        hook->added = false;
        hook->release();
    }
}

static davit_status stop(void)
{
    davit_status status = dvt_device_sync(-1);

    if (status == DAVIT_SUCCESS)
        status = dvt_device_report(-1);
    davit__quiet_begin();
    dvt_profile_close();
    dvt_recordings_close();
    dvt_leases_collect(true);
    dvt_handles_abandon();
    run_hooks();
    dvt_memory_close();
    dvt_streams_close();
    dvt_strays_close();
    dvt_peers_close();
    dvt_events_close();
    dvt_handles_close();
    dvt_table->close();
    if (status != DAVIT_SUCCESS)
        (void)dvt_trace_close(); /* the device's failure is the one to report */
    davit__quiet_end();
    if (status == DAVIT_SUCCESS)
        status = dvt_trace_close();
    dvt_running = false;
    dvt_settings_close();
    return status;
}

davit_status davit_finalize(void)
{
    pthread_mutex_lock(&life);
    const davit_status status = dvt_running ? stop() : DAVIT_SUCCESS;
    pthread_mutex_unlock(&life);
    return DVT_CALL_LIGHT(status);
}

static davit_status get_backend_name(const char **name)
{
    DVT_NEED(name);
    *name = dvt_table->name;
    return DAVIT_SUCCESS;
}

davit_status davit_backend_name(const char **name)
{
    return DVT_CALL(get_backend_name(name), "%s", "");
}
