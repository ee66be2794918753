# What the probes of all optional parts share. A probe sets the shell variable "why" to the reason
# that its part cannot be built, and its later steps are then passed over.

# DAVIT_PART_BEGIN(CHOICE, OFF-OPTION)
AC_DEFUN([DAVIT_PART_BEGIN], [
why=
AS_IF([test "$1" = no], [why="turned off by $2"])
])

# DAVIT_STEP(COMMANDS): runs them unless the part has already failed.
AC_DEFUN([DAVIT_STEP], [AS_IF([test -z "$why"], [$1])])

# DAVIT_PART_END(name, CHOICE, LABEL, DETAILS)
# Sets have_name, summary_name, DAVIT_HAVE_NAME (0 or 1), NAME_MISSING and the conditional
# HAVE_NAME. Any CHOICE but "auto" and "no" demands the part.
AC_DEFUN([DAVIT_PART_END], [
AS_IF([test -z "$why"],
  [have_$1=yes summary_$1="yes: $4" DAVIT_HAVE_[]m4_toupper([$1])=1],
  [test "$2" = auto || test "$2" = no],
  [have_$1=no summary_$1="no: $why" DAVIT_HAVE_[]m4_toupper([$1])=0],
  [AC_MSG_FAILURE([$3 was asked for, but $why])])
AC_SUBST(m4_toupper([DAVIT_HAVE_$1]))
AC_SUBST(m4_toupper([$1_MISSING]), ["$why"])
AM_CONDITIONAL(m4_toupper([HAVE_$1]), [test "$have_$1" = yes])
])

# DAVIT_TRY_C(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-IT-LINKS, IF-NOT)
AC_DEFUN([DAVIT_TRY_C], [
davit_cppflags=$CPPFLAGS davit_libs=$LIBS
CPPFLAGS="$1 $CPPFLAGS" LIBS="$2 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [davit_links=yes], [davit_links=no])
CPPFLAGS=$davit_cppflags LIBS=$davit_libs
AS_IF([test $davit_links = yes], [$5], [$6])
])

# DAVIT_TRY_FORTRAN(FCFLAGS, LIBS, SOURCE, IF-IT-LINKS, IF-NOT)
AC_DEFUN([DAVIT_TRY_FORTRAN], [
AC_LANG_PUSH([Fortran])
davit_fcflags=$FCFLAGS davit_libs=$LIBS
FCFLAGS="$1 $FCFLAGS" LIBS="$2 $LIBS"
AC_LINK_IFELSE([AC_LANG_SOURCE([[$3]])], [davit_links=yes], [davit_links=no])
FCFLAGS=$davit_fcflags LIBS=$davit_libs
AC_LANG_POP([Fortran])
AS_IF([test $davit_links = yes], [$4], [$5])
])
