#!/bin/sh
# Loops of every sort that the manual lists print what they print without the tool, and their
# translation adds no warning.
# shellcheck source=tests/loops/common.sh
. "${top_srcdir:?}/tests/loops/common.sh"

set -- -DWIDTH=3 "$here/physics.f90" "$here/legacy.f" "$here/features.F90"
build plain -w "$@"
DAVIT_BACKEND=host ./plain >expected
build marked -O1 -Wall -Wextra -Werror -Wno-compare-reals -Wno-maybe-uninitialized \
    -Wno-line-truncation "$@"
DAVIT_CC_FLAGS=-O1 ./marked >got
diff expected got
[ "$(tail -n 1 got)" = end ] || fail "the program did not finish"
