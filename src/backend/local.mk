## The table between the core and the back ends, and what the back ends share.
libcore_la_SOURCES += \
    src/backend/backend.h \
    src/backend/exchange.h src/backend/graph.h \
    src/backend/mailbox.h \
    src/backend/module.h \
    src/backend/move.h \
    src/backend/move_merge.h \
    src/backend/move_migrate.h \
    src/backend/move_number.h \
    src/backend/move_total.h \
    src/backend/pages.h \
    src/backend/texture.h

include src/backend/host/local.mk
include src/backend/check/local.mk
include src/backend/gpu/local.mk
