/* Named ranges, for the vendor's profiler and the timeline. */
#include "core/trace/parts.h"

/* A thread's ranges hold for one run of the library. */
static unsigned run;
static _Thread_local struct {
    unsigned run;
    int64_t depth;
} open_ranges;

static int64_t *depth(void)
{
    if (open_ranges.run != run) {
        open_ranges.run = run;
        open_ranges.depth = 0;
    }
    return &open_ranges.depth;
}

/* The span of the call itself would straddle the range's edge. */
static void mark_edge(char phase, const char *name)
{
    if (!dvt_timeline_is_open())
        return;
    dvt_watch_hide();
    dvt_timeline_add(
        &(dvt_mark){.phase = phase, .category = "range", .name = name, .start = dvt_now()});
}

static davit_status begin(const char *name)
{
    DVT_NEED(name);
    ++*depth();
    mark_edge('B', name);
    if (dvt_table->range_begin)
        dvt_table->range_begin(name);
    return DAVIT_SUCCESS;
}

davit_status davit_trace_begin(const char *name)
{
    return DVT_CALL(begin(name), "name=\"%s\"", name ? name : "");
}

static davit_status end(void)
{
    if (*depth() == 0)
        return davit__fail(DAVIT_ERROR_STATE, "this thread has no open range");
    --*depth();
    if (dvt_table->range_end)
        dvt_table->range_end();
    mark_edge('E', NULL);
    return DAVIT_SUCCESS;
}

davit_status davit_trace_end(void)
{
    return DVT_CALL(end(), "%s", "");
}

void dvt_ranges_close(void)
{
    while (*depth() > 0)
        (void)end();
    run++;
}
