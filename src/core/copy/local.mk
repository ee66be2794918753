## Copies and fills, and their part of the table.
libcore_la_SOURCES += \
    src/backend/host/move.c \
    src/backend/host/move_access.h \
    src/backend/host/move_combine.c \
    src/backend/move.h \
    src/backend/move_number.h \
    src/core/copy/settings.def
