## Gather-scatter.
libdavit_mpi_la_SOURCES += \
    src/mpi/scatter/fields.c \
    src/mpi/scatter/gs.c \
    src/mpi/scatter/gs.h \
    src/mpi/scatter/ids.c \
    src/mpi/scatter/lists.c \
    src/mpi/scatter/pattern.c \
    src/mpi/scatter/sharing.c
