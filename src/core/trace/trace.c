/* Starting and stopping the parts of tracing. */
#include "core/trace/parts.h"

atomic_uint davit__topics;

void dvt_trace_refresh(void)
{
    davit__topics = (unsigned)davit__setting(DVT_SETTING_LOG);
    if (davit__setting(DVT_SETTING_TRACE) || davit__setting(DVT_SETTING_BLOCKING) ||
        davit__setting(DVT_SETTING_PROFILE) || dvt_timeline_is_open() || dvt_calls_are_ranges)
        davit__watching = true;
}

static void show_settings(void)
{
    dvt_log_line("setting", "Davit %s on the %s back end, with %d device%s", davit_version(),
                 dvt_table->name, dvt_device_count, dvt_device_count == 1 ? "" : "s");
    for (dvt_setting id = 0; id < DVT_SETTINGS; id++) {
        char value[PATH_MAX];

        if (davit_setting_get(value, sizeof value, dvt_setting_name(id)) == DAVIT_SUCCESS)
            dvt_log_line("setting", "%s=%s", dvt_setting_name(id), value);
    }
}

/* Closes the log, and keeps an earlier failure's line. */
static davit_status close_log(davit_status status)
{
    if (status == DAVIT_SUCCESS)
        return dvt_log_close();
    davit__quiet_begin();
    (void)dvt_log_close();
    davit__quiet_end();
    return status;
}

davit_status dvt_trace_open(void)
{
    DVT_TRY(dvt_log_open());
    const davit_status status = dvt_timeline_open();

    if (status != DAVIT_SUCCESS)
        return close_log(status);
    dvt_counters_clear();
    dvt_profile_open();
    dvt_calls_are_ranges = dvt_watch_has_profiler();
    dvt_trace_refresh();
    if (davit__setting(DVT_SETTING_SHOW_SETTINGS))
        show_settings();
    return DAVIT_SUCCESS;
}

davit_status dvt_trace_close(void)
{
    dvt_ranges_close();
    dvt_counters_print();
    davit__watching = dvt_calls_are_ranges = false;
    davit__topics = 0;
    return close_log(dvt_timeline_close());
}
