#!/bin/sh
# The manual's fragments of C, and its kernels, compile.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"
need "${MPI_MISSING:+no MPI: }$MPI_MISSING"

{
    printf '#include <%s>\n' davit_mpi.h stdio.h
    blocks fragment c | while read -r page line file; do
        echo "void ${file##*/}(void) {"
        variables all c && echo '{' && variables "$page" c
        printf '{\n#line %d "%s"\n' "$line" "$page"
        cat "$file" && echo '}}}'
    done
} >"$work/fragments.c"

{
    echo '#include <davit_kernel.h>'
    blocks kernel c | while read -r page line file; do
        printf '#line %d "%s"\n' "$line" "$page" && cat "$file"
    done
} >"$work/kernels.c"

for file in fragments.c kernels.c; do
    # shellcheck disable=SC2086 # a compiler may be several words
    $MPICC -std=c11 -Werror -fsyntax-only -Isrc/include "$work/$file" || fault "$file: see above"
done
verdict
