/* What happens around a thread's outermost call: the trace, the timeline and DAVIT_BLOCKING. */
#include "core/graph/record.h"
#include "core/trace/parts.h"
#include <stdio.h>

/* Once set, it stays for the library's run, so that every counted entry has its exit counted. */
atomic_bool dvt_watching;

static _Thread_local struct {
    int depth;
    bool hidden;
    int64_t start;
} current;

void dvt_watch_enter(void)
{
    if (current.depth++ > 0)
        return;
    current.hidden = false;
    current.start = dvt_now();
}

void dvt_watch_hide(void)
{
    current.hidden = true;
}

/* A call has waited for its own work in dvt_stream_finish(). By now its outputs are written and
 * cannot be taken back, so a failure here is only printed. A device's fault lasts, and so also
 * fails the next call that needs the device. */
static void block(const char *call, davit_status status)
{
    davit__quiet_begin();
    const bool captured = dvt_device_may_wait(-1) != DAVIT_SUCCESS;
    davit__quiet_end();
    if (captured)
        return;
    if (status != DAVIT_SUCCESS) {
        davit__quiet_begin();
        (void)dvt_device_sync(-1);
        davit__quiet_end();
    } else if (dvt_device_sync(-1) != DAVIT_SUCCESS) {
        dvt_log_line("blocking", "the wait after %s failed: %s", call, davit__cause());
    }
}

static void report(const char *call, davit_status status, const char *inputs)
{
    const int64_t duration = dvt_now() - current.start;
    char result[1100];

    (void)snprintf(result, sizeof result, "%s%s%s", davit_status_name(status), status ? ": " : "",
                   status ? davit__cause() : "");
    if (davit__setting(DVT_SETTING_TRACE))
        dvt_log_line("call", "%s(%s) = %s [%.1f us]", call, inputs, result,
                     1e-3 * (double)duration);
    if (dvt_timeline_is_open() && !current.hidden)
        dvt_timeline_add(&(dvt_mark){'X', "call", call, current.start, duration, inputs, result});
}

void dvt_watch_leave(const char *call, davit_status status, const char *format, va_list arguments)
{
    /* At depth 0, the call began before the watch did. */
    if (current.depth == 0 || --current.depth > 0)
        return;
    if (davit__setting(DVT_SETTING_BLOCKING))
        block(call, status);
    if (davit__setting(DVT_SETTING_TRACE) || dvt_timeline_is_open()) {
        char inputs[768];

        (void)vsnprintf(inputs, sizeof inputs, format, arguments);
        report(call, status, inputs);
    }
}
