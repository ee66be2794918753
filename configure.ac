AC_PREREQ([2.69])
AC_INIT([Davit], [0.2.1], [], [davit])
AC_CONFIG_SRCDIR([pkgconfig/davit.pc.in])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects no-define tar-ustar -Wall])
AM_SILENT_RULES([yes])

# libtool's current:revision:age, which moves with the ABI and not with the release.
AC_SUBST([DAVIT_SO_VERSION], [1:1:1])

AC_PROG_CC
AM_PROG_AR
AC_PROG_LN_S
DAVIT_FORTRAN_COMPILER
LT_INIT

AC_ARG_VAR([CXX], [C++ compiler, used only to test that the headers are valid C++])
AC_CHECK_PROGS([CXX], [c++ g++ clang++])
AC_ARG_VAR([PKG_CONFIG], [path to pkg-config])
AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf])

DAVIT_C_FLAGS
DAVIT_SYSTEM
DAVIT_CUDA
DAVIT_HIP
DAVIT_MPI
DAVIT_FORTRAN
DAVIT_MPI_FORTRAN
DAVIT_LOOPS
DAVIT_CMOCKA
DAVIT_INTEROP

AC_ARG_ENABLE([pc-rpath],
  [AS_HELP_STRING([--disable-pc-rpath],
    [add no run-time library path to the pkg-config flags or the libraries (the default for --prefix=/usr)])],
  [], [AS_IF([test "$prefix" = /usr], [enable_pc_rpath=no], [enable_pc_rpath=$enable_shared])])
AS_IF([test "$enable_pc_rpath" = yes], [PC_RPATH='-Wl,-rpath,${libdir}'])
AC_SUBST([PC_RPATH])
AM_CONDITIONAL([RPATH], [test "$enable_pc_rpath" = yes])
AS_IF([test "$enable_shared" = no], [PC_STATIC_LIBS="$SYSTEM_LIBS -pthread"])
AC_SUBST([PC_STATIC_LIBS])

# Without this, "Leaving directory" would follow the last line of make check.
AS_IF([${MAKE-make} --no-print-directory --version >/dev/null 2>&1],
  [AM_MAKEFLAGS=--no-print-directory])
AC_SUBST([AM_MAKEFLAGS])

AC_DEFINE_UNQUOTED([DAVIT_CONFIGURATION],
  ["$CC $prefix $libdir $have_cuda $cuda_archs $have_hip $with_hip_platform $hip_archs"],
  [No source reads this: a change in it makes the core and the kernels rebuild.])

AC_SUBST([enable_shared])
AC_SUBST([enable_pc_rpath])
AC_CONFIG_FILES([
  Makefile
  build-aux/library.map
  packaging/DavitConfig.cmake
  packaging/DavitConfigVersion.cmake
  packaging/modulefile
  pkgconfig/davit.pc
  pkgconfig/davit-mpi.pc
  pkgconfig/davit-fortran.pc
  pkgconfig/davit-mpi-fortran.pc
  tests/config.sh
])
AC_OUTPUT

cat <<SUMMARY

Davit $PACKAGE_VERSION

  prefix           $prefix
  libraries        shared: $enable_shared, static: $enable_static
  C compiler       $CC $CFLAGS
  host, check      yes
  CUDA plugin      $summary_cuda
  HIP plugin       $summary_hip
  MPI              $summary_mpi
  Fortran          $summary_fortran
  Fortran with MPI $summary_mpi_fortran
  davit-loops      $summary_loops
  MPI launcher     ${MPIEXEC:-none found; set MPIEXEC to run the MPI tests}
  pkg-config       ${PKG_CONFIG:-none found; programs need it to find the installed Davit}
  C tests          $summary_cmocka

SUMMARY
