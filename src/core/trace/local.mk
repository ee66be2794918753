## The call trace, the log, the timeline, ranges and counters.
libcore_la_SOURCES += src/core/trace.h src/core/trace/parts.h src/core/trace/settings.def \
    src/core/trace/counters.c src/core/trace/escape.c src/core/trace/escape.h \
    src/core/trace/log.c src/core/trace/output.c src/core/trace/profile.c \
    src/core/trace/profile.h src/core/trace/profile_table.c src/core/trace/range.c \
    src/core/trace/timeline.c src/core/trace/trace.c src/core/trace/watch.c
