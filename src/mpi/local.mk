## The MPI layer.
libdavit_mpi_la_SOURCES += \
    src/mpi/agree.c \
    src/mpi/agree.h \
    src/mpi/comm.c \
    src/mpi/comm.h \
    src/mpi/deadlock.c \
    src/mpi/detector.h \
    src/mpi/plan/plan.c \
    src/mpi/plan/plan.h \
    src/mpi/leave.c \
    src/mpi/post.c \
    src/mpi/private.h \
    src/mpi/profile.c \
    src/mpi/plan/records.c \
    src/mpi/select.c \
    src/mpi/staging.c \
    src/mpi/threads.c \
    src/mpi/wait.c \
    src/mpi/wait.h

include src/mpi/plan/collective/local.mk
include src/mpi/engine/local.mk
include src/mpi/plan/halo/local.mk
include src/mpi/message/local.mk
include src/mpi/plan/migration/local.mk
include src/mpi/plan/scatter/local.mk
include src/mpi/transport/local.mk
include src/mpi/plan/transpose/local.mk
