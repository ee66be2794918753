#!/bin/sh
# The driver must never take a crash, a hang or a skip for a pass.
set -eu

# expect VERDICTS KIND STATUS [LINE...]
expect() {
    wanted=$1 kind=$2 status=$3
    shift 3
    got=$(printf '%s\n' "$@" | awk -v label=t -v kind="$kind" -v status="$status" -v limit=9 \
        -f "${top_srcdir:?}/tests/driver/verdicts.awk" | tr '\n' ';')
    [ "$got" = "$wanted" ] || { echo "expected '$wanted', got '$got'" && exit 1; }
}

run='[ RUN      ] a' ok='[       OK ] a' failed='[  FAILED  ] a' skipped='[  SKIPPED ] a'

expect 'PASS: t;' plain 0
expect 'FAIL: t: exit status 1;' plain 1
expect 'FAIL: t: no end after 9 s;' plain 124
expect 'SKIP: t: no card;' fortran_mpi 77 'no card' 'STOP 77' ------------ 'Primary job' ------------
expect 'FAIL: t: no cmocka case ran;' c 0
expect 'PASS: t: a;' c_mpi 0 "$run" "$run" "$ok" "$ok"
expect 'FAIL: t: a;' c_mpi 1 "$run" "$run" "$ok" "$failed"
expect 'FAIL: t: a (no end after 9 s);' c_mpi 124 "$run" "$run" "$ok"
expect 'SKIP: t: a: no card;' c 0 "$run" 'skipped: no card' "$skipped" "$skipped"
expect 'SKIP: t: a: no card;' c_mpi 0 "$run" "$skipped" ' 1 SKIPPED TEST(S)' '[==========] rank 1' \
    "$run" 'skipped: no card' "$skipped" ' 1 SKIPPED TEST(S)'
expect 'FAIL: t: a (killed by signal 11);' c 139 "$run"
expect 'FAIL: t: a (the program ended inside it);' c 0 "$run"
expect 'PASS: t: a;FAIL: t: exit status 23;' c 23 "$run" "$ok"
expect 'PASS: t: a;FAIL: t: GROUP TEARDOWN;' c 0 "$run" "$ok" '[  FAILED  ] GROUP TEARDOWN'
