## The check back end.
libcore_la_SOURCES += \
    src/backend/check/check.c \
    src/backend/check/check.h \
    src/backend/check/fault.c \
    src/backend/check/ipc.c \
    src/backend/check/memory.c \
    src/backend/check/module.c \
    src/backend/check/move.c \
    src/backend/check/queue.c \
    src/backend/check/queue.h \
    src/backend/check/reach.c \
    src/backend/check/settings.def \
    src/backend/check/slab.c \
    src/backend/check/slab.h \
    src/backend/check/stream.c \
    src/backend/check/trap.c \
    src/backend/check/watch.c
