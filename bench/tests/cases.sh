#!/bin/sh
# Every case runs at a small size and verifies its result, and a wrong result fails the run.
set -eu
bench=${top_builddir:?}/bench/davit-bench
small='--csv --size 10 --seconds 0.001'
csv=$(mktemp)
trap 'rm -f "$csv"' EXIT

fail() { cat "$csv" && echo "$*" && exit 1; }
# cell CASE COLUMN
cell() { awk -F, -v name="$1" -v column="$2" '$1 == name { print $column }' "$csv"; }
is_time() { awk -v x="$1" 'BEGIN { exit !(x ~ /^[0-9]+\.[0-9]+$/ && x > 0) }'; }

# expect CASE STATUS: the row has that status, and the figures that go with it.
expect() {
    [ "$(cell "$1" 9)" = "$2" ] || fail "$1 should be $2"
    [ -z "$(cell "$1" 8)" ] || fail "$1 is judged by a target that is for another size"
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
        [ "$(cell "$1" 10)" != '""' ] || fail "$1 is $2 and does not say why"
        ;;
    esac
}

cases=$("$bench" --list | awk 'NR > 1 { print $1 }')
[ -n "$cases" ] || fail "--list shows no case"
if [ -n "$MPI_MISSING" ] || [ -z "$MPIEXEC" ]; then
    cases=$(echo "$cases" | grep -v -E '^(halo|send)-|-node$') halo=''
else
    halo='halo-host'
fi

# shellcheck disable=SC2086 # several words
"$bench" $small --davit-only $cases >"$csv" || fail "Davit's side failed"
[ "$(head -n 1 "$csv")" = case,ranks,davit_us,baseline_us,ratio,must,goal,met,status,note ] ||
    fail "the header is wrong"
[ "$(sed '1d; s/,.*//' "$csv")" = "$cases" ] || fail "there is not one row for each case"
if sed 1d "$csv" | grep -v -E '^([^,"]*,){9}"([^"]|"")*"$'; then fail "that row is malformed"; fi
for name in $cases; do expect "$name" davit-only; done

# shellcheck disable=SC2086
"$bench" $small interior $halo >"$csv" || fail "the run with baselines failed"
expect interior skipped
[ -z "$halo" ] || expect $halo verified

# The cases behind a failed one still run.
status=0
# shellcheck disable=SC2086
"$top_builddir/bench/tests/faulty" $small --davit-only permute small-copy $halo >"$csv" || status=$?
[ $status -eq 1 ] || fail "wrong results gave exit status $status"
for name in permute $halo; do
    expect "$name" failed
    cell "$name" 10 | grep -q 'wrong result' || fail "$name failed for another reason"
done
expect small-copy davit-only

# A sweep has a row for each size, and judges it if there is a baseline.
sweeps='sweep-upload sweep-download-pinned sweep-device'
[ -z "$halo" ] || sweeps="$sweeps sweep-send-node sweep-halo-node-2"
# shellcheck disable=SC2086
"$bench" $small --sweep --davit-only $sweeps >"$csv" || fail "the sweeps failed"
for name in $sweeps; do
    [ "$(cell "$name" 9 | uniq)" = davit-only ] || fail "$name has rows that did not run"
done
[ "$(cell sweep-upload 3 | sed -n '1,2p' | xargs)" = '8 B 65 B unaligned' ] || fail "wrong sizes"
if [ -n "$halo" ]; then
    # shellcheck disable=SC2086
    "$bench" $small --sweep sweep-send-host >"$csv" || fail "the sweep with a baseline failed"
    awk -F, 'NR > 1 && $8 != ($4 <= 1.1 * $5 || $4 <= $5 + 1 ? "yes" : "no") { wrong = 1 }
             END { exit wrong || NR < 3 }' "$csv" || fail "a size is misjudged"
fi

# shellcheck disable=SC2086
"$bench" $small --footprint --davit-only >"$csv" || fail "the footprint failed"
is_time "$(awk -F, '$3 == "host memory" { print $4 }' "$csv")" || fail "no host memory is reported"
