#!/bin/sh
# The manual quotes its sources as they are, and no block has a language that escapes the tests.
# shellcheck source=tests/docs/common.sh
. "${top_srcdir:?}/tests/docs/common.sh"

blocks excerpt | while read -r page line file source; do
    awk 'function bare() { sub(/^[ \t]+/, ""); return $0 }
         NR == FNR { if (NF) wanted[++lines] = bare(); next }
         found < lines && bare() == wanted[found + 1] { found++ }
         END { if (found < lines) { print wanted[found + 1]; exit 1 } }' "$file" "$source" ||
        fault "$page:$line: $source lacks the line above"
done

grep '^unknown ' "$work/blocks" | while read -r _ language page line _; do
    fault "$page:$line: blocks.awk does not know the language $language"
done
verdict
