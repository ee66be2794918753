/* Copies and their bytes, by direction. */
#include "core/trace/parts.h"
#include <inttypes.h>

enum { DIRECTIONS = DAVIT_DIRECTION_PEER + 1 };
enum { COUNTERS_OFF, COUNTERS_ON, COUNTERS_PRINT };

static struct counter {
    _Alignas(64) atomic_int_fast64_t copies;
    atomic_int_fast64_t bytes;
} counters[DIRECTIONS];

static const char *const names[DIRECTIONS] = {"host to host", "host to device", "device to host",
                                              "device to device", "peer"};

static davit_direction direction_of(davit_memory dst, davit_memory src, bool across_devices)
{
    if (!dvt_is_on_device(src))
        return dvt_is_on_device(dst) ? DAVIT_DIRECTION_HOST_TO_DEVICE
                                     : DAVIT_DIRECTION_HOST_TO_HOST;
    if (!dvt_is_on_device(dst))
        return DAVIT_DIRECTION_DEVICE_TO_HOST;
    return across_devices ? DAVIT_DIRECTION_PEER : DAVIT_DIRECTION_DEVICE_TO_DEVICE;
}

void dvt_count_copies(davit_memory dst, davit_memory src, bool across_devices, size_t copies,
                      size_t bytes)
{
    const davit_direction direction = direction_of(dst, src, across_devices);
    struct counter *counter = &counters[direction];

    dvt_watch_copy(names[direction], bytes);
    if (davit__setting(DVT_SETTING_COUNTERS) == COUNTERS_OFF)
        return;
    atomic_fetch_add_explicit(&counter->copies, (int64_t)copies, memory_order_relaxed);
    atomic_fetch_add_explicit(&counter->bytes, (int64_t)bytes, memory_order_relaxed);
}

void dvt_counters_clear(void)
{
    for (int k = 0; k < DIRECTIONS; k++) {
        counters[k].copies = 0;
        counters[k].bytes = 0;
    }
}

void dvt_counters_print(void)
{
    if (davit__setting(DVT_SETTING_COUNTERS) != COUNTERS_PRINT)
        return;
    for (int k = 0; k < DIRECTIONS; k++)
        dvt_log_line("counter", "%s: %" PRId64 " copies, %" PRId64 " bytes", names[k],
                     (int64_t)counters[k].copies, (int64_t)counters[k].bytes);
}

static davit_status query(davit_counter_info *info, davit_direction direction)
{
    DVT_TRY(davit__result_check(info));
    if ((unsigned)direction >= DIRECTIONS)
        return davit__fail(DAVIT_ERROR_ARGUMENT, "%d is not a davit_direction", (int)direction);
    const davit_counter_info found = {.copies = counters[direction].copies,
                                      .bytes = counters[direction].bytes};

    davit__result_write(info, &found, sizeof found);
    return DAVIT_SUCCESS;
}

davit_status davit_counter_query(davit_counter_info *info, davit_direction direction)
{
    return DVT_CALL(query(info, direction), "direction=%d", (int)direction);
}

static davit_status reset(void)
{
    dvt_counters_clear();
    return DAVIT_SUCCESS;
}

davit_status davit_counter_reset(void)
{
    return DVT_CALL(reset(), "%s", "");
}
