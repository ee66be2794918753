## Copies and fills.
libcore_la_SOURCES += \
    src/core/copy/apart.c \
    src/core/copy/batch.c \
    src/core/copy/check.c \
    src/core/copy/copy.c \
    src/core/copy/copying.h \
    src/core/copy/workers.c \
    src/core/copy/workers.h \
    src/core/copy/fill.c \
    src/core/copy/index.c \
    src/core/copy/merge.c \
    src/core/copy/overlap.c \
    src/core/copy/pin.c \
    src/core/copy/plan.h \
    src/core/copy/private.h \
    src/core/copy/reduce.c \
    src/core/copy/reduce_along.c \
    src/core/copy/reduce_check.c \
    src/core/copy/route.c \
    src/core/copy/run.c \
    src/core/copy/settings.def \
    src/core/copy/shape.c \
    src/core/copy/site.c \
    src/core/copy/spill.c \
    src/core/copy/stage.c \
    src/core/copy/stray.c \
    src/core/copy/view.c
