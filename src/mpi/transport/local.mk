## Transports: how a message gets from one rank to another.
libdavit_mpi_la_SOURCES += \
    src/mpi/transport/ccl.c \
    src/mpi/transport/ccl_library.c \
    src/mpi/transport/ccl_library.h \
    src/mpi/transport/choose.c \
    src/mpi/transport/ipc.c \
    src/mpi/transport/mpi.c \
    src/mpi/transport/node.c \
    src/mpi/transport/node.h \
    src/mpi/transport/shared.c \
    src/mpi/transport/transport.h
