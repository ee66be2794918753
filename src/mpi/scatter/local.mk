## Gather-scatter, and what it shares with the transposes.
libdavit_mpi_la_SOURCES += \
    src/mpi/front.c \
    src/mpi/front.h \
    src/mpi/records.c \
    src/mpi/scatter/fields.c \
    src/mpi/scatter/gs.c \
    src/mpi/scatter/gs.h \
    src/mpi/scatter/ids.c \
    src/mpi/scatter/lists.c \
    src/mpi/scatter/pattern.c \
    src/mpi/scatter/sharing.c
