#!/bin/sh
# The heat solver explains its options, and refuses bad ones.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_ranks
heat=${top_builddir:?}/examples/heat/heat

# refuses WORDS RANKS ARGUMENT...
refuses() {
    words=$1 ranks=$2 && shift 2
    if on_ranks "$ranks" "$heat" "$@" >"$work/out" 2>&1; then fail "heat took $*"; fi
    [ "$(grep -c "^heat: .*$words" "$work/out")" = 1 ] || fail "heat $*: $(cat "$work/out")"
}

on_ranks 2 "$heat" --help >"$work/out"
[ "$(grep -c '^usage: heat' "$work/out")" = 1 ] || fail "--help printed: $(cat "$work/out")"
refuses 'unknown option "--fast"' 2 --fast
refuses 'from 4 to 16384, not "3"' 1 --size 3
refuses 'not "12,5"' 1 --size=12,5
refuses 'not "99999999999"' 1 --steps 99999999999
refuses 'steps takes .* not ""' 1 --size 8 --steps
refuses 'too small for the 5 ranks' 5 --size 4
