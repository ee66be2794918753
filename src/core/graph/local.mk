## Graphs.
libcore_la_SOURCES += \
    src/core/graph/foreign.c \
    src/core/graph/graph.c \
    src/core/graph/graph.h \
    src/core/graph/play.c \
    src/core/graph/record.c \
    src/core/graph/record.h \
    src/core/graph/submit.c
