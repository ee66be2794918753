## The exchange engine.
libdavit_mpi_la_SOURCES += \
    src/mpi/engine/direct.c \
    src/mpi/engine/engine.c \
    src/mpi/engine/exchange.c \
    src/mpi/engine/inbox.c \
    src/mpi/engine/leave.c \
    src/mpi/engine/link.h \
    src/mpi/engine/mapping.c \
    src/mpi/engine/pack.c \
    src/mpi/engine/schedule.c \
    src/mpi/engine/wire.c
