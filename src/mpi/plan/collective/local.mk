## Collective operations.
libdavit_mpi_la_SOURCES += \
    src/mpi/plan/collective/call.c \
    src/mpi/plan/collective/collective.c \
    src/mpi/plan/collective/collective.h \
    src/mpi/plan/collective/combine.c \
    src/mpi/plan/collective/combine.h \
    src/mpi/plan/collective/exchange.c \
    src/mpi/plan/collective/host.c \
    src/mpi/plan/collective/nonblocking.c \
    src/mpi/plan/collective/payload.c \
    src/mpi/plan/collective/state.c \
    src/mpi/plan/collective/tree.c \
    src/mpi/plan/collective/tree.h \
    src/mpi/plan/collective/tree_run.c
