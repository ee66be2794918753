/* What the parts of tracing share. */
#ifndef DVT_TRACE_PARTS_H
#define DVT_TRACE_PARTS_H

#include "core/core.h"
#include "core/trace.h"
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

/* output.c */

/* Nanoseconds on a clock that the processes of a node share. */
int64_t dvt_now(void);

/* The rank that the launcher gave this process, or else its process id. */
long dvt_process_number(void);

/* A file of this process. A later run of the library goes on where the earlier one stopped. */
typedef struct dvt_output {
    dvt_setting setting; /* the start of its path */
    const char *suffix;
    int descriptor; /* -1 while it is closed */
    int error;      /* of the first write that failed */
    int64_t length;
    struct stat left; /* when it was closed */
    char path[PATH_MAX];
} dvt_output;

/* Leaves the file closed if the setting is empty. */
davit_status dvt_output_open(dvt_output *output);
/* Adds `bytes`, of which the next write replaces the last `trailer`. One thread at a time. */
void dvt_output_write(dvt_output *output, const char *text, size_t bytes, size_t trailer);
davit_status dvt_output_close(dvt_output *output);

/* log.c */
davit_status dvt_log_open(void);
davit_status dvt_log_close(void);
void dvt_log_line(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* timeline.c */
typedef struct dvt_mark {
    char phase; /* 'X' is a span, 'B' and 'E' are its ends alone, 'i' is an instant */
    const char *category;
    const char *name; /* NULL for an end */
    int64_t start;
    int64_t duration;
    const char *arguments; /* NULL, or it comes with a result */
    const char *result;
} dvt_mark;

davit_status dvt_timeline_open(void);
davit_status dvt_timeline_close(void);
bool dvt_timeline_is_open(void);
void dvt_timeline_add(const dvt_mark *mark);

/* range.c */
void dvt_ranges_close(void);

/* counters.c */
void dvt_counters_clear(void);
void dvt_counters_print(void);

/* watch.c: around each public call while dvt_is_watched(). */

/* A thread's outermost call. */
typedef struct dvt_watched {
    const char *name;
    char subject[96];
    int64_t start, bytes;
} dvt_watched;

/* NULL outside a call. */
const dvt_watched *dvt_watch_call(void);

/* Whether calls are to be ranges in the vendor's profiler. */
bool dvt_watch_has_profiler(void);
extern atomic_bool dvt_calls_are_ranges;

void dvt_watch_enter(const char *call);
void dvt_watch_leave(const char *call, davit_status status, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Keeps the thread's present call out of the timeline. */
void dvt_watch_hide(void);

/* profile.c */

void dvt_profile_open(void);
void dvt_profile_leave(const dvt_watched *call, davit_status status);

/* Puts the work that has ended into the table. */
void dvt_profile_collect(void);

/* Whether a call's work is its own copies and kernels, with no other rank's part in it. */
bool dvt_call_is_local(const char *call);

/* profile_table.c */

void dvt_profile_add(const char *name, bool is_wait, int64_t bytes, int64_t nanoseconds);

/* Prints the table and empties it, unless that is deferred. */
void dvt_profile_report(void);

#endif
