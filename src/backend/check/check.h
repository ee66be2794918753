/* What the parts of the check back end share. */
#ifndef DVT_CHECK_H
#define DVT_CHECK_H

#include "backend/backend.h"

/* Counts a call through the table, and fails it if the settings ask for that. Every entry that can
 * fail starts with this. */
davit_status dvt_check_enter(const char *entry);

/* Queues `run(payload, device)`, to run as late as the rules allow. The `bytes` of `payload` are
 * copied, to memory that is aligned for any type. */
davit_status dvt_check_enqueue(dvt_queue queue, const char *what,
                               void (*run)(void *payload, int device), const void *payload,
                               size_t bytes);

/* For work that is running: the address at which the CPU reaches `address`, for a kernel on
 * `device` that touches the bytes from address + low up to address + high. Stops the program with
 * a report where a GPU would fault or the memory is not live. */
void *dvt_check_reach(const void *address, int64_t low, int64_t high, int device);

#endif
