# shellcheck shell=sh
# What the test scripts of the Fortran modules share. Sets $work, a directory of the script's own.
set -eu

fail() { printf '%s\n' "$*" && exit 1; }

# need REASON: skips the test unless the reason is empty.
need() { [ -z "$1" ] || { echo "$1" && exit 77; }; }

# on_ranks N PROGRAM [ARGUMENT...]
on_ranks() {
    count=$1 && shift
    # shellcheck disable=SC2086 # both hold several words
    $MPIEXEC $MPIEXEC_FLAGS -n "$count" "$@"
}

need_ranks() {
    need "${MPI_FORTRAN_MISSING:+no Fortran with MPI: }$MPI_FORTRAN_MISSING"
    [ -n "$MPIEXEC" ] || need "no MPI launcher was found; set MPIEXEC"
}

need_loops() { need "${LOOPS_MISSING:+no davit-loops: }$LOOPS_MISSING"; }

# stops WORDS COMMAND...: the command prints "before" and the words, and fails short of "after".
stops() {
    words=$1 && shift
    if "$@" >"$work/out" 2>"$work/err"; then fail "$* did not fail"; fi
    cat "$work/out" "$work/err"
    grep -q "$words" "$work/err" || fail "$* did not say: $words"
    grep -q '^before' "$work/out" || fail "$* lost its earlier output"
    if grep -q '^after' "$work/out"; then fail "$* went on"; fi
}

need "${FORTRAN_MISSING:+no Fortran: }$FORTRAN_MISSING"
export OMPI_MCA_odls_base_sigkill_timeout=0 # Open MPI would linger after each failure
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
