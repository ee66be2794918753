#!/bin/sh
# The manual's programs run, and print what it says.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"
need "${MPI_FORTRAN_MISSING:+no Fortran with MPI: }$MPI_FORTRAN_MISSING"
[ -n "$MPIEXEC" ] || need "no MPI launcher was found; set MPIEXEC"

# run PAGE PROGRAM [RANKS]
run() {
    expected=$(awk -v page="$1" '$2 == "output" && $3 == page { print $5 }' "$work/blocks")
    # shellcheck disable=SC2086 # both hold several words
    if ! ${3:+$MPIEXEC $MPIEXEC_FLAGS -n $3} "${top_builddir:?}/tests/docs/$2" </dev/null \
        >"$work/out"; then
        fault "$1: $2 failed, or tests/docs/local.mk does not build it"
    elif [ -n "$expected" ] && ! diff "$expected" "$work/out"; then
        fault "$1: $2 prints (>) other than the page says (<)"
    fi
}

blocks program | while read -r page _ file; do
    run "$page" "$(basename "$page" .md)" "$(! grep -q MPI_Init "$file" || echo 2)"
done

grep -q '^text output docs/tutorial.md ' "$work/blocks" || fault "the tutorial shows no output"
for step in 0 1; do run docs/tutorial.md "step$step" 2; done
if [ -n "$LOOPS_MISSING" ]; then
    verdict
    need "the programs with marked loops need davit-loops: $LOOPS_MISSING"
fi
for step in 2 3 4; do run docs/tutorial.md "step$step" 2; done
run docs/loops.md relax
verdict
