## Messages.
libdavit_mpi_la_SOURCES += \
    src/mpi/message/board.c \
    src/mpi/message/board.h \
    src/mpi/message/complete.c \
    src/mpi/message/empty.c \
    src/mpi/message/messenger.c \
    src/mpi/message/messenger.h \
    src/mpi/message/parcel.c \
    src/mpi/message/patience.c \
    src/mpi/message/receive.c \
    src/mpi/message/request.h \
    src/mpi/message/segment.c \
    src/mpi/message/send.c \
    src/mpi/message/send_chunks.c \
    src/mpi/message/send_offer.c \
    src/mpi/message/side.c \
    src/mpi/message/side.h \
    src/mpi/message/start.c \
    src/mpi/message/tray.c
