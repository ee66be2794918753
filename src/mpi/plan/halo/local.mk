## The halo exchange.
libdavit_mpi_la_SOURCES += \
    src/mpi/plan/halo/blocks.c \
    src/mpi/plan/halo/fit.c \
    src/mpi/plan/halo/grid.c \
    src/mpi/plan/halo/grid.h \
    src/mpi/plan/halo/halo.c \
    src/mpi/plan/halo/halo.h \
    src/mpi/plan/halo/neighbours.c \
    src/mpi/plan/halo/pieces.c \
    src/mpi/plan/halo/trace.c
