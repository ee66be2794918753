#!/bin/sh
# Every case runs at a small size and verifies its result, and a wrong result fails the run.
set -eu
bench=${top_builddir:?}/bench/davit-bench
small='--csv --size 10 --seconds 0.001 --time-limit 120'
csv=$(mktemp)
trap 'rm -f "$csv"' EXIT

fail() { cat "$csv" && echo "$*" && exit 1; }
# cell CASE COLUMN
cell() { awk -F, -v name="$1" -v column="$2" '$1 == name { print $column }' "$csv"; }
is_time() { awk -v x="$1" 'BEGIN { exit !(x ~ /^[0-9]+\.[0-9]+$/ && x > 0) }'; }

# expect CASE STATUS: the row has that status, and the figures that go with it.
expect() {
    [ "$(cell "$1" 6)" = "$2" ] || fail "$1 should be $2"
    case $2 in
    verified)
        for column in 3 4 5; do
            is_time "$(cell "$1" $column)" || fail "$1 lacks a figure in column $column"
        done
        awk -F, -v name="$1" '$1 == name { d = $5 - $4 / $3; exit d * d > (0.002 * (1 + $5)) ^ 2 }' \
            "$csv" || fail "the ratio of $1 is not the baseline over Davit"
        ;;
    davit-only) is_time "$(cell "$1" 3)" || fail "$1 has no time" ;;
    *)
        [ -z "$(cell "$1" 3)$(cell "$1" 5)" ] || fail "$1 is $2 and has a figure"
        [ "$(cell "$1" 7)" != '""' ] || fail "$1 is $2 and does not say why"
        ;;
    esac
}

cases=$("$bench" --list | awk 'NR > 1 { print $1 }')
[ -n "$cases" ] || fail "--list shows no case"
[ -z "$LOOPS_MISSING" ] || cases=$(echo "$cases" | grep -v -x loops)
if [ -n "$MPI_MISSING" ] || [ -z "$MPIEXEC" ]; then
    cases=$(echo "$cases" | grep -v -E '^(step|halo|send|allreduce|gather|transpose)-')
    on_host='' spoilt=''
else
    on_host='halo-host allreduce-small gather-scatter-host' spoilt='step-32-queued halo-self'
fi

# shellcheck disable=SC2086 # several words
"$bench" $small --davit-only $cases >"$csv" || fail "Davit's side failed"
[ "$(head -n 1 "$csv")" = case,ranks,davit_us,baseline_us,ratio,status,note ] ||
    fail "the header is wrong"
[ "$(sed '1d; s/,.*//' "$csv")" = "$cases" ] || fail "there is not one row for each case"
if sed 1d "$csv" | grep -v -E '^([^,"]*,){6}"([^"]|"")*"$'; then fail "that row is malformed"; fi
for name in $cases; do expect "$name" davit-only; done

# shellcheck disable=SC2086
"$bench" $small interior $on_host >"$csv" || fail "the run with baselines failed"
expect interior skipped
for name in $on_host; do expect "$name" verified; done

# The cases behind a failed one still run.
status=0
# shellcheck disable=SC2086
"$top_builddir/bench/tests/faulty" $small --davit-only permute small-copy $spoilt >"$csv" ||
    status=$?
[ $status -eq 1 ] || fail "wrong results gave exit status $status"
for name in permute $spoilt; do
    expect "$name" failed
    cell "$name" 7 | grep -q 'wrong result' || fail "$name failed for another reason"
done
expect small-copy davit-only

# A sweep has a row for each size, with a ratio if there is a baseline.
sweeps='sweep-upload sweep-download-pinned sweep-device'
[ -z "$on_host" ] || sweeps="$sweeps sweep-send-node"
# shellcheck disable=SC2086
"$bench" $small --sweep --davit-only $sweeps >"$csv" || fail "the sweeps failed"
for name in $sweeps; do
    [ "$(cell "$name" 8 | uniq)" = davit-only ] || fail "$name has rows that did not run"
done
[ "$(cell sweep-upload 3 | sed -n '1,2p' | xargs)" = '8 B 65 B unaligned' ] || fail "wrong sizes"
if [ -n "$on_host" ]; then
    # shellcheck disable=SC2086
    "$bench" $small --sweep sweep-send-host >"$csv" || fail "the sweep with a baseline failed"
    awk -F, 'NR > 1 && ($7 - $5 / $4) ^ 2 > (0.003 * (1 + $7)) ^ 2 { wrong = 1 }
             END { exit wrong || NR < 3 }' "$csv" || fail "a ratio is not the baseline over Davit"
fi

# shellcheck disable=SC2086
"$bench" $small --footprint --davit-only >"$csv" || fail "the footprint failed"
is_time "$(awk -F, '$3 == "host memory" { print $4 }' "$csv")" || fail "no host memory is reported"
