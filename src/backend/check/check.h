/* What the parts of the check back end share. */
#ifndef DVT_CHECK_H
#define DVT_CHECK_H

#include "backend/backend.h"

/* Both are fixed while the back end is open. */
extern const dvt_services *dvt_check_services;
extern int dvt_check_device_count;

/* Whether this thread is running a stream's callback. */
extern _Thread_local bool dvt_check_in_callback;

/* Counts a call through the table, and fails it if the settings ask for that. Every entry that can
 * fail starts with this. `entry` is a word of DAVIT_CHECK_FAIL_ENTRIES, or counts as "other". */
davit_status dvt_check_enter(const char *entry);

#define DVT_CHECK_ENTER(entry)                                   \
    do {                                                         \
        const davit_status dvt_entered = dvt_check_enter(entry); \
        if (dvt_entered != DAVIT_SUCCESS)                        \
            return dvt_entered;                                  \
    } while (0)

/* For tests: how many calls were failed since the previous call of this. Restarts the count of
 * calls, as a change of the DAVIT_CHECK_FAIL_* settings also does. */
int64_t davit__check_faults(void);

/* For tests: the slabs, pinned ranges, mappings, streams and events that exist. Those that a
 * closing back end finds stay in the count, but for exported slabs. */
int64_t davit__check_objects(void);
void dvt_check_count_objects(int change);

/* Queues `run(payload, device)`, to run as late as the rules allow. The `bytes` of `payload` are
 * copied, to memory that is aligned for any type. `what` names the work in reports; it is copied
 * too. */
davit_status dvt_check_enqueue(dvt_queue queue, const char *what,
                               void (*run)(void *payload, int device), const void *payload,
                               size_t bytes);

/* For work that is running: the address at which the CPU reaches `address`, for a kernel on
 * `device` that touches the bytes from address + low up to address + high. Stops the program with
 * a report where a GPU would fault or the memory is not live. An empty range is never at fault.
 * The allocation's guards are checked when the work ends. */
void *dvt_check_reach(const void *address, int64_t low, int64_t high, int device);

/* For work that is running, and does these as a part of itself. */
struct dvt_program;
struct dvt_folding;
void dvt_check_run_program(const struct dvt_program *program, int device);
void dvt_check_run_fold(const struct dvt_folding *folding, int device);

/* Gives `bytes` of the host's memory, such as a module's symbol, an address on `device`. */
davit_status dvt_check_window_open(void **address, void *host, size_t bytes, const char *label,
                                   int device);
void dvt_check_window_close(void *address);

/* Prints one line and aborts. */
_Noreturn void dvt_check_stop(const char *format, ...) __attribute__((format(printf, 1, 2)));

bool dvt_check_peer_possible(int device, int peer);
bool dvt_check_peer_enabled(int device, int peer);

/* Puts the handler of SIGSEGV in front of any other, and takes it away again. */
void dvt_check_trap_set(void);
void dvt_check_trap_clear(void);

#endif
