## The Fortran modules, and the C that reads their array descriptors.
libdavit_fortran_la_SOURCES +=
libdavit_mpi_fortran_la_SOURCES +=

## Modules are written to fortran/. Make does not see `use`, so each file needs rules like these.
## A prefixed object must be named through a variable, or Automake drops its own rule for it.
##   fortran/davit.mod: fortran/davit.lo
##   $(libdavit_mpi_fortran_la_OBJECTS): fortran/davit.lo
nodist_fortranmodule_DATA =
if HAVE_FORTRAN
nodist_fortranmodule_DATA +=
endif
if HAVE_MPI_FORTRAN
nodist_fortranmodule_DATA +=
endif
CLEANFILES += fortran/*.mod fortran/*.smod
