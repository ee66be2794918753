#!/bin/sh
# The manual's fragments of Fortran compile.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"
need "${MPI_FORTRAN_MISSING:+no Fortran with MPI: }$MPI_FORTRAN_MISSING"

blocks fragment fortran | while read -r page line file; do
    echo "subroutine ${file##*/}()"
    printf 'use %s\n' iso_c_binding iso_fortran_env mpi_f08 davit davit_mpi
    echo 'implicit none (type, external)'
    variables all fortran && echo block && variables "$page" fortran
    printf 'block\n# %d "%s"\n' "$line" "$page"
    cat "$file" && printf 'end %s\n' block block subroutine
done >"$work/fragments.f90"

# shellcheck disable=SC2086 # a compiler may be several words
$MPIFC -fsyntax-only -I"${top_builddir:?}/fortran" "$work/fragments.f90" || fault "see above"
verdict
