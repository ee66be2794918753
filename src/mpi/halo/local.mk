## The halo exchange.
libdavit_mpi_la_SOURCES += \
    src/mpi/halo/fit.c \
    src/mpi/halo/halo.c \
    src/mpi/halo/halo.h \
    src/mpi/halo/neighbours.c \
    src/mpi/halo/pieces.c
