/* Seeing what happens: named ranges and counters. Part of davit.h.
 *
 * The call trace, the log, the timeline and blocking calls are settings, and need no code. */
#ifndef DAVIT_TRACE_H
#define DAVIT_TRACE_H

#include "status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Pinned memory counts as the host's, and managed memory as a device's. */
typedef enum davit_direction {
    DAVIT_DIRECTION_HOST_TO_HOST = 0,
    DAVIT_DIRECTION_HOST_TO_DEVICE = 1,
    DAVIT_DIRECTION_DEVICE_TO_HOST = 2,
    DAVIT_DIRECTION_DEVICE_TO_DEVICE = 3, /* within one device */
    DAVIT_DIRECTION_PEER = 4              /* from one device to another */
} davit_direction;

typedef struct davit_counter_info {
    size_t size;
    int64_t copies; /* each pair of a batch is one */
    int64_t bytes;  /* written */
} davit_counter_info;

/* Opens a named range on the calling thread, which appears in NVTX or ROCTx and in the timeline.
 * Ranges nest. `name` is read before the call returns. Does not wait. */
davit_status davit_trace_begin(const char *name);

/* Closes the calling thread's innermost range. Does not wait. davit_finalize() closes all ranges.
 * Errors: DAVIT_ERROR_STATE if none is open. */
davit_status davit_trace_end(void);

/* The copies that this process has queued in one direction, since the library started or the
 * counters were reset. Set `info->size` first. Does not wait. */
davit_status davit_counter_query(davit_counter_info *info, davit_direction direction);

/* Sets the counters of all directions to zero. */
davit_status davit_counter_reset(void);

#ifdef __cplusplus
}
#endif

#endif
