#!/bin/sh
# configure and the build, with imitations of the Fortran compilers that libtool does not know.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
case $FC_NAME in gfortran*) ;; *) need "the imitation is made of gfortran" ;; esac
[ ! -f "$top_srcdir/config.status" ] || need "it configures again, so it needs a build directory"
export GFORTRAN="$FC" LACKS
unset MAKEFLAGS MFLAGS FCFLAGS CFLAGS LDFLAGS
cd "$work"

# configure LACK...: the runs share a cache, since only Davit's own probes tell them apart.
configure() {
    LACKS=$*
    "$top_srcdir/configure" -C --enable-fortran --disable-loops --disable-static --without-cuda \
        --without-hip --without-mpi --disable-dependency-tracking CC="$CC" CFLAGS=-O0 FCFLAGS=-O0 \
        FC="$top_srcdir/tests/compilers/imitation" >out 2>&1
}

# refused WORDS LACK...
refused() {
    words=$1 && shift
    if configure "$@"; then fail "configure took a compiler that lacks: $*"; fi
    grep -qF "$words" out || fail "configure did not say '$words', but: $(tail -3 out)"
}

configure long threads truth || fail "$(tail out)"
grep -q '^Cflags: .* -Munixlogical' pkgconfig/davit-fortran.pc || fail "programs get another .true."

# Davit's own rules for the generics and for both links, with one small file in place of the C.
echo 'int core;' >core.c
fortran=fortran/libdavit_fortran_la-
make -s core.lo "${fortran}pointers.lo" >out 2>&1 || fail "$(tail -20 out)"
make -s libdavit-fortran.la libdavit_la_OBJECTS=core.lo libdavit_la_LIBADD= \
    libdavit_la_DEPENDENCIES= libdavit_fortran_la_OBJECTS="${fortran}calls.lo" >out 2>&1 ||
    fail "$(tail -20 out)"
grep -q '^shouldnotlink=no' libdavit-fortran.la || fail "libtool took -module for its own option"
readelf -d .libs/libdavit-fortran.so | grep -q 'SONAME.*libdavit-fortran.so.[0-9]' ||
    fail "the library has no soname"

refused 'lacks the statement implicit none (type, external), and assumed-rank arguments; use gfor' \
    none rank
grep -q 'has assumed-type arguments... yes' out || fail "one lack was taken for another"
refused 'configure with --disable-shared' shared
