# shellcheck shell=sh
# What the tests of the manual share. They run in the source directory, and write only to $work.
set -eu

# A fault does not end a test, so that one run shows them all.
fault() { printf '%s\n' "$*" | tee -a "$work/faults"; }

# need REASON: skips the test unless the reason is empty.
need() { [ -z "$1" ] || { echo "$1" && exit 77; }; }

# blocks KIND [LANGUAGE]: prints "PAGE LINE FILE [SOURCE]" for each such block.
blocks() {
    awk -v kind="$1" -v language="${2-}" '
        $1 == kind && (language == "" || $2 == language) { print $3, $4, $5, $6; found = 1 }
        END { exit !found }' "$work/blocks" || fault "found no block of kind $*" >&2
}

# variables PAGE LANGUAGE: prints the declarations for that page's fragments.
variables() { sed -n "s/^${1##*/}  *$2  *//p" tests/docs/variables.txt; }

verdict() { [ ! -e "$work/faults" ]; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "${top_srcdir:?}"
awk -v into="$work" -f tests/docs/blocks.awk README.md docs/*.md >"$work/blocks"
