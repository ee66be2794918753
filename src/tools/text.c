/* The report for people. */
#include "core/trace/escape.h"
#include "tools/report.h"
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *safe(const char *text)
{
    static char escaped[6 * VALUE_BYTES];

    dvt_escape(escaped, sizeof escaped, text, false);
    return escaped;
}

static void print_backends(const report *found)
{
    printf("\nBack ends\n");
    for (const backend_report *backend = found->backends; backend < found->backends + BACKENDS;
         backend++) {
        const bool chosen = found->chosen && strcmp(found->chosen, backend->name) == 0;

        if (backend->devices)
            printf("  %-6s %s, %d device%s\n", backend->name, chosen ? "in use" : "available",
                   backend->devices, backend->devices == 1 ? "" : "s");
        else
            printf("  %-6s not available: %s\n", backend->name, safe(backend->reason));
    }
}

/* A figure that the back end does not know is left out. */
static void print_figure(const char *label, int64_t value, double scale, const char *unit)
{
    if (value)
        printf("    %-18s %.5g%s\n", label, (double)value / scale, unit);
}

static void print_axes(const char *label, const int64_t *axes)
{
    if (axes[0])
        printf("    %-18s %" PRId64 " x %" PRId64 " x %" PRId64 "\n", label, axes[0], axes[1],
               axes[2]);
}

static void print_device(const davit_device_info *info, int device)
{
    printf("  %d: %s\n", device, safe(info->name));
    printf("    %-18s %s\n", "architecture", safe(info->architecture));
    print_figure("memory", info->memory_bytes, 0x1p30, " GiB");
    print_figure("peak bandwidth", info->peak_bandwidth, 1e9, " GB/s");
    print_figure("memory clock", info->memory_clock_hz, 1e6, " MHz");
    print_figure("last-level cache", info->cache_bytes, 0x1p20, " MiB");
    print_figure("processors", info->processors, 1, "");
    print_figure("clock", info->clock_hz, 1e6, " MHz");
    print_figure("warp size", info->warp_size, 1, "");
    print_figure("shared memory", info->shared_bytes, 0x1p10, " KiB a block");
    print_figure("threads", info->max_block_threads, 1, " a block");
    print_axes("largest block", info->max_block);
    print_axes("largest grid", info->max_grid);
}

static void print_peers(const report *found)
{
    printf("\nPeers: whether the row's device can reach the column's memory\n    ");
    for (int peer = 0; peer < found->device_count; peer++)
        printf("%4d", peer);
    for (int device = 0; device < found->device_count; device++) {
        printf("\n%4d", device);
        for (int peer = 0; peer < found->device_count; peer++)
            printf("%4s", device == peer ? "-" : found->peers[device][peer] ? "yes" : "no");
    }
    printf("\n");
}

static void print_settings(const report *found)
{
    printf("\nSettings\n");
    for (int id = 0; id < DVT_SETTINGS; id++) {
        const setting_report *setting = &found->settings[id];

        printf("  %s%s%s\n      %s\n", setting->name, setting->valid ? "=" : " is not valid",
               safe(setting->value), setting->help);
    }
}

void report_print_text(const report *found)
{
    printf("Davit %s\n", davit_version());
    print_backends(found);
    if (found->device_count)
        printf("\nDevices of %s\n", found->chosen);
    for (int device = 0; device < found->device_count; device++)
        print_device(&found->devices[device], device);
    if (found->device_count > 1)
        print_peers(found);
    print_settings(found);
}
