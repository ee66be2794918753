## Transposes.
libdavit_mpi_la_SOURCES += \
    src/mpi/plan/transpose/arrays.c \
    src/mpi/plan/transpose/box.c \
    src/mpi/plan/transpose/overlaps.c \
    src/mpi/plan/transpose/transpose.c \
    src/mpi/plan/transpose/transpose.h \
    src/mpi/plan/transpose/workspace.c
