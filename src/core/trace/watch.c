/* What happens around a thread's outermost call: the trace, the timeline, the profile, its range in
 * the vendor's profiler, and DAVIT_BLOCKING. */
#include "core/graph/record.h"
#include "core/trace/parts.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Once set, it stays for the library's run, so that every counted entry has its exit counted. */
atomic_bool davit__watching;
atomic_bool dvt_calls_are_ranges;

static _Thread_local struct {
    int depth;
    bool hidden;
    int ranges; /* that are open in the vendor's profiler */
    dvt_watched call;
} current;

const dvt_watched *dvt_watch_call(void)
{
    return current.depth > 0 ? &current.call : NULL;
}

/* Nsight Systems and Compute set the first of these for the program, and ROCm's tools the rest. */
bool dvt_watch_has_profiler(void)
{
    enum { AUTO, ON, OFF };
    const int64_t choice = davit__setting(DVT_SETTING_RANGES);

    return dvt_table->range_begin && choice != OFF &&
           (choice == ON || getenv("NVTX_INJECTION64_PATH") || getenv("ROCP_TOOL_LIBRARIES") ||
            getenv("ROCP_TOOL_LIB") || getenv("ROCTRACER_DOMAIN"));
}

static void open_range(const char *name)
{
    current.ranges++;
    dvt_table->range_begin(name);
}

void dvt_watch_enter(const char *call)
{
    if (current.depth++ > 0)
        return;
    current.hidden = false;
    current.call = (dvt_watched){.name = call, .start = dvt_now()};
    /* A range around these would straddle the edge of the program's own. */
    if (dvt_calls_are_ranges && strncmp(call, "davit_trace_", strlen("davit_trace_")) != 0)
        open_range(call);
}

void davit__watch_subject(const char *subject, int64_t bytes)
{
    dvt_watched *call = &current.call;

    if (current.depth == 0)
        return;
    call->bytes += bytes;
    if (!subject || *call->subject)
        return;
    (void)snprintf(call->subject, sizeof call->subject, "%s", subject);
    if (current.ranges)
        open_range(subject);
}

void dvt_watch_copy(const char *kind, size_t bytes)
{
    if (dvt_is_watched() && current.depth > 0 && dvt_call_is_local(current.call.name))
        davit__watch_subject(kind, (int64_t)bytes);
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
    const int64_t duration = dvt_now() - current.call.start;
    const char *subject = current.call.subject;
    char result[1100], name[192];

    (void)snprintf(result, sizeof result, "%s%s%s", davit_status_name(status), status ? ": " : "",
                   status ? davit__cause() : "");
    if (davit__setting(DVT_SETTING_TRACE))
        dvt_log_line("call", "%s(%s%s%s) = %s [%.1f us]", call, subject, *subject ? ": " : "",
                     inputs, result, 1e-3 * (double)duration);
    (void)snprintf(name, sizeof name, "%s%s%s", call, *subject ? " " : "", subject);
    if (dvt_timeline_is_open() && !current.hidden)
        dvt_timeline_add(
            &(dvt_mark){'X', "call", name, current.call.start, duration, inputs, result});
}

void dvt_watch_leave(const char *call, davit_status status, const char *format, va_list arguments)
{
    /* At depth 0, the call began before the watch did. */
    if (current.depth == 0 || --current.depth > 0)
        return;
    dvt_profile_leave(&current.call, status);
    if (davit__setting(DVT_SETTING_BLOCKING))
        block(call, status);
    for (; current.ranges > 0; current.ranges--)
        dvt_table->range_end();
    if (davit__setting(DVT_SETTING_TRACE) || dvt_timeline_is_open()) {
        char inputs[768];

        (void)vsnprintf(inputs, sizeof inputs, format, arguments);
        report(call, status, inputs);
    }
}
