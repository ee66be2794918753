## Make is non-recursive. This file holds the flags and the libraries; each directory's local.mk
## adds its files to them with +=.

ACLOCAL_AMFLAGS = -I m4

plugindir = $(libdir)/davit
pkgconfigdir = $(libdir)/pkgconfig

## Compiles kernels for the CPU while a program runs, unless DAVIT_CC names another.
KERNEL_CC = $(CC)

include_flags = -I$(top_srcdir)/src/include -I$(top_srcdir)/src -I$(top_srcdir)
AM_CPPFLAGS = $(include_flags) $(CMOCKA_CFLAGS) -D_GNU_SOURCE \
    -DDAVIT_VERSION_STRING='"$(PACKAGE_VERSION)"' -DDAVIT_PLUGIN_DIR='"$(plugindir)"' \
    -DDAVIT_DEFAULT_CC='"$(KERNEL_CC)"' \
    -DDAVIT_HAVE_CUDA=$(DAVIT_HAVE_CUDA) -DDAVIT_HAVE_HIP=$(DAVIT_HAVE_HIP)
AM_CFLAGS = $(DAVIT_CFLAGS)
AM_FCFLAGS = $(DAVIT_FCFLAGS) $(FC_MODULE_OUT) -Ifortran
## Programs that stay in the build tree are plain executables, which debuggers and mpirun prefer.
AM_LDFLAGS = -no-install

## Flags and libraries for whatever is built on each of the four libraries.
mpi_cppflags = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
mpi_fcflags = $(AM_FCFLAGS) $(MPI_FCFLAGS)
davit_ldadd = libdavit.la $(SYSTEM_LIBS)
mpi_ldadd = libdavit-mpi.la $(davit_ldadd) $(MPI_LIBS)
fortran_ldadd = libdavit-fortran.la $(davit_ldadd)
mpi_fortran_ldadd = libdavit-mpi-fortran.la libdavit-fortran.la $(mpi_ldadd) $(MPI_FCLIBS)

library_cflags = $(AM_CFLAGS) $(DAVIT_LIBRARY_CFLAGS)
library_ldflags = -version-info $(DAVIT_SO_VERSION) $(DAVIT_LIBRARY_LDFLAGS) $(library_rpath)
library_map = build-aux/library.map
c_library_ldflags = $(library_ldflags) -Wl,--version-script=$(library_map)

## Other compilers may link their run-time library statically, and the program must then share it.
if GFORTRAN
fortran_library_ldflags = $(c_library_ldflags)
else
fortran_library_ldflags = $(library_ldflags)
endif

## The installed files find each other after the prefix has been moved.
if RPATH
library_rpath = -Wl,-rpath,'$$ORIGIN'
program_rpath = -Wl,-rpath,'$$ORIGIN'/../`basename '$(libdir)'`
endif

## $(embed) [--text] NAME INPUT OUTPUT.c, in a rule that depends on $(embed_script).
embed_script = $(top_srcdir)/build-aux/embed
embed = $(AM_V_GEN)$(SHELL) $(embed_script)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_HEADERS =
BUILT_SOURCES =
CLEANFILES =
DISTCLEANFILES = fortran/include/ISO_Fortran_binding.h
EXTRA_DIST = build-aux/embed build-aux/plugin.map \
    build-aux/packages.sh CONTRIBUTING.md docs fortitude.toml quickstart

## The core is an archive first, so that unit tests can reach the symbols that libdavit hides.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
nodist_libcore_la_SOURCES =
libcore_la_CFLAGS = $(library_cflags)
libcore_la_LDFLAGS =
$(libcore_la_OBJECTS): config.h

## Each library is listed after those it needs: libtool relinks them in this order to install.
lib_LTLIBRARIES = libdavit.la
pkgconfig_DATA = pkgconfig/davit.pc
libdavit_la_SOURCES =
libdavit_la_LIBADD = libcore.la $(SYSTEM_LIBS)
libdavit_la_LDFLAGS = $(c_library_ldflags)
EXTRA_libdavit_la_DEPENDENCIES = $(library_map)

if HAVE_MPI
lib_LTLIBRARIES += libdavit-mpi.la
pkgconfig_DATA += pkgconfig/davit-mpi.pc
endif
libdavit_mpi_la_SOURCES =
libdavit_mpi_la_CPPFLAGS = $(mpi_cppflags)
libdavit_mpi_la_CFLAGS = $(library_cflags)
libdavit_mpi_la_LIBADD = $(davit_ldadd) $(MPI_LIBS)
libdavit_mpi_la_LDFLAGS = $(c_library_ldflags)
EXTRA_libdavit_mpi_la_DEPENDENCIES = $(library_map)

if HAVE_FORTRAN
lib_LTLIBRARIES += libdavit-fortran.la
pkgconfig_DATA += pkgconfig/davit-fortran.pc
endif
libdavit_fortran_la_SOURCES =
libdavit_fortran_la_CPPFLAGS = $(FC_DEFINES) -Ifortran/include $(AM_CPPFLAGS)
libdavit_fortran_la_LIBADD = $(davit_ldadd)
libdavit_fortran_la_LDFLAGS = $(fortran_library_ldflags)
EXTRA_libdavit_fortran_la_DEPENDENCIES = $(library_map)

if HAVE_MPI_FORTRAN
lib_LTLIBRARIES += libdavit-mpi-fortran.la
pkgconfig_DATA += pkgconfig/davit-mpi-fortran.pc
endif
libdavit_mpi_fortran_la_SOURCES =
libdavit_mpi_fortran_la_CPPFLAGS = -Ifortran/include $(mpi_cppflags)
libdavit_mpi_fortran_la_FCFLAGS = $(mpi_fcflags)
libdavit_mpi_fortran_la_LIBADD = libdavit-fortran.la $(mpi_ldadd) $(MPI_FCLIBS)
libdavit_mpi_fortran_la_LDFLAGS = $(fortran_library_ldflags)
EXTRA_libdavit_mpi_fortran_la_DEPENDENCIES = $(library_map)

include build-aux/plugins.mk
include tests/local.mk

include src/include/local.mk
include src/base/local.mk
include src/core/local.mk
include src/backend/local.mk
include kernels/local.mk
include src/mpi/local.mk
include src/tools/local.mk
include fortran/local.mk
include loops/local.mk
include packaging/local.mk
include examples/local.mk
include bench/local.mk
include tests/core/local.mk
include tests/copy/local.mk
include tests/module/local.mk
include tests/check/local.mk
include tests/device/local.mk
include tests/trace/local.mk
include tests/mpi/local.mk
include tests/message/local.mk
include tests/collective/local.mk
include tests/scatter/local.mk
include tests/transpose/local.mk
include tests/migration/local.mk
include tests/fortran/local.mk
include tests/graph/local.mk
include tests/interop/local.mk
include tests/loops/local.mk
include tests/install/local.mk
include tests/docs/local.mk
