## Messages.
libdavit_mpi_la_SOURCES += \
    src/mpi/message/complete.c \
    src/mpi/message/contents.c \
    src/mpi/message/end.c \
    src/mpi/message/export.c \
    src/mpi/message/match.c \
    src/mpi/message/message.h \
    src/mpi/message/messenger.c \
    src/mpi/message/probe.c \
    src/mpi/message/receive.c \
    src/mpi/message/request.h \
    src/mpi/message/segment.c \
    src/mpi/message/send.c \
    src/mpi/message/start.c
