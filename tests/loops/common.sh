# shellcheck shell=sh disable=SC2034
# What the tests of marked loops share. They run in $work.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_loops
here=$top_srcdir/tests/loops
export DAVIT_LOOPS="${DAVIT_LOOPS:-${top_builddir:?}/loops/davit-loops}"
export DAVIT_FLAGS="-I$top_builddir/fortran ${LDFLAGS-} -L$top_builddir/.libs -ldavit-fortran
    -ldavit $SYSTEM_LIBS"
[ "${FC_NAME#gfortran}" != "$FC_NAME" ] || need "these tests give the flags of gfortran"
cd "$work" || exit

# build PROGRAM ARGUMENT...: with the compiler alone if PROGRAM is "plain".
# shellcheck disable=SC2086 # both hold several words
build() {
    program=$1 && shift
    [ "$program" = plain ] || set -- "$DAVIT_LOOPS" $FC "$@"
    [ "$program" != plain ] || set -- $FC "$@"
    "$@" -ffp-contract=off $DAVIT_FLAGS -o "$program"
}
