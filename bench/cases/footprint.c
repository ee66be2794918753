/* What it costs to have the library at all. Each side gets a process of its own. */
#include "cases.h"

#include <stdlib.h>
#include <time.h>

static const double mebibyte = 1 << 20;

/* The first results on the device and back, from a contiguous copy and from a section's. */
static void work_a_little(const struct side *side)
{
    const struct section face = {.edge = 8, .extent = {2, 8, 8}, .direction = ON_DEVICE};
    const struct pattern cube = pattern_contiguous(8, 8, 8);
    const struct pattern result =
        pattern_strided(face.extent, sizeof(double), 0, (int64_t[]){1, 8, 64});
    void *src = side->alloc(DEVICE, pattern_bytes(&cube));
    void *dst = side->alloc(DEVICE, pattern_bytes(&result));
    pattern_write(&cube, src, side);
    side->set_section(dst, src, &face);
    side->queue_section();
    side->wait();
    pattern_check(&result, dst, side);
    side->release(DEVICE, dst);
    side->release(DEVICE, src);
}

/* 128 MiB at the full size, which sets every copy thread to work. */
static void upload_much(const struct side *side)
{
    const struct pattern data = pattern_contiguous(options.size, options.size, options.size);
    void *src = host_alloc(pattern_bytes(&data));
    void *dst = side->alloc(DEVICE, pattern_bytes(&data));
    pattern_write(&data, src, NULL);
    side->copy(dst, src, pattern_bytes(&data), UPLOAD);
    pattern_check(&data, dst, side);
    side->release(DEVICE, dst);
    free(src);
}

static double processor_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* Of one core, by all threads. */
static double idle_load(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    const double start = process_clock(), used = processor_seconds();
    nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
    return (processor_seconds() - used) / (process_clock() - start);
}

double case_footprint(const struct side *side)
{
    work_a_little(side);
    point("start-up to the first results", 1e3 * (process_clock() - task_began), "ms");
    point("host memory", (double)process_resident_bytes() / mebibyte, "MiB");
    point("device memory", (double)side->device_bytes_used() / mebibyte, "MiB");
    upload_much(side);
    point("host memory after an upload", (double)process_resident_bytes() / mebibyte, "MiB");
    point("idle load after an upload", 100 * idle_load(), "% of a core");
    return 0;
}
