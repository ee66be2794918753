## What every layer needs.
libcore_la_SOURCES += \
    src/base/base.h \
    src/base/file.c \
    src/base/file.h \
    src/base/heap.c \
    src/base/setting_name.c \
    src/base/setting_name.h \
    src/base/setting_value.c \
    src/base/setting_value.h \
    src/base/settings.c \
    src/base/settings.def \
    src/base/settings.h \
    src/base/sha256.c \
    src/base/sha256.h \
    src/base/sized.c \
    src/base/status.c \
    src/base/text.c \
    src/base/text.h \
    src/mpi/settings.def
