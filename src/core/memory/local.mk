## Pools, and what is known about addresses.
libcore_la_SOURCES += \
    src/core/memory/alloc.c \
    src/core/memory/bins.c \
    src/core/memory/claim.c \
    src/core/memory/derived.c \
    src/core/memory/hold.c \
    src/core/memory/index.c \
    src/core/memory/ipc.c \
    src/core/memory/lanes.c \
    src/core/memory/locate.c \
    src/core/memory/lock.c \
    src/core/memory/mapped.c \
    src/core/memory/mirror.c \
    src/core/memory/mirror.h \
    src/core/memory/mirror_cover.c \
    src/core/memory/mirror_tree.c \
    src/core/memory/pitch.c \
    src/core/memory/pitch.h \
    src/core/memory/pool.c \
    src/core/memory/pool.h \
    src/core/memory/report.c \
    src/core/memory/residence.c \
    src/core/memory/sentinel.c \
    src/core/memory/sizing.c \
    src/core/memory/slab.c \
    src/core/memory/tombstone.c
