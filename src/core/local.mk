## The core, and the table between it and the back ends.
libcore_la_SOURCES += \
    src/backend/backend.h \
    src/backend/module.h \
    src/core/core.h \
    src/core/private.h \
    src/core/settings.def \
    src/core/settings.h
