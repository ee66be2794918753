## Collective operations.
libdavit_mpi_la_SOURCES += src/mpi/collective/allreduce.c
