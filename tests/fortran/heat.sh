#!/bin/sh
# The heat solver gives the same field however it is divided, and converges at second order.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_ranks
need_loops
heat=${top_builddir:?}/examples/heat/heat
cd "$work"

# solve RANKS SIZE STEPS [OPTION]
solve() {
    on_ranks "$1" "$heat" --size "$2" --steps="$3" ${4:+"$4"} >out 2>&1 ||
        fail "$2^3 on $1 ranks failed: $(cat out)"
}
result() { awk -v name="$1" '$1 == name { print $2 }' out | grep . || fail "no $1 in: $(cat out)"; }

# 2 and 3 divide 12, and neither divides 13.
for size in 12 13; do
    solve 1 $size 9
    digest=$(result digest)
    for ranks in 2 3 8; do
        solve $ranks $size 9
        [ "$(result digest)" = "$digest" ] || fail "on 1 rank the digest is $digest: $(cat out)"
    done
done
for line in "back end  *$DAVIT_BACKEND" 'device  *[^ ]' 'transport  *[a-z]' 'time a step' \
    'halo .*%' 'stencil .*GB/s'; do
    grep -q "^$line" out || fail "no line \"$line\" in: $(cat out)"
done
for ranks in 1 3; do
    solve $ranks 13 9 --overlap
    [ "$(result digest)" = "$digest" ] || fail "without overlap the digest is $digest: $(cat out)"
done
solve 1 13 10
[ "$(result digest)" != "$digest" ] || fail "a further step leaves the digest alone"

# Half the spacing needs four times the steps.
solve 1 24 20
coarse=$(result error)
solve 2 48 80
fine=$(result error)
awk -v a="$coarse" -v b="$fine" 'BEGIN { exit !(a > 3.8 * b && a < 4.2 * b) }' ||
    fail "the error fell from $coarse to $fine, and not by 4"
