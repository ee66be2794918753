#!/bin/sh
# docs/settings.md has a row for each setting, with its default, and no other rows.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${top_builddir:?}/src/tools/davit-info" --json |
    sed -n 's/.*"name": "\(DAVIT_[A-Z_0-9]*\)".*"default": "\([^"]*\)".*/\1 \2/p' |
    sort >"$work/library"
# shellcheck disable=SC2016 # the backquotes are Markdown's
sed -n 's/^| `\(DAVIT_[A-Z_0-9]*\)` | *`\{0,1\}\([^`|]*\)`\{0,1\} *|.*/\1 \2/p' \
    "${top_srcdir:?}/docs/settings.md" | sort >"$work/manual"

[ -s "$work/library" ] || { echo "davit-info listed no settings"; exit 1; }
diff "$work/library" "$work/manual" ||
    { echo "the library (<) and docs/settings.md (>) differ"; exit 1; }
