# davit-loops needs Python and fparser here. The installed program carries its own fparser.
AC_DEFUN([DAVIT_LOOPS], [
AC_ARG_ENABLE([loops],
  [AS_HELP_STRING([--enable-loops], [build davit-loops, for marked Fortran loops @<:@if possible@:>@])],
  [], [enable_loops=auto])
AC_ARG_VAR([PYTHON], [Python 3.10 or later, for davit-loops])
AC_ARG_VAR([FPARSER_PATH], [a directory with fparser 0.2 or later, if Python does not have it])
DAVIT_PART_BEGIN([$enable_loops], [--disable-loops])
DAVIT_STEP([test "$have_fortran" = yes || why="there are no Fortran modules"])
DAVIT_STEP([
AC_MSG_CHECKING([for Python with fparser])
why="no Python 3.10 or later was found; set PYTHON"
for davit_python in ${PYTHON:-python3 python3.14 python3.13 python3.12 python3.11 python3.10}; do
  AS_IF([AM_RUN_LOG(["$davit_python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'])], [
    why="$davit_python lacks fparser 0.2 or later; pip install fparser, or set FPARSER_PATH"
    AS_IF([fparser_version=`"$davit_python" "$srcdir/loops/bundle.py" "$FPARSER_PATH" 2>&AS_MESSAGE_LOG_FD`],
      [PYTHON=$davit_python why=; break])])
done
AS_IF([test -z "$why"], [AC_MSG_RESULT([$PYTHON])], [AC_MSG_RESULT([no])])
])
DAVIT_PART_END([loops], [$enable_loops], [davit-loops], [$PYTHON, fparser $fparser_version])
# The benchmark is a C program with a marked loop in it.
AS_IF([test "$have_loops" = yes], [AC_FC_LIBRARY_LDFLAGS])
AM_CONDITIONAL([HAVE_MPI_LOOPS], [test "$have_loops$have_mpi_fortran" = yesyes])
])
