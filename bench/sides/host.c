/* Ordinary memory, for the baselines that run on the CPU. */
#include "../worker.h"

#include <stdlib.h>
#include <string.h>

static void *alloc(enum place place, size_t bytes)
{
    (void)place;
    return host_alloc(bytes);
}

static void release(enum place place, void *memory)
{
    (void)place;
    free(memory);
}

static void copy(void *dst, const void *src, size_t bytes, enum direction direction)
{
    (void)direction;
    memcpy(dst, src, bytes);
}

static void store(double *dst, double value)
{
    *dst = value;
}

const struct side *side_open_host(void)
{
    static const struct side side = {.alloc = alloc,
                                     .release = release,
                                     .copy = copy,
                                     .queue_store = store,
                                     .wait = nothing_queued};
    return &side;
}
