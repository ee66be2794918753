/* Asking the library, through its public calls, what a program would find. */
#include "tools/report.h"
#include <stdio.h>
#include <string.h>

/* The error line without the name of the call, which is ours and not the user's. */
static void keep_cause(char line[LINE_BYTES])
{
    const char *text = davit_last_error();
    const char *colon = strstr(text, ": ");

    if (!*line)
        (void)snprintf(line, LINE_BYTES, "%s", colon ? colon + 2 : text);
}

static void gather_settings(report *found)
{
    static const char *const rows[DVT_SETTINGS][3] = {
#define DVT_SETTING(id, kind, preset, words, least, most, when, help) {"DAVIT_" #id, preset, help},
#include "base/settings.def"
#undef DVT_SETTING
    };

    for (int id = 0; id < DVT_SETTINGS; id++) {
        setting_report *setting = &found->settings[id];

        setting->name = rows[id][0];
        setting->preset = rows[id][1];
        setting->help = rows[id][2];
        setting->valid =
            davit_setting_get(setting->value, VALUE_BYTES, setting->name) == DAVIT_SUCCESS;
        if (!setting->valid) {
            keep_cause(found->error);
            (void)davit_setting_set(setting->name, ""); /* the default, to get at the rest */
        }
    }
}

/* A job's settings must not make this program write the job's files. */
static void silence_tracing(void)
{
    static const char *const names[] = {"TRACE",    "LOG",      "LOG_FILE",
                                        "TIMELINE", "COUNTERS", "SHOW_SETTINGS"};

    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        (void)davit_setting_set(names[k], "");
}

static davit_status gather_devices(report *found)
{
    int count = 0;
    davit_status status = davit_backend_name(&found->chosen);

    if (status == DAVIT_SUCCESS)
        status = davit_device_count(&count);
    for (int device = 0; device < count && status == DAVIT_SUCCESS; device++) {
        found->devices[device].size = sizeof found->devices[device];
        status = davit_device_query(&found->devices[device], device);
        for (int peer = 0; peer < count && status == DAVIT_SUCCESS; peer++) {
            davit_peer_info access = {.size = sizeof access};

            status = davit_peer_query(&access, device, peer);
            found->peers[device][peer] = access.possible;
        }
    }
    if (status == DAVIT_SUCCESS)
        found->device_count = count;
    return status;
}

static void try_backend(backend_report *backend, const char *name)
{
    backend->name = name;
    if (davit_setting_set("BACKEND", name) != DAVIT_SUCCESS ||
        davit_device_count(&backend->devices) != DAVIT_SUCCESS)
        keep_cause(backend->reason);
    (void)davit_finalize();
}

void report_gather(report *found)
{
    static const char *const names[BACKENDS] = {"cuda", "hip", "host", "check"};

    gather_settings(found);
    silence_tracing();
    /* With a bad setting, no program would start. */
    if (!*found->error && gather_devices(found) != DAVIT_SUCCESS)
        keep_cause(found->error);
    (void)davit_finalize();
    for (int k = 0; k < BACKENDS; k++)
        try_backend(&found->backends[k], names[k]);
}
