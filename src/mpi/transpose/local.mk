## Transposes.
libdavit_mpi_la_SOURCES += \
    src/mpi/transpose/arrays.c \
    src/mpi/transpose/box.c \
    src/mpi/transpose/overlaps.c \
    src/mpi/transpose/transpose.c \
    src/mpi/transpose/transpose.h
