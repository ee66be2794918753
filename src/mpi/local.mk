## The MPI layer.
libdavit_mpi_la_SOURCES +=
