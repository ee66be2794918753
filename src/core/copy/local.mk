## Copies and fills, and their part of the table.
libcore_la_SOURCES += \
    src/backend/host/move.c \
    src/backend/host/move_access.h \
    src/backend/host/move_combine.c \
    src/backend/host/move_merge.c \
    src/backend/move.h \
    src/backend/move_merge.h \
    src/backend/move_number.h \
    src/core/copy/batch.c \
    src/core/copy/check.c \
    src/core/copy/copy.c \
    src/core/copy/copying.h \
    src/core/copy/crew.c \
    src/core/copy/crew.h \
    src/core/copy/fill.c \
    src/core/copy/index.c \
    src/core/copy/merge.c \
    src/core/copy/overlap.c \
    src/core/copy/pin.c \
    src/core/copy/plan.h \
    src/core/copy/private.h \
    src/core/copy/reduce.c \
    src/core/copy/route.c \
    src/core/copy/run.c \
    src/core/copy/settings.def \
    src/core/copy/shape.c \
    src/core/copy/site.c \
    src/core/copy/stage.c \
    src/core/copy/view.c
