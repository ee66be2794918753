## Migration of particles.
libdavit_mpi_la_SOURCES += \
    src/mpi/plan/migration/arrays.c \
    src/mpi/plan/migration/exchange.c \
    src/mpi/plan/migration/faults.c \
    src/mpi/plan/migration/messages.c \
    src/mpi/plan/migration/migration.c \
    src/mpi/plan/migration/migration.h
