## The host back end.
libcore_la_SOURCES += \
    src/backend/host/compile.c \
    src/backend/host/host.c \
    src/backend/host/kernels.h \
    src/backend/host/module.c \
    src/backend/host/move.c \
    src/backend/host/move_access.h \
    src/backend/host/move_combine.c \
    src/backend/host/move_merge.c \
    src/backend/host/move_record.h \
    src/backend/host/move_total.c \
    src/backend/host/move_migrate.c \
    src/backend/host/portable.c \
    src/backend/host/scratch.c \
    src/backend/host/threads.c
