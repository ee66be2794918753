## Collective operations.
libdavit_mpi_la_SOURCES += \
    src/mpi/collective/ballot.c \
    src/mpi/collective/call.c \
    src/mpi/collective/cargo.c \
    src/mpi/collective/collective.c \
    src/mpi/collective/collective.h \
    src/mpi/collective/combine.c \
    src/mpi/collective/combine.h \
    src/mpi/collective/exchange.c \
    src/mpi/collective/move.c \
    src/mpi/collective/operation.c \
    src/mpi/collective/pending.c \
    src/mpi/collective/reduce.c \
    src/mpi/collective/stage.c \
    src/mpi/collective/state.c \
    src/mpi/collective/tree.c \
    src/mpi/collective/tree.h \
    src/mpi/collective/tree_run.c
