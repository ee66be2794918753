## Gather-scatter.
libdavit_mpi_la_SOURCES += \
    src/mpi/plan/scatter/fields.c \
    src/mpi/plan/scatter/gs.c \
    src/mpi/plan/scatter/gs.h \
    src/mpi/plan/scatter/ids.c \
    src/mpi/plan/scatter/lists.c \
    src/mpi/plan/scatter/pattern.c \
    src/mpi/plan/scatter/sharing.c
