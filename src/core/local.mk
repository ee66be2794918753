## The core.
libcore_la_SOURCES += \
    src/core/call.c \
    src/core/call.h \
    src/core/core.h \
    src/core/deferred.c \
    src/core/device.c \
    src/core/event.c \
    src/core/event_pool.c \
    src/core/handle.c \
    src/core/interop.c \
    src/core/interop.h \
    src/core/loader.c \
    src/core/order.c \
    src/core/order.h \
    src/core/peer.c \
    src/core/private.h \
    src/core/ranges.c \
    src/core/ranges.h \
    src/core/runtime.c \
    src/core/runtime.h \
    src/core/stream.c

include src/core/copy/local.mk
include src/core/graph/local.mk
include src/core/memory/local.mk
include src/core/module/local.mk
include src/core/trace/local.mk
