/* The report for scripts. */
#include "core/trace/escape.h"
#include "tools/report.h"
#include <inttypes.h>
#include <stdio.h>

/* Prints `before`, and then a string, or null for NULL. */
static void print_text(const char *before, const char *text)
{
    static char escaped[6 * VALUE_BYTES];

    if (text) {
        dvt_escape(escaped, sizeof escaped, text, true);
        printf("%s\"%s\"", before, escaped);
    } else {
        printf("%snull", before);
    }
}

static void print_backend(const report *found, int k)
{
    const backend_report *backend = &found->backends[k];

    printf("{\"name\": \"%s\", \"available\": %s, \"devices\": %d", backend->name,
           backend->devices ? "true" : "false", backend->devices);
    print_text(", \"reason\": ", backend->devices ? NULL : backend->reason);
    printf("}");
}

static void print_device(const report *found, int device)
{
    const davit_device_info *info = &found->devices[device];

    print_text("{\"name\": ", info->name);
    print_text(", \"architecture\": ", info->architecture);
#define FIGURE(field) printf(", \"" #field "\": %" PRId64, info->field)
#define AXES(field)                                                                     \
    printf(", \"" #field "\": [%" PRId64 ", %" PRId64 ", %" PRId64 "]", info->field[0], \
           info->field[1], info->field[2])
    FIGURE(memory_bytes);
    FIGURE(clock_hz);
    FIGURE(memory_clock_hz);
    FIGURE(peak_bandwidth);
    FIGURE(cache_bytes);
    FIGURE(shared_bytes);
    FIGURE(processors);
    FIGURE(warp_size);
    FIGURE(max_block_threads);
    AXES(max_block);
    AXES(max_grid);
    printf("}");
}

static void print_peer_row(const report *found, int device)
{
    for (int peer = 0; peer < found->device_count; peer++)
        printf("%s%s", peer ? ", " : "[", found->peers[device][peer] ? "true" : "false");
    printf("]");
}

static void print_setting(const report *found, int id)
{
    const setting_report *setting = &found->settings[id];

    print_text("{\"name\": ", setting->name);
    print_text(", \"value\": ", setting->valid ? setting->value : NULL);
    print_text(", \"default\": ", setting->preset);
    print_text(", \"help\": ", setting->help);
    printf("}");
}

static void print_list(const report *found, const char *key, int count,
                       void (*print)(const report *found, int index))
{
    printf(",\n  \"%s\": [", key);
    for (int k = 0; k < count; k++) {
        printf("%s\n    ", k ? "," : "");
        print(found, k);
    }
    printf("%s]", count ? "\n  " : "");
}

void report_print_json(const report *found)
{
    print_text("{\n  \"version\": ", davit_version());
    print_text(",\n  \"backend\": ", found->chosen);
    print_text(",\n  \"error\": ", *found->error ? found->error : NULL);
    print_list(found, "backends", BACKENDS, print_backend);
    print_list(found, "devices", found->device_count, print_device);
    print_list(found, "peers", found->device_count, print_peer_row);
    print_list(found, "settings", DVT_SETTINGS, print_setting);
    printf("\n}\n");
}
