# MPI's flags go to the MPI targets alone, so they are read from the wrappers instead of making
# the wrappers the compilers.

# DAVIT_MPI_WRAPPER_FLAGS(WRAPPER, COMPILE-VARIABLE, LINK-VARIABLE)
AC_DEFUN([DAVIT_MPI_WRAPPER_FLAGS], [
mpi_command=`$1 -show 2>&AS_MESSAGE_LOG_FD` ||
  mpi_command=`$1 --showme 2>&AS_MESSAGE_LOG_FD` || mpi_command=
$2= $3= mpi_prefix=
for word in `echo "$mpi_command" | tr -d "\"'"`; do
  AS_CASE([$mpi_prefix$word],
    [-Xlinker], [mpi_prefix=-Wl,; continue],
    [-isystem|-I|-module], [mpi_prefix=-I; continue],
    [-I*|-D*], [$2="$$2 $mpi_prefix$word"],
    [-L*|-l*|-Wl,*|-pthread|/*.a|/*.so], [$3="$$3 $mpi_prefix$word"])
  mpi_prefix=
done
])

# DAVIT_MPI_TRY_C(IF-NOT)
AC_DEFUN([DAVIT_MPI_TRY_C], [
DAVIT_TRY_C([$MPI_CPPFLAGS], [$MPI_LIBS], [
#include <mpi.h>
#if MPI_VERSION * 100 + MPI_SUBVERSION < 301
#error older than MPI 3.1
#endif], [return MPI_Init(0, 0);], [], [$1])
])

AC_DEFUN([DAVIT_MPI], [
AC_ARG_WITH([mpi],
  [AS_HELP_STRING([--with-mpi@<:@=DIR@:>@], [build the MPI layer @<:@if found@:>@])],
  [], [with_mpi=auto])
AC_ARG_VAR([MPICC], [MPI's C wrapper, which is asked for its flags])
AC_ARG_VAR([MPI_CPPFLAGS], [C preprocessor flags for MPI, instead of MPICC's])
AC_ARG_VAR([MPI_LIBS], [linker flags for MPI, instead of MPICC's])
AC_ARG_VAR([MPIEXEC], [launcher of the MPI tests, such as mpirun or srun])
AC_ARG_VAR([MPIEXEC_FLAGS], [flags for MPIEXEC])
# In the Makefile they would override the environment of make check.
AM_SUBST_NOTMAKE([MPIEXEC])
AM_SUBST_NOTMAKE([MPIEXEC_FLAGS])
AS_CASE([$with_mpi], [yes|no|auto], [mpi_path=$PATH], [mpi_path=$with_mpi/bin])

DAVIT_PART_BEGIN([$with_mpi], [--without-mpi])
DAVIT_STEP([
  mpi_source="MPI_CPPFLAGS and MPI_LIBS"
  AS_IF([test -z "$MPI_CPPFLAGS$MPI_LIBS"], [
    mpi_source=
    AS_IF([test -z "$MPICC" && test "$mpi_path" = "$PATH"],
      [DAVIT_MPI_TRY_C
       test $davit_links = no || mpi_source="$CC itself" MPICC=$CC])
    AS_IF([test -z "$mpi_source"], [
      AS_IF([test -z "$MPICC"], [AC_PATH_PROGS([MPICC], [mpicc mpiicx mpiicc], [], [$mpi_path])])
      mpi_source=$MPICC
      AS_IF([test -z "$MPICC"], [why="mpicc was not found; give --with-mpi=DIR or set MPICC"],
        [DAVIT_MPI_WRAPPER_FLAGS([$MPICC], [MPI_CPPFLAGS], [MPI_LIBS])])])])])
DAVIT_STEP([
  AC_MSG_CHECKING([for MPI 3.1])
  DAVIT_MPI_TRY_C([why="an MPI 3.1 program does not build with the flags of $mpi_source"])
  AC_MSG_RESULT([$davit_links])])
DAVIT_STEP([
  AS_IF([test -z "$MPIEXEC"], [DAVIT_MPI_SIBLING([MPIEXEC], [mpirun mpiexec srun])])])
DAVIT_PART_END([mpi], [$with_mpi], [MPI], [from $mpi_source])
])

# DAVIT_MPI_SIBLING(VARIABLE, PROGRAMS): prefers the program of the same MPI as MPICC, which is in
# its directory and has its suffix (Debian's mpicc.mpich goes with mpirun.mpich).
AC_DEFUN([DAVIT_MPI_SIBLING], [
mpi_suffix=`echo "$MPICC" | sed -n 's,.*mpicc\([[^/ ]]*\)$,\1,p'`
mpi_names=
for name in $2; do mpi_names="$mpi_names $name$mpi_suffix"; done
AS_CASE([$MPICC], [/*], [mpi_bin=`AS_DIRNAME(["$MPICC"])`$PATH_SEPARATOR], [mpi_bin=])
AC_PATH_PROGS([$1], [$mpi_names $2], [], [$mpi_bin$mpi_path])
])

# DAVIT_MPI_TRY_FORTRAN(IF-NOT)
AC_DEFUN([DAVIT_MPI_TRY_FORTRAN], [
DAVIT_TRY_FORTRAN([$MPI_FCFLAGS], [$MPI_FCLIBS], [
program probe
  use mpi_f08
  call MPI_Init()
end program], [], [$1])
])

AC_DEFUN([DAVIT_MPI_FORTRAN], [
AC_ARG_VAR([MPIFC], [MPI's Fortran wrapper, which is asked for its flags])
AC_ARG_VAR([MPI_FCFLAGS], [Fortran flags for MPI, instead of MPIFC's])
AC_ARG_VAR([MPI_FCLIBS], [linker flags for MPI from Fortran, instead of MPIFC's])
why=
test "$have_mpi" = yes || why="it needs MPI"
test "$have_fortran" = yes || why="it needs Fortran"
DAVIT_STEP([
  mpi_source="MPI_FCFLAGS and MPI_FCLIBS"
  AS_IF([test -z "$MPI_FCFLAGS$MPI_FCLIBS"], [
    mpi_source=
    AS_IF([test -z "$MPIFC"],
      [DAVIT_MPI_TRY_FORTRAN
       test $davit_links = no || mpi_source="$FC itself" MPIFC=$FC])
    AS_IF([test -z "$mpi_source"], [
      AS_IF([test -z "$MPIFC"], [DAVIT_MPI_SIBLING([MPIFC], [mpifort mpif90 mpiifx])])
      mpi_source=$MPIFC
      AS_IF([test -z "$MPIFC"], [why="mpifort was not found; set MPIFC"],
        [DAVIT_MPI_WRAPPER_FLAGS([$MPIFC], [MPI_FCFLAGS], [MPI_FCLIBS])])])])])
DAVIT_STEP([
  AC_MSG_CHECKING([for the mpi_f08 module])
  DAVIT_MPI_TRY_FORTRAN([why="$FC cannot use mpi_f08 with the flags of $mpi_source"])
  AC_MSG_RESULT([$davit_links])])
# To demand both MPI and Fortran is to demand their union.
AS_CASE([$with_mpi:$enable_fortran], [auto:*|no:*|*:auto|*:no], [mpi_choice=auto], [mpi_choice=yes])
DAVIT_PART_END([mpi_fortran], [$mpi_choice], [Fortran with MPI], [from $mpi_source])
])
