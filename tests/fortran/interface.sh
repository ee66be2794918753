#!/bin/sh
# Every function and constant of the C headers is in the Fortran modules, with the same value.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"

# The functions whose counterpart has another name; "-" is the language itself.
counterpart() {
    case $1 in
    davit_alloc_array) echo davit_alloc ;;
    davit_alloc_pitched) echo davit_alloc ;;   # pitched=
    davit_comm_create_with) echo davit_comm_create ;; # queued=
    davit_copy_scaled) echo davit_copy ;;      # scale=
    davit_launch_count) echo davit_launch ;;   # over [n]
    davit_reduce_location) echo davit_reduce ;; # of a davit_view with lbounds=
    davit_view_init | davit_view_init_opaque) echo davit_view ;;
    davit_view_permute) echo davit_view ;;     # order=
    davit_view_slice) echo - ;;                # a section
    *) echo "$1" ;;
    esac
}

include=-I$top_srcdir/src/include
cd "$work"

# compare HEADER CC FC MODULE...
# shellcheck disable=SC2086 # a compiler may be several words
compare() {
    header=$1 cc=$2 fc=$3 && shift 3
    echo "#include <$header>" >header.c
    $cc "$include" -E header.c | grep -v '^#' >declared
    $cc "$include" -E -dM header.c >defined
    functions=$(grep -oE '\<davit_[a-z0-9_]+\(' declared | tr -d '(' | sort -u)
    constants=$({
        grep -oE '\<DAVIT_[A-Z0-9_]+' declared
        sed -n 's/^#define \(DAVIT_[A-Z0-9_]*\) [-(]*[0-9].*/\1/p' defined
    } | sort -u)
    echo "$functions" | grep -qx davit_copy || fail "found no functions in $header"
    echo "$constants" | grep -qx DAVIT_MAX_RANK || fail "found no constants in $header"

    {
        printf '#include <%s>\n#include <stdio.h>\nint main(void)\n{\n' "$header"
        for name in $constants; do printf 'printf("%s %%d\\n", (int)%s);\n' "$name" "$name"; done
        echo '}'
    } >values.c
    {
        echo 'module everything' && printf 'use %s\n' "$@" && echo 'end module'
        for name in $functions; do counterpart "$name"; done |
            sed '/^-$/d; s/^/use everything, only: /'
        for name in $constants; do echo "use everything, only: $name"; done
        for name in $constants; do echo "print '(a,1x,i0)', '$name', $name"; done
        echo 'end'
    } >values.f90
    $cc "$include" values.c -o in_c
    $fc -I"${top_builddir:?}/fortran" values.f90 -o in_fortran ||
        fail "the names above, of $header, have no counterpart in Fortran"
    ./in_c >c.txt
    ./in_fortran | diff c.txt - || fail "the constants above differ"
}

compare davit.h "$CC" "$FC" davit
[ -n "$MPI_FORTRAN_MISSING" ] || compare davit_mpi.h "$MPICC" "$MPIFC" davit davit_mpi
