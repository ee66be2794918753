#!/bin/sh
# The vendors' run-time compilers take a loop that uses all that kernels have. This needs no GPU.
# shellcheck source=tests/loops/common.sh
. "${top_srcdir:?}/tests/loops/common.sh"

build marked -w "$here/physics.f90" "$here/numbers.f90"
DAVIT_BACKEND=check DAVIT_CC_FLAGS=-O1 DAVIT_LOOPS_SOURCE=on ./marked 2>kernel.c || fail "$(cat kernel.c)"
tried=
for compiler in nvrtc hiprtc; do
    [ -x "$top_builddir/tests/module/$compiler" ] || continue
    "$top_builddir/tests/module/$compiler" kernel.c
    tried=yes
done
[ -n "$tried" ] || need "neither NVRTC nor hipRTC was found, or cmocka was not"
