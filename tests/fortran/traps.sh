#!/bin/sh
# The check back end exposes each way in which docs/fortran.md says the host reads a device array.
# shellcheck source=tests/fortran/common.sh
. "${top_srcdir:?}/tests/fortran/common.sh"

"${top_builddir:?}/tests/fortran/traps" none | grep -q '^after' || fail "a plain section failed"
for way in element expression vector explicit contiguous; do
    stops 'host touches device memory.*trapped' "$top_builddir/tests/fortran/traps" $way
done
