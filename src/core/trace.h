/* What the rest of the library tells the log and the counters. */
#ifndef DVT_TRACE_H
#define DVT_TRACE_H

#include "core/trace/profile.h"
#include <stdatomic.h>

/* In the order of the words of DAVIT_LOG. */
typedef enum dvt_topic {
    DVT_TOPIC_MEMORY,
    DVT_TOPIC_COPY,
    DVT_TOPIC_SYNC,
    DVT_TOPIC_MPI
} dvt_topic;

/* The value of DAVIT_LOG, where a fast path can read it without a call. */
extern atomic_uint davit__topics;
#define DVT_LOGS(topic) \
    (atomic_load_explicit(&davit__topics, memory_order_relaxed) >> DVT_TOPIC_##topic & 1)

/* `DVT_LOG(COPY, "%zu bytes", n);` writes one line. The arguments are evaluated only if the topic
 * is on, and may hold users' text. Any lock may be held. */
#define DVT_LOG(topic, ...)                             \
    do {                                                \
        if (__builtin_expect(DVT_LOGS(topic), 0))       \
            davit__log(DVT_TOPIC_##topic, __VA_ARGS__); \
    } while (0)

void davit__log(dvt_topic topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A line that nobody has asked for. Of the ranks of a job, only the first prints it. */
void dvt_log_notice(const char *kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Counts copies by where their sides live, whatever their route. `bytes` are all those written. */
void dvt_count_copies(davit_memory dst, davit_memory src, bool across_devices, size_t copies,
                      size_t bytes);

/* Adds bytes to the running call, if copying is what that is for. `kind` may be NULL. */
void dvt_watch_copy(const char *kind, size_t bytes);

/* For DAVIT_PROFILE, if dvt_is_watched(). The running call's work begins on the first stream that
 * it names, or `again` after a long preparation. It ends with the call, or once all is queued. */
void dvt_profile_begin(const dvt_stream *stream, bool again);
void dvt_profile_queued(void);

/* In davit_finalize(), once the devices are idle. */
void dvt_profile_close(void);

/* The last step of starting the library, and the last of stopping it. The second fails if part of
 * a file was lost. */
davit_status dvt_trace_open(void);
davit_status dvt_trace_close(void);

/* After a setting has changed. */
void dvt_trace_refresh(void);

#endif
