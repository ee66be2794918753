## The exchange engine.
libdavit_mpi_la_SOURCES += \
    src/mpi/engine/bind.c \
    src/mpi/engine/carry.c \
    src/mpi/engine/chunks.c \
    src/mpi/engine/close.c \
    src/mpi/engine/engine.c \
    src/mpi/engine/engine.h \
    src/mpi/engine/exchange.c \
    src/mpi/engine/fault.c \
    src/mpi/engine/graph.c \
    src/mpi/engine/link.h \
    src/mpi/engine/pack.c \
    src/mpi/engine/progress.c \
    src/mpi/engine/schedule.c \
    src/mpi/engine/stall.c
