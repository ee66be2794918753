# DAVIT_ADD_C_FLAGS(VARIABLE, FLAGS): appends those of FLAGS that the C compiler takes silently.
AC_DEFUN([DAVIT_ADD_C_FLAGS], [
davit_cflags=$CFLAGS ac_c_werror_flag=yes
for flag in $2; do
  AC_MSG_CHECKING([whether $CC takes $flag])
  CFLAGS=$flag
  AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
    [$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
done
CFLAGS=$davit_cflags ac_c_werror_flag=
AC_SUBST([$1])
])

AC_DEFUN([DAVIT_C_FLAGS], [
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AM_CONDITIONAL([WERROR], [test "$enable_werror" = yes])
DAVIT_ADD_C_FLAGS([DAVIT_CFLAGS], [-std=c11 -pthread -ffp-contract=off -Wall -Wextra -Wpedantic \
  -Wshadow -Wstrict-prototypes -Wmissing-prototypes])
# GCC takes MPICH's MPI_STATUSES_IGNORE, the address 1, for an array of no elements.
DAVIT_ADD_C_FLAGS([DAVIT_CFLAGS], [--param=min-pagesize=0])
AS_IF([test "$enable_werror" = yes], [DAVIT_CFLAGS="$DAVIT_CFLAGS -Werror"])

# Calls inside a library need not go through the PLT.
DAVIT_ADD_C_FLAGS([DAVIT_LIBRARY_CFLAGS], [-fno-semantic-interposition])
DAVIT_ADD_C_FLAGS([DAVIT_LIBRARY_LDFLAGS], [-Wl,-Bsymbolic-functions])
])

# What the core needs beyond the C library.
AC_DEFUN([DAVIT_SYSTEM], [
AC_MSG_CHECKING([for C11 with atomics and thread-local storage])
DAVIT_TRY_C([-std=c11], [], [
#include <stdatomic.h>
static _Thread_local int a;
static atomic_llong b;], [return (int)atomic_fetch_add(&b, a);],
  [AC_MSG_RESULT([yes])], [AC_MSG_FAILURE([$CC is not a C11 compiler])])

davit_libs=$LIBS LIBS=
AC_SEARCH_LIBS([floor], [m], [], [AC_MSG_FAILURE([the math library is missing])])
AC_SEARCH_LIBS([dlopen], [dl], [], [AC_MSG_FAILURE([dlopen is missing])])
AC_SEARCH_LIBS([shm_open], [rt], [], [AC_MSG_FAILURE([shm_open is missing])])
AC_SEARCH_LIBS([pthread_create], [pthread], [], [AC_MSG_FAILURE([POSIX threads are missing])])
AC_SUBST([SYSTEM_LIBS], [$LIBS])
LIBS=$davit_libs
])

AC_DEFUN([DAVIT_CMOCKA], [
AC_ARG_VAR([CMOCKA_CFLAGS], [compiler flags for cmocka, which the C tests use])
AC_ARG_VAR([CMOCKA_LIBS], [linker flags for cmocka])
AS_IF([test -z "$CMOCKA_LIBS"], [
  AS_IF([${PKG_CONFIG:-false} --exists cmocka],
    [CMOCKA_CFLAGS="$CMOCKA_CFLAGS `$PKG_CONFIG --cflags cmocka`"
     CMOCKA_LIBS=`$PKG_CONFIG --libs cmocka`],
    [CMOCKA_LIBS=-lcmocka])])
why=
AC_MSG_CHECKING([for cmocka])
DAVIT_TRY_C([$CMOCKA_CFLAGS], [$CMOCKA_LIBS], [
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>], [assert_true(1);],
  [], [why="cmocka was not found; set CMOCKA_CFLAGS and CMOCKA_LIBS" CMOCKA_CFLAGS= CMOCKA_LIBS=])
AC_MSG_RESULT([$davit_links])
DAVIT_PART_END([cmocka], [auto], [cmocka], [cmocka])
])
