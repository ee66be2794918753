#!/bin/sh
# The heat solver explains its options, refuses bad ones, and fails on a wrong result.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_ranks
need_loops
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
refuses 'overlap takes no value' 1 --overlap=no
refuses 'from 4 to 16384, not "3"' 1 --size 3
refuses 'not "12,5"' 1 --size=12,5
refuses 'not "99999999999"' 1 --steps 99999999999
refuses 'steps takes .* not ""' 1 --size 8 --steps
refuses 'too small for the 5 ranks' 5 --size 4

# A compiler that spoils the stencil. Davit runs it twice on one source.
cat >"$work/cc" <<SCRIPT
for word; do
    case \$word in *.c) sed -i 's/(Integer_T)6)/(Integer_T)6 + 0.01)/' "\$word" ;; esac
done
exec $CC "\$@"
SCRIPT
export DAVIT_CC="sh $work/cc" DAVIT_CACHE=off
refuses 'the error is too large' 1 --size 32 --steps 20
