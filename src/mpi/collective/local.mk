## Collective operations.
libdavit_mpi_la_SOURCES += \
    src/mpi/collective/call.c \
    src/mpi/collective/collective.c \
    src/mpi/collective/collective.h \
    src/mpi/collective/combine.c \
    src/mpi/collective/combine.h \
    src/mpi/collective/exchange.c \
    src/mpi/collective/host.c \
    src/mpi/collective/nonblocking.c \
    src/mpi/collective/payload.c \
    src/mpi/collective/state.c \
    src/mpi/collective/tree.c \
    src/mpi/collective/tree.h \
    src/mpi/collective/tree_run.c
