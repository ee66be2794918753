## The MPI layer.
libdavit_mpi_la_SOURCES += \
    src/mpi/agree.c \
    src/mpi/comm.c \
    src/mpi/comm.h \
    src/mpi/front.c \
    src/mpi/front.h \
    src/mpi/leave.c \
    src/mpi/post.c \
    src/mpi/private.h \
    src/mpi/records.c \
    src/mpi/select.c \
    src/mpi/staging.c \
    src/mpi/wait.c

include src/mpi/collective/local.mk
include src/mpi/engine/local.mk
include src/mpi/halo/local.mk
include src/mpi/message/local.mk
include src/mpi/scatter/local.mk
include src/mpi/transport/local.mk
include src/mpi/transpose/local.mk
