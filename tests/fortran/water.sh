#!/bin/sh
# The shallow-water solver is right by its own checks, and has the same bits on 1 to 6 ranks.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"
need_ranks
need_loops
water=${top_builddir:?}/examples/water/water
cd "$work"

for ranks in 1 2 3 4 5 6; do
    on_ranks $ranks "$water" >out$ranks 2>err || fail "on $ranks ranks: $(cat out$ranks err)"
    cmp -s out1 out$ranks || fail "1 and $ranks ranks differ: $(cat out1 out$ranks)"
done
cat out1
grep -qx right out1 || fail "it gives no verdict"
